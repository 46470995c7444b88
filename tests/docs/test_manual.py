"""The manual's samples print what it shows, its links work, and it names all that is public."""

import re
from importlib import import_module
from inspect import signature

import pytest

from syllog import RuleSet
from syllog.cli.app import app
from tests.docs.outputs import agrees, rewritten
from tests.docs.samples import ROOT, run_python, run_shell, samples
from tests.docs.stand_ins import write_images, write_tables
from tests.vision.conftest import dino, siglip  # noqa: F401

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_samples(page, text, request):
    """Each sample with what it prints. They run in order, in one folder and one namespace."""
    namespace, has_files = {"__name__": "__main__"}, False
    for sample in samples(text):
        assert sample.language != "output", f"line {sample.line}: an output without a sample"
        if sample.language == "python":
            yield sample, run_python(sample, page, namespace)
        elif sample.language == "sh":
            if not has_files and "syllog vision" in sample.code:
                write_images(ROOT, *map(request.getfixturevalue, ("dino", "siglip")))
            elif not has_files and "syllog " in sample.code:
                write_tables()
            has_files |= "syllog " in sample.code
            yield sample, run_shell(sample)
        else:
            assert sample.output is None, f"line {sample.line}: only python and sh samples print"
            assert sample.language != "rules" or len(RuleSet.parse(sample.code))


@pytest.mark.filterwarnings("ignore:left out as unstable")  # A sample is there to show that.
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "100")
    text = page.read_text("utf-8")
    shown = [pair for pair in run_samples(page, text, request) if pair[0].output is not None]
    if request.config.getoption("--rewrite-outputs", default=False):
        assert page.read_text("utf-8") == text, "the page was edited while its samples ran"
        for sample, printed in reversed(shown):
            start, end = sample.output_span
            text = text[:start] + rewritten(sample.output, printed) + text[end:]
        page.write_text(text, "utf-8")
    elif stale := [pair for pair in shown if not agrees(pair[0].output, pair[1])]:
        report = [f"{page.name}:{sample.line} now prints:\n{printed}" for sample, printed in stale]
        report.append(f"If that is right, run: pytest tests/docs --rewrite-outputs -k {page.name}")
        pytest.fail("\n".join(report), pytrace=False)


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in headings(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_api_page_names_all_that_is_public():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    # The other faces also hold what the packages need of each other, which is not public.
    names = [*import_module("syllog").__all__, *import_module("syllog.vision").__all__]
    names += [name for name in dir(RuleSet) if not name.startswith("_")]
    names += [f"syllog {command.callback.__name__}" for command in app.registered_commands]
    assert [name for name in names if not re.search(rf"`{name}\b", page)] == []


def promised_names():
    """Each name in the first column of the API page, with the place that the page gives for it."""
    for section in (ROOT / "docs/api.md").read_text("utf-8").split("\n## ")[1:]:
        homes = re.findall(r"`([\w.]+)`", section.partition("\n")[0])
        rows = re.findall(r"^\| (`.*?) \| (.*)", section, re.MULTILINE) if homes else []
        for names, meaning in rows:
            home = (re.findall(r"^in `([\w.]+)`", meaning) or homes)[0]
            yield from ((home, name) for name in re.findall(r"`(\w+)", names))
            if names == "`Formula`":
                yield from ((home, name) for name in re.findall(r"`(\w+)", meaning))


def test_every_name_on_the_api_page_is_where_the_page_says():
    rules = RuleSet.parse('+1 to "bad" if debt > 1')
    promised = [pair for pair in promised_names() if pair[1] not in ("str", "len")]
    assert {("syllog.explain", "Difference"), ("syllog.training", "train_model")} <= {*promised}
    missing = [
        (home, name)
        for home, name in promised
        if not hasattr(rules if home == "RuleSet" else import_module(home), name)
    ]
    assert missing == []


def test_the_api_page_gives_the_real_parameters():
    page = (ROOT / "docs/api.md").read_text("utf-8").partition("```")
    modules = ("", ".rules", ".explain", ".export", ".nn", ".training", ".vision", ".review")
    homes = [RuleSet, *(import_module(f"syllog{name}") for name in modules)]
    wrong = []
    for name, listed in re.findall(r"`(\w+)\(([\w, *]+)\)`", page[0] + page[2]):
        if found := next((getattr(x, name) for x in homes if hasattr(x, name)), None):
            real = [x for x in signature(found).parameters if x != "self"]
            given = [x.strip("*") for x in listed.split(", ")]
            wrong += [(name, real)] * (given != real[: len(given)])
    assert wrong == []
