"""One column of text as numbers, dates, booleans or categories."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.errors import SyllogError, SyllogWarning
from syllog.tables.column import Column
from syllog.tables.conventions import Conventions
from syllog.tables.dates import ORDERS, Dates, looks_like_date
from syllog.tables.names import fold
from syllog.tables.numerals import EITHER_MARK, PLAIN, Numerals, agreed_unit
from syllog.tables.strings import Mask, is_among, matches, to_numpy, unpad
from syllog.tables.values import Value

# Missing in any column.
_NO_VALUE = ["", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# Missing among numbers, dates and booleans, but categories among other words.
_MARKERS = ["NA", "N/A", "NaN", "NaT", "null", "<NA>", "\\N"]
# The same, with a warning: some of these could also mean zero.
_LOOSE_MARKERS = ["?", "-", "--", "\u2013", "\u2014", ".", "n.a.", "none", "missing", "unknown"]
_TRUE, _FALSE = ["true", "t", "yes", "y", "1", "1.0"], ["false", "f", "no", "n", "0", "0.0"]
_NUMERIC = r"(?i)^\W*(\d[\d\We]*|inf|infinity)$"
_CODE = r"^0\d+$"
_LONG_CODE = r"^\d{16,}$"
# A column with no more distinct numbers than this may be categories such as 2, 3, 4, "5more".
_FEW = 10


def parse_column(
    name: str, cells: pa.ChunkedArray, conventions: Conventions, column: Column | None = None
) -> Any:
    """The cells as an array for pandas, typed as the model's `column` or else as they look."""
    is_usual = not conventions.options["missing"] and conventions.options.get("decimal") != ","
    if is_usual and (column is None or column.kind == "number"):
        numbers = _plain_numbers(cells, may_be_codes=column is None)
        if numbers is not None:
            return numbers
    text = TextColumn(name, cells, conventions)
    return text.infer() if column is None else text.read_as(column)


def _plain_numbers(cells: pa.ChunkedArray, may_be_codes: bool) -> NDArray[Any] | None:
    """A shortcut for the usual column of numbers, which needs none of the care below."""
    if not pc.min(pc.binary_length(cells)).as_py():
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    head = cells.slice(0, 1000).drop_null()
    if not len(head) or not matches(head, PLAIN).all():
        return None
    try:
        numbers = to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if (matches(head, r"\.") & ~matches(head, EITHER_MARK)).any():
        return _narrow(numbers)
    if pc.any(pc.match_substring(cells, ".")).as_py() or (np.abs(numbers) >= 1e15).any():
        return None
    if may_be_codes and matches(cells.filter(pc.starts_with(cells, "0")), _CODE).any():
        return None
    return _narrow(numbers)


def _narrow(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Whole numbers without gaps are integers, whether written 12 or 12.0."""
    whole = (numbers == np.rint(numbers)).all() and (np.abs(numbers) <= 2**53).all()
    return numbers.astype(np.int64) if whole else numbers


class TextColumn:
    """A column's distinct texts, on which all the work is done, and each row's place in them."""

    def __init__(self, name: str, cells: pa.ChunkedArray, conventions: Conventions) -> None:
        encoded = cells.fill_null("").dictionary_encode().combine_chunks()
        self._name = name
        self._conventions = conventions
        self._codes = to_numpy(encoded.indices)
        self._raw = encoded.dictionary
        self._texts = unpad(self._raw)
        self._counts = np.bincount(self._codes, minlength=len(self._texts))
        self._empty = is_among(self._texts, [*_NO_VALUE, *(conventions.options["missing"] or ())])
        self._loose = is_among(self._texts, _LOOSE_MARKERS) & ~self._empty
        self._present = ~(self._empty | self._loose | is_among(self._texts, _MARKERS))

    def infer(self) -> Any:
        present = self._texts.filter(self._present)
        if self._conventions.scan and not (self._present | self._empty).all():
            # Whether NA is missing or a word must not depend on the batch.
            kinds = self._habits(TextColumn._kinds)
            if kinds["words"] >= kinds["others"]:
                return self._words()
            self._empty = ~self._present
        if self._empty.all():
            return np.full(len(self._codes), np.nan)
        if len(present) and is_among(present, ["true", "false"]).all():
            return self._booleans()
        if self._share(looks_like_date(self._texts)) > 0.5:
            dates = self._find_dates()
            return self._dates(dates) if self._holds(dates.valid, "dates") else self._words()
        is_numeric = self._share(matches(self._texts, _NUMERIC)) > 0.5 and not _are_codes(present)
        if is_numeric and self._holds(self._numerals.valid, "numbers"):
            return self._numbers()
        return self._words()

    def read_as(self, column: Column) -> Any:
        kinds = set(map(type, column.categories))
        if column.kind == "boolean":
            return self._booleans()
        if column.kind == "number" or (kinds and kinds <= {int, float}):
            return self._numbers()
        if column.kind == "date" or (kinds and all(issubclass(kind, date) for kind in kinds)):
            return self._dates(self._find_dates())
        return self._match(column.categories)

    def as_text(self) -> Any:
        """The texts as they are, but for padding."""
        return self._spread(self._texts)

    def _share(self, chosen: Mask) -> float:
        return self._counts[chosen & self._present].sum() / max(
            self._counts[self._present].sum(), 1
        )

    def _holds(self, valid: Mask, kind: str) -> bool:
        """Whether this is a column of `kind`. A few other cells do not make it categories."""
        stray = self._present & ~valid
        if not stray.any():
            return True
        rare = self._share(stray) <= 0.1 or self._counts[stray].sum() == 1
        varied = valid.sum() > _FEW
        if rare and varied and stray.sum() <= _FEW:
            return True
        if (rare or varied) and valid.any():
            self._warn(
                f"is read as categories, not {kind}, because of text such as {self._first(stray)!r}"
                "; name cells without a value with --missing, or confirm with --text"
            )
        return False

    def _require(self, valid: Mask, kind: str) -> None:
        stray = self._present & ~valid
        if stray.any():
            row = self._conventions.rows_before + int(stray[self._codes].argmax()) + 1
            raise SyllogError(
                f"column {self._name!r} should hold {kind} but has {self._first(stray)!r} in data "
                f"row {row}; correct it, or give --missing if it means no value "
                "(or, when fitting, --text if the column holds categories)"
            )
        if self._loose.any():
            self._warn(
                f"has {self._counts[self._loose].sum()} cell(s) such as "
                f"{self._first(self._loose)!r} among its {kind}, which are read as missing"
            )

    def _habits(self, of: Callable[["TextColumn"], Counter[str]]) -> Counter[str]:
        """What `of` finds in the whole column, of which this may be one batch."""
        conventions, name = self._conventions, self._name
        if conventions.scan is None:
            return of(self)
        if (name, of) not in conventions.habits:
            total: Counter[str] = Counter()
            with warnings.catch_warnings(action="ignore", category=SyllogWarning):
                for cells in conventions.scan(name):
                    total.update(of(TextColumn(name, cells, conventions)))
            conventions.habits[name, of] = total
        return conventions.habits[name, of]

    def _kinds(self) -> Counter[str]:
        others = looks_like_date(self._texts) | matches(self._texts, _NUMERIC)
        others |= is_among(self._texts, ["true", "false"])
        counts = self._counts * self._present
        return Counter(words=int(counts[~others].sum()), others=int(counts[others].sum()))

    def _number_habits(self) -> Counter[str]:
        return self._numerals.habits(self._counts)

    def _date_habits(self) -> Counter[str]:
        """For each order of day, month and year, whether it fails here."""
        dates = self._read_dates([])
        return Counter({*ORDERS} - {*dates.orders()} if dates.needs_order else ())

    @cached_property
    def _numerals(self) -> Numerals:
        return Numerals(self._texts)

    def _numbers(self) -> NDArray[Any]:
        numerals, conventions = self._numerals, self._conventions
        self._require(numerals.valid, "numbers")
        if (
            numerals.unit
            and conventions.scan
            and not agreed_unit(self._habits(TextColumn._number_habits))
        ):
            self._require(~matches(self._texts, re.escape(numerals.unit)), "numbers")
        values = numerals.values(
            lambda: (
                conventions.options.get("decimal")
                or conventions.decimal_mark(self._name, self._habits(TextColumn._number_habits))
            )
        )
        return _narrow(np.where(self._present, values, np.nan))[self._codes]

    def _read_dates(self, orders: list[str]) -> Dates:
        return Dates(pc.if_else(self._present, self._texts, None), orders)

    def _find_dates(self) -> Dates:
        given = self._conventions.options.get("date_order")
        dates = self._read_dates([given] if given else [])
        if given or not (dates.needs_order and self._conventions.scan):
            return dates
        failures = self._habits(TextColumn._date_habits)
        return self._read_dates([order for order in ORDERS if not failures[order]] or ["dmy"])

    def _dates(self, dates: Dates) -> NDArray[np.datetime64]:
        values = dates.values(
            lambda at, orders: self._conventions.date_order(
                self._name, self._texts[at].as_py(), orders
            )
        )
        self._require(~np.isnat(values), "dates")
        if dates.has_short_years:
            self._warn("has two-digit years, which are read as 1969 to 2068")
        return values[self._codes]

    def _booleans(self) -> Any:
        self._require(is_among(self._texts, _TRUE + _FALSE), "true or false")
        values = is_among(self._texts, _TRUE)[self._codes]
        if self._present.all():
            return values
        return pd.arrays.BooleanArray(values, ~self._present[self._codes])

    def _words(self) -> Any:
        """Texts that differ only in letter case all take the most common spelling."""
        groups = to_numpy(pc.utf8_lower(self._texts).dictionary_encode().indices)
        if groups.max() + 1 == len(groups):
            return self.as_text()
        spellings = to_numpy(self._texts.dictionary_encode().indices)
        by_use = np.argsort(-np.bincount(spellings, self._counts)[spellings], kind="stable")
        chosen = by_use[np.unique(groups[by_use], return_index=True)[1]][groups]
        changed = (spellings[chosen] != spellings) & ~self._empty
        if changed.any():
            self._warn(
                f"has categories that differ only in case, so {self._first(changed)!r} is read as "
                f"{self._texts[chosen[changed.argmax()]].as_py()!r}; keep them apart with --text"
            )
        return self._spread(self._texts.take(chosen))

    def _match(self, categories: tuple[Value, ...]) -> Any:
        """Each text as the model spells it, if exactly one of its categories is like it."""
        exact = {str(category): category for category in categories}
        shared = Counter(map(_category_key, exact))
        alike = {key: exact[text] for text in exact if shared[key := _category_key(text)] == 1}
        levels = [
            exact.get(raw, exact.get(text, None if empty else alike.get(_category_key(text), text)))
            for raw, text, empty in zip(
                self._raw.to_pylist(), self._texts.to_pylist(), self._empty, strict=True
            )
        ]
        if any(isinstance(category, bool) for category in categories):
            return np.array(levels, dtype=object)[self._codes]  # A Categorical takes True for 1.
        return pd.Categorical(np.array(levels, dtype=object)).take(self._codes)

    def _spread(self, texts: pa.Array) -> Any:
        return pc.if_else(self._empty, None, texts).take(self._codes).to_pandas()

    def _first(self, chosen: Mask) -> str:
        text: str = self._texts[int(chosen.argmax())].as_py()
        return text if len(text) <= 60 else f"{text[:57]}..."

    def _warn(self, message: str) -> None:
        warnings.warn(f"column {self._name!r} {message}", SyllogWarning, stacklevel=2)


def _are_codes(texts: pa.Array) -> bool:
    """Whether digits name something: they have leading zeros, or more than a float can hold."""
    if matches(texts, _CODE).any():
        return not matches(texts, r"\d[.,]\d").any()
    return bool(matches(texts, _LONG_CODE).all())


def _category_key(text: str) -> str:
    """Spreadsheets turn the code 007 into 7, and pandas turns 7 into 7.0."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", fold(text))
