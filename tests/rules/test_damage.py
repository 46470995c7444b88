"""Whatever is done to a model file, it is refused in one line, or else it works."""

import random
import re
from datetime import date

import numpy as np
import pytest

from syllog import RuleSet, SyllogError
from tests.formats.test_rules_format import FILES

PIECES = [
    re.findall(r'"[^"]*"|`[^`]*`|[\w@.:+-]+|\s+|.', path.read_text("utf-8")) for path in FILES
]
EXTRAS = [
    *(piece for pieces in PIECES for piece in pieces),
    *'"`\\\0\udc80^~(),\ufeff\u2028',
    *("-inf", "9" * 5000, "1e308", "5e-324", "{}", "0001-01-01T00:00+23:59", "9999-12-31T23:59:59"),
]


def damaged(rng):
    pieces = rng.choice(PIECES).copy()
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(pieces))
        alike = [x for x in EXTRAS if x[0] == pieces[at][0] or x[-1].isdigit()]
        pieces[at : at + rng.choice([0, 1, 1, 1, 4])] = [rng.choice(rng.choice([EXTRAS, alike]))]
    data = bytearray("".join(pieces).encode(rng.choice(["utf-8", "utf-16"]), "surrogatepass"))
    if rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return data


def some_row(rules):
    def value(column):
        usual = {"number": 0.5, "date": date(2024, 1, 1), "boolean": True}
        return usual.get(column.kind, next(iter(column.categories), None))

    domains = rules.domains
    return {x: value(domains[x].column) if x in domains else 0.5 for x in rules.columns_used}


def use(rules):
    assert str(RuleSet.parse(str(rules))) == str(rules)
    row = some_row(rules)
    str(rules.audit(row))
    if rules.header:
        assert np.isfinite(rules.scores(row)).all()
        assert np.array_equal(rules.scores(row), rules.scores([row] if row else row))
        lower, upper = rules.predict_bounds(row, rules.columns_used[:1])
        assert (lower <= upper).all()


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
def test_a_damaged_file_is_refused_in_one_line_or_works(tmp_path):
    rng, path, errors = random.Random(0), tmp_path / "m.rules", []
    for _ in range(500):
        path.write_bytes(damaged(rng))
        try:
            rules = RuleSet.load(path)
        except SyllogError as error:
            errors.append(str(error))
        else:
            use(rules)
    assert 20 < len(errors) < 480
    assert all(error.isprintable() for error in errors)
