import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syllog.rules import round_weight, shortest_between
from tests.rules.strategies import quick


@pytest.mark.parametrize(
    ("value", "rounded"), [(0.85049, 0.85), (-12_549, -12_500), (1.2345e-9, 1.23e-9), (-0.0, 0.0)]
)
def test_weights_round_to_significant_digits(value, rounded):
    assert repr(round_weight(value)) == repr(float(rounded))


@quick(200)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True), st.booleans())
def test_a_threshold_separates_any_two_floats(pair, adjacent):
    low, high = sorted(pair)
    high = math.nextafter(low, math.inf) if adjacent else high
    assert low <= shortest_between(low, high) < high


@quick(200)
@given(st.integers(-30_000, 30_000), st.integers(1, 30) | st.integers(1, 3000))
def test_a_threshold_is_the_shortest_and_then_the_most_central(low, gap):
    def rank(point):
        zeros = len(str(point)) - len(str(point).rstrip("0")) if point else math.inf
        return -zeros, abs(2 * (point - low) - gap)

    found = shortest_between(low / 1000, (low + gap) / 1000)
    assert found == round(found, 3)
    assert rank(round(found * 1000)) == min(map(rank, range(low, low + gap)))
