"""Lesson 08: the LSTM's pullback in two halves, its loop with two carries, and the chrono start."""

from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_08 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_08 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_08 import Gates, Record


def gates_of(x: Tensor, previous_hidden: Tensor, weight: Tensor, bias: Tensor) -> Gates:
    i, g, f, o = xp.split(xp.concatenate([x, previous_hidden], axis=1) @ weight + bias, 4, axis=1)
    return Gates(rt.sigmoid(i), xp.tanh(g), rt.sigmoid(f), rt.sigmoid(o))


def update(gates: Gates, previous_cell: Tensor) -> tuple[Tensor, Tensor]:
    cell = gates.forget * previous_cell + gates.input * gates.candidate
    return gates.output * xp.tanh(cell), cell


def sequence_inputs(draw: Draw) -> dict[str, Any]:
    inputs, units = draw.normal("time", "batch", "input"), draw.size("hidden")
    weight, bias = draw.weight(draw.size("input") + units, 4 * units), draw.normal(4 * units)
    hidden, cell, d_hidden, d_cell = draw.normal(4, "batch", "hidden")
    tape = []
    for x in inputs:
        gates = Gates(*np.array(gates_of(x, hidden, weight, bias)))
        next_hidden, next_cell = np.array(update(gates, cell))
        tape.append(Record(x, hidden, cell, gates, next_cell))
        hidden, cell = next_hidden, next_cell
    d_outputs = draw.normal("time", "batch", "hidden")
    return {"tape": tape, "weight": weight, "d_outputs": d_outputs, "d_final": (d_hidden, d_cell)}


def update_inputs(draw: Draw) -> dict[str, Any]:
    tape, _, _, (d_hidden, d_next_cell) = sequence_inputs(draw).values()
    given = {"gates": tape[0].gates, "previous_cell": tape[0].previous_cell, "cell": tape[0].cell}
    return given | {"d_hidden": d_hidden, "cell_carry": d_next_cell}


def update_by_autodiff(
    gates: Gates, previous_cell: Tensor, cell: Tensor, d_hidden: Tensor, cell_carry: Tensor
) -> Any:
    return rt.value_with_pullback(update, gates, previous_cell)[1]((d_hidden, cell_carry))


update_pullback = Exercise(
    solutions.update_pullback,
    update_inputs,
    returns=("d_gates", "d_previous_cell"),
    oracle=update_by_autodiff,
    mistakes=mistakes.UPDATE_PULLBACK,
    hints=[
        "Find `d_cell`, the cell's total derivative, first. It is a sum of two terms.",
        "Everything else is the product rule: each factor gets the product's gradient times the "
        "other factor. Three gates and the previous cell use `d_cell`. One gate uses `d_hidden`.",
        "Stop at the gates' values. Going back through their sigmoids is the next exercise.",
    ],
    points=3,
)


def gates_inputs(draw: Draw) -> dict[str, Any]:
    (first, *_), weight, _, _ = sequence_inputs(draw).values()
    given = {"x": first.x, "previous_hidden": first.previous_hidden, "weight": weight}
    return given | {"gates": first.gates, "d_gates": Gates(*draw.normal(4, "batch", "hidden"))}


def bias_behind(x: Tensor, previous_hidden: Tensor, weight: Tensor, gates: Gates) -> Tensor:
    """No pullback needs the bias, so it is no argument. The oracles work it out again."""
    totals = [np.arctanh(g) if g is gates.candidate else np.log(g / (1 - g)) for g in gates]
    return (np.hstack(totals) - np.hstack([x, previous_hidden]) @ weight)[0]


def gates_by_autodiff(
    x: Tensor, previous_hidden: Tensor, weight: Tensor, gates: Gates, d_gates: Gates
) -> Any:
    bias = bias_behind(x, previous_hidden, weight, gates)
    return rt.value_with_pullback(gates_of, x, previous_hidden, weight, bias)[1](d_gates)


gates_pullback = Exercise(
    solutions.gates_pullback,
    gates_inputs,
    returns=("d_x", "d_previous_hidden", "d_weight", "d_bias"),
    oracle=gates_by_autodiff,
    mistakes=mistakes.GATES_PULLBACK,
    hints=[
        "Take each gate's gradient back through its own nonlinearity, giving four (batch, units) "
        "arrays.",
        "The pullback of a split is a concatenation. That gives `d_total`, (batch, 4 × units).",
        "From `d_total` on, it is the basic cell's pullback from lesson 04.",
    ],
    points=2,
)


def loop_by_autodiff(tape: list[Record], weight: Tensor, d_outputs: Tensor, d_final: Any) -> Any:
    def run(inputs: Tensor, state: Any, weight: Tensor, bias: Tensor) -> Any:
        outputs = []
        for x in inputs:
            state = update(gates_of(x, state[0], weight, bias), state[1])
            outputs.append(state[0])
        return xp.stack(outputs), state

    x, hidden, cell, gates, _ = tape[0]
    inputs, bias = np.stack([record.x for record in tape]), bias_behind(x, hidden, weight, gates)
    _, pullback = rt.value_with_pullback(run, inputs, rt.LSTMState(hidden, cell), weight, bias)
    return pullback((d_outputs, d_final))


lstm_backpropagate = Exercise(
    solutions.lstm_backpropagate,
    sequence_inputs,
    returns=("d_inputs", "d_initial", "d_weight", "d_bias"),
    oracle=loop_by_autodiff,
    timed=["d_inputs"],
    mistakes=mistakes.LSTM_BACKPROPAGATE,
    hints=[
        "Start from lesson 04's loop. There are now two carries, and they start as `d_final`.",
        "At each step call `update_pullback` and then `gates_pullback`. Each gives you one of the "
        "new carries.",
        "Only the hidden carry is added to `d_outputs[t]`. The cell carry goes to "
        "`update_pullback` as it is, and is added there.",
    ],
    points=3,
)


def chrono_inputs(draw: Draw) -> dict[str, Any]:
    return {"lifetimes": draw.random.uniform(2, 100, draw.size("hidden"))}


def by_inverting_the_gates(lifetimes: np.ndarray) -> np.ndarray:
    half = np.full_like(lifetimes, 0.5)  # what a sigmoid makes of a zero bias
    wanted = np.concatenate([1 / lifetimes, half, 1 - 1 / lifetimes, half])
    return np.log(wanted / (1 - wanted))


chrono_bias = Exercise(
    solutions.chrono_bias,
    chrono_inputs,
    returns="bias",
    oracle=by_inverting_the_gates,
    mistakes=mistakes.CHRONO_BIAS,
    hints=[
        "σ(b) = p when b = log(p / (1 − p)). Put in p = 1 − 1/τ and simplify.",
        "σ(−b) = 1 − σ(b), so the input gate's bias follows from the forget gate's. Concatenate "
        "four blocks, two of them zeros.",
    ],
)
