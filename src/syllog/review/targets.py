"""What a file's target holds: gaps written as text, and whole numbers that are class codes."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.files import FALSE, MARKER, TRUE, is_gap
from syllog.learn import MAX_CLASSES

FEW_NUMBERS = 10  # a target with no more whole numbers than this is taken as classes
ROWS_PER_CODE = 5  # on average; fewer rows tell nothing of a value
# The guess looks at this much of a table at most, so that it takes far less time than the fit.
MOST_ROWS, MOST_COLUMNS, MOST_CATEGORIES = 20_000, 200, 30
# Neighbouring codes differ as much as any two (1), and neighbouring amounts hardly at all (0).
CODE_ROUGHNESS = 0.6
RAREST_COUNT, LARGEST_COUNT = 0.02, 100  # the share of the rows that the largest count has at most
_ANSWERS = {*TRUE, *FALSE, "yes", "no", "y", "n"}
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(class|code|category|label|type|cluster|segment|id)\W*$")
_AMOUNT_NAME = re.compile(
    r"(?i)(^|[\W_])(count|amount|price|cost|quantity|qty|total|score|age|(hour|day|month|year)s)\W*$"
)
_COUNT_NAME = re.compile(
    r"(?i)(^|[\W_])(n|nb|num|number|count|claims|claimnb|visits|events)(\W*$|[\W_]+of|_)"
)


def refuse_gap_markers(y: pd.Series) -> None:
    """A text such as NA in the target is a missing outcome, and is refused as an empty cell is.

    "none", "unknown" and "-" can name a class. They are gaps only beside yes and no, and other
    signs such as "?" only beside two real classes.
    """
    if y.dtype.kind in "biufM":
        return
    labels = [label for label in y.dropna().unique() if isinstance(label, str)]
    real = {label.lower() for label in labels if not is_gap(label)}
    gaps = [
        label
        for label in labels
        if re.match(MARKER, label)
        or (is_gap(label) and len(real) > 1 and (real <= _ANSWERS or re.search("[?.#(]", label)))
    ]
    if gaps:
        missing = (y.isin(gaps) | y.isna()).to_numpy()
        fix = "rename it" if real <= _ANSWERS else f"give --text {y.name}"
        raise SyllogError(
            f"the target {y.name!r} is missing (written {gaps[0]!r}) in {missing.sum()} of "
            f"{len(y)} rows, first in row {missing.argmax() + 1}; fill those rows in or remove "
            f"them, or {fix} if that is a class"
        )


def could_be_codes(y: pd.Series) -> bool:
    """Whether the target is a few whole numbers that repeat, which classes and amounts both are."""
    if y.dtype.kind not in "iuf":
        return False
    values = np.asarray(y.dropna().unique(), dtype=np.float64)
    most = max(FEW_NUMBERS, min(MAX_CLASSES, y.count() / 2))
    return len(values) <= most and bool((values == np.rint(values)).all())


def holds_classes(X: pd.DataFrame, y: pd.Series) -> bool:
    """Whether to learn the target as classes. Many whole numbers are, if their order means nothing.

    Rows with neighbouring amounts look alike, while rows with neighbouring codes differ as much as
    any others. A name such as "class" or "price" settles it first.
    """
    if y.dtype.kind not in "iuf":
        return True
    if not could_be_codes(y):
        return False
    if _holds_counts(y):
        return False
    if y.nunique() <= FEW_NUMBERS or _CODE_NAME.search(str(y.name)):
        return True
    if y.count() < ROWS_PER_CODE * y.nunique() or _AMOUNT_NAME.search(str(y.name)):
        return False
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y.notna()))[:MOST_ROWS]
    values, places = np.unique(y.iloc[rows].to_numpy(np.float64), return_inverse=True)
    if values[0] < 0 or (values[0] == 0 and (places == 0).mean() > 1 / 2):
        return False  # Codes have no sign, and mostly zeros is how sums of money look.
    X = X.iloc[rows, :MOST_COLUMNS]
    roughness = _roughness(X.select_dtypes("number"), places)
    # A price for each product differs from its neighbour as a code does. So categories count only
    # where the values are evenly spaced, as prices seldom are.
    if roughness is None and len(np.unique(np.diff(values))) <= 2:
        roughness = _roughness(X, places)
    return (roughness or 0) > CODE_ROUGHNESS


def _holds_counts(y: pd.Series) -> bool:
    """Whether a few whole numbers count events: by their name, or by how often each occurs.

    Counts start at 0, are commonest at or near it, and then thin out to a rare largest value.
    """
    if y.nunique() <= 2 or y.min() < 0 or y.max() > LARGEST_COUNT or _CODE_NAME.search(str(y.name)):
        return False
    if _COUNT_NAME.search(str(y.name)):
        return True
    rows = np.bincount(y.dropna().to_numpy(np.intp))
    peak = int(rows.argmax())
    away = np.diff(rows) * np.where(np.arange(len(rows) - 1) < peak, -1, 1)
    by_chance = 2 * np.sqrt(rows[1:] + rows[:-1])  # standard errors of a difference
    is_thinning = (away <= by_chance).all() and rows[-1] <= RAREST_COUNT * rows.sum()
    return bool(rows[0] and 2 * peak < len(rows) - 1 and is_thinning)


def _roughness(X: pd.DataFrame, places: NDArray[np.intp]) -> float | None:
    """How far the columns' means differ between neighbouring values, against between any two.

    What chance alone adds to a difference is taken off both. None if no column tells values apart.
    """
    counts = np.bincount(places)
    n_values, n_rows = len(counts), len(places)
    chance = 1 / counts[1:] + 1 / counts[:-1]
    near = far = 0.0
    for column in _as_numbers(X):
        means = np.bincount(places, column) / counts
        noise = ((column - means[places]) ** 2).sum() / (n_rows - n_values)
        between = counts @ (means - column.mean()) ** 2 / (n_values - 1)
        if between > 3 * noise + 1e-12:  # an F ratio that chance seldom reaches
            near += np.average(np.diff(means) ** 2 - noise * chance, weights=1 / chance)
            far += 2 * (between - noise) * (n_values - 1) / (n_rows - counts @ counts / n_rows)
    return near / far if far else None


def _as_numbers(X: pd.DataFrame) -> Iterator[NDArray[np.float64]]:
    """Each number column as ranks from 0 to 1, and each common category as 0 or 1."""
    for _, column in X.items():
        if column.dtype.kind in "iufM":
            yield column.rank(pct=True).fillna(0.5).to_numpy(np.float64)
        else:
            for category in column.value_counts().index[:MOST_CATEGORIES]:
                yield column.isin([category]).to_numpy(np.float64)
