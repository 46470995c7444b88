"""Keeping a fit to the columns whose effect holds in each of the user's environments."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, warn
from syllog.learn.prepare.column_terms import bands_of, silent_environments
from syllog.learn.prepare.environments import unstable_columns
from syllog.tables import Categories, Column, Numbers, Table, conform, find_column

if TYPE_CHECKING:
    from syllog.learn.prepare.examples import Examples

_FEWEST_ROWS = 5  # in the largest environment; fewer means a date or an identifier was named
_REASONS_IN_A_WARNING = 3


def keep_to_stable(
    examples: "Examples", environments: str | Numbers | Categories, keep: Collection[str]
) -> "Examples":
    """The examples with their unstable columns left out.

    `environments` has a value for each row of the examples, or names one of their columns. That
    column is left out too, since new rows come from new environments. Those in `keep` stay.
    """
    table, left_out = examples.table, dict(examples.left_out)
    if isinstance(environments, str):
        name = find_column(table.names, environments)
        codes, labels = _numbered(table[name], name)
        if name not in keep:
            left_out.setdefault(name, "it tells each row's environment")
    else:
        codes, labels = _numbered(environments, "environments")
    if examples.classes is not None:
        _warn_if_classes_are_apart(codes, examples.y)
    found = unstable_columns(
        table,
        [name for name in examples.names if name not in left_out],
        examples.y,
        examples.weight,
        codes,
        classify=examples.classes is not None,
        labels=labels,
        design_effect=max(examples.design_effects.values(), default=1.0),
    )
    unstable = {name: reason for name, reason in found.items() if name not in keep}
    if unstable:
        listed = ", ".join(
            f"{name!r} ({reason})" if at < _REASONS_IN_A_WARNING else repr(name)
            for at, (name, reason) in enumerate(unstable.items())
        )
        warn(f"left out as unstable: {listed}; to use one anyway, name it in keep (--keep)")
    left_out |= unstable
    names = tuple(name for name in examples.names if name not in left_out)
    _warn_if_untested(table, [name for name in names if name not in keep], codes)
    return replace(examples, names=names, left_out=left_out, unstable=unstable)


def _warn_if_untested(table: Table, names: list[str], codes: NDArray[np.intp]) -> None:
    """A column that varies in one environment only stays, though nothing vouches for it."""
    present, codes = np.unique(codes, return_inverse=True)
    untested = [
        repr(name)
        for name in names
        if np.count_nonzero(~silent_environments(bands_of(table[name]), codes)) == 1 < len(present)
    ]
    if untested:
        more = len(untested) - _REASONS_IN_A_WARNING
        listed = ", ".join(untested[:_REASONS_IN_A_WARNING])
        listed += f" and {more} more" if more > 0 else ""
        warn(
            f"kept untested, as constant or empty in every environment but one: {listed}; "
            "drop any that may echo the outcome, and name the rest in keep (--keep)"
        )


def _warn_if_classes_are_apart(codes: NDArray[np.intp], y: NDArray[Any]) -> None:
    """An effect shows only where the class varies, and a comparison takes two such places."""
    pairs = np.unique(np.column_stack([codes, y]), axis=0)
    _, n_classes = np.unique(pairs[:, 0], return_counts=True)
    if len(n_classes) > 1 and np.count_nonzero(n_classes > 1) < 2:
        warn(
            "fewer than two environments hold more than one class, so no effect could be "
            "compared; give environments that each have rows of several classes"
        )


def _numbered(data: Numbers | Categories, name: str) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's environment as a code, and the text of each code."""
    if (missing := data.missing()).any():
        raise SyllogError(
            f"{name!r} is missing in {missing.sum()} of {len(missing)} rows, first in row "
            f"{missing.argmax() + 1}; give every row an environment"
        )
    values = conform(data, Column(name, "category"))
    assert isinstance(values, Categories)
    sizes = np.bincount(values.codes)
    if np.count_nonzero(sizes) == 1:
        warn(f"{name!r} has only one value, so no column was tested; give two environments or more")
    elif sizes.max() < _FEWEST_ROWS:
        raise SyllogError(
            f"no value of {name!r} has {_FEWEST_ROWS} rows, so no effect can be compared; "
            "give larger environments, such as years in place of days"
        )
    return values.codes.astype(np.intp), [str(level) for level in values.levels]
