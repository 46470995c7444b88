"""A rule set as one Python file that needs only NumPy."""

import builtins
import keyword
import math
from collections.abc import Iterable
from datetime import date, datetime, timezone
from importlib.resources import files
from textwrap import indent

from syllog.export import python_parts
from syllog.export.text import rules_text
from syllog.rules import RuleSet, Term, escape, lower_rules, spell
from syllog.tables import Value

_READERS = {"number": "numbers", "date": "dates", "boolean": "truths", "truth": "truths"}
_FUNCTIONS = {"missing": "is_missing", "max": "largest", "min": "smallest", "exp": "np.exp"}
_FUNCTIONS |= {"if": "np.where", "not": "np.logical_not"}
_OPERATORS = {"and": "&", "or": "|"}
_TAKEN = [*keyword.kwlist, *dir(builtins), *dir(python_parts), "X", "values"]
_TAKEN += ["compute", "n_rows"]
_MODEL = '''{rules}

CLASSES = {classes}


def outputs(X: Any) -> dict[str, Any]:
    """The prediction, each class's probability and any total of points, by name."""
    return in_blocks(
        compute,
        count_rows(X),
{columns}    )


def compute({names}) -> dict[str, Any]:
{steps}    return {{
{outputs}    }}


def predict(X: Any) -> Any:
    return outputs(X)["prediction"]
'''
_PROBA = """

def predict_proba(X: Any) -> Any:
    return np.column_stack(list(outputs(X).values())[1 : 1 + len(CLASSES)])
"""


def to_python(rules: RuleSet) -> str:
    """The source of a module with `predict(X)`, `predict_proba(X)` and `outputs(X)`.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.

    Examples
    --------
    >>> from syllog import RuleSet
    >>> rules = RuleSet.parse("+2 to price if rooms > 3")
    >>> module = {}
    >>> exec(to_python(rules), module)
    >>> module["predict"]({"rooms": [2, 4]}).tolist()
    [0.0, 2.0]
    """
    model = lower_rules(rules, mixed_labels=True)
    steps, texts = spell(list(model.outputs.values()), _words, taken=_TAKEN)
    assigned = {name: text for step in steps for name, text in step.items()}
    readings = {_words(term, []) for term in model.cells}
    columns = {name: assigned.pop(name) for name, text in [*assigned.items()] if text in readings}
    source = _MODEL.format(
        rules="\n".join(f"# {escape(line)}".rstrip() for line in rules_text(rules).split("\n")),
        classes=rules.classes and _list(rules.classes),
        columns="".join(f"        {name}={text},\n" for name, text in columns.items()),
        names=", ".join(f"{name}: Any" for name in columns),
        steps="".join(indent(f"{name} = {text}\n", "    ") for name, text in assigned.items()),
        outputs="".join(
            f"        {x!r}: {y},\n" for x, y in zip(model.outputs, texts, strict=True)
        ),
    )
    parts = files("syllog.export").joinpath("python_parts.py").read_text("utf-8")
    head, helpers = parts.split("\n\n\n", 1)
    return f"{head}\n\n{source}{_PROBA if rules.classes else ''}\n\n{helpers}"


def _words(term: Term, parts: list[str]) -> str:
    match term.op:
        case "cell":
            name, reading = term.detail
            gaps = f", missing={_list(codes)}" if (codes := term.missing_codes) else ""
            return f"{_READERS.get(reading, 'categories')}(X, {name!r}{gaps})"
        case "constant" if isinstance(term.detail, date):
            return f"micros({_literal(term.detail)})"
        case "constant":
            return _literal(float(term.detail))
        case "false":
            return "np.False_"
        case "in" | "not in":
            return f"{'is_in' if term.op == 'in' else 'not_in'}({parts[0]}, {_list(term.detail)})"
        case "if" if term.operands[2].op == "constant" and term.operands[2].detail == 0:
            return f"when({parts[0]}, {parts[1]})"
        case "first":
            return f"first([{', '.join(parts)}], {_list(term.detail)})"
        case "+" if sum(map(len, parts)) > 80:
            lines = "\n+ ".join(
                x[1:-1] if x.startswith("((\n") and x.endswith("\n))") else x for x in parts
            )
            return "(\n    " + lines.replace("\n", "\n    ") + "\n)"
        case op if op in _FUNCTIONS:
            return f"{_FUNCTIONS[op]}({', '.join(parts)})"
    return f" {_OPERATORS.get(term.op, term.op)} ".join(parts)


def _list(values: Iterable[Value]) -> str:
    return f"[{', '.join(map(_literal, values))}]"


def _literal(value: Value) -> str:
    if isinstance(value, datetime) and (offset := value.utcoffset()) is not None:
        value = value.replace(tzinfo=timezone(offset))  # A named zone would need an import.
    if isinstance(value, float) and math.isinf(value):
        return repr(value).replace("inf", "np.inf")
    return repr(value)
