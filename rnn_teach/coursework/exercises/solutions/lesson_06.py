"""Solutions to lesson 06, clipping."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach.inspection.experiments.cliff import TARGET

Arrays = list[np.ndarray]
Clip = Callable[[Arrays], Arrays]
MOMENTUM = 0.9


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def wall_gradient(w: float, states: np.ndarray) -> tuple[float, float]:
    """The gradient of (σ(last state) − TARGET)², where each state is w σ(the one before) + b."""
    output = sigmoid(states[-1])
    d_output = 2 * (output - TARGET)
    carry = d_output * output * (1 - output)
    d_w, d_b = 0.0, 0.0
    for previous in reversed(states[:-1]):
        squashed = sigmoid(previous)
        d_w += carry * squashed
        d_b += carry
        carry = carry * w * squashed * (1 - squashed)
    return d_w, d_b


def global_norm(gradients: Arrays) -> float:
    """The length of all the arrays together, as if they were one long vector."""
    total = 0.0
    for part in gradients:
        total += np.sum(part**2)
    return np.sqrt(total)


def clip_gradients(gradients: Arrays, limit: float) -> Arrays:
    """Shorten a gradient that is longer than the limit, and keep its direction."""
    norm = global_norm(gradients)
    factor = limit / norm if norm > limit else 1
    return [part * factor for part in gradients]


def careful_step(
    parameters: Arrays, velocity: Arrays, gradients: Arrays, rate: float, clip: Clip
) -> tuple[Arrays, Arrays]:
    """One step of descent with momentum, which neither a spike nor a NaN can ruin."""
    # If any entry is NaN or infinite, so is the norm. Then this batch is skipped.
    if not np.isfinite(global_norm(gradients)):
        return parameters, velocity
    clipped = clip(gradients)
    new_velocity = [MOMENTUM * v + g for v, g in zip(velocity, clipped, strict=True)]
    new_parameters = [p - rate * v for p, v in zip(parameters, new_velocity, strict=True)]
    return new_parameters, new_velocity
