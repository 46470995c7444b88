"""Telling the headings that the printer wrote from the comments that a person did.

The printer writes headings afresh each time, so any that were kept as comments would pile up.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Self

from syllog.rules.formula import leaf_name
from syllog.rules.statements import ScoreRule, Statement, column_of, leaves_of
from syllog.rules.text.printer import format_heading


class Comment(str):
    """A comment that has a line to itself."""

    line: int

    def __new__(cls, text: str, line: int) -> Self:
        comment = super().__new__(cls, text)
        comment.line = line
        return comment


class Headings:
    """The headings of one text, whose `lines` are the numbers of those that are not blank."""

    def __init__(
        self,
        statements: Sequence[Statement],
        columns: Iterable[str],
        lines: Container[int],
        version: int,
    ) -> None:
        names = {None, *columns, *map(leaf_name, leaves_of(statements))}
        self._possible = set(map(format_heading, names)) if version > 1 else set()
        self._lines = lines

    def drop(self, comments: Iterable[str], below: Statement | None = None) -> tuple[str, ...]:
        """The comments, which precede this statement if there is one, without any heading."""
        rule = below if isinstance(below, ScoreRule) and below.condition is not None else None
        own = rule and format_heading(column_of(rule))
        return tuple(str(x) for x in comments if x != own and not self._is_stray(x, rule))

    def _is_stray(self, comment: str, rule: ScoreRule | None) -> bool:
        """Whether this is a heading whose rules were edited to read other columns, or deleted."""
        if not isinstance(comment, Comment) or comment not in self._possible:
            return False
        follows_blank = comment.line > 1 and comment.line - 1 not in self._lines
        return follows_blank and (rule is not None or comment.line + 1 not in self._lines)
