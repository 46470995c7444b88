"""Alert rules measured on labelled rows, as a table and as lines of text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from syllog.errors import SyllogError
from syllog.review.figures.alerts import alert_figures
from syllog.review.figures.sample import Sample
from syllog.review.figures.summary import sample_for
from syllog.rules import RuleSet, format_value

COLUMNS = ["rule", "flagged", "share", "precision", "low", "high", "lift", "cases", "only"]
_LINE = "{:<4}{:>15}{:>11}{:>14}{:>6}{:>7}{:>7}  {}"


def measure_alerts(
    rules: RuleSet, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> pd.DataFrame:
    """Measure each alert rule, and all of them together, on labelled rows.

    Parameters
    ----------
    rules : RuleSet
        The `rules_` of `AlertRules`, as fitted or edited.
    X : table
        The rows. Those that the rules were learned from make them look too good.
    y : column
        Each row's true class.
    sample_weight, groups
        As in `write_report`. Weights count in the shares, and not in the counts.

    Returns
    -------
    pandas.DataFrame
        A row for each `rule`, and a last one named "all". It has the number and the `share` of rows
        `flagged`; the `precision`, with a 95% interval from `low` to `high`; the `lift`, which is
        the precision over the share of cases in all rows; the `cases` caught; and the cases that
        `only` this rule catches.

    Examples
    --------
    >>> rules = RuleSet.parse('-2 to "fraud"\\n+3 to "fraud" if alert\\namount > 7 -> alert')
    >>> truth = ["not fraud"] * 9 + ["fraud"]
    >>> found = measure_alerts(rules, {"amount": [*range(10)]}, truth)
    >>> found.loc["A1", ["precision", "lift"]].astype(float).tolist()
    [0.5, 5.0]
    """
    sample = sample_for(rules, X, y, sample_weight, groups)
    if sample.n_classes == 2 and not len(rules):  # No rule was found.
        return pd.DataFrame(columns=COLUMNS)
    return _table(sample)


def alert_lines(sample: Sample, start: RuleSet | None) -> Iterator[str]:
    """What `syllog alerts` prints below the rules. `sample` has the held-out rows."""
    positive = sample.header.positive
    if positive is None or not len(sample.rules):
        return
    if start is not None and any(rule.coverage is not None for rule in start.score_rules):
        yield "A fit wrote the kept rules. If it saw these rows, their figures are too good."
    overall = np.average(sample.outcome, weights=sample.weight)
    yield (
        f"Of the held-out rows, {int(sample.outcome.sum()):,} ({overall:.1%}) are cases of "
        f"{format_value(positive)}. `only` counts those that no other rule catches."
    )
    yield from sample.notes
    yield _LINE.format("", "flagged", "precision", "95% interval", "lift", "cases", "only", "rule")
    for code, x in _table(sample).iterrows():
        precision = f"{x.precision:.1%}" if x.flagged else "n/a"
        interval = f"{x.low:.0%} to {x.high:.0%}" if x.flagged else "n/a"
        lift = f"{x.lift:.1f}" if x.flagged and overall else "n/a"
        flagged, only = f"{x.flagged:,} ({x.share:.1%})", "" if code == "all" else f"{x.only:,}"
        yield _LINE.format(code, flagged, precision, interval, lift, f"{x.cases:,}", only, x.rule)


def _table(sample: Sample) -> pd.DataFrame:
    figures = alert_figures(sample, fewest=1)
    if figures is None:
        raise SyllogError("these are not alert rules; give the rules_ of a fitted AlertRules")
    rows = {
        x["code"]: (
            *(x["condition"], x["flagged"], x["share"], *(x["precision"] or [np.nan] * 3)),
            *(np.nan if x["lift"] is None else x["lift"], x["cases"], x["only"]),
        )
        for x in [*figures["rules"], figures["together"]]
    }
    return pd.DataFrame(rows.values(), list(rows), COLUMNS)
