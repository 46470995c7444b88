"""The values that a model's stored `missing` texts stand for, in a column that has a type."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from syllog.rules.literals import plain_value, shortest_value
from syllog.tables import Value


def missing_markers(reading: Mapping[str, Any], with_dates: bool) -> list[Value]:
    """Each text that was read as missing, and the number or date that it spells, if any."""
    markers: list[Value] = []
    for text in reading.get("missing", ()):
        markers += [text, *_numbers(text.strip(), reading.get("decimal") or ".")]
        markers += _dates(text.strip(), reading.get("date_order"), with_dates)
    return markers


def _numbers(text: str, decimal: str) -> list[float]:
    """The number, and what a float32 column holds for it."""
    if re.fullmatch(r"[-+]?[0-9]+", text):  # The usual code, which loads no reader.
        number = float(text)
    else:
        from syllog.files import Numerals

        number = float(Numerals(_as_array(text)).values(lambda: decimal)[0])
    if math.isnan(number):
        return []
    with np.errstate(over="ignore"):
        single = float(np.float32(number))
    return [number, single] if math.isfinite(single) and single else [number]


def _dates(text: str, order: str | None, in_any_spelling: bool) -> list[Value]:
    """The date. Where nothing says if the day or the month comes first, both are given."""
    with suppress(ValueError):
        if "-" in text:
            return [shortest_value(datetime.fromisoformat(text))]
    if not in_any_spelling:
        return []
    from syllog.files import Dates

    dates = Dates(_as_array(text), [order] if order else ())
    moments = (dates.values(lambda *_, own=each: own)[0] for each in dates.orders())
    return [shortest_value(plain_value(moment)) for moment in moments if not np.isnat(moment)]


def _as_array(text: str) -> Any:
    import pyarrow as pa

    return pa.array([text.encode(errors="replace").decode()], pa.large_string())
