"""Finding a column that all but settles the target, as one recorded after the outcome does."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn import times_and_events
from syllog.tables import Categories, Numbers, Table

# The share of the target's variation that one column must account for. For two even classes, 0.8
# is a column that is right in 19 rows of 20. An amount is more often close to one honest column.
SETTLES_CLASS, SETTLES_NUMBER = 0.8, 0.95
FEWEST_PAIRS = 20  # Fewer neighbours may agree by chance.
MOST_ROWS = 100_000  # More would slow the sort and not change the answer.


def settling_columns(
    table: Table,
    names: Iterable[str],
    y: NDArray[Any],
    classify: bool,
    groups: NDArray[Any] | None = None,
) -> list[str]:
    """The columns among `names` of which each alone all but settles `y`.

    With the rows sorted by such a column, neighbours have nearly the same target. Their difference
    is compared with that of any two rows. Nothing is fitted, so a column with many values gains
    nothing by chance. Neighbours of one group do not count, since they agree for another reason.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))[:MOST_ROWS]
    if classify:
        shares = np.unique(y[rows], return_counts=True)[1] / len(rows)
        usual, needed = 1 - shares @ shares, SETTLES_CLASS
    else:
        usual, needed = 2 * y[rows].var(), SETTLES_NUMBER
    found = []
    for name in names:
        order = rows[np.argsort(_sort_keys(table[name], rng)[rows], kind="stable")]
        if groups is not None:
            order = order[np.append(True, groups[order[1:]] != groups[order[:-1]])]
        steps = np.diff(y[order].astype(np.float64))
        differences = steps != 0 if classify else steps**2
        if len(steps) >= FEWEST_PAIRS and differences.mean() < (1 - needed) * usual:
            found.append(name)
    return found


def settling_follow_up(
    table: Table,
    names: Iterable[str],
    signed: NDArray[Any],
    targets: tuple[str, str],
    groups: NDArray[Any] | None,
) -> tuple[str, ...]:
    """A notice for each column that all but settles the time or the event, which `targets` name."""
    parts, names = zip(targets, times_and_events(signed), (False, True), strict=True), [*names]
    return tuple(
        leak_notice(name, target)
        for target, y, classify in parts
        for name in settling_columns(table, names, y, classify, groups)
    )


def leak_notice(name: str, target: str) -> str:
    return (
        f"The column {name!r} alone all but settles {target!r}. If it is known only after the "
        "outcome, the score is too good: fit without it (--ignore)."
    )


def _sort_keys(data: Numbers | Categories, rng: np.random.Generator) -> NDArray[Any]:
    """Categories come in a random order, since their own may follow a file sorted by the target."""
    if isinstance(data, Numbers):
        return data.values
    return rng.permutation(len(data.levels) + 1)[data.codes]
