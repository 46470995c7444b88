"""Texts that hold a row's own values, made for whole columns at a time.

Python words each kind of case once, with a blank where a value goes. Arrow fills the blanks, once
for each distinct value.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from syllog.errors import quietly
from syllog.explain.cells import value_at
from syllog.explain.words import format_cell
from syllog.files import in_threads
from syllog.rules import DAY, Floats
from syllog.tables import Categories, Data, Numbers

Places = NDArray[np.intp]
# Which text each row gets, and for each part of a reason, such as its words or code, the texts.
Worded = tuple[NDArray[Any], Sequence[pa.Array]]
Item = TypeVar("Item")
Result = TypeVar("Result")

TEXT = pa.large_string()
_WORTH_THREADS = 50_000  # With fewer reasons than this, starting threads costs more than it saves.
_SECOND = 1e6  # In microseconds, the unit of date columns.
_FIRST_DAY, _LAST_DAY = -719_162 * DAY, 2_932_896 * DAY  # Python's dates span these.


def word_by_code(
    codes: NDArray[Any], word: Callable[[int, Places], Worded], n_parts: int = 1
) -> Worded:
    """Word the reasons of each code together. `word` gets a code and the rows that have it.

    `codes` is shaped (ranks, rows), with -1 for no reason. The places of the texts have that form.
    """
    order = np.argsort(codes, axis=None, kind="stable")  # For small integers, a radix sort.
    ends = np.searchsorted(codes.reshape(-1), np.arange(codes.max(initial=-1) + 2), sorter=order)
    used = np.flatnonzero(np.diff(ends)).tolist()
    entries = {code: order[ends[code] : ends[code + 1]] for code in used}

    def word_one(code: int) -> Worded:
        with quietly():  # The ranking has given the warnings.
            return word(code, entries[code] % codes.shape[1])

    worded = _map_work(word_one, used, codes.size)
    places, start = np.full(codes.size, -1, np.int32), 0
    for own, (which, parts) in zip(entries.values(), worded, strict=True):
        places[own] = start + which
        start += len(parts[0])
    columns = ([as_texts([]), *(parts[at] for _, parts in worded)] for at in range(n_parts))
    return places.reshape(codes.shape), [*map(pa.concat_arrays, columns)]


def texts_at(places: NDArray[Any], parts: Sequence[pa.Array]) -> list[pa.Array]:
    """For each rank of `places` in turn, a column of each part's texts."""
    ranks = [pa.array(own, mask=own < 0) for own in places]
    pairs = [(texts, own) for own in ranks for texts in parts]
    return _map_work(lambda pair: pair[0].take(pair[1]), pairs, places.size)


def _map_work(work: Callable[[Item], Result], items: Iterable[Item], size: int) -> list[Result]:
    """`work` on each item, on several threads if `size`, the number of reasons, is large."""
    return list(map(work, items) if size < _WORTH_THREADS else in_threads(work, items))


def distinct(parts: Iterable[NDArray[Any]]) -> tuple[Places, Places]:
    """A number for each row, shared by rows that agree in every part, and a row of each number."""
    which, count = np.zeros(0, np.intp), 0
    for part in parts:
        own, values = pd.factorize(part, use_na_sentinel=False)
        if count:
            own, values = pd.factorize(which * len(values) + own)
        which, count = own, len(values)
    examples = np.empty(count, np.intp)
    examples[which] = np.arange(len(which))
    return which, examples


def cells_of(data: Data) -> NDArray[Any]:
    """The array that tells a column's values apart."""
    return data.codes if isinstance(data, Categories) else data.values


def kinds_of(data: Data, special: Sequence[float]) -> NDArray[Any]:
    """0 for an ordinary value, 1 for a missing one, and 2 for a special code."""
    kinds = data.missing().astype(np.int8)
    if special and isinstance(data, Numbers):
        kinds[np.isin(data.values, special)] = 2
    return kinds


def as_texts(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(texts, TEXT)


def fill(forms: Sequence[Sequence[str]], which: Places, values: Sequence[pa.Array]) -> pa.Array:
    """For each row, the pieces of its form with its values between them.

    A form with fewer pieces than the values call for takes only the first values.
    """
    joined = []
    for at in range(max(map(len, forms))):
        has_piece = np.array([at < len(form) for form in forms])
        if at:
            value = values[at - 1]
            joined.append(value if has_piece.all() else pc.if_else(has_piece[which], value, ""))
        pieces = as_texts([form[at] if at < len(form) else "" for form in forms])
        joined.append(pieces[0] if at and len(pieces.unique()) == 1 else pieces.take(which))
    return pc.binary_join_element_wise(*joined, pa.scalar("", TEXT))


def spell_numbers(data: Numbers) -> pa.Array:
    """`format_cell` of every value. Arrow spells those on which it agrees with Python."""
    values = data.values.astype(np.float64, copy=False)
    texts, is_done = _spell_dates(values) if data.is_date else _spell_amounts(values)
    if is_done.all():
        return texts
    others = [format_cell(value_at(data, at)) for at in np.flatnonzero(~is_done).tolist()]
    return pc.replace_with_mask(texts, pa.array(~is_done), as_texts(others))


def _spell_amounts(values: Floats) -> tuple[pa.Array, NDArray[np.bool_]]:
    """Both write the shortest digits, but they turn to an exponent at different sizes."""
    sizes = np.abs(values)
    is_done = (sizes >= 1e-4) & (sizes < 1e10) | (sizes == 0)
    return pa.array(values + 0.0).cast(TEXT), is_done  # Adding 0 turns -0 into 0.


def _spell_dates(micros: Floats) -> tuple[pa.Array, NDArray[np.bool_]]:
    """A date for a midnight, and else a time, with a fraction of a second only if it has one."""
    is_done = (micros >= _FIRST_DAY) & (micros < _LAST_DAY) & (micros == np.rint(micros))
    whole = np.where(is_done, micros, 0).astype(np.int64)
    texts = pa.array(whole, pa.timestamp("us")).cast(TEXT)
    for unit, length in ((_SECOND, len("2024-01-31 12:00:00")), (DAY, len("2024-01-31"))):
        texts = pc.if_else(whole % int(unit) == 0, pc.utf8_slice_codeunits(texts, 0, length), texts)
    return pc.replace_substring(texts, " ", "T"), is_done
