"""How an exported query reads a column, whichever type the engine has given it.

An engine that loads a file picks types of its own: Yes and No become booleans, and 00501 becomes
501. The query reads such a value as the category that it was, or else stops with an error.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from syllog.rules import Reading, Sql, Step, Term, refuse_mixed

_TRUE, _FALSE = ("true", "t", "yes", "y", "on"), ("false", "f", "no", "n", "off")
_INTEGER = re.compile(r"\s*([-+]?\d{1,40})(\.0*)?\s*")
# Texts that an engine may store as a number, date, time or UUID, and then spell in another way.
_FIGURES = re.compile(
    r"(?i)(?=.*\d)([-+.,:/_\s\dtzex]|[ap]m|utc|[a-z]{3,9}(?=[-\s,]+\d{2}))+"
    r"|[-+]?(inf|infinity|nan)|[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}"
)
# For each dialect: the name of a value's type, a test for text, and a test for the types whose
# values have one spelling each (booleans, integers and text of a fixed width).
_TYPES = {
    "duckdb": (
        "TYPEOF({x})",
        "{type} SIMILAR TO 'VARCHAR|ENUM.*'",
        "{type} SIMILAR TO 'BOOLEAN|[A-Z]*INT(EGER)?'",
    ),
    "postgres": (
        "PG_TYPEOF(COALESCE({x}, NULL))::TEXT",  # COALESCE turns a domain into its base type.
        # An enum may have any name, so this lists what is not text.
        "{type} !~ '^(boolean|smallint|integer|bigint|character|real|numeric|money|date|interval"
        "|uuid|.* precision|.* zone)$'",
        "{type} IN ('boolean', 'smallint', 'integer', 'bigint', 'character')",
    ),
    "spark": (
        "TYPEOF({x})",
        "{type} RLIKE '^(string|varchar|char)'",
        "{type} RLIKE '^boolean$|^[a-z]*int$'",
    ),
    "sqlite": ("TYPEOF({x})", "{type} = 'text'", "{type} = 'integer'"),
}
# Under these collations, only equal texts are equal.
_EXACT = {"duckdb": "C", "postgres": '"C"', "spark": "UTF8_BINARY", "sqlite": "BINARY"}
# PostgreSQL and SQLite have no function that raises an error, but they quote a text that they
# cannot read. Joining the cell to it keeps PostgreSQL from trying that while it plans the query.
_FAIL = {
    "duckdb": "ERROR({message} || {text})",
    "postgres": "({message} || {text})::INT::{type}",
    "spark": "RAISE_ERROR({message} || {text})",
    "sqlite": "JSON_EXTRACT('{{}}', {message} || {text})",
}
# What syllog reads as missing among the numbers, dates and booleans of a file.
_GAPS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "\\n", "none", "?", "-", ".")
_ISO_DATE = "'[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"
_NEW_LINE = "\n      "


class ExportSql(Sql):
    """The spelling of a query that runs on a table whose types are not known."""

    def spell(
        self, outputs: Sequence[Term], taken: Iterable[str] = ()
    ) -> tuple[list[Step], list[str]]:
        self._tested = defaultdict(list)  # For each column, the values that the rules look for.
        for term in outputs[0].graph.needed(outputs):
            if term.op in ("in", "not in"):
                self._tested[term.operands[0].detail[0]].extend(term.detail)
        return super().spell(outputs, taken)

    def _read(self, cell: Term) -> str:
        name, reading = cell.detail
        refuse_mixed(name, reading, "SQL")
        words = [code for code in cell.missing_codes if isinstance(code, str)]
        if reading == "text":
            categories = cell.graph.domains[name].column.categories
            needed = [*map(str, self._tested[name]), *words]
            value = self._category(name, needed, [*map(str, categories), *needed])
            return self._exactly(self._unless(value, words))
        value = self._unless(self._typed(name, reading), cell.comparable_codes)
        if reading in ("boolean", "truth"):
            value = self._within_0_and_1(name, value)
        if words:
            is_code = f"{self._as_text(name)} IN ({', '.join(map(self.text, words))})"
            return f"CASE WHEN {is_code} THEN NULL ELSE {value} END"
        return value

    def _as_text(self, name: str) -> str:
        return f"CAST({self.column(name)} AS {self.text_type})"

    def _exactly(self, text: str) -> str:
        return f"{text} COLLATE {_EXACT[self.dialect]}"

    def _fail(self, name: str, message: str, result_type: str) -> str:
        """An expression that stops the query, with the message and then the cell."""
        return _FAIL[self.dialect].format(
            message=self.text(f"syllog: column {name} {message} "),
            text=self._as_text(name),
            type=result_type,
        )

    def _within_0_and_1(self, name: str, value: str) -> str:
        failure = self._fail(name, "must hold truth values from 0 to 1, not", self.double)
        return _NEW_LINE.join(
            [f"CASE WHEN ABS({value} - 0.5) > 0.5", f"THEN {failure}", f"ELSE {value} END"]
        )

    def _category(self, name: str, needed: Sequence[str], known: Sequence[str]) -> str:
        """The column as text, in the model's spelling of the `needed` categories."""
        x, text = self.column(name), self._as_text(name)
        # SQLite imports an empty cell as an empty text.
        as_it_is = f"NULLIF({text}, '')" if self.dialect == "sqlite" and "" not in known else text
        spellings = self._spellings(needed, known)
        if not spellings and not any(map(_FIGURES.fullmatch, needed)):
            return as_it_is
        type_of, is_text, is_exact = _TYPES[self.dialect]
        kind = type_of.format(x=x)
        lines = [f"CASE WHEN {x} IS NULL OR {is_text.format(type=kind)} THEN {as_it_is}"]
        # If 007 and 7 are both categories, the integer 7 has lost which of them it was.
        unclear = [self.text(stored) for stored, meant in spellings.items() if len(meant) > 1]
        is_clear = f" AND {text} NOT IN ({', '.join(unclear)})" if unclear else ""
        lines.append(
            f"WHEN {is_exact.format(type=kind)}{is_clear} THEN {self._restored(text, spellings)}"
        )
        message = "must be text, as its type has changed the spelling of"
        return _NEW_LINE.join([*lines, f"ELSE {self._fail(name, message, self.text_type)} END"])

    def _spellings(self, needed: Sequence[str], known: Sequence[str]) -> dict[str, list[str]]:
        """For each text that a needed category may be stored as, the categories that give it."""
        meant = defaultdict(list)
        for category in dict.fromkeys(known):
            meant[self._stored(category)].append(category)
        return {
            stored: meant[stored]
            for stored in map(self._stored, needed)
            if meant[stored] != [stored]
        }

    def _stored(self, category: str) -> str:
        """The text that a category becomes in a column of booleans, integers or CHAR(n)."""
        word = category.strip().lower()
        if word in _TRUE + _FALSE:
            is_true = word in _TRUE
            return str(int(is_true)) if self._has_no_booleans() else str(is_true).lower()
        if match := _INTEGER.fullmatch(category):
            return str(int(match[1]))
        return category.rstrip(" ") if self.dialect == "postgres" else category

    def _has_no_booleans(self) -> bool:
        return self.dialect == "sqlite"

    def _restored(self, text: str, spellings: dict[str, list[str]]) -> str:
        cases = [
            f"WHEN {self.text(stored)} THEN {self.text(meant[0])}"
            for stored, meant in spellings.items()
            if len(meant) == 1
        ]
        return f"CASE {text} {' '.join(cases)} ELSE {text} END" if cases else text

    def _typed(self, name: str, reading: Reading) -> str:
        """A column that the model does not read as text."""
        x, value = self.column(name), self.cell(name, reading)
        if self.dialect == "postgres" and reading == "number":  # A duration counts in seconds.
            is_duration = f"{_TYPES['postgres'][0].format(x=x)} = 'interval'"
            seconds = f"EXTRACT(EPOCH FROM {x}::TEXT::INTERVAL)::FLOAT8"
            return f"CASE WHEN {is_duration} THEN {seconds}{_NEW_LINE}ELSE {value} END"
        if self.dialect == "spark" and reading == "number":
            return _spark_number(x)
        if self.dialect != "sqlite":
            return value
        if reading == "any":
            return f"NULLIF({x}, '')"
        # Any SQLite column may hold text, which its casts and date functions take for 0 or NULL.
        word = f"LOWER(TRIM({x}))"
        if reading == "date":
            lines = [f"CASE WHEN {x} GLOB {_ISO_DATE} AND DATE({x}) NOT NULL THEN {value}"]
        else:
            lines = [f"CASE WHEN {x} = CAST({x} AS NUMERIC) THEN {value}"]
        if reading in ("boolean", "truth"):
            for number, words in enumerate([_FALSE, _TRUE]):
                lines.append(f"WHEN {word} IN ({', '.join(map(self.text, words))}) THEN {number}")
        gaps = ", ".join(map(self.text, _GAPS))
        expected = "dates such as 2024-01-31" if reading == "date" else "plain numbers"
        failure = self._fail(name, f"must hold {expected}, not", self.double)
        return _NEW_LINE.join([*lines, f"WHEN {word} NOT IN ({gaps}) THEN {failure} END"])


def _spark_number(x: str) -> str:
    """A column as a number, in which a duration counts in seconds.

    Spark checks every branch of a CASE against the column's type, and casts no interval to a float.
    So the column goes into a field that is named for its type, and the other field is NULL. Spark
    settles all this while it plans the query, and no row pays for it.
    """

    def field(test: str) -> str:
        is_it = f"TYPEOF({x}) {test} '^interval (day|hour|minute|second)'"
        return f"NAMED_STRUCT(IF({is_it}, 'a', 'b'), {x}, IF({is_it}, 'b', 'a'), NULL).a"

    seconds = f"CAST(CAST({field('RLIKE')} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6))"
    number = f"CAST({field('NOT RLIKE')} AS DOUBLE)"
    return f"NANVL(COALESCE({number},{_NEW_LINE}CAST({seconds} AS DOUBLE)), NULL)"
