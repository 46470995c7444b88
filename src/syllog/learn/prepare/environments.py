"""Finding the columns whose effect on the outcome differs between environments.

One sample cannot tell a cause from an echo of the label. Environments (sites, periods) can: a cause
acts alike in each, and an echo need not. So each column is fitted to the outcome with one effect
for all environments, and a score test asks whether the environments want different ones. Each has
an intercept of its own, because a different base rate is no fault of any column.

A cause can also look unstable, where its link with another cause differs between environments, or
where the partners that it acts with are commoner in one of them. Such a column is cleared if the
difference goes away once other columns are allowed for.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri, expit

from syllog.learn.prepare.partners import PartnerSearch, Tests
from syllog.rules import Floats
from syllog.tables import Categories, Numbers, Table

Link = Literal["identity", "logit", "log"]

# The chance of naming any column in a table whose environments are all alike.
_FALSE_ALARMS = 0.01
# Once the environments are known to differ, the bar is lowered to miss fewer echoes. Then this
# share of the named columns may be false alarms (Benjamini and Hochberg's rule). It is small,
# because a column that seems idle by itself may be part of a rule.
_FALSE_DISCOVERIES = 0.02
# A column gets a fit of its own only if it shows some effect, at this loose level.
_SCREENING_LEVEL = 0.05
# With many rows any difference is significant, so it must also be this share of the evidence for
# the effect. In two equal environments, that is an effect a quarter weaker in one.
_LEAST_DIFFERENCE = 0.02
# Other columns explain a difference if no more of it is left beside them than this share, or than
# chance leaves in all but this share of tables.
_LEFT_WHEN_EXPLAINED = 0.03
# Partners are held to a test that an echo fails by far, so it can allow a cause more: this share of
# the difference, or what chance leaves in all but this share of tables.
_LEFT_BY_PARTNERS, _UNLUCKY_CAUSES = 0.2, 0.005
# A column with more of its variance between environments than this stands in for them, and an
# effect that changes with it is one that changes with the environment.
_STANDS_FOR_ENVIRONMENT = 0.6
# These keep the tests' degrees of freedom low, and with that their power high.
_ROWS_PER_TERM = 30
_MOST_CATEGORIES = 8
_MOST_COVARIATES = 12
_CUTS = 15
_NEWTON_STEPS = 6


class _Test(NamedTuple):
    """Chi-squared statistics for an effect that all environments share, and for differences."""

    shared: float
    shared_degrees: int
    differing: float
    differing_degrees: int

    @property
    def excess(self) -> float:
        return self.differing - self.differing_degrees

    @property
    def strength(self) -> float:
        return self.shared - self.shared_degrees


class _Rows:
    """The weights of rows that are sorted by environment, and sums within each environment."""

    def __init__(
        self, weight: Floats, environments: NDArray[np.intp], design_effect: float
    ) -> None:
        self.weight, self.design_effect = weight, design_effect
        self.codes, self.starts, self.of_row = np.unique(
            environments, return_index=True, return_inverse=True
        )

    def centred(self, values: Floats, weight: Floats) -> Floats:
        """`values` (rows, terms) less their weighted mean in the row's environment."""
        sums = np.add.reduceat(values * weight[:, None], self.starts)
        return values - (sums / np.add.reduceat(weight, self.starts)[:, None])[self.of_row]

    def products(self, left: Floats, right: Floats) -> Floats:
        """`left.T @ right` in each environment."""
        parts = zip(np.split(left, self.starts[1:]), np.split(right, self.starts[1:]), strict=True)
        return np.array([a.T @ b for a, b in parts])


class _Model:
    """A generalised linear fit, with shared `terms` and an intercept for each environment."""

    def __init__(self, rows: _Rows, y: Floats, link: Link, terms: Sequence[Floats]) -> None:
        self.rows = rows
        design = np.hstack([np.empty((len(y), 0)), *terms])
        score = np.zeros_like(y)
        mean, slope = _mean_and_slope(score, link)
        for _ in range(1 if link == "identity" else _NEWTON_STEPS):
            target, curvature = score + (y - mean) / slope, rows.weight * slope
            both = rows.centred(np.column_stack([design, target]), curvature)
            gram = both.T @ (both * curvature[:, None])
            # The small ridge keeps a fit finite where the terms separate the classes.
            ridge = 0.01 * np.eye(design.shape[1])
            coefficients = np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1])
            fitted = target - both[:, -1] + both[:, :-1] @ coefficients
            # Under the log link a full step upwards overshoots by orders of magnitude.
            score = np.minimum(fitted, score + 1.5) if link == "log" else fitted
            mean, slope = _mean_and_slope(score, link)
        self.effects, self.residual = design @ coefficients, y - mean
        self.curvature = rows.weight * slope
        # Squared residuals allow for a wrong model, and the model's variance for too few rows.
        squares, expected = self.residual**2, slope
        if link != "logit":
            ratios = (squares / slope)[:, None]
            expected = slope * (ratios - rows.centred(ratios, self.curvature))[:, 0]
        self.variance = rows.design_effect * rows.weight**2 * (squares + expected) / 2

    def test(self, term: Floats) -> _Test:
        """Score tests of `term` (rows, k): Cochran's Q over the environments' own estimates."""
        rows = self.rows
        term = rows.centred(term, self.curvature)
        gradient = rows.products(term, (rows.weight * self.residual)[:, None])
        hessian = rows.products(term, term * self.curvature[:, None])
        inverse, ranks = _inverse(rows.products(term, term * self.variance[:, None]))
        pooled = (hessian @ inverse @ gradient).sum(0)
        pooled_inverse, rank = _inverse((hessian @ inverse @ hessian).sum(0))
        shared = (pooled.T @ pooled_inverse @ pooled).item()
        total = float((gradient * (inverse @ gradient)).sum())
        return _Test(shared, int(rank), total - shared, int(ranks.sum() - rank))


class _Outcome:
    """The tests of columns against one outcome: a number, or one class against the rest."""

    def __init__(self, rows: _Rows, y: Floats, link: Link, level: float) -> None:
        self.rows, self.y, self.link, self.level = rows, y, link, level

    def unstable(self, terms: dict[str, Floats], splits: Callable[[str], Tests]) -> list[str]:
        """The columns whose effect differs, for no reason that the other columns give.

        `splits` gives the yes/no tests by which a column may be another's partner.
        """
        empty = self._fit()
        tests = {name: empty.test(term) for name, term in terms.items()}
        suspects = self._suspects(terms, tests)
        if not suspects:
            return []
        strongest = sorted(terms, key=lambda name: -tests[name].strength)
        most = min(_MOST_COVARIATES, max(1, len(self.y) // (4 * _ROWS_PER_TERM)))
        stable = [terms[name] for name in strongest if name not in suspects][:most]
        effects = self._fit(*stable).effects[:, None]

        usable = [name for name in terms if not self._stands_for_environment(terms[name])]
        partners = PartnerSearch(
            {name: splits(name) for name in usable}, self.y, self.rows.weight, self.rows.of_row
        )

        def covariates(name: str) -> Iterator[tuple[list[Floats], list[Floats]]]:
            """Sets of other columns, each with the terms for acting jointly with this one."""
            yield stable, []
            for other in [other for other in strongest if other != name][:_MOST_COVARIATES]:
                yield [effects, terms[other]], []
                if other in usable:
                    yield [effects, terms[other]], [_products(terms[name], terms[other])]

        def is_cleared(name: str) -> bool:
            term, alone = terms[name], suspects[name]
            return any(self._explains(*given, term, alone) for given in covariates(name)) or any(
                self._partners_explain([effects, cells], joint, term, alone)
                for cells, joint in partners.proposals(name)
            )

        return [name for name in suspects if not is_cleared(name)]

    def _suspects(self, terms: dict[str, Floats], unfitted: dict[str, _Test]) -> dict[str, _Test]:
        """The columns whose effect, taken alone, differs clearly and by enough to matter."""
        tests, chances = {}, {}
        for name, first in unfitted.items():
            degrees = first.shared_degrees + first.differing_degrees
            # Most columns of a wide table show no effect anywhere, and need no fit of their own.
            if first.shared + first.differing > chdtri(max(degrees, 1), _SCREENING_LEVEL):
                test = tests[name] = self._fit(terms[name]).test(terms[name])
                if test.differing_degrees and self._is_large(test, first.strength):
                    chances[name] = chdtrc(test.differing_degrees, test.differing)
        ordered = np.sort(list(chances.values()))
        if not (ordered < self.level).any():
            return {}
        limits = self.level * _FALSE_DISCOVERIES / _FALSE_ALARMS * np.arange(1, len(ordered) + 1)
        limit = limits[ordered < limits].max()
        return {name: tests[name] for name, chance in chances.items() if chance < limit}

    def _is_large(self, test: _Test, strength: float) -> bool:
        """Whether the difference matters beside the `strength` of the effect that is shared.

        Losing a strong cause by chance is costly. So unless the difference rivals the effect, only
        the part of it that is beyond chance counts.
        """
        beyond_chance = test.differing - chdtri(test.differing_degrees, self.level)
        return bool(test.excess > strength or beyond_chance > _LEAST_DIFFERENCE * strength)

    def _fit(self, *terms: Floats) -> _Model:
        return _Model(self.rows, self.y, self.link, terms)

    def _explains(
        self, others: list[Floats], joint: list[Floats], term: Floats, alone: _Test
    ) -> bool:
        """Whether, beside `others`, the column has a real effect and the same one everywhere."""
        left = self._fit(*others, *joint, term).test(term)
        by_chance = chdtri(max(left.differing_degrees, 1), _LEFT_WHEN_EXPLAINED)
        if left.differing > max(by_chance, _LEFT_WHEN_EXPLAINED * alone.excess):
            return False
        return self._has_effect(others, [term, *joint])

    def _partners_explain(
        self, others: list[Floats], joint: Floats, term: Floats, alone: _Test
    ) -> bool:
        """Whether the column acts alike everywhere within the cells that its partners make.

        Cells that foretell the outcome well would hide an echo's difference too. But that then
        shows in how the echo follows what they foretell, so the two differences are added up.
        """
        foretold = _standardised(_Model(self.rows, self.y, "identity", others).effects)
        link = _Model(self.rows, foretold, "identity", [term]).test(term)
        degrees = max(link.differing_degrees + alone.differing_degrees, 1)
        allowed = max(chdtri(degrees, _UNLUCKY_CAUSES), _LEFT_BY_PARTNERS * alone.excess)
        return (
            link.differing <= allowed
            and link.differing + self._fit(*others, joint, term).test(term).differing <= allowed
            and self._has_effect(others, [term, joint])
        )

    def _has_effect(self, others: list[Floats], own: list[Floats]) -> bool:
        """The effect may lie wholly in joint terms, as that of either side of an XOR does."""
        effect = self._fit(*others).test(np.hstack(own))
        return bool(effect.shared > chdtri(max(effect.shared_degrees, 1), self.level))

    def _stands_for_environment(self, term: Floats) -> bool:
        weight = self.rows.weight
        within = weight @ self.rows.centred(term, weight) ** 2
        overall = weight @ (term - np.average(term, axis=0, weights=weight)) ** 2
        return bool((within < (1 - _STANDS_FOR_ENVIRONMENT) * overall).any())

    def contrast(self, term: Floats) -> tuple[tuple[int, float], tuple[int, float]]:
        """The environments in which the column's clearest pattern holds best and worst.

        Each comes with the pattern's correlation with the outcome there.
        """
        rows = self.rows
        both = rows.centred(np.column_stack([term, self.y]), rows.weight)
        moments = rows.products(both, both * rows.weight[:, None])
        spread, link, total = moments[:, :-1, :-1], moments[:, :-1, -1], moments[:, -1, -1]
        slopes = (_inverse(spread)[0] @ link[..., None])[..., 0]
        pattern = slopes[(slopes * link).sum(-1).argmax()]
        scale = np.sqrt(np.maximum(pattern @ spread @ pattern * total, 0))
        measured = np.flatnonzero(scale > 1e-9 * scale.max())
        correlations = link[measured] @ pattern / scale[measured]
        best, worst = (
            (int(rows.codes[measured[at]]), float(correlations[at]))
            for at in (correlations.argmax(), correlations.argmin())
        )
        return best, worst


def unstable_columns(
    table: Table,
    names: Sequence[str],
    outcome: NDArray[Any],
    weight: Floats,
    environments: NDArray[np.intp],
    *,
    classify: bool,
    labels: Sequence[object] | None = None,
    design_effect: float = 1.0,
) -> dict[str, str]:
    """Find the columns whose effect on the outcome is not the same in every environment.

    Parameters
    ----------
    table : Table
        The rows.
    names : sequence of str
        The columns to test.
    outcome : ndarray of shape (n_rows,)
        Class codes if `classify`, and otherwise numbers.
    weight : ndarray of shape (n_rows,)
        Positive row weights. Only their ratios count.
    environments : ndarray of shape (n_rows,)
        Each row's environment, as a code from 0.
    classify : bool
        Whether the outcome is a class.
    labels : sequence, optional
        What to call the environment with each code. By default, the code itself.
    design_effect : float, default 1
        How many rows are worth one independent row, where rows repeat each other's evidence.

    Returns
    -------
    dict of str to str
        For each unstable column, in the order of `names`, the reason in words.
    """
    order = np.argsort(environments, kind="stable")
    rows = _Rows(weight[order] / weight.mean(), environments[order], design_effect)
    if len(rows.codes) < 2:
        return {}
    size = len(order) // len(rows.codes)
    terms = {name: _term(table[name].take(order), size) for name in names}
    terms = {name: term for name, term in terms.items() if term.shape[1]}
    splits = cache(lambda name: _splits(table[name].take(order)))
    targets = _targets(outcome[order], classify)
    level = _FALSE_ALARMS / max(1, len(terms) * len(targets))
    reasons: dict[str, str] = {}
    for y in targets:
        tests = _Outcome(rows, y, "logit" if classify else "identity", level)
        unstable = tests.unstable(terms, splits)
        if unstable and not classify and outcome.min() >= 0:
            # Amounts and rates may be multiplied by their causes. An effect that is the same
            # factor everywhere holds too, though it adds more where the base is higher.
            amounts = outcome[order] / outcome.max()
            factors = _Outcome(rows, amounts / amounts.mean(), "log", level)
            by_factor = factors.unstable(terms, splits)
            unstable = [name for name in unstable if name in by_factor]
        for name in unstable:
            reasons.setdefault(name, _reason(*tests.contrast(terms[name]), labels))
    return {name: reasons[name] for name in names if name in reasons}


def _mean_and_slope(score: Floats, link: Link) -> tuple[Floats, Floats]:
    """The expected outcome, and how fast it rises with the score. A floor keeps steps finite."""
    if link == "identity":
        return score, np.ones_like(score)
    mean = expit(score) if link == "logit" else np.exp(score)
    return mean, np.maximum(mean * (1 - mean) if link == "logit" else mean, 1e-4)


def _targets(outcome: NDArray[Any], classify: bool) -> list[Floats]:
    if not classify:
        return [_standardised(outcome.astype(np.float64))]
    classes = np.unique(outcome)
    return [(outcome == label).astype(np.float64) for label in classes[int(len(classes) == 2) :]]


def _standardised(values: Floats) -> Floats:
    """Scaled to a spread of 1, with the rare values beyond five times that drawn in."""
    values = values / (np.abs(values).max() or 1.0)
    return np.clip((values - values.mean()) / (values.std() or 1.0), -5, 5)


def _term(data: Numbers | Categories, rows_per_environment: int) -> Floats:
    """A few functions (rows, k) of a column, whose sums can take the shape of its effect.

    They are a line with up to two bends for numbers, and indicators for the commoner categories.
    """
    missing = data.missing()
    most = max(1, rows_per_environment // _ROWS_PER_TERM)
    parts: list[NDArray[Any]] = [missing]
    if isinstance(data, Categories):
        counts = np.bincount(data.codes[~missing], minlength=len(data.levels))
        commonest = np.lexsort((np.array([str(level) for level in data.levels]), -counts))
        # The rarest category is what the others leave, and needs no indicator.
        listed = min(np.count_nonzero(counts) - 1, max(most, 3), _MOST_CATEGORIES)
        parts += [data.codes == code for code in commonest[: max(listed, 0)]]
    elif (finite := np.isfinite(data.values)).any():
        values = np.zeros(len(finite))
        values[finite] = _standardised(data.values[finite].astype(np.float64))
        shares = np.linspace(0, 1, min(most, 3) + 1)[:-1]
        knots = np.unique(np.quantile(values[finite], shares, method="lower"))
        parts += [np.maximum(values - knot, 0) * finite for knot in knots]
    term = np.column_stack(parts).astype(np.float64)
    return term[:, np.ptp(term, axis=0) > 0]


def _splits(data: Numbers | Categories) -> Tests:
    """Yes/no tests (rows, k) of a column: for a gap, the commoner categories, or even cuts."""
    if isinstance(data, Categories):
        return _term(data, _MOST_CATEGORIES * _ROWS_PER_TERM).astype(bool)
    present = data.values[~data.missing()]
    shares = np.arange(1, _CUTS + 1) / (_CUTS + 1)
    cuts = np.unique(np.quantile(present, shares, method="lower"))
    tests = np.column_stack([data.missing(), data.values[:, None] > cuts])
    return tests[:, tests.any(0)]


def _products(first: Floats, second: Floats) -> Floats:
    """The terms by which one column's effect may depend on the other column."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _inverse(matrices: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The pseudo-inverses and ranks of covariance matrices, whose sums run over rows.

    Directions with almost no variance are those in which an environment's rows do not vary.
    """
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-9 * np.maximum(values[..., -1:], 1)
    scaled = vectors * (kept / np.where(kept, values, 1))[..., None, :]
    return scaled @ np.swapaxes(vectors, -1, -2), kept.sum(-1)


def _reason(
    best: tuple[int, float], worst: tuple[int, float], labels: Sequence[object] | None
) -> str:
    first, second = (repr(code if labels is None else labels[code]) for code, _ in (best, worst))
    change = "reverses" if worst[1] < -0.1 * best[1] else "differs"
    return (
        f"its effect {change} between environments: a correlation of {best[1]:.2f} with the "
        f"outcome in {first}, and {worst[1]:.2f} in {second}"
    )
