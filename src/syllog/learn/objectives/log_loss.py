"""The objective for classes: the cross-entropy of their probabilities."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.objectives.protocol import Fitted, Fold, Metrics, Objective, Outputs
from syllog.learn.objectives.task import Task
from syllog.learn.prepare.binning import as_categories
from syllog.learn.prepare.examples import Examples
from syllog.rules import Floats
from syllog.tables import Value, as_column


class LogLoss(Objective):
    """Targets are class shares. A single output is the log-odds of one of two classes.

    With more, each class is fitted as a logistic problem against the others' log-sum-exp. That
    equals the softmax loss up to a constant, so everything that fits one output serves them all.
    """

    fewest_rows = 0
    can_separate = True
    precision = np.float32

    def loss(self, targets: Floats, scores: Floats) -> Floats:
        if len(scores) > 1:
            return (_log_sum_exp(scores) - (targets * scores).sum(axis=0))[None]
        return np.maximum(scores, 0) + np.log(1 + np.exp(-np.abs(scores))) - targets * scores

    def derivatives(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        p = self.expected(scores)
        return targets - p, p * (1 - p)

    def change_sql(self, expected: Sequence[str], moves: Sequence[str], noise: str) -> str:
        odds = " + ".join(f"{p} * EXP({move})" for p, move in zip(expected, moves, strict=True))
        own = " ".join(f"WHEN {at} THEN {move}" for at, move in enumerate(moves))
        return f"LN(GREATEST({odds}, 1e-300)) - CASE y {own} END"

    def expected(self, scores: Floats) -> Floats:
        if len(scores) > 1:
            odds = scores - scores.max(axis=0)
            return np.divide(np.exp(odds, out=odds), odds.sum(axis=0), out=odds)
        return 1 / (1 + np.exp(np.minimum(-scores, 80)))  # a larger exponent would overflow

    def scores_for(self, targets: Floats) -> Floats:
        p = np.clip(targets, 1e-4, 1 - 1e-4)  # Surer than this, a few rules could not follow.
        return np.log(p if len(p) > 1 else p / (1 - p))

    def rival(self, output: int, scores: Floats) -> Floats | float:
        if len(scores) == 1:
            return 0.0
        # With many classes this is most of a fit's work, and single precision is thrice as quick.
        others = scores.astype(np.float32)
        others[output] = -np.inf
        others -= (top := others.max(axis=0))
        return top + np.log(np.exp(others, out=others).sum(axis=0))

    def constant(self, targets: Floats, weight: Floats) -> Floats:
        share = np.clip(targets @ weight / weight.sum(), 1e-12, 1 - 1e-12)
        return np.log(share if len(share) > 1 else share / (1 - share))

    def outputs(self, examples: Examples, scores: Floats | None = None) -> Outputs:
        """Classes go by frequency, so their names cannot matter. Of two, the positive is scored."""
        assert examples.classes is not None
        order = examples.class_order()
        if examples.classes[order[0]] == examples.positive:
            order = order[::-1]
        first = 1 if len(order) == 2 else 0

        def encode(y: NDArray[Any]) -> Floats:
            return 1.0 * (y == order[first:, None])

        shares = encode(examples.y) if scores is None else self.expected(scores.T[order])[first:]
        labels = [examples.classes[at] for at in order[first:]]
        task = Task(self, shares, examples.weight)
        return Outputs(task, labels, examples.y, encode, counted=examples.row_weight())

    def signals(self, examples: Examples) -> Iterable[Floats]:
        order = examples.class_order()
        return (1.0 * (examples.y == at) for at in (order[1:] if len(order) == 2 else order))

    def final_base(
        self, outputs: Outputs, fits: Sequence[Fitted], scores: Floats, noise: float
    ) -> list[float]:
        """Newton's method finds the base at which each class's mean probability is its share."""
        base = np.array([fit.weights[0] for fit in fits])
        weight, wanted = outputs.task.weight, outputs.task.targets @ outputs.task.weight
        # A change of the base multiplies each class's probabilities, so they are worked out once.
        p = self.expected((scores + base[:, None]).astype(np.float32)).astype(np.float64)
        others, squares, factor = 1 - p[0] if len(p) == 1 else 0.0, p * p, np.ones(len(p))
        for _ in range(20):
            scale = 1 / (factor @ p + others)
            expected = factor * (p @ (weight * scale))
            hessian = np.maximum(expected - factor**2 * (squares @ (weight * scale * scale)), 0)
            step = np.clip((wanted - expected) / (hessian + 1e-3), -1, 1)
            step /= min(len(step), 2)  # classes that all move at once would overshoot
            base, factor = base + step, factor * np.exp(step)
            if np.abs(step).max() < 1e-4:
                break
        if len(base) > 1:
            base = base - base.mean()
        return [round(value, 3) + 0.0 for value in base.tolist()]

    def metrics(self, folds: Sequence[Fold]) -> Metrics:
        """Each measure is a mean over the folds, so AUC ranks only rows that one refit scored."""
        found: dict[str, list[tuple[float, ...]]] = {"AUC": [], "accuracy": [], "log loss": []}
        for rules, train, test in folds:
            classes = rules.classes or ()
            shares = np.average(_indicators(train.y, classes), axis=0, weights=train.weight)
            truth, (predicted, p) = _indicators(test.y, classes), rules.predict_with_proba(test.X)
            right = (_indicators(predicted, classes) & truth).any(axis=1)
            constant = np.broadcast_to(shares, truth.shape)
            base = _measures(truth, constant, truth[:, shares.argmax()], test.weight)
            size = len(test.y) if test.weight is None else test.weight.sum()
            for name, ours in _measures(truth, p, right, test.weight).items():
                found[name].append((ours, base[name], size))
        columns = {name: np.transpose(rows) for name, rows in found.items() if rows}
        return {
            name: (float(np.average(ours, weights=sizes)), float(np.average(base, weights=sizes)))
            for name, (ours, base, sizes) in columns.items()
        }

    def quality(self, y: NDArray[Any], scores: Floats, weight: Floats) -> float:
        """AUC for two classes, and accuracy for more. `y` has each row's class position."""
        if scores.shape[1] > 2:
            return float(np.average(scores.argmax(axis=1) == y, weights=weight))
        own, odds = y == 1, scores[:, 1] - scores[:, 0]
        return _area(own, odds, weight) if 0 < own.mean() < 1 else np.nan

    def estimate(self, scores: Floats, best: Floats, weight: Floats, explained: float) -> float:
        """AUC or accuracy, where each row counts for each class by its probability under `best`."""
        p = self.expected(best)
        if len(scores) > 1:
            return float(
                np.average(p[scores.argmax(axis=0), np.arange(len(weight))], weights=weight)
            )
        return _area(p[0], scores[0].round(6), weight)


def _log_sum_exp(scores: Floats) -> Floats:
    top = scores.max(axis=0)
    return top + np.log(np.exp(scores - top).sum(axis=0))


def _indicators(labels: Any, classes: Sequence[Value]) -> NDArray[np.bool_]:
    """Shaped (rows, classes). A label that is none of the classes has no true cell."""
    data = as_categories(as_column(labels, "target"), "target")
    return np.array([[level == label for label in classes] for level in data.levels])[data.codes]


def _measures(truth: NDArray[np.bool_], p: Any, right: Any, weight: Any) -> dict[str, float]:
    """A row of a class that the refit never saw counts as wrong, with a probability of 1e-15."""
    weight = np.ones(len(truth)) if weight is None else weight
    present = [k for k in range(truth.shape[1]) if 0 < truth[:, k].sum() < len(truth)]
    auc = [_area(truth[:, k], p[:, k], weight) for k in present]
    by_row = {"accuracy": right, "log loss": -np.log(np.maximum((p * truth).sum(axis=1), 1e-15))}
    measures = {name: float(np.average(x, weights=weight)) for name, x in by_row.items()}
    if present:  # a fold of a few entities may hold one class only
        sizes = np.average(truth[:, present], axis=0, weights=weight)
        measures["AUC"] = float(np.average(auc, weights=sizes))
    return measures


def _area(share: NDArray[Any], scores: Floats, weight: Floats) -> float:
    """AUC, where each row counts as a case by its `share`, and as no case by the rest.

    A report asks for dozens, and scikit-learn's checks would take longer than the sum.
    """
    level = np.unique(scores, return_inverse=True)[1]
    cases, others = (np.bincount(level, weight * side) for side in (share, 1.0 - share))
    return float(cases @ (others.cumsum() - others / 2) / (cases.sum() * others.sum() + 1e-300))
