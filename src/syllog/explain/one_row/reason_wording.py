"""The texts of reason codes, each of which is true of the row that gets it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from syllog.explain.cells import as_read, value_at
from syllog.explain.one_row.counts import format_met, members_of
from syllog.explain.one_row.row_texts import (
    Places,
    Worded,
    as_texts,
    distinct,
    fill,
    kinds_of,
    spell_numbers,
    word_by_code,
)
from syllog.explain.words import format_along, format_holding
from syllog.rules import (
    AtLeast,
    Evaluator,
    Formula,
    Implication,
    Not,
    Predicate,
    Ramp,
    RuleSet,
    alert_code,
    alerts_of,
    format_formula,
    format_name,
    leaf_name,
    leaves,
    needs_order,
    ramps_in,
    split_ramp,
    stratify,
)
from syllog.tables import Column, Numbers, Table

_BLANK = "\0"  # Where a row's value goes. No name or value is printed with this character.


@dataclass
class Reasons:
    """The reasons of some rows.

    Attributes
    ----------
    codes
        Shaped (reasons, rows). Each is a place in `texts`, or -1 for no reason.
    texts
        The words of each code, as an Arrow array.
    """

    codes: NDArray[Any]
    texts: pa.Array

    def columns(self) -> dict[str, NDArray[Any]]:
        """The codes of each of `reason_1` to `reason_<n>`."""
        return {f"reason_{at + 1}": own for at, own in enumerate(self.codes)}


class ReasonWording:
    """Turns the plain codes of reasons into codes of texts that are true of each row.

    The plain code 2 * r says that rule r is not met, and 2 * r + 1 that it is. That would mislead
    where a rule is met in part, and where a row holds a special code that the rule compares as if
    it were an amount. Those rows get texts of their own. A rule that reads a ramp is worded anew
    for each value, with how far along the ramp it lies. An alert gets the code and the condition
    of the first rule to raise it. A count names the members that the row meets.
    """

    def __init__(self, rules: RuleSet) -> None:
        self._plain: list[str] = []
        self._own: dict[int, _RampWording | _CountWording | _CaseWording] = {}
        for at, condition in enumerate(rules.conditions):
            texts = _plain(condition, rules.evaluator.is_crisp(condition))
            self._plain += [rules.codes[at] + text for text in texts]
            bodies = (rule.body for rule in implications_behind(condition, rules))
            if ramps := distinct_ramps([condition, *bodies]):
                self._own[at] = _RampWording(at, condition, ramps, rules)
            elif members := members_of(condition, rules):
                self._own[at] = _CountWording(at, members, texts, rules)
            elif (cases := _CaseWording(at, condition, texts, rules)).has_cases:
                self._own[at] = cases
        self.holds_values = any(isinstance(x, _RampWording) for x in self._own.values())

    def word(self, codes: NDArray[Any], table: Table) -> Reasons:
        """The reasons of the table's rows, from their plain codes."""
        if not self._own:
            return Reasons(codes, as_texts(self._plain))

        def word_one(code: int, rows: Places) -> Worded:
            at, is_met = divmod(code, 2)
            if at in self._own:
                return self._own[at].word(table.take(rows), bool(is_met))
            return np.zeros(len(rows), np.intp), [as_texts([self._plain[code]])]

        places, [texts] = word_by_code(codes, word_one)
        return Reasons(places, texts)


class _CaseWording:
    """The reasons of a rule without ramps, which has a few texts to choose from."""

    def __init__(self, at: int, condition: Formula, plain: tuple[str, str], rules: RuleSet) -> None:
        self._rules, self._code, self._plain = rules, rules.codes[at], plain
        self._condition = condition
        self._special = [*_compared_as_amounts(condition, rules)]
        self._is_graded = not rules.evaluator.is_crisp(condition)
        self._alerts = alerts_of(rules) or []
        self.has_cases = bool(self._special or self._is_graded or self._alerts)

    def word(self, table: Table, is_met: bool) -> Worded:
        """Of the cases that fit a row, the last one words it."""
        which, texts = np.zeros(table.n_rows, np.intp), [self._code + self._plain[is_met]]
        for fits, text in self._cases(table, is_met):
            which[fits] = len(texts)
            texts.append(text)
        place_of = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        places = np.array([place_of[text] for text in texts])
        return places[which], [as_texts([*place_of])]

    def _cases(self, table: Table, is_met: bool) -> Iterator[tuple[NDArray[Any], str]]:
        rules, condition, is_plain = self._rules, self._condition, np.ones(table.n_rows, bool)
        for column in self._special:
            data = as_read(table[column.name], rules.domains[column.name])
            assert isinstance(data, Numbers)
            for value in column.special:
                is_plain &= data.values != value
                text = _with_code(condition, column, value)[is_met]
                yield data.values == value, self._code + text
        if self._is_graded:
            truths = Evaluator([condition], rules.implications, rules.domains).truths(table)[:, 0]
            is_partial = (truths > 0) & (truths < 1)
            is_plain &= ~is_partial
            yield is_partial, self._code + _partly(format_formula(condition))[is_met]
        if self._alerts and is_met:
            alerts = Evaluator(self._alerts, rules.implications, rules.domains)
            first = alerts.truths(table).argmax(axis=1)
            for at, body in enumerate(self._alerts):
                yield is_plain & (first == at), f"{alert_code(at)}: {format_formula(body)}"


class _CountWording:
    """The reasons of a rule with an `at_least`, which name the members that each row meets."""

    def __init__(
        self, at: int, members: list[Formula], plain: tuple[str, str], rules: RuleSet
    ) -> None:
        self._code, self._condition, self._plain = rules.codes[at], rules.conditions[at], plain
        self._members, self._domains = members, rules.domains
        self._evaluator = Evaluator(members, rules.implications, rules.domains)
        self._special = [*_compared_as_amounts(self._condition, rules)]
        self._counted = {leaf_name(leaf) for member in members for leaf in leaves(member)}

    def word(self, table: Table, is_met: bool) -> Worded:
        truths, coded = self._evaluator.truths(table), {}
        for column in self._special:
            data = as_read(table[column.name], self._domains[column.name])
            assert isinstance(data, Numbers)
            is_code = np.isin(data.values, column.special)
            coded[column.name] = Numbers(np.where(is_code, data.values, np.nan))
        which, rows = distinct([*truths.T, *(own.values for own in coded.values())])
        texts = []
        for row in rows.tolist():
            codes = {
                column.name: format_holding(column.name, code, column.special)
                for column in self._special
                if (code := value_at(coded[column.name], row)) is not None
            }
            texts.append(self._code + self._one(truths[row].tolist(), codes, is_met))
        places, unique = pd.factorize(np.array(texts, dtype=object))
        return places[which], [as_texts(unique)]

    def _one(self, truths: list[float], codes: dict[str, str], is_met: bool) -> str:
        met, count = format_met(self._members, truths, codes), self._condition
        if isinstance(count, AtLeast) and len(count.operands) == len(self._members):
            return f"{'' if is_met else ' not met'}: {met}, and needs {count.k}"
        others = [codes[x] for x in codes if x not in self._counted]
        return "; ".join([self._plain[is_met], met, *others])


class _RampWording:
    """The reasons of one rule that reads ramps, itself or through implications."""

    def __init__(self, at: int, condition: Formula, ramps: list[Ramp], rules: RuleSet) -> None:
        self._code = rules.codes[at]
        self._ramps, self._domains = ramps, [rules.domains[ramp.column] for ramp in ramps]
        self._along = Evaluator(ramps, (), rules.domains)
        self._text = format_formula(condition)
        # The usual rule is one ramp, alone or within a crisp segment. Any other is quoted whole.
        ramp, segment = split_ramp(condition)
        self._is_usual = ramps == [ramp] and (not segment or rules.evaluator.is_crisp(segment))
        self._segment = format_formula(segment) if segment else ""
        self._whole = None
        if condition != ramps[0]:
            self._whole = Evaluator([condition], rules.implications, rules.domains)
        self._forms: dict[tuple[Any, ...], list[str]] = {}

    def word(self, table: Table, is_met: bool) -> Worded:
        """`is_met` says whether the rule holds more than on the row that it is compared with."""
        data: list[Any] = [as_read(table[x.column.name], x) for x in self._domains]
        states = [] if self._whole is None else [_state(self._whole.truths(table)[:, 0])]
        which, rows = distinct([*(own.values for own in data), *states])
        data, along = [own.take(rows) for own in data], self._along.truths(table.take(rows)).T
        state = states[0][rows] if states else _state(along[0])
        kinds = [
            kinds_of(own, x.column.special) for own, x in zip(data, self._domains, strict=True)
        ]
        # Values that differ only in their digits share a form.
        cases = np.array([state, *kinds, *map(_step, along)], np.int16)
        form_of, examples = distinct(3 * (3 * cases[1 + len(data) :] + kinds) + state)
        forms = []
        for row, case in zip(examples.tolist(), cases.T[examples].tolist(), strict=True):
            if (key := (is_met, *case)) not in self._forms:
                text = self._one(case[0], case[1 : 1 + len(data)], along[:, row].tolist(), is_met)
                self._forms[key] = (self._code + text).split(_BLANK)
            forms.append(self._forms[key])
        return which, [fill(forms, form_of, [*map(spell_numbers, data)])]

    def _one(self, state: int, kinds: list[int], along: list[float], is_met: bool) -> str:
        """The words of one case, with a blank for the value of each ramp's column."""
        here = "; ".join(
            f"{format_name(ramp.column)} is {'the special code ' if kind == 2 else ''}{_BLANK}"
            + ("" if kind else f", {format_along(ramp, share, self._is_usual and not is_met)}")
            for ramp, kind, share in zip(self._ramps, kinds, along, strict=True)
        )
        if self._is_usual:
            if not along[0]:
                return f" not met, since {here}"
            if not state:
                return f" not met: {self._segment}"
            return f": {here}, and {self._segment}" if self._segment else f": {here}"
        text = f"{self._text} ({here})"
        return (f" not met: {text}", _partly(text)[is_met], f": {text}")[state]


def _step(along: NDArray[Any]) -> NDArray[Any]:
    """A small number, which is the same only for shares that `format_along` words alike."""
    return np.rint(100 * along) + _state(along) + (along >= 0.005) + (along >= 0.995)


def _state(truths: NDArray[Any]) -> NDArray[np.int8]:
    """0 where a rule is not met, 1 where it is met in part, and 2 where it is met."""
    return (truths > 0).astype(np.int8) + (truths >= 1)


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
