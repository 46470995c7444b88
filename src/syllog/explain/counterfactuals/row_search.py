"""An exact search among the rows that one row can be changed into."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, quietly
from syllog.explain.decisions import decide, header_of, turning_point, weights_of
from syllog.explain.firing import Firing, conditions_of
from syllog.explain.counterfactuals.integer_program import IntegerProgram, Linear, total
from syllog.explain.cells import as_read, lone_as_row, value_at, with_columns
from syllog.explain.interventions.subject import Floats, require_one_row
from syllog.rules import (
    Bounds,
    Domain,
    Implication,
    Known,
    Leaf,
    Plan,
    Predicate,
    RuleSet,
    bounds_matrix,
    evaluate,
    head_bounds,
    infer,
    inputs_of,
    name_of,
    rule_bounds,
    stratify,
)
from syllog.tables import Column, Data, Table, Value, as_table

TIME_LIMIT = 10.0
MAX_CONDITIONS = 5000  # Distinct ones. Writing down a larger program would outlast the time limit.
TIES = 8  # After this many exact ties, a strict inequality must hold by `CLEARANCE`.
CLEARANCE = 1e-5  # Of the sum of the weights' sizes.

Picks = dict[str, int]  # For each changed column, the place of its new value among the options.


class Goal(NamedTuple):
    """`margins` gives what must be 0 or more, ties included.

    `met` has the last word, by running the rules on a changed row.
    """

    margins: Callable[["RowSearch"], list[Linear]]
    met: Callable[[Table], bool]


def check_time_limit(seconds: object) -> None:
    if not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
        raise SyllogError(f"the time limit is {seconds!r}; give a number of seconds above 0")


def outcome(rules: RuleSet, row: Table) -> tuple[Any, float | None, int]:
    """One row's prediction, that class's probability, and its place among the classes."""
    if rules.classes is None:
        return float(rules.predict(row)[0]), None, 0
    probabilities = rules.predict_proba(row)
    decision = int(decide(rules, probabilities)[0])
    return rules.classes[decision], float(probabilities[0, decision]), decision


class ColumnTests:
    """The tests on each of a table's columns that a rule set's scores depend on."""

    def __init__(self, rules: RuleSet, table: Table) -> None:
        self.rules, self._table = rules, table
        self.domains = rules.domains
        read = (x.name for x in inputs_of(rules.score_rules) if isinstance(x, Predicate))
        self.strata = stratify(rules.implications, read)
        self.implications = [r for s in self.strata for own in s.rules.values() for r in own]
        self.leaves = inputs_of([*rules.score_rules, *self.implications])
        self.tests: dict[str, list[Leaf]] = defaultdict(list)
        for leaf in self.leaves:
            if name_of(leaf) in table:  # A predicate with no column stays unknown.
                self.tests[name_of(leaf)].append(leaf)

    def data(self, name: str) -> Data:
        """The column as the kind that the rules take it for."""
        domain, data = self.domains.get(name), self._table[name]
        return as_read(data, domain) if domain else data

    def truths(self, name: str, values: Data) -> NDArray[Any]:
        """How each of the column's tests comes out on these values, shaped (values, tests)."""
        with quietly():
            table = Table([name], len(values), lambda _: values)
            return Firing(self.tests[name], (), self.domains).truths(table)


class ScoredRow(ColumnTests):
    """The same for one row, with its prediction."""

    def __init__(self, rules: RuleSet, X: Any) -> None:
        header_of(rules)
        self.row = as_table(lone_as_row(X))
        require_one_row(self.row.n_rows)
        self.prediction, self.probability, self.decision = outcome(rules, self.row)
        super().__init__(rules, self.row)

    def value(self, name: str) -> Value | None:
        return value_at(self.data(name), 0)

    def check_searchable(self) -> None:
        if len(self.leaves) > MAX_CONDITIONS:
            raise SyllogError(
                f"an exact search covers at most {MAX_CONDITIONS:,} different conditions; "
                "give a smaller model"
            )
        for stratum in self.strata:
            if stratum.cyclic:
                raise SyllogError(
                    f"{next(iter(stratum.rules))!r} depends on itself, and a cycle has no exact "
                    "search; write the implications without it"
                )

    def truth_column(self, name: str) -> Column | None:
        """A column that is read as a truth value and not declared boolean, as 0 and 1."""
        domain = self.domains.get(name) or Domain(Column(name, "number"), declared=False)
        if Predicate(name) not in self.tests[name] or domain.column.kind == "boolean":
            return None
        if not (domain.column.whole if domain.declared else self.value(name) in (0, 1, None)):
            raise SyllogError(
                f"{name!r} is a graded truth, whose values cannot all be searched; "
                "hold it fixed, or compare it with a number in the rules"
            )
        return Column(name, "number", has_missing=domain.column.has_missing or not domain.declared)


class RowSearch:
    """Each column keeps its value or takes one of its `options`. The scores follow as constraints.

    Of the options that the rules cannot tell apart only the first is kept, so put the best first.
    """

    def __init__(self, inputs: ScoredRow, options: Mapping[str, Data], seconds: float) -> None:
        self.inputs, self.program = inputs, IntegerProgram(seconds)
        self.options = {name: data for name, data in options.items() if len(data)}
        self.taken: dict[str, dict[int, Linear]] = {}
        self.clearance = self.program.variable(0, 1) * CLEARANCE
        rules, self._ties = inputs.rules, 0
        known = infer(inputs.strata, self._leaf_truths(), np, self._head_bounds)
        self._truths = [evaluate(c, known, self.program).lower for c in conditions_of(rules)]
        weights = weights_of(rules)
        self.scale = float(np.abs(weights[1:]).max(axis=1, initial=0).sum()) or 1.0
        self.scores = [
            total([base, *(truth * w for truth, w in zip(self._truths, own, strict=True) if w)])
            for base, *own in (weights.T / self.scale).tolist()
        ]

    def changed(self, name: str) -> Linear:
        """1 if the column changes, and 0 if it keeps its value."""
        return total(self.taken.get(name, {}).values())

    def find(
        self, goal: Goal, cost: Linear, at_least_zero: Sequence[Linear] = ()
    ) -> tuple[Picks, bool] | None:
        """The cheapest change that meets the goal, and whether that was proved in time."""
        margins = [*goal.margins(self), *at_least_zero]
        while True:
            strict = [self.clearance * (1 / CLEARANCE) - 1] * (self._ties >= TIES)
            if (found := self.program.solve(cost, margins + strict)) is None:
                return None
            solution, proved = found
            picks = {
                name: at
                for name, own in self.taken.items()
                for at, taken in own.items()
                if taken.at(solution) > 0.5
            }
            with quietly():
                if goal.met(self.table(picks)):
                    return picks, proved
            self._rule_out(solution)

    def table(self, picks: Picks) -> Table:
        """The row with these options in place."""
        new = {name: self.options[name].take(slice(at, at + 1)) for name, at in picks.items()}
        return with_columns(self.inputs.row, new)

    def _rule_out(self, solution: Floats) -> None:
        """The solver let a tie pass that the rules do not. Bar all that scores the same way."""
        self._ties += 1
        flags = self._truths
        if not all(truth.is_binary for truth in flags):
            flags = [taken for own in self.taken.values() for taken in own.values()]
        self.program.require(total(1 - x if x.at(solution) > 0.5 else x for x in flags) - 1)

    def _head_bounds(self, rules: Sequence[Implication], known: Known) -> Bounds:
        return head_bounds(
            rules, [rule_bounds(r, known, self.program) for r in rules], self.program
        )

    def _leaf_truths(self) -> Known:
        """Each test's truth, which is linear in the choice among its column's options."""
        leaves = self.inputs.leaves
        with quietly():
            own = bounds_matrix(Plan(leaves, (), self.inputs.domains), self.inputs.row)[:, 0]
        known = {x: Bounds(*map(Linear.of, b)) for x, b in zip(leaves, own.T.tolist(), strict=True)}
        for name, values in self.options.items():
            tests = self.inputs.tests[name]
            now = np.array([known[test].lower.offset for test in tests], np.int8)
            moved = self.inputs.truths(name, values).astype(np.int8) - now
            first = {
                moved[at].tobytes(): at for at in np.flatnonzero(moved.any(axis=1))[::-1].tolist()
            }
            self.taken[name] = {at: self.program.variable() for at in sorted(first.values())}
            self.program.require(1 - self.changed(name))
            for test, shift in zip(tests, moved.T, strict=True):
                terms = [
                    taken * int(shift[at]) for at, taken in self.taken[name].items() if shift[at]
                ]
                if terms:  # One option at most is taken, so this stays 0 or 1.
                    truth = total([known[test].lower, *terms])
                    truth = Linear(truth.factors, truth.offset, 0, 1, True)
                    known[test] = Bounds(truth, truth)
        return known


def decision_goal(inputs: ScoredRow, to: int | None = None) -> Goal:
    """To be predicted as the class numbered `to`, or else as anything but what the row is now."""
    rules = inputs.rules
    if rules.classes is None:
        return _moved(inputs)
    bar, now = turning_point(rules), inputs.decision
    # The first among equals wins, except that a positive class has to be above its threshold.
    last_wins_ties = len(rules.classes) == 2 and header_of(rules).positive_index == 0

    def margins(search: RowSearch) -> list[Linear]:
        scores = search.scores
        if len(scores) == 2:
            scores = [scores[0], scores[1] - bar / search.scale]

        def lead(ours: int, theirs: int) -> Linear:
            loses_ties = (ours > theirs) != last_wins_ties
            return scores[ours] - scores[theirs] - search.clearance * loses_ties

        if to is not None:
            return [lead(to, other) for other in range(len(scores)) if other != to]
        return [search.program.largest([lead(k, now) for k in range(len(scores)) if k != now])]

    def met(row: Table) -> bool:
        decision = outcome(rules, row)[2]
        return decision != now if to is None else decision == to

    return Goal(margins, met)


def _moved(inputs: ScoredRow) -> Goal:
    def margins(search: RowSearch) -> list[Linear]:
        gap = search.scores[0] - inputs.prediction / search.scale
        return [search.program.largest([gap, gap * -1]) - search.clearance]

    now = inputs.prediction
    return Goal(margins, lambda row: not math.isclose(inputs.rules.predict(row)[0], now))
