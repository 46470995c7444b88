"""Settling 1.234 and 01/02/2024 from the options or from the rest of the file."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from syllog.errors import SyllogError
from syllog.tables.dates import Dates, looks_like_date
from syllog.tables.numerals import Numerals
from syllog.tables.options import ReadOptions
from syllog.tables.strings import unpad

_SAMPLE_ROWS = 2000


class Conventions:
    """How one file writes numbers and dates. Other columns are consulted only when needed."""

    def __init__(self, table: pa.Table, separator: str | None, options: ReadOptions) -> None:
        self.options = options
        self._table = table
        self._separator = separator

    def decimal_mark(self, name: str, texts: pa.Array, numerals: Numerals) -> str:
        if given := self.options.get("decimal"):
            return given
        own = numerals.evidence()
        if len(own) == 1 and sum(own.values()) >= numerals.unclear.sum():
            return next(iter(own))
        marks = own.keys() | self._marks
        unclear = texts.filter(numerals.unclear).to_pylist()
        if not marks and self._separator != ";" and not any("," in text for text in unclear):
            return "."
        if len(marks) == 1:
            return marks.pop()
        raise SyllogError(
            f"column {name!r} holds {unclear[0]!r}, which could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )

    def date_order(self, name: str, example: str, possible: list[str]) -> str:
        if len(self._orders) == 1 and self._orders <= set(possible):
            return next(iter(self._orders))
        raise SyllogError(
            f"column {name!r} holds {example!r}, which could be more than one date; "
            f"give --date-order {' or '.join(possible)}"
        )

    @cached_property
    def _samples(self) -> list[pa.Array]:
        columns = self._table.slice(0, _SAMPLE_ROWS).columns
        return [unpad(pc.unique(c).drop_null()) for c in columns if c.type == pa.large_string()]

    @cached_property
    def _marks(self) -> set[str]:
        """Where commas separate cells, decimals have points."""
        marks = {"."} if self._separator == "," else set()
        for numerals in map(Numerals, self._samples):
            if 2 * numerals.valid.sum() > len(numerals.valid):
                marks.update(numerals.evidence())
        return marks

    @cached_property
    def _orders(self) -> set[str]:
        dated = [texts for texts in self._samples if looks_like_date(texts).any()]
        return {order for texts in dated for order in Dates(texts).evidence()}
