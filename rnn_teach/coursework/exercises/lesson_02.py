"""Lesson 02: the loop round a cell, the basic cell, and weights set by hand for two machines."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_02 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_02 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_02 import Step, Weights
from rnn_teach.coursework.parts import WrongForm, describe


def machine_inputs(draw: Draw) -> dict[str, Any]:
    share = draw.random.uniform(0.5, 0.9)

    def cell(x: float, state: float) -> tuple[float, float]:
        return np.sin(x) + state, share * state + x

    return {"cell": cell, "inputs": draw.normal("time"), "initial": draw.random.uniform(1, 2)}


def by_accumulating(cell: Step, inputs: np.ndarray, initial: float) -> tuple[np.ndarray, float]:
    states = list(itertools.accumulate(inputs, lambda state, x: cell(x, state)[1], initial=initial))
    return cell(inputs, np.array(states[:-1]))[0], states[-1]


run_cell = Exercise(
    solutions.run_cell,
    machine_inputs,
    returns=("outputs", "final"),
    oracle=by_accumulating,
    timed=["outputs"],
    backwards=False,
    mistakes=mistakes.RUN_CELL,
    hints=[
        "Two variables live through the loop: the list of outputs, and the current state.",
        "In the loop, `output, state = cell(x, state)` replaces the old state with the new one.",
    ],
)


def step_inputs(draw: Draw) -> dict[str, Any]:
    x, previous = draw.normal("batch", "input"), draw.normal("batch", "hidden")
    weight = draw.weight(draw.size("input") + draw.size("hidden"), "hidden")
    return {"x": x, "previous": previous, "weight": weight, "bias": draw.normal("hidden")}


def by_the_library(
    x: np.ndarray, previous: np.ndarray, weight: np.ndarray, bias: np.ndarray
) -> rt.Tensor:
    cell = rt.BasicRNNCell(x.shape[1], len(bias), seed=0).replace(weight=weight, bias=bias)
    return cell(x, previous).state


basic_step = Exercise(
    solutions.basic_step,
    step_inputs,
    returns="hidden",
    oracle=by_the_library,
    forbid=[rt.BasicRNNCell],
    mistakes=mistakes.BASIC_STEP,
    hints=[
        "`x.shape[1]` is the number of features, which is also the number of rows in W_x.",
        "Either slice `weight` into its two blocks, or join the two arrays with "
        "`np.concatenate([x, previous], axis=1)` and multiply once.",
    ],
    points=2,
)


def checked_weights(result: Any, units: int) -> Weights:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise WrongForm(f"It should return (weight, bias), but returned {describe(result)}.")
    weight, bias = (np.asarray(part, float) for part in result)
    if (weight.shape, bias.shape) != ((1 + units, units), (units,)):
        raise WrongForm(
            f"For 1 input and {units} units, weight should be {(1 + units, units)} and bias "
            f"{(units,)}, but they are {weight.shape} and {bias.shape}."
        )
    return weight, bias


def states_for(bits: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """(time, batch, units), from bits shaped (time, batch)."""
    states = [np.zeros((bits.shape[1], len(bias)))]
    for x in bits:
        states.append(np.tanh(x[:, None] * weight[0] + states[-1] @ weight[1:] + bias))
    return np.stack(states[1:])


def is_firm(states: np.ndarray) -> bool:
    """A state of exactly 0 is no weak copy: nothing reached it, which is another fault."""
    return bool(np.all((np.abs(states) > 0.9) | (states == 0)))


def delay_inputs(draw: Draw) -> dict[str, Any]:
    return {"delay": draw.size("delay"), "bits": draw.integers(2, 30, 8)}


def by_unit(signs: np.ndarray) -> dict[str, np.ndarray]:
    """Nothing is asked of unit k before step k."""
    steps = np.arange(len(signs))[:, None]
    return {f"unit {k}": signs[..., k] * (steps >= k) for k in range(signs.shape[2])}


def run_delay_line(solution: Callable[[int], Any], delay: int, bits: np.ndarray) -> Any:
    states = states_for(bits, *checked_weights(solution(delay), delay + 1))
    return by_unit(np.sign(states)), is_firm(states[delay:])


def by_shifting(delay: int, bits: np.ndarray) -> Any:
    shifted = [np.roll(2.0 * bits - 1, k, axis=0) for k in range(delay + 1)]
    return by_unit(np.stack(shifted, axis=2)), True


delay_weights = Exercise(
    solutions.delay_weights,
    delay_inputs,
    returns=("signs", "firmness"),
    run=run_delay_line,
    symptoms=True,
    oracle=by_shifting,
    timed=["signs"],
    backwards=False,
    mistakes=mistakes.DELAY_WEIGHTS,
    hints=[
        "Start from all zeros. Each unit listens to just one thing, so each column of `weight` "
        "needs just one number.",
        "Unit 0's total should be about −3 for a 0 and +3 for a 1. Which weight and bias do that?",
        "Unit k + 1 copies old unit k, whose row is 1 + k. A weight of 1 would let the copy fade.",
    ],
    points=2,
)


def parity_inputs(draw: Draw) -> dict[str, Any]:
    return {"bits": draw.integers(2, 200, 8)}


def by_counting(bits: np.ndarray) -> tuple[np.ndarray, bool]:
    return bits.cumsum(axis=0) % 2, True


def run_parity(solution: Callable[[], Any], bits: np.ndarray) -> tuple[np.ndarray, bool]:
    """Any weights that work pass. Others are magnified, to tell bad logic from weak weights."""
    weight, bias = checked_weights(solution(), 2)
    parity = bits.cumsum(axis=0) % 2
    readout, states = np.array([0.5, -0.5]), states_for(bits, weight, bias)
    if np.array_equal(answers := np.round(states @ readout), parity):
        return answers, True
    answers = np.round(states_for(bits, 1000 * weight, 1000 * bias) @ readout)
    return answers, is_firm(states) and not np.array_equal(answers, parity)


parity_weights = Exercise(
    solutions.parity_weights,
    parity_inputs,
    returns=("answers", "firmness"),
    run=run_parity,
    symptoms=True,
    oracle=by_counting,
    timed=["answers"],
    backwards=False,
    mistakes=mistakes.PARITY_WEIGHTS,
    hints=[
        "Both units look at the same count, x + p, which is 0, 1 or 2. Only their biases differ.",
        "Write the old answer p in terms of the two old units. That gives rows 1 and 2.",
        "A unit is on when its total is above 0. Put one threshold between counts 0 and 1, and the "
        "other between 1 and 2. Then multiply everything by 10.",
    ],
    points=3,
)
