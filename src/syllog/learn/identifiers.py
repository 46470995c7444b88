"""Recognising columns that name a row instead of describing it."""

import re

import numpy as np

from syllog.tables import Categories, Numbers

_FEWEST_ROWS = 10  # fewer values are all different by chance
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|index|uuid))\W*$|[a-z]I[dD]$")


def why_identifier(name: str, data: Numbers | Categories) -> str | None:
    """What marks this column as an identifier, or None if nothing does."""
    if isinstance(data, Categories):
        counts = np.bincount(data.codes[data.codes >= 0])
        if counts.sum() >= _FEWEST_ROWS and (counts == 1).sum() >= 0.9 * counts.sum():
            return "nearly every row has its own value"
        return None
    if data.is_date or not _all_different_whole(data.values[:100]):
        return None
    values = data.values[~data.missing()]
    if len(values) < _FEWEST_ROWS or not _all_different_whole(values):
        return None
    if _ID_NAME.search(name):
        return "it is named like one, and no value repeats"
    steps = np.diff(np.sort(values.astype(np.int64)))
    # Independent draws from `places` values repeat about n² / (2 places) times. A counter never
    # repeats, even when its rows are shuffled or some are gone.
    places = steps.sum() // np.gcd.reduce(steps) + 1
    if places == len(values) or len(values) ** 2 / (2 * places) > 10:
        return "it counts the rows"
    return None


def _all_different_whole(values: np.ndarray) -> bool:
    present = values[~np.isnan(values)]
    whole = (np.abs(present) < 2.0**62).all() and (present == np.rint(present)).all()
    return bool(whole) and len(np.unique(present)) == len(present)
