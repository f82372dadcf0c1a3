"""Solutions to lesson 05, vanishing and exploding gradients."""

import numpy as np

Weights = tuple[np.ndarray, np.ndarray, np.ndarray]


def step_jacobian(recurrent: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Entry [i, j] is how much new unit i moves when old unit j is nudged."""
    slopes = np.diag(1 - hidden**2)
    return slopes @ recurrent.T


def jacobian_products(jacobians: np.ndarray) -> np.ndarray:
    """For each step, the matrix that carries a gradient from the last step back to it."""
    steps, units, _ = jacobians.shape
    products = np.zeros_like(jacobians)
    product = np.eye(units)  # the last step's gradient has crossed no step yet
    for t in reversed(range(steps)):
        products[t] = product
        jacobian = jacobians[t]
        product = product @ jacobian
    return products


def equalize(matrix: np.ndarray, gain: float) -> np.ndarray:
    """Keep the matrix's two turns, and set all its singular values to the gain."""
    u, _, vt = np.linalg.svd(matrix)
    orthogonal = u @ vt
    return gain * orthogonal


def mend(input_weight: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> Weights:
    """Cure the two faults of the cell that does not learn."""
    # The large biases held the units on the flat ends of tanh.
    new_bias = np.zeros_like(bias)
    # Only the largest singular value was 1. The others shrank the gradient at every step.
    new_recurrent = equalize(recurrent, gain=1)
    return input_weight, new_recurrent, new_bias
