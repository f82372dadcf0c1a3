"""Lesson 09: the GRU's step and its pullback, and an LSTM that is wired to count."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.lesson_07 import run_for_autograd
from rnn_teach.coursework.exercises.mistakes import lesson_09 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_09 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_09 import Gates


def step_inputs(draw: Draw) -> dict[str, Any]:
    width = 3 * draw.size("hidden")
    return {
        "x": draw.normal("batch", "input"),
        "previous": draw.normal("batch", "hidden"),
        "input_weight": draw.weight("input", width),
        "state_weight": draw.weight("hidden", width),
        "bias": draw.normal(width, scale=0.3),
    }


def as_library_cell(input_weight: Tensor, state_weight: Tensor, bias: Tensor) -> rt.GRUCell:
    fields = {"kernel": input_weight, "recurrent_kernel": state_weight}
    fields |= {"bias": bias, "recurrent_bias": 0 * bias}
    blocks = {
        f"{gate}_{field}": block
        for field, fused in fields.items()
        for gate, block in zip(("update", "reset", "output"), np.split(fused, 3, -1), strict=True)
    }
    return rt.GRUCell(len(input_weight), len(state_weight), seed=0).replace(**blocks)


def step_by_library(x: Tensor, previous: Tensor, **parameters: Tensor) -> tuple[Tensor, ...]:
    values = rt.trace(as_library_cell(**parameters), x[None], initial_state=previous).values
    return tuple(values[name][0] for name in ("update", "reset", "candidate", "hidden"))


gru_step = Exercise(
    solutions.gru_step,
    step_inputs,
    returns=("update", "reset", "candidate", "hidden"),
    oracle=step_by_library,
    conventions=mistakes.GRU_STEP_CONVENTIONS,
    mistakes=mistakes.GRU_STEP,
    hints=[
        "Keep the two products apart: one from the input, with the bias, and one from the state.",
        "`xp.split(product, 3, axis=1)` cuts a product into its three blocks. For the two gates, "
        "matching blocks are simply added. For the candidate, one of them is scaled first.",
    ],
    run=run_for_autograd,
    by_hand=False,
    forbid=[rt.GRUCell],
)


def mix_inputs(draw: Draw) -> dict[str, Any]:
    given = step_inputs(draw)
    update, _, candidate, _ = map(np.array, gru_step(**given))
    mixed = {"update": update, "previous": given["previous"], "candidate": candidate}
    return mixed | {"d_hidden": draw.normal("batch", "hidden")}


def mix_by_autodiff(update: Tensor, previous: Tensor, candidate: Tensor, d_hidden: Tensor) -> Any:
    def mix(z: Tensor, h: Tensor, g: Tensor) -> Tensor:
        return g + z * (h - g)

    return rt.value_with_pullback(mix, update, previous, candidate)[1](d_hidden)


mix_pullback = Exercise(
    solutions.mix_pullback,
    mix_inputs,
    returns=("d_update", "d_previous", "d_candidate"),
    oracle=mix_by_autodiff,
    conventions=mistakes.MIX_PULLBACK_CONVENTIONS,
    mistakes=mistakes.MIX_PULLBACK,
    hints=[
        "Hold two of the three still. What is left is a straight line in the third: what slope?",
        "The mix can also be written `candidate + update * (previous - candidate)`.",
    ],
)


def pullback_inputs(draw: Draw) -> dict[str, Any]:
    given = step_inputs(draw)
    gates = tuple(map(np.array, gru_step(**given)[:3]))
    del given["bias"]
    return given | {"gates": gates, "d_hidden": draw.normal("batch", "hidden")}


def step_by_autodiff(gates: Gates, d_hidden: Tensor, **given: Tensor) -> Any:
    # No pullback needs the bias, so it is no argument. Undoing the step's last lines recovers it.
    update, reset, candidate = gates
    totals = np.hstack([np.log(update / (1 - update)), np.log(reset / (1 - reset))])
    scale = np.hstack([np.ones_like(totals), reset])
    products = given["x"] @ given["input_weight"]
    products = products + scale * (given["previous"] @ given["state_weight"])
    bias = (np.hstack([totals, np.arctanh(candidate)]) - products)[0]
    return rt.value_with_pullback(lambda *a: gru_step(*a)[3], *given.values(), bias)[1](d_hidden)


gru_pullback = Exercise(
    solutions.gru_pullback,
    pullback_inputs,
    returns=("d_x", "d_previous", "d_input_weight", "d_state_weight", "d_bias"),
    oracle=step_by_autodiff,
    conventions=mistakes.GRU_PULLBACK_CONVENTIONS,
    mistakes=mistakes.GRU_PULLBACK,
    hints=[
        "Go in this order: the mix, the candidate's tanh, the reset gate, both sigmoids, and last "
        "the two products.",
        "The reset gate's gradient needs the third block of `previous @ state_weight`. It was not "
        "saved, so work it out again.",
        "Build `d_from_input` and `d_from_state`, each (batch, 3 × units). They differ only in the "
        "third block. `d_previous` is `d_from_state @ state_weight.T` plus the mix's part.",
    ],
    points=4,
)


def counter_inputs(draw: Draw) -> dict[str, Any]:
    return {"n": int(draw.random.integers(80, 101))}


def counter_behaviour(solution: Callable[[], Any], n: int) -> tuple[bool, ...]:
    """Many weights count, so it is what they do that is judged."""
    weight, bias = solution()
    cell = rt.LSTMCell(3, 1, seed=0).replace(fused_weight=weight, fused_bias=bias)
    weight, bias = np.array(cell.fused_weight), np.array(cell.fused_bias)

    def read(text: str) -> np.ndarray:
        """(step, 2): the hidden state and the cell."""
        states = [(0.0, 0.0)]
        for x in np.eye(3)[["ab.".index(symbol) for symbol in text]]:
            totals = np.append(x, states[-1][0]) @ weight + bias
            input, _, forget, output = (1 + np.tanh(totals / 2)) / 2
            count = forget * states[-1][1] + input * np.tanh(totals[1])
            states.append((output * np.tanh(count), count))
        return np.array(states[1:])

    (shown, up), down = read("a")[0], read("b")[0, 1]
    sizes = np.abs(read("a" * n)[:, 1])
    return (
        up > 0.1,
        down < -0.1,
        abs(read("aaaaa.")[-1, 1]) < 0.1,
        abs(shown - np.tanh(up)) < 0.01,
        np.abs(sizes - np.arange(1, n + 1)).max() < 0.1
        and abs(abs(read("a" * n + "b" * n)[-1, 1]) - 2 * n * (up * down > 0)) < 0.1,
    )


lstm_counter = Exercise(
    solutions.lstm_counter,
    counter_inputs,
    run=counter_behaviour,
    returns=("a_counts_up", "b_counts_down", "stop_clears", "count_is_shown", "stays_exact"),
    oracle=lambda n: (True,) * 5,
    mistakes=mistakes.LSTM_COUNTER,
    hints=[
        "First make a table. For each of a, b and the full stop, what should the input gate, the "
        "candidate, the forget gate and the output gate be?",
        "The input is one-hot, so a symbol's row of `weight` is its four totals. The state's row "
        "and the bias can stay zero. A total of 20 gives 1, and −20 gives 0, or −1 through tanh.",
    ],
    points=2,
)
