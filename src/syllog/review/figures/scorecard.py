"""The report's figures on a scorecard: its bins, and for a short one the risk at each total."""

from typing import Any

from syllog.learn import has_bins, points_table, risk_table
from syllog.review.figures.sample import Sample

MOST_TOTALS = 40  # With more, the bands of scores say the same in less room.


def scorecard_figures(sample: Sample) -> dict[str, Any] | None:
    """None unless the rules are points that a table can show."""
    rules = sample.rules
    if not (sample.header.scale and has_bins(rules)):
        return None
    rows = sample.table, sample.outcome == 1, sample.weight, sample.entities
    bins, risks = points_table(rules, *rows), risk_table(rules, *rows)
    columns = [
        {"name": name, "iv": own["iv"].sum(), "bins": own.to_dict("records")}
        for name, own in bins.iloc[1 if rules.base else 0 :].groupby("column", sort=False)
    ]
    totals = risks.to_dict("records") if len(risks) <= MOST_TOTALS else []
    return {"scale": sample.header.scale, "columns": columns, "totals": totals}
