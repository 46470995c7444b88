"""Recognising time in columns that are not typed as dates, such as 20200131 or "2020-W05".

The lists of words are model-written.
"""

import re
from collections.abc import Collection

import numpy as np

from syllog.rules import Floats
from syllog.tables import Categories, Numbers, Table, name_words

YEARS = 1900, 2100
UNIX_SECONDS = 3e8, 4.2e9  # from 1979 to 2103
SPREADSHEET_DAYS = 20_000, 73_000  # from 1954 to 2099
NEARLY_ALL = 0.9  # leaves room for a few codes such as 0 or 99999999

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _PART = r"(?P<year>(19|20)\d\d)", rf"(?P<part>\d\d?|({'|'.join(_MONTHS)})[a-z]*)"
_PERIODS = (
    re.compile(rf"(fy ?)?{_YEAR}([-/._ ]?[wqmh]|[-/._ ]){_PART}"),
    re.compile(rf"[wqh]?{_PART}[-/._ ]+{_YEAR}"),
)
_DATE_WORD = re.compile(r"date|datum|fecha|timestamp|epoch|unix|(^| )(time|ts|dt|day|at|created)$")
_PERIOD_WORD = re.compile(r"month|week|quarter|period|yyyy|(^| )(ym|yrmo)$")
# The parts of a date, largest first. A longer name, such as `year_built`, is a trait of its row.
_CALENDAR = tuple(
    re.compile(rf"((fiscal|calendar|order|sales?|report|date|arrival date|iso) ?)?({words})")
    for words in (
        "year|yr|jahr|ano|año|année",
        "quarter|qtr",
        "month|mnth|mo|monat|mes|mois",
        "week|wk|week of year|woche",
        "day|day of (month|year)|tag|dia|día|jour",
    )
)
_STEP = re.compile(r"(t|time|step|period|day|week|month|quarter)( (index|idx|no|num|number|id))?")
_LONGEST_CYCLE = {"quarter": 4, "month": 12, "week": 53, "day": 31}


def time_among(table: Table, used: Collection[str]) -> tuple[str, Floats] | None:
    """The first time that the `used` columns tell: its name, and numbers that sort the rows by it.

    A month or a day tells the time only beside a year, since alone it comes round again.
    """
    for name in used:
        moments = moments_of(name, table[name])
        if moments is not None and len(np.unique(moments[~np.isnan(moments)])) > 1:
            return name, moments
    parts = [
        next((name for name in table.names if pattern.fullmatch(name_words(name))), None)
        for pattern in _CALENDAR
    ]
    if parts[0] is None or not set(parts) & set(used):
        return None
    known = {x: values for x in parts if x and (values := _part_of_date(table[x])) is not None}
    if parts[0] not in known:
        return None
    moments = np.zeros(table.n_rows)
    for values in known.values():
        moments = 1000 * moments + np.nan_to_num(values)  # Every later part is below 1,000.
    moments[np.isnan(known[parts[0]])] = np.nan
    is_varied = len(np.unique(moments[~np.isnan(moments)])) > 1
    return ("-".join(known), moments) if is_varied else None


def moments_of(name: str, data: Numbers | Categories) -> Floats | None:
    """Numbers that sort the rows by time, with NaN for a gap. None if the column is no time."""
    if isinstance(data, Categories):
        return _periods(data)
    if data.is_date or is_coded_date(name, data) or _counts_periods(name, data):
        return data.values.astype(np.float64)
    return None


def is_coded_date(name: str, data: Numbers) -> bool:
    """Whether the numbers are dates: 20200131, 202001, Unix time or a spreadsheet's day numbers.

    Where other numbers could look the same by chance, the column's name must speak of time too.
    """
    values, words = data.values[np.isfinite(data.values)].astype(np.float64), name_words(name)
    if not len(values) or np.median(values) < SPREADSHEET_DAYS[0]:
        return False
    is_named = bool(_DATE_WORD.search(words))
    is_day = _within(values // 10_000, YEARS) & _within(values // 100 % 100, (1, 12))
    forms = [is_day & _within(values % 100, (1, 31))]
    last_part = 53 if is_named or _PERIOD_WORD.search(words) else 12
    if last_part == 53 or len(np.unique(values // 100)) > 1:
        forms.append(_within(values // 100, YEARS) & _within(values % 100, (1, last_part)))
    for per_second in (1, 1e3, 1e6, 1e9):
        seconds = values / per_second
        # Amounts this large are often round, and so by chance a whole number of minutes.
        forms.append(_within(seconds, UNIX_SECONDS) & (is_named | (seconds % 3600 == 0)))
    forms.append(_within(values, SPREADSHEET_DAYS) & is_named)
    return any(form.mean() >= NEARLY_ALL for form in forms)


def _counts_periods(name: str, data: Numbers) -> bool:
    """Whether a column such as `week` counts on from the start, instead of coming round again."""
    if not (found := _STEP.fullmatch(name_words(name))):
        return False
    values = data.values[~data.missing()]
    steps = np.unique(values)
    if len(steps) <= _LONGEST_CYCLE.get(found[1], 24):  # A day has 24 hours.
        return False
    has_every_step = found[1] != "time" and (np.diff(steps) == 1).mean() >= NEARLY_ALL
    return bool(has_every_step or (values[1:] >= values[:-1]).all())


def _periods(data: Categories) -> Floats | None:
    """Text such as "2020-01", "2020-W05", "Q1 2020" or "Jan 2020"."""
    moments = np.full(len(data.levels) + 1, np.nan)  # The last is for the code -1.
    for code, level in enumerate(data.levels):
        text = str(level).strip().lower()
        found = _PERIODS[0].fullmatch(text) or _PERIODS[1].fullmatch(text)
        if found:
            part = found["part"]
            moments[code] = 100 * int(found["year"]) + (
                int(part) if part.isdigit() else _month_number(part)
            )
        elif code == 20 and np.isnan(moments).all():
            return None  # This spares a long column of other text.
    present = moments[data.codes[~data.missing()]]
    is_time = len(present) and np.isfinite(present).mean() >= NEARLY_ALL
    return moments[data.codes] if is_time else None


def _part_of_date(data: Numbers | Categories) -> Floats | None:
    """A year, a month or a day as numbers. Months may have their English names."""
    if isinstance(data, Numbers):
        return None if data.is_date else data.values.astype(np.float64)
    texts = [str(level).lower() for level in data.levels]
    numbers = [float(text) if text.isdecimal() else _month_number(text) for text in texts]
    return None if np.isnan(numbers).all() else np.array([*numbers, np.nan])[data.codes]


def _month_number(text: str) -> float:
    return _MONTHS.index(text[:3]) + 1 if text[:3] in _MONTHS else np.nan


def _within(values: Floats, ends: tuple[float, float]) -> np.ndarray:
    return (ends[0] <= values) & (values <= ends[1])
