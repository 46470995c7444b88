"""Plain SQL for the databases other than DuckDB, PostgreSQL, Spark and SQLite.

It uses CASE, arithmetic and a few functions that each maker documents. SQL Server and Oracle have
no boolean values, so a condition that gets a name of its own is stored as 0 or 1.
"""

import math
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from syllog.errors import SyllogError
from syllog.export.sql_cells import ExportSql
from syllog.rules import PREFIX, TESTS, Reading, Step, Term
from syllog.tables import Value


class Spelling(NamedTuple):
    """A dialect's types, and its expressions for the column `{x}`.

    `number` is NULL for NaN, `truth` also takes booleans, `micros` counts from 1970, and `exact`
    is a text that equals only the very same text.
    """

    double: str
    text: str
    number: str
    truth: str
    micros: str
    exact: str
    infinity: str = repr(sys.float_info.max)  # where no column can hold a larger number


def _by_text(text: str, number: str) -> str:
    """An expression for a truth, in a dialect that casts a boolean only to text."""
    cell = f"CAST({{x}} AS {text})"
    other = number.replace("{x}", cell)
    return f"CASE LOWER({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {other} END"


def _in_mysql(pattern: str, value: str, expected: str) -> str:
    """MySQL casts any text to a number or a date without an error, so the query looks first.

    It has no function that raises an error, but this one quotes a text that it cannot read.
    """
    failure = f"UUID_TO_BIN(CONCAT({{message}}, '{expected}, not ', {{x}}))"
    return (
        f"CASE WHEN CAST({{x}} AS CHAR) REGEXP '{pattern}' THEN {value} ELSE LENGTH({failure}) END"
    )


# Going through text gives a FLOAT the value that MySQL's clients see.
_MYSQL_NUMBER = _in_mysql(
    "^[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)?$", "CAST(CAST({x} AS CHAR) AS DOUBLE)", "plain numbers"
)
_MYSQL_MICROS = _in_mysql(
    "^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T][0-9:.]+)?$",
    "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x})",
    "dates",
)
_ORACLE_NUMBER = "NANVL(CAST({x} AS BINARY_DOUBLE), NULL)"
_ORACLE_MICROS = (
    "(TRUNC(CAST({x} AS DATE)) - DATE '1970-01-01') * 86400000000"
    " + EXTRACT(HOUR FROM CAST({x} AS TIMESTAMP)) * 3600000000"
    " + EXTRACT(MINUTE FROM CAST({x} AS TIMESTAMP)) * 60000000"
    " + EXTRACT(SECOND FROM CAST({x} AS TIMESTAMP)) * 1000000"
)
_BIGQUERY_NUMBER = "IF(IS_NAN(CAST({x} AS FLOAT64)), NULL, CAST({x} AS FLOAT64))"
_UNLESS_NAN = "NULLIF(CAST({x} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"

SPELLINGS = {
    "mysql": Spelling(
        "DOUBLE",
        "CHAR",
        _MYSQL_NUMBER,
        _MYSQL_NUMBER,
        _MYSQL_MICROS,
        "{x} COLLATE utf8mb4_0900_bin",
    ),
    "tsql": Spelling(
        "FLOAT",
        "NVARCHAR(4000)",
        "CAST({x} AS FLOAT)",
        "CAST({x} AS FLOAT)",
        "DATEDIFF_BIG(MICROSECOND, '1970-01-01', {x})",
        "{x} COLLATE Latin1_General_100_BIN2",
    ),
    "oracle": Spelling(
        "BINARY_DOUBLE",
        "VARCHAR2(4000)",
        _ORACLE_NUMBER,
        _ORACLE_NUMBER,
        _ORACLE_MICROS,
        "{x}",
        "BINARY_DOUBLE_INFINITY",
    ),
    "bigquery": Spelling(
        "FLOAT64",
        "STRING",
        _BIGQUERY_NUMBER,
        _by_text("STRING", _BIGQUERY_NUMBER),
        "UNIX_MICROS(CAST({x} AS TIMESTAMP))",
        "COLLATE({x}, '')",
        "CAST('inf' AS FLOAT64)",
    ),
    "snowflake": Spelling(
        "DOUBLE PRECISION",
        "VARCHAR",
        _UNLESS_NAN,
        _by_text("VARCHAR", _UNLESS_NAN),
        "DATE_PART(EPOCH_MICROSECOND, CAST({x} AS TIMESTAMP_NTZ))",
        "COLLATE({x}, 'utf8')",
        "CAST('inf' AS DOUBLE PRECISION)",
    ),
    "redshift": Spelling(
        "DOUBLE PRECISION",
        "VARCHAR(65535)",
        _UNLESS_NAN,
        _UNLESS_NAN,
        "DATEDIFF(MICROSECOND, '1970-01-01', CAST({x} AS TIMESTAMP))",
        "COLLATE({x}, 'case_sensitive')",
        "CAST('Infinity' AS DOUBLE PRECISION)",
    ),
}
_UNFIT_NAMES = {"oracle": '"', "bigquery": r"[`\\\r\n]", "mysql": r"\s$|[^\0-\uffff]"}
_NO_BOOLEANS = {"mysql", "tsql", "oracle"}


class PortableSql(ExportSql):
    """The spelling of one of the dialects in `SPELLINGS`."""

    def __init__(self, dialect: str, source: str | None) -> None:
        super().__init__(dialect, source)
        self._spelling = SPELLINGS[dialect]
        self.double, self.text_type = self._spelling.double, self._spelling.text
        self._conditions: set[str] = set()

    def spell(
        self, outputs: Sequence[Term], taken: Iterable[str] = ()
    ) -> tuple[list[Step], list[str]]:
        steps, texts = super().spell(outputs, taken)
        for step in steps:
            step |= {name: _as_number(x) for name, x in step.items() if x in self._conditions}
        return steps, texts

    def name(self, name: str) -> str:
        if self.dialect in _UNFIT_NAMES and re.search(_UNFIT_NAMES[self.dialect], name):
            raise SyllogError(f"{self.dialect} SQL cannot have the name {name!r}; rename it")
        return super().name(name)

    def text(self, text: str) -> str:
        if self.dialect == "tsql":  # It drops a backslash at the end of a line, even inside quotes.
            return " + ".join(
                f"N{x}" for x in map(super().text, re.split(r"(?<=\\)(?=[\r\n])", text))
            )
        if self.dialect == "mysql" and "\\" in text:  # Whether it escapes depends on a setting.
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return super().text(text)

    def number(self, number: float) -> str:
        if math.isinf(number):
            return ("-" if number < 0 else "") + self._spelling.infinity
        is_beyond_decimals = (
            self.dialect == "oracle" and number and abs(math.log10(abs(number))) > 99
        )
        return super().number(number) + ("d" if is_beyond_decimals else "")

    def label(self, label: Value) -> str:
        if isinstance(label, date):
            return self.text(str(label))
        is_bit = isinstance(label, bool) and self._has_no_booleans()
        return super().label(int(bool(label)) if is_bit else label)

    def cell(self, name: str, reading: Reading) -> str:
        x, spelling = self.column(name), self._spelling
        if reading == "any":
            return x
        if reading == "boolean" and self.dialect == "redshift":  # It casts no boolean to a float.
            x = f"CAST({x} AS INTEGER)"
        form = {"date": spelling.micros, "number": spelling.number}.get(reading, spelling.truth)
        value = form.format(x=x, message=self.text(f"syllog: column {name} must hold "))
        return f"CAST({value} AS {self.double})" if reading == "date" else value

    def _words(self, term: Term, parts: list[str]) -> str:
        parts = [
            f"{text} = 1" if operand.op in TESTS and re.fullmatch(rf"{PREFIX}\w+", text) else text
            for operand, text in zip(term.operands, parts, strict=True)
        ]
        if term.op == "not":
            words = f"{_as_number(parts[0])} = 0"
        elif term.op == "exp":  # Several of these engines stop when a number underflows.
            floor = max(term.detail, -708) if self.dialect == "tsql" else term.detail
            words = f"CASE WHEN {parts[0]} > {floor} THEN EXP({parts[0]}) ELSE 0 END"
        else:
            words = super()._words(term, parts)
        if term.op in TESTS:
            self._conditions.add(words)
        return words

    def _category(self, name: str, needed: Sequence[str], known: Sequence[str]) -> str:
        """The column as text, in the model's spelling of the `needed` categories.

        These dialects share no way to ask for a column's type, so the spelling alone has to tell.
        """
        return self._restored(self._as_text(name), self._spellings(needed, known))

    def _stored(self, category: str) -> str:
        """As in other dialects, except that a float also drops the zero at the end of 1.50."""
        is_decimal = re.fullmatch(r"-?\d+\.\d*[1-9]0+", category)
        return category.rstrip("0") if is_decimal else super()._stored(category)

    def _exactly(self, text: str) -> str:
        return self._spelling.exact.format(x=text)

    def _within_0_and_1(self, name: str, value: str) -> str:
        """The value without a check, because these dialects share no way to raise an error."""
        return value

    def _has_no_booleans(self) -> bool:
        return self.dialect in _NO_BOOLEANS


def _as_number(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"
