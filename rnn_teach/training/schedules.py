"""Learning rates that change with the number of steps taken."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnn_teach.backend import xp
from rnn_teach.tensor.checks import check_sizes

Schedule = Callable[[Any], Any]


def cosine_decay(learning_rate: float, steps: int) -> Schedule:
    """A rate that falls smoothly from `learning_rate` to a twentieth of it over `steps`."""
    check_sizes(steps=steps)
    return _CosineDecay(learning_rate, steps)


def warm_up(learning_rate: float | Schedule, steps: int) -> Schedule:
    """A rate that rises evenly for `steps`, and then is `learning_rate`, which may be a schedule.

    >>> [float(warm_up(1.0, 4)(step)) for step in range(5)]
    [0.25, 0.5, 0.75, 1.0, 1.0]
    """
    check_sizes(steps=steps)
    return _WarmUp(learning_rate, steps)


def rate_at(learning_rate: float | Schedule, step: Any) -> Any:
    return learning_rate(step) if callable(learning_rate) else learning_rate


# These are classes and not closures, so that a result can be sent to another process.


@dataclass(frozen=True, eq=False)
class _CosineDecay:
    learning_rate: float
    steps: int

    def __call__(self, step: Any) -> Any:
        maths = _maths_for(step)
        remaining = (1 + maths.cos(math.pi * maths.minimum(step / self.steps, 1))) / 2
        return self.learning_rate * (0.05 + 0.95 * remaining)


@dataclass(frozen=True, eq=False)
class _WarmUp:
    learning_rate: float | Schedule
    steps: int

    def __call__(self, step: Any) -> Any:
        maths = _maths_for(step)
        share = maths.minimum((step + 1) / self.steps, 1)
        return share * rate_at(self.learning_rate, maths.maximum(step - self.steps, 0))


def _maths_for(step: Any) -> Any:
    """In a compiled loop, the step is a traced array."""
    return np if isinstance(step, int | np.integer) else xp
