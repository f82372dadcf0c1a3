"""Lesson 13: a step's Jacobian, its eigenvalues, Newton's search for fixed points, and ablation."""

from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_13 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_13 as solutions


def state_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "hidden": draw.normal("hidden"),
        "recurrent": 0.6 * draw.weight("hidden", "hidden"),
        "bias": draw.normal("hidden", scale=0.3),
    }


def by_differences(hidden: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> np.ndarray:
    # An imaginary nudge gives a difference quotient with no rounding error.
    nudged = hidden + 1e-20j * np.eye(len(hidden))
    return np.tanh(nudged @ recurrent + bias).imag.T / 1e-20


jacobian_at = Exercise(
    solutions.jacobian_at,
    state_inputs,
    returns="jacobian",
    oracle=by_differences,
    mistakes=mistakes.JACOBIAN_AT,
    hints=[
        "Take one step first, to find tanh's slope at each new unit.",
        "`slopes[:, None] * matrix` multiplies row i of a matrix by `slopes[i]`.",
    ],
)


def spectrum_inputs(draw: Draw) -> dict[str, Any]:
    """A spiral out, a flip out, a steady escape and some decays, seen from a random angle."""
    decays = np.linspace(0.1, draw.random.uniform(0.8, 0.95), draw.size("hidden"))
    escapes = np.array([-1.2, 1.3, -1.5][: draw.case + 1]) * draw.random.uniform(1, 1.2)
    blocks = np.diag([0.3, 0.3, *decays, *escapes])
    blocks[0, 1], blocks[1, 0] = 2.0, -0.6
    angle = np.linalg.qr(draw.normal(len(blocks), len(blocks)))[0]
    return {"jacobian": angle @ blocks @ angle.T}


def by_polynomial(jacobian: np.ndarray) -> tuple[np.ndarray, int]:
    """The roots of det(λI − J), with its coefficients from Faddeev and LeVerrier's recurrence."""
    coefficients, product = [1.0], np.zeros_like(jacobian)
    for k in range(1, len(jacobian) + 1):
        product = jacobian @ (product + coefficients[-1] * np.eye(len(jacobian)))
        coefficients.append(-np.trace(product) / k)
    sizes = sorted(np.abs(np.roots(coefficients)), reverse=True)
    return np.array(sizes), sum(size > 1 for size in sizes)


growth_rates = Exercise(
    solutions.growth_rates,
    spectrum_inputs,
    returns=("sizes", "unstable"),
    oracle=by_polynomial,
    mistakes=mistakes.GROWTH_RATES,
    conventions=mistakes.GROWTH_RATES_CONVENTIONS,
    hints=[
        "`np.linalg.eigvals` gives the eigenvalues, in no particular order. Some may be complex.",
        "`np.abs` gives a complex number's size. `np.sort` puts the smallest first.",
    ],
)


def search_inputs(draw: Draw) -> dict[str, Any]:
    # Few steps: once they have all converged, right and wrong methods would agree.
    start, recurrent, bias = state_inputs(draw).values()
    # So that no step's equations are singular. With a weak direction or a far start, a wrong
    # method would leap to where tanh is flat, and raise an error on some draws and not on others.
    recurrent = 0.8 * np.linalg.qr(recurrent).Q
    return {"start": start / 4, "recurrent": recurrent, "bias": bias, "steps": 2 - draw.case % 2}


def by_lines(start: np.ndarray, recurrent: np.ndarray, bias: np.ndarray, steps: int) -> np.ndarray:
    """Each guess is the fixed point of the straight-line copy of the step at the one before."""
    for _ in range(steps):
        slope = by_differences(start, recurrent, bias)
        intercept = np.tanh(start @ recurrent + bias) - slope @ start
        start = np.linalg.inv(np.eye(len(start)) - slope) @ intercept
    return start


find_fixed_point = Exercise(
    solutions.find_fixed_point,
    search_inputs,
    returns="point",
    oracle=by_lines,
    mistakes=mistakes.FIND_FIXED_POINT,
    hints=[
        "Each round needs two things at the current guess: how far one step moves it, and its "
        "Jacobian.",
        "`np.linalg.solve(np.eye(len(start)) - jacobian, move)` is the correction. Write "
        "`hidden = hidden + correction`, since `+=` would change the caller's `start`.",
    ],
    points=3,
)


def ablation_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "direction": 2 * draw.normal("hidden"),
        "inputs": draw.normal("time", "batch", "input"),
        "weight": draw.weight(draw.size("input") + draw.size("hidden"), "hidden"),
        "bias": draw.normal("hidden", scale=0.3),
    }


def by_folding(
    direction: np.ndarray, inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """The removal is linear, so it can be folded into an ordinary cell's weights."""
    others, features = np.linalg.svd(direction[None])[2][1:], inputs.shape[2]
    keep = others.T @ others
    folded = np.vstack([weight[:features], keep @ weight[features:]])
    cell = rt.BasicRNNCell(features, len(bias), seed=0).replace(weight=folded, bias=bias)
    return np.asarray(rt.RecurrentLayer(cell)(inputs)) @ keep


run_without = Exercise(
    solutions.run_without,
    ablation_inputs,
    returns="hiddens",
    oracle=by_folding,
    timed=["hiddens"],
    backwards=False,
    mistakes=mistakes.RUN_WITHOUT,
    hints=[
        "Start from the plain loop: a state of zeros, then join, multiply, add the bias, tanh.",
        "With u of length 1, `hidden @ u` is one amount for each row, and `np.outer(amounts, u)` "
        "is what to take away.",
    ],
    points=2,
)
