"""Which rules matter: each one's impact, a sufficient few, and what pruning costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, merged_warnings, quietly
from syllog.explain.cells import Floats, require_one_row
from syllog.explain.interventions.subject import Mask, Subject
from syllog.explain.interventions.switching import as_subject
from syllog.fidelity import fidelity

if TYPE_CHECKING:
    import pandas as pd

MAX_RULES = 5000  # To drop each in turn takes memory for the square of their number.
_BATCH_CELLS = 2**21  # Rows times rules.


class RowUnderStudy:
    """One row under a model, with its decision, to be recomputed with some rules off."""

    def __init__(self, subject: Subject, x: Any) -> None:
        self.subject, (self.row, count) = subject, subject.read(x)
        require_one_row(count)
        scores, activations = subject.run(self.row)
        self.values, self.activations = subject.link.value(scores), activations[0]
        self.decision = subject.link.decide(self.values).item()
        self.prediction = subject.link.predict(self.values).item()
        self.score = float(subject.lead(scores, self.decision)[0])
        self.active = np.flatnonzero(self.activations > 0)

    def under(self, keep: Mask, freeze: bool) -> tuple[Floats, Mask]:
        """For each row of `keep`, the score of the first decision, and whether a class changed."""
        with quietly():
            scores, _ = self.subject.run(self.row, keep, freeze)
        flips = (self.subject.link.decide_scores(scores) != self.decision) & (
            self.subject.classes is not None
        )
        return self.subject.lead(scores, self.decision), flips

    def changed(self, names: Sequence[str], values: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
        """The scores and activations with each row of `values` put in the named columns."""
        with quietly():
            return self.subject.run(self.subject.with_values(self.row, names, values))

    def only(self, rules: NDArray[np.intp]) -> Mask:
        """The one row of `keep` that has just these rules."""
        keep = np.zeros((1, self.subject.n_rules), dtype=bool)
        keep[0, rules] = True
        return keep

    def without_each(self, rules: NDArray[np.intp], keep: Mask | None = None) -> Mask:
        """A row of `keep` for each of `rules`, with that one off."""
        if self.subject.n_rules > MAX_RULES:
            raise SyllogError(f"impacts cover at most {MAX_RULES:,} rules; give a smaller model")
        others = rules[:, None] != np.arange(self.subject.n_rules)
        return others if keep is None else others & keep


def rule_impact_df(
    model: Any, x: Any, feature_names: Sequence[str] | None = None, *, freeze: bool = False
) -> "pd.DataFrame":
    """Each rule that is active on the row `x`, and what happens without it, largest impact first.

    The score is the predicted class's lead in logits over its best rival, or else the predicted
    number. `impact` is the score less `score_without`, and `flips` says whether the class changes.
    With `freeze`, no other rule steps in for the one that is dropped.
    """
    import pandas as pd

    study = RowUnderStudy(as_subject(model, feature_names), x)
    without, flips = study.under(study.without_each(study.active), freeze)
    order = np.argsort(-np.abs(study.score - without), kind="stable")
    rules = study.active[order]
    return pd.DataFrame(
        {
            "rule": rules,
            "text": study.subject.word(rules.tolist()),
            "activation": study.activations[rules].astype(np.float64),
            "impact": study.score - without[order],
            "score_without": without[order],
            "flips": flips[order],
        }
    )


def minimal_sufficient_explanation(
    model: Any,
    x: Any,
    feature_names: Sequence[str] | None = None,
    *,
    tolerance: float | None = None,
) -> dict[str, Any]:
    """Rules that give the prediction for `x` on their own, and of which none can be spared.

    Gates are frozen and all other rules are off. A class must stay, and if `tolerance` is given
    its lead may fall by at most that. A number may move by `tolerance`, by default a tenth of what
    the rules add to it. No rule is kept where the model's constant already suffices.

    Returns:
        "kept" (rule numbers), "rules" (their text), "size", "prediction", "score" (with all rules),
        "score_kept" (with the kept ones) and "pred_preserved".
    """
    if tolerance is not None and not tolerance >= 0:
        raise SyllogError(f"tolerance must be 0 or more, not {tolerance!r}")
    study = RowUnderStudy(as_subject(model, feature_names), x)
    is_class = study.subject.classes is not None
    first, _ = study.under(
        np.vstack([study.only(study.active[:0]), study.without_each(study.active)]), True
    )
    if tolerance is None:
        tolerance = np.inf if is_class else abs(study.score - first[0]) / 10
    allowed = tolerance + 1e-6 * max(1, abs(study.score))  # float32 sums vary with the batch

    def check(keep: Mask) -> tuple[Floats, Floats]:
        """Each score, and how far it falls short: infinitely, if by too much."""
        score, flips = study.under(keep, freeze=True)
        loss = study.score - score if is_class else np.abs(study.score - score)
        return score, np.where(flips | (loss > allowed), np.inf, loss)

    impacts = study.score - first[1:]
    kept = study.active[np.argsort(-impacts if is_class else -np.abs(impacts), kind="stable")]
    prefixes = np.zeros((len(kept) + 1, study.subject.n_rules), dtype=bool)
    prefixes[:, kept] = np.tri(len(kept) + 1, len(kept), -1, dtype=bool)
    kept = kept[: min([len(kept), *np.flatnonzero(check(prefixes)[1] < np.inf)])]
    while True:
        keep = study.only(kept)
        scores, losses = check(np.vstack([keep, study.without_each(kept, keep)]))
        if not (losses[1:] < np.inf).any():
            break
        kept = np.delete(kept, losses[1:].argmin())
    return {
        "kept": kept.tolist(),
        "rules": study.subject.word(kept.tolist()),
        "size": len(kept),
        "prediction": study.prediction,
        "score": study.score,
        "score_kept": float(scores[0]),
        "pred_preserved": bool(losses[0] < np.inf),
    }


def pruning_curve(
    model: Any, X: Any, thresholds: Sequence[float] = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
) -> "pd.DataFrame":
    """For each threshold below which activations are pruned: the rules left, and the fidelity.

    `active_rules` is the mean over the rows of `X`. `fidelity` is the share of unchanged classes,
    or for regression the R² of the pruned model's predictions against the whole one's.
    """
    import pandas as pd

    subject = as_subject(model)
    rows, count = subject.read(X)
    if not count:
        raise SyllogError("X has no rows: give some to measure the fidelity on")
    step = max(_BATCH_CELLS // (subject.n_rules or 1), 1)
    parts = [subject.take(rows, slice(at, at + step)) for at in range(0, count, step)]

    def run(prune: float) -> tuple[NDArray[Any], int]:
        results = (subject.run(part, prune=prune) for part in parts)
        decisions, active = zip(
            *((subject.link.decide_scores(s), np.count_nonzero(a)) for s, a in results), strict=True
        )
        return np.concatenate(decisions), sum(active)

    with merged_warnings():
        whole, _ = run(0)
    points = []
    with quietly():
        for threshold in np.atleast_1d(thresholds).tolist():
            decisions, active = run(threshold)
            agreement = fidelity(whole, decisions, subject.classes is not None)
            points.append((threshold, active / count, agreement))
    return pd.DataFrame(points, columns=["threshold", "active_rules", "fidelity"])
