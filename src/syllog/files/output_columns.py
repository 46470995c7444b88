"""The columns that scoring adds, which are the same in a file and in every export."""

from collections.abc import Sequence
from itertools import count

from syllog.errors import warn
from syllog.tables import Value, fold

TOTAL_POINTS = "total_points"  # A scorecard adds this column after the probabilities.


def output_names(classes: Sequence[Value] | None) -> list[str]:
    """`prediction`, and `p_<class>` for each class. Of 1 and "1", the second gets a suffix."""
    names = ["prediction"]
    for label in classes or ():
        name = f"p_{str(label).lower() if isinstance(label, bool) else label}"
        while name in names:
            name += "_"
        names.append(name)
    return names


def output_labels(classes: Sequence[Value]) -> tuple[Value, ...]:
    """The classes as values of one column: text, if they are of several types."""
    return tuple(classes if len(set(map(type, classes))) == 1 else map(str, classes))


def free_names(names: Sequence[str], present: Sequence[str]) -> list[str]:
    """The names, all with the same number after them if one of them is `present` already."""
    taken = set(map(fold, present))
    clashes = [name for name in names if fold(name) in taken]
    if not clashes:
        return list(names)
    number = next(n for n in count(2) if taken.isdisjoint(fold(f"{x}_{n}") for x in names))
    warn(f"the input has a column {clashes[0]!r} already, so the new columns end in _{number}")
    return [f"{name}_{number}" for name in names]
