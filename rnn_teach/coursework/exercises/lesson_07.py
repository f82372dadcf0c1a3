"""Lesson 07: the LSTM's step, built one gate at a time, and a cell that will not learn."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_07 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_07 as solutions


def run_for_autograd(solution: Callable[..., Any], **inputs: Tensor) -> Any:
    """Call a step, and refuse it now if autograd would be unable to follow it later."""
    result = solution(*inputs.values())
    try:
        rt.grad(lambda arrays: xp.sum(solution(*arrays)[-1]))(list(inputs.values()))
    except Exception:
        if isinstance(result, tuple | list):  # any other is reported for its form
            raise TypeError(
                "Autograd cannot follow this code. Use `xp.concatenate`, `xp.split` and `xp.tanh` "
                "in place of NumPy's, and do not write into an array."
            ) from None
    return result


def step_inputs(blocks: int) -> Callable[[Draw], dict[str, Any]]:
    def inputs(draw: Draw) -> dict[str, Any]:
        width = blocks * draw.size("hidden")
        return {
            "x": draw.normal("batch", "input"),
            "previous_hidden": draw.normal("batch", "hidden"),
            "previous_cell": draw.normal("batch", "hidden"),
            "weight": draw.weight(draw.size("input") + draw.size("hidden"), width),
            "bias": draw.normal(width, scale=0.3),
        }

    return inputs


def by_library(
    x: Tensor, previous_hidden: Tensor, previous_cell: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """A gate that the exercise lacks is one that a large bias holds open."""
    units = previous_cell.shape[1]
    missing = (0, 4 * units - len(bias))
    cell = rt.LSTMCell(x.shape[1], units, seed=0).replace(
        fused_weight=np.pad(weight, [(0, 0), missing]),
        fused_bias=np.pad(bias, missing, constant_values=50),
    )
    return tuple(cell(x, rt.LSTMState(previous_hidden, previous_cell)).state)


# Both steps are checked in the same way.
STEP_CHECK: dict[str, Any] = {
    "returns": ("hidden", "cell"),
    "oracle": by_library,
    "run": run_for_autograd,
    "by_hand": False,
    "forbid": [rt.LSTMCell],
}

input_gated_step = Exercise(
    solutions.input_gated_step,
    step_inputs(blocks=2),
    **STEP_CHECK,
    mistakes=mistakes.INPUT_GATED_STEP,
    hints=[
        "Start from a copy of `carousel_step`. The same product now gives twice as many columns.",
        "`gate_total, candidate_total = xp.split(totals, 2, axis=1)`. One goes through "
        "`rt.sigmoid`, the other through `xp.tanh`, and their product is added to the cell.",
    ],
)


def stream_inputs(draw: Draw) -> dict[str, Any]:
    events = np.cumsum(draw.random.integers(2, 5, size=6))  # store, recall, store, ...
    steps = np.arange(events[-1] + 3)
    return {
        "stores": np.isin(steps, events[::2]).astype(float),
        "recalls": np.isin(steps, events[1::2]).astype(float),
        "candidates": draw.random.uniform(0.3, 1, len(steps)) * (-1) ** steps,
    }


def run_memory(
    solution: Callable[..., Any], stores: np.ndarray, recalls: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """There is more than one good time to forget, so it is what the unit shows that is judged."""
    gates = np.asarray(solution(stores, recalls), float)
    if gates.shape != (3, len(stores)):
        raise ValueError(f"Return three arrays, each shaped {stores.shape}: input, forget, output.")
    cell, hiddens = 0.0, []
    for (input, forget, output), candidate in zip(gates.T, candidates, strict=True):
        cell = forget * cell + input * candidate
        hiddens.append(output * np.tanh(cell))
    return np.array(hiddens)


def by_lookup(stores: np.ndarray, recalls: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    hiddens = np.zeros(len(stores))
    hiddens[recalls > 0] = np.tanh(candidates[stores > 0])
    return hiddens


work_the_gates = Exercise(
    solutions.work_the_gates,
    stream_inputs,
    returns="hidden",
    oracle=by_lookup,
    run=run_memory,
    timed=["hidden"],
    backwards=False,
    mistakes=mistakes.WORK_THE_GATES,
    hints=[
        "Make a table with three rows: a store step, a recall step, and any other. What must each "
        "gate be, 0 or 1?",
        "Two of the gates are the two arguments, as they are. For the third: at which step is the "
        "old content sure to be of no more use?",
    ],
)


lstm_step = Exercise(
    solutions.lstm_step,
    step_inputs(blocks=4),
    **STEP_CHECK,
    mistakes=mistakes.LSTM_STEP,
    conventions=mistakes.LSTM_STEP_CONVENTIONS,
    hints=[
        "Start from your `input_gated_step`, and split the totals into four.",
        "Three blocks go through `rt.sigmoid`, and the second through `xp.tanh`. Then there are "
        "two lines: the cell first, and the hidden state from the new cell.",
    ],
    points=2,
)


def ported_cell(input_size: int, hidden_size: int, seed: int) -> rt.LSTMCell:
    """The cell of the last exercise. Reading this spoils it."""
    # PyTorch's second block is the forget gate. Ours is the candidate.
    bias = np.repeat([0.0, 3.0, 0.0, 0.0], hidden_size)
    return rt.LSTMCell(input_size, hidden_size, seed=seed).replace(fused_bias=bias)


def ported_inputs(draw: Draw) -> dict[str, Any]:
    seed = int(draw.random.integers(2**31))
    return {"cell": ported_cell(draw.size("input"), draw.size("hidden"), seed)}


def symptoms(solution: Callable[..., Any], cell: rt.LSTMCell) -> tuple[bool, bool, bool]:
    """Many biases cure it, so it is how the cell behaves at rest that is judged."""
    repaired = solution(cell)
    if not isinstance(repaired, rt.LSTMCell):
        raise TypeError("Return a cell, such as the result of `cell.replace(...)`.")
    totals = np.asarray(repaired.fused_bias).reshape(4, -1)
    input, _, forget, output = (1 + np.tanh(totals / 2)) / 2
    return (
        np.array_equal(repaired.fused_weight, cell.fused_weight),
        forget.min() > 0.9,
        np.abs(totals[1]).max() < 1 and (input * output).min() > 0.02,
    )


repair = Exercise(
    solutions.repair,
    ported_inputs,
    returns=("weights_unchanged", "memory_lasts", "input_gets_through"),
    oracle=lambda cell: (True, True, True),
    run=symptoms,
    mistakes=mistakes.REPAIR,
    hints=[
        "Two rows of the gate explorer look wrong. One is the same at every step and unit. The "
        "other is a gate that ought to be nearly open, and is not.",
        "The two faults have one cause: a number that was meant for one block is in another.",
        "`np.array(cell.fused_bias).reshape(4, -1)` is a copy with a row for each block. Change "
        "it, flatten it, and return `cell.replace(fused_bias=...)`.",
    ],
    points=2,
)
