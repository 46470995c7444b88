"""Recognising columns that name a row instead of describing it."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.tables import Categories, Numbers

FEWEST_ROWS = 10  # fewer values are all different by chance
NEARLY_ALL = 0.9
_ID = re.compile(r"(?i:(^|[\W_])(id|key|uuid))\W*$|[a-z]I[dD]$")
_NUMBERED = re.compile(r"(?i:(^|[\W_])(no|nr|num|number)|^index)\W*$|[a-z](No|Number)$")


def why_identifier(name: str, data: Numbers | Categories) -> str | None:
    """What marks this column as an identifier, or None if nothing does."""
    if isinstance(data, Numbers) and (data.is_date or not _whole(data.values[:100])):
        return None
    present = data.take(~data.missing())
    if isinstance(present, Categories):
        counts = np.bincount(present.codes)
        distinct = np.flatnonzero(counts)
    elif _whole(present.values):
        distinct = np.unique(present.values).astype(np.int64)
    else:
        return None
    n = len(present)
    if n < FEWEST_ROWS:
        return None
    nearly_unique = len(distinct) >= NEARLY_ALL * n
    if _ID.search(name) and (nearly_unique or len(distinct) > max(n / 10, 20)):
        return "it is named like one, and has many values"
    if isinstance(present, Categories):
        return (
            "nearly every row has its own value" if (counts == 1).sum() >= NEARLY_ALL * n else None
        )
    if nearly_unique and _NUMBERED.search(name):
        return "it is named like one, and has many values"
    return "it counts the rows" if nearly_unique and _is_counter(distinct, n) else None


def _is_counter(distinct: NDArray[np.int64], n: int) -> bool:
    """Independent draws repeat; a counter hardly does, even shuffled or with rows gone."""
    steps = np.diff(distinct)
    places = int(steps.sum() // np.gcd.reduce(steps)) + 1
    by_chance = n + places * np.expm1(-n / places)  # the fewest repeats that any draw expects
    return bool(places == n == len(distinct) or by_chance > 8 + 3 * (n - len(distinct)))


def _whole(values: NDArray[Any]) -> bool:
    present = values[~np.isnan(values)]
    return bool((np.abs(present) < 2.0**62).all() and (present == np.rint(present)).all())
