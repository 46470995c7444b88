"""What a scheduled check and a cut-off table must tell a reader who sees nothing else."""

import json

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogWarning, monitor, with_shares
from syllog.cli import main


def test_the_findings_count_surprising_rows_without_showing_their_values():
    rules = RuleSet.parse("""
        @target risk: classes {"bad", "good"}
        +1 to "bad" if home == "rent"
        +1 to "bad" if debt > 5
        @column home: category {"own", "rent"}
        @column debt: number, range 0 to 9, spread 3
    """)
    rows = pd.DataFrame({"home": ["own", "rent"] * 200, "debt": np.arange(400.0) % 10})
    rules = with_shares(rules, rows)
    assert not monitor(rules, rows).notes
    rows.loc[:2, "home"], rows.loc[3:4, "debt"], rows.loc[5, "debt"] = "castle", np.nan, 98765
    with pytest.warns(SyllogWarning, match="castle"):
        text = monitor(rules, rows).to_json()
    assert sorted(json.loads(text)["notes"]) == [
        "debt is far outside its training range in 1 row.",
        "debt was never missing in training, but is in 2 rows.",
        "home has a category that the model does not know in 3 rows.",
    ]
    assert "castle" not in text


@pytest.mark.parametrize("threshold", [0.18, 0.5])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_cut_off_in_points_is_where_the_decision_turns(tmp_path, capsys, positive, threshold):
    rules = RuleSet.parse(f"""
        @target risk: classes {{"bad", "good"}}, "{positive}" above {threshold}, odds 1 for "good" at 50 points, doubling every 10
        +100 to "good" as x goes from 0 to 100
        @about adverse: "bad"
    """)  # noqa: E501
    rows = pd.DataFrame({"x": range(101), "risk": ["bad", "good"] * 50 + ["good"]})
    rules.save(model := tmp_path / "m.rules")
    rows.to_csv(data := tmp_path / "t.csv", index=False)
    assert main(["threshold", str(model), str(data)]) == 0
    least = rows.x[rules.predict(rows) == "good"].min()
    assert f"totals of points: {least} or more." in capsys.readouterr().out
