"""Optimizers. They hold only settings; what they remember between steps is handed back to you.

state = optimizer.init(model)
for x, y in batches:
    gradients = rt.grad(loss)(model, x, y)
    model, state = optimizer.update(model, gradients, state)
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from rnn_teach import tree
from rnn_teach.autodiff.sharing import refuse_shared_weights
from rnn_teach.backend import Tensor, xp
from rnn_teach.training.packing import Packing
from rnn_teach.training.schedules import Schedule, rate_at

Averages = tuple[Tensor, ...]


class OptimizerState(NamedTuple):
    step: Any
    averages: Averages


@dataclass(frozen=True)
class Optimizer:
    """`learning_rate` is a number, or a function of the number of steps taken.

    Every weight is updated by the same rule, so a subclass's `direction` sees the whole gradient
    as one vector. `weight_decay` takes that share of each weight away at every step, times the
    learning rate and apart from the gradient, as in AdamW (Loshchilov and Hutter, 2019).
    """

    learning_rate: float | Schedule
    weight_decay: float = field(default=0.0, kw_only=True)
    number_of_averages: ClassVar[int] = 0
    _NOT_READ_WHEN_COMPILED: ClassVar = ("learning_rate",)  # Each step is handed its rate.

    def direction(self, gradient: Tensor, averages: Averages, step: Any) -> tuple[Tensor, Averages]:
        """What to subtract, before the learning rate, at `step` 1, 2, ...; and the new averages."""
        raise NotImplementedError

    def init(self, model: Any) -> OptimizerState:
        refuse_shared_weights(model)
        zeros = xp.zeros_like(Packing(model).vector(model))
        return OptimizerState(0, (zeros,) * self.number_of_averages)

    def update(
        self, model: Any, gradients: Any, state: OptimizerState
    ) -> tuple[Any, OptimizerState]:
        """The model after one step, and the state for the next."""
        tree.matching_leaves(gradients, model, "The gradient")
        packing = Packing(model)
        weights, gradient = packing.vector(model), packing.vector(gradients)
        weights, state = self.update_vector(weights, gradient, state, self.rate_at(state.step))
        return packing.model(weights), state

    def update_vector(
        self, weights: Tensor, gradient: Tensor, state: OptimizerState, rate: Any
    ) -> tuple[Tensor, OptimizerState]:
        direction, averages = self.direction(gradient, state.averages, state.step + 1)
        if self.weight_decay:
            direction = direction + float(self.weight_decay) * weights
        change = xp.asarray(rate, weights.dtype) * direction
        return weights - change, OptimizerState(state.step + 1, averages)

    def rate_at(self, step: Any) -> Any:
        return rate_at(self.learning_rate, step)

    def __post_init__(self) -> None:
        if not callable(self.learning_rate) and not 0 <= self.learning_rate < math.inf:
            raise ValueError(f"learning_rate must be 0 or more, but got {self.learning_rate}.")
        if not 0 <= self.weight_decay < math.inf:
            raise ValueError(f"weight_decay must be 0 or more, but got {self.weight_decay}.")
        for name in vars(self).keys() & {"momentum", "beta1", "beta2"}:
            if not 0 <= (decay := getattr(self, name)) < 1:
                raise ValueError(f"{name} must be from 0 up to but not 1, but got {decay}.")


@dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent. With `momentum`, each step keeps that share of the one before."""

    learning_rate: float | Schedule = 0.01
    momentum: float = 0.0
    number_of_averages = 1

    def direction(self, gradient: Tensor, averages: Averages, step: Any) -> tuple[Tensor, Averages]:
        velocity = float(self.momentum) * averages[0] + gradient
        return velocity, (velocity,)


@dataclass(frozen=True)
class Adam(Optimizer):
    """Each weight's mean gradient divided by its typical size (Kingma and Ba, 2015)."""

    learning_rate: float | Schedule = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    number_of_averages = 2

    def direction(self, gradient: Tensor, averages: Averages, step: Any) -> tuple[Tensor, Averages]:
        beta1, beta2, (mean, mean_square) = float(self.beta1), float(self.beta2), averages
        mean = beta1 * mean + (1 - beta1) * gradient
        mean_square = beta2 * mean_square + (1 - beta2) * gradient * gradient
        # Both averages start at zero, so early on they are too small by exactly these factors.
        warmed1, warmed2 = 1 - beta1**step, 1 - beta2**step
        # (mean / warmed1) / (sqrt(mean_square / warmed2) + epsilon), with the scalars gathered.
        scale, floor = xp.asarray([1 / warmed1, self.epsilon]) * warmed2**0.5
        direction = mean / (xp.sqrt(mean_square) + floor.astype(mean.dtype))
        return direction * scale.astype(mean.dtype), (mean, mean_square)
