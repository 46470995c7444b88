"""The small whole numbers that best stand in for a model's weights."""

import numpy as np
from numpy.typing import NDArray

from syllog.rules import Floats

Whole = NDArray[np.int64]

STARTS = 40  # scales at which the weights are rounded, each to start one climb
GAIN = 1e-9  # A smaller improvement is rounding error, and would keep a climb from ending.


def best_points(weights: Floats, covariance: Floats, most: int) -> Whole:
    """Points from 0 to `most` whose total follows the sum of these positive weights best.

    `covariance` is that of the conditions, with rows counted by the loss's curvature. The scale of
    the total is free, so to second order the loss falls as the total's correlation with the sum
    rises. Rounding alone misses that one condition can make up for another which overlaps it. So
    from each rounding, one or two conditions gain or lose a point for as long as that helps.
    """
    pull, size = covariance @ weights, len(weights)
    steps = np.vstack(
        [np.zeros(size, dtype=np.int64), *(np.eye(size, dtype=np.int64) * [[[1]], [[-1]]])]
    )
    first, second = np.triu_indices(len(steps), 1)
    moves = steps[first] + steps[second]

    def likeness(points: Whole) -> Floats:
        """The squared correlation, for each row of points."""
        spread = ((points @ covariance) * points).sum(axis=-1) * (weights @ pull)
        return np.maximum(points @ pull, 0) ** 2 / np.maximum(spread, 1e-300)

    def climb(points: Whole) -> Whole:
        while True:
            near = np.clip(points + moves, 0, most)
            found = likeness(near)
            if found.max() <= likeness(points) + GAIN:
                return points
            points = near[found.argmax()]

    # Beyond `most`, the largest weights are clipped so that the smaller ones can be told apart.
    tops = np.linspace(1, 2 * most, STARTS)[:, None]
    starts = np.minimum(np.rint(tops * weights / weights.max()), most).astype(np.int64)
    ends = np.array([*map(climb, np.unique(starts, axis=0))])
    best = ends[likeness(ends).argmax()]
    return best // np.gcd.reduce(best)
