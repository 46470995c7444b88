"""Which rules matter: each one's impact, a sufficient few, and what pruning costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, merged_warnings, quietly
from syllog.explain.cells import require_one_row
from syllog.explain.interventions.subject import Mask, Subject
from syllog.explain.interventions.switching import as_subject
from syllog.rules import Floats

if TYPE_CHECKING:
    import pandas as pd

MAX_RULES = 5000  # To drop each in turn takes memory for the square of their number.
_BATCH_CELLS = 2**21  # Rows times rules in a batch, whose activations then take 16 MB.


class RowUnderStudy:
    """One row with its prediction, to be run again with rules off or with other values."""

    def __init__(self, subject: Subject, x: Any) -> None:
        self.subject, (self.row, count) = subject, subject.read(x)
        require_one_row(count)
        scores, activations = subject.run(self.row)
        self.values, self.activations = subject.link.value(scores), activations[0]
        self.decision = subject.link.decide(self.values).item()
        self.prediction = subject.link.predict(self.values).item()
        self.score = float(subject.link.lead(scores, self.decision)[0])
        self.active = np.flatnonzero(self.activations > 0)

    def under(self, keep: Mask, freeze: bool) -> tuple[Floats, Mask]:
        """For each row of `keep`, the score of the first decision, and whether a class changed."""
        with quietly():
            return self._judged(self.subject.run(self.row, keep, freeze)[0])

    def against(self, keep: Mask, usual: Floats) -> tuple[Floats, Mask]:
        """Like `under`, but a rule that is not kept gives what it gives in the average row."""
        with quietly():
            return self._judged(self.subject.against(self.row, keep, usual))

    def _judged(self, scores: Floats) -> tuple[Floats, Mask]:
        differs = self.subject.link.decide_scores(scores) != self.decision
        return self.subject.link.lead(scores, self.decision), differs & bool(self.subject.classes)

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
    """Each rule that is active on a row, and what happens without it, largest impact first.

    The score is the predicted class's lead in logits over its best rival, or else the predicted
    number.

    Parameters
    ----------
    model
        A rule set, a network or a fitted estimator.
    x
        One row: scaled for a network, and raw for the others.
    feature_names
        The names of a network's columns. Other models know theirs.
    freeze
        Hold the gates as they are, so that no other rule steps in for the one that is dropped.

    Returns
    -------
    pandas.DataFrame
        The columns `rule`, `text`, `activation`, `impact` (the score less `score_without`),
        `score_without` and `flips` (whether the class changes).

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('''
    ...     -1 to "bad"
    ...     +2 to "bad" if debt > 500
    ...     +0.5 to "bad" if age < 25
    ... ''')
    >>> rule_impact_df(rules, {"debt": 700, "age": 20})[["text", "impact", "flips"]]
             text  impact  flips
    0  debt > 500     2.0   True
    1    age < 25     0.5  False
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
    X_ref: Any = None,
) -> dict[str, Any]:
    """Rules that give a row's prediction on their own, and of which none can be spared.

    Every other rule gives what it gives in the average row. No rule is kept for a row that is no
    surer of its class than the average row is. The search is greedy, so a smaller set may exist.

    Parameters
    ----------
    model
        A rule set, a network or a fitted estimator.
    x
        One row: scaled for a network, and raw for the others.
    feature_names
        The names of a network's columns. Other models know theirs.
    tolerance
        How far the class's lead may fall. By default the class must stay, and if the average row
        has it too, so must half of the lead over that row. For a number, how far it may move, by
        default a tenth of its distance from the average row's.
    X_ref
        The rows to average over. By default a neural estimator uses its training rows, a network
        its recorded quantiles, and a rule set each rule's coverage, or 0 where it states none.

    Returns
    -------
    dict
        "kept" (rule numbers), "rules" (their texts, where rules that are alike share one), "groups"
        (the rule numbers of each text), "size", "prediction", "score" (with all rules),
        "score_kept" (with the kept ones), "score_average" (with none) and "pred_preserved".

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse('''
    ...     -1 to "bad"
    ...     +2 to "bad" if debt > 500
    ...     +0.5 to "bad" if age < 25
    ... ''')
    >>> minimal_sufficient_explanation(rules, {"debt": 700, "age": 20})["rules"]
    ['debt > 500']
    """
    if tolerance is not None and not tolerance >= 0:
        raise SyllogError(f"tolerance must be 0 or more, not {tolerance!r}")
    study = RowUnderStudy(as_subject(model, feature_names), x)
    subject, is_class = study.subject, study.subject.classes is not None
    reference, count = (None, 1) if X_ref is None else subject.read(X_ref)
    if not count:
        raise SyllogError("X_ref has no rows: give the training rows, or leave it out")
    usual = subject.usual(reference)
    # A rule that is off here, and often on elsewhere, also sets this row apart.
    candidates = np.flatnonzero((study.activations > 0) | usual.any(axis=1))
    trials = np.vstack([study.only(candidates[:0]), study.without_each(candidates)])
    first, differs = study.against(trials, usual)
    gap = study.score - first[0]
    if tolerance is None and not is_class:
        tolerance = abs(gap) / 10
    elif tolerance is None:
        # Where the average row has this class too, what is left to explain is the greater lead.
        tolerance = gap / 2 if gap > 0 and not differs[0] else np.inf
    allowed = tolerance + 1e-6 * max(1, abs(study.score))  # float32 sums vary with the batch

    def check(keep: Mask) -> tuple[Floats, Floats]:
        """Each score, and how far it falls short: infinitely, if by too much."""
        score, flips = study.against(keep, usual)
        loss = study.score - score if is_class else np.abs(study.score - score)
        return score, np.where(flips | (loss > allowed), np.inf, loss)

    # Start from the fewest strongest rules that suffice, and then drop any that can be spared.
    impacts = study.score - first[1:]
    kept = candidates[np.argsort(-impacts if is_class else -np.abs(impacts), kind="stable")]
    prefixes = np.zeros((len(kept) + 1, subject.n_rules), dtype=bool)
    prefixes[:, kept] = np.tri(len(kept) + 1, len(kept), -1, dtype=bool)
    kept = kept[: min([len(kept), *np.flatnonzero(check(prefixes)[1] < np.inf)])]
    while True:
        keep = study.only(kept)
        scores, losses = check(np.vstack([keep, study.without_each(kept, keep)]))
        if not (losses[1:] < np.inf).any():
            break
        kept = np.delete(kept, losses[1:].argmin())
    groups = _worded(study, kept, usual)
    return {
        "kept": kept.tolist(),
        "rules": [*groups],
        "groups": [*groups.values()],
        "size": len(kept),
        "prediction": study.prediction,
        "score": study.score,
        "score_average": float(first[0]),
        "score_kept": float(scores[0]),
        "pred_preserved": bool(losses[0] < np.inf),
    }


def _worded(study: RowUnderStudy, kept: NDArray[np.intp], usual: Floats) -> dict[str, list[int]]:
    """Each text, with the numbers of the rules that it stands for.

    A network often learns one rule several times, and those copies share a text. A rule that counts
    by being off, or weaker than usual, says so.
    """
    numbers, activations = kept.tolist(), study.activations[kept]
    is_weak = activations < usual[kept, 0]
    states = np.select([activations == 0, is_weak], ["not met: ", "less than usual: "], "")
    twins = study.subject.twins(numbers) & (states[:, None] == states)
    texts = [f"{x}{text}" for x, text in zip(states, study.subject.word(numbers), strict=True)]
    groups: dict[str, list[int]] = {}
    for at, rule in enumerate(numbers):
        texts[at] = texts[twins[at].argmax()]
        groups.setdefault(texts[at], []).append(rule)
    return {
        f"{text} [{len(group)} rules alike]" if len(group) > 1 else text: group
        for text, group in groups.items()
    }


def pruning_curve(
    model: Any, X: Any, thresholds: Sequence[float] = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
) -> "pd.DataFrame":
    """How many rules are left, and how well they do, as weak activations are switched off.

    Parameters
    ----------
    model
        A rule set, a network or a fitted estimator.
    X
        The rows to measure on.
    thresholds
        For each point of the curve, the activation below which a rule is off.

    Returns
    -------
    pandas.DataFrame
        The columns `threshold`, `active_rules` (the mean over the rows) and `fidelity` (the share
        of unchanged classes, or the R² of the predicted numbers against the whole model's).
    """
    import pandas as pd

    subject = as_subject(model)
    rows, count = subject.read(X)
    if not count:
        raise SyllogError("X has no rows: give some to measure the fidelity on")
    step = max(_BATCH_CELLS // (subject.n_rules or 1), 1)
    parts = [subject.take(rows, slice(at, at + step)) for at in range(0, count, step)]

    levels = np.atleast_1d(thresholds).tolist()
    decisions: list[list[NDArray[Any]]] = [[] for _ in range(1 + len(levels))]
    active = [0] * len(decisions)
    with merged_warnings():
        for part in parts:
            for at, (scores, n_active) in enumerate(subject.prunings(part, levels)):
                decisions[at].append(subject.link.decide_scores(scores))
                active[at] += n_active
    whole, *pruned = map(np.concatenate, decisions)
    points = [
        (level, n_active / count, subject.link.fidelity(whole, own))
        for level, n_active, own in zip(levels, active[1:], pruned, strict=True)
    ]
    return pd.DataFrame(points, columns=["threshold", "active_rules", "fidelity"])
