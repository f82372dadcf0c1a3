"""Means over the positions that a mask keeps. `evaluate` listens, to learn how many there were."""

from __future__ import annotations

import math
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.padding import hold


@dataclass
class Tally:
    replacements: list[Any] | None = None
    """What each mean should return in place of its own value."""
    means: list[Tensor] = field(default_factory=list)
    counts: list[Any] = field(default_factory=list)


tally: ContextVar[Tally | None] = ContextVar("tally", default=None)


def masked_mean(values: Tensor, mask: Any = None) -> Tensor:
    """The mean of the values that `mask` keeps, or 0 if it keeps none. It may lack trailing axes.

    >>> float(masked_mean([1.0, 3.0, float("nan")], [True, True, False]))
    2.0
    """
    values = wide_floats(values)
    mask = checked_mask(mask, values.shape)
    count = count_kept(mask, values.shape)
    return counted(xp.sum(hold(mask, values)) * share_of(count, values.dtype), count)


def counted(mean: Tensor, count: Any) -> Tensor:
    """Tell `evaluate`, if it is listening, that `mean` is over `count` positions."""
    seen = tally.get()
    if seen is None or context.inside_layer.get():
        return mean
    seen.means.append(mean)
    seen.counts.append(count)
    return (
        mean
        if seen.replacements is None
        else as_tensor(seen.replacements[len(seen.means) - 1], mean.dtype)
    )


def count_kept(mask: Tensor | None, shape: tuple[int, ...]) -> Any:
    return math.prod(shape) if mask is None else mask.sum() * math.prod(shape[mask.ndim :])


def share_of(count: Any, dtype: Any) -> Tensor:
    """How much each position counts in the mean."""
    return xp.asarray(1 / (count + (count == 0)), dtype)


def wide_floats(values: Any) -> Tensor:
    """At least float32, since float16 cannot hold a large sum or a small share."""
    values = as_tensor(values)
    return values if values.dtype in (np.float32, np.float64) else as_tensor(values, np.float32)


def checked_mask(mask: Any, shape: tuple[int, ...]) -> Tensor | None:
    if mask is None:
        return None
    mask = as_tensor(mask)
    is_yes_or_no = True
    if mask.dtype != bool and (known := backend.concrete(mask)) is not None:
        is_yes_or_no = bool(np.isin(known, (0, 1)).all())
    elif mask.dtype != bool:
        backend.require((mask == 0) | (mask == 1))
    if mask.shape != shape[: mask.ndim] or not is_yes_or_no:
        raise ValueError(
            f"The mask must hold only True and False, and be shaped {shape} or its leading axes, "
            f"but got {mask.dtype} shaped {mask.shape}.\n"
            "From lengths: rt.length_mask(lengths, steps)."
        )
    return mask != 0
