"""A file's cells, and the way from them to a typed pandas table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from syllog.errors import SyllogError, did_you_mean, quietly, warn
from syllog.files.cells.conventions import Conventions
from syllog.files.cells.parse import TextColumn, parse_column, parse_in_form
from syllog.files.cells.shortcuts import Form, find_forms
from syllog.files.cells.strings import unpad
from syllog.files.layout.names import numbered
from syllog.files.source import column_name
from syllog.files.threads import in_threads
from syllog.tables import Column, decimals_as_floats, find_column, fold, is_text_type, tidy

_THREADED_ROWS = 50_000  # In shorter columns most of the time is Python's, which threads share.


@dataclass(frozen=True)
class Cells:
    """A file's rows before any tidying: text, or Parquet's own types, under its own names.

    The exception is a clean CSV file on its way to a frame. Arrow has converted some of its columns
    already, and `forms` says how each column was written.
    """

    table: pa.Table
    columns: Sequence[Column | str]
    conventions: Conventions
    forms: Sequence[Form | None] = ()

    def to_frame(
        self,
        model_only: bool = False,
        ignored: Iterable[str] = (),
        needed: Iterable[str | None] = (),
    ) -> pd.DataFrame:
        """The typed table. With `model_only`, no other column is parsed, so none can fail.

        An `ignored` column gives no warning, and stays text where it cannot be typed, unless it is
        also `needed` for something else than the rules, such as weights.
        """
        known, names, as_text = self._known, self.names, self._as_text()
        unused = {find_column(names, name) for name in ignored}
        unused -= {find_column(names, name) for name in needed if name}
        for name, column in known.items():
            if model_only and isinstance(column, Column) and name not in names:
                hint = did_you_mean(name, [each for each in names if each not in known])
                fix = hint or "; add it, or give --header-row if the names are in another row"
                raise SyllogError(f"the file has no column {name!r}, which the model uses{fix}")
        repeats = [
            new
            for new, old in zip(names, self._spelled, strict=True)
            if new != old and (not model_only or old in known)
        ]
        if repeats:
            warn(
                f"{len(repeats):,} column(s) repeat an earlier one's name and are numbered, the "
                f"first as {repeats[0]!r}; to tell them apart in another way, rename them"
            )
        places = [
            at
            for at, name in enumerate(names)
            if name in known or not (model_only or name == "__index_level_0__")
        ]
        forms = self.forms or self.find_forms(places)
        others = (self.table.column(at) for at in places if not forms[at])
        self.conventions.words.remember(x for x in others if x.type == pa.large_string())

        def read(at: int) -> Any:
            typed = self._typed_or_text if names[at] in unused else self._typed
            return typed(names[at], self.table.column(at), forms[at], names[at] in as_text)

        # Batches share what they learn of the whole file, so their columns take turns.
        is_long = len(self.table) >= _THREADED_ROWS and not self.conventions.scan
        values = in_threads(read, places) if is_long else map(read, places)
        data = {names[at]: each for at, each in zip(places, values, strict=True)}
        return pd.DataFrame(data, index=pd.RangeIndex(len(self.table)), copy=False)

    def find_forms(self, places: Iterable[int] | None = None) -> list[Form | None]:
        """For each column, its form if it is plain numbers or dates as text, and is in `places`."""
        names, as_text, types = self.names, self._as_text(), self.table.schema.types
        chosen = [
            at
            for at in (range(len(names)) if places is None else places)
            if types[at] == pa.large_string()
            if names[at] not in as_text or self._model_column(names[at])
        ]
        cells = [self.table.column(at) for at in chosen]
        columns = [self._model_column(names[at]) for at in chosen]
        forms = dict(zip(chosen, find_forms(cells, self.conventions, columns), strict=True))
        return [forms.get(at) for at in range(len(names))]

    @cached_property
    def names(self) -> list[str]:
        """The names of the typed table's columns, which all differ."""
        return numbered(self._spelled)

    @cached_property
    def _spelled(self) -> list[str]:
        """The file's names without padding, and in the model's spelling where it has one."""
        wanted = dict.fromkeys(map(column_name, self.columns))
        raw = self.table.column_names
        unpadded = unpad(pa.array(raw, pa.string())).to_pylist()
        names = [
            name if name in wanted else tidy(clean) or f"column {at + 1}"
            for at, (name, clean) in enumerate(zip(raw, unpadded, strict=True))
        ]
        spellings = defaultdict(list)
        for each in names:
            if each not in wanted:
                spellings[fold(each)].append(each)
        present = set(names)
        renamed = {
            find_column(spellings.pop(fold(name)), name): name
            for name in wanted
            if name not in present and fold(name) in spellings
        }
        return [renamed.get(each, each) for each in names]

    @cached_property
    def _known(self) -> dict[str, Column | str]:
        return {column_name(column): column for column in self.columns}

    def _model_column(self, name: str) -> Column | None:
        known = self._known.get(name)
        return known if isinstance(known, Column) else None

    def _as_text(self) -> set[str]:
        return {find_column(self.names, name) for name in self.conventions.options["text"] or ()}

    def _typed(self, name: str, cells: pa.ChunkedArray, form: Form | None, as_text: bool) -> Any:
        column = self._model_column(name)
        if form or (cells.type == pa.large_string() and (column or not as_text)):
            return parse_in_form(name, cells, form, self.conventions, column)
        if not (as_text or self._needs_parsing(cells.type, column)):
            if pa.types.is_decimal(cells.type):
                cells = decimals_as_floats(cells)
            if pa.types.is_time64(cells.type):  # Python's times of day have no nanoseconds.
                cells = cells.cast(pa.time64("us"), safe=False)
            return cells.to_pandas(date_as_object=False)
        cells = cells.cast(pa.large_string())
        if as_text and column is None:
            text = TextColumn(name, cells, self.conventions)
            text.refuse_unsaved()
            return text.as_text()
        return parse_column(name, cells, self.conventions, column)

    def _typed_or_text(
        self, name: str, cells: pa.ChunkedArray, form: Form | None, as_text: bool
    ) -> Any:
        with quietly():
            try:
                return self._typed(name, cells, form, as_text)
            except SyllogError:
                return TextColumn(name, cells.cast(pa.large_string()), self.conventions).as_text()

    def _needs_parsing(self, kind: pa.DataType, column: Column | None) -> bool:
        """Parquet's own types stand, unless the model or the user speaks of them as text."""
        if pa.types.is_dictionary(kind):
            return column is not None and self._needs_parsing(kind.value_type, column)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            has_words = column is not None and any(isinstance(c, str) for c in column.categories)
            return has_words or bool(self.conventions.options["missing"])
        return is_text_type(kind)
