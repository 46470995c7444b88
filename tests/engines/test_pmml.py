"""The PMML export, run by pypmml, which starts a Java process of its own."""

import math

import pytest
from pypmml import Model, PMMLContext

from syllog import RuleSet, SyllogError
from syllog.export import onnx_inputs, to_pmml
from syllog.files import output_names
from syllog.rules import lower_rules
from tests.export.cases import CASES, with_missing


@pytest.fixture(scope="module", autouse=True)
def java():
    yield
    PMMLContext.shutdown()


def run(rules, rows):
    model = Model.fromString(to_pmml(rules))
    results = [model.predict(row) for row in rows]
    return [[row[name] for row in results] for name in output_names(rules.classes)]


def rows_of(case):
    """PMML takes numbers and dates as ONNX does, and text as it is."""
    columns = {}
    for name, values in onnx_inputs(case.rules, case.table).items():
        reading = lower_rules(case.rules).inputs[name]
        if reading == "any":
            columns[name] = [None if math.isnan(x) else "present" for x in values]
        else:
            columns[name] = case.table[name].to_pylist() if reading == "text" else values.tolist()
    return [{name: own[at] for name, own in columns.items()} for at in range(case.table.num_rows)]


@pytest.mark.parametrize("case", CASES)
def test_the_document_agrees(case):
    case.check(run(case.rules, rows_of(case)))


def test_a_missing_code_is_missing():
    rules = with_missing("+1 to y if x < 5\n+2 to y if x is missing", "-999")
    assert run(rules, [{"x": x} for x in (-999.0, 1.0, 9.0, None)]) == [[2, 1, 0, 2]]


def test_a_character_that_xml_lacks_is_refused():
    with pytest.raises(SyllogError, match="cannot hold the character"):
        to_pmml(RuleSet.parse('+1 to y if x == "a\\u0001"'))
