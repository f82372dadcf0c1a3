"""What a training run writes down as it goes: its losses, its snapshots and its best model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rnn_teach.training.packing import Packing
from rnn_teach.training.results import FitResult
from rnn_teach.training.step import Position


@dataclass
class Records:
    start: FitResult
    packing: Packing
    validate: Callable[[Any], float] | None
    validate_every: int
    snapshot_every: int | None
    patience: int | None

    def __post_init__(self) -> None:
        self.begin_at(self.start)

    def begin_at(self, start: FitResult) -> None:
        self.start = start
        self.history: list[tuple[float, float]] = []  # Each new step's loss and gradient norm.
        self.validation_losses, self.snapshots = (
            dict(start.validation_losses),
            dict(start.snapshots),
        )
        self.best = None if start.best_step is None else (start.best_step, start.model)

    def keep(self, position: Position, steps: int, is_last: bool = False) -> None:
        """Take the snapshot and measure the validation loss, if they are due."""
        if self.snapshot_every and (is_last or steps % self.snapshot_every == 0):
            self.snapshots[steps] = self.packing.model(position.weights)
        is_due = is_last or steps % self.validate_every == 0 or (self.patience and not self.best)
        if self.validate and is_due and (steps not in self.validation_losses or self._lacks_best()):
            model = self.packing.model(position.weights)
            loss = self.validation_losses[steps] = float(self.validate(model))
            if self.patience and not (self.best and self._is_worse(loss, self.best[0])):
                self.best = steps, model

    def _lacks_best(self) -> bool:
        return bool(self.patience) and self.best is None

    def _is_worse(self, loss: float, best_step: int) -> bool:
        return bool(np.isnan(loss) or loss >= self.validation_losses[best_step])

    def has_lost_patience(self, steps: int) -> bool:
        """Whether the validation just made is one too many without a new lowest loss."""
        if not (self.patience and self.best and steps in self.validation_losses):
            return False
        return sum(step > self.best[0] for step in self.validation_losses) >= self.patience

    def result(self, position: Position, steps: int) -> FitResult:
        losses, norms = np.reshape(self.history[: steps - self.start.steps], (-1, 2)).T
        last, memory = self.packing.model(position.weights), position.optimizer_state
        best_step, model = self.best if self.patience and self.best else (None, last)
        return replace(
            self.start,
            model=model,
            losses=np.concatenate([self.start.losses, losses]),
            gradient_norms=np.concatenate([self.start.gradient_norms, norms]),
            validation_losses=dict(self.validation_losses),
            snapshots=dict(self.snapshots),
            optimizer_state=memory._replace(step=int(memory.step)),
            state=position.state,
            interrupted=False,
            best_step=best_step,
            last_model=None if best_step is None else last,
            stopped_early=self.has_lost_patience(steps),
        )
