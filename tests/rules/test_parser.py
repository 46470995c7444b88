import re

import pytest

from syllog import SyllogError
from syllog.rules import And, Compare, Not, Predicate, RuleSet, ScoreRule, limits

CLASSES = '@target y: classes {"good", "bad"}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n+1 to y if", "line 3, column 11: expected a condition, but the line ends"),
        ("+1 to y if x >  # why", "line 1, column 17: expected a value"),
        ("+1 y", "line 1, column 4: expected 'to', '::' or a range's < or <=, found 'y'"),
        ("x = 3 -> p", "found '='; write == to compare"),
        ("x > 3 and z -> p", "column 7: expected a connective (&, ^ or |) or '->', found 'and'"),
        ("x == low -> p", "found 'low'; text goes in double quotes"),
        ('x == "low -> p', 'column 6: expected a value (a number, "text", a date, true or false)'),
        ("(x > 1 -> p", "'<->', ',' or ')', but the line ends"),
        ("a -> b -> c", "column 8: expected '&', ',' or the end of the line, found '->'; put an"),
        ("a -> b | c", "column 8: expected '&', ',' or the end of the line"),
        ("to > 3 -> p", "as a name, write `to` in backticks"),
        ('x == "\\q" -> p', "column 6: expected one of JSON's escapes"),
        ("x > 2020-13-01 -> p", "column 5: expected a date"),
        ("x > 1e999 -> p", "column 5: expected a number that fits float64"),
        ("\x1b", "found '\\u001b'"),
        ("x == \u201ca\u201d -> p", "straight double quotes"),
        ('x == "a\u201d -> p', "straight double quotes"),
        ("\u20130.5 to y", "a plain - for minus"),
        ("-0,5 to y", "write numbers as 1000 or 1.5"),
        ("x in {1,000} -> p", "column 6: write numbers as 1000 or 1.5"),
        ("x in {1,5, 2,5} -> p", "column 6: write numbers as 1000 or 1.5"),
        ("x > 31/01/2024 -> p", "write a date as 2024-01-31"),
        ("x > 45% -> p", "write a share as 0.45"),
        ("x => 3 -> p", "write >= to compare"),
        ("x == True -> p", "lower case"),
        ("x == NaN -> p", "`is missing`"),
        ("debt ratio > 3 -> p", "a name with spaces goes in backticks"),
        ('"debt ratio" is missing -> p', "name goes in backticks, not in quotes"),
        ("+1 to y if a\n  & b", "a statement stays on one line"),
    ],
)
def test_a_syntax_error_says_where_and_what_was_expected(text, message):
    with pytest.raises(SyllogError, match=re.escape(message)):
        RuleSet.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rules here"),
        ("+1 to 3", "only the class 3, so the other is not known; add a line such as: @target"),
        (CLASSES + '+1 to "bda"', 'line 2: a rule adds to "bda", but the target has only "good"'),
        (CLASSES + "+1 to bad", "line 2: a class label goes in double quotes"),
        ('+1 to price\n+1 to "a"', 'line 2: "a" is a class label, but these rules predict a'),
        ("+1 to price\n+1 to prise", "did you mean 'price'"),
        (
            '@column c: category {"low"}\n+1 to y if c == "lwo"',
            "line 2: column 'c' has no category \"lwo\"; did you mean 'low'?",
        ),
        ('@column x: number\n+1 to y if x == "3"', "line 2: 'x' is a number column"),
        ('@column c: category {"a"}\n+1 to y if c', "has no truth value"),
        ('c > "a" -> p', "the values of 'c' have no order"),
        ("x > 1 -> p\na -> x", "line 2: the head 'x' has a column's name"),
        ("1.5 :: a -> b", "the confidence is 1.5"),
        ("at_least(3, a, b) -> p", "at_least counts from 1 to 2"),
        ("x in {} -> p", "is empty"),
        ("+inf to y", "give a finite one"),
        ("+1 to y if p # covers 120%", "the coverage is 120%"),
        ('@target y: classes {"a", "a"}', "each listed once"),
        ('@target y: classes {"a", "b"}, threshold 2', "line 1: the threshold is 2"),
        ("@target y: number\n@column x: text", "line 2: expected `number`, `date`, `boolean`"),
        ("@target y: number\n@column x: boolean, whole", "line 2: expected `has missing`"),
        ("@column x: date\n@column x: date\n+1 to y", "line 2: 'x' has a @column line already"),
        ("@column x: number, range 9 to 1", "line 1: the range of 'x' runs backwards"),
        ("a -> b\n@end\nb -> c", "line 3: this comes after the closing line"),
    ],
)
def test_a_mistake_of_meaning_is_named(text, message):
    with pytest.raises(SyllogError, match=re.escape(message)):
        RuleSet.parse(text)


def test_spacing_is_free_and_words_may_start_like_keywords():
    rules = RuleSet.parse("\t1 to total if info<-1&iffy>=.5e1&`a\\u0060`is not missing")
    assert str(rules).splitlines()[4] == (
        "+1 to total if info < -1 & iffy >= 5 & `a\\`` is not missing"
    )


def test_the_deepest_and_widest_formulas_allowed_read_back():
    deep = "at_least(1, a, " * limits.MAX_DEPTH + "b" + ")" * limits.MAX_DEPTH
    wide = " | ".join(f"{at} < x < {at}.5" for at in range(limits.MAX_CONDITIONS))
    rules = RuleSet.parse(f"+1 to y if {deep}\n+2 to y if {wide}")
    assert RuleSet.parse(str(rules)).predict({"a": 0, "b": 1, "x": 999.25}).tolist() == [3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(" * 10**6, limits.TOO_DEEP),
        ("~" * (limits.MAX_DEPTH + 1) + "a -> b", limits.TOO_DEEP),
        ("a ^ " * 900 + "a -> b", limits.TOO_DEEP),
        ("a & " * limits.MAX_CONDITIONS + "a -> b", limits.TOO_WIDE),
        ("a & " * 10**5, limits.TOO_WIDE),
        ("a -> b\n" * (limits.MAX_STATEMENTS + 1), limits.TOO_MANY),
        (" " * (limits.MAX_FILE_BYTES + 1), limits.TOO_LARGE),
        ("@column x: date\n" * (limits.MAX_COLUMNS + 1), limits.TOO_MANY_COLUMNS),
        ("".join(f"+1 to {at}\n" for at in range(limits.MAX_CLASSES + 1)), limits.TOO_MANY_CLASSES),
        (("a & " * 900 + "a -> b\n") * 300, limits.TOO_LONG),
    ],
    ids=range(10),
)
def test_text_past_a_limit_is_refused(text, message):
    with pytest.raises(SyllogError, match=re.escape(message)):
        RuleSet.parse(text)


@pytest.mark.parametrize("limit", ["MAX_ALL_CONDITIONS", "MAX_COLUMNS"])
def test_a_limit_holds_exactly_and_for_objects(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    text = '+1 to "a" if b & c == "&|^&|^"  # & & & &\n+1 to "a" if `d&&&`'
    more = ScoreRule((("a", 1.0),), Predicate("e"))
    rules = RuleSet.parse(text)
    with pytest.raises(SyllogError, match="at most"):
        RuleSet([*rules.statements, more])


def test_rules_built_in_python_are_checked_too():
    deep = Predicate("a")
    for _ in range(5000):
        deep = Not(deep)
    for condition in (deep, And(()), Compare("x", "=", 1), Compare("x", ">", float("nan")), "x"):
        with pytest.raises(SyllogError):
            RuleSet([ScoreRule((("a", 1.0),), condition)])
