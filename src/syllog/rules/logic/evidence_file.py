"""Evidence from a table in a file. Importing this module loads pandas."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, did_you_mean, quietly, warn
from syllog.files import FALSE, MARKER, TRUE, Cells, is_gap, read_cells
from syllog.rules.domains import Domain
from syllog.rules.logic.audit import Audit
from syllog.rules.logic.evidence import RANGE, EvidenceReader, Stated
from syllog.rules.logic.knowledge import Knowledge
from syllog.rules.ruleset import RuleSet
from syllog.rules.run.reading import follow_file, reading_for
from syllog.tables import Column, find_column, is_text_type

_REMEMBERED = 4096  # Worded audits, which rows that state the same share.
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
    _, values = _evidence_columns(
        path,
        names,
        rules.domains,
        ignored=ignored,
        settle=lambda cells: follow_file(rules, cells, reading),
        **reading_for(rules, reading),
    )
    count = len(next(iter(values.values())))
    if row is not None and not 1 <= row <= count:
        raise SyllogError(f"there is no row {row}; give one from 1 to {count}")
    rows = range(1, count + 1) if row is None else range(row, row + 1)
    knowledge = Knowledge(rules.statements, rules.header, rules.domains)
    try:
        read = [_read_column(knowledge.read, name, own, rows) for name, own in values.items()]
    except SyllogError as error:
        raise SyllogError(f"{path}, {error}") from None
    stated, places = zip(*read, strict=True)

    @lru_cache(_REMEMBERED)
    def worded(case: tuple[int, ...]) -> str:
        evidence = (pair for own, at in zip(stated, case, strict=True) for pair in own[at])
        return word(Audit(knowledge, tuple(evidence)))

    yield from zip(rows, map(worded, zip(*places, strict=True)), strict=True)


def _read_column(
    read: EvidenceReader, name: str, values: Sequence[Any], rows: range
) -> tuple[list[Stated], list[int]]:
    """The distinct things that a column states in these rows, and each row's place among them."""
    values = values[rows.start - 1 : rows.stop - 1]
    numbers = read.numbers(name, values)
    distinct: dict[Stated, int] = {}
    place_of = {}
    for value in dict.fromkeys(values):
        try:
            stated = numbers.get(value) or read({name: value})
        except SyllogError as error:
            raise SyllogError(f"row {rows[values.index(value)]}: {error}") from None
        place_of[value] = distinct.setdefault(stated, len(distinct))
    return list(distinct), [place_of[value] for value in values]


def evidence_rows(
    path: str | os.PathLike[str],
    names: Sequence[str],
    domains: Mapping[str, Domain],
    *,
    keyed: bool = False,
) -> tuple[Cells, list[dict[str, Any]]]:
    """The file's cells, and each row's values for `names`. If `keyed`, a first column names it."""
    cells, values = _evidence_columns(path, names, domains, keyed=keyed)
    rows = zip(*values.values(), strict=True)
    return cells, [dict(zip(values, row, strict=True)) for row in rows]


def _evidence_columns(
    path: str | os.PathLike[str],
    names: Sequence[str],
    domains: Mapping[str, Domain],
    *,
    keyed: bool = False,
    ignored: Collection[str] = (),
    settle: Callable[[Cells], Cells] = lambda cells: cells,
    **reading: Any,
) -> tuple[Cells, dict[str, list[Any]]]:
    """The file's cells, and the values of each of `names` that it has.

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
    values = _values_and_ranges(replace(cells, columns=[columns[name] for name in used]))
    as_truth = cache(_as_truth)
    return cells, values | {x: [*map(as_truth, values[x])] for x in used if x not in domains}


def _values_and_ranges(cells: Cells) -> dict[str, list[Any]]:
    """Each column's values, with a pair for a range. Its ends are read like any other cell."""
    amounts = {
        c.name for c in cells.columns if isinstance(c, Column) and c.kind in ("number", "date")
    }
    lows = highs = cells.table
    ranges = []
    for at, (name, column) in enumerate(zip(cells.names, cells.table.columns, strict=True)):
        if name in amounts and is_text_type(column.type) and _may_hold_a_range(column):
            ends = [_split_range(cell) for cell in column.to_pylist()]
            ranges += [(row, name) for row, own in enumerate(ends) if len(own) == 2]
            field = cells.table.field(at)
            lows = lows.set_column(at, field, pa.array([own[0] for own in ends], field.type))
            highs = highs.set_column(at, field, pa.array([own[-1] for own in ends], field.type))
    values = _typed(replace(cells, table=lows))
    if ranges:
        with quietly():  # All but the upper ends were read just now.
            upper = _typed(replace(cells, table=highs))
        for row, name in ranges:
            values[name][row] = values[name][row], upper[name][row]
    return values


def _may_hold_a_range(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, RANGE.pattern)).as_py())


def _split_range(cell: str | None) -> Sequence[str | None]:
    ends = [end.strip() for end in RANGE.split(cell or "")]
    if len(ends) != 2 or not all(ends) or is_gap(cell or ""):
        return [cell]
    low, high = ends
    return [f"{low.removesuffix('%')}%" if high.endswith("%") else low, high]  # 88 to 95%


def _typed(cells: Cells) -> dict[str, list[Any]]:
    frame = cells.to_frame(model_only=True)
    filled = frame.astype(object).where(frame.notna(), None)
    return {str(name): column.tolist() for name, column in filled.items()}


def _as_truth(cell: str | None) -> str | bool | None:
    """A cell as `read_truth` takes it. A dash stays, to be refused: it may mean false."""
    if cell is None or re.match(MARKER, cell):
        return None
    if cell.lower() in TRUE + FALSE:
        return cell.lower() in TRUE
    return re.sub(r"(?<=\d) ?%", "e-2", cell) if re.fullmatch(_PERCENTAGES, cell) else cell
