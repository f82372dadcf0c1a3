"""Solutions to lesson 02: the loop, the basic cell, and two machines with weights set by hand."""

from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[Any, Any], tuple[Any, Any]]
Weights = tuple[np.ndarray, np.ndarray]


def run_cell(cell: Step, inputs: Any, initial: Any) -> tuple[list[Any], Any]:
    """The output of every step, and the final state."""
    outputs = []
    state = initial
    for x in inputs:
        output, state = cell(x, state)
        outputs.append(output)
    return outputs, state


def basic_step(
    x: np.ndarray, previous: np.ndarray, weight: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """The next hidden state of the basic cell."""
    features = x.shape[1]
    input_weight, recurrent = weight[:features], weight[features:]
    total = x @ input_weight + previous @ recurrent + bias
    return np.tanh(total)


def delay_weights(delay: int) -> Weights:
    """Weights with which unit k holds the bit from k steps ago, as −1 or +1."""
    units = delay + 1
    weight, bias = np.zeros((1 + units, units)), np.zeros(units)
    # Unit 0 reads the input. Its total is negative for a 0 and positive for a 1.
    weight[0, 0] = 2
    bias[0] = -1
    # Each other unit copies the one before it. Row 0 is the input's, so old unit k has row 1 + k.
    for k in range(delay):
        weight[1 + k, k + 1] = 1
    strength = 3  # drives tanh close to ±1, so that the copies do not fade
    return strength * weight, strength * bias


def parity_weights() -> Weights:
    """Weights with which (unit 0 − unit 1) / 2 is 1 after an odd number of ones, and else 0."""
    # Both units add up the same count: the new bit plus the old answer.
    input_weight = np.array([[1, 1]])
    recurrent = 0.5 * np.array([[1, 1], [-1, -1]])
    # Unit 0 is on from a count of 1, and unit 1 from a count of 2. So they differ only at 1.
    bias = np.array([-0.5, -1.5])
    weight = np.vstack([input_weight, recurrent])
    strength = 10  # drives tanh close to ±1
    return strength * weight, strength * bias
