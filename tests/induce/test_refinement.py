import numpy as np
import pytest

from syllog.induce.polishing import Polisher
from syllog.induce.wording import simplified
from syllog.learn.search.conditions import NO_TOP, Interval, Subset

TABLE = np.random.default_rng(0).choice(np.array([-1, 1], dtype=np.int8), (10, 301))
POSITIVE = (TABLE[0] > 0) & (TABLE[1] < 0) | (TABLE[2] > 0) & (TABLE[3] > 0) & (TABLE[4] > 0)
TRUE = {(0, 11), (2, 3, 4)}


@pytest.mark.parametrize(
    ("start", "offers"),
    [
        ([(0, 5, 11), (2, 3, 4)], []),
        ([(0, 11), (2, 3, 7)], []),
        ([(0, 11), (2, 3)], []),
        ([(0, 11), (2, 3, 4), (0, 6, 11)], []),
        ([(0, 11)], [(5, 6), (2, 3, 9)]),
    ],
    ids=["prunes", "swaps", "adds a literal", "drops a clause", "takes an offer"],
)
def test_polishing_repairs_a_rule(start, offers):
    assert set(Polisher(TABLE, POSITIVE).polish(start, offers)) == TRUE


def test_polishing_does_not_fit_noise():
    noisy = POSITIVE ^ (np.random.default_rng(1).random(301) < 0.1)
    assert set(Polisher(TABLE, noisy).polish(TRUE, [(5, 6, 7), (8, 9)])) == TRUE


def test_simplifying_drops_only_impossible_repeated_and_absorbed_clauses():
    above_2, above_5 = Interval(0, 2, NO_TOP, False), Interval(0, 5, NO_TOP, False)
    a, a_or_b = Subset(1, 0b010), Subset(1, 0b110)
    wide, other = (above_2, a_or_b), (Interval(0, 0, 1, False), a)
    impossible = [(Subset(1, 0),), (Interval(0, 0, 0, False),)]
    assert simplified([(above_5, a), wide, other, wide, *impossible]) == [wide, other]
