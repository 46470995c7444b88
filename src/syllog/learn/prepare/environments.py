"""Finding the columns whose effect on the outcome differs between environments.

One sample cannot tell a cause from an echo of the label. Environments (sites, periods) can: a cause
acts alike in each, and an echo need not. So each column is fitted to the outcome with one effect
for all environments, and a score test asks whether the environments want different ones. Each has
an intercept of its own, because a different base rate is no fault of any column.

That test gives the effect a simple shape, which fits each environment's range of values in its own
way if the true shape is a step, say. So a difference must also show where the environments overlap,
among rows in the same narrow band of the column's values.

A cause can also look unstable, where its link with another cause differs between environments, or
where the partners that it acts with are commoner in one of them. Such a column is cleared if the
difference goes away once other columns are allowed for.

`hidden_echoes` finds two kinds of echo that pass these tests.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from syllog.learn.prepare.column_terms import (
    bands_of,
    products,
    splits_of,
    standardised,
    term_of,
)
from syllog.learn.prepare.effect_models import (
    Bands,
    EffectTest,
    Floats,
    Model,
    Rows,
    pseudo_inverse,
)
from syllog.learn.prepare.hidden_echoes import local_echoes, uneven_echoes
from syllog.learn.prepare.outcome import MOST_COVARIATES, Outcome
from syllog.learn.prepare.partners import PartnerSearch, Tests
from syllog.tables import Table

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
# Gaps are uneven if the share of missing values has this standard deviation over environments.
_UNEVEN_GAPS = 0.02


class _Comparison(Outcome):
    """The comparison of each column's effect on one outcome between environments."""

    def unstable(
        self, terms: dict[str, Floats], splits: Callable[[str], Tests], patchy: Collection[str]
    ) -> list[str]:
        """The columns whose effect differs, for no reason that the other columns give.

        `splits` gives the yes/no tests by which a column may be another's partner. The `patchy`
        columns are missing more often in some environments, and so rightly explain less there.
        """
        tests = self.unfitted(terms)
        strongest = sorted(terms, key=lambda name: -tests[name].strength)
        suspects = self._suspects(terms, tests)
        unsuspected = [name for name in self.clear_effects(tests) if name not in suspects]
        uneven = uneven_echoes(self, {name: terms[name] for name in unsuspected}, patchy)
        if not suspects:
            return uneven
        doubted = {*suspects, *uneven}
        stable = self.covariates([terms[name] for name in strongest if name not in doubted])
        effects = self.fit(*stable).effects[:, None]

        usable = [name for name in terms if not self._stands_for_environment(terms[name])]
        partners = PartnerSearch(
            {name: splits(name) for name in usable}, self.y, self.rows.weight, self.rows.of_row
        )

        def covariates(name: str) -> Iterator[tuple[list[Floats], list[Floats], Bands | None]]:
            """Sets of other columns, with the terms for acting jointly, and one column's bands."""
            yield stable, [], None
            for other in [other for other in strongest if other != name][:MOST_COVARIATES]:
                yield [effects, terms[other]], [], self._finer_bands(other, terms[other])
                if other in usable:
                    yield [effects, terms[other]], [products(terms[name], terms[other])], None

        def is_cleared(name: str) -> bool:
            term, alone = terms[name], suspects[name]
            return (
                any(self._agrees_in_bands(name, term, given, alone) for given in ([], [effects]))
                or any(self._explains(*given, term, alone) for given in covariates(name))
                or any(
                    self._partners_explain([effects, cells], joint, term, alone)
                    for cells, joint in partners.proposals(name)
                )
                or any(
                    self._changes_with(splits(other), [effects, terms[other]], term, alone)
                    for other in strongest[:MOST_COVARIATES]
                    if other != name and other not in usable
                )
            )

        return [name for name in suspects if not is_cleared(name)] + uneven

    def _suspects(
        self, terms: dict[str, Floats], unfitted: dict[str, EffectTest]
    ) -> dict[str, EffectTest]:
        """The columns whose effect, taken alone, differs clearly and by enough to matter."""
        tests, chances = {}, {}
        for name, first in unfitted.items():
            degrees = first.shared_degrees + first.differing_degrees
            # Most columns of a wide table show no effect anywhere, and need no fit of their own.
            if first.shared + first.differing > chdtri(max(degrees, 1), _SCREENING_LEVEL):
                test = tests[name] = self.fit(terms[name]).test(terms[name])
                if test.differing_degrees and self._is_large(test, first.strength):
                    chances[name] = test.chance
        ordered = np.sort(list(chances.values()))
        if not (ordered < self.level).any():
            return {}
        limits = self.level * _FALSE_DISCOVERIES / _FALSE_ALARMS * np.arange(1, len(ordered) + 1)
        limit = limits[ordered < limits].max()
        return {name: tests[name] for name, chance in chances.items() if chance < limit}

    def _is_large(self, test: EffectTest, strength: float) -> bool:
        """Whether the difference matters beside the `strength` of the effect that is shared.

        Losing a strong cause by chance is costly. So unless the difference rivals the effect, only
        the part of it that is beyond chance counts.
        """
        beyond_chance = test.differing - chdtri(test.differing_degrees, self.level)
        return bool(test.excess > strength or beyond_chance > _LEAST_DIFFERENCE * strength)

    def _finer_bands(self, name: str, term: Floats) -> Bands | None:
        """The column's bands, unless its term can already give each of them any effect."""
        bands = self.bands(name)
        return bands if bands.max() > term.shape[1] else None

    def _agrees_in_bands(
        self, name: str, term: Floats, others: list[Floats], alone: EffectTest
    ) -> bool:
        """Whether the difference is gone where the environments hold the same values."""
        if (bands := self._finer_bands(name, term)) is None:
            return False
        left = self.fit(*others, term, bands=bands).test_within(term, bands)
        return (
            left.chance > _UNLUCKY_CAUSES or left.differing < _LEFT_WHEN_EXPLAINED * alone.excess
        ) and (not others or self._has_effect(others, [term]))

    def _changes_with(
        self, splits: Tests, others: list[Floats], term: Floats, alone: EffectTest
    ) -> bool:
        """Whether the effect changes with a column that stands for the environments.

        Such a column would explain most of any difference. So one of its `splits` must explain
        clearly more than the environments do, which it can only by a change within them.
        """
        rows, fit = self.rows, self.fit(*others, term)
        term = rows.centred(term, fit.curvature)
        joints = [term * (split - split.mean())[:, None] for split in splits.T]
        gains = [_pooled_gain(fit, joint, term) for joint in joints]
        best = int(np.argmax(gains))
        if gains[best] - fit.test(term).differing < chdtri(term.shape[1], self.level):
            return False
        split = splits[:, [best]].astype(np.float64)
        return self._explains([*others, split], [joints[best]], None, term, alone)

    def _explains(
        self,
        others: list[Floats],
        joint: list[Floats],
        bands: Bands | None,
        term: Floats,
        alone: EffectTest,
    ) -> bool:
        """Whether, beside `others`, the column has a real effect and the same one everywhere."""
        left = self.fit(*others, *joint, term, bands=bands).test(term)
        by_chance = chdtri(max(left.differing_degrees, 1), _LEFT_WHEN_EXPLAINED)
        if left.differing > max(by_chance, _LEFT_WHEN_EXPLAINED * alone.excess):
            return False
        return self._has_effect(others, [term, *joint])

    def _partners_explain(
        self, others: list[Floats], joint: Floats, term: Floats, alone: EffectTest
    ) -> bool:
        """Whether the column acts alike everywhere within the cells that its partners make.

        Cells that foretell the outcome well would hide an echo's difference too. But that then
        shows in how the echo follows what they foretell, so the two differences are added up.
        """
        foretold = standardised(Model(self.rows, self.y, "identity", others).effects)
        link = Model(self.rows, foretold, "identity", [term]).test(term)
        degrees = max(link.differing_degrees + alone.differing_degrees, 1)
        allowed = max(chdtri(degrees, _UNLUCKY_CAUSES), _LEFT_BY_PARTNERS * alone.excess)
        return (
            link.differing <= allowed
            and link.differing + self.fit(*others, joint, term).test(term).differing <= allowed
            and self._has_effect(others, [term, joint])
        )

    def _has_effect(self, others: list[Floats], own: list[Floats]) -> bool:
        """The effect may lie wholly in joint terms, as that of either side of an XOR does."""
        return self.fit(*others).test(np.hstack(own)).is_shared(self.level)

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
        slopes = (pseudo_inverse(spread)[0] @ link[..., None])[..., 0]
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
    rows = Rows(weight[order] / weight.mean(), environments[order], design_effect)
    if len(rows.codes) < 2:
        return {}
    size = len(order) // len(rows.codes)
    terms = {name: term_of(table[name].take(order), size) for name in names}
    terms = {name: term for name, term in terms.items() if term.shape[1]}
    splits = cache(lambda name: splits_of(table[name].take(order)))
    bands = cache(lambda name: bands_of(table[name].take(order)))
    patchy = {
        n for n in terms if rows.gap(table[n].missing()[order].astype(np.float64)) > _UNEVEN_GAPS
    }
    targets = _targets(outcome[order], classify)
    level = _FALSE_ALARMS / max(1, len(terms) * len(targets))
    reasons: dict[str, str] = {}
    for y in targets:
        tests = _Comparison(rows, y, "logit" if classify else "identity", level, bands)
        unstable = tests.unstable(terms, splits, patchy)
        local = local_echoes(tests, {n: term for n, term in terms.items() if n not in unstable})
        if local and unstable:
            # Beside an echo that acts in one place only, a cause's effect seems to differ.
            unstable = tests.unstable(
                {n: terms[n] for n in terms if n not in local}, splits, patchy
            )
        if unstable and not classify and outcome.min() >= 0:
            # Amounts and rates may be multiplied by their causes. An effect that is the same
            # factor everywhere holds too, though it adds more where the base is higher.
            amounts = outcome[order] / outcome.max()
            factors = _Comparison(rows, amounts / amounts.mean(), "log", level, bands)
            by_factor = factors.unstable(terms, splits, patchy)
            unstable = [name for name in unstable if name in by_factor]
        for name in unstable:
            reasons.setdefault(name, _reason(*tests.contrast(terms[name]), labels))
        for name, code in local.items():
            reasons[name] = (
                f"it is constant or empty in {code if labels is None else labels[code]!r}, "
                "and elsewhere it follows the outcome as an echo does"
            )
    return {name: reasons[name] for name in names if name in reasons}


def _pooled_gain(fit: Model, added: Floats, term: Floats) -> float:
    """The chi-squared statistic for adding shared terms to a model that has `term` already."""
    both = fit.rows.centred(np.hstack([term, added]), fit.curvature)
    gradient = both.T @ (fit.rows.weight * fit.residual)
    return float(gradient @ pseudo_inverse((both.T * fit.variance) @ both)[0] @ gradient)


def _targets(outcome: NDArray[Any], classify: bool) -> list[Floats]:
    if not classify:
        return [standardised(outcome.astype(np.float64))]
    classes = np.unique(outcome)
    return [(outcome == label).astype(np.float64) for label in classes[int(len(classes) == 2) :]]


def _reason(
    best: tuple[int, float], worst: tuple[int, float], labels: Sequence[object] | None
) -> str:
    first, second = (repr(code if labels is None else labels[code]) for code, _ in (best, worst))
    change = "reverses" if worst[1] < -0.1 * best[1] else "differs"
    return (
        f"its effect {change} between environments: a correlation of {best[1]:.2f} with the "
        f"outcome in {first}, and {worst[1]:.2f} in {second}"
    )
