"""What changed from one rule set to another, and which rows it changes the decision for."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from syllog.errors import SyllogError
from syllog.explain.decisions import decide
from syllog.explain.words import format_cell, format_statement
from syllog.rules import Implication, RuleSet
from syllog.rules.header_text import format_header
from syllog.rules.literals import label_key
from syllog.rules.simplify import shape
from syllog.rules.statements import Statement, formula_of
from syllog.tables import as_table

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """Statements are matched by their condition, so a moved threshold is one removed, one added.

    Attributes:
        reweighted: The (old, new) statements with one condition and other weights or confidence.
        header: The header's lines that differ, after "- " or "+ ".
        rows: The rows whose prediction changes, under their positions from 0: `before`, `after`
            and, for classes, each one's probability. None if no table was given.
    """

    removed: list[Statement]
    added: list[Statement]
    reweighted: list[tuple[Statement, Statement]]
    header: list[str]
    rows: "pd.DataFrame | None"
    n_rows: int

    def __repr__(self) -> str:
        lines = [*self.header]
        for old, new in self.reweighted:
            lines += [f"- {format_statement(old)}", f"+ {format_statement(new)}"]
        lines += [f"- {format_statement(rule)}" for rule in self.removed]
        lines += [f"+ {format_statement(rule)}" for rule in self.added]
        counts = f"{len(self.reweighted)} reweighted, {len(self.removed)} removed"
        lines.append(f"Rules: {counts}, {len(self.added)} added.")
        return "\n".join([*lines, *self._row_lines()])

    def _row_lines(self) -> Iterator[str]:
        if (rows := self.rows) is None:
            return
        share = len(rows) / max(self.n_rows, 1)
        yield f"\nThe prediction changes in {len(rows):,} of {self.n_rows:,} rows ({share:.2%})."
        moves = list(zip(rows["before"].tolist(), rows["after"].tolist(), strict=True))
        if "p_before" in rows:
            for (old, new), count in Counter(moves).most_common():
                yield f"{count:>10,}  from {format_cell(old)} to {format_cell(new)}"
        elif moves:
            gaps = rows["after"] - rows["before"]
            yield f"It moves by {gaps.min():+g} to {gaps.max():+g}, on average {gaps.mean():+g}."
        if moves:
            numbers = ", ".join(str(at + 1) for at in rows.index[:SHOWN_ROWS])
            yield f"Counted from 1, they are rows {numbers}{', ...' * (len(rows) > SHOWN_ROWS)}"


def diff(old: RuleSet, new: RuleSet, X: Any = None) -> Difference:
    """The changed statements and, given a table, the rows whose prediction changes."""
    table = None if X is None else as_table(X)
    rows = None if table is None else _changed_rows(old, new, table)
    before, after = ({_identity(rule): rule for rule in own.statements} for own in (old, new))
    pairs = [(rule, after[key]) for key, rule in before.items() if key in after]
    return Difference(
        removed=[rule for key, rule in before.items() if key not in after],
        added=[rule for key, rule in after.items() if key not in before],
        reweighted=[(a, b) for a, b in pairs if _strength(a) != _strength(b)],
        header=list(_header_lines(old, new)),
        rows=rows,
        n_rows=table.n_rows if table else 0,
    )


def _identity(rule: Statement) -> Hashable:
    formula = formula_of(rule)
    return formula and shape(formula), isinstance(rule, Implication) and (rule.head, rule.negated)


def _strength(rule: Statement) -> object:
    if isinstance(rule, Implication):
        return rule.confidence
    return {label_key(output): weight for output, weight in rule.weights}


def _header_lines(old: RuleSet, new: RuleSet) -> Iterator[str]:
    """The target, and the order of categories: all in a header that can change a prediction."""
    lines = []
    for rules, other in ((old, new), (new, old)):
        header = rules.header
        columns = (
            [c for c in header.columns if c.ordered and c.name in other.columns_used]
            if header
            else []
        )
        lines.append(format_header(replace(header, columns=tuple(columns))) if header else [])
    yield from (f"- {line}" for line in lines[0] if line not in lines[1])
    yield from (f"+ {line}" for line in lines[1] if line not in lines[0])


def _changed_rows(old: RuleSet, new: RuleSet, table: Any) -> "pd.DataFrame":
    import pandas as pd

    (before, p_before), (after, p_after) = (own.predict_with_proba(table) for own in (old, new))
    columns = {"before": before, "after": after}
    if p_before is None and p_after is None:  # Sums in another order differ in their last digits.
        noise = 1e-12 * np.abs(before).max(initial=0)
        return pd.DataFrame(columns)[~np.isclose(before, after, rtol=0, atol=noise)]
    if p_before is None or p_after is None:
        raise SyllogError("one model predicts a class and the other a number; leave out the data")
    for name, rules, p in (("p_before", old, p_before), ("p_after", new, p_after)):
        columns[name] = p[np.arange(len(p)), decide(rules, p)]
    return pd.DataFrame(columns)[before.astype(object) != after.astype(object)]
