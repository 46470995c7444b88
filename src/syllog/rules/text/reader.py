"""A whole text as statements, a header and comments."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from pathlib import Path

from syllog.errors import SyllogError, did_you_mean
from syllog.files import decode_text
from syllog.rules import limits
from syllog.rules.header import Header, Margins
from syllog.rules.literals import format_name, format_value
from syllog.rules.normalise.checks import check_column, check_header, infer_header
from syllog.rules.statements import Implication, ScoreRule, Statement, at_line
from syllog.rules.text.header_text import FORMAT, read_column, read_target
from syllog.rules.text.headings import Comment, Headings
from syllog.rules.text.making_text import read_constraint, read_fit, read_reading, read_survival
from syllog.rules.text.parser import Directive, Implications, Item, Multiplied, Name, parse_line
from syllog.rules.text.record_text import read_record
from syllog.tables import Column

_NOT_TEXT = "this is not a plain text file; give a .rules file, saved as plain text in UTF-8"

_VERSIONS = [str(version) for version in range(1, FORMAT + 1)]

_LINE_BREAK = re.compile(r"\r\n?|[\v\x85\u2028\u2029]")
_SPACE = r"[^\S\n]"
_FILLED_LINE = re.compile(rf"^{_SPACE}*+.+", re.MULTILINE)
_STATEMENT = re.compile(rf"^{_SPACE}*+[^#@\s]", re.MULTILINE)
_COLUMN = re.compile(rf"^{_SPACE}*+@column\b", re.MULTILINE)
_VERSION = re.compile(rf"^{_SPACE}*+@syllog{_SPACE}+format{_SPACE}+([0-9]{{1,9}})\b", re.MULTILINE)
_CLOSING = re.compile(rf"^{_SPACE}*+@end\b", re.MULTILINE)
_PLAIN_TEXT = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|`(?:[^`\\\n]++|\\.)*+`?|#.*')
_COVERAGE = re.compile(
    r"(?:covers |(?P<mean>on average ))(?P<percent>[0-9]{1,3}(?:\.[0-9]{1,400})?)%"
    r"(?(mean) of the weight)\s*(?P<rest>.*)"
)


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a model file. Of one that is too large, no more than the limit is read."""
    with Path(path).open("rb") as file:
        data = file.read(limits.MAX_FILE_BYTES + 1)
    if len(data) > limits.MAX_FILE_BYTES:
        raise SyllogError(limits.TOO_LARGE)
    try:
        return decode_text(data)
    except SyllogError:  # That error suggests --encoding, an option that only tables have.
        raise SyllogError(_NOT_TEXT) from None


def read(text: str) -> tuple[list[Statement], Header | None, Margins, set[str] | None]:
    """Parse a model file, or statements alone. Their meaning is checked later.

    Last come the checksums of the @covers line, or None if there is no such line.
    """
    if len(text) > limits.MAX_FILE_BYTES:
        raise SyllogError(limits.TOO_LARGE)
    text = _LINE_BREAK.sub("\n", text.removeprefix("\ufeff"))
    _check_size(text)
    _check_envelope(text)
    document = _Document()
    for number, line in _filled_lines(text):
        item, comment = parse_line(line, number)
        with at_line(number):
            document.add(item, comment, number)
    if not document.started:
        raise SyllogError("there are no rules here: the text is empty or only comments")
    document.check_opened()
    headings = Headings(document.statements, document.columns, document.lines, document.version)
    bottom = [*document.bottom, *document.pending]
    margins = Margins(headings.drop(document.top), headings.drop(bottom))
    statements = [replace(x, comments=headings.drop(x.comments, x)) for x in document.statements]
    return statements, document.header(), margins, document.checksums


def _check_size(text: str) -> None:
    """Refuse a text that is over the limits. Counting is far quicker than parsing it would be."""
    for line, most, problem in (
        (_STATEMENT, limits.MAX_STATEMENTS, limits.TOO_MANY),
        (_COLUMN, limits.MAX_COLUMNS, limits.TOO_MANY_COLUMNS),
    ):
        if next(islice(line.finditer(text), most, None), None):
            raise SyllogError(problem)
    if sum(map(_PLAIN_TEXT.sub("", text).count, "&|^")) > limits.MAX_ALL_CONDITIONS:
        raise SyllogError(limits.TOO_LONG)


def _check_envelope(text: str) -> None:
    """Refuse a file that is cut short, too new or not plain text.

    The parser would fail on these too, but with an error that does not name the cause.
    """
    if "\0" in text or text.startswith("{\\rtf"):
        raise SyllogError(_NOT_TEXT)
    version = _VERSION.search(text)
    if version and int(version[1]) > FORMAT:
        raise SyllogError(
            f"this model file has format {version[1]}, and this syllog reads up to format "
            f"{FORMAT}; upgrade syllog"
        )
    if version and not _CLOSING.search(text):
        raise SyllogError(
            "the model file is truncated: its closing line, @end, is missing; copy it again, "
            "or put that line back if you deleted it"
        )
    last_line = text.rpartition("\n")[2]
    if last_line and "@syllog format ".startswith(last_line):
        raise SyllogError("the model file is truncated in its header; copy or save it again")


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    number, start = 1, 0
    for found in _FILLED_LINE.finditer(text):
        number += text.count("\n", start, found.start())
        start = found.start()
        yield number, found[0]


@dataclass
class _Document:
    """What has been read so far. A comment waits in `pending` for the line that it precedes."""

    statements: list[Statement] = field(default_factory=list)
    target: Header | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    making: dict[tuple[str, str], tuple[Directive, int]] = field(default_factory=dict)
    checksums: set[str] | None = None
    version: int = 1  # Text without a format line is read as format 1.
    top: list[str] = field(default_factory=list)
    bottom: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)  # Those that are not blank.
    opened: dict[str, int] = field(default_factory=dict)  # The line of each name after @open.
    started: bool = False
    ended: bool = False

    def add(self, item: Item | None, comment: str | None, line: int) -> None:
        self.lines.add(line)
        coverage = _COVERAGE.fullmatch(comment or "")
        if coverage and isinstance(item, ScoreRule):
            item = replace(item, coverage=float(Decimal(f"{coverage['percent']}e-2")))
            comment = coverage["rest"] or None
        if comment is not None:
            self.pending.append(Comment(comment, line) if item is None else comment)
        if item is None:
            return
        if self.ended:
            raise SyllogError("this comes after the closing line, @end; move it above that line")
        if isinstance(item, Directive):
            self._add_directive(item, line)
        elif isinstance(item, ScoreRule):
            self._add_statement(item, line)
        else:
            self._add_implications(item, line)
        self.started = True

    def check_opened(self) -> None:
        """A name after @open needs a rule. Otherwise a slip would hide an input, or do nothing."""
        heads = {x.head for x in self.statements if isinstance(x, Implication) and not x.only_opens}
        for name, line in self.opened.items():
            if name not in heads:
                hint = did_you_mean(name, heads) or "; an input is open already, so leave it out"
                with at_line(line):
                    raise SyllogError(f"@open names {name!r}, which is no rule's head{hint}")

    def _add_implications(self, item: Implications, line: int) -> None:
        for rule in item.rules:
            self._add_statement(rule, line)
            if item.declared:
                self.opened[rule.head] = line

    def _add_statement(self, statement: Statement, line: int) -> None:
        if len(self.statements) >= limits.MAX_STATEMENTS:
            raise SyllogError(limits.TOO_MANY)
        self.statements.append(replace(statement, comments=tuple(self.pending), line=line))
        self.pending = []

    def header(self) -> Header | None:
        rules = [rule for rule in self.statements if isinstance(rule, ScoreRule)]
        outputs = (output for rule in rules for output, _ in rule.weights)
        first = next(outputs, None)
        header = self.target or (
            Header(str(first), None, multiplied=isinstance(first, Multiplied))
            if isinstance(first, Name)
            else infer_header(rules)
        )
        if header is None:
            for kind in ["column"] if self.columns else [kind for kind, _ in self.making]:
                raise SyllogError(f"@{kind} lines need a @target line; add one or delete them")
            return None
        for rule in rules:
            with at_line(rule.line):
                _check_quotes(rule, header)
        for directive, line in self.making.values():
            with at_line(line):
                header = _with_making(header, directive)
        return replace(header, columns=tuple(self.columns.values()))

    def _add_directive(self, directive: Directive, line: int) -> None:
        match directive.kind:
            case "end":
                self.ended = True
                return
            case "format" if self.started or directive.subject not in _VERSIONS:
                raise SyllogError(f"expected `@syllog format {FORMAT}`, once, before all else")
            case "format":
                self.version = int(directive.subject)
            case "covers":
                self.checksums = {*(self.checksums or ()), *directive.subject.split()}
            case (
                "read"
                | "fit"
                | "constraint"
                | "survival"
                | "about"
                | "reason"
                | "training"
                | "shares"
            ):
                if (directive.kind, directive.subject) in self.making:
                    raise SyllogError(f"this repeats an earlier @{directive.kind} line; join them")
                if len(self.making) > 3 * limits.MAX_COLUMNS:
                    raise SyllogError(limits.TOO_MANY_COLUMNS)
                self.making[directive.kind, directive.subject] = directive, line
            case "target" if self.target is not None:
                raise SyllogError("a rule set has one @target line; delete the other")
            case "target":
                target = read_target(directive.subject, directive.attributes, self.version)
                self.target = check_header(target)
            case "column" if directive.subject in self.columns:
                raise SyllogError(f"{directive.subject!r} has a @column line already; keep one")
            case "column":
                column = check_column(read_column(directive.subject, directive.attributes))
                self.columns[column.name] = column
        (self.bottom if self.statements else self.top).extend(self.pending)
        self.pending = []


def _with_making(header: Header, directive: Directive) -> Header:
    if directive.kind == "survival":
        return check_header(read_survival(header, directive.subject, directive.attributes))
    if directive.kind in ("about", "reason", "training", "shares"):
        record = read_record(header.record, directive.kind, directive.subject, directive.attributes)
        return replace(header, record=record)
    if directive.kind == "constraint":
        return read_constraint(header, directive.subject, directive.attributes)
    return (read_reading if directive.kind == "read" else read_fit)(header, directive.attributes)


def _check_quotes(rule: ScoreRule, header: Header) -> None:
    for output, _ in rule.weights:
        if header.classes is None and not isinstance(output, Name):
            raise SyllogError(
                f"{format_value(output)} is a class label, but these rules predict a number; "
                f"write `to {format_name(header.target)}`"
            )
        if header.classes is not None and isinstance(output, Name):
            raise SyllogError(
                f"a class label goes in double quotes; write `to {format_value(output)}`"
            )
        if header.multiplied != isinstance(output, Multiplied):
            does, example = ("multiply", "*1.35") if header.multiplied else ("add", "+2")
            raise SyllogError(
                f"these rules {does}, and a model cannot both add and multiply; "
                f"write `{example} to {format_name(header.target)}`"
            )
