"""Terms as a straight line of shared operations, which is how a rule set runs in this process.

The tests use only operators that mean the same for NumPy arrays and for Python scalars, so one
program serves a chunk of rows and a single row.
"""

import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules.domains import MISSING, Domain
from syllog.rules.formula import Formula, Ramp
from syllog.rules.literals import as_number
from syllog.rules.logic.intervals import NOISE_ULPS
from syllog.rules.lower.terms import ORDER, Graph, Term
from syllog.tables import Value

Combine = Callable[[Any, Any], Any]

_FEW = 12  # Up to this many values, one comparison each is faster than a look-up.
_GAIN = NOISE_ULPS * sys.float_info.epsilon
_OPERATIONS: dict[str, Combine] = {
    **ORDER,
    "and": operator.and_,
    "or": operator.or_,
    "==": operator.eq,
    "!=": operator.ne,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "max": lambda a, b: np.maximum(a, b) if type(a) is np.ndarray else a if a > b else b,
    "min": lambda a, b: np.minimum(a, b) if type(a) is np.ndarray else a if a < b else b,
    # Only the inference on a single row has this one, so it need not take arrays.
    "rise": lambda old, new: new if new > old + _GAIN else old,
}


class Program:
    """Numbered slots: inputs, constants, and steps that each combine two earlier slots.

    `slots` has the slot of each term that the `outputs` need, and `inputs` that of each column.
    An input holds a column's positions in its `Domain`.
    """

    def __init__(self, graph: Graph, outputs: Iterable[Term]) -> None:
        self.inputs: dict[str, int] = {}
        self.slots: dict[Term, int] = {}
        self._domains = graph.domains
        self._start: list[Any] = []
        self._steps: list[tuple[int, Combine, int, int]] = []
        self._known: dict[Hashable, int] = {}
        for term in graph.needed(outputs):
            self.slots[term] = self._compile(term, [self.slots[x] for x in term.operands])

    def __len__(self) -> int:
        return len(self._steps)

    def run(self, columns: Iterable[Any]) -> list[Any]:
        """Every slot's value, given the positions of each of `inputs` in turn."""
        slots = self._start.copy()
        for slot, column in zip(self.inputs.values(), columns, strict=True):
            slots[slot] = column
        for slot, combine, left, right in self._steps:
            slots[slot] = combine(slots[left], slots[right])
        return slots

    def _compile(self, term: Term, parts: list[int]) -> int:
        match term.op, *term.operands:
            case ("cell",):
                return self._input(term.detail[0])
            case ("constant",):
                return self._constant(as_number(term.detail))
            case ("false",):  # Nothing is above itself, and the result has a value for each row.
                return self._step(operator.gt, *[self._input(term.detail)] * 2)
            case "missing", Term() as cell:
                return self._missing(self._domains[cell.detail[0]], parts[0], negated=False)
            case "in", Term() as cell:
                return self._among(self._domains[cell.detail[0]], parts[0], term.detail)
            case "not in", Term() as cell:  # The value is present, and is not among them.
                domain = self._domains[cell.detail[0]]
                present = self._missing(domain, parts[0], negated=True)
                return self._step(operator.gt, present, self._among(domain, parts[0], term.detail))
            case "not", _:
                return self._step(_negate, parts[0], parts[0])
            case "if", _, Term(detail=1), Term(detail=0):  # A boolean already counts as 1 or 0.
                return parts[0]
            case "if", _, _, Term(detail=0):
                return self._step(_or_zero, parts[0], parts[1])
            case "+", Term(op="if"), *_:
                # NumPy adds two booleans as `or`, so a sum of them starts from an integer 0.
                return self._fold(operator.add, [self._constant(np.int16(0)), *parts])
            case ">=", Term(op="+"), Term() as count:  # A float would turn the sum into floats.
                return self._step(operator.ge, parts[0], self._constant(count.detail))
        return self._fold(_OPERATIONS[term.op], parts)

    def _among(self, domain: Domain, positions: int, values: Sequence[Value]) -> int:
        points = tuple(map(domain.position, values))
        low, high = min(points), max(points)
        if domain.is_coded and 1 < len(set(points)) == high - low + 1:  # The codes have no gap.
            above = self._step(operator.ge, positions, self._constant(low))
            if high == len(domain.codes) - 1:
                return above
            below = self._step(operator.le, positions, self._constant(high))
            return self._step(operator.and_, above, below)
        if len(points) > _FEW:
            return self._step(_is_in, positions, self._slot(points, _Members(points)))
        equal = (self._step(operator.eq, positions, self._constant(at)) for at in points)
        return self._fold(operator.or_, equal)

    def _missing(self, domain: Domain, positions: int, negated: bool) -> int:
        if domain.is_coded:
            test = operator.ne if negated else operator.eq
            return self._step(test, positions, self._constant(MISSING))
        # Only NaN differs from itself.
        return self._step(operator.eq if negated else operator.ne, positions, positions)

    def _fold(self, combine: Combine, slots: Iterable[int]) -> int:
        return reduce(partial(self._step, combine), slots)

    def _step(self, combine: Combine, left: int, right: int) -> int:
        key = (combine, left, right)
        if key not in self._known:
            self._steps.append((self._slot(key, None), *key))
        return self._known[key]

    def _input(self, column: str) -> int:
        return self.inputs.setdefault(column, self._slot(column, None))

    def _constant(self, value: Any) -> int:
        return self._slot((type(value).__name__, value), value)

    def _slot(self, key: Hashable, start: Any) -> int:
        if key not in self._known:
            self._known[key] = len(self._start)
            self._start.append(start)
        return self._known[key]


def holds_at(formula: Formula, domain: Domain, positions: NDArray[Any]) -> NDArray[Any]:
    """The truth of a ramp, or of a crisp formula on one column, at each of these positions."""
    graph = Graph({domain.column.name: domain})
    test = graph.ramp(formula) if isinstance(formula, Ramp) else graph.test(formula)
    program = Program(graph, [test])
    return program.run([positions])[program.slots[test]]


class _Members:
    """Many positions, in a form that is quick to search for one value and in one for an array."""

    def __init__(self, points: tuple[float, ...]) -> None:
        self.set = frozenset(points)
        self.array = np.array(points)


def _is_in(positions: Any, members: _Members) -> Any:
    if isinstance(positions, np.ndarray):
        return np.isin(positions, members.array)
    return positions in members.set


def _or_zero(holds: Any, value: Any) -> Any:
    if type(value) is not np.ndarray:
        return value if holds else 0.0
    # Multiplying the bits has no branch to mispredict, as np.where has, and also clears a NaN.
    return (value.view(np.int64) * holds).view(np.float64)


def _negate(truth: Any, _: Any) -> Any:
    return ~truth if isinstance(truth, np.ndarray) else not truth
