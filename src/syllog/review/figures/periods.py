"""A model's results in each period of time."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from syllog.learn import moments_of
from syllog.review.figures.bands import bands_of_values, special_codes
from syllog.review.figures.columns import band_rows
from syllog.review.figures.cutoffs import gini
from syllog.review.figures.labels import plain
from syllog.review.figures.sample import Sample
from syllog.tables import Categories, Numbers

MOST_PERIODS = 16  # Four years of quarters. A longer table hides its trend.


def period_rows(sample: Sample, time: str) -> list[dict[str, Any]]:
    """The results by month, quarter or year of a column of dates, and else by its values."""
    data = sample.table[time]
    if isinstance(data, Numbers) and data.is_date and (calendar := _calendar(data)):
        labels, period = calendar
    else:
        labels, assign = bands_of_values(
            data, 8, sample.entities, special_codes(sample.rules, time)
        )
        period = assign(data)
        if isinstance(data, Categories) and (moments := moments_of(time, data)) is not None:
            # Periods in words, such as "Q1 2024", come commonest first, and belong in time's order.
            starts = np.full(len(labels), np.inf)
            np.fmin.at(starts, period, moments)
            order = np.argsort(starts, kind="stable")
            labels, period = [labels[at] for at in order], np.argsort(order)[period]
    return [row | {"gini": gini(row.get("auc"))} for row in band_rows(sample, labels, period)]


def _calendar(data: Numbers) -> tuple[list[str], NDArray[Any]] | None:
    """The finest periods of which there are few enough. The last label is for a missing date."""
    moments = pd.to_datetime(data.values, unit="us")
    for unit in "MQY":
        codes, periods = moments.to_period(unit).factorize(sort=True)
        if 1 < len(periods) <= MOST_PERIODS:
            return [*map(str, periods), plain(None)], np.where(codes < 0, len(periods), codes)
    return None
