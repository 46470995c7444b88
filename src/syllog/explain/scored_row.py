"""One row under a rule set: its prediction, and the tests that the rules make on each column."""

from collections import defaultdict
from typing import Any

from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import as_read, lone_as_row, require_one_row, value_at
from syllog.explain.target import header_of
from syllog.rules import Domain, Evaluator, Leaf, Predicate, RuleSet, inputs_of, leaf_name, stratify
from syllog.tables import Column, Data, Table, Value, as_table


class ColumnTests:
    """The tests on each of a table's columns that a rule set's scores depend on.

    Attributes
    ----------
    strata, implications
        The implications that lead to a score rule, in the order of inference.
    leaves
        The conditions and input predicates of those and of the score rules.
    tests
        The same by column, for the columns that the table has.
    """

    def __init__(self, rules: RuleSet, table: Table) -> None:
        self.rules, self._table = rules, table
        self.domains = rules.domains
        read = (x.name for x in inputs_of(rules.score_rules) if isinstance(x, Predicate))
        self.strata = stratify(rules.implications, read)
        self.implications = [r for s in self.strata for own in s.rules.values() for r in own]
        self.leaves = inputs_of([*rules.score_rules, *self.implications])
        self.tests: dict[str, list[Leaf]] = defaultdict(list)
        for leaf in self.leaves:
            if leaf_name(leaf) in table:  # A predicate with no column stays unknown.
                self.tests[leaf_name(leaf)].append(leaf)

    def data(self, name: str) -> Data:
        """The column as the kind that the rules take it for."""
        domain, data = self.domains.get(name), self._table[name]
        return as_read(data, domain) if domain else data

    def truths(self, name: str, values: Data) -> NDArray[Any]:
        """How each of the column's tests comes out on these values, shaped (values, tests)."""
        with quietly():
            table = Table([name], len(values), lambda _: values)
            return Evaluator(self.tests[name], (), self.domains).truths(table)


class ScoredRow(ColumnTests):
    """The tests on one row, with what the rules predict for it.

    Attributes
    ----------
    scores
        The score of each output.
    decision
        The place of the predicted class among the classes, or the predicted number.
    prediction, probability
        The predicted class and its probability, or the number and None.
    """

    def __init__(self, rules: RuleSet, X: Any) -> None:
        self.link = header_of(rules).link
        self.row = as_table(lone_as_row(X))
        require_one_row(self.row.n_rows)
        self.scores = rules.scores(self.row)[0]
        values = self.link.value(self.scores[None])
        self.decision = self.link.decide(values).item()
        self.prediction = self.link.predict(values).item()
        self.probability = values.item(self.decision) if rules.classes else None
        super().__init__(rules, self.row)

    def value(self, name: str) -> Value | None:
        """What the row holds in this column, as the rules read it."""
        return value_at(self.data(name), 0)

    def truth_column(self, name: str) -> Column | None:
        """The column as numbers from 0 to 1, if it is read as a truth and not declared boolean."""
        domain = self.domains.get(name) or Domain(Column(name, "number"), declared=False)
        if Predicate(name) not in self.tests[name] or domain.column.kind == "boolean":
            return None
        has_missing = domain.may_be_missing
        return Column(name, "number", low=0, high=1, spread=1, whole=True, has_missing=has_missing)

    def is_graded(self, name: str) -> bool:
        """Whether the column is a truth that may lie between 0 and 1."""
        if not self.truth_column(name):
            return False
        if name in self.domains and self.domains[name].declared:
            return not self.domains[name].column.whole
        return self.value(name) not in (0, 1, None)
