"""A whole text as statements, a header and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice

from syllog.errors import SyllogError
from syllog.rules import limits
from syllog.rules.checks import infer_header
from syllog.rules.header_text import FORMAT, read_column, read_target
from syllog.rules.literals import format_name, format_value
from syllog.rules.parser import Directive, Item, Name, parse_line
from syllog.rules.statements import Header, Margins, ScoreRule, Statement, at_line
from syllog.tables import Column

_LINE_BREAK = re.compile(r"\r\n?|\n")
_FILLED_LINE = re.compile(r"^[ \t]*+.+", re.MULTILINE)
_STATEMENT = re.compile(r"^[ \t]*+[^#@\s]", re.MULTILINE)
_VERSION = re.compile(r"^[ \t]*+@syllog[ \t]+format[ \t]+([0-9]{1,9})\b", re.MULTILINE)
_CLOSING = re.compile(r"^[ \t]*+@end\b", re.MULTILINE)
_COVERAGE = re.compile(r"covers ([0-9]{1,3}(?:\.[0-9]{1,400})?)%\s*(.*)")


def read(text: str) -> tuple[list[Statement], Header | None, Margins]:
    """Parse a model file, or statements alone. Their meaning is checked later."""
    if len(text) > limits.MAX_FILE_BYTES:
        raise SyllogError(limits.TOO_LARGE)
    text = _LINE_BREAK.sub("\n", text.removeprefix("\ufeff"))
    _check_envelope(text)
    document = _Document()
    for number, line in _filled_lines(text):
        item, comment = parse_line(line, number)
        with at_line(number):
            document.add(item, comment, number)
    if not document.started:
        raise SyllogError("there are no rules here: the text is empty or only comments")
    margins = Margins(tuple(document.top), tuple(document.pending))
    return document.statements, document.header(), margins


def _check_envelope(text: str) -> None:
    """Before any parsing, which a long, newer or cut file would fail late or obscurely."""
    if next(islice(_STATEMENT.finditer(text), limits.MAX_STATEMENTS, None), None):
        raise SyllogError(limits.TOO_MANY)
    version = _VERSION.search(text)
    if version and int(version[1]) > FORMAT:
        raise SyllogError(
            f"this model file has format {version[1]}, and this syllog reads up to format "
            f"{FORMAT}; upgrade syllog"
        )
    if version and not _CLOSING.search(text):
        raise SyllogError(
            "the model file is truncated: its closing line, @end, is missing; copy or save it again"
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
    columns: list[Column] = field(default_factory=list)
    top: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    started: bool = False
    ended: bool = False

    def add(self, item: Item | None, comment: str | None, line: int) -> None:
        coverage = _COVERAGE.fullmatch(comment or "")
        if coverage and isinstance(item, ScoreRule):
            item = replace(item, coverage=float(Decimal(f"{coverage[1]}e-2")))
            comment = coverage[2] or None
        if comment is not None:
            self.pending.append(comment)
        if item is None:
            return
        if self.ended:
            raise SyllogError("this comes after the closing line, @end; move it above that line")
        if isinstance(item, Directive):
            self._add_directive(item)
        else:
            self.statements.append(replace(item, comments=tuple(self.pending), line=line))
            self.pending = []
        self.started = True

    def header(self) -> Header | None:
        rules = [rule for rule in self.statements if isinstance(rule, ScoreRule)]
        outputs = (output for rule in rules for output, _ in rule.weights)
        first = next(outputs, None)
        header = self.target or (
            Header(str(first), None) if isinstance(first, Name) else infer_header(rules)
        )
        if header is None:
            if self.columns:
                raise SyllogError("@column lines need a @target line; add one or delete them")
            return None
        for rule in rules:
            with at_line(rule.line):
                _check_quotes(rule, header)
        return replace(header, columns=tuple(self.columns))

    def _add_directive(self, directive: Directive) -> None:
        match directive.kind:
            case "end":
                self.ended = True
                return
            case "format" if self.started or directive.subject != str(FORMAT):
                raise SyllogError(f"expected `@syllog format {FORMAT}`, once, before all else")
            case "target" if self.target is not None:
                raise SyllogError("a rule set has one @target line; delete the other")
            case "target":
                self.target = read_target(directive.subject, directive.attributes)
            case "column":
                self.columns.append(read_column(directive.subject, directive.attributes))
        self.top += self.pending
        self.pending = []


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
