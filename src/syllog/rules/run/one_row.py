"""One row of plain values, evaluated without arrays, whose set-up would take most of the time.

Each function here may give None, and the row is then evaluated as a table of one row.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from types import ModuleType
from typing import Any, cast

import numpy as np

from syllog.rules.domains import UNSEEN, Domain
from syllog.rules.formula import Formula, Leaf, Predicate
from syllog.rules.literals import plain_value, value_key
from syllog.rules.logic.gates import Arithmetic, Bounds
from syllog.rules.logic.intervals import defined_bounds, formula_bounds, settle_cycle
from syllog.rules.logic.strata import Stratum
from syllog.rules.lower.terms import Graph, Term
from syllog.rules.run.program import Program
from syllog.rules.run.ranges import Usual

Reader = Callable[[Any], float | None]

_NUMBERS = frozenset({int, float})
_LEVELS = frozenset({str, bool, int, float, date, datetime})
# Each turn of a cycle lengthens the program. A row that needs more turns is evaluated as a table.
_MOST_TURNS = 8


def cell_reader(domain: Domain) -> Reader:
    """From a value to its position, unless the value calls for a warning or an error."""
    column, codes = domain.column, domain.codes
    missing = domain.missing_position if domain.may_be_missing else None
    unlisted = UNSEEN if domain.is_open else None
    usual = Usual.of(column)
    has_texts = domain.declared and str in map(type, column.categories)

    def number(value: Any) -> float | None:
        if type(value) in _NUMBERS and abs(value) <= sys.float_info.max:
            return None if usual.is_far(value) else float(value)
        return otherwise(value)

    def moment(value: Any) -> float | None:
        if type(value) not in (date, datetime):
            return otherwise(value)
        return None if usual.is_far(position := domain.position(value)) else position

    def level(value: Any) -> float | None:
        if type(value) not in _LEVELS or value != value:
            return otherwise(value)
        if type(value) is int and abs(value) > sys.float_info.max:
            return None
        # A number in a column of texts may be a misread code, which `Feed` can tell.
        is_doubtful = has_texts and type(value) is not str
        return codes.get(value_key(value), None if is_doubtful else unlisted)

    def otherwise(value: Any) -> float | None:
        if isinstance(value, np.generic) and value.dtype.char in "?bhilqBHILQefdU":
            return read(value.item())
        if value is None or (isinstance(value, float | datetime) and value != value):
            return missing
        is_timestamp = isinstance(value, datetime) and type(value) is not datetime
        return read(plain_value(value)) if is_timestamp else None

    plain = {"number": number, "date": moment}.get(column.kind, level)

    def unless_code(value: Any) -> float | None:
        is_plain = type(value) in _LEVELS and not (type(value) is int and value.bit_length() > 1023)
        return missing if is_plain and value_key(value) in domain.missing_keys else plain(value)

    read = unless_code if domain.missing_codes else plain
    return read


def truth_reader(domain: Domain) -> Reader:
    """From the value of an input predicate to its truth."""
    number = cell_reader(domain)

    def truth(value: Any) -> float | None:
        found = float(value) if isinstance(value, bool | np.bool_) else number(value)
        if found is None or found < 0 or found > 1:
            return None
        return 0.0 if math.isnan(found) else found

    return truth


class RowInference:
    """Forward inference, recorded once as terms and then run as a program on Python floats.

    If `sides` is 1 it works out only the lower bounds, and if it is 2 the upper ones too.
    """

    def __init__(
        self,
        inputs: Sequence[Leaf],
        strata: Iterable[Stratum],
        formulas: Iterable[Formula],
        sides: int,
    ) -> None:
        graph = Graph({})
        cells = [graph.term("cell", detail=(str(at),)) for at in range(len(inputs))]
        known = {leaf: Bounds(cell, cell) for leaf, cell in zip(inputs, cells, strict=True)}
        gains = [gain for stratum in strata for gain in _record(stratum, known, graph)]
        xp = cast(ModuleType, graph)
        ends = [end for x in formulas for end in formula_bounds(x, known, xp)[:sides]]

        self._program = Program(graph, [*cells, *ends, *gains])
        self._ends = [self._program.slots[x] for x in ends]
        self._gains = [self._program.slots[x] for x in gains]

    def run(self, truths: Iterable[float]) -> list[float] | None:
        """Each formula's bounds in turn, given each input's truth, unless a cycle still rises."""
        slots = self._program.run(truths)
        if any(slots[at] for at in self._gains):
            return None
        return [slots[at] for at in self._ends]


def _record(stratum: Stratum, known: dict[Leaf, Bounds], graph: Graph) -> list[Term]:
    """Add the heads' bounds to `known`. Of a cycle, give what each bound gains in the last turn."""
    gains: list[Term] = []
    if stratum.cyclic:
        settle_cycle(
            stratum,
            known,
            graph.zeros(()),
            lambda: gains.extend(_record_turns(stratum, known, graph)),
        )
    else:
        arithmetic = Arithmetic(cast(ModuleType, graph))
        for head, rules in stratum.steps:
            known[head] = defined_bounds(rules, known, arithmetic)
    return gains


def _record_turns(stratum: Stratum, known: dict[Leaf, Bounds], graph: Graph) -> list[Term]:
    arithmetic = Arithmetic(cast(ModuleType, graph))
    heads = {Predicate(name): rules for name, rules in stratum.rules.items()}
    for _ in range(min(len(heads) + 1, _MOST_TURNS)):
        gains: list[Term] = []
        for head, rules in heads.items():
            old, new = known[head], defined_bounds(rules, known, arithmetic)
            known[head] = Bounds(*(graph.term("rise", *x) for x in zip(old, new, strict=True)))
            gains += map(operator.sub, known[head], old)
    return gains
