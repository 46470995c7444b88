"""Keeping a few extreme values of a number to predict from writing the rules.

Under squared error, any rule that happens to gather two large claims looks proved. So the
search sees such values clipped. The final weights are fitted to the values as they are.
"""

from dataclasses import replace

import numpy as np

from syllog.errors import warn
from syllog.learn.objectives.task import Task
from syllog.rules import Floats

STRAY = 10  # times as far from the median as the third farthest value, or as the next nearer one
MOST_STRAYS = 8  # A code such as 9999 is seldom there only once.
HEAVY = 8.0  # kurtosis; a normal distribution has 3
NOISY = 0.15  # of the variance; a fit that leaves less has explained the tail, which is then signal
CLIPPED_SHARE = 0.01  # at most, so that clipping leaves the ordinary rows alone
CLIPPED_AT = 4.0  # standard deviations


def without_strays(y: Floats) -> Floats:
    """Pull in a handful of values that lie far beyond all others."""
    if len(y) < 20:
        return y
    middle = np.median(y)
    distance = np.abs(y / 2 - middle / 2)  # halved, so that it cannot overflow
    count = min(MOST_STRAYS, max(len(y) // 50, 2)) + 1
    farthest = np.sort(np.partition(distance, -count)[-count:])[::-1]
    gaps = np.flatnonzero((farthest[1:] > 0) & (farthest[:-1] / STRAY > farthest[1:]))
    reach = float(farthest[max(gaps.max(initial=0) + 1, 2)]) * STRAY
    if not 0 < reach < distance.max():
        return y
    return np.clip(y, middle - 2 * reach, middle + 2 * reach)


def warn_of_strays(y: Floats, target: str) -> None:
    """Such a value may be a slip of the keyboard, and only the user can tell."""
    excess = np.abs(y / 2 - without_strays(y) / 2)
    if excess.any():
        warn(
            f"{target!r} holds {y[excess.argmax()]:g}, far beyond its other values, and the "
            "weights count it in full; correct that value if it is a mistake"
        )


def has_heavy_tail(task: Task) -> bool:
    return _kurtosis(task.targets[0]) > HEAVY


def is_mostly_noise(task: Task, held_out: Floats) -> bool:
    """Whether scores that never saw their rows miss so much that the tail is no signal."""
    return bool((task.targets - held_out).var() > NOISY * task.targets.var())


def tamed(task: Task, scores: Floats) -> tuple[Task, float]:
    """Clip what these scores do not explain.

    Also returns the rows that a rule then needs, so that its mean is about normal.
    """
    noise = task.targets - scores
    least = np.quantile(np.abs(noise), 1 - CLIPPED_SHARE)
    for _ in range(5):
        bound = max(least, CLIPPED_AT * noise.std())
        noise = np.clip(noise, -bound, bound)
    return replace(task, targets=scores + noise), 2 * _kurtosis(noise[0])


def _kurtosis(values: Floats) -> float:
    squares = (values - values.mean()) ** 2
    return float(squares @ squares * len(values) / (squares.sum() ** 2 + 1e-300))
