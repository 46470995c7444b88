"""A rule set as a PMML 4.4 document, in which derived fields do the arithmetic."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import reduce
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from syllog import __version__
from syllog.errors import SyllogError
from syllog.export.text import rules_text
from syllog.rules import (
    TESTS,
    Lowered,
    RuleSet,
    Term,
    as_number,
    lower_rules,
    refuse_mixed,
)
from syllog.tables import Value

_COMPARISONS = {">": "greaterThan", ">=": "greaterOrEqual", "<": "lessThan", "<=": "lessOrEqual"}
_COMPARISONS |= {"==": "equal", "!=": "notEqual", "in": "isIn", "not in": "isNotIn"}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DEEPEST = 8  # Deeper expressions get a field of their own, since readers recurse.


def to_pmml(rules: RuleSet) -> str:
    """A PMML 4.4 document with the output fields `prediction` and `p_<class>`.

    Text columns are strings. All others are doubles: dates are microseconds since 1970, and
    booleans are 0 and 1.

    Parameters
    ----------
    rules
        The rule set, such as a fitted estimator's `rules_`.

    Examples
    --------
    >>> from syllog import RuleSet
    >>> 'function="greaterThan"' in to_pmml(RuleSet.parse("+2 to price if rooms > 3"))
    True
    """
    model = lower_rules(rules)
    if taken := model.inputs.keys() & model.outputs.keys():
        raise SyllogError(f"PMML takes the column {min(taken)!r} for an output; rename it")
    prefix = "syllog_"
    while any(name.startswith(prefix) for name in model.inputs):
        prefix += "_"
    document = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    header = SubElement(document, "Header")
    SubElement(header, "Application", name="syllog", version=__version__)
    SubElement(header, "Annotation").text = _NOT_XML.sub("?", rules_text(rules))
    target = f"{prefix}value"
    document.append(_dictionary(model, target))
    fields = _derived(model, SubElement(document, "TransformationDictionary"), prefix)
    # PMML's own classifiers have no threshold, so the derived fields make the decision. A document
    # still needs a model to hold its output fields, and this regression does only that.
    carrier = SubElement(document, "RegressionModel", functionName="regression")
    schema, outputs = SubElement(carrier, "MiningSchema"), SubElement(carrier, "Output")
    SubElement(schema, "MiningField", name=target, usageType="target")
    for name in model.inputs:
        SubElement(schema, "MiningField", name=name)
    for name, term in model.outputs.items():
        field = _field("OutputField", name, _type_of(term), feature="transformedValue")
        SubElement(field, "FieldRef", field=fields[term])
        outputs.append(field)
    table = SubElement(carrier, "RegressionTable", intercept="0")
    SubElement(
        table, "NumericPredictor", name=fields[[*model.outputs.values()][-1]], coefficient="1"
    )
    indent(document)
    text = tostring(document, "unicode", xml_declaration=False).replace("\r", "&#13;")
    if found := _NOT_XML.search(text):
        raise SyllogError(f"PMML cannot hold the character {found[0]!r}; export to Python")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _dictionary(model: Lowered, target: str) -> Element:
    """The columns, each with the values that stand for a missing one."""
    dictionary = Element("DataDictionary")
    dictionary.append(_field("DataField", target, "double"))
    for cell in model.cells:
        name, reading = cell.detail
        refuse_mixed(name, reading, "PMML")
        is_text = reading in ("text", "any")
        field = _field("DataField", name, "string" if is_text else "double")
        codes = [*map(_spelled, cell.missing_codes if reading == "any" else cell.comparable_codes)]
        for code in codes if is_text else [*codes, "NaN"]:
            SubElement(field, "Value", value=code, property="missing")
        dictionary.append(field)
    return dictionary


def _derived(model: Lowered, dictionary: Element, prefix: str) -> dict[Term, str]:
    """Add a field for each output, and for each term that is used twice or lies deep."""
    uses = Counter(operand for term in model.terms for operand in term.operands)
    outputs = set(model.outputs.values())
    built: dict[Term, Element] = {}
    depth: dict[Term, int] = {}
    fields: dict[Term, str] = {}
    for term in model.terms:
        built[term] = _expression(term, [built[x] for x in term.operands])
        depth[term] = 1 + max((depth[x] for x in term.operands), default=-1)
        if term in outputs or (uses[term] > 1 and depth[term]) or depth[term] >= _DEEPEST:
            fields[term] = f"{prefix}{len(fields) + 1}"
            dictionary.append(field := _field("DerivedField", fields[term], _type_of(term)))
            field.append(built[term])
            built[term], depth[term] = Element("FieldRef", field=fields[term]), 0
    return fields


def _expression(term: Term, parts: list[Element]) -> Element:
    match term.op:
        case "cell":
            return Element("FieldRef", field=term.detail[0])
        case "constant":
            return _constant(term.detail)
        case "false":
            return _apply("equal", _constant(0), _constant(1))
        case "missing":
            return _apply("isMissing", *parts)
        case "first":
            *labels, result = (_label(label, _type_of(term)) for label in term.detail)
            for test, label in reversed([*zip(parts, labels, strict=True)]):
                result = _apply("if", test, label, result)
            return result
        case op if op in _COMPARISONS:
            is_set = op in ("in", "not in")
            test = _member(term, parts[0]) if is_set else _apply(_COMPARISONS[op], *parts)
            if term.operands[0].op != "cell":
                return test
            # In PMML a test on a missing value is missing too, and in the rules it is false.
            never = _apply("equal", _constant(0), _constant(1))
            return _apply("if", _apply("isMissing", parts[0]), never, test)
        case "+" | "-" | "*" | "/":
            return reduce(lambda left, right: _apply(term.op, left, right), parts)
    return _apply(term.op, *parts)  # and, or, not, if, min, max and exp have the same names


def _member(term: Term, cell: Element) -> Element:
    """Whether the cell is among the term's values, or for "not in", whether it is not."""
    values = term.detail
    if any(isinstance(x, str) and (x != x.strip() or not x) for x in values):
        # Readers trim the text of a constant, but not that of an attribute.
        hits = [Element("NormDiscrete", field=cell.attrib["field"], value=x) for x in values]
        op = "greaterThan" if term.op == "in" else "equal"
        return _apply(op, _apply("max", _constant(0), *hits), _constant(0))
    if 0 in values:  # Some readers tell -0 from 0 in a set, and adding 0 makes them one.
        cell = _apply("+", cell, _constant(0))
    return _apply(_COMPARISONS[term.op], cell, *map(_constant, values))


def _type_of(term: Term) -> str:
    if term.op == "first":
        labels: Sequence[Value] = term.detail
        if any(isinstance(label, str | date) for label in labels):
            return "string"
        return "boolean" if isinstance(labels[0], bool) else "double"
    return "boolean" if term.op in TESTS else "double"


def _field(tag: str, name: str, kind: str, **others: str) -> Element:
    optype = "continuous" if kind == "double" else "categorical"
    return Element(tag, {"name": name, "optype": optype, "dataType": kind, **others})


def _apply(function: str, *arguments: Element) -> Element:
    element = Element("Apply", function=function)
    element.extend(arguments)
    return element


def _constant(value: Value) -> Element:
    if isinstance(value, float) and math.isinf(value):  # Readers differ on how it is spelled.
        return _apply("*", _constant(math.copysign(1e300, value)), _constant(1e300))
    element = Element("Constant", dataType="string" if isinstance(value, str) else "double")
    element.text = _spelled(value)
    return element


def _label(label: Value, kind: str) -> Element:
    element = Element("Constant", dataType=kind)
    element.text = str(label).lower() if kind == "boolean" else str(label)
    return element


def _spelled(value: Value) -> str:
    return value if isinstance(value, str) else repr(as_number(value))
