"""The teacher: a smooth curve for every column, beside the proved rules that it cannot replace.

Labels are a poor guide to each of many weak effects. The teacher estimates them all at once, and
shrinks each as far as the data call for: the weights of a group of blocks are taken to be normal,
with a variance that is estimated too (empirical Bayes, by MacKay's updates). Nothing is random.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from syllog.learn.objectives.task import Loss
from syllog.learn.search.algebra import gram_of, regularised
from syllog.learn.search.weights import scores_of
from syllog.learn.teacher.curves import Curves
from syllog.rules import Floats

# Before any row is seen, this is the variance of the score that all trends, all waves and all
# levels are each expected to give, in squared logits. That belief counts as two weights' evidence.
EXPECTED, BELIEF = np.array([2.5, 0.7, 2.5]), 2.0
LIKENESS = 10.0  # weights' worth of evidence that a group is like the others of its kind
RULE_VARIANCE = 3.0  # of a rule's weight
UPDATES = 2  # of the variances, under one quadratic model of the loss
STEPS = 10  # of Newton's method
SLACK = 0.25  # nats for each weight, by which a step may seem worse when the variances have changed


class Smooth(NamedTuple):
    """One output's scores, and which of the rules helped to make them.

    `length` is the nats that it takes to write down the curves. `freedom` is the effective number
    of weights, by which the loss on new rows is expected to exceed that on these.
    """

    score: Floats
    weights: Floats
    kept: NDArray[np.bool_]
    length: float
    freedom: float


def fit_smooth(curves: Curves, loss: Loss, score: Floats, costs: Floats) -> Smooth:
    """Fit the curves from `score`. A rule stays if it gains its cost beside the curves.

    Before the blocks, the curves' design has the truth of the base, of any kept rules, and last of
    the rules with these `costs`.
    """
    scale = loss.objective.effect_variance
    design, n_truths = curves.design, len(curves.design) - len(curves.blocks)
    rules, smooth = np.arange(n_truths - len(costs), n_truths), slice(n_truths, None)
    variances = _Variances(curves, EXPECTED * scale / max(curves.n_columns, 4))
    ridge = np.full(len(design), 1 / (RULE_VARIANCE * scale))
    ridge[0], ridge[smooth] = 0, variances.ridge()
    kept, weights = np.ones(len(rules), dtype=bool), None
    for step in range(STEPS):
        residual, hessian = loss.derivatives(score)
        if not step or not loss.objective.quadratic:
            gram = gram_of(design, hessian)
            pull = (design @ (residual + hessian * score).astype(np.float32)).astype(np.float64)
        choose = costs if step < 2 else None
        inverse, new = _solve(gram, pull, ridge, rules, choose, kept)
        for _ in range(UPDATES if step < 2 else 0):
            variances.update(new[smooth], inverse.diagonal()[smooth])
            ridge[smooth] = variances.ridge()
            inverse, new = _solve(gram, pull, ridge, rules, choose, kept)
        new_score = scores_of(new, design)
        # Newton's step can overshoot where classes are nearly separated.
        for _ in range(0 if loss.objective.quadratic else 5):
            start = new if weights is None else weights * (new != 0)
            if loss.total(new_score) + ridge @ new**2 / 2 < (
                loss.total(score) + ridge @ start**2 / 2 + SLACK * len(design)
            ):
                break
            new, new_score = (new + start) / 2, (new_score + score) / 2
        change = hessian @ (new_score - score) ** 2 / 2
        weights, score = new, new_score
        if step and change < 1 + 0.02 * (1 - inverse.diagonal() * ridge)[new != 0].sum():
            break
    used = (1 - inverse.diagonal() * ridge)[new != 0]
    # Laplace's approximation: stating weights takes the log of how far the data narrow them.
    narrowed = -np.linalg.slogdet(inverse[smooth, smooth] * ridge[smooth])[1] / 2
    length = narrowed + ridge[smooth] @ new[smooth] ** 2 / 2 + variances.surprise()
    return Smooth(score, new, kept, float(length), float(used.sum()))


class _Variances:
    """The variance of each group's weights, which is drawn towards that of its kind."""

    def __init__(self, curves: Curves, expected: Floats) -> None:
        self._curves, self._expected = curves, expected
        self._of_kind, self._of_group = expected, expected[curves.kinds]

    def ridge(self) -> Floats:
        return 1 / self._of_group[self._curves.groups]

    def update(self, weights: Floats, uncertainty: Floats) -> None:
        """A variance is the sum of squared weights over the number of weights that the data fix."""
        groups, kinds = self._curves.groups, self._curves.kinds
        fixed = np.bincount(groups, 1 - uncertainty * self.ridge(), len(kinds))
        squares = np.bincount(groups, weights**2, len(kinds))
        spare_kinds, g, h = self._curves.spare
        every_kind = np.append(kinds, spare_kinds).astype(np.intp)
        precision = h + 1 / self._of_kind[every_kind[len(kinds) :]]
        all_squares = np.append(
            squares * self._of_kind[kinds] / self._of_group, (g / precision) ** 2
        )
        self._of_kind = (np.bincount(every_kind, all_squares, 3) + BELIEF * self._expected) / (
            np.bincount(every_kind, np.append(fixed, h / precision), 3) + BELIEF
        )
        self._of_group = (squares + LIKENESS * self._of_kind[kinds]) / (fixed + LIKENESS)

    def surprise(self) -> float:
        """The nats by which the variances were unexpected, and those of the blocks left out."""
        ratio = self._expected / self._of_kind
        kinds, g, h = self._curves.spare
        variance = self._of_kind[kinds.astype(np.intp)]
        unused = np.log1p(h * variance).sum() - g**2 @ (variance / (1 + h * variance))
        return float(BELIEF * (ratio - 1 - np.log(ratio)).sum() + max(unused, 0)) / 2


def _solve(
    gram: Floats,
    pull: Floats,
    ridge: Floats,
    rules: NDArray[np.intp],
    costs: Floats | None,
    kept: NDArray[np.bool_],
) -> tuple[Floats, Floats]:
    """The inverse of the gram and the best weights, with those of the rules not `kept` at 0.

    With `costs`, `kept` is chosen anew: rules go, the weakest first, while one gains less than it
    costs. Taking a weight out of the inverse is one step of Gauss-Jordan elimination.
    """
    root, failed = lapack.dpotrf(regularised(gram, ridge))
    if failed:  # Sums in float32 can leave nearly equal blocks a little less than independent.
        return _solve(gram, pull, 2 * ridge + 1e-6 * gram.diagonal(), rules, costs, kept)
    inverse = lapack.dpotri(root)[0]
    inverse += np.triu(inverse, 1).T
    if costs is not None:
        own, weights = inverse[rules[:, None], rules], (inverse @ pull)[rules]
        kept[:] = True
        while kept.any():
            worth = np.where(
                kept, weights**2 / (2 * np.abs(own.diagonal()) * costs + 1e-300), np.inf
            )
            if worth[at := worth.argmin()] >= 1:
                break
            share = own[at] / own[at, at]
            kept[at], weights, own = (
                False,
                weights - share * weights[at],
                own - np.outer(share, own[at]),
            )
    if len(gone := rules[~kept]):
        inverse -= inverse[:, gone] @ np.linalg.solve(inverse[gone[:, None], gone], inverse[gone])
        inverse[gone] = 0
    return inverse, inverse @ pull
