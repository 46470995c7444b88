"""How true a rule set's conditions are on many rows, in a byte each where they are crisp."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.explain.interventions.subject import Floats
from syllog.rules import Domain, Formula, Implication, Plan, RuleSet
from syllog.tables import Table


def conditions_of(rules: RuleSet) -> list[Formula]:
    return [rule.condition for rule in rules.score_rules if rule.condition]


class Firing:
    """The lower bounds of some formulas."""

    def __init__(
        self,
        formulas: Sequence[Formula],
        implications: Sequence[Implication],
        domains: Mapping[str, Domain],
    ) -> None:
        self.plan = Plan(formulas, implications, domains)

    @classmethod
    def of(cls, rules: RuleSet) -> "Firing":
        """Those of the score rules' conditions."""
        return cls(conditions_of(rules), rules.implications, rules.domains)

    def chunks(self, table: Table) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Runs of rows with their (formulas, rows) truths: booleans, unless one is graded."""
        places = self.plan.slots
        for rows, slots, bounds in self.plan.chunks(table, 3 * len(places) * (None in places)):
            graded = (truth.lower for truth in bounds)
            truths = [next(graded) if at is None else slots[at] for at in places]
            yield rows, np.reshape(truths, (len(places), rows.stop - rows.start))

    def truths(self, table: Table) -> NDArray[Any]:
        """Shaped (rows, formulas)."""
        places = self.plan.slots
        found = np.empty((len(places), table.n_rows), float if None in places else bool)
        for rows, truths in self.chunks(table):
            found[:, rows] = truths
        return found.T

    def coverage(self, table: Table) -> Floats:
        """Each formula's mean truth."""
        return np.sum([own.sum(axis=1) for _, own in self.chunks(table)], axis=0) / table.n_rows
