import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from syllog import RuleSet, SyllogError, write_report
from tests.explain.small_models import GRID
from tests.review.labelled_rows import LABEL, RULES, TAG


@pytest.fixture(scope="module")
def page(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(RULES, *rows, path, held_out=True, group="kind", compare=rows[0][500:])
    return path


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def assert_all_text(html):
    parsed = Parsed(html)
    assert {TAG, LABEL, "<i>", "&amp;", "# <script>a note</script>"} <= set(parsed.texts)
    assert not parsed.tags & {"img", "script", "link", "iframe", "object"}
    assert f"Rate of “{LABEL}”" in parsed.texts
    assert all(link.startswith("#") for link in parsed.links)
    assert not re.search(r"https?:|@import|url\((?!#)", html)


def test_the_page_loads_nothing_and_keeps_text_as_text(page):
    assert_all_text(page.read_text("utf-8"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_chromium_shows_a_column_named_like_a_tag_as_text(page, tmp_path):
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    command = ["chromium", *options, "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300)
    assert_all_text(shown.stdout)
    assert shown.stdout.count("<svg") == page.read_text("utf-8").count("<svg") > 3


def test_the_page_tells_nothing_of_one_row(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"pay": rng.integers(10**5, 10**6, 200), "name": [f"Ann{n}" for n in range(200)]}
    )
    X.loc[7, "pay"], y = 2345678, np.where(X.index == 7, 987.0, rng.random(200))
    rules = RuleSet.parse('+1 to y if pay > 2000000\n+1 to y if name == "Bob"')
    for group in X:
        write_report(rules, X, y, tmp_path / "r.html", group=group, compare=X[:99])
        text = " ".join(Parsed((tmp_path / "r.html").read_text("utf-8")).texts)
        assert "Ann" not in text
        assert not {"987", *map(str, X.pay)} & set(re.findall(r"[\d.]+", text))


def test_weighted_training_rows_and_bad_calibration_are_pointed_out(tmp_path):
    rules, weight = RuleSet.parse("+1 to y if a > 2  # covers 80%"), np.where(GRID.a > 2, 4, 1)
    write_report(rules, GRID, GRID.a, tmp_path / "r.html", sample_weight=weight)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "These look like the training rows" in page
    assert "Mean outcome: 3.40, where the model expects 0.800" in page


@pytest.mark.parametrize(
    ("text", "y", "expected"),
    [
        ("+1 to y if a > 2  # covers 50%", GRID.a, "These look like the training rows"),
        ("+1 to y if a > 2  # covers 40%", GRID.a * 0, "not declared held out"),
        ('-1 to "p"', ["p"] * len(GRID), "<span>Rules</span>0<"),
        (
            '+1 to "p" if h\n+1 to "q" if a > 9\n+1 to "r"\n0.5 :: flag -> h',
            GRID.c,
            "0.5 :: flag -&gt; h",
        ),
    ],
)
def test_any_model_gets_a_page_that_says_what_its_rows_are(text, y, expected, tmp_path):
    write_report(RuleSet.parse(text), GRID, y, tmp_path / "r.html", group="b", compare=GRID[:9])
    html = (tmp_path / "r.html").read_text("utf-8")
    assert expected in html
    assert not re.search(r"\bnan\b|\bNone\b", html)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["p"], {}, "1 values for 540 rows"),
        (GRID.c, {}, "there is no class"),
        ([None] * 540, {}, "missing"),
        (["p"] * 540, {"group": "grad"}, "did you mean 'grade'"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(y, options, message, tmp_path):
    with pytest.raises(SyllogError, match=message):
        write_report(RuleSet.parse('+1 to "p" if a > 1'), GRID, y, tmp_path / "r.html", **options)
    assert not list(tmp_path.iterdir())
