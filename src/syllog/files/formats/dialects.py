"""Two habits of R's `write.table` and of database dumps, rewritten as standard CSV."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from syllog.files.layout.headers import holds_names

_SAMPLE_ROWS = 200
SPACED_HEADER = re.compile(r'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')


def lines_of(text: str) -> Iterator[str]:
    """The lines with their ends, found one at a time, since few of them are needed."""
    return (line[0] for line in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", text))


def double_quotes(text: str, separator: str) -> str:
    r"""The text with "" for each \" if some row is valid only with such escapes.

    The reader's own escape option cannot do this: it would also drop the backslashes of a path,
    which R does not escape, and break a standard cell that ends in one, such as "C:\".
    """
    if "\\" not in text or '\\"' not in text:
        return text
    between = re.escape(separator)

    def row(inside: str) -> str:
        cell = rf'(?: *+"(?:{inside})*+"|[^"{between}\r\n]*+)'
        return rf"{cell}(?:{between}{cell})*+(?:[\r\n]++|\Z)"

    standard, in_line = row(r'[^"]++|""'), row(r'[^"\r\n]++|""')
    escaped, other = row(r'[^"\\]++|\\[\s\S]'), r"[^\r\n]*+[\r\n]*+"
    # Standard rows of several lines come last, as a misread quote could pair with one far below.
    proofs = re.findall(f"{in_line}|({escaped})|{standard}|{other}", text)
    if not any('\\"' in each for each in proofs):
        return text
    rows = f"({escaped})|{standard}|{other}"
    return re.sub(rows, lambda found: _unescaped(found[0]) if found[1] else found[0], text)


def _unescaped(row: str) -> str:
    return re.sub(r"\\.", lambda pair: '""' if pair[0] == '\\"' else pair[0], row)


def has_row_names(text: str, separator: str) -> bool:
    """Whether each row starts with a name of its own, for which the header has no cell.

    An unquoted comma in every row would look the same. So the names must be in quotes, as the
    header is, or the separator must be one that values do not hold.
    """
    sample = islice(filter(None, csv.reader(lines_of(text), delimiter=separator)), _SAMPLE_ROWS)
    header, rows = next(sample), []
    for row in sample:
        if len(row) != len(header) + 1 or not row[0]:
            return False
        rows.append(row)
    is_quoted = all(line.startswith('"') for line in islice(lines_of(text), 2))
    return (
        len(header) > 1
        and (is_quoted or (separator != "," and len(rows) > 2))
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and not holds_names(["", *rows[0][1:]], rows[1:])  # A short title stands above names.
    )
