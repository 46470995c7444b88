"""Finding the order that a column's labels plainly have, as in "low", "medium", "high".

A false order forces unrelated categories into the same rule, while a missed one only leaves
them free. So every label must fit one reading, and any doubt means that there is no order.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from syllog.tables import Value

# Where each label stands, as keys to sort by, or None if the labels do not fit a reading.
Ranks = Sequence[tuple[float, ...]] | None


def plain_order(levels: Sequence[Value]) -> tuple[Value, ...] | None:
    """Return the categories lowest first if their labels have a plain order, or else None.

    Grades, amounts, stages and scales of words have one. Grades start at A or AAA. Codes,
    bare numbers and cycles such as months have none, and two labels need none.

    Examples
    --------
    >>> plain_order(["10+ years", "< 1 year", "1-9 years"])
    ('< 1 year', '1-9 years', '10+ years')
    >>> plain_order(["low", "high", "unknown"]) is None
    True
    """
    labels = [level.strip() for level in levels if isinstance(level, str)]
    if len(labels) < 3 or len(labels) < len(levels):
        return None
    for read in (_scale_ranks, _grade_ranks, _rating_ranks, _stage_ranks, _amount_ranks):
        ranks = read(labels)
        if ranks is not None and len(set(ranks)) == len(levels):
            return tuple(levels[ranks.index(rank)] for rank in sorted(ranks))
    return None


def _matches(pattern: str, labels: Sequence[str]) -> list[re.Match[str]]:
    """Return the match of every label, or nothing if one of them does not match."""
    found = [match for label in labels if (match := re.fullmatch(pattern, label))]
    return found if len(found) == len(labels) else []


# Commas part the steps of a scale, and slashes part the names of one step.
_MIDDLE = "medium/med/mid/middle/moderate/average/normal/intermediate"
_SCALES = (
    f"none, very low/vlow/lowest, low, medium low/lower middle, {_MIDDLE},"
    " medium high/upper middle, high, very high/vhigh/highest, critical/extreme/urgent",
    "none/absent, minimal/trivial, mild/minor/slight/light, moderate/medium,"
    " severe/major/serious/heavy, very severe/critical/extreme",
    f"very small/extra small/tiny, small, {_MIDDLE}, large/big, very large/extra large/huge",
    "xxs, xs, s, m, l, xl, xxl/2xl, xxxl/3xl",
    f"very short, short, {_MIDDLE}, long/tall, very long/very tall",
    f"very slow, slow, {_MIDDLE}, fast, very fast",
    f"very weak, weak, {_MIDDLE}, strong, very strong",
    f"very easy, easy, {_MIDDLE}, hard/difficult, very hard/very difficult",
    "very poor/very bad/terrible, poor/bad, below average, fair/average/ok/neutral,"
    " above average, good, very good, excellent",
    "never, rarely/seldom, sometimes/occasionally, often/frequently, very often/usually, always",
    "strongly disagree, disagree, somewhat disagree, neutral/neither agree nor disagree,"
    " somewhat agree, agree, strongly agree",
    "very dissatisfied/very unsatisfied, dissatisfied/unsatisfied, neutral, satisfied,"
    " very satisfied",
    "very unlikely, unlikely, neutral, likely, very likely",
    "very negative, negative, neutral, positive, very positive",
    "freezing, cold, cool, mild, warm, hot",
    "underweight, normal/normal weight, overweight, obese",
    "beginner/novice, intermediate, advanced, expert",
    "none, primary, secondary, tertiary",
    "bronze, silver, gold, platinum",
)
_STEPS = [
    {name: float(rank) for rank, step in enumerate(scale.split(", ")) for name in step.split("/")}
    for scale in _SCALES
]


def _scale_ranks(labels: Sequence[str]) -> Ranks:
    """Read words of one scale, which may all end in the same word, as in "low risk"."""
    if set(labels) == {"s", "m", "l"}:  # In small letters these are as likely to be codes.
        return None
    words = [re.split(r"[\s_-]+", label.lower()) for label in labels]
    readings = [words]
    if len({label[-1] for label in words}) == 1:
        readings.append([label[:-1] for label in words])
    for reading in readings:
        names = [" ".join(label) for label in reading]
        for steps in _STEPS:
            if all(name in steps for name in names):
                return [(steps[name],) for name in names]
    return None


_SIGNS = {"+": 0, "": 1, "-": 2}

# Three or four capitals usually name groups, and letters past G name wards or blocks.
_GRADE_LETTERS = ("ABCDE", "ABCDF", "ABCDEF", "ABCDEFG")


def _grade_ranks(labels: Sequence[str]) -> Ranks:
    """Read the grades A to G, and their subgrades A1 to G5."""
    found = _matches("([A-G])()", labels) or _matches("([A-G])([1-5])", labels)
    letters = "".join(sorted({match[1] for match in found}))
    subgrades = {match[2] for match in found}
    # A sample may lack some rare subgrades, but codes fill little of the grid.
    if letters not in _GRADE_LETTERS or len(found) < 2 / 3 * len(letters) * len(subgrades):
        return None
    return [(ord(match[1]), int(match[2] or 0)) for match in found]


def _rating_ranks(labels: Sequence[str]) -> Ranks:
    """Read ratings such as AAA, AA+ and BBB-, and marks such as A-, B+ and F."""
    found = _matches("(A{1,3}|B{1,3}|C{1,3}|[DEF])([+-]?)", labels)
    stems = {match[1] for match in found}
    # Blood groups have signs too, and genotypes have double letters, but neither has a C.
    is_mark = "C" in stems and any(match[2] for match in found)
    if not (is_mark or (stems & {"AAA", "BBB"} and len({len(stem) for stem in stems}) > 1)):
        return None
    return [(ord(match[1][0]), -len(match[1]), _SIGNS[match[2]]) for match in found]


_NUMERALS = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")


def _stage_ranks(labels: Sequence[str]) -> Ranks:
    """Read "stage IIb" and "level 3". A type or a class with a number is only a name."""
    pattern = rf"(stage|grade|level|tier|phase|)[\s_-]*({'|'.join(_NUMERALS)}|\d\d?)([abc]?)"
    found = _matches(pattern, [label.lower() for label in labels])
    if len({match[1] for match in found}) != 1:
        return None
    numerals = [match[2] for match in found]
    if not found[0][1] and not {"ii", "iii"} <= set(numerals) <= set(_NUMERALS):
        return None
    return [
        (int(numeral) if numeral.isdigit() else _NUMERALS.index(numeral), ord(match[3] or " "))
        for numeral, match in zip(numerals, found, strict=True)
    ]


# The units of each kind of measure, with their sizes in the first unit of that kind.
_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "day": 1,
        "second sec": 1 / 86_400,
        "minute min": 1 / 1440,
        "hour hr h": 1 / 24,
        "week wk": 7,
        "month mo": 365 / 12,
        "year yr y": 365,
    },
    "weight": {"g gram": 1, "mg": 0.001, "kg": 1000},
    "length": {"metre meter": 1, "mm": 0.001, "cm": 0.01, "km": 1000, "mile": 1609.344},
    "memory": {"mb": 1, "kb": 1 / 1024, "gb": 1024, "tb": 1024**2},
    "share": {"% percent": 1},
    "place": {"st nd rd th": 1},
}
_UNITS = {
    name: (kind, size)
    for kind, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_KINDS = {kind for kind, _ in _UNITS.values()}
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "million": 1e6}
_COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_ABOVE = r"\+|plus|(?:or |and )?(?:more|over|above|older|up)"
_BELOW = r"(?:or|and) (?:less|fewer|under|below|younger)"
_QUANTITY = re.compile(
    r"(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?: ?(?P<multiple>k|m|million)\b)?"
    r" ?(?P<unit>%|[a-z]+)?"
)
# The forms of an amount. A form without `low` or `high` is open at that end.
_FORMS = (
    r"(?:<=?|less than|fewer than|under|below|up to|at most) ?(?P<high>.+)",
    r"(?:>=?|more than|greater than|over|above|at least) ?(?P<low>.+)",
    r"[a-z]+ ?<=? ?(?P<high>.+)",
    r"[a-z]+ ?>=? ?(?P<low>.+)",
    rf"(?P<low>.+?) ?(?:{_ABOVE})",
    rf"(?P<high>.+?) {_BELOW}",
    r"(?P<low>.+?) ?<=? ?[a-z]+ ?<=? ?(?P<high>.+)",
    r"[\[(](?P<low>.+?), (?P<high>.+)[\])]",
    r"[\[(]?(?P<low>.+?) ?(?:-|to) ?<?(?P<high>.+?)[\])]?",
    r"(?P<low>(?P<high>.+))",
)


class _Quantity(NamedTuple):
    number: float
    multiple: str
    unit: str

    @property
    def kind(self) -> str:
        """What the unit measures. A word that is no known unit is a kind of its own."""
        return _UNITS[self.unit][0] if self.unit in _UNITS else self.unit

    def size(self, usual_unit: str) -> float:
        unit_size = _UNITS.get(self.unit or usual_unit, ("", 1))[1]
        # Rounding makes 12 months equal to a year.
        return round(self.number * _MULTIPLES[self.multiple] * unit_size, 9)


def _quantity(text: str) -> _Quantity | None:
    match = _QUANTITY.fullmatch(text.strip())
    # "1.500" is 1500 in much of the world, and "007" is a code.
    if not match or re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}|0\d{2,}", match["number"]):
        return None
    unit = match["unit"] or ""
    singular = unit if unit in _UNITS or len(unit) < 3 else unit.removesuffix("s")
    return _Quantity(float(match["number"].replace(",", "")), match["multiple"] or "", singular)


def _ends(text: str) -> tuple[_Quantity, _Quantity] | None:
    """Read the lower and upper end of an amount, which are the same for a single number."""
    for form in _FORMS:
        if match := re.fullmatch(form, text):
            ends = {"low": _Quantity(-math.inf, "", ""), "high": _Quantity(math.inf, "", "")}
            read = {end: _quantity(part) for end, part in match.groupdict().items()}
            if None in read.values():
                continue
            low, high = (read.get(end) or ends[end] for end in ends)
            # What follows "10-20" belongs to both numbers, but the k in "500-1k" does not.
            multiple = low.multiple or (high.multiple if low.number < high.number else "")
            return _Quantity(low.number, multiple, low.unit or high.unit), high
    return None


def _tidy_amount(label: str) -> str:
    text = re.sub(r"[\s_]+", " ", label.lower())
    text = re.sub("[\N{EN DASH}\N{EM DASH}]", "-", text).replace("≤", "<=").replace("≥", ">=")
    text = re.sub(r"[$€£¥₹]| old$", "", text)
    text = re.sub(rf"\b({'|'.join(_COUNTS)})\b", lambda word: str(_COUNTS.index(word[1])), text)
    return re.sub(r"^([\d,.]+k?) ?\+ ?([a-z]+)$", r"\1 \2+", text)  # "10+ years" is "10 years+".


def _amount_ranks(labels: Sequence[str]) -> Ranks:
    """Read amounts and ranges that measure one thing and do not overlap."""
    if len(set(re.findall("[$€£¥₹]", "".join(labels)))) > 1:
        return None
    texts = [_tidy_amount(label) for label in labels]
    named = _matches(r"([a-z ]+ )([<>\d].*)", texts)
    has_name = len({match[1] for match in named}) == 1  # As in "age 20-29".
    if has_name:
        texts = [match[2] for match in named]

    words = {"none": -math.inf, "new": -math.inf, "more": math.inf}
    amounts = {text: ends for text in texts if (ends := _ends(text))}
    if len(amounts) < 2 or not set(texts) <= {*amounts, *words}:
        return None
    quantities = [end for ends in amounts.values() for end in ends if math.isfinite(end.number)]
    units = {quantity.unit for quantity in quantities} - {""}
    kinds = {quantity.kind for quantity in quantities} - {""}
    if not _units_agree(quantities) or ("new" in texts and kinds != {"time"}):
        return None

    unit = min(units, default="")
    spans = {text: (low.size(unit), high.size(unit)) for text, (low, high) in amounts.items()}
    has_range = "more" in texts or any(low < high for low, high in spans.values())
    is_measured = bool(kinds & _KINDS) and not has_name
    if not (has_range or is_measured) or not _follow_on(sorted(spans.values()), bool(units)):
        return None
    lowest = min(spans.values())
    if "none" in texts and (lowest[1] <= 0 or -math.inf < lowest[0] < 0):
        return None
    return [spans.get(text) or (words[text], words[text]) for text in texts]


def _units_agree(quantities: Sequence[_Quantity]) -> bool:
    """Tell whether all quantities can be put in one unit without a guess."""
    with_unit = [quantity for quantity in quantities if quantity.unit]
    if with_unit and any(quantity.multiple == "m" for quantity in quantities):
        return False  # Beside a unit, m may stand for metres, minutes or months.
    sizes = {_UNITS.get(quantity.unit, quantity.unit) for quantity in with_unit}
    has_bare = any(quantity.number and not quantity.unit for quantity in quantities)
    return len({quantity.kind for quantity in with_unit}) <= 1 and not (has_bare and len(sizes) > 1)


def _follow_on(spans: Sequence[tuple[float, float]], has_unit: bool) -> bool:
    """Tell whether sorted ranges are bands of one scale, unlike codes such as "12-345"."""
    for (low, high), (next_low, next_high) in pairwise(spans):
        # A band or two may be absent from the table. Single counts are one or two apart.
        widest_gap = math.inf if has_unit else 2 * max(high - low, next_high - next_low, 1)
        if not (low <= high <= next_low <= next_high and next_low - high <= widest_gap):
            return False
    return True
