"""What training hands back, whether it ends well or not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rnn_teach.training.optimizers import Optimizer, OptimizerState


@dataclass(frozen=True, repr=False, eq=False)
class FitResult:
    """Give it to `fit` in place of a model to go on from where it stopped."""

    model: Any
    """The model after the last step. With `patience`, the one with the lowest validation loss."""
    losses: np.ndarray
    """Each step's loss, measured before that step's update."""
    gradient_norms: np.ndarray
    """Each step's gradient norm, before clipping."""
    validation_losses: dict[int, float]
    """By the number of steps taken."""
    snapshots: dict[int, Any]
    """Earlier models, by the number of steps taken."""
    optimizer: Optimizer
    optimizer_state: OptimizerState
    state: Any
    """The recurrent state that `fit_truncated` was carrying."""
    seed: int
    interrupted: bool = False
    schedule_start: int = 0
    """The step at which the optimizer's schedule began."""
    best_step: int | None = None
    """With `patience`, the number of steps that `model` had taken."""
    last_model: Any = None
    """With `patience`, the model after the last step. Training goes on from it."""
    stopped_early: bool = False

    @property
    def steps(self) -> int:
        return len(self.losses)

    def __repr__(self) -> str:
        last = f", last loss {self.losses[-1]:.4g}" if self.steps else ""
        best = "" if self.best_step is None else f", best at step {self.best_step}"
        return f"FitResult({self.steps} steps{last}{best}{', interrupted' * self.interrupted})"


class NonFiniteError(FloatingPointError):
    """Training met NaN or infinity. `.model` is the last good model, and `.result` its history."""

    def __init__(self, step: int, what: str, cause: str, result: FitResult) -> None:
        super().__init__(
            f"Training stopped at step {step} (counting from 0): {what}.\n{cause}\n"
            "The last good model is this error's .model; in a notebook, sys.last_value.model."
        )
        self.step, self.what, self.cause = step, what, cause
        self.result, self.model = result, result.model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.step, self.what, self.cause, self.result), vars(self)


class Interrupted(KeyboardInterrupt):
    """Training was stopped by hand. Like any interrupt, it stops the code around `fit` too."""

    latest: ClassVar[FitResult | None] = None

    def __init__(self, result: FitResult) -> None:
        super().__init__(
            f"Training stopped after {result.steps} steps, and nothing is lost.\n"
            "rt.interrupted_result() has the model so far. To go on, give that result to fit in "
            "place of the model."
        )
        self.result = Interrupted.latest = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


def interrupted_result() -> FitResult:
    """The result so far of the latest `fit` that was interrupted."""
    if Interrupted.latest is None:
        raise ValueError("No training has been interrupted since Python was started.")
    return Interrupted.latest
