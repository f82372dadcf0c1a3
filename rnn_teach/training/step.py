"""One training step: the gradient, clipping and the update, compiled together on JAX."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.gradients import LOSS_IGNORES_MODEL, checked_loss, checked_pair
from rnn_teach.autodiff.pullbacks import copies
from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.training.clipping import clip_vector, first_non_finite
from rnn_teach.training.optimizers import Optimizer, OptimizerState
from rnn_teach.training.packing import Packing


class Position(NamedTuple):
    """All that changes from step to step. The model travels as one vector, which is quicker."""

    weights: Tensor
    optimizer_state: OptimizerState
    state: Any


@dataclass(frozen=True)
class TrainingStep:
    """With `has_state`, `loss(model, state, *batch)` returns the loss and the next state."""

    packing: Packing
    loss: Callable[..., Any]
    has_state: bool
    optimizer: Optimizer = field(compare=False)
    clip_norm: float | None
    _rule: Any = field(init=False)

    def __post_init__(self) -> None:
        # Equal steps share their compiled code. The rate is an argument, so it makes no difference.
        settings = [item for item in vars(self.optimizer).items() if item[0] != "learning_rate"]
        object.__setattr__(self, "_rule", (type(self.optimizer), *settings))

    def __call__(
        self, position: Position, batch: tuple[Any, ...], rate: float
    ) -> tuple[Position, Tensor]:
        """The next position, and the loss, the gradient's norm and the sum of the new weights."""
        with np.errstate(all="ignore"):  # The loop reports NaN and infinity, with their cause.
            loss, gradients, state = self.gradients(position, batch)
            gradient = self.packing.joined(gradients)
            if self.clip_norm is None or self.clip_norm == np.inf:
                norm = tree.vector_norm(gradient)
            else:
                gradient, norm = clip_vector(gradient, self.clip_norm)
            weights, optimizer_state = self.optimizer.update_vector(
                position.weights, gradient, position.optimizer_state, rate
            )
            report = xp.array([loss, norm, weights.sum()])
        return Position(weights, optimizer_state, state), report

    def gradients(self, position: Position, batch: tuple[Any, ...]) -> tuple[Tensor, Any, Any]:
        """The loss, the gradient of each of the model's arrays, and the next state."""

        def loss_and_state(arrays: list[Tensor]) -> tuple[list[Tensor], Any]:
            model = self.packing.structure.unflatten(arrays)
            if not self.has_state:
                return [checked_loss(self.loss(model, *batch))], None
            # The state comes in as plain numbers, so no gradient crosses into the chunk before.
            loss, state = checked_pair(self.loss(model, copies(position.state), *batch))
            return [loss], state

        arrays = self.packing.arrays(position.weights)
        (loss,), pullback, state, is_connected = backend.vjp(loss_and_state, arrays)
        if not is_connected:
            raise ValueError(LOSS_IGNORES_MODEL)
        return loss, pullback([np.ones((), loss.dtype)]), state

    def diagnose(
        self, position: Position, batch: tuple[Any, ...], key: np.ndarray, is_first: bool
    ) -> tuple[str, str]:
        """What was not finite in this step, and the likely cause.

        The step runs again uncompiled, so a bad token id or length raises its own error here.
        """
        with np.errstate(all="ignore"), context.drawing_from(key):
            loss, gradients, _ = self.gradients(position, batch)
        if not np.isfinite(loss):
            what = f"the loss is {float(loss)}"
        elif path := first_non_finite(self.packing.structure.unflatten(gradients)):
            what = f"the gradient of {path} is not finite"
        else:
            what = "the update made the weights overflow"
        if path := first_non_finite({"batch": batch}):
            return what, f"The data holds NaN or infinity, in {path}. Fill it in, or mask it."
        if is_first and "update" not in what:
            return what, (
                "No update had been made yet. Look for log(0), a division by 0 or the square root "
                "of 0 in the loss or the cell, or for inputs or weights that are far too large."
            )
        clip = "pass clip_norm=1.0, or " if self.clip_norm is None else ""
        return what, f"The gradient has probably exploded: {clip}lower the learning rate."
