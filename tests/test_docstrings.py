"""`help(name)` explains each parameter of every public name, as the API page promises."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import syllog

API_PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def documented_names():
    """Each name in the first column of a package's table on the API page, with what it names."""
    found = {name: getattr(syllog, name) for name in syllog.__all__}
    for section in API_PAGE.read_text(encoding="utf-8").split("\n## "):
        heading, _, body = section.partition("\n")
        packages = [import_module(name) for name in re.findall(r"`(syllog[.\w]*)`", heading)]
        for cell in re.findall(r"(?m)^\| (`.*?) \|", body) if packages else ():
            for name in re.findall(r"`(\w+)[(`]", cell):
                owner = next((p for p in packages if hasattr(p, name)), packages[0])
                found[name] = getattr(owner, name)
    return found


def public_callables():
    """The functions and classes, with the public methods that syllog itself defines."""
    found = {}
    for name, thing in documented_names().items():
        if inspect.isfunction(thing) or inspect.isclass(thing):
            found[name] = thing
        members = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else ()
        for key, method in members:
            is_ours = (getattr(method, "__module__", None) or "").startswith("syllog")
            # A module's own docstring says what calling it does, which is `forward`.
            if is_ours and not key.startswith("_") and key != "forward":
                found[method.__qualname__] = method
    return found


def parameters_of(thing):
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return set()
    made_by_init = inspect.isclass(thing) and inspect.isfunction(thing.__init__)
    if made_by_init and not thing.__init__.__module__.startswith("syllog"):
        return set()
    return set(inspect.signature(thing.__init__ if made_by_init else thing).parameters) - {"self"}


def explained_in(docstring):
    """The names that head an entry of a numpydoc section and have a description under them."""
    _, _, sections = docstring.partition("\n---")
    entries = re.findall(r"(?m)^([*\w, ]+?)(?: :.*)?\n +\S", sections)
    return {name for entry in entries for name in re.findall(r"\w+", entry)}


PUBLIC = public_callables()


def test_names_are_found_on_the_page_and_entries_in_a_docstring():
    assert {"SoftLogitAND", "TopKGate", "train_model", "to_sql", "RuleSet.parse"} <= set(PUBLIC)
    assert syllog.RuleSet.predict in PUBLIC.values()  # A method that it inherits.
    docstring = "Uses c.\n\nParameters\n----------\na, b : int\n    Like d.\ne\n**f\n    More."
    assert explained_in(docstring) == {"a", "b", "f"}


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_each_parameter_is_explained(name):
    docstring = inspect.getdoc(PUBLIC[name])
    assert docstring, f"{name} has no docstring"
    assert not parameters_of(PUBLIC[name]) - explained_in(docstring)
