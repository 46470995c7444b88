"""The model file as a report shows it."""

from decimal import Decimal

from syllog.explain import ColumnTests
from syllog.review.figures.bands import is_shown
from syllog.review.figures.sample import FEWEST_ROWS, Entities, Sample, n_holders
from syllog.rules import DAY
from syllog.tables import Categories, Column, Numbers, from_micros

ROUND_DIGITS = 3  # a number with more significant digits than this was not rounded


def model_text(sample: Sample) -> tuple[str, bool]:
    """The text, and whether it is whole.

    A file that was written by hand or in format 1 may describe its columns by values of single
    training rows. Then the page leaves the descriptions out.
    """
    text, reads = str(sample.rules), ColumnTests(sample.rules, sample.table)
    if not any(
        _may_hold_a_person(reads, x, sample.entities)
        for x in sample.header.columns
        if x.name in reads.tests
    ):
        return text, True
    return "\n".join(line for line in text.split("\n") if not line.startswith("@column")), False


def _may_hold_a_person(reads: ColumnTests, column: Column, entities: Entities) -> bool:
    """Whether most of its categories are rare in these rows, or its range ends at a rare value."""
    data = reads.data(column.name)
    if isinstance(data, Categories):
        shown = is_shown(reads, column.name, column.categories, entities)
        return 2 * sum(shown) < len(shown)
    assert isinstance(data, Numbers)
    return any(
        not _is_round(end, data.is_date) and n_holders(data.values == end, entities) < FEWEST_ROWS
        for end in (column.low, column.high)
        if end is not None
    )


def _is_round(value: float, is_date: bool) -> bool:
    if is_date:
        return 1 in (from_micros(value).day, from_micros(value + DAY).day)
    return len(Decimal(repr(value)).normalize().as_tuple().digits) <= ROUND_DIGITS
