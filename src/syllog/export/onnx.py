"""A rule set as an ONNX model with one input for each column."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog import __version__
from syllog.errors import SyllogError, require_extra
from syllog.export.text import rules_text
from syllog.rules import (
    Lowered,
    RuleSet,
    Term,
    as_number,
    lower_rules,
    no_truth_error,
    refuse_characters,
    refuse_mixed,
)
from syllog.tables import Categories, Column, Numbers, Value, as_table, conform

require_extra("onnx", "Export to ONNX")

from onnx import ModelProto, TensorProto, helper, numpy_helper  # noqa: E402

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "and": "And", "or": "Or"}
_OPERATORS |= {">": "Greater", ">=": "GreaterOrEqual", "<": "Less", "<=": "LessOrEqual"}
_OPERATORS |= {"==": "Equal", "max": "Max", "min": "Min"}
_FUNCTIONS = {"not": "Not", "exp": "Exp", "if": "Where"}
_FEW = 12  # A larger set is one look-up, which this opset has for text and integers only.


def to_onnx(rules: RuleSet, missing_text: str = "") -> ModelProto:
    """A model with the outputs `prediction` and `p_<class>`, and a 1D input for each column.

    Text columns are strings, in which `missing_text` is missing. All others are float64, in which
    NaN is missing: dates are microseconds since 1970, and booleans are 0 and 1.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.
    missing_text
        The text that stands for a missing value. It must be no category of the rules.
    """
    model = lower_rules(rules)
    _check(rules, model, missing_text)
    nodes = _Nodes([*model.inputs, *model.outputs], missing_text)
    names: dict[Term, str] = {}
    for term in model.terms:
        names[term] = nodes.of(term, [names[operand] for operand in term.operands])
    columns = list(model.inputs)
    # An output may be a constant, and a model without inputs gives one row.
    shape = nodes.add("Shape", columns[0]) if columns else nodes.constant(np.array([1]))
    outputs = []
    for name, term in model.outputs.items():
        labels = _labels(term.detail) if term.op == "first" else None
        rows = nodes.add("Expand", names[term], shape)
        values = rows if labels is None else nodes.add("Gather", nodes.constant(labels), rows)
        nodes.nodes.append(helper.make_node("Identity", [values], [name]))
        kind = (
            TensorProto.DOUBLE if labels is None else helper.np_dtype_to_tensor_dtype(labels.dtype)
        )
        outputs.append(helper.make_tensor_value_info(name, kind, ["rows" if columns else 1]))
    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.STRING if reading == "text" else TensorProto.DOUBLE, ["rows"]
        )
        for name, reading in model.inputs.items()
    ]
    return helper.make_model(
        helper.make_graph(nodes.nodes, "rules", inputs, outputs, nodes.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)],
        ir_version=8,
        producer_name="syllog",
        producer_version=__version__,
        doc_string=rules_text(rules),
    )


def onnx_inputs(rules: RuleSet, X: Any, missing_text: str = "") -> dict[str, NDArray[Any]]:
    """Any table as the arrays that `to_onnx(rules)` takes.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.
    X
        The rows: any table, or one row as a dict.
    missing_text
        The same text that `to_onnx` was given.
    """
    table, arrays = as_table(X), {}
    for cell in lower_rules(rules).cells:
        name, reading = cell.detail
        data = table[name]
        if isinstance(data, Categories) and reading != "text":
            # A float64 input cannot hold a missing code that is text, such as "?".
            words = {code for code in cell.missing_codes if isinstance(code, str)}
            gaps = [at for at, level in enumerate(data.levels) if level in words]
            data = replace(data, codes=np.where(np.isin(data.codes, gaps), -1, data.codes))
        if reading == "any":
            arrays[name] = np.where(data.missing(), np.nan, 0)
        elif reading == "text":
            data = conform(data, Column(name, "category"))
            assert isinstance(data, Categories)
            # What is not text, or only looks missing, is a category that no rule lists.
            texts = [x if isinstance(x, str) and x != missing_text else "\0" for x in data.levels]
            arrays[name] = np.array([*texts, missing_text], dtype=object)[data.codes]
        else:
            data = conform(data, Column(name, "date" if reading == "date" else "number"))
            assert isinstance(data, Numbers)
            arrays[name] = data.values.astype(np.float64)
            if reading in ("boolean", "truth"):
                _check_truths(cell, arrays[name])
    return arrays


def _check_truths(cell: Term, values: NDArray[Any]) -> None:
    """Refuse a truth outside 0 to 1. The model cannot, since no ONNX operator raises an error."""
    if outside := set(values[(values < 0) | (values > 1)].tolist()) - set(cell.missing_codes):
        raise no_truth_error(cell.detail[0], min(outside))


class _Nodes:
    def __init__(self, taken: Sequence[str], missing_text: str) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._missing_text = missing_text
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        name = f"{self._prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def of(self, term: Term, parts: list[str]) -> str:
        """The name of the term's tensor. That of `first` holds the position of the label."""
        match term.op:
            case "cell":
                return self._cell(term)
            case "constant":
                return self._number(term.detail)
            case "false":
                return self.constant(np.array(False))
            case "missing":
                return self._missing(term.operands[0], parts[0])
            case "in":
                return self._among(parts[0], term.detail)
            case "not in":
                missing = self._missing(term.operands[0], parts[0])
                return self.add("Not", self.add("Or", missing, self._among(parts[0], term.detail)))
            case "!=":
                return self.add("Not", self.add("Equal", *parts))
            case "first":
                chosen = self.constant(np.array(len(parts)))
                for at in reversed(range(len(parts))):
                    chosen = self.add("Where", parts[at], self.constant(np.array(at)), chosen)
                return chosen
            case op if op in _FUNCTIONS:
                return self.add(_FUNCTIONS[op], *parts)
        return reduce(lambda left, right: self.add(_OPERATORS[term.op], left, right), parts)

    def _cell(self, cell: Term) -> str:
        """The input, in which the model's missing codes have become missing."""
        name, is_text = str(cell.detail[0]), cell.detail[1] == "text"
        if not (codes := cell.comparable_codes):
            return name
        gap = np.array(self._missing_text, dtype=object) if is_text else np.array(np.nan)
        return self.add("Where", self._among(name, codes), self.constant(gap), name)

    def _number(self, value: Value) -> str:
        return self.constant(np.array(as_number(value)))

    def _missing(self, cell: Term, name: str) -> str:
        is_text = cell.detail[1] == "text"
        return self._among(name, [self._missing_text]) if is_text else self.add("IsNaN", name)

    def _among(self, name: str, values: Sequence[Value]) -> str:
        if isinstance(values[0], str):
            return self._look_up(name, keys_strings=values)
        numbers = [as_number(value) for value in values]
        if len(numbers) > _FEW and all(x.is_integer() and abs(x) < 2**63 for x in numbers):
            whole = self.add("Cast", name, to=TensorProto.INT64)
            is_whole = self.add("Equal", self.add("Cast", whole, to=TensorProto.DOUBLE), name)
            return self.add("And", is_whole, self._look_up(whole, keys_int64s=[*map(int, numbers)]))
        equal = (self.add("Equal", name, self._number(number)) for number in numbers)
        return reduce(lambda left, right: self.add("Or", left, right), equal)

    def _look_up(self, name: str, **keys: Sequence[Value]) -> str:
        (count,) = map(len, keys.values())
        table = {**keys, "values_int64s": [1] * count, "default_int64": 0}
        found = self.add("LabelEncoder", name, domain="ai.onnx.ml", **table)
        return self.add("Cast", found, to=TensorProto.BOOL)


def _labels(labels: Sequence[Value]) -> NDArray[Any]:
    """ONNX has no dates and no integers past int64, so those are text."""
    if all(isinstance(x, float) or (isinstance(x, int) and abs(x) < 2**63) for x in labels):
        return np.array(labels)
    return np.array([str(label) for label in labels], dtype=object)


def _check(rules: RuleSet, model: Lowered, missing_text: str) -> None:
    columns = rules.header.columns if rules.header else ()
    listed = [(x.name, x.categories) for x in columns if x.name in model.inputs]
    listed += [(x.operands[0].detail[0], x.detail) for x in model.terms if x.op in ("in", "not in")]
    for name, values in listed:
        if missing_text in values:
            raise SyllogError(
                f"column {name!r} has the category {missing_text!r}, which stands for missing in "
                "ONNX; choose another text with missing_text (--missing-text)"
            )
    for name, reading in model.inputs.items():
        if not name or name in model.outputs:
            raise SyllogError(f"an ONNX input cannot have the name {name!r}; rename the column")
        refuse_mixed(name, reading, "ONNX")
    for text in [*model.inputs, *model.outputs, *(x for _, values in listed for x in values)]:
        refuse_characters(str(text), "ONNX")
