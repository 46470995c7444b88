import html
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn.preprocessing import StandardScaler

from syllog import SoftLogitAND, SoftLogitANDPosthocExplainer, SyllogError
from syllog.explain.networks.themes import column_mass, find_themes
from tests.nn.trained import NAMES, TASKS, draw, run, run_without, trained

X = draw("binary", 400, seed=8)[0]
SCALER = StandardScaler().fit([[990] * 5, [1010] * 5])


def explainer(task="regression", names=NAMES):
    model = trained("SoftLogitAND", task)
    return SoftLogitANDPosthocExplainer(model, names, SCALER, 3, n_clusters=4).fit_posthoc(X)


def test_every_figure_is_a_recomputation():
    model, x = trained("SoftLogitAND", "regression"), X[0]
    report = explainer().report(x, x_is_scaled=True)
    whole, shown = run(model, x)[0], report.tables["rules"]
    impacts = np.array([whole - run_without(model, x, {rule})[0] for rule in range(12)])
    np.testing.assert_allclose(shown["impact"], impacts[shown["rule"]], atol=1e-5)
    share = np.sort(np.abs(impacts))[-3:].sum() / np.abs(impacts).sum()
    assert f"carry {share:.0%}" in report.markdown
    alone = run_without(model, x, set(range(12)) - set(shown["rule"]))[0]
    assert report.meta["score_shown"] == pytest.approx(alone, abs=1e-5)
    for theme in report.tables["cluster_themes"].itertuples():
        assert theme.impact == pytest.approx(
            whole - run_without(model, x, theme.rules)[0], abs=1e-5
        )


@pytest.mark.parametrize("task", TASKS)
def test_a_report_is_short_in_raw_units_and_words_votes(task):
    fitted = explainer(task)
    text = fitted.report(X[0] * 10 + 1000, y_true01=1).markdown
    assert len(text.splitlines()) < 20
    assert text.count("vote of") == 3 + 4
    thresholds = [float(t) for t in re.findall(r"(?:>|<=) ([\d.]+)", text)]
    assert 950 < min(thresholds) < max(thresholds) < 1050
    importance = fitted.global_feature_importance_mass_weighted()
    assert set(importance["feature"][:2]) == {"age", "debt"}
    assert importance["importance"].sum() == pytest.approx(1)


def test_names_stay_text():
    text = explainer(names=["<b>|[a](b)", *NAMES[1:]]).report(X[0], x_is_scaled=True).markdown
    assert r"&lt;b>\|\[a\](b)" in text


def test_rules_that_move_together_share_a_theme():
    rng = np.random.default_rng(0)
    themes = find_themes(rng.random((99, 2))[:, [0, 1, 0, 1]] + rng.random((99, 4)) / 9, 2)
    assert themes[0] == themes[2] != themes[1] == themes[3]


def test_mass_is_each_columns_share_of_the_spread():
    rng = np.random.default_rng(0)
    weights, logits = rng.normal(size=(4, 2, 3)), rng.normal(size=(50, 2, 3))
    spread = (logits[:, None] * weights).sum(axis=2).std(axis=0)
    np.testing.assert_allclose(column_mass(weights, logits), spread / spread.sum(1, keepdims=True))


def test_mistakes_are_named():
    with pytest.raises(SyllogError, match="call fit_posthoc"):
        SoftLogitANDPosthocExplainer(trained("SoftLogitAND", "binary")).report(X[0])
    with pytest.raises(SyllogError, match="use rule_impact_df"):
        SoftLogitANDPosthocExplainer(trained("NousNet", "binary"))


@pytest.mark.parametrize("name", ["__a__", "debt_ratio", "~~b~~ *c* [d](e) | <i> &lt; \\"])
def test_a_columns_name_stays_text_in_markdown(name):
    X = np.random.default_rng(0).normal(size=(20, 1))
    explainer = SoftLogitANDPosthocExplainer(SoftLogitAND(input_dim=1), [name], k_rules=1)
    report = explainer.fit_posthoc(X).report(X[0])
    page = MarkdownIt().enable(["table", "strikethrough"]).render(report.markdown)
    assert f"<td>{html.escape(report.tables['rules'].text[0], quote=False)}</td>" in page
