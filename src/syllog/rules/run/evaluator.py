"""The truth of formulas on rows: by a program for tests and ramps, and else by inference."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules.domains import Domain
from syllog.rules.formula import (
    ALWAYS,
    Formula,
    Leaf,
    Predicate,
    has_weights,
    leaves,
    ramps_in,
    split_ramp,
)
from syllog.rules.logic.gates import Bounds
from syllog.rules.logic.intervals import formula_bounds, infer
from syllog.rules.logic.strata import Stratum, defined_heads, rules_in, strata_for
from syllog.rules.lower.terms import Graph, Term
from syllog.rules.run.inputs import Cases, Evidence, Feed, truth_domain, warn_once
from syllog.rules.run.one_row import RowInference, cell_reader, truth_reader
from syllog.rules.run.program import Program
from syllog.rules.statements import Implication, leaves_of
from syllog.tables import Table, as_table

CHUNK_ROWS = 32_768  # A column of this many float64 values stays in the second-level cache.
CHUNK_BYTES = 16 * 2**20  # A large rule set takes fewer rows at a time, to stay near this.
_FLOAT_STEPS = ("max", "min", "-", "/", "if")  # A ramp keeps an array of floats for each.


class Evaluator:
    """Some formulas, prepared to be evaluated. Unused implications and columns are left out.

    Every truth matrix comes from here: `truths` gives the lower bounds, which is what a score rule
    adds its weight by, and `bounds` gives both ends.

    A formula is crisp if its truth is 0 or 1 whatever the data. The program computes those, and
    also each ramp with its crisp segment. `slots` has a formula's place in the program, or None
    if it needs inference. `evidence` names the graded input predicates.
    """

    def __init__(
        self,
        formulas: Sequence[Formula],
        implications: Iterable[Implication],
        domains: Mapping[str, Domain],
    ) -> None:
        self._domains = domains
        self._graph = Graph(domains)
        self._strata: list[Stratum] = []
        for stratum in strata_for(formulas, implications):
            if not self._add_if_crisp(stratum):
                self._strata.append(stratum)
        tests = [self.lowered(formula, self._graph) for formula in formulas]
        self._all_crisp = all(map(self.is_crisp, formulas))
        self._graded = [f for f, test in zip(formulas, tests, strict=True) if test is None]

        rules = rules_in(self._strata)
        read = dict.fromkeys([*leaves_of(rules), *(x for f in self._graded for x in leaves(f))])
        heads = {head for stratum in self._strata for head in stratum.rules}
        leaf_tests = {leaf: term for leaf in read if (term := self.lowered(leaf, self._graph))}
        self._program = Program(self._graph, [*filter(None, tests), *leaf_tests.values()])
        self.slots = [None if test is None else self._program.slots[test] for test in tests]
        self._leaf_slots = {leaf: self._program.slots[x] for leaf, x in leaf_tests.items()}
        graded_inputs = _predicates(leaf for leaf in read if leaf not in leaf_tests)
        self.evidence = [name for name in graded_inputs if name not in heads]
        # Heads that look like inputs: open ones, and those that only exclude one another.
        excluded = {head for stratum in self._strata if stratum.excludes for head in stratum.rules}
        opened = {rule.head for rule in rules if rule.only_opens}
        self._unread = sorted(opened | excluded.difference(defined_heads(rules)))
        self._cells = [(name, cell_reader(domains[name])) for name in self._program.inputs]
        self._cells += [(x, truth_reader(truth_domain(x, domains.get(x)))) for x in self.evidence]
        self._row_inference: dict[int, RowInference] = {}
        floats = len(self._cells) + 2 * (len(read) + len(self._graded))
        floats += sum(term.op in _FLOAT_STEPS for term in self._program.slots)
        self._row_bytes = 2 * len(self._program) + 8 * floats

    def row(self, row: dict[str, Any], sides: int = 1) -> tuple[list[Any], list[float]] | None:
        """For one row, the program's slots and each graded formula's lower bound.

        If `sides` is 2, each lower bound is followed by the upper one. The result is None if the
        row has to be evaluated as a table, as when one of its values calls for a warning.
        """
        cells: list[Any] = [read(row[name]) if name in row else None for name, read in self._cells]
        if not cells or None in cells or (self._unread and row.keys() & self._unread):
            return None
        count = len(self._program.inputs)
        slots = self._program.run(cells[:count])
        if not self._graded:
            return slots, []
        truths = [float(slots[slot]) for slot in self._leaf_slots.values()]
        if sides not in self._row_inference:
            inputs = [*self._leaf_slots, *map(Predicate, self.evidence)]
            self._row_inference[sides] = RowInference(inputs, self._strata, self._graded, sides)
        ends = self._row_inference[sides].run(truths + cells[count:])
        return None if ends is None else (slots, ends)

    def truths(self, table: Table) -> NDArray[Any]:
        """The lower bounds, shaped (rows, formulas): booleans, unless a formula is graded."""
        found = np.empty((len(self.slots), table.n_rows), bool if self._all_crisp else float)
        for rows, truths in self.truth_chunks(table):
            found[:, rows] = truths
        return found.T

    def truth_chunks(self, table: Table) -> Iterator[tuple[slice, NDArray[Any]]]:
        """`truths` for each run of rows, shaped (formulas, rows), so that little memory is used."""
        for rows, bounds in self.bound_chunks(table, 0 if self._all_crisp else 3 * len(self.slots)):
            yield rows, np.reshape([x.lower for x in bounds], (len(bounds), rows.stop - rows.start))

    def coverage(self, table: Table) -> NDArray[np.float64]:
        """Each formula's mean truth."""
        sums = [truths.sum(axis=1) for _, truths in self.truth_chunks(table)]
        return np.sum(sums, axis=0) / table.n_rows

    def bounds(self, X: Any, warn_unknown: bool = True) -> NDArray[np.float64]:
        """The lower and the upper bounds on any table or row, shaped (2, rows, formulas)."""
        if type(X) is dict and (row := self.row(X, sides=2)) is not None:
            slots, ends = row[0], iter(row[1])
            pairs = [(next(ends), next(ends)) if x is None else [slots[x]] * 2 for x in self.slots]
            return np.array(pairs, np.float64).T[:, None]
        table = as_table(X)
        found = np.empty((2, len(self.slots), table.n_rows))
        for rows, bounds in self.bound_chunks(table, warn_unknown=warn_unknown):
            for at, both in enumerate(bounds):
                found[0, at, rows], found[1, at, rows] = both
        return found.mT

    def bound_chunks(
        self, table: Table, spare_floats: int = 0, warn_unknown: bool = True
    ) -> Iterator[tuple[slice, list[Bounds]]]:
        """For each run of rows, the bounds of every formula. Those of a crisp one are booleans."""
        for rows, slots, bounds in self.chunks(table, spare_floats, warn_unknown):
            graded = iter(bounds)
            yield rows, [next(graded) if x is None else Bounds(*[slots[x]] * 2) for x in self.slots]

    def chunks(
        self,
        table: Table,
        spare_floats: int = 0,
        warn_unknown: bool = True,
        cases: Cases | None = None,
    ) -> Iterator[tuple[slice, list[Any], list[Bounds]]]:
        """For each run of rows, the program's slots and the bounds of the graded formulas.

        `spare_floats` is what the caller needs for each row of a chunk. With `cases`, every row
        meets every case, and each result is shaped as `cases.shape` says, or broadcasts to that.
        So a step that reads no column of the cases still runs only once for each row.
        """
        cases = cases or Cases()
        fixed = {x: cases.read(self._domains[x]) for x in self._program.inputs if x in cases}
        feeds = {x: Feed(table, self._domains[x]) for x in self._program.inputs if x not in fixed}
        evidence = {name: Evidence(table, name, self._domains.get(name)) for name in self.evidence}
        fitting = CHUNK_BYTES // (self._row_bytes + 8 * spare_floats + 1)
        size = cases.rows_at_once(min(CHUNK_ROWS, max(fitting, 256)))
        for start in range(0, table.n_rows, size):
            rows = slice(start, min(start + size, table.n_rows))
            slots = self._program.run(
                fixed[name] if name in fixed else cases.across(feeds[name].read(rows))
                for name in self._program.inputs
            )
            yield rows, slots, self._graded_bounds(slots, evidence, rows, cases)
            slots.clear()  # Frees this chunk's arrays, whose memory the next then finds in cache.
        given = [source for name, source in evidence.items() if warn_unknown or name in table]
        sources: list[Feed | Evidence] = [*feeds.values(), *given]
        unread = [
            f"{name!r} is a head, so its column is not read; rename the column, and add a rule "
            "from it to the head"
            for name in self._unread
            if name in table
        ]
        warn_once([*(surprise for source in sources for surprise in source.surprises()), *unread])

    def _graded_bounds(
        self, slots: list[Any], evidence: Mapping[str, Evidence], rows: slice, cases: Cases
    ) -> list[Bounds]:
        if not self._graded:
            return []
        shape = cases.shape(rows)

        def flat(truth: NDArray[Any]) -> NDArray[Any]:
            return (truth if truth.shape == shape else np.broadcast_to(truth, shape)).ravel()

        inputs: dict[Leaf, Bounds] = {
            Predicate(name): Bounds(*(flat(cases.across(end)) for end in source.read(rows)))
            for name, source in evidence.items()
        }
        for leaf, slot in self._leaf_slots.items():
            truth = flat(slots[slot].astype(np.float64))
            inputs[leaf] = Bounds(truth, truth)
        if not inputs:  # Stated facts take the number of rows from an input.
            inputs[Predicate("\0")] = Bounds(*np.zeros((2, *shape)).reshape(2, -1))
        known = infer(self._strata, inputs, np)
        found = (formula_bounds(formula, known, np) for formula in self._graded)
        return [Bounds(lower.reshape(shape), upper.reshape(shape)) for lower, upper in found]

    def _add_if_crisp(self, stratum: Stratum) -> bool:
        head, rules = next(iter(stratum.rules.items()))
        if (
            stratum.cyclic
            or stratum.excludes
            or not all(
                rule.confidence == 1 and not rule.negated and self.is_crisp(rule.body)
                for rule in rules
            )
        ):
            return False
        self._graph.define(head, (rule.body for rule in rules))
        return True

    def lowered(self, formula: Formula, graph: Graph) -> Term | None:
        """The truth of one of the formulas, or of a part, as a term, unless it needs inference."""
        ramp, rest = split_ramp(formula)
        if rest is not None and not self.is_crisp(rest):
            return None
        return graph.test(formula) if ramp is None else graph.ramp(formula)

    def is_crisp(self, formula: Formula) -> bool:
        """Whether one of the formulas, or a part of one, is 0 or 1 whatever the data."""
        if formula == ALWAYS:  # No test spells it, so it is left to inference.
            return False
        return not (has_weights(formula) or ramps_in(formula)) and all(
            name in self._graph.heads
            or (name in self._domains and self._domains[name].column.kind == "boolean")
            for name in _predicates(leaves(formula))
        )


def _predicates(among: Iterable[Leaf]) -> list[str]:
    return [leaf.name for leaf in among if isinstance(leaf, Predicate)]
