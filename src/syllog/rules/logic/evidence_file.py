"""Evidence from a table in a file. Importing this module loads pandas."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from syllog.errors import SyllogError, did_you_mean, quietly, warn
from syllog.files import FALSE, MARKER, TRUE, Cells, is_gap, read_cells
from syllog.rules.domains import Domain
from syllog.rules.logic.audit import Audit
from syllog.rules.logic.evidence import RANGE, EvidenceReader
from syllog.rules.ruleset import RuleSet
from syllog.rules.run.reading import follow_file, reading_for
from syllog.tables import Column, find_column, is_text_type

_PERCENTAGES = r"[\d.,]+ ?%( *(to|\.\.) *[\d.,]+ ?%)?"


def audit_file(
    rules: RuleSet,
    path: str | os.PathLike[str],
    row: int | None,
    word: Callable[[Audit], str],
    ignored: Collection[str] = (),
    **reading: Any,
) -> Iterator[tuple[int, str]]:
    """Each row's number and worded audit, or only `row`'s. Rows that state the same share one."""
    names = [*rules.columns_used, *dict.fromkeys(rule.head for rule in rules.implications)]
    _, cases = evidence_rows(
        path,
        names,
        rules.domains,
        ignored=ignored,
        settle=lambda cells: follow_file(rules, cells, reading),
        **reading_for(rules, reading),
    )
    if row is not None and not 1 <= row <= len(cases):
        raise SyllogError(f"there is no row {row}; give one from 1 to {len(cases)}")
    read = EvidenceReader(rules.statements, rules.domains)
    worded = lru_cache(4096)(lambda stated: word(Audit(rules.statements, rules.header, stated)))
    for number in range(1, len(cases) + 1) if row is None else [row]:
        try:
            stated = read(cases[number - 1])
        except SyllogError as error:
            raise SyllogError(f"{path}, row {number}: {error}") from None
        yield number, worded(stated)


def evidence_rows(
    path: str | os.PathLike[str],
    names: Sequence[str],
    domains: Mapping[str, Domain],
    *,
    keyed: bool = False,
    ignored: Collection[str] = (),
    settle: Callable[[Cells], Cells] = lambda cells: cells,
    **reading: Any,
) -> tuple[Cells, list[dict[str, Any]]]:
    """The file's cells, and each row's values for `names`. If `keyed`, a first column names it.

    A column that is spelled nearly like an absent name is an error, and any other a warning.
    `settle` may correct how the cells are to be read, before they are typed.
    """
    typed = {name: domain.column for name, domain in domains.items() if domain.typed}
    columns = {name: typed.get(name, Column(name, "category")) for name in names}
    # A row with no evidence at all is still a case, and keeps the rows after it in their places.
    wanted = [replace(column, has_missing=not keyed) for column in columns.values()]
    # The model says which of its columns are text, and evidence need not have them all.
    cells = settle(read_cells(path, wanted, **reading | {"text": None}))
    given = cells.names[int(keyed) :]
    skipped = {find_column(given, name) for name in ignored}
    used = [name for name in given if name in names and name not in skipped]
    others = [name for name in given if name not in names and name not in skipped]
    for name in others:
        if hint := did_you_mean(name, [absent for absent in names if absent not in given]):
            raise SyllogError(f"{path}: the rules have no predicate {name!r}{hint}")
    if not used:
        raise SyllogError(f"{path} has no column that the rules use; add some of {names[:5]}")
    if others:
        message = f"{path}: the rules do not use {', '.join(map(repr, others))}"
        warn(message)
    rows = _values_and_ranges(replace(cells, columns=[columns[name] for name in used]))
    truths = [name for name in used if name not in domains]
    return cells, [row | {name: _as_truth(row[name]) for name in truths} for row in rows]


def _values_and_ranges(cells: Cells) -> list[dict[str, Any]]:
    """Each row's values, with a pair for a range. Its ends are read like any other cell."""
    amounts = {
        c.name for c in cells.columns if isinstance(c, Column) and c.kind in ("number", "date")
    }
    lows = highs = cells.table
    ranges = []
    for at, (name, column) in enumerate(zip(cells.names, cells.table.columns, strict=True)):
        if name in amounts and is_text_type(column.type):
            ends = [_split_range(cell) for cell in column.to_pylist()]
            ranges += [(row, name) for row, own in enumerate(ends) if len(own) == 2]
            field = cells.table.field(at)
            lows = lows.set_column(at, field, pa.array([own[0] for own in ends], field.type))
            highs = highs.set_column(at, field, pa.array([own[-1] for own in ends], field.type))
    rows = _records(replace(cells, table=lows))
    if ranges:
        with quietly():  # All but the upper ends were read just now.
            upper = _records(replace(cells, table=highs))
        for row, name in ranges:
            rows[row][name] = rows[row][name], upper[row][name]
    return rows


def _split_range(cell: str | None) -> Sequence[str | None]:
    ends = [end.strip() for end in RANGE.split(cell or "")]
    if len(ends) != 2 or not all(ends) or is_gap(cell or ""):
        return [cell]
    low, high = ends
    return [f"{low.removesuffix('%')}%" if high.endswith("%") else low, high]  # 88 to 95%


def _records(cells: Cells) -> list[dict[str, Any]]:
    frame = cells.to_frame(model_only=True)
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _as_truth(cell: str | None) -> str | bool | None:
    """A cell as `read_truth` takes it. A dash stays, to be refused: it may mean false."""
    if cell is None or re.match(MARKER, cell):
        return None
    if cell.lower() in TRUE + FALSE:
        return cell.lower() in TRUE
    return re.sub(r"(?<=\d) ?%", "e-2", cell) if re.fullmatch(_PERCENTAGES, cell) else cell
