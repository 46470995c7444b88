"""Finding each row's strongest few pushes, without sorting the row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.rules import Floats


def strongest(pushes: Floats, n: int, least: float = 0.0) -> NDArray[Any]:
    """The places of each row's `n` largest pushes above `least`, and -1 where there are fewer.

    `pushes` is shaped (candidates, rows), and is overwritten. The result is shaped (ranks, rows),
    with no more ranks than there are candidates. Of equal pushes, the first comes first.

    The bits of positive floats have the order of the floats. So each push's last few bits are
    replaced by its place, and one quick `max` then tells both the largest push and whose it is.
    """
    count, n_rows = pushes.shape
    last_bits = (1 << count.bit_length()) - 1
    keys = np.ascontiguousarray(pushes).view(np.int64)
    keys |= last_bits
    keys -= np.arange(count)[:, None]
    floor = np.float64(least).view(np.int64) | last_bits
    places, rows = np.empty((min(n, count), n_rows), np.intp), np.arange(n_rows)
    for rank in range(len(places)):
        best = keys.max(axis=0)
        place = ~best & last_bits
        keys.reshape(-1)[place * n_rows + rows] = last_bits  # This is no push, in the first place.
        places[rank] = (place + 1) * (best > floor) - 1
    return places
