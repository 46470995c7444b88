"""Each row's time and whether the event ended it, checked and joined into one signed number.

A *signed time* is the time of an event, or minus the time of a censored row. As one column, it is
sorted, split and repeated with its row by the same code as any other target.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.learn.prepare.examples import as_numbers
from syllog.rules import Floats
from syllog.tables import Categories, Numbers, Table, as_table

_TINY = np.finfo(np.float64).tiny  # Zero has no sign, so this stands for a censored time of 0.
_HAPPENED = dict.fromkeys(["1", "1.0", "true", "yes", "y", "t"], 1.0)
_HAPPENED |= dict.fromkeys(["0", "0.0", "false", "no", "n", "f"], 0.0)
# Names that say the opposite of an event. Not so "cens" and "censor", which often mark the event.
_OPPOSITES = frozenset({"censored", "alive", "survived"})
_EXPECTED = (
    "y must have two columns, `time` and `event`; give a data frame, a dict or "
    "scikit-survival's structured array"
)


class FollowUp(NamedTuple):
    """Signed times, with the names of the two columns that they were made from."""

    signed: Floats
    time: str
    event: str


def follow_up(y: Any) -> FollowUp:
    """Read a table of two columns, which are told apart by name or else by what they hold."""
    if isinstance(y, FollowUp):
        return y
    if fields := getattr(getattr(y, "dtype", None), "names", None):
        y = {name: y[name] for name in fields}
    if not isinstance(y, Mapping) and len(getattr(y, "shape", ())) != 2:
        raise SyllogError(_EXPECTED)
    table = as_table(y)
    time, event = _roles(table)
    return signed_times(table, time, event)


def signed_times(table: Table, time: str, event: str) -> FollowUp:
    """Check these two columns of the table, and join them."""
    if event.casefold().removeprefix("is").strip("_ ") in _OPPOSITES:
        raise SyllogError(
            f"{event!r} seems to mark the rows without the event, which would turn the model "
            "round; give a column that is 1 where the event came, and name it after the event"
        )
    times, happened = as_numbers(table[time], time), _as_flags(table[event])
    if (times < 0).any():
        raise SyllogError(
            f"{time!r} is {times[times < 0][0]:g} in row {(times < 0).argmax() + 1}; "
            "a time is 0 or more, so correct or remove that row"
        )
    if np.isnan(happened).any():
        raise SyllogError(
            f"{event!r} is neither 1 nor 0 in row {np.isnan(happened).argmax() + 1}; write 1, true "
            "or yes where the event came, and 0, false or no where follow-up ended without it"
        )
    return FollowUp(np.where(happened == 1, times, -np.maximum(times, _TINY)), time, event)


def times_and_events(signed: Any) -> tuple[Floats, NDArray[np.bool_]]:
    """Signed times, taken apart again."""
    signed = np.asarray(signed, dtype=np.float64)
    return np.where(signed == -_TINY, 0.0, np.abs(signed)), signed >= 0


def refuse_outcome_among(table: Table, outcome: FollowUp) -> None:
    """Rules that could read a row's own time or event would look perfect and be useless."""
    times, happened = times_and_events(outcome.signed)
    for name, values in ((outcome.time, times), (outcome.event, happened)):
        if name in table:
            data = table[name]
            own = data.values if isinstance(data, Numbers) else _as_flags(data)
            if np.array_equal(own, values):
                raise SyllogError(f"X holds {name!r}, which is part of the outcome; drop it from X")


def _roles(table: Table) -> tuple[str, str]:
    """The names of the time and of the event."""
    if "time" in table and "event" in table:
        return "time", "event"
    if len(table.names) != 2:
        raise SyllogError(_EXPECTED)
    first, second = table.names
    if first == "time" or second == "event":
        return first, second
    if first == "event" or second == "time":
        return second, first
    # The event is the column that is more nearly all flags. A stray value then gets its own error.
    columns = table[first], table[second]
    strays = [(np.isnan(_as_flags(x)).sum(), isinstance(x, Numbers)) for x in columns]
    if strays[0] == strays[1]:
        raise SyllogError(_EXPECTED)
    return (first, second) if strays[0] > strays[1] else (second, first)


def _as_flags(data: Numbers | Categories) -> Floats:
    """1 for an event, 0 for a censored row, and NaN for anything else."""
    if isinstance(data, Numbers):
        return np.where(np.isin(data.values, (0, 1)), data.values, np.nan).astype(np.float64)
    flags = [_HAPPENED.get(str(level).strip().casefold(), np.nan) for level in data.levels]
    return np.array([*flags, np.nan])[data.codes]
