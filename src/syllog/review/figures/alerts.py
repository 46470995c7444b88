"""How each alert rule does on its own, and how precision falls as rules are added."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.review.figures.sample import FEWEST_ROWS, Sample
from syllog.rules import Formula, ScoreRule, alert_code, alerts_of, format_formula


def alert_figures(sample: Sample, fewest: int = FEWEST_ROWS) -> dict[str, Any] | None:
    """The figures of each of the `rules`, of all `together`, and of each first few, as a `curve`.

    It is None unless the model is one of alerts. No outcome is given for under `fewest` rows.
    """
    conditions = alerts_of(sample.rules)
    if conditions is None:
        return None
    flags = np.array([_flags(sample, condition) for condition in conditions])
    is_alone = flags.sum(axis=0) == 1
    rules = [
        {"code": alert_code(at), "condition": format_formula(condition)}
        | _measured(sample, rows, rows & is_alone, fewest)
        for at, (condition, rows) in enumerate(zip(conditions, flags, strict=True))
    ]
    curve = [_measured(sample, rows, rows, fewest) for rows in np.logical_or.accumulate(flags)]
    together = {"code": "all", "condition": "any of them"} | curve[-1]
    return {"rules": rules, "together": together, "curve": curve}


def _flags(sample: Sample, condition: Formula) -> NDArray[np.bool_]:
    rules = sample.rules
    alone = ScoreRule(rules.score_rules[0].weights, condition)
    with quietly():  # The whole model has given the warnings.
        truth = rules.with_statements([alone, *rules.implications]).activations(sample.table)
    return np.asarray(truth.any(axis=1))


def _measured(
    sample: Sample, rows: NDArray[np.bool_], own: NDArray[np.bool_], fewest: int
) -> dict[str, Any]:
    """The figures of these flagged rows. No other rule flags those that are their `own`."""
    is_case = sample.outcome > 0
    precision = sample.mean(sample.outcome, rows, fewest=fewest)
    overall = np.average(sample.outcome, weights=sample.weight)
    is_shown = precision is not None or not rows.any()
    return {
        "flagged": int(rows.sum()),
        "share": float(np.average(rows, weights=sample.weight)),
        "precision": precision,
        "lift": precision.value / overall if precision and overall else None,
        "cases": int((rows & is_case).sum()) if is_shown else None,
        "only": int((own & is_case).sum()) if is_shown else None,
    }
