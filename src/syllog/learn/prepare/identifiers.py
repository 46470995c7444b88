"""Recognising columns that name a row, or whom several rows are about, instead of describing it.

A patient's number and a zip code look alike in the data: both repeat, and both may predict the
target. They differ in that new rows bring new patients but the same zip codes. Only the column's
name tells that, so the name counts first. Where it says nothing, a column is an identifier if each
of its values has traits of its own. The lists of words are model-written.
"""

import math
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.folds import group_codes
from syllog.learn.prepare.times import is_coded_date, moments_of
from syllog.learn.prepare.traits import has_own_traits
from syllog.tables import Categories, Numbers, Table, name_words

FEWEST_ROWS = 10  # fewer values are all different by chance
NEARLY_ALL = 0.9  # leaves room for a few duplicated or mistyped rows
FEWEST_ENTITIES = 5  # one for each fold
MANY_VALUES = 20  # more than a list of kinds, such as types of account, usually has
_ID = re.compile(r"(?i:(^|[\W_])(id|key|uuid))\W*$|[a-z]I[dD]$")
_NUMBERED = re.compile(r"(?i:(^|[\W_])(no|nr|num|number)|^index)\W*$|[a-z](No|Number)$")

_ID_WORDS = "id|identifier|key|uuid|guid"
_LABEL_WORDS = f"{_ID_WORDS}|no|nr|nbr|num|number|code|ref|reference|name|hash"
# Whom or what several rows can be about.
_INDIVIDUALS = (
    "patient|pat|pt|subject|subj|participant|respondent|person|individual|customer|cust|client"
    "|user|member|subscriber|account|acct|borrower|applicant|policyholder|policy|contract|loan"
    "|card|employee|emp|worker|student|pupil|child|household|hh|family|player|driver|donor"
    "|visitor|speaker|author|animal|mouse|device|machine|engine|serial|vehicle|company|firm"
    "|session|case|entity|kunde|kunden|cliente|paciente"
)
_INDIVIDUAL = re.compile(
    rf"(^| )(({_INDIVIDUALS}) ?(?P<label>{_LABEL_WORDS})?|mrn|ssn|iban|vin|usubjid|[pu]id)$"
    rf"|^(?P<prefix>{_ID_WORDS}) ?({_INDIVIDUALS})$"
)
# Places and kinds, whose codes come again in new rows.
_KIND = re.compile(
    r"(^| )(zip|zip5|post|postal|plz|fips|region|area|district|county|city|town|state|province"
    r"|country|tract|zone|location|neighbou?rhood|airport|origin|dest|destination|product|prod"
    r"|item|sku|article|brand|make|model|category|cat|class|type|kind|status|segment|channel"
    r"|source|plan|tariff|reason|diagnosis|diag|icd|procedure|drug|occupation|job|industry"
    r"|sector|department|dept|disposition|level|grade|currency|language|year|month|week|day|hour)"
    rf" ?({_LABEL_WORDS})?( \d+)?$"
)
# Columns that have traits of their own without being about individuals: further places and kinds,
# and amounts, which differ from one person to the next as an identifier does.
_NO_INDIVIDUAL = re.compile(
    r"zip|post|plz|prod|artikel|(^| )(store|shop|branch|merchant|station|route|airline|carrier"
    r"|species|nation|municipality|suburb|borough|land|ort|stadt|ville|ciudad|cp|cep|upc|ean|gtin"
    r"|asin|isbn|age|income|salary|wage|pay|price|cost|amount|amt|balance|limit|value|revenue|sales"
    r"|premium|loan|debt|rent|total|count|score|size|weight|height|population|distance)s?( |$)"
)
_ROW_NUMBER = re.compile(r"column 1|unnamed 0|row ?(names?)?")  # as R and pandas save it
_CODE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[\w#/-]+|\S+@\S+")
_OPAQUE = re.compile(r"(?i)[\da-f-]{16,}|\S+@\S+")  # a hash, a UUID or an email address


def find_identifiers(table: Table, keep: Collection[str] = ()) -> dict[str, str]:
    """Each column that is an identifier and not in `keep`, with what marks it as one."""
    entities = _entity_columns(table, keep)
    reasons = {
        name: _why_row_identifier(name, table[name])
        or ("it tells whom each row is about" if name in entities else None)
        for name in table.names
        if name not in keep
    }
    return {name: reason for name, reason in reasons.items() if reason}


def find_entity(table: Table, keep: Collection[str] = ()) -> str | None:
    """The identifier that repeats, such as a patient's number in a table of visits.

    Of several, one named for an individual comes first, and then the one with the fewest values:
    keeping each household together keeps its members together too.
    """
    ranks = {}
    for name in _entity_columns(table, keep):
        n_entities = group_codes(table[name]).max() + 1
        ranks[name] = (not _INDIVIDUAL.search(name_words(name)), n_entities)
    return min(ranks, key=ranks.__getitem__, default=None)


def _entity_columns(table: Table, keep: Collection[str]) -> list[str]:
    """The identifiers that repeat, other than those in `keep`.

    A number that only acts like one may be a trait itself, such as each customer's exact deposit.
    So the first such number is taken only where nothing else tells the entities apart.
    """
    texts = {name for name in table.names if isinstance(table[name], Categories)}
    found = [
        name
        for name in table.names
        if _names_entities(name, table) or (name in texts and _acts_as_entity(name, table))
    ]
    if not found:
        numbers = (x for x in table.names if x not in texts and _acts_as_entity(x, table))
        found = list(islice(numbers, 1))
    return [name for name in found if name not in keep]


def _acts_as_entity(name: str, table: Table) -> bool:
    """Whether the column has many values that repeat, each with traits of its own."""
    data, words = table[name], name_words(name)
    if _KIND.search(words) or _NO_INDIVIDUAL.search(words):
        return False
    if isinstance(data, Numbers) and (data.is_date or not _whole(data.values)):
        return False
    present = data.take(~data.missing())
    values = present.codes if isinstance(present, Categories) else present.values
    distinct, counts = np.unique(values, return_counts=True)
    if not MANY_VALUES <= len(distinct) <= NEARLY_ALL * len(values):
        return False
    if counts.max() > len(values) / 4 or moments_of(name, data) is not None:
        return False
    is_label = isinstance(data, Categories) or _could_be_serial(distinct.astype(np.int64))
    return is_label and has_own_traits(name, table)


def _could_be_serial(distinct: NDArray[np.int64]) -> bool:
    """Whether these sorted numbers could have been handed out: in a run, or long and not round.

    Long ones have one width or are spread evenly, whereas amounts have a tail.
    """
    low, middle, high = distinct[[0, len(distinct) // 2, -1]].tolist()
    if low < 0 or (distinct % 10 == 0).mean() > 1 / 2:
        return False
    if high - low < 2 * len(distinct):
        return True
    is_even = len(str(low)) == len(str(high)) or high - middle < 2 * (middle - low)
    return bool(high >= 500 and is_even)


def _names_entities(name: str, table: Table) -> bool:
    """Whether the column's name, or the form of its text, marks an identifier that repeats."""
    data, words = table[name], name_words(name)
    individual = _INDIVIDUAL.search(words)
    is_id = re.search(rf"(^| )({_ID_WORDS})$|^id ", words)
    if _KIND.search(words):
        return False
    if isinstance(data, Numbers) and (
        data.is_date or not (individual or is_id) or not _whole(data.values)
    ):
        return False
    codes = group_codes(data.take(~data.missing()))
    counts = np.bincount(codes)
    if len(codes) < FEWEST_ROWS or not FEWEST_ENTITIES <= len(counts) < len(codes):
        return False
    if (individual and (individual["label"] or individual["prefix"])) or words == "id":
        return True
    if len(counts) < MANY_VALUES:
        # "household" may be its size, and "subject" a school's. Those are not coded like "P07",
        # and do not come in one block of rows for each value.
        return bool(individual) and (_are_codes(data) or _in_blocks(codes))
    if individual or is_id:
        return True
    if not _are_codes(data) or counts.max() > len(codes) / 4 or moments_of(name, data) is not None:
        return False
    return bool(
        _NUMBERED.search(name)
        or _are_codes(data, _OPAQUE)
        or (np.median(counts) > 1 and (len(counts) > len(codes) / 5 or _in_blocks(codes)))
    )


def _are_codes(data: Numbers | Categories, pattern: re.Pattern[str] = _CODE) -> bool:
    levels = data.used_levels()[:100] if isinstance(data, Categories) else ()
    n_codes = sum(bool(pattern.fullmatch(str(level))) for level in levels)
    return n_codes > NEARLY_ALL * len(levels)


def _in_blocks(codes: NDArray[np.intp]) -> bool:
    """Whether each value's rows follow one another. Codes count up in order of appearance."""
    return bool((np.diff(codes) >= 0).all())


def _why_row_identifier(name: str, data: Numbers | Categories) -> str | None:
    if isinstance(data, Numbers) and (data.is_date or not _whole(data.values[:100])):
        return None
    present = data.take(~data.missing())
    if isinstance(present, Categories):
        counts = np.bincount(present.codes)
        distinct = np.flatnonzero(counts)
    elif _whole(present.values):
        distinct = np.unique(present.values).astype(np.int64)
    else:
        return None
    n = len(present)
    if n < FEWEST_ROWS:
        return None
    nearly_unique = len(distinct) >= NEARLY_ALL * n
    has_many = len(distinct) > max(n / 10, MANY_VALUES) and not _KIND.search(name_words(name))
    if _ID.search(name) and (nearly_unique or has_many):
        return "it is named like one, and has many values"
    if isinstance(present, Categories):
        return (
            "nearly every row has its own value" if (counts == 1).sum() >= NEARLY_ALL * n else None
        )
    if nearly_unique and _NUMBERED.search(name):
        return "it is named like one, and has many values"
    if not nearly_unique or is_coded_date(name, present):
        return None
    is_counter = _ROW_NUMBER.fullmatch(name_words(name)) and distinct[-1] < 10 * n
    return "it counts the rows" if is_counter or _is_counter(distinct, n) else None


def _is_counter(distinct: NDArray[np.int64], n: int) -> bool:
    """Independent draws repeat; a counter hardly does, even shuffled or with rows gone."""
    steps = np.diff(distinct)
    places = int(steps.sum() // np.gcd.reduce(steps)) + 1
    if n == len(distinct) and places < 2 * n:
        # The log of the chance that so many draws from so few places all differ.
        log_chance = math.lgamma(places + 1) - math.lgamma(places - n + 1) - n * math.log(places)
        if log_chance < -8:
            return True
    by_chance = n + places * np.expm1(-n / places)  # the fewest repeats that any draw expects
    return bool(places == n == len(distinct) or by_chance > 8 + 3 * (n - len(distinct)))


def _whole(values: NDArray[Any]) -> bool:
    present = values[~np.isnan(values)]
    return bool((np.abs(present) < 2.0**62).all() and (present == np.rint(present)).all())
