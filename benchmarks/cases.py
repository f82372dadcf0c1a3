"""What is timed. Every engine gets the same case and the same token ids."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CELLS = ("RNN", "LSTM", "GRU")
# (time, batch, vocabulary, hidden)
LESSON_SIZES = [(25, 1, 65, 100), (30, 16, 7, 16), (100, 32, 8, 32), (64, 32, 65, 128)]
LARGE_SIZES = [(32, 1024, 28, 32), (100, 64, 65, 256)]
OTHER_SIZES = [(12, 5, 30, 24), (200, 8, 12, 48), (40, 50, 300, 96)]
SECONDS_PER_TIMING = 0.3
WARM_UP_STEPS = 3
SAMPLED_TOKENS = 256


@dataclass(frozen=True)
class Case:
    job: str
    """One of train, infer, sample, trace and compile."""
    cell: str
    size: tuple[int, int, int, int]
    variant: str = ""
    """One of "padded", "stacked", "bidirectional" and "own pullback", if any."""

    def ids(self) -> tuple[np.ndarray, np.ndarray]:
        steps, batch, vocabulary, _ = self.size
        ids = np.random.default_rng(0).integers(vocabulary, size=(steps + 1, batch))
        return ids[:-1], ids[1:]

    def lengths(self) -> np.ndarray | None:
        steps, batch, _, _ = self.size
        return (
            np.linspace(steps, steps // 2, batch).astype(int) if self.variant == "padded" else None
        )

    def layer_options(self) -> dict[str, int]:
        return {"stacked": {"num_layers": 2}, "bidirectional": {"bidirectional": True}}.get(
            self.variant, {}
        )

    def output_size(self) -> int:
        return self.size[3] * (2 if self.variant == "bidirectional" else 1)


def is_enough(ticks: list[float]) -> bool:
    timed = ticks[WARM_UP_STEPS:]
    return len(timed) > 5 and timed[-1] - timed[0] > SECONDS_PER_TIMING


def median_interval(ticks: list[float]) -> float:
    return statistics.median(np.diff(ticks[WARM_UP_STEPS:]))


def seconds_per_call(call: Callable[[], object]) -> float:
    ticks: list[float] = []
    while not is_enough(ticks):
        call()
        ticks.append(time.perf_counter())
    return median_interval(ticks)
