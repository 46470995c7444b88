"""One column of text as numbers, dates, booleans or categories."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import cached_property, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.errors import Notice, SyllogError, quietly, warn
from syllog.files.cells import calendar
from syllog.files.cells.conventions import Conventions
from syllog.files.cells.dates import ORDERS, Dates, looks_like_date
from syllog.files.cells.markers import FALSE, LOOSE_MARKER, MARKER, NO_VALUE, TRUE, UNSAVED
from syllog.files.cells.numerals import (
    CODE,
    PLAIN,
    Habits,
    Numerals,
    are_codes,
    looks_like_number,
    narrow,
)
from syllog.files.cells.shortcuts import Form, find_forms, read_plain
from syllog.files.cells.strings import PADDED, Mask, is_among, matches, to_numpy, unpad, with_gaps
from syllog.tables import Column, category_key, shorten

# What a model's boolean column takes.
_TRUE = [*TRUE, "t", "yes", "y", "1", "1.0", "1,0"]
_FALSE = [*FALSE, "f", "no", "n", "0", "0.0", "0,0"]
_HEAD_ROWS = 2000
# A column with no more distinct numbers than this may be categories such as 2, 3, 4, "5more".
_FEW = 10

Tally = TypeVar("Tally", Counter[str], Habits)


def parse_column(
    name: str, cells: pa.ChunkedArray, conventions: Conventions, column: Column | None = None
) -> Any:
    """The cells as an array for pandas, typed as the model's `column` or else as they look."""
    [form] = find_forms([cells], conventions, [column])
    return parse_in_form(name, cells, form, conventions, column)


def parse_in_form(
    name: str,
    cells: pa.ChunkedArray,
    form: Form | None,
    conventions: Conventions,
    column: Column | None,
) -> Any:
    """`parse_column` for a column whose form has been looked for already."""
    if form is None or (values := read_plain(cells, form)) is None:
        text = TextColumn(name, cells, conventions)
        text.refuse_unsaved()
        values = text.infer() if column is None else text.read_as(column)
    # A column's type must not depend on the batch.
    return values if column or conventions.scan else dates_if_serials(name, values)


def dates_if_serials(name: str, values: Any) -> Any:
    """The values, or the dates that they count if they are serial numbers under a date's name."""
    is_numeric = values.dtype.kind in "if"
    if not (is_numeric and calendar.is_named_like_date(name) and calendar.are_serials(values)):
        return values
    dates, first = calendar.from_serials(values), np.isnan(values).argmin()
    warn(
        f"column {name!r} holds a spreadsheet's serial numbers, so {values[first]} is read as "
        f"{dates[first].astype('datetime64[D]')}; if they are no dates, rename the column"
    )
    return dates


class TextColumn:
    """A column of text that is being given a type.

    All the work is done on its distinct texts, and is spread to the rows at the end.
    """

    def __init__(self, name: str, cells: pa.ChunkedArray, conventions: Conventions) -> None:
        self._name = name
        self._conventions = conventions
        self._cells = cells.fill_null("") if cells.null_count else cells
        self._raw, self._codes = _distinct(self._cells)
        self._notable = conventions.words.notable(self._raw)
        is_padded = self._among_notable(self._raw, PADDED).any()
        self._texts = unpad(self._raw) if is_padded else self._raw
        self._empty = self._among_notable(self._texts, NO_VALUE)
        if conventions.options["missing"]:
            self._empty |= is_among(self._texts, [*conventions.options["missing"]])
        self._notable &= ~self._empty  # Nothing more needs to be known of these.
        self._loose = self._among_notable(self._texts, LOOSE_MARKER)
        self._present = ~(self._empty | self._loose | self._among_notable(self._texts, MARKER))

    def _among_notable(self, texts: pa.Array, pattern: str) -> Mask:
        """`matches`, for a pattern that no ordinary word has."""
        found = self._notable.copy()
        if found.any():
            found[self._notable] = matches(texts if found.all() else texts.filter(found), pattern)
        return found

    @cached_property
    def _counts(self) -> NDArray[Any]:
        """The number of rows that hold each distinct text."""
        return np.bincount(self._codes, minlength=len(self._texts))

    def refuse_unsaved(self) -> None:
        """Refuse formulas that were never calculated, unless the user calls them missing."""
        unsaved = to_numpy(pc.equal(self._texts, UNSAVED)) & ~self._empty
        if unsaved.any():
            raise SyllogError(
                f"column {self._name!r} has {self._counts[unsaved].sum():,} formula(s) with no "
                "saved result; open the workbook in a spreadsheet program and save it again, or "
                f"give --missing '{UNSAVED}' to count them as missing"
            )

    def infer(self) -> Any:
        """The values as booleans, dates, numbers or words, whichever most texts look like."""
        present = self._texts if self._present.all() else self._texts.filter(self._present)
        if self._conventions.scan and not (self._present | self._empty).all():
            # Whether NA is missing or a word must not depend on the batch.
            kinds = self._habits(TextColumn._kinds)
            if kinds["words"] >= kinds["others"]:
                return self._words()
            self._empty = ~self._present
        if self._empty.all():
            return np.full(len(self._codes), np.nan)
        if len(present) and all(is_among(x, TRUE + FALSE).all() for x in (present[:1], present)):
            return self._booleans()
        if not self._notable.any():
            return self._words()
        if self._prevails(dated := looks_like_date(self._texts)):
            dates = self._find_dates()
            is_varied = dated.sum() > _FEW
            return (
                self._dates(dates)
                if self._holds(dates.valid, "dates", is_varied)
                else self._words()
            )
        if self._conventions.are_ticks(present):
            self._warn(
                f"is read as categories, since {self._first(matches(self._texts, ','))} looks like "
                "a list of options; if it is a number, give --decimal , or else confirm with --text"
            )
            return self._words()
        is_numeric = self._prevails(looks_like_number(self._texts))
        if is_numeric and are_codes(present):
            self._warn_of_stray_zeros()
        elif is_numeric and self._holds(self._numerals.valid, "numbers"):
            if self._conventions.may_be_lists(present):
                self._warn(
                    f"has {self._first(matches(self._texts, ','))}, which is read as a decimal, "
                    "though the file also has decimal points; if it is a list of options, name the "
                    "column with --text, or else write a point"
                )
            return self._numbers()
        return self._words()

    def read_as(self, column: Column) -> Any:
        """The values as the kind that a model's column has, or an error that names a stray cell."""
        kinds = set(map(type, column.categories))
        if column.kind == "boolean":
            return self._booleans()
        if column.kind == "number" or (kinds and kinds <= {int, float}):
            return self._numbers(column)
        if column.kind == "date" or (kinds and all(issubclass(kind, date) for kind in kinds)):
            if calendar.is_named_like_date(self._name) and self._share(self._numerals.valid) == 1:
                numbers = self._numbers()
                if calendar.are_serials(numbers, is_known_date=True):
                    return calendar.from_serials(numbers)
            return self._dates(self._find_dates(), column)
        return self._match(column)

    def as_text(self) -> Any:
        """The texts as they are, but for padding."""
        return self._spread(self._texts)

    def _share(self, chosen: Mask) -> float:
        return self._counts[chosen & self._present].sum() / max(
            self._counts[self._present].sum(), 1
        )

    def _prevails(self, chosen: Mask) -> bool:
        """Whether these texts fill most of the rows, or are many and most of the distinct ones."""
        return self._share(chosen) > 0.5 or chosen.sum() > max(_FEW, self._present.sum() / 2)

    def _holds(self, valid: Mask, kind: str, looks_varied: bool = False) -> bool:
        """Whether this is a column of `kind`. A few other cells do not make it categories."""
        stray = self._present & ~valid
        if not stray.any():
            return True
        rare = self._share(stray) <= 0.1 or self._counts[stray].sum() == 1
        varied = valid.sum() > _FEW
        if rare and varied and len(pc.unique(self._texts.filter(stray))) <= _FEW:
            return True
        # One word among a few numbers is often a marker, where 5more or 3+ is a category.
        is_marker = stray.sum() == 1 and not matches(self._texts.filter(stray), r"\d").any()
        if varied or looks_varied or ((rare or (is_marker and valid.sum() > 2)) and valid.any()):
            self._warn(
                f"is read as categories, not {kind}, because of text such as {self._first(stray)}"
                "; correct it, name cells without a value with --missing, or confirm with --text"
            )
        return False

    def _warn_of_stray_zeros(self) -> None:
        """Codes are padded to a width. A rare 05 beside 5 is more likely a slip."""
        padded = matches(self._texts, CODE)
        widths = to_numpy(pc.utf8_length(self._texts))
        if 0 < self._share(padded) <= 0.1 and widths[self._present].min() < widths[padded].max():
            self._warn(
                f"is read as categories, not numbers, because of the leading zero in "
                f"{self._first(padded)}; remove such zeros, or confirm with --text"
            )

    def _require(self, valid: Mask, kind: str) -> None:
        """Refuse a text that is neither `valid` nor missing, and warn of unusual markers."""
        stray = self._present & ~valid
        if stray.any():
            row = self._conventions.rows_before + int(stray[self._codes].argmax()) + 1
            fix = (
                "if that is a spreadsheet's serial number, format the cells as dates and save again"
                if kind == "dates" and matches(self._texts.filter(stray), r"^\d{5}\b").all()
                else "correct it, or give --missing if it means no value "
                "(or, when fitting, --text if the column holds categories)"
            )
            raise SyllogError(
                f"column {self._name!r} should hold {kind} but has {self._first(stray)} in data "
                f"row {row}; {fix}"
            )
        self._warn_of_gaps(self._loose, kind)

    def _warn_of_gaps(self, gaps: Mask, kind: str) -> None:
        if gaps.any():
            name, example = self._name, self._first(gaps)

            def word(count: int) -> str:
                return (
                    f"column {name!r} has {count:,} cell(s) such as {example} among its {kind}, "
                    "which are read as missing"
                )

            warn(Notice(("gaps", name), word, int(self._counts[gaps].sum())))

    def _habits(self, of: Callable[["TextColumn"], Tally]) -> Tally:
        """What `of` finds in the whole column, of which this may be one batch."""
        conventions, name = self._conventions, self._name
        if conventions.scan is None:
            return of(self)
        if (name, of) not in conventions.habits:
            batches = (TextColumn(name, cells, conventions) for cells in conventions.scan(name))
            with quietly():
                conventions.habits[name, of] = reduce(add, map(of, batches))
        return conventions.habits[name, of]

    def _kinds(self) -> Counter[str]:
        others = looks_like_date(self._texts) | looks_like_number(self._texts)
        others |= is_among(self._texts, TRUE + FALSE)
        counts = self._counts * self._present
        return Counter(words=int(counts[~others].sum()), others=int(counts[others].sum()))

    def _number_habits(self) -> Habits:
        # A text that --missing names, such as -999 among percentages, is no number.
        return self._numerals.habits(self._counts * self._present)

    def _date_habits(self) -> Counter[str]:
        """For each order of day, month and year, whether it fails here."""
        dates = self._read_dates([])
        return Counter({*ORDERS} - {*dates.orders()} if dates.needs_order else ())

    @cached_property
    def _numerals(self) -> Numerals:
        return Numerals(self._texts)

    def _numbers(self, column: Column | None = None) -> NDArray[Any]:
        numerals, conventions = self._numerals, self._conventions
        if unit := numerals.unit:
            habits = self._habits(TextColumn._number_habits)
            if other := habits.clash(unit):
                raise SyllogError(
                    f"column {self._name!r} should hold numbers of one kind but has "
                    f"{shorten(other)} beside {shorten(habits.units[unit])}; write them alike "
                    "(or, when fitting, give --text if the column holds categories)"
                )
        self._require(numerals.valid, "numbers")
        values = numerals.values(
            lambda: (
                conventions.options.get("decimal")
                or conventions.decimal_mark(
                    self._name, self._habits(TextColumn._number_habits), column
                )
            )
        )
        # A column with decimals has -999.0 for -999.
        given = [text for text in conventions.options["missing"] or () if re.match(PLAIN, text)]
        kept = self._present & ~np.isin(values, [*map(float, given)])
        return narrow(np.where(kept, values, np.nan))[self._codes]

    def _read_dates(self, orders: list[str]) -> Dates:
        return Dates(pc.if_else(self._present, self._texts, None), orders)

    def _find_dates(self) -> Dates:
        given = self._conventions.options.get("date_order")
        dates = self._read_dates([given] if given else [])
        if given or not (dates.needs_order and self._conventions.scan):
            return dates
        failures = self._habits(TextColumn._date_habits)
        return self._read_dates([order for order in ORDERS if not failures[order]] or ["dmy"])

    def _dates(self, dates: Dates, column: Column | None = None) -> NDArray[np.datetime64]:
        values = dates.values(
            lambda at, orders: self._conventions.date_order(
                self._name, self._texts[at].as_py(), orders
            )
        )
        self._require(~np.isnat(values), "dates")
        if (short := dates.short_years).any():
            last_year = self._last_year(short & calendar.far_ahead(values), column)
            values = np.where(short, calendar.in_century(values, last_year), values)
        return values[self._codes]

    def _last_year(self, doubtful: Mask, column: Column | None) -> int:
        """The latest year that two digits stand for, or an error if a `doubtful` one needs it."""
        if given := self._conventions.options.get("last_year"):
            return given
        known = calendar.known_last_year(self._name, column)
        if known is None and doubtful.any():
            raise SyllogError(
                f"column {self._name!r} holds {self._first(doubtful)}, which could be in this "
                "century or the last; give the latest year that the file can hold, as in "
                f"--last-year {date.today().year}"
            )
        last = known or calendar.USUAL_LAST_YEAR
        self._warn(
            f"has two-digit years, which are read as {last - 99} to {last}; give --last-year to "
            "move that span, or --date-order ymd if the year comes first"
        )
        return last

    def _booleans(self) -> Any:
        self._require(is_among(self._texts, _TRUE + _FALSE), "true or false")
        values = is_among(self._texts, _TRUE).take(self._codes)
        if self._present.all():
            return values
        return pd.arrays.BooleanArray(values, ~self._present[self._codes])

    def _words(self) -> Any:
        """Texts that differ only in letter case all take the most common spelling."""
        lower = pc.utf8_lower(self._texts)
        if self._texts.equals(lower) or self._texts.equals(pc.utf8_upper(lower)):
            return self.as_text()
        groups = to_numpy(lower.dictionary_encode().indices)
        if groups.max() + 1 == len(groups):
            return self.as_text()
        spellings = to_numpy(self._texts.dictionary_encode().indices)
        by_use = np.argsort(-np.bincount(spellings, self._counts)[spellings], kind="stable")
        chosen = by_use[np.unique(groups[by_use], return_index=True)[1]][groups]
        changed = (spellings[chosen] != spellings) & ~self._empty
        if changed.any():
            self._warn(
                f"has categories that differ only in case, so {self._first(changed)} is read as "
                f"{self._texts[chosen[changed.argmax()]].as_py()!r}; keep them apart with --text"
            )
        return self._spread(self._texts.take(chosen))

    def _match(self, column: Column) -> Any:
        """Each text as the model spells it, if exactly one of its categories is like it."""
        exact = {str(category): category for category in column.categories}
        shared = Counter(map(category_key, exact))
        alike = {key: exact[text] for text in exact if shared[key := category_key(text)] == 1}
        # R and databases write a gap as NA or NULL.
        gaps = matches(self._texts, MARKER) & ~is_among(self._texts, [*exact]) & column.has_missing
        self._warn_of_gaps(gaps & ~self._empty, "categories")
        levels = [
            exact.get(raw, exact.get(text, None if empty else alike.get(category_key(text), text)))
            for raw, text, empty in zip(
                self._raw.to_pylist(), self._texts.to_pylist(), self._empty | gaps, strict=True
            )
        ]
        if any(isinstance(category, bool) for category in column.categories):
            return np.array(levels, dtype=object)[self._codes]  # A Categorical takes True for 1.
        return pd.Categorical(np.array(levels, dtype=object)).take(self._codes)

    def _spread(self, texts: pa.Array) -> Any:
        if texts is self._raw:  # Nothing needed tidying, so the cells need not be copied.
            if not self._empty.any():
                return self._cells.to_pandas()
            return with_gaps(self._cells, ~self._empty.take(self._codes)).to_pandas()
        texts = pc.if_else(self._empty, None, texts) if self._empty.any() else texts
        return (texts if len(texts) == len(self._codes) else texts.take(self._codes)).to_pandas()

    def _first(self, chosen: Mask) -> str:
        return shorten(self._texts[int(chosen.argmax())].as_py())

    def _warn(self, message: str) -> None:
        warn(f"column {self._name!r} {message}")


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, NDArray[Any]]:
    """The distinct texts in order of appearance, and each row's place among them.

    Where none of the first rows repeats, as among identifiers, every row is taken as distinct:
    finding the later repeats would cost more than it saves.
    """
    if len(pc.unique(cells.slice(0, _HEAD_ROWS))) == _HEAD_ROWS:
        return cells.combine_chunks(), np.arange(len(cells))
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.dictionary, to_numpy(encoded.indices)
