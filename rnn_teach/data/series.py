"""A series of measurements, cut into examples in such a way that the future cannot leak."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rnn_teach.data.batching import Batch, Batches, split
from rnn_teach.data.columns import as_array, as_table, column_names, in_column_order, place
from rnn_teach.data.outliers import Range, check_plausible, ordinary_range
from rnn_teach.data.timeline import follows_gap
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class Series:
    """Scaled examples for forecasting: `window` values of the past, and the `horizon` after them.

    `values` is a list, array, pandas column or table, oldest first and evenly spaced in time. Its
    last `held_out` share is cut off first, and has no part in `mean`, `std` or training. A missing
    value or date is an error unless `skip_gaps`, which leaves out the examples that would hold one.
    A value that looks like a code for "missing", such as -999, is an error unless `allow_outliers`.

    Examples come as `(past, future)`, shaped (window, examples, features) and (horizon, examples,
    features). `training_starts` and `held_out_starts` say where in `values` each future starts.

    >>> series = Series([0, 2, 0, 2, 5, 9], window=2, held_out=1 / 3)
    >>> past, future = series.held_out()
    >>> series.unscale(past)[..., 0].T.tolist(), series.unscale(future).ravel().tolist()
    ([[0.0, 2.0], [2.0, 5.0]], [5.0, 9.0])
    """

    def __init__(
        self,
        values: Any,
        window: int,
        horizon: int = 1,
        *,
        held_out: float = 0.2,
        skip_gaps: bool = False,
        allow_outliers: bool = False,
    ) -> None:
        check_sizes(window=window, horizon=horizon)
        self.window, self.horizon = window, horizon
        table = as_table(values)
        self.columns = column_names(values)
        self._ranges: list[Range] | None = None
        if not allow_outliers:
            self._ranges = [ordinary_range(column) for column in table.T]
            check_plausible(table, self._ranges, values)
        jumps = follows_gap(values)
        if jumps.any() and not skip_gaps:
            raise ValueError(
                f"Dates are missing before {place(values, int(jumps.argmax()))}.\n"
                "Pass skip_gaps=True to leave out the examples that span a gap. To take the rows "
                "as evenly spaced anyway, as with trading days, pass values.to_numpy()."
            )
        missing = np.isnan(table)
        if missing.any() and not skip_gaps:
            raise ValueError(
                f"The series is missing {missing.sum():,} of its {missing.size:,} values, first at "
                f"{place(values, *np.argwhere(missing)[0])}.\n"
                "Pass skip_gaps=True to leave out the examples that hold a gap, or fill each gap "
                "from the values before it, as pandas' ffill() does. Interpolating would leak the "
                "value after the gap."
            )
        training, _ = split(table, held_out)
        self.cut = len(training)
        gaps = missing.any(axis=1)
        self.training_starts = self._starts("training", 0, self.cut, gaps, jumps)
        self.held_out_starts = self._starts("held-out", self.cut, len(table), gaps, jumps)

        self.mean = np.nanmean(training, axis=0)
        varies = np.nanmax(training, axis=0) > np.nanmin(training, axis=0)
        self.std = np.where(varies, np.nanstd(training, axis=0), 1.0)
        self._scaled = ((table - self.mean) / self.std).astype(np.float32)

    def training(self) -> Batch:
        """Every example that ends before the cut."""
        return self._examples(self.training_starts)

    def held_out(self) -> Batch:
        """Every example whose future lies after the cut. Its past may reach back over it."""
        return self._examples(self.held_out_starts)

    def batches(self, steps: int, batch_size: int = 32, seed: Seed = 0) -> Batches:
        """`steps` batches of training examples, drawn at random, for `rt.fit`."""
        check_sizes(steps=steps, batch_size=batch_size)
        order_seed = np.random.default_rng(seed).integers(2**63)

        def make() -> Iterator[Batch]:
            generator = np.random.default_rng(order_seed)
            while True:
                yield self._examples(generator.choice(self.training_starts, batch_size))

        return Batches(make, steps)

    def scale(self, values: Any) -> np.ndarray:
        """Later measurements, with features on the last axis, as the model expects them.

        A table's columns are found by name.
        """
        values = in_column_order(values, self.columns)
        array = self._with_features(values)
        if (jumps := follows_gap(values)).any():
            raise ValueError(
                f"Dates are missing before {place(values, int(jumps.argmax()))}, and a model would "
                "not know. Fill them from the values before, or start after the gap."
            )
        if self._ranges is not None:
            check_plausible(array.reshape(-1, len(self.mean)), self._ranges, values)
        if len(missing := np.argwhere(np.isnan(np.atleast_1d(array)))):
            raise ValueError(
                f"There is a missing value at {place(values, missing[0, 0])}, and a model cannot "
                "read one. Fill it from the values before it, or start after it."
            )
        return ((array - self.mean) / self.std).astype(np.float32)

    def unscale(self, scaled: Any) -> np.ndarray:
        """Examples or forecasts, back in the series' own units."""
        return self._with_features(in_column_order(scaled, self.columns)) * self.std + self.mean

    def _with_features(self, values: Any) -> np.ndarray:
        array, features = np.asarray(as_array(values), np.float64), len(self.mean)
        if features > 1 and array.shape[-1:] != (features,):
            raise ValueError(
                f"The series has {features} features, but got an array shaped {array.shape}. "
                "For feature k alone, use series.mean[k] and series.std[k]."
            )
        return array

    def _examples(self, starts: np.ndarray) -> Batch:
        steps = self._scaled[np.arange(-self.window, self.horizon)[:, None] + starts]
        return steps[: self.window], steps[self.window :]

    def _starts(
        self, part: str, begin: int, end: int, gaps: np.ndarray, jumps: np.ndarray
    ) -> np.ndarray:
        """Where a future can start, so as to lie in `begin:end` and have no gap in its example."""
        starts = np.arange(max(begin, self.window), end - self.horizon + 1)
        if not len(starts):
            raise ValueError(
                f"The {part} part has {end - begin} of the {len(gaps)} values: too few for a "
                f"window of {self.window} and a horizon of {self.horizon}.\n"
                "Use more data or a shorter window or horizon, or change held_out."
            )
        gaps_before = np.concatenate([[0], gaps.cumsum()])
        starts = starts[gaps_before[starts + self.horizon] == gaps_before[starts - self.window]]
        stretch = jumps.cumsum()  # rows with no date missing between them have the same number
        starts = starts[stretch[starts + self.horizon - 1] == stretch[starts - self.window]]
        if not len(starts):
            raise ValueError(
                f"Every {part} example holds a gap: none has {self.window + self.horizon} values "
                "in a row.\nUse a shorter window, or fill each gap from the values before it."
            )
        return starts

    def __repr__(self) -> str:
        return (
            f"Series({len(self.training_starts):,} training and {len(self.held_out_starts):,} "
            f"held-out examples, window={self.window}, horizon={self.horizon})"
        )
