import numpy as np
import pandas as pd
import pytest

from syllog.learn.prepare.folds import assign_folds, group_codes
from syllog.learn.prepare.identifiers import find_entity, find_identifiers
from syllog.tables import as_column, as_table


def table(name, n_values, n_rows, form=None, **per_value):
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(n_rows) % n_values)
    columns = {name: [form.format(code) for code in codes] if form else codes + 1000}
    columns |= {other: values[codes] for other, values in per_value.items()}
    return as_table(pd.DataFrame(columns | {"x": rng.normal(size=n_rows)}))


@pytest.mark.parametrize("form", [None, "P{:04}"])
@pytest.mark.parametrize(("n_values", "n_rows"), [(30, 3000), (100, 800), (400, 800)])
@pytest.mark.parametrize(
    "name",
    ["patient_id", "customer", "account_no", "SubjectID", "userid", "id", "Loan #", "site_id"],
)
def test_an_identifier_that_repeats_is_the_entity(name, n_values, n_rows, form):
    rows = table(name, n_values, n_rows, form)
    assert find_entity(rows) == name
    assert list(find_identifiers(rows)) == [name]
    assert find_entity(rows, keep=[name]) is None


@pytest.mark.parametrize("form", [None, "Z{:04}"])
@pytest.mark.parametrize(
    "name", ["zip", "zipcode", "customer_zip", "product_id", "RegionCode", "customer_age", "c"]
)
def test_codes_of_places_and_kinds_stay_usable(name, form):
    rows = table(name, 500, 9000, form)
    assert find_entity(rows) is None
    assert not find_identifiers(rows)


def test_text_codes_under_any_name_are_entities_if_each_has_its_own_age():
    assert find_entity(table("who", 60, 900, "K-{}", age=np.arange(60) % 40)) == "who"


def test_a_group_stays_in_one_fold_and_folds_look_alike():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(800) % 100)
    label = (groups < 20).astype(int)
    fold_of = assign_folds(label, 5, rng, groups)
    assert (pd.Series(fold_of).groupby(groups).nunique() == 1).all()
    assert np.bincount(fold_of, label).tolist() == [32] * 5


def test_rows_without_an_entity_are_not_one_entity():
    assert group_codes(as_column(["a", None, "a", None], "who")).tolist() == [0, 1, 0, 2]
