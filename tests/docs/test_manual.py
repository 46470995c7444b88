"""The manual's samples run, its links lead somewhere, and it names all that is public."""

import re
import subprocess
from importlib import import_module
from inspect import signature
from pathlib import Path

import pytest

from syllog import RuleSet
from syllog.cli import main
from syllog.cli.app import app
from tests.docs.stand_ins import QUICKER, write_images, write_tables
from tests.vision.conftest import dino, siglip  # noqa: F401

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The shell splits the words. Installing and benchmarking need a network or data, and do nothing.
SHELL = r"""
set -eu
exec 3>&1
syllog() { printf '%s\t' "$@" >&3; echo >&3; }
torchrun() { shift 3; "$@"; }
make() { grep -q "^$1:" "$ROOT/Makefile"; }
python() { test -e "$ROOT/${2//.//}.py" -o -e "$ROOT/${2//.//}/__main__.py"; }
pip() { :; }
"""


def samples(page, language):
    """Each block, after as many empty lines as stand above it, so that errors give its line."""
    text = page.read_text("utf-8")
    for found in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield "\n" * text.count("\n", 0, found.start(1)) + found[1]


def commands(page):
    script = f"ROOT='{ROOT}'{SHELL}{''.join(samples(page, 'sh'))}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    return [line.split("\t")[:-1] for line in done.stdout.splitlines()]


@pytest.mark.filterwarnings("ignore:left out as unstable")  # A sample is there to show that.
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_samples_run(page, tmp_path, monkeypatch, request, capsys):
    """A page's Python shares one namespace. Its commands follow, in the same folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    namespace = {"__name__": "__main__"}
    for sample in samples(page, "python"):
        exec(compile(sample, str(page), "exec"), namespace)
    for sample in samples(page, "rules"):
        assert len(RuleSet.parse(sample))
    lines = commands(page)
    if any(words[0] == "vision" for words in lines):
        write_images(ROOT, *map(request.getfixturevalue, ("dino", "siglip")))
    elif lines:
        write_tables()
    for words in lines:
        extra = QUICKER.get(words[words[0] == "vision"], "")
        assert main([*words, *extra.split()]) == 0, (words, capsys.readouterr().err)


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
    names += [name for name in vars(RuleSet) if not name.startswith("_")]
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
