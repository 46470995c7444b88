"""Recognising columns that name a row, or whom several rows are about, instead of describing it.

A patient's number and a zip code look alike in the data: both repeat, and both may predict the
target. They differ in that new rows bring new patients but the same zip codes. Only the column's
name tells that, so the name counts first. The two lists of words are model-written.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syllog.learn.prepare.folds import group_codes
from syllog.tables import Categories, Numbers, Table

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
_CODE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[\w#/-]+|\S+@\S+")
_OPAQUE = re.compile(r"(?i)[\da-f-]{16,}|\S+@\S+")  # a hash, a UUID or an email address


def find_identifiers(table: Table, keep: Collection[str] = ()) -> dict[str, str]:
    """Each column that is an identifier and not in `keep`, with what marks it as one."""
    reasons = {name: _why_identifier(name, table) for name in table.names if name not in keep}
    return {name: reason for name, reason in reasons.items() if reason}


def find_entity(table: Table, keep: Collection[str] = ()) -> str | None:
    """The identifier that repeats, such as a patient's number in a table of visits.

    Of several, one named for an individual comes first, and then the one with the fewest values:
    keeping each household together keeps its members together too.
    """
    ranks = {}
    for name in table.names:
        if name not in keep and _names_entities(name, table):
            n_entities = group_codes(table[name]).max() + 1
            ranks[name] = (not _INDIVIDUAL.search(_words(name)), n_entities)
    return min(ranks, key=ranks.__getitem__, default=None)


def _why_identifier(name: str, table: Table) -> str | None:
    """What marks this column as an identifier, or None if nothing does."""
    reason = _why_row_identifier(name, table[name])
    if reason is None and _names_entities(name, table):
        return "it tells whom each row is about"
    return reason


def _names_entities(name: str, table: Table) -> bool:
    """Whether the column is an identifier that repeats."""
    data, words = table[name], _words(name)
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
    if not _are_codes(data) or counts.max() > len(codes) / 4:
        return False
    return bool(
        _NUMBERED.search(name)
        or _are_codes(data, _OPAQUE)
        or (np.median(counts) > 1 and (len(counts) > len(codes) / 5 or _in_blocks(codes)))
        or (np.median(counts) > 1 and _has_own_number(data, table))
    )


def _words(name: str) -> str:
    """The name in lower case, with a space between words: "PatientID" gives "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _are_codes(data: Numbers | Categories, pattern: re.Pattern[str] = _CODE) -> bool:
    levels = data.used_levels()[:100] if isinstance(data, Categories) else ()
    n_codes = sum(bool(pattern.fullmatch(str(level))) for level in levels)
    return n_codes > NEARLY_ALL * len(levels)


def _in_blocks(codes: NDArray[np.intp]) -> bool:
    """Whether each value's rows follow one another. Codes count up in order of appearance."""
    return bool((np.diff(codes) >= 0).all())


def _has_own_number(entity: Numbers | Categories, table: Table) -> bool:
    """Whether a varied number, such as an age, is the same in all the rows of each entity."""
    codes = group_codes(entity)
    first = np.unique(codes, return_index=True)[1]
    for name in table.names:
        other = table[name]
        if isinstance(other, Numbers):
            own = other.values[first]
            if len(np.unique(own)) >= MANY_VALUES / 2 and np.array_equal(
                own[codes], other.values, equal_nan=True
            ):
                return True
    return False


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
    has_many = len(distinct) > max(n / 10, MANY_VALUES) and not _KIND.search(_words(name))
    if _ID.search(name) and (nearly_unique or has_many):
        return "it is named like one, and has many values"
    if isinstance(present, Categories):
        return (
            "nearly every row has its own value" if (counts == 1).sum() >= NEARLY_ALL * n else None
        )
    if nearly_unique and _NUMBERED.search(name):
        return "it is named like one, and has many values"
    return "it counts the rows" if nearly_unique and _is_counter(distinct, n) else None


def _is_counter(distinct: NDArray[np.int64], n: int) -> bool:
    """Independent draws repeat; a counter hardly does, even shuffled or with rows gone."""
    steps = np.diff(distinct)
    places = int(steps.sum() // np.gcd.reduce(steps)) + 1
    by_chance = n + places * np.expm1(-n / places)  # the fewest repeats that any draw expects
    return bool(places == n == len(distinct) or by_chance > 8 + 3 * (n - len(distinct)))


def _whole(values: NDArray[Any]) -> bool:
    present = values[~np.isnan(values)]
    return bool((np.abs(present) < 2.0**62).all() and (present == np.rint(present)).all())
