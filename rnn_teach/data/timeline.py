"""The dates of a pandas column or table: whether they are in order, and where some are missing."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from rnn_teach.data.columns import place


def follows_gap(values: Any) -> np.ndarray:
    """For each row, whether dates are missing just before it. Rows with no dates have no gaps.

    A step may differ from the usual one by less than half, as months and clock changes do.
    """
    dates = _dates_of(values.index) if hasattr(values, "iloc") else None
    if dates is None or len(dates) < 2:
        return np.zeros(np.shape(values)[:1] or 1, bool)
    if not (in_order := dates[1:] > dates[:-1]).all():
        # With the newest row first, a model would train on the future and be tested on the past.
        raise ValueError(
            f"The date at {place(values, int(in_order.argmin()) + 1)} is not later than the one "
            "before. Give each date one row, oldest first: once pandas.to_datetime has made the "
            "index into dates, sort_index() puts them in order."
        )
    steps = _steps(dates)
    usual = np.quantile(steps, 0.5, method="lower")
    if (is_short := steps <= usual / 2).any():
        where = place(values, int(is_short.argmax()) + 1)
        raise ValueError(
            f"The dates are unevenly spaced: the one at {where} comes much sooner than usual.\n"
            "Make one row for each period with resample(), or to take the rows as evenly spaced "
            "anyway, pass values.to_numpy()."
        )
    return np.concatenate([[False], steps >= 1.5 * usual])


def _steps(dates: Any) -> np.ndarray:
    """The time from each date to the next: in days, or working days if none is at a weekend."""
    days = np.asarray((dates[1:] - dates[:-1]) / np.timedelta64(1, "D"))
    if hasattr(dates, "day_of_week") and days.min().round(1) == 1 and dates.day_of_week.max() < 5:
        local = dates.tz_localize(None).to_numpy("datetime64[D]")
        return np.busday_count(local[:-1], local[1:])
    return days


def _dates_of(index: Any) -> Any:
    """An index as dates or durations, however it spells them, or None if it holds neither."""
    import pandas as pd  # the index is one of its own, so it is installed

    kind = index.inferred_type
    if kind in ("datetime64", "timedelta64"):
        return index
    if kind == "period":
        return index.to_timestamp()
    if kind in ("date", "datetime"):
        return pd.to_datetime(index, utc=True)
    is_numbered_by_date = kind == "integer" and re.search("year|date", str(index.name), re.I)
    if kind != "string" and not is_numbered_by_date:
        return None
    readings = []  # 01/02/2024 can be read in two ways
    for options in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}):
        with suppress(ValueError, UserWarning), warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # pandas warns when it finds no format
            readings.append(pd.to_datetime(index.astype(str), utc=True, **options))
        if readings and "format" in options:
            break
    return min(readings, key=_unevenness, default=None)


def _unevenness(dates: Any) -> float:
    steps = np.diff(dates.asi8).astype(float)
    return float(steps.std() / np.abs(steps).mean()) if steps.any() else 0.0
