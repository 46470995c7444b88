import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from syllog import RuleClassifier, RuleSet
from syllog.cli import main
from tests.learn.tables import loans


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `syllog fit` on a frame, and returns the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(frame, *arguments):
        frame.to_csv("data.csv", index=False)
        return main(["fit", "data.csv", *arguments]), *capsys.readouterr()

    return run


def table(n=1500):
    X, y, _ = loans(n)
    return X.assign(noise=X.noise.round(4), risk=y)


def scores(out, name):
    return [float(value) for value in re.search(rf"# {name} +(\S+) +(\S+)", out).groups()]


def test_fit_prints_and_saves_the_rules_that_python_learns(run):
    data = table()
    status, out, _ = run(data, "--target", " RISK", "-o", "model.rules")
    expected = RuleClassifier().fit(data.drop(columns="risk"), data.risk).rules_
    assert status == 0
    assert RuleSet.load("model.rules") == RuleSet.parse(out) == expected
    assert out.count("# covers") == len(expected)
    fresh, labels, _ = loans(20_000, seed=1)
    true_auc = roc_auc_score(labels == "good", expected.predict_proba(fresh)[:, 1])
    assert scores(out, "AUC") == [pytest.approx(true_auc, abs=0.03), 0.5]
    assert scores(out, "accuracy")[1] == pytest.approx((data.risk == "good").mean(), abs=0.002)


def test_the_score_is_not_from_training_rows(run):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(150, 30)).round(2)).add_prefix("c")
    data["y"] = data.sum(axis=1) + 5 * rng.normal(size=150) > 0
    _, out, _ = run(data, "--target", "y")
    on_training = roc_auc_score(data.y, RuleSet.parse(out).predict_proba(data)[:, 1])
    assert scores(out, "AUC")[0] < on_training - 0.1


def test_the_task_follows_the_target(run):
    data = table().assign(stars=lambda t: t.age // 20)
    assert scores(run(data, "--target", "age")[1], "R2") == pytest.approx([0.92, 0], abs=0.04)
    _, out, err = run(data, "--target", "stars")
    assert RuleSet.parse(out).classes == (0, 1, 2, 3)
    assert "--task regression" in err
    assert RuleSet.parse(run(data, "--target", "stars", "--task", "regression")[1]).classes is None


def test_identifiers_are_named_once_and_options_choose_the_columns(run):
    data = table().sort_values("risk").assign(row=range(1500), w=1.0)
    _, out, err = run(data, "--target", "risk", "--ignore", "Debt", "--weight", "w")
    assert err.count("left out as identifiers: 'row'") == 1
    assert not {"row", "debt", "w"} & set(RuleSet.parse(out).columns_used)
    assert "row" in RuleSet.parse(run(data, "--target", "risk", "--keep", "row")[1]).columns_used


def test_constraints_and_a_start_come_from_the_options(run, tmp_path):
    (tmp_path / "start.rules").write_text('+0.5 to "bad" if insured')
    data = table(4000).assign(age=lambda t: t.age.mask(t.age > 75, -7))
    options = "--monotone debt=-1 --ordered home=own,Free,other,rent --special age=-7"
    options += " --min-coverage 0.05 --start-from start.rules --hold-weights"
    status, out, _ = run(data, "--target", "risk", *options.split())
    rules = RuleSet.parse(out)
    columns = {column.name: column for column in rules.header.columns}
    assert status == 0
    assert columns["home"].categories == ("own", "free", "other", "rent")
    assert columns["age"].special == (-7,)
    assert re.search(r'\+0.5 +to "bad" if insured', out)
    assert min(rule.coverage for rule in rules.score_rules) >= 0.05


def test_a_tiny_table_gets_no_score(run):
    status, out, _ = run(table(12), "--target", "risk")
    assert status == 0
    assert "too few rows" in out


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda t: t, ["--target", "rsik"], "did you mean 'risk'"),
        (lambda t: t.assign(risk="bad"), [], "one class only"),
        (lambda t: t[:0], [], "no rows"),
        (lambda t: t.assign(risk=t.risk.mask(t.age < 20)), [], "'risk' is missing"),
        (lambda t: t, ["--task", "regression"], "'risk' holds the text"),
        (lambda t: t, ["-o", "data.csv"], "is an input"),
        (lambda t: t, ["-o", "no/such/folder.rules"], "cannot write"),
        (lambda t: t, ["--monotone", "age"], "COLUMN=VALUE"),
        (lambda t: t, ["--special", "age=none"], "needs a number"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, change, arguments, message):
    status, out, err = run(change(table(300)), "--target", "risk", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_help_and_import_load_nothing_heavy():
    heavy = {"numba", "numpy", "pandas", "sklearn", "torch"}
    code = "import sys, syllog.cli; syllog.cli.main(['--help']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Usage: syllog" in done.stdout
    assert not heavy & set(done.stdout.split())


def test_copies_of_a_row_do_not_inflate_the_score(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(200, 5)).round(2)).add_prefix("c")
    data = pd.concat([noise.assign(y=rng.random(200) < 0.5)] * 5)
    assert scores(run(data, "--target", "y")[1], "AUC")[0] < 0.62


def test_dates_work_as_classes_and_a_lone_label_is_queried(run):
    data = table().assign(due=lambda t: np.where(t.age > 40, "2020-01-01", "2021-01-01"))
    assert scores(run(data, "--target", "due")[1], "accuracy")[0] == 1
    data.loc[0, "risk"] = "good."
    assert "'good.' has only 1" in run(data, "--target", "risk")[2]
