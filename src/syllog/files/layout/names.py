"""Column names from a header of several rows, and from names that repeat."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from syllog.files.layout.headers import FIGURE, Row, holds_names
from syllog.tables import fold

# SurveyMonkey writes one of these under a question that has a single column.
_PLACEHOLDERS = ("Response", "Open-Ended Response")
_QUESTION_CODE = re.compile(r"(?i)Q(ID)?\d+([_.]\w+)*")
_IMPORT_ID = '{"ImportId"'  # Qualtrics's third row


def survey_header(rows: Sequence[Row]) -> tuple[list[str], int] | None:
    """If a survey's export starts with these rows, its names and how many rows its header takes."""
    if len(rows) < 3:
        return None
    first, second, *below = rows
    for at in (1, 2):
        if any(cell.startswith(_IMPORT_ID) for cell in rows[at]):
            return list(first), at + 1
    if _labels_options(first, second, below):
        return _joined(first, second), 2
    return (list(first), 2) if _restates(first, second, below) else None


def _labels_options(questions: Row, labels: Row, below: Sequence[Row]) -> bool:
    """Whether the second row names the options of questions that span several columns."""
    columns = list(zip(questions, [*questions[1:], "end"], labels, *below, strict=True))
    has_placeholder = has_ticks = False
    for question, following, label, *cells in columns:
        if question and following and FIGURE.fullmatch(label):
            return False  # Only an option can be a figure, so this is someone's answer.
        has_placeholder |= label in _PLACEHOLDERS and label not in cells
        # The column of an option holds its label where it was ticked, and nothing else.
        has_ticks |= not question and bool(label) and {*cells} == {label, ""}
    # Every respondent has an identifier, above which the row of labels is empty.
    has_gap = any(not label and all(cells) for _, _, label, *cells in columns)
    n_placeholders = sum(label in _PLACEHOLDERS for label in labels)
    return (has_placeholder and (has_gap or n_placeholders > 1)) or (has_ticks and has_gap)


def _joined(questions: Row, labels: Row) -> list[str]:
    names, question = [], ""
    for above, label in zip(questions, labels, strict=True):
        question = above or question
        is_option = label and label not in _PLACEHOLDERS
        names.append(": ".join(filter(None, (question, label))) if is_option else above)
    return names


def _restates(first: Row, second: Row, below: Sequence[Row]) -> bool:
    """Whether the second row has the wording of questions whose codes are above, or the reverse."""
    is_coded = sum(bool(_QUESTION_CODE.fullmatch(cell)) for cell in second) > 1
    is_asked = sum("?" in cell and " " in cell for cell in second) > 1
    is_worded = any("?" in cell for cell in first)
    if not (all(first) and all(second) and (is_coded if is_worded else is_asked)):
        return False
    # Rows of data may hold questions too, as a quiz does, but then not only the first.
    return holds_names(second, below) and not all(any("?" in x for x in row) for row in below)


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with _2, _3 and so on after each one that an earlier column has too."""
    taken, result = set(map(fold, names)), []
    numbers: dict[str, Iterator[int]] = {}
    for name in names:
        if name in numbers:
            candidates = (f"{name}_{number}" for number in numbers[name])
            result.append(next(each for each in candidates if fold(each) not in taken))
        else:
            numbers[name] = count(2)
            result.append(name)
    return result
