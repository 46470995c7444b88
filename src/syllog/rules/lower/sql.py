"""Terms as SQL expressions that mean what the rules mean. sqlglot quotes every name and text.

A test that meets a NULL is NULL, which AND, OR and CASE take as false. Only NOT needs care.
"""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from fractions import Fraction

from sqlglot import exp

from syllog.errors import SyllogError
from syllog.rules.domains import Reading
from syllog.rules.literals import as_number
from syllog.rules.lower.terms import (
    Step,
    Term,
    refuse_characters,
    refuse_mixed,
    spell,
)
from syllog.tables import Value, from_micros, to_micros

PREFIX = "syllog_"

_TYPES = {"postgres": ("DOUBLE PRECISION", "TEXT"), "spark": ("DOUBLE", "STRING")}
# Microseconds since 1970, whatever the session's time zone. A time without a zone is in UTC.
_MICROS = {
    "duckdb": "EPOCH_US({x})",
    "postgres": "EXTRACT(EPOCH FROM {x}) * 1000000",
    # Spark's cast to TIMESTAMP_NTZ would drop the zone from a text that has one.
    "spark": "CASE WHEN TYPEOF({x}) = 'timestamp' OR CAST({x} AS STRING) RLIKE ':.*[-+A-Z]' "
    "THEN UNIX_MICROS(CAST({x} AS TIMESTAMP)) ELSE "
    "CAST(CAST({x} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01' AS DECIMAL(20, 6)) * 1000000 END",
    # SQLite's dates are ISO text, and its date functions round to the millisecond.
    "sqlite": "STRFTIME('%s', SUBSTR({x}, 1, 19) || LTRIM(SUBSTR({x}, 20), '.0123456789')) "
    "* 1000000 + CASE SUBSTR({x}, 20, 1) WHEN '.' THEN ROUND(SUBSTR({x}, 20) * 1e6) ELSE 0 END",
}
# PostgreSQL's numbers go through text, because that is how its clients get them: a REAL reads as
# 4.8, where a direct cast gives 4.80000019. It casts no boolean to a float.
_POSTGRES_NUMBER = "{x}::TEXT"
_POSTGRES_TRUTH = (
    "CASE WHEN {x}::TEXT ~* '^(t|true|y|yes|f|false|n|no)$' THEN {x}::TEXT::BOOLEAN::INT "
    "ELSE {x}::TEXT::FLOAT8 END"
)
_UNLESS_NAN = (
    "CASE WHEN LOWER(CAST({typeof}({x}) AS {text})) IN ('float', 'double', 'real', "
    "'double precision') AND LOWER(CAST({x} AS {text})) IN ('nan', '-nan') THEN NULL ELSE {x} END"
)
_TEMPLATES = {
    "false": "1 = 0",
    "missing": "{} IS NULL",
    "not": "NOT COALESCE({}, FALSE)",
    "if": "CASE WHEN {} THEN {} ELSE {} END",
    "exp": "EXP({})",
}
_OPERATORS = {"and": " AND ", "or": " OR ", "==": " = ", "!=": " <> "}


class Sql:
    """The spelling of one dialect: duckdb, postgres, spark or sqlite.

    `source`, if given, is the table's alias, which goes before each of its columns.
    """

    def __init__(self, dialect: str, source: str | None = None) -> None:
        self.dialect = dialect
        self._source = f"{source}." if source else ""
        self.double, self.text_type = _TYPES.get(dialect, ("DOUBLE", "TEXT"))

    def spell(
        self, outputs: Sequence[Term], taken: Iterable[str] = ()
    ) -> tuple[list[Step], list[str]]:
        """The steps and the outputs' expressions in this dialect, as `terms.spell` gives them.

        The names of the steps' expressions need no quotes.
        """
        return spell(outputs, self._words, PREFIX, taken)

    def name(self, name: str) -> str:
        """The name of a column or a table, in the dialect's quotes."""
        refuse_characters(name, "SQL")
        is_long = self.dialect == "postgres" and len(name.encode()) > 63
        if not name or is_long or (self.dialect == "spark" and "${" in name):
            raise SyllogError(f"{self.dialect} SQL cannot have the name {name!r}; rename it")
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def text(self, text: str) -> str:
        """A literal that the engine reads as exactly this text."""
        refuse_characters(text, "SQL")
        # Spark fills in ${variables} even inside quotes.
        parts = re.split(r"(?<=\$)(?=\{)", text) if self.dialect == "spark" else [text]
        return " || ".join(exp.Literal.string(part).sql(self.dialect) for part in parts)

    def number(self, number: float) -> str:
        """A literal that the engine reads as exactly this float64."""
        # Most engines convert a bare 0 or 1 for free. Spark's analyser spends a pass on that, so it
        # gets a float.
        if number in (0, 1) and self.dialect != "spark":
            return str(int(number))
        digits = repr(float(number)).removesuffix(".0")
        if self.dialect == "sqlite" and not _reads_safely(number):
            if math.isinf(number):
                return digits.replace("inf", "9e999")
            power = max(math.frexp(number)[1] - 53, -1074)
            return f"({int(math.ldexp(number, -power))} * POWER(2, {power}) /* {digits} */)"
        if math.isinf(number):
            return f"CAST('{digits.replace('inf', 'Infinity')}' AS {self.double})"
        if self.dialect == "postgres":
            return f"{digits}::FLOAT8"
        return digits if "e" in digits else f"{digits}e0"  # Without an exponent it is a decimal.

    def value(self, value: Value) -> str:
        """What a `cell` equals where its column holds this value."""
        if isinstance(value, str):
            return self.text(value)
        number = self.number(as_number(value))
        return f"{number} /* {value.isoformat()} */" if isinstance(value, date) else number

    def column(self, name: str) -> str:
        return self._source + self.name(name)

    def cell(self, name: str, reading: Reading) -> str:
        """A column as text, or as a float64 that is NULL where it was NaN."""
        x = self.column(name)
        refuse_mixed(name, reading, "SQL")
        if reading == "text":
            return f"CAST({x} AS {self.text_type})"
        if reading == "any":
            typeof = "PG_TYPEOF" if self.dialect == "postgres" else "TYPEOF"
            return _UNLESS_NAN.format(x=x, typeof=typeof, text=self.text_type)
        if reading == "date":
            return f"CAST({_MICROS[self.dialect].format(x=x)} AS {self.double})"
        if self.dialect == "sqlite":  # It stores NaN as NULL.
            return f"CAST({x} AS REAL)"
        if self.dialect == "postgres":
            x = (_POSTGRES_NUMBER if reading == "number" else _POSTGRES_TRUTH).format(x=x)
        return f"NULLIF(CAST({x} AS {self.double}), CAST('NaN' AS {self.double}))"

    def label(self, label: Value) -> str:
        """A class label as a literal of its own type."""
        if isinstance(label, date):
            moment = from_micros(to_micros(label))
            kind = "TIMESTAMP" if isinstance(label, datetime) else "DATE"
            if self.dialect == "spark" and kind == "TIMESTAMP":
                kind = "TIMESTAMP_NTZ"
            return f"'{moment}'" if self.dialect == "sqlite" else f"CAST('{moment}' AS {kind})"
        return str(label).upper() if isinstance(label, int) else self.value(label)

    def _read(self, cell: Term) -> str:
        """The column of a `cell` term, with NULL for the model's missing codes."""
        return self._unless(self.cell(*cell.detail), cell.comparable_codes)

    def _unless(self, value: str, codes: Iterable[Value]) -> str:
        for code in codes:
            value = f"NULLIF({value}, {self.value(code)})"
        return value

    def _words(self, term: Term, parts: list[str]) -> str:
        match term.op:
            case "cell":
                return self._read(term)
            case "constant":
                return self.value(term.detail)
            case "in" | "not in":
                return f"{parts[0]} {term.op.upper()} ({', '.join(map(self.value, term.detail))})"
            case "max" | "min":
                standard = "GREATEST" if term.op == "max" else "LEAST"
                function = term.op.upper() if self.dialect == "sqlite" else standard
                return f"{function}({', '.join(parts)})"
            case "exp" if self.dialect == "postgres":
                return f"CASE WHEN {parts[0]} > {term.detail} THEN EXP({parts[0]}) ELSE 0 END"
            case "first":
                *labels, last = map(self.label, term.detail)
                pairs = zip(parts, labels, strict=True)
                return f"CASE {' '.join(f'WHEN {x} THEN {y}' for x, y in pairs)} ELSE {last} END"
            case "+" if sum(map(len, parts)) > 80:
                return "\n      + ".join(parts)
            case op if op in _TEMPLATES:
                return _TEMPLATES[op].format(*parts)
        return _OPERATORS.get(term.op, f" {term.op} ").join(parts)


def _reads_safely(number: float) -> bool:
    """Whether SQLite reads the number's shortest decimal as this very float.

    It rounds twice, so it can miss a decimal that lies nearly midway between two floats.
    """
    if not 1e-10 < abs(number) < 1e18:
        return False
    return abs(Fraction(repr(float(number))) - Fraction(number)) < 0.499 * math.ulp(number)


def with_steps(source: str, steps: Sequence[Step], fence: str = "") -> tuple[str, str]:
    """A WITH clause that adds each step's columns to `source`, and the name of its last table."""
    tables = []
    for number, step in enumerate(steps, 1):
        rest = f",\n    *\n  FROM {source}" if source else ""  # Of equal names, the first counts.
        source = f"{PREFIX}step_{number}"
        tables.append(f"{source} AS (\n  SELECT\n    {aliased(step)}{rest}{fence}\n)")
    return f"WITH {', '.join(tables)}\n" if tables else "", source


def aliased(step: Step) -> str:
    return ",\n    ".join(f"{text} AS {name}" for name, text in step.items())
