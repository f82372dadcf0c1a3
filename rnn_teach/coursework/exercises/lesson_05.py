"""Lesson 05: a step's Jacobian, products of them, singular values, and a network to mend."""

import enum
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_05 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_05 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_05 import Weights
from rnn_teach.coursework.parts import name_parts

PARTS = ("input_weight", "recurrent", "bias")
TASK = rt.data.Copy(length=3, delay=20, letters=4)


def step_inputs(draw: Draw) -> dict[str, Any]:
    return {"recurrent": draw.weight("hidden", "hidden"), "hidden": np.tanh(draw.normal("hidden"))}


def by_autodiff(recurrent: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    def step(nudge: rt.Tensor) -> rt.Tensor:
        return xp.tanh(np.arctanh(hidden) + nudge @ recurrent)

    _, pullback = rt.value_with_pullback(step, np.zeros_like(hidden))
    return np.stack([np.ravel(pullback(row)) for row in np.eye(len(hidden))])


step_jacobian = Exercise(
    solutions.step_jacobian,
    step_inputs,
    returns="jacobian",
    oracle=by_autodiff,
    forbid=[rt.step_jacobians],
    mistakes=mistakes.STEP_JACOBIAN,
    conventions=mistakes.STEP_JACOBIAN_CONVENTIONS,
    hints=[
        "There are two factors: tanh's slopes, which you can get from `hidden`, and the weights.",
        "`np.diag(slopes)` makes a diagonal matrix. Or scale the rows with `slopes[:, None]`.",
    ],
)


def chain_inputs(draw: Draw) -> dict[str, Any]:
    return {"jacobians": draw.normal("time", "hidden", "hidden")}


def each_from_scratch(jacobians: np.ndarray) -> np.ndarray:
    identity = np.eye(jacobians.shape[1])
    chains = (jacobians[:t:-1] for t in range(len(jacobians)))
    return np.stack([functools.reduce(np.matmul, chain, identity) for chain in chains])


jacobian_products = Exercise(
    solutions.jacobian_products,
    chain_inputs,
    returns="products",
    oracle=each_from_scratch,
    timed=["products"],
    mistakes=mistakes.JACOBIAN_PRODUCTS,
    hints=[
        "It is lesson 04's reversed loop, with a matrix as the carry. What matrix changes nothing?",
        "Start from `np.eye(units)`. At step t, first store the product, and then multiply it by "
        "`jacobians[t]`, on the right, ready for step t − 1.",
    ],
    points=2,
)


def matrix_inputs(draw: Draw) -> dict[str, Any]:
    return {"matrix": draw.normal("hidden", "hidden"), "gain": draw.random.uniform(1.2, 2)}


def by_iteration(matrix: np.ndarray, gain: float) -> np.ndarray:
    """Averaging s with 1 / s, again and again, brings every singular value to 1."""
    for _ in range(60):
        matrix = (matrix + np.linalg.inv(matrix).T) / 2
    return gain * matrix


equalize = Exercise(
    solutions.equalize,
    matrix_inputs,
    returns="equalized",
    oracle=by_iteration,
    mistakes=mistakes.EQUALIZE,
    conventions=mistakes.EQUALIZE_CONVENTIONS,
    hints=[
        "`u, s, vt = np.linalg.svd(matrix)` takes it apart, and `u @ np.diag(s) @ vt` is the "
        "matrix again.",
        "Put it back together with other numbers in the place of `s`.",
    ],
    points=2,
)


def mystery_weights() -> Weights:
    """The start of a cell that does not learn `TASK`. To read on is to spoil the exercise."""
    generator, units = np.random.default_rng(1), 32
    recurrent = generator.normal(size=(units, units))
    input_weight = generator.normal(0, 0.05, (TASK.input_size, units))
    bias = generator.choice([-1, 1], units) * generator.uniform(2, 3, units)
    return input_weight, recurrent / np.linalg.norm(recurrent, 2), bias


class Flow(enum.IntEnum):
    HEALTHY = 1
    SATURATED = 2
    VANISHING = 3
    EXPLODING = 4


def flow_through(inputs: np.ndarray, weights: Weights) -> Flow:
    input_weight, recurrent, bias = weights
    hidden, product, slopes = np.zeros((inputs.shape[1], len(bias))), np.eye(len(bias)), []
    for t, x in enumerate(inputs):
        hidden = np.tanh(x @ input_weight + hidden @ recurrent + bias)
        slopes.append(1 - hidden**2)
        product = (slopes[-1][..., None] * recurrent.T) @ product if t else product
    # The factor by which a gradient in a random direction changes on its way to step 0.
    stretch = np.linalg.norm(product, axis=(1, 2)).mean() / np.sqrt(len(bias))
    if not stretch < 100:
        return Flow.EXPLODING
    if np.mean(slopes) < 0.5:
        return Flow.SATURATED
    return Flow.HEALTHY if stretch > 0.01 else Flow.VANISHING


def mystery_inputs(draw: Draw) -> dict[str, Any]:
    weights = dict(zip(PARTS, mystery_weights(), strict=True))
    return weights | {"inputs": TASK.batch(32, seed=0).inputs}


def examine(solution: Callable[..., Any], inputs: np.ndarray, **given: np.ndarray) -> Any:
    """Any cure passes, if it lets the gradient through and leaves the healthy part alone."""
    before = mystery_weights()
    input_weight, recurrent, bias = name_parts(solution(*given.values()), before, PARTS).values()
    cured = input_weight, recurrent, bias
    rt.tree.matching_leaves(cured, before, "The result")
    return int(flow_through(inputs, cured)), np.allclose(input_weight, before[0])


mend = Exercise(
    solutions.mend,
    mystery_inputs,
    returns=("flow", "healthy part"),
    run=examine,
    symptoms=True,
    oracle=lambda **_: (int(Flow.HEALTHY), True),
    cases=1,
    by_hand=False,
    mistakes=mistakes.MEND,
    hints=[
        "Look at the states in the gate explorer. Do they change when the input does?",
        "A total has three terms. Print the typical size of each array, with `np.abs(a).mean()`.",
        "There are two faults, and one hides the other. When the states can move, look at the "
        "gradient again, and print `np.linalg.svd(recurrent).S`.",
    ],
    points=3,
)
