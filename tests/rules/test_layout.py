"""The printed form: groups, headings and codes."""

from dataclasses import replace

from syllog import RuleSet

TEXT = """@syllog format 2
@target y: number

+1   to y

# debt ratio
+0.9 to y if `debt ratio` > 0.5  # covers 50%

# age
+0.1 to y if age > 9             # covers 90%
# Asked for by the doctors.
-0.5 to y if age > 10            # covers 80%
+3   to y if age is missing      # covers 0.1%

# Together
+5   to y if age > 9 & z > 1     # covers 40%

@constraint age: alone

@column age: number, has missing
@column z:   number

@end"""


def without_checksums(rules):
    return "\n\n".join(x for x in str(rules).split("\n\n") if not x.startswith("@covers"))


def test_the_printed_form_does_not_depend_on_the_order_given():
    rules = RuleSet.parse(TEXT)
    header = replace(rules.header, columns=rules.header.columns[::-1])
    assert without_checksums(rules) == TEXT
    assert str(RuleSet(rules.statements[::-1], header)) == str(rules)
    assert list(rules.groups) == ["debt ratio", "age", None]


def test_headings_are_no_comments_even_after_edits():
    moved = TEXT.replace("age > 9 & z > 1", "z > 1").replace("age > 9 ", "w > 9 ")
    emptied = "\n".join(line for line in TEXT.split("\n") if "z > 1" not in line)
    for text in (TEXT, moved, emptied, TEXT.split("\n\n", 1)[1]):
        rules = RuleSet.parse(text)
        assert [x for rule in rules.statements for x in rule.comments] == [
            "Asked for by the doctors."
        ]
        assert str(rules).count("\n#") == len(rules.groups) + 1


def test_a_comment_that_names_a_head_stays_above_its_implication():
    rules = RuleSet.parse(str(RuleSet.parse("+1 to y if p\n# p\nx > 1 -> p")))
    assert rules.implications[0].comments == ("p",)


def test_codes_stay_when_weights_change():
    def by_condition(rules):
        return dict(zip(rules.conditions, rules.codes, strict=True))

    rules, changed = RuleSet.parse(TEXT), RuleSet.parse(TEXT.replace("+0.1", "+70"))
    assert list(changed.groups) != list(rules.groups)
    assert by_condition(changed) == by_condition(rules)
    assert rules.codes == ("R5", "R3", "R4", "R2", "R1")


def test_a_ramps_mean_truth_is_not_printed_as_a_share_of_rows():
    rules = RuleSet.parse("+1 to y as x goes from 0 to 1 if z > 1  # covers 40%")
    assert "# on average 40% of the weight" in str(rules)
    assert "on average 40% of the weight" in rules._repr_html_()
    assert RuleSet.parse(str(rules)).score_rules[0].coverage == 0.4
    assert RuleSet.parse(str(rules).replace("0 to 1", "0 to 2")).score_rules[0].coverage is None
