import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from syllog.learn.prepare.effect_models import Rows
from syllog.learn.prepare.environments import unstable_columns
from syllog.tables import as_table

both_tasks = pytest.mark.parametrize("classify", [True, False])


def unstable(X, y, site, classify=True, weight=None, **options):
    table = as_table(X)
    weight = np.ones(len(y)) if weight is None else weight
    outcome = np.asarray(y, dtype=np.intp if classify else float)
    return unstable_columns(table, table.names, outcome, weight, site, classify=classify, **options)


def observed(rng, score, classify):
    if classify:
        return rng.random(len(score)) < expit(score)
    return score + rng.standard_normal(len(score))


def causes(rng, n_rows, n_sites=2):
    """Columns that act alike everywhere, though their values and the base rate differ by site."""
    site = rng.integers(n_sites, size=n_rows)
    X = pd.DataFrame(
        {
            "dose": rng.standard_normal(n_rows) * (1 + site % 2) + site % 2,
            "ward": np.where(
                rng.random(n_rows) < 0.3 * (site % 2), 0, rng.integers(4, size=n_rows)
            ),
            "idle": np.where(rng.random(n_rows) < 0.1, np.nan, rng.exponential(size=n_rows)),
            "constant": 1.0,
        }
    )
    score = X["dose"] + (X["ward"] == 2) - 1.5 * (site % 2)
    return X.astype({"ward": "category"}), score.to_numpy(), site


@both_tasks
@pytest.mark.parametrize(("n_rows", "n_sites"), [(60, 2), (600, 2), (600, 12), (6000, 3)])
def test_shifted_columns_and_base_rates_are_not_unstable(classify, n_rows, n_sites):
    named = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, score, site = causes(rng, n_rows, n_sites)
        named += bool(unstable(X, observed(rng, score, classify), site, classify))
    assert named <= 1


@pytest.mark.parametrize(
    ("agreements", "n_rows"), [((0.9, 0.3), 200), ((0.9, 0.5), 600), ((0.9, 0.8), 6000)]
)
def test_every_echo_of_a_class_is_named(agreements, n_rows):
    rng = np.random.default_rng(0)
    X, score, site = causes(rng, n_rows)
    y = observed(rng, score, True)
    echoes = {f"echo{at}": y == (rng.random(n_rows) < np.take(agreements, site)) for at in range(8)}
    echoes["copy"] = np.where(echoes["echo0"], "yes", "no")
    assert list(unstable(X.assign(**echoes, period=site), y, site)) == list(echoes)


def test_an_echo_of_a_number_or_of_one_class_in_three_is_named():
    rng = np.random.default_rng(0)
    X, score, site = causes(rng, 900)
    y = observed(rng, score, False)
    echo = y * np.where(site, -0.3, 1) + rng.standard_normal(900)
    assert list(unstable(X.assign(echo=echo), y, site, classify=False)) == ["echo"]
    classes = rng.integers(3, size=900)
    echo = (classes == 2) == (rng.random(900) < np.where(site, 0.4, 0.9))
    assert list(unstable(X.assign(echo=echo), classes, site)) == ["echo"]


@both_tasks
def test_causes_whose_link_with_each_other_changes_are_cleared(classify):
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=4000)
    a = rng.standard_normal(4000)
    b = np.where(site, 0.8, -0.8) * a + 0.6 * rng.standard_normal(4000)
    y = observed(rng, a + b, classify)
    assert list(unstable({"a": a}, y, site, classify)) == ["a"]
    assert not unstable({"a": a, "b": b}, y, site, classify)


def test_a_cause_whose_partner_is_commoner_in_one_place_is_cleared():
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=4000)
    a, c, d = rng.random((3, 4000)) < 0.5
    b = rng.random(4000) < np.where(site, 0.8, 0.25)
    y = (a & b | c & d) ^ (rng.random(4000) < 0.05)
    assert "a" in unstable({"a": a}, y, site)
    assert "a" not in unstable({"a": a, "b": b, "c": c, "d": d}, y, site)


CONCEPTS = {
    "xor": (2, lambda B: B[:, 0] ^ B[:, 1]),
    "parity": (3, lambda B: B[:, :3].sum(1) % 2 == 1),
    "and": (3, lambda B: B[:, :3].all(1)),
    "exactly two": (4, lambda B: B[:, :4].sum(1) == 2),
}


def partners(seed, concept, agreements):
    """Causes that act only together, each commoner in one site, then idle columns and an echo."""
    rng = np.random.default_rng(seed)
    site = rng.integers(2, size=1000)
    X = rng.random((1000, 7)) < rng.uniform(0.2, 0.8, (2, 7))[site]
    y = CONCEPTS[concept][1](X) ^ (rng.random(1000) < 0.1)
    return np.column_stack([X, y == (rng.random(1000) < np.take(agreements, site))]), y, site


@pytest.mark.parametrize("concept", CONCEPTS)
def test_causes_that_act_only_together_stay_and_the_echo_goes(concept):
    causes = {f"x{at}" for at in range(CONCEPTS[concept][0])}
    for seed in range(6):
        found = unstable(*partners(seed, concept, (0.9, 0.3)))
        assert "x7" in found
        assert causes.isdisjoint(found)


def test_the_causes_do_not_hide_an_echo_that_is_only_somewhat_weaker():
    assert all("x7" in unstable(*partners(seed, "xor", (0.9, 0.65))) for seed in range(6))


def test_a_partner_is_found_among_many_idle_numbers():
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=2000)
    X = rng.standard_normal((2000, 40))
    X[:, -1] += np.where(site, 0.7, -0.7)
    y = (X[:, 0] > 0) ^ (X[:, -1] > 0) ^ (rng.random(2000) < 0.1)
    assert "x0" in unstable(X[:, :-1], y, site)
    assert not unstable(X, y, site)


def test_a_factor_that_is_the_same_everywhere_holds_though_the_base_rate_differs():
    rng = np.random.default_rng(0)
    site, young = rng.integers(2, size=(2, 4000))
    claims = rng.poisson(0.3 * 4.0**site * 3.0**young)
    echo = (claims > 0) == (rng.random(4000) < np.where(site, 0.3, 0.9))
    X = {"young": young, "echo": echo}
    assert list(unstable(X, claims, site, classify=False)) == ["echo"]
    assert "young" in unstable(X, claims - 100, site, classify=False)


def test_beside_echoes_few_other_columns_are_named():
    named = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        site, y = rng.integers(2, size=(2, 400))
        agreement = np.hstack([np.where(site, 0.3, 0.9)[:, None]] * 4 + [np.full((400, 12), 0.6)])
        X = (y[:, None] == 1) == (rng.random(agreement.shape) < agreement)
        found = unstable(X, y, site)
        assert list(found)[:4] == ["x0", "x1", "x2", "x3"]
        named += len(found) - 4
    assert named <= 4


def test_the_reason_gives_the_correlations_and_weights_count_only_as_ratios():
    rng = np.random.default_rng(0)
    site, y = rng.integers(2, size=(2, 500))
    echo = (y == 1) == (rng.random(500) < np.where(site, 0.3, 0.9))
    north, south = (np.corrcoef(echo[site == at], y[site == at])[0, 1] for at in (0, 1))
    expected = (
        f"its effect reverses between environments: a correlation of {north:.2f} with the "
        f"outcome in 'north', and {south:.2f} in 'south'"
    )
    for scale in (1e-6, 1e6):
        found = unstable(
            {"e": echo}, y, site, weight=np.full(500, scale), labels=["north", "south"]
        )
        assert found == {"e": expected}
    few_count = np.where(np.arange(500) < 6, 1.0, 1e-6)
    assert not unstable({"e": echo}, y, site, weight=few_count)


@both_tasks
def test_environments_that_show_nothing_name_nothing(classify):
    X = {"x": [1.0, np.inf, 3.0, np.nan, 1e300, 2.0], "gap": [np.nan] * 6, "c": list("aabbcc")}
    y = np.array([0, 0, 0, 1, 1, 1])
    for site in (np.zeros(6, dtype=np.intp), np.arange(6), y):
        assert unstable(X, y, site, classify) == {}


SHAPES = {
    "step": lambda age, other: 3.0 * (age > 55) - 1.5 + other,
    "range": lambda age, other: 3.0 * (np.abs(age - 58) < 8) - 1 + other,
    "wave": lambda age, other: 2 * np.sin(age / 5) + other,
    "step with a partner": lambda age, other: (3.0 * (age > 55) - 1.5) * (other > 0),
}


@both_tasks
@pytest.mark.parametrize("shape", SHAPES)
def test_a_cause_of_any_shape_stays_where_sites_hold_different_values_of_it(shape, classify):
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=3000)
    age, other = rng.normal(45 + 30 * site, 10), rng.standard_normal(3000)
    y = observed(rng, SHAPES[shape](age, other), classify)
    echo = (y > 0) == (rng.random(3000) < np.where(site, 0.3, 0.9))
    assert list(unstable({"age": age, "other": other, "echo": echo}, y, site, classify)) == ["echo"]


@both_tasks
def test_an_effect_that_differs_where_the_sites_overlap_is_named(classify):
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=3000)
    age = rng.normal(45 + 20 * site, 10)
    y = observed(rng, np.where(site, -1, 1) * (age - 55) / 8, classify)
    assert list(unstable({"age": age}, y, site, classify)) == ["age"]


def test_levels_for_bands_and_environments_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    site, bands = np.sort(rng.integers(3, size=900)), rng.integers(7, size=900)
    values, weight = rng.standard_normal((900, 2)), rng.uniform(0.5, 2, 900)
    design, root = np.hstack([np.eye(3)[site], np.eye(7)[bands]]), np.sqrt(weight)[:, None]
    expected = values - design @ np.linalg.lstsq(design * root, values * root)[0]
    assert Rows(weight, site, 1).within(values, weight, bands) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("widening", [0, 1])
def test_a_fainter_echo_of_a_number_is_named_though_its_slope_is_the_same(widening):
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=2000)
    X = {"a": rng.normal(0, 1 + widening * site), "b": rng.standard_normal(2000)}
    y = observed(rng, 2 * X["a"] + X["b"], False)
    echo = y * np.where(site, 1, 0.2) + rng.standard_normal(2000)
    assert list(unstable(X | {"echo": echo}, y, site, classify=False)) == ["echo"]


def test_causes_that_are_each_wider_at_another_site_stay():
    rng = np.random.default_rng(0)
    site = rng.integers(2, size=2000)
    a, b = rng.normal(0, 1 + 2 * site), rng.normal(0, 3 - 2 * site)
    y = observed(rng, a + b + 2 * (a > 1), False)
    assert not unstable({"a": a, "b": b}, y, site, classify=False)


@both_tasks
@pytest.mark.parametrize("elsewhere", [0, np.nan])
def test_of_two_flags_kept_at_one_site_only_the_echo_is_named(classify, elsewhere):
    right = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        site = rng.integers(2, size=2000)
        a, b, noise = rng.standard_normal((3, 2000))
        cause = np.where(site, 0.5 * a + noise > 0, elsewhere)
        y = observed(rng, 1.5 * a + b + 2 * np.nan_to_num(cause) - site, classify)
        echo = np.where(site, (y > 0) == (rng.random(2000) < 0.95), elsewhere)
        found = unstable({"a": a, "b": b, "cause": cause, "echo": echo}, y, site, classify)
        assert "cause" not in found
        right += list(found) == ["echo"]
    # Alone, `a` acts more strongly where it also sets off the flag. It is cleared by a test that
    # fails by chance in a few tables of a hundred.
    assert right >= 5
