"""The orders that labels plainly have, and the many that they only seem to have."""

import random
import string
from datetime import date

import pytest

from syllog.learn.prepare.plain_orders import plain_order

ORDERED = [
    "A|B|C|D|E|F|G",
    "A|B|C|D|F",
    "|".join(f"{letter}{digit}" for letter in "ABCDEFG" for digit in "12345"),
    "AAA|AA+|AA|A-|BBB+|BBB-|BB|B|CCC|D",
    "A+|A|A-|B+|B|C|F",
    "< 1 year|1 year|2 years|9 years|10+ years",
    "<1 year|1-2 years|3-5 years|10+ years",
    "<0|0<=X<200|>=200",
    "16 to 17|18 to 20|21 to 25|over 25",
    "none|1 to 7|8 to 15|15 to 30|more than 30",
    "new|2 years|7 years|more than 7",
    "under 6 months|6-12 months|1 year|18 months|2 to 3 years",
    "3 days|2 weeks|1 month - 1 year|over 1 year",
    "Less than $10,000|$10,000 - $49,999|$50,000 or more",
    "<500|500-1k|1-20k|20k-1m|1m+",
    "500 g|1 kg|2 kg",
    "0-9%|10-49%|50%+",
    "(-10, -5]|(-5, 0]|(0, 5]|(5, 100]",
    "[0-10)|[10-20)|[20-30)",
    "00-04|05-09|10-14",
    "1 vehicle|2 vehicles|3 to 4|more than 4",
    "2|3|4|5more",
    "1|2|3|more",
    "age <20|age 20-99|age >99",
    "1st|2nd|3rd|10th",
    "six months|One year|Two years",
    "low|med|high|vhigh",
    "Very_Low|LOW|Medium|very-high",
    "low risk|medium risk|high risk",
    "none|mild|moderate|severe",
    "strongly disagree|disagree|neutral|agree",
    "stage 0|stage I|stage IIa|stage IIb|stage IV|stage IX",
    "level 1|level 2|level 10",
    "I|II|III",
    "small|med|big",
    "XS|S|M|L|XL",
]
UNORDERED = [
    "a|b|c",
    "a|b|c|d|e|f|g",
    "A|B|C",
    "|".join(string.ascii_uppercase),
    "A11|A12|A13|A14",
    "A1|B2|C3|D4|E5",
    "A+|A-|B+|B-",
    "AA|BB|CC",
    "AAA|BBB|CCC",
    "|".join(f"shop{number}" for number in range(1, 41)),
    "shop 1|shop 2|shop 3",
    "type I|type II|type III",
    "i|v|x",
    "s|m|l",
    "1a|2a|3a",
    "1a|2b|3c",
    "10001|94110|60614",
    "02134-5678|10001-1234|94110-0001",
    "10-12|340-345|771-779",
    "2020-01|2020-02|2020-03",
    "Jan|Feb|Mar|Apr",
    "Monday|Tuesday|Wednesday",
    "1-3 am|4-6 am|1-3 pm",
    "low|high",
    "low|medium|high|unknown",
    "low|med|medium|high",
    "low|medium|large",
    "<0|0<=X<200|>=200|no checking",
    "none|<0|0-5",
    "1-5|3-8|9-12",
    "<5|<10|<20",
    "1 kg|2 km|3 days",
    "3m|6m|1y",
    "6 months|3-4|5 years",
    "$1-5|€6-10|$11-20",
    "<500|500-900|1.000-2.000",
    "1 year|12 months|2 years",
    "stage 1|grade 2|stage 3",
    "||",
]


@pytest.mark.parametrize("text", ORDERED)
def test_the_order_is_found_however_the_labels_arrive(text):
    labels = text.split("|")
    for seed in range(5):
        assert plain_order(random.Random(seed).sample(labels, len(labels))) == tuple(labels)


@pytest.mark.parametrize("text", ORDERED)
def test_an_odd_one_out_leaves_no_order(text):
    assert plain_order([*text.split("|"), "other"]) is None


@pytest.mark.parametrize("text", UNORDERED)
def test_codes_cycles_and_doubtful_labels_have_no_order(text):
    assert plain_order(text.split("|")) is None


@pytest.mark.parametrize(
    "levels", [[], [1, 2, 3], ["low", "medium", "high", 4], [date(2020, 1, d) for d in (1, 2, 3)]]
)
def test_only_text_has_a_plain_order(levels):
    assert plain_order(levels) is None


def test_random_bands_come_back_in_the_order_of_their_cuts():
    rng = random.Random(0)
    for _ in range(100):
        cuts = sorted(rng.sample(range(1, 100_000), 5))
        form = rng.choice(["{}-{}", "{} to {} days", "${:,} - ${:,}", "{}<=X<{}", "({}, {}]"])
        bands = [form.format(*cuts[start : start + 2]) for start in range(4)]
        labels = [f"under {cuts[0]}", *bands, f"{cuts[-1]}+"]
        assert plain_order(sorted(labels)) == tuple(labels)
