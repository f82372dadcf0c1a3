"""Holding a tapped value fixed, to see what it was doing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Clamp:
    """Set the tap named `tap` to `value` at some steps and units, each an index, slice or list.

    `value` is one number, or one for each of `units`.
    Steps are counted in the input's order, in either direction. `layer` is a key of `Trace.layers`
    or its position there; by default the clamp is on every layer with such a tap.
    """

    tap: str
    value: Any
    steps: Any = field(default_factory=lambda: slice(None))
    units: Any = field(default_factory=lambda: slice(None))
    layer: str | int | None = None

    def chosen(self, axis: str, count: int) -> np.ndarray:
        """Which of `count` "steps" or "units" are clamped."""
        mask = np.zeros(count, bool)
        mask[self._positions(axis, count)] = True
        return mask

    def values(self, count: int, dtype: Any) -> np.ndarray:
        """The value for each of `count` units."""
        values, units = np.zeros(count, dtype), self._positions("units", count)
        if np.shape(self.value) not in ((), units.shape):
            raise ValueError(
                f"A clamp on {units.size} units needs one value or {units.size}, but got shape "
                f"{np.shape(self.value)}."
            )
        values[units] = self.value
        return values

    def _positions(self, axis: str, count: int) -> np.ndarray:
        index = getattr(self, axis)
        try:
            return np.arange(count)[list(index) if isinstance(index, tuple) else index]
        except IndexError as error:
            raise ValueError(
                f"Cannot clamp {self.tap!r} at {axis} {index}: they go from 0 to {count - 1}."
            ) from error
