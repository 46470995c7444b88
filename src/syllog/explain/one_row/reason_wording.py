"""The texts of reason codes, each of which is true of the row that gets it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import as_read, value_at
from syllog.explain.words import format_holding, format_on_ramp
from syllog.rules import (
    Evaluator,
    Formula,
    Implication,
    Not,
    Predicate,
    Ramp,
    RuleSet,
    alerts_of,
    format_formula,
    leaf_name,
    leaves,
    needs_order,
    ramps_in,
    split_ramp,
    stratify,
)
from syllog.tables import Column, Numbers, Table, Value


@dataclass
class Reasons:
    """The reasons of some rows.

    Attributes
    ----------
    codes
        Shaped (reasons, rows). Each is a place in `texts`, or -1 for no reason.
    texts, rule_of
        For each code, its words and the place of its rule among the score rules.
    """

    codes: NDArray[Any]
    texts: list[str]
    rule_of: list[int]
    _added: dict[str, int] = field(default_factory=dict)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The codes of each of `reason_1` to `reason_<n>`."""
        return {f"reason_{at + 1}": own for at, own in enumerate(self.codes)}

    def code_of(self, text: str, rule: int) -> int:
        """The code of a text that depends on a row's values, which is added if it is new."""
        if text not in self._added:
            self._added[text] = len(self.texts)
            self.texts.append(text)
            self.rule_of.append(rule)
        return self._added[text]


class ReasonWording:
    """Turns the plain codes of reasons into codes of texts that are true of each row.

    The plain code 2 * r says that rule r is not met, and 2 * r + 1 that it is. That would mislead
    where a rule is met in part, and where a row holds a special code that the rule compares as if
    it were an amount. Those rows get texts of their own. A rule that reads a ramp is worded anew
    for each value, with how far along the ramp it lies. An alert names the first rule to raise it.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._domains, self._names = rules.domains, rules.codes
        self._texts: list[str] = []
        self._rule_of: list[int] = []
        # Each of these gives the code that replaces "not met". The next code replaces "met".
        self._partly: dict[int, int] = {}
        self._special: dict[Column, list[tuple[int, float, int]]] = {}
        self._ramps: dict[int, _RampWording] = {}
        conditions = rules.conditions
        is_crisp = [*map(rules.evaluator.is_crisp, conditions)]
        for at, condition in enumerate(conditions):
            self._add(at, *_plain(condition, is_crisp[at]))
        for at, condition in enumerate(conditions):
            bodies = (rule.body for rule in implications_behind(condition, rules))
            if ramps := distinct_ramps([condition, *bodies]):
                self._ramps[at] = _RampWording(condition, ramps, rules)
                continue
            if not is_crisp[at]:
                self._partly[at] = self._add(at, *_partly(format_formula(condition)))
            for column in _compared_as_amounts(condition, rules):
                for value in column.special:
                    code = self._add(at, *_with_code(condition, column, value))
                    self._special.setdefault(column, []).append((at, value, code))
        alerts = [] if self._ramps else alerts_of(rules) or []
        self._alerts = Evaluator(alerts, rules.implications, rules.domains) if alerts else None
        self._first_alert = len(self._texts)
        for body in alerts:
            self._texts.append(f"{self._texts[1]}, by {format_formula(body)}")
            self._rule_of.append(0)

    def blank(self, n: int, n_rows: int) -> Reasons:
        """Room for `n` reasons of each row, with none given yet."""
        kind = np.int32 if self._ramps else np.min_scalar_type(-len(self._texts) - 1)
        return Reasons(np.full((n, n_rows), -1, kind), [*self._texts], [*self._rule_of])

    def fit_to_rows(self, found: Reasons, truths: NDArray[Any], table: Table, rows: slice) -> None:
        """Replace the plain codes of these rows where another text is the true one."""
        if not (self._special or self._partly or self._ramps or self._alerts):
            return
        codes = found.codes[:, rows]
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
        if self._alerts:
            with quietly():
                first = self._alerts.truths(table.take(rows)).argmax(axis=1)
            codes[:] = np.where(codes == 1, self._first_alert + first, codes)
        for at, wording in self._ramps.items():
            ranks, places = np.nonzero(rule == at)
            if len(places):
                own = table.take(rows).take(places)
                texts, which = wording.word(own, truths[at, places], is_met[ranks, places])
                new = np.array([found.code_of(self._names[at] + text, at) for text in texts])
                codes[ranks, places] = new[which]

    def _add(self, at: int, not_met: str, met: str) -> int:
        self._texts += [self._names[at] + not_met, self._names[at] + met]
        self._rule_of += [at, at]
        return len(self._texts) - 2


class _RampWording:
    """The reasons of one rule that reads ramps, itself or through implications."""

    def __init__(self, condition: Formula, ramps: list[Ramp], rules: RuleSet) -> None:
        self._ramps, self._domains = ramps, [rules.domains[ramp.column] for ramp in ramps]
        self._evaluator = Evaluator(ramps, (), rules.domains)
        self._text = format_formula(condition)
        # The usual rule is one ramp, alone or within a crisp segment. Any other is quoted whole.
        ramp, segment = split_ramp(condition)
        self._is_usual = ramps == [ramp] and (not segment or rules.evaluator.is_crisp(segment))
        self._segment = format_formula(segment) if segment else ""

    def word(
        self, table: Table, truths: NDArray[Any], is_met: NDArray[Any]
    ) -> tuple[list[str], NDArray[Any]]:
        """The texts that these rows get, and which one each row does. Like rows are worded once."""
        data: list[Any] = [as_read(table[x.column.name], x) for x in self._domains]
        case = is_met.astype(np.intp)
        for part in (truths, *(own.values for own in data)):
            kinds, kind = np.unique(part, return_inverse=True)
            _, first, case = np.unique(case * len(kinds) + kind, True, True)
        with quietly():
            along = self._evaluator.truths(table.take(first)).tolist()
        texts = [
            self._one([value_at(own, row) for own in data], shares, truths.item(row), is_met[row])
            for row, shares in zip(first.tolist(), along, strict=True)
        ]
        return texts, case

    def _one(
        self, values: list[Value | None], along: list[float], truth: float, is_met: bool
    ) -> str:
        """`is_met` says whether the rule holds more than on the average row."""
        here = "; ".join(
            format_on_ramp(ramp, value, share, x.column.special, self._is_usual and not is_met)
            for ramp, value, share, x in zip(self._ramps, values, along, self._domains, strict=True)
        )
        if self._is_usual:
            if not along[0]:
                return f" not met, since {here}"
            if not truth:
                return f" not met: {self._segment}"
            return f": {here}, and {self._segment}" if self._segment else f": {here}"
        text = f"{self._text} ({here})"
        if 0 < truth < 1:
            return _partly(text)[int(is_met)]
        return f": {text}" if truth else f" not met: {text}"


def implications_behind(condition: Formula, rules: RuleSet) -> list[Implication]:
    """The implications that a condition depends on, in the order of inference."""
    heads = [leaf.name for leaf in leaves(condition) if isinstance(leaf, Predicate)]
    strata = stratify(rules.implications, heads) if heads else []
    return [rule for stratum in strata for own in stratum.rules.values() for rule in own]


def distinct_ramps(formulas: Iterable[Formula]) -> list[Ramp]:
    """The ramps of these formulas, once each."""
    return list(dict.fromkeys(ramp for formula in formulas for ramp in ramps_in(formula)))


def _partly(text: str) -> tuple[str, str]:
    """The reason where a rule holds in part: less than on the average row, and more."""
    return f" only partly met: {text}", f" partly met: {text}"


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
