"""What changed from one rule set to another, and which rows it changes the decision for."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from syllog.errors import SyllogError
from syllog.explain import format_cell, header_of, require_rules
from syllog.rules import (
    Implication,
    RuleSet,
    Statement,
    format_header,
    format_rows,
    format_rule,
    formula_of,
    label_key,
    leaf_name,
    leaves,
    plain_value,
    shape,
)
from syllog.tables import Column, Table, as_table

SHOWN_ROWS = 10

_Pair = tuple[Statement | None, Statement | None]


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """What `diff` found. Printing it gives a summary.

    Statements are matched by their condition, so one whose threshold or ramp has moved counts as
    one removed and one added.

    Attributes
    ----------
    removed : list of statements
        Those that only the old model has.
    added : list of statements
        Those that only the new model has.
    reweighted : list of pairs
        The (old, new) statements with one condition and other weights or confidence.
    header : list of str
        The header's lines that differ, after "- " or "+ ".
    rows : pandas.DataFrame or None
        The rows whose prediction changes, under their positions from 0: `before`, `after` and, for
        classes, `p_before` and `p_after`. If the models share their two classes, both are the
        probability of the new model's positive class, and otherwise each is that of its model's
        prediction. None if no table was given.
    n_rows : int
        How many rows were compared.
    models : pair of RuleSet
        The old model and the new one.
    """

    removed: list[Statement]
    added: list[Statement]
    reweighted: list[tuple[Statement, Statement]]
    header: list[str]
    rows: pd.DataFrame | None
    n_rows: int
    models: tuple[RuleSet, RuleSet]

    def __repr__(self) -> str:
        # A removed rule stands beside those that were added on its columns, as when a cut moves.
        by_columns: dict[frozenset[str], list[_Pair]] = {}
        for rule in self.removed:
            by_columns.setdefault(_names_in(rule), []).append((rule, None))
        for rule in self.added:
            by_columns.setdefault(_names_in(rule), []).append((None, rule))
        pairs: list[_Pair] = [*self.reweighted, *chain(*by_columns.values())]
        lines = [
            f"{mark} {format_rule(rule, rules.header)}"
            for pair in pairs
            for mark, rule, rules in zip("-+", pair, self.models, strict=True)
            if rule
        ]
        counts = f"{len(self.reweighted)} reweighted, {len(self.removed)} removed"
        lines.append(f"Rules: {counts}, {len(self.added)} added.")
        return "\n".join([*self.header, *lines, *self._row_lines()])

    def _row_lines(self) -> Iterator[str]:
        if (rows := self.rows) is None:
            return
        share = len(rows) / max(self.n_rows, 1)
        count = f"{len(rows):,} of {format_rows(self.n_rows)}"
        yield f"\nThe prediction changes in {count} ({share:.2%})."
        if rows.empty:
            return
        if "p_before" in rows:
            for move, size in rows.value_counts(["before", "after"]).items():
                yield f"{size:>10,}  from {' to '.join(format_cell(plain_value(x)) for x in move)}"
        else:
            gaps = rows["after"] - rows["before"]
            yield f"It moves by {gaps.min():+g} to {gaps.max():+g}, on average {gaps.mean():+g}."
        numbers = ", ".join(str(at + 1) for at in rows.index[:SHOWN_ROWS])
        yield f"Rows, counted from 1: {numbers}{', ...' * (len(rows) > SHOWN_ROWS)}"


def diff(old: RuleSet, new: RuleSet, X: Any = None, X_new: Any = None) -> Difference:
    """Find the changed statements and, given a table, the rows whose prediction changes.

    Parameters
    ----------
    old, new : RuleSet
        The two models.
    X : table, optional
        Rows to score with both.
    X_new : table, optional
        The same rows for `new`, if that spells or types its columns otherwise.

    Returns
    -------
    Difference

    Examples
    --------
    >>> old = RuleSet.parse("+2 to cost if age > 30")
    >>> new = RuleSet.parse("+2 to cost if age > 40")
    >>> diff(old, new, {"age": [25, 35, 45]}).rows.index.tolist()
    [1]
    """
    require_rules(old)
    require_rules(new)
    rows, n_rows = None, 0
    if X is not None:
        table = as_table(X)
        other = table if X_new is None else as_table(X_new)
        rows, n_rows = _changed_rows(old, new, table, other), table.n_rows
    before, after = ({_identity(rule): rule for rule in own.statements} for own in (old, new))
    pairs = [(rule, after[key]) for key, rule in before.items() if key in after]
    return Difference(
        removed=[rule for key, rule in before.items() if key not in after],
        added=[rule for key, rule in after.items() if key not in before],
        reweighted=[(a, b) for a, b in pairs if _strength(a) != _strength(b)],
        header=list(_header_lines(old, new)),
        rows=rows,
        n_rows=n_rows,
        models=(old, new),
    )


def _names_in(rule: Statement) -> frozenset[str]:
    formula = formula_of(rule)
    return frozenset(map(leaf_name, leaves(formula)) if formula else ())


def _identity(rule: Statement) -> Hashable:
    formula = formula_of(rule)
    return formula and shape(formula), isinstance(rule, Implication) and (rule.head, rule.negated)


def _strength(rule: Statement) -> object:
    if isinstance(rule, Implication):
        return rule.confidence
    return {label_key(output): weight for output, weight in rule.weights}


def _header_lines(old: RuleSet, new: RuleSet) -> Iterator[str]:
    """What in a header can change a prediction or a refit, and no mere description of the data.

    That is the target with its positive class and threshold, the reading options, the constraints,
    and each column's order of categories and special codes.
    """
    lines: list[list[str]] = []
    for rules, other in ((old, new), (new, old)):
        header = rules.header
        if header is None:
            lines.append([])
            continue
        columns = tuple(
            Column(c.name, c.kind, c.categories if c.ordered else (), c.ordered, special=c.special)
            for c in header.columns
            if (c.ordered or c.special) and c.name in other.columns_used
        )
        # Each column is formatted alone, or a longer name would change the others' padding.
        parts = [replace(header, columns=own) for own in [(), *zip(columns)]]
        lines.append(list(dict.fromkeys(line for part in parts for line in format_header(part))))
    yield from (f"- {line}" for line in lines[0] if line not in lines[1])
    yield from (f"+ {line}" for line in lines[1] if line not in lines[0])


def _changed_rows(old: RuleSet, new: RuleSet, table: Table, other: Table) -> pd.DataFrame:
    if table.n_rows != other.n_rows:
        raise SyllogError(f"X_new has {format_rows(other.n_rows)}; give it the same rows as X")
    before, p_before = old.predict_with_proba(table)
    after, p_after = new.predict_with_proba(other)
    if p_before is None and p_after is None:  # Sums in another order differ in their last digits.
        noise = 1e-12 * np.abs(before).max(initial=0)
        return pd.DataFrame({"before": before, "after": after})[np.abs(after - before) > noise]
    if p_before is None or p_after is None:
        raise SyllogError("one model predicts a class and the other a number; leave out the data")
    changed = np.flatnonzero(before.astype(object) != after.astype(object))
    columns = {"before": before[changed], "after": after[changed]}
    labels = [{*map(label_key, rules.classes or ())} for rules in (old, new)]
    shared = new.positive if labels[0] == labels[1] else None
    for name, rules, p in (("p_before", old, p_before), ("p_after", new, p_after)):
        own = p[changed]
        at = rules.link.decide(own) if shared is None else header_of(rules).place_of(shared)
        columns[name] = own[np.arange(len(own)), at]
    return pd.DataFrame(columns, index=changed)
