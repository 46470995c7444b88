import pytest
from hypothesis import given
from hypothesis import strategies as st

from syllog.rules import And, Header, Not, Or, Predicate, RuleSet, ScoreRule, format_formula
from syllog.rules.formula import leaves
from syllog.tables import Column
from tests.rules import naive
from tests.rules.strategies import conditions, formulas, quick

COLUMNS = {
    Column("x", "number"): [None, 0, 1, 1.5, 2, 2.5, 3, 4],
    Column("x", "category", (3, 1, 2, 9)): [None, 1, 2, 3, 9, "unseen"],
    Column("x", "category", (8, 3, 7, 1, 2), ordered=True): [None, 1, 2, 3, 7, 8, "unseen"],
}


@pytest.mark.parametrize("column", COLUMNS, ids=["number", "category", "ordered"])
@quick(150)
@given(data=st.data())
def test_simplifying_keeps_the_meaning(column, data):
    test = conditions("x", [1, 2, 3], column.ordered or column.kind == "number")
    leaf = st.one_of(test, test.map(Not), st.sampled_from([Predicate("p"), Predicate("q")]))
    operands = st.lists(leaf | formulas(leaf, 2), min_size=2, max_size=4).map(tuple)
    formula = data.draw(st.builds(And, operands) | st.builds(Or, operands))
    rules = RuleSet([ScoreRule((("y", 1),), formula)], Header("y", None, (column,)))
    simple = rules.score_rules[0].condition
    assert rules.n_conditions <= len(list(leaves(formula)))
    assert RuleSet(rules.statements, rules.header) == rules
    orders = {"x": column.categories} if column.ordered else {}
    for cell in COLUMNS[column]:
        for p, q in [((0, 0), (1, 1)), ((0.75, 0.75), (0.25, 0.25)), ((0.25, 0.875), (0, 1))]:
            given = {"x": cell}, {"p": p, "q": q}, orders
            assert naive.bounds(simple, *given) == naive.bounds(formula, *given)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("x > 1 & z > 0 & x <= 5.0", "1 < x <= 5 & z > 0"),
        ("x > 1 & x >= 2 & x < 9 & x < 7", "2 <= x < 7"),
        ("x >= 2 & x <= 2", "x == 2"),
        ("x > 1 & x != 3 & x < 5", "1 < x < 5 & x != 3"),
        ("x > 5 & x != 3 & x is not missing", "x > 5"),
        ("x in {1, 7, 8} & x > 5", "x in {7, 8}"),
        ("x > 1 & ~(x > 3)", "1 < x <= 3"),
        ("~(x > 3) & ~(x > 5)", "~(x > 3)"),
        ("~(x > 3) & ~(x <= 1) & z > 0", "(1 < x <= 3 or missing) & z > 0"),
        ("x < 3 | x < 5", "x < 5"),
        ('c == "b" | c == "a"', 'c in {"a", "b"}'),
        ('c != "a" & c != "b"', 'c not in {"a", "b"}'),
        ('c in {"a", "b"} & c != "b"', 'c == "a"'),
        ('~(c == "a") & ~(c == "b")', 'c not in {"a", "b"} or missing'),
        ('c in {"a", "a"}', 'c == "a"'),
        ("x > 1 & (z > 0 | x > 1)", "x > 1"),
        ("x > 1 & z > 0 | z > 0 & x > 1", "x > 1 & z > 0"),
        ("~~p & (q & ~(x is missing))", "p & q & x is not missing"),
    ],
)
def test_redundancy_goes(written, printed):
    assert format_formula(RuleSet.parse(f"{written} -> h").implications[0].body) == printed


@pytest.mark.parametrize(
    "formula",
    ["~(x > 3)", "x <= 3 or missing", "p & p", "p | p", "p & (p | q)", "x > 5 & x < 3"],
)
def test_what_only_looks_redundant_stays(formula):
    assert format_formula(RuleSet.parse(f"{formula} -> h").implications[0].body) == formula


def test_duplicate_rules_merge():
    rules = RuleSet.parse("""
        +0.1 to y if x > 1 & z == 2
        +0.2 to y if z == 2.0 & x > 1 & x > 0
        +1 to y
        +2 to y
        0.5 :: a & b -> h
        0.75 :: b & a -> h
        b & a -> ~h
    """)
    assert rules.base.weights == (("y", 3),)
    assert [rule.weights for rule in rules.score_rules] == [(("y", 0.3),)]
    assert [rule.confidence for rule in rules.implications] == [0.75, 1]
    assert (len(rules), rules.n_conditions, rules.columns_used) == (3, 6, ("x", "z", "a", "b"))


@pytest.mark.parametrize("labels", [('"a"', '"b"', '"c"'), ('"z"', "3", '"a"')])
def test_the_strongest_rule_is_first_whatever_the_labels(labels):
    text = (
        "+1 to {0} if w > 0\n+1 to {1} if v > 0\n-2 to {2} if x > 0\n+2 to {0}, -1 to {1} if y > 0"
    )
    assert RuleSet.parse(text.format(*labels)).columns_used == ("y", "x", "v", "w")
