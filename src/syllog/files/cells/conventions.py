"""Settling 1.234 and 01/02/2024 from the options or from the rest of the file."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError, warn
from syllog.files.cells.dates import Dates, looks_like_date
from syllog.files.cells.markers import MARKER, NO_VALUE
from syllog.files.cells.numerals import Habits, Numerals, may_be_ticks
from syllog.files.cells.strings import matches, may_contain, unpad
from syllog.files.cells.words import Words
from syllog.files.options import ReadOptions
from syllog.tables import Column

SAMPLE_ROWS = 2000
_WHOLE_OR_PAIR = r"^(\d{1,9}|(0|[1-9]\d?),[1-9]\d?)$"


class Conventions:
    """How one file writes numbers and dates. Other columns are consulted only when needed.

    For a file that is read in batches, `scan` gives all the batches of a column again.
    """

    def __init__(
        self,
        table: pa.Table,
        separator: str | None,
        options: ReadOptions,
        scan: Callable[[str], Iterable[pa.ChunkedArray]] | None = None,
    ) -> None:
        self.options = options
        self.scan = scan
        self.rows_before = 0
        self.habits: dict[tuple[str, Hashable], Any] = {}
        self.words = Words()
        self._table = table
        self._separator = separator

    def decimal_mark(self, name: str, habits: Habits, column: Column | None) -> str:
        """The mark in a column with these habits, which a model may know as `column`."""
        own, unclear = list(habits.decimal_marks), habits.unclear_marks.total()
        if not unclear or (len(own) == 1 and habits.decimal_marks[own[0]] >= unclear):
            return own[0] if own else "."
        marks = {*own, *self._marks}
        if len(marks := marks or _by_range(habits, column)) == 1:
            return marks.pop()
        example = habits.example
        # 809 beside 50.994, and 1.200 €, are how thousands look.
        hints = habits.has_whole or any(habits.units)
        if not (marks or hints or habits.unclear_marks[","] or self._separator == ";"):
            warn(
                f"column {name!r} has three digits after each point, as in {example!r}, which are "
                "read as decimals; if they are thousands, give --decimal ,"
            )
            return "."
        raise SyllogError(
            f"column {name!r} holds {example!r}, which could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )

    def are_ticks(self, texts: pa.Array) -> bool:
        """Whether distinct texts such as 1,2 are lists of options, and not decimals.

        They are if one has two commas, or if the file's decimal mark is the point. A stray point,
        as in a version, can stand in a file with decimal commas. So unless commas also separate
        the cells, the lists must rise, as ticked options do and decimals do only by chance.
        """
        if not may_be_ticks(texts):
            return False
        if matches(texts, ",.*,").sum() > 1:
            return True
        if given := self.options.get("decimal"):
            return given == "."
        return (self._separator == "," or _rise(texts)) and self._shows_points

    def may_be_lists(self, texts: pa.Array) -> bool:
        """Whether numbers such as 0,2 could be pairs of options, in a file with decimal points."""
        if self.options.get("decimal") or not may_contain(texts, [b","]):
            return False
        are_pairs = matches(texts, ",").any() and matches(texts, _WHOLE_OR_PAIR).all()
        return bool(are_pairs) and _rise(texts) and self._shows_points

    def date_order(self, name: str, example: str, possible: list[str]) -> str:
        if len(self._orders) == 1 and self._orders <= set(possible):
            return next(iter(self._orders))
        raise SyllogError(
            f"column {name!r} holds {example!r}, which could be more than one date; "
            f"give --date-order {' or '.join(possible)}"
        )

    @cached_property
    def _samples(self) -> list[pa.Array]:
        columns = self._table.slice(0, SAMPLE_ROWS).columns
        return [unpad(pc.unique(c).drop_null()) for c in columns if c.type == pa.large_string()]

    @cached_property
    def _shown_marks(self) -> list[tuple[pa.Array, set[str]]]:
        """The texts of each column of numbers, with the decimal marks that they prove."""
        shown = []
        for texts in self._samples:
            texts = texts.filter(~matches(texts, f"{NO_VALUE}|{MARKER}"))
            if 2 * (numerals := Numerals(texts)).valid.sum() > len(texts):
                shown.append((texts, {*numerals.habits(np.ones(len(texts))).decimal_marks}))
        return shown

    @cached_property
    def _shows_points(self) -> bool:
        return any("." in marks for _, marks in self._shown_marks)

    @cached_property
    def _marks(self) -> set[str]:
        """Where commas separate cells, decimals have points."""
        proven = (marks for texts, marks in self._shown_marks if not self.are_ticks(texts))
        return ({"."} if self._separator == "," else set[str]()).union(*proven)

    @cached_property
    def _orders(self) -> set[str]:
        dated = [texts for texts in self._samples if looks_like_date(texts).any()]
        return {order for texts in dated for order in Dates(texts).evidence()}


def _rise(texts: pa.Array) -> bool:
    """Whether in each text the whole numbers between the commas rise."""
    lists = ([*map(int, text.split(","))] for text in pc.unique(texts).to_pylist())
    return all(each == sorted({*each}) for each in lists)


def _by_range(habits: Habits, column: Column | None) -> set[str]:
    """The decimal mark under which 1.234 or 1,234 is like the model's training values."""
    written = list(habits.unclear_marks)
    if column is None or column.low is None or column.high is None or len(written) > 1:
        return set()
    size = max(-column.low, column.high)
    if column.whole:
        return {".", ","} - {*written} if size >= 1000 else set()
    return {*written} if size < 100 else set()
