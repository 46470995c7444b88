"""A fitted scorecard's tables, as the lines that `syllog fit` prints below its rules."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from syllog.learn import ScorecardClassifier
from syllog.rules import escape, format_value


def scorecard_lines(model: Any) -> Iterator[str]:
    """The bins, and for a bedside score the risk at each total. Other models have neither."""
    if not isinstance(model, ScorecardClassifier):
        return
    assert model.rules_.positive is not None
    rate = f"rate of {format_value(model.rules_.positive)}"
    rows = [["bin", "points", "rows", rate, "WoE", "IV"]]
    for _, bins in model.table_.groupby("column", sort=False):
        for row in bins.to_dict("records"):
            figures = [_told(row, x, form) for x, form in (("rate", ".1%"), ("woe", "+.2f"))]
            figures.append(_told(row, "iv", ".3f"))
            label = f"{row['bin']} ({row['note']})" if row["note"] else row["bin"]
            rows.append([label, str(row["points"]), f"{row['count']:,}", *figures])
        rows.append([""] * len(rows[0]))
    yield "The scorecard, with its figures on the training rows:"
    yield from _aligned(rows)
    if model.max_points is not None:
        rows = [["", "total", "risk", "rows", rate]]
        for row in model.risk_table_.to_dict("records"):
            seen = [f"{row['count']:,}", _told(row, "rate", ".1%")]
            rows.append(["", str(row["points"]), f"{row['risk']:.1%}", *seen])
        yield from [*_aligned(rows), ""]


def _told(row: dict[Any, Any], name: str, form: str) -> str:
    return "" if math.isnan(row[name]) else format(row[name], form)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Figures are set to the right. The label comes last, since a set may be very long."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)][1:]
    for label, *cells in rows:
        yield escape("  ".join([*map(str.rjust, cells, widths), label])).rstrip()
