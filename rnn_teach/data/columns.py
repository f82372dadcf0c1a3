"""A user's list, array or pandas column as numbers, or a message about the value that is not one.

Pandas is never imported: its columns are known by their `index`, and its tables by `columns`.
"""

from __future__ import annotations

import math
from collections.abc import Sized
from pathlib import PurePath
from typing import Any

import numpy as np


def is_missing(value: Any) -> bool:
    """None, or NaN as NumPy and pandas spell it. The word "nan" is a word like any other."""
    return not isinstance(value, Sized) and str(value) in ("None", "nan", "<NA>", "NaT")


def place(values: Any, row: int, column: int | None = None) -> str:
    """Where an entry is, in terms that the user can look up."""
    words = f"position {row}"
    if hasattr(values, "iloc") and str(values.index[row]) != str(row):
        words += f" (index {values.index[row]})"
    if column is not None and np.ndim(values) == 2:
        words += f" of column {(values.columns[column] if hasattr(values, 'columns') else column)}"
    return words


def as_table(values: Any) -> np.ndarray:
    """A float64 copy shaped (time, features), in which a missing value is NaN."""
    if isinstance(values, str | bytes | PurePath):
        raise TypeError(
            f"Expected numbers, but got {str(values)[:40]!r}. "
            "Read a file first, with rt.data.read_series or pandas.read_csv."
        )
    try:
        array = as_array(values)
    except ValueError as error:
        raise ValueError("The rows differ in length. Give every step the same features.") from error
    if array.ndim not in (1, 2) or 0 in array.shape:
        raise ValueError(
            "A series is a list, array or pandas column shaped (time,) or (time, features), but "
            f"got a {type(values).__name__} shaped {array.shape}."
        )
    if array.dtype.kind in "mM":
        raise TypeError("These are dates or times. Pass the column of measurements instead.")

    array = array.reshape(len(array), -1)
    if array.dtype.kind in "biuf":
        table = array.astype(np.float64)
    else:
        table = np.array(
            [
                [_number(entry, values, row, column) for column, entry in enumerate(entries)]
                for row, entries in enumerate(array.tolist())
            ]
        )
    if np.isinf(table).any():
        raise ValueError(
            f"The value at {place(values, *np.argwhere(np.isinf(table))[0])} is infinite. "
            "Correct it, or mark it as missing with NaN."
        )
    return table


def _number(entry: Any, values: Any, row: int, column: int) -> float:
    if is_missing(entry) or (isinstance(entry, str) and not entry.strip()):
        return math.nan
    try:
        return float(entry)
    except (TypeError, ValueError):
        raise ValueError(
            f"{entry!r:.40}, at {place(values, row, column)}, is not a number.\n"
            "Correct it, or leave out a column that holds no measurements. With pandas.read_csv, "
            "na_values= names the marks for a missing value, and decimal= and thousands= say "
            "how numbers are written."
        ) from None


def in_column_order(values: Any, names: tuple[Any, ...] | None) -> Any:
    """A pandas table, or one of its rows, with the named columns in that order."""
    if names is None or not hasattr(values, "iloc"):
        return values
    given = column_names(values) if values.ndim == 2 else tuple(values.index[: len(names) + 1])
    if given is None or given == names or (values.ndim == 1 and set(given).isdisjoint(names)):
        return values
    if absent := [name for name in names if name not in values.axes[-1]]:
        raise ValueError(f"Expected the columns {list(names)}, but {absent} are not among {given}.")
    return values[list(names)]


def column_names(values: Any) -> tuple[Any, ...] | None:
    """None unless it is a table whose columns have names, and not just their positions."""
    names = tuple(getattr(values, "columns", ()))
    return None if names == tuple(range(len(names))) else names


def as_array(values: Any) -> np.ndarray:
    """Like `np.asarray`, but what a masked array hides becomes NaN instead of showing again."""
    rows_are_masked = isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values))
    if not (rows_are_masked or np.ma.isMaskedArray(values)):
        return np.asarray(values)
    array = np.ma.asarray(values)
    if not np.ma.is_masked(array):
        return array.data
    return np.ma.filled(array.astype(np.float64 if array.dtype.kind in "biuf" else object), np.nan)
