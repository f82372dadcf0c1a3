"""Values that cannot be measurements, such as the -999.99 that an instrument writes for "missing".

One such value would decide a series' whole scale. Real spikes must pass, so a value is doubted only
if it is a usual code that lies well apart from the rest, or is very far from all of them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rnn_teach.data.columns import place

_NINES = [
    float(f"{'9' * digits}.{'9' * decimals}") for digits in range(2, 9) for decimals in range(4)
]
CODES = np.array([*_NINES, *np.negative(_NINES), -32768, -32767, 32767, 65535, 1e20, 9.96921e36])
FAR = 50  # times further from the middle than any ordinary value
FEWEST = 10  # different values, to tell what is ordinary


class Range(NamedTuple):
    low: float
    high: float
    is_well_known: bool  # whether there were enough different values to call any other one far


def ordinary_range(column: np.ndarray) -> Range:
    """A column's range, without the codes and without any group that lies far from the rest."""
    values = column[~np.isnan(column) & ~_is_code(column)]
    if not len(values):
        return Range(-np.inf, np.inf, False)
    # Each different value counts once, or a series of mostly zeros would make the rest look far.
    different, counts = np.unique(values, return_counts=True)
    distances = np.abs(different - np.median(values))
    order = distances.argsort()
    is_enough = counts[order].cumsum() > len(values) / 2
    is_enough &= np.arange(1, len(order) + 1) >= max(FEWEST, len(order) / 2)
    is_last = is_enough[:-1] & (distances[order[1:]] > FAR * distances[order[:-1]])
    ordinary = different[order[: is_last.argmax() + 1]] if is_last.any() else different
    return Range(float(ordinary.min()), float(ordinary.max()), len(ordinary) >= FEWEST)


def is_code_apart(column: np.ndarray, ordinary: Range) -> np.ndarray:
    """Usual codes that lie further out than the range is wide, or are the only negative values."""
    low, high, _ = ordinary
    is_apart = (column < low - (high - low)) | (column > high + (high - low))
    return _is_code(column) & (is_apart | ((column < 0) & (low >= 0)))


def check_plausible(table: np.ndarray, ranges: list[Range], given: Any) -> None:
    """`table` is (rows, features), and `given` is the same as the user passed it."""
    for number, (column, ordinary) in enumerate(zip(table.T, ranges, strict=True)):
        low, high, is_well_known = ordinary
        doubted = is_code_apart(column, ordinary)
        if is_well_known:
            doubted |= np.abs(column - (low + high) / 2) > FAR * (high - low) / 2
        if doubted.any():
            row = int(doubted.argmax())
            where = (
                f", at {place(given, row, number)}," if np.shape(given)[:1] == column.shape else ""
            )
            raise ValueError(
                f"{column[row]:g}{where} is far from the ordinary values, which go from {low:g} to "
                f"{high:g}.\nIf the data has a code for a missing value, replace it with NaN "
                "before any differences or means are taken: np.ma.masked_values(values, code), or "
                "pandas' replace(code, np.nan).\nIf it is real, make the Series with "
                "allow_outliers=True."
            )


def _is_code(column: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # in float32, since the data may have been stored in that
        return np.isin(column.astype(np.float32), CODES.astype(np.float32))
