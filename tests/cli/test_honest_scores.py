"""A held-out score must be what new rows would give, and a model must mean one thing."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from syllog import RuleClassifier, RuleSet, fit_with_report, fit_with_threshold
from syllog.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line, after saving any frames under their keywords' names."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, **frames):
        for name, frame in frames.items():
            frame.to_csv(f"{name}.csv", index=False)
        code, (out, err) = main(line.split()), capsys.readouterr()
        assert code == status, err
        return out + err

    return run


def score(out, name):
    return float(re.search(rf"# {name} +(\S+)", out).group(1))


def page_auc(path="r.html"):
    found = re.search(r"<span>AUC</span>(\S+)<small>(\S+) to ([\d.]+)", Path(path).read_text())
    return [float(x) for x in found.groups()]


def visits(name="patient_id", n=100, each=8):
    """Each patient has their own measurements and a label that nothing predicts."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(n, 4)).round(3), columns=[*"abcd"])
    people = people.assign(**{name: np.arange(n) + 500}, y=rng.integers(0, 2, n))
    rows = people.iloc[rng.permutation(np.arange(n * each) % n)].reset_index(drop=True)
    return rows.assign(pulse=rng.normal(70, 8, len(rows)).round(1))


def walk(n=1000):
    rng = np.random.default_rng(1)
    days = pd.date_range("2020-01-01", periods=n)
    return pd.DataFrame({"day": days, "x": rng.random(n), "y": rng.normal(size=n).cumsum()})


@pytest.mark.parametrize(
    ("name", "options"),
    [("patient_id", ""), ("patient_id", "--ignore patient_id"), ("w", "--entity W")],
)
def test_an_entity_is_held_out_whole(run, name, options):
    out = run(f"fit t.csv --target y -o m.rules {options}", t=visits(name))
    assert score(out, "AUC") < 0.65
    assert f"each '{name}' together" in out
    assert name not in RuleSet.load("m.rules").columns_used
    assert "settles" not in out


@pytest.mark.parametrize("fit", [fit_with_report, fit_with_threshold])
def test_no_refit_sees_a_held_out_entity(fit, tmp_path, monkeypatch):
    rows, sizes, real = visits("w"), [], RuleClassifier.fit

    def spy(self, X, y, sample_weight=None, groups=None):
        sizes.append(set(rows.w[X.index].value_counts()))
        return real(self, X, y, sample_weight, groups)

    monkeypatch.setattr(RuleClassifier, "fit", spy)
    path = [tmp_path / "r.html"] if fit is fit_with_report else []
    fit(RuleClassifier(), rows[[*"abcd"]], rows.y, *path, groups=rows.w.to_numpy(), costs={1: 2})
    assert len(sizes) > 5
    assert all(own == {8} for own in sizes)


def test_intervals_count_entities_and_not_their_rows(run):
    rows = visits().assign(y=lambda t: (t.a + t.b > 0) * 1)
    Path("m.rules").write_text("+1 to 1 if a > 0\n+0.1 to 0 if c > 0")
    run("report m.rules t.csv --target y -o r.html", t=rows)
    grouped = page_auc()
    run("report m.rules t.csv --target y -o r.html", t=rows.drop_duplicates("patient_id"))
    assert grouped == pytest.approx(page_auc(), abs=0.003)


def test_rules_that_read_a_date_are_scored_on_the_latest_rows(run):
    rows = walk()
    out = run("fit t.csv --target y", t=rows.sample(frac=1, random_state=0))
    run("fit past.csv --target y -o past.rules", past=rows[:800])
    errors = RuleSet.load("past.rules").predict(rows[800:]) - rows.y[800:]
    assert "200 held-out rows, the latest by 'day'" in out
    assert score(out, "RMSE") == pytest.approx((errors**2).mean() ** 0.5, rel=0.15)
    assert score(out, "R2") < 0.1
    assert "the latest by 'day'" in run("fit t.csv --target y --report r.html")
    assert "the latest by 'x'" in run("fit t.csv --target y --ignore day --time x")


def test_a_time_and_an_entity_are_both_kept_apart(run):
    rows = visits().assign(week=lambda t: t.groupby("patient_id").cumcount())
    out = run("fit t.csv --target y --time week", t=rows)
    assert "the latest by 'week', with no 'patient_id' on both sides" in out
    assert score(out, "AUC") < 0.65


def test_a_column_that_settles_the_target_is_named(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=1000).round(2)})
    rows["y"] = (rows.x + rng.normal(size=1000) > 1) * 1
    assert "settles" not in run("fit t.csv --target y", t=rows)
    rows["refund"] = (rows.y * rng.random(1000) * (rng.random(1000) < 0.98)).round(3)
    assert "'refund' alone all but settles 'y'" in run("fit t.csv --target y -o m.rules", t=rows)
    for line in ("fit t.csv --target y --report r.html", "report m.rules t.csv -o r.html"):
        run(line)
        assert "refund" in Path("r.html").read_text().partition("<nav>")[0]


def test_a_table_of_counts_scores_like_its_rows(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"deck": rng.choice([*"ABCD"], 2200), "sex": rng.choice([*"fm"], 2200)})
    rows["y"] = rng.random(2200) < 0.15 + 0.5 * (rows.sex == "f") + 0.2 * (rows.deck == "A")
    counts = rows.value_counts().rename("n").reset_index()
    whole = run("fit t.csv --target y -o m.rules", t=rows)
    merged = run("fit c.csv --target y --weight n", c=counts)
    assert score(merged, "AUC") == pytest.approx(score(whole, "AUC"), abs=0.02)
    run("report m.rules t.csv -o r.html")
    expected = page_auc()
    run("report m.rules c.csv --weight n -o r.html")
    assert page_auc() == expected
    run("fit c.csv --target y --weight n --report r.html")
    assert page_auc()[1] < expected[0] < page_auc()[2]


def test_kept_rules_from_the_same_rows_do_not_flatter_the_score(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 20)).round(2)).add_prefix("c")
    rows["y"] = rows.sum(axis=1) + 2 * rng.normal(size=300) > 0
    first = run("fit t.csv --target y -o m.rules", t=rows)
    again = run("fit t.csv --target y --start-from m.rules")
    assert score(again, "AUC") == pytest.approx(score(first, "AUC"), abs=0.02)


def incomes(n=1500):
    rng = np.random.default_rng(0)
    income = rng.integers(1000, 90_000, n)
    is_bad = (income < 30_000) ^ (rng.random(n) < 0.1)
    gap = rng.random(n) < 0.2
    return pd.DataFrame(
        {"income": np.where(gap, -999, income), "y": np.where(is_bad & ~gap, "bad", "good")}
    )


@pytest.mark.parametrize(
    "line",
    [
        "predict m.rules t.csv --reasons 1 --reference t.csv",
        "explain m.rules t.csv --row 2 --reference t.csv",
        "threshold m.rules t.csv --cost bad=3",
        "diff m.rules n.rules --data t.csv",
        "fit t.csv --target y --start-from m.rules",
    ],
)
def test_commands_read_a_file_as_the_fit_did(run, line):
    run("fit t.csv --target y --missing -999 -o m.rules", t=incomes())
    RuleSet.load("m.rules").with_threshold(0.01, "bad").save("n.rules")
    assert run(line) == run(f"{line} --missing -999")


def test_a_stored_decimal_mark_holds_until_a_file_plainly_uses_another(run):
    rows = incomes().query("income > 0")
    run("fit t.csv --target y -o plain.rules", t=rows)
    expected = RuleSet.load("plain.rules").predict(rows).tolist()
    german = rows.assign(income=[f"{x:,}".replace(",", ".") for x in rows.income])
    run("fit t.csv --target y --decimal , -o m.rules", t=german)
    for later in (german, rows.assign(income=[f"{x:,}" for x in rows.income])):
        run("predict m.rules later.csv -o out.csv", later=later)
        assert pd.read_csv("out.csv").prediction.tolist() == expected


def test_a_stored_date_order_holds_until_a_file_proves_another(run):
    days = pd.Series(pd.date_range("2024-01-01", periods=360))
    rows = pd.DataFrame({"day": days.dt.strftime("%d/%m/%Y"), "y": days.dt.month > 6})
    run("fit t.csv --target y --date-order dmy -o m.rules", t=rows)
    for texts, late in (["01/09/2024", "09/01/2024"], 0), (["01/09/2024", "09/25/2024"], 1):
        run("predict m.rules later.csv -o out.csv", later=pd.DataFrame({"day": texts}))
        assert pd.read_csv("out.csv").prediction.tolist() == [not late, bool(late)]


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_thresholds_directions_and_the_report_name_the_positive_class(run, positive):
    rows = incomes().query("income > 0")
    sign, never = ("-1", "rises") if positive == "bad" else ("+1", "falls")
    options = f"--positive {positive} --monotone income={sign} --cost bad=20 --report r.html"
    out = run(f"fit t.csv --target y -o m.rules {options}", t=rows)
    rules = RuleSet.load("m.rules")
    assert rules.positive == positive
    assert (rules.predict(rows) == "bad").mean() > 0.9
    assert f"As 'income' rises, the probability of \"{positive}\" never {never}" in out
    assert f'threshold {rules.header.threshold:g} for "{positive}"' in out
    assert f"predicts <b>{positive}</b> where" in Path("r.html").read_text()


@pytest.mark.parametrize("marker", ["NA", "null", "?", "unknown"])
def test_a_marker_in_the_target_is_missing(run, marker):
    rows = pd.DataFrame({"x": np.arange(90) % 7, "y": ["yes", "no", marker] * 30})
    assert "missing" in run("fit t.csv --target y", status=2, t=rows)


def test_a_marker_can_be_confirmed_as_a_class(run):
    rows = pd.DataFrame({"x": np.arange(90) % 7, "y": ["EU", "NA", "none"] * 30})
    assert "--text y" in run("fit t.csv --target y", status=2, t=rows)
    run("fit t.csv --target y --text y -o m.rules")
    assert RuleSet.load("m.rules").classes == ("EU", "NA", "none")


@pytest.mark.parametrize("are_codes", [True, False])
def test_class_codes_are_told_from_amounts(run, are_codes):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 12, 600)
    rows = pd.DataFrame({"x": (level + rng.normal(0, 0.4, 600)).round(2)})
    rows["y"] = 100 + (level * 5 % 12 if are_codes else level)
    out = run("fit t.csv --target y --max-rules 3 -o m.rules", t=rows)
    assert bool(RuleSet.load("m.rules").classes) == are_codes
    assert ("--task regression" if are_codes else "--task classification") in out


def test_the_report_holds_no_value_of_a_few_rows(run):
    rng, n = np.random.default_rng(0), 60
    emails = np.where(np.arange(n) % 5 < 2, "none", [f"p{at}@example.org" for at in range(n)])
    rows = pd.DataFrame({"email": emails, "pay": rng.integers(20_000, 90_000, n) * 10 + 7})
    rows["y"] = 1.0 * (rows.email == "none") + (rows.pay > 500_000) + rng.normal(0, 0.1, n)
    run("fit t.csv --target y -o m.rules", t=rows)
    listed = ", ".join(f'"{x}"' for x in sorted(set(emails)))
    Path("old.rules").write_text(
        f"@syllog format 1\n@target y: number\n@column email: category {{{listed}}}\n"
        '+1 to y if email == "none"\n@end\n'
    )
    for model in ("m.rules", "old.rules"):
        for group in ("email", "pay"):
            run(f"report {model} t.csv --group {group} --compare t.csv -o r.html")
            page = Path("r.html").read_text()
            assert "example.org" not in page
            assert not [pay for pay in rows.pay if re.search(rf"(?<![\d.]){pay}\b", page)]
