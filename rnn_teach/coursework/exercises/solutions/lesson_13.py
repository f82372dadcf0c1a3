"""Solutions to lesson 13: Jacobians, their eigenvalues, fixed points and ablation."""

import numpy as np


def jacobian_at(hidden: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Entry [i, j] is how much new unit i moves when old unit j is nudged."""
    following = np.tanh(hidden @ recurrent + bias)
    slopes = 1 - following**2
    return slopes[:, None] * recurrent.T


def growth_rates(jacobian: np.ndarray) -> tuple[np.ndarray, int]:
    """The eigenvalues' sizes, largest first, and the number of directions in which nudges grow."""
    eigenvalues = np.linalg.eigvals(jacobian)
    sizes = np.abs(eigenvalues)
    unstable = int(np.sum(sizes > 1))
    return np.sort(sizes)[::-1], unstable


def find_fixed_point(
    start: np.ndarray, recurrent: np.ndarray, bias: np.ndarray, steps: int
) -> np.ndarray:
    """Newton's method for a state that a step of the network leaves where it is."""
    hidden = start
    identity = np.eye(len(start))
    for _ in range(steps):
        move = np.tanh(hidden @ recurrent + bias) - hidden
        jacobian = jacobian_at(hidden, recurrent, bias)
        # If the step were linear, this correction would land exactly on the fixed point.
        correction = np.linalg.solve(identity - jacobian, move)
        hidden = hidden + correction
    return hidden


def run_without(
    direction: np.ndarray, inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """The basic cell's states, with one direction removed from them after every step."""
    unit = direction / np.linalg.norm(direction)

    def remove(states: np.ndarray) -> np.ndarray:
        return states - np.outer(states @ unit, unit)

    hidden = np.zeros((inputs.shape[1], len(bias)))
    hiddens = []
    for x in inputs:
        total = np.concatenate([x, hidden], axis=1) @ weight + bias
        hidden = remove(np.tanh(total))
        hiddens.append(hidden)
    return np.stack(hiddens)
