"""The wall in a one-unit network's loss (Pascanu, Mikolov and Bengio, 2013), and descent beside it.

The network repeats x ← w σ(x) + b fifty times from x = 0.5, and its loss is (σ(x₅₀) − 0.7)². Above
w = 4 it has two resting places, and the wall is where the start tips from one to the other.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.tensor.checks import check_sizes

FIRST_STATE, STEPS, TARGET = 0.5, 50, 0.7

Clip = Callable[[list[np.ndarray], float], Any]


def loss_and_gradient(w: Any, b: Any) -> tuple[Any, Any, Any]:
    """The loss, ∂loss/∂w and ∂loss/∂b, in float64. `w` and `b` are numbers, or arrays of them."""
    # Descent asks for one point at a time, which plain Python does ten times faster than NumPy.
    tanh: Any = math.tanh if isinstance(w, float) and isinstance(b, float) else np.tanh
    # With only two parameters, it is simplest to carry their derivatives forwards.
    x, dx_dw, dx_db = FIRST_STATE, 0.0, 0.0
    for _ in range(STEPS):
        squashed = 0.5 + 0.5 * tanh(0.5 * x)
        # Fifty of these factors are multiplied. On the wall, most of them are above 1.
        factor = w * squashed * (1 - squashed)
        x, dx_dw, dx_db = w * squashed + b, squashed + factor * dx_dw, 1 + factor * dx_db
    output = 0.5 + 0.5 * tanh(0.5 * x)
    d_x = 2 * (output - TARGET) * output * (1 - output)
    return (output - TARGET) ** 2, d_x * dx_dw, d_x * dx_db


def steepest_bias(w: float) -> float:
    """Where the wall stands: the b at which the loss changes fastest."""
    low, high = -abs(w) - 4.0, 4.0
    for _ in range(5):
        biases = np.linspace(low, high, 201)
        steepest = np.abs(np.diff(loss_and_gradient(w, biases)[0])).argmax()
        low, high = biases[max(steepest - 1, 0)], biases[min(steepest + 2, 200)]
    return float(low + high) / 2


@dataclass(frozen=True, eq=False)
class Descent:
    """Each array has an entry for the start and one for each step."""

    w: np.ndarray
    b: np.ndarray
    losses: np.ndarray
    gradient_norms: np.ndarray
    """Before clipping."""

    @property
    def step_lengths(self) -> np.ndarray:
        return np.hypot(np.diff(self.w), np.diff(self.b))


def descend(
    start: tuple[float, float],
    learning_rate: float,
    steps: int,
    clip: Clip | None = None,
    clip_norm: float = 1.0,
) -> Descent:
    """Gradient descent from `start`, which is (w, b).

    `clip([d_w, d_b], clip_norm)` returns the clipped pair, alone or followed by the norm, as
    `rt.clip_by_global_norm` does.
    """
    check_sizes(steps=steps)
    (w, b), visited = map(float, start), []
    for _ in range(steps + 1):
        loss, *gradient = loss_and_gradient(w, b)
        visited.append((w, b, loss, math.hypot(*gradient)))
        d_w, d_b = gradient if clip is None else _clipped(clip, gradient, clip_norm)
        w, b = w - learning_rate * d_w, b - learning_rate * d_b
    return Descent(*np.array(visited).T)


def clip_by_value(gradients: Any, limit: float) -> Any:
    """Each number cut back to ±limit on its own, which can turn the gradient as it shortens it."""
    return tree.map(lambda part: np.clip(part, -limit, limit), gradients)


def _clipped(clip: Clip, gradient: list[float], clip_norm: float) -> list[float]:
    returned = clip([np.array(part) for part in gradient], clip_norm)
    numbers = [float(x) for leaf in tree.leaves(returned) for x in np.asarray(leaf).flat]
    if len(numbers) not in (2, 3):
        raise TypeError(
            "Given [d_w, d_b] and a threshold, a clipping function must return the clipped pair, "
            f"or (the clipped pair, the norm), but it returned {returned!r}."
        )
    if not all(map(math.isfinite, numbers[:2])):
        raise ValueError(
            f"The clipping function turned the gradient {gradient} into {numbers[:2]}. "
            "Does it divide by a norm of zero?"
        )
    return numbers[:2]
