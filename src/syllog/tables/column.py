"""What a model knows of a column, and holding new data to it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError
from syllog.tables.coarse import MIN_HOLDERS, round_range, round_spread
from syllog.tables.names import category_key
from syllog.tables.values import Categories, Data, Numbers, Value, from_micros, to_micros

Kind = Literal["number", "date", "category", "boolean"]

_EXPECTED = {"number": "numbers", "date": "dates", "boolean": "true or false"}

SHORT_SCALE = 10  # rare categories, which an ordered column may list as the steps of its scale


@dataclass(frozen=True)
class Column:
    """What a model file's header says of a column.

    For dates, `low`, `high` and `spread` are in microseconds, and `whole` means whole days.
    `unlisted` is the share of the training rows, rounded up, whose category is too rare to list.
    """

    name: str
    kind: Kind
    categories: tuple[Value, ...] = ()
    ordered: bool = False
    low: float | None = None
    high: float | None = None
    spread: float | None = None
    whole: bool = False
    has_missing: bool = False
    special: tuple[float, ...] = ()
    unlisted: float = 0.0


def describe(
    name: str,
    data: Data,
    *,
    needed: Iterable[Value] = (),
    weight: NDArray[Any] | None = None,
    groups: NDArray[np.intp] | None = None,
    private: bool = True,
) -> Column:
    """Summarise training data, without any value that only a few rows hold.

    Parameters
    ----------
    name, data
        The column's name and its values.
    needed
        Categories to list however few rows hold them, because a rule names them. Ordered
        categories are all listed, since a comparison needs each one's place.
    weight
        In a table of counts, the number of rows that each row stands for.
    groups
        Each row's entity, numbered from 0. The rows of one entity then count as one holder.
    private
        False lists every category and gives the exact range. That is for a target's classes,
        and for a description that is never saved.

    Returns
    -------
    Column
        Its range is that of the finite values, rounded outwards.
    """
    has_missing = bool(data.missing().any())
    if isinstance(data, Numbers):
        return _describe_numbers(name, data, has_missing, weight, groups, private)
    if data.levels and all(isinstance(level, bool) for level in data.levels):
        return Column(name, "boolean", has_missing=has_missing)
    listed, unlisted = data.used_levels(), 0.0
    common, rare = _common_levels(data, needed, weight, groups) if private else (listed, 0.0)
    # An order lists all its categories. Many rare ones are no scale, and may be names or addresses.
    ordered = data.ordered and len(listed) - len(common) <= max(len(common), SHORT_SCALE)
    if not ordered:
        listed, unlisted = sorted(common, key=_sort_key), rare
    return Column(
        name, "category", tuple(listed), ordered, has_missing=has_missing, unlisted=unlisted
    )


def count_holders(
    codes: NDArray[Any], n_codes: int, groups: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """How many rows hold each code, or how many entities where those are known.

    Parameters
    ----------
    codes
        A code from 0 up for each row. A negative one is missing, and is not counted.
    n_codes
        The length of the result.
    groups
        Each row's entity, numbered from 0.
    """
    held = codes[codes >= 0].astype(np.intp)
    if groups is not None and len(held):
        held = np.unique(groups[codes >= 0] * n_codes + held) % n_codes
    return np.bincount(held, minlength=n_codes)


def conform(data: Data, column: Column) -> Data:
    """`data` as the column's kind, or an error that names the column and a value that is not.

    Categories keep their own levels, which may include some that the model has not seen.
    """
    if column.kind == "category":
        data = data if isinstance(data, Categories) else _as_categories(data)
        _check_text(data, column)
        return data
    if column.kind == "boolean":
        return _as_booleans(data if isinstance(data, Categories) else _as_categories(data), column)
    is_date = column.kind == "date"
    if isinstance(data, Numbers) and data.is_date == is_date:
        return data
    return _as_numbers(data if isinstance(data, Categories) else _as_categories(data), column)


def _common_levels(
    data: Categories,
    needed: Iterable[Value],
    weight: NDArray[Any] | None,
    groups: NDArray[np.intp] | None,
) -> tuple[list[Value], float]:
    """The levels to list, and the share of the rows that hold another, rounded up to 1%."""
    places = data.codes.astype(np.intp) + 1  # Missing values come first.
    counts = np.bincount(places, weight, minlength=len(data.levels) + 1)
    is_used = np.bincount(places, minlength=len(counts))[1:] > 0
    wanted = set(needed)
    is_needed = np.array([level in wanted for level in data.levels], dtype=bool)
    holders = counts[1:] if groups is None else count_holders(data.codes, len(data.levels), groups)
    is_listed = is_used & (is_needed | (holders >= MIN_HOLDERS))
    listed = [data.levels[code] for code in np.flatnonzero(is_listed)]
    if not (is_used & ~is_listed).any():
        return listed, 0.0
    percent = math.ceil(100 * counts[1:][~is_listed].sum() / (counts.sum() or 1))
    return listed, min(max(percent, 1), 100) / 100


def _describe_numbers(
    name: str,
    data: Numbers,
    has_missing: bool,
    weight: NDArray[Any] | None,
    groups: NDArray[np.intp] | None,
    private: bool,
) -> Column:
    kind: Kind = "date" if data.is_date else "number"
    is_finite = np.isfinite(data.values)
    finite = data.values[is_finite].astype(np.float64, copy=False)
    if not len(finite):
        return Column(name, kind, has_missing=has_missing)
    counts = None if weight is None or not weight[is_finite].any() else weight[is_finite]
    low, high = float(finite.min()), float(finite.max())
    # Scaled first, so that the squares of very large or small values stay finite.
    scale = max(abs(low), abs(high)) or 1.0
    scaled = finite / scale
    variance = np.average((scaled - np.average(scaled, weights=counts)) ** 2, weights=counts)
    spread = math.sqrt(variance) * scale
    unit = 86_400e6 if data.is_date else 1.0
    whole = bool((finite / unit == np.rint(finite / unit)).all())
    if private:

        def count(rows: NDArray[np.bool_]) -> float:
            if groups is not None:
                return len(np.unique(groups[is_finite][rows]))
            return float(rows.sum() if counts is None else counts[rows].sum())

        holders, n_rows = (count(finite == low), count(finite == high)), count(finite >= low)
        spread = round_spread(spread / unit, (high - low) / unit, n_rows) * unit
        low, high = round_range(
            low, high, whole=whole, is_date=data.is_date, holders=holders, n_rows=n_rows
        )
    return Column(
        name, kind, low=low, high=high, spread=spread, whole=whole, has_missing=has_missing
    )


def _sort_key(value: Value) -> tuple[int, float | str]:
    if isinstance(value, str):
        return 2, value
    return (1, to_micros(value)) if isinstance(value, date) else (0, value)


def _as_categories(data: Numbers) -> Categories:
    """Whole floats become integers: a gap turns a column of integer codes into floats."""
    distinct, codes = np.unique(data.values, return_inverse=True)
    codes[data.missing()] = -1
    present = distinct[~np.isnan(distinct)].tolist()
    if data.is_date:
        return Categories(codes, tuple(map(from_micros, present)))
    return Categories(codes, tuple(int(v) if float(v).is_integer() else v for v in present))


def _check_text(data: Categories, column: Column) -> None:
    """A file that holds only the code 10001 reads as numbers, which would all count as unseen."""
    if str in map(type, data.levels) or set(map(type, column.categories)) != {str}:
        return
    texts = {category_key(str(category)): category for category in column.categories}
    for level in data.used_levels():
        if (key := category_key(str(level))) in texts:
            raise SyllogError(
                f"column {column.name!r} holds {level} where the model has the text "
                f"{texts[key]!r}; convert it, or use read_table(path, rules.header.columns)"
            )


def _as_booleans(data: Categories, column: Column) -> Categories:
    if data.levels == (False, True):
        return Categories(data.codes, (False, True))
    for level in data.used_levels():
        if level not in (False, True):
            raise _wrong_kind(column, level)
    lookup = np.array([*(level == 1 for level in data.levels), -1], dtype=np.int8)
    return Categories(lookup[data.codes], (False, True))


def _as_numbers(data: Categories, column: Column) -> Numbers:
    is_date = column.kind == "date"
    numbers: dict[Value, float] = {}
    for level in data.used_levels():
        if isinstance(level, str) or isinstance(level, date) != is_date:
            raise _wrong_kind(column, level)
        numbers[level] = to_micros(level) if isinstance(level, date) else level
    lookup = np.array([*(numbers.get(level, np.nan) for level in data.levels), np.nan])
    return Numbers(lookup[data.codes], is_date)


def _wrong_kind(column: Column, value: Value) -> SyllogError:
    shown = f"the text {value!r}" if isinstance(value, str) else str(value)
    return SyllogError(
        f"column {column.name!r} holds {shown} where the model expects "
        f"{_EXPECTED[column.kind]}; convert the value or leave it empty, or use "
        "read_table(path, rules.header.columns)"
    )
