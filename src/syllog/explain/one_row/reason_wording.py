"""The texts of reason codes, each of which is true of the row that gets it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.explain.cells import as_read, value_at
from syllog.explain.words import format_holding, rule_code
from syllog.rules import Formula, Not, RuleSet, format_formula, leaf_name, leaves, needs_order
from syllog.tables import Column, Numbers, Table


class ReasonWording:
    """Every text that a rule set's reasons can have. A code is a place in `texts`.

    The plain codes come first: 2 * r says that rule r is not met, and 2 * r + 1 that it is. They
    would mislead where a rule is met in part, and where a row holds a special code that the rule
    compares as if it were an amount. Those rows get texts of their own.

    Attributes:
        rule_of: For each code, the place of its rule among the score rules.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._domains = rules.domains
        self.texts: list[str] = []
        self.rule_of: list[int] = []
        # Each of these gives the code that replaces "not met". The next code replaces "met".
        self._partly: dict[int, int] = {}
        self._special: dict[Column, list[tuple[int, float, int]]] = {}
        conditions = rules.conditions
        is_crisp = [slot is not None for slot in rules.evaluator.slots]
        for at, condition in enumerate(conditions):
            self._add(at, *_plain(condition, is_crisp[at]))
        for at, condition in enumerate(conditions):
            if not is_crisp[at]:
                text = format_formula(condition)
                self._partly[at] = self._add(
                    at, f" only partly met: {text}", f" partly met: {text}"
                )
            for column in _compared_as_amounts(condition, rules):
                for value in column.special:
                    code = self._add(at, *_with_code(condition, column, value))
                    self._special.setdefault(column, []).append((at, value, code))

    def fit_to_rows(
        self, codes: NDArray[Any], truths: NDArray[Any], table: Table, rows: slice
    ) -> None:
        """Replace plain codes, shaped (reasons, rows), where another text is the true one."""
        if not (self._special or self._partly):
            return
        rule, is_met = np.divmod(codes, 2)

        def reword(at: int, where: NDArray[Any], code: int) -> None:
            chosen = (rule == at) & where
            codes[chosen] = code + is_met[chosen]

        for column, cases in self._special.items():
            data = as_read(table[column.name].take(rows), self._domains[column.name])
            assert isinstance(data, Numbers)
            for at, value, code in cases:
                reword(at, data.values == value, code)
        for at, code in self._partly.items():
            reword(at, (truths[at] > 0) & (truths[at] < 1), code)

    def _add(self, at: int, not_met: str, met: str) -> int:
        self.texts += [rule_code(at) + not_met, rule_code(at) + met]
        self.rule_of += [at, at]
        return len(self.texts) - 2


def _plain(condition: Formula, is_crisp: bool) -> tuple[str, str]:
    """The reason where the rule is not met, and where it is."""
    text = format_formula(condition)
    # This avoids a double negative. A graded ~p also fails where p is merely unknown.
    if isinstance(condition, Not) and is_crisp:
        return f" not met, since {format_formula(condition.operand)}", f": {text}"
    return f" not met: {text}", f": {text}"


def _with_code(condition: Formula, column: Column, value: float) -> tuple[str, str]:
    """The same two reasons for a row that holds a special code."""
    code = value_at(Numbers(np.array([value])), 0)
    holding = format_holding(column.name, code, column.special)
    if all(leaf_name(leaf) == column.name for leaf in leaves(condition)):
        return f" not met, since {holding}", f": {holding}"
    text = f"{format_formula(condition)} ({holding})"
    return f" not met: {text}", f": {text}"


def _compared_as_amounts(condition: Formula, rules: RuleSet) -> Iterator[Column]:
    """The columns with special codes that the condition holds against a threshold."""
    for name in dict.fromkeys(leaf_name(leaf) for leaf in leaves(condition) if needs_order(leaf)):
        if (column := rules.domains[name].column).special and column.kind == "number":
            yield column
