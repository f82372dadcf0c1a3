"""Lesson 04: the basic cell's pullback, the reversed loop, and a whole language model."""

from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_04 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_04 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_04 import Gradients


def chain_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "w": draw.random.uniform(0.5, 0.9) * (-1) ** draw.case,
        "immediate": draw.normal("time"),
    }


def by_powers(w: float, immediate: np.ndarray) -> np.ndarray:
    steps = np.arange(len(immediate))
    return np.triu(w ** (steps - steps[:, None])) @ immediate


total_derivatives = Exercise(
    solutions.total_derivatives,
    chain_inputs,
    returns="totals",
    oracle=by_powers,
    timed=["totals"],
    mistakes=mistakes.TOTAL_DERIVATIVES,
    hints=[
        "Which step's total derivative do you know without looking at any other step?",
        "Keep one number, the carry: what arrives from the future. At the last step it is 0.",
        "In `for t in reversed(range(len(immediate)))`, add the carry to `immediate[t]`, store the "
        "sum, and multiply it by w to get the next carry.",
    ],
)


def step(x: Tensor, previous: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return xp.tanh(x @ weight[: x.shape[1]] + previous @ weight[x.shape[1] :] + bias)


def unroll(inputs: Tensor, initial: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    states = [initial]
    for x in inputs:
        states.append(step(x, states[-1], weight, bias))
    return xp.stack(states[1:])


def sequence_inputs(draw: Draw) -> dict[str, Any]:
    inputs, initial = draw.normal("time", "batch", "input"), draw.normal("batch", "hidden")
    weight = draw.weight(draw.size("input") + draw.size("hidden"), "hidden")
    hiddens = np.array(unroll(inputs, initial, weight, draw.normal("hidden", scale=0.3)))
    given = {"inputs": inputs, "initial": initial, "weight": weight, "hiddens": hiddens}
    return given | {"d_outputs": draw.normal("time", "batch", "hidden")}


def step_inputs(draw: Draw) -> dict[str, Any]:
    inputs, previous, weight, hiddens, d_outputs = sequence_inputs(draw).values()
    given = {"x": inputs[0], "previous": previous, "weight": weight, "hidden": hiddens[0]}
    return given | {"d_hidden": d_outputs[0]}


def bias_behind(x: Tensor, previous: Tensor, weight: Tensor, hidden: Tensor) -> Tensor:
    """No pullback needs the bias, so it is no argument. The oracles work it out again."""
    return (np.arctanh(hidden) - np.hstack([x, previous]) @ weight)[0]


def step_by_autodiff(
    x: Tensor, previous: Tensor, weight: Tensor, hidden: Tensor, d_hidden: Tensor
) -> Gradients:
    bias = bias_behind(x, previous, weight, hidden)
    return rt.value_with_pullback(step, x, previous, weight, bias)[1](d_hidden)


step_pullback = Exercise(
    solutions.step_pullback,
    step_inputs,
    returns=("d_x", "d_previous", "d_weight", "d_bias"),
    oracle=step_by_autodiff,
    mistakes=mistakes.STEP_PULLBACK,
    hints=[
        "Undo the three lines of `step`, from last to first: tanh, the product and bias, the join.",
        "Find `d_total` first. It has the shape of `hidden`, and all four results come from it.",
        "`d_joined` is (batch, features + units). Its first `x.shape[1]` columns are `d_x`. For "
        "`d_weight` you need `joined` again, so concatenate as `step` does.",
    ],
    points=2,
)


def loop_by_autodiff(
    inputs: Tensor, initial: Tensor, weight: Tensor, hiddens: Tensor, d_outputs: Tensor
) -> Gradients:
    bias = bias_behind(inputs[0], initial, weight, hiddens[0])
    return rt.value_with_pullback(unroll, inputs, initial, weight, bias)[1](d_outputs)


backpropagate = Exercise(
    solutions.backpropagate,
    sequence_inputs,
    returns=("d_inputs", "d_initial", "d_weight", "d_bias"),
    oracle=loop_by_autodiff,
    timed=["d_inputs"],
    mistakes=mistakes.BACKPROPAGATE,
    hints=[
        "It is `total_derivatives` again, with `step_pullback` in place of multiplying by w.",
        "Before the loop, set three things to zero: the carry, `d_weight` and `d_bias`. The carry "
        "is replaced at every step. The other two are added to.",
        "At step t, `d_hidden` is `d_outputs[t]` plus the carry. `previous` is `hiddens[t - 1]` "
        "except at step 0. After the loop, the carry is `d_initial`.",
    ],
    points=3,
)


def text_inputs(draw: Draw) -> dict[str, Any]:
    parameters = {
        "embedding": draw.normal("vocabulary", "hidden"),
        "recurrent": draw.weight("hidden", "hidden"),
        "bias": draw.normal("hidden", scale=0.3),
        "readout": draw.weight("hidden", "vocabulary"),
        "readout_bias": draw.normal("vocabulary"),
    }
    tokens, targets = (draw.integers("vocabulary", "time", "batch") for _ in range(2))
    tokens[:, 1] = tokens[:, 0]  # a token that occurs twice in one step must count twice
    given = {"parameters": parameters, "tokens": tokens, "targets": targets}
    return given | {"initial": draw.normal("batch", "hidden")}


def text_by_autodiff(
    parameters: dict[str, Tensor], tokens: Tensor, targets: Tensor, initial: Tensor
) -> tuple[Tensor, dict[str, Tensor], Tensor]:
    def loss_and_state(p: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        weight = xp.concatenate([p["embedding"], p["recurrent"]])
        hiddens = unroll(np.eye(len(p["embedding"]))[tokens], initial, weight, p["bias"])
        logits = hiddens @ p["readout"] + p["readout_bias"]
        return rt.softmax_cross_entropy(logits, targets), hiddens[-1]

    with rt.without_pullbacks():
        (loss, final), gradients = rt.value_and_grad(loss_and_state, has_aux=True)(parameters)
    return loss, {name: gradients[name] for name in reversed(parameters)}, final


language_model_gradients = Exercise(
    solutions.language_model_gradients,
    text_inputs,
    returns=("loss", "gradients", "final"),
    oracle=text_by_autodiff,
    mistakes=mistakes.LANGUAGE_MODEL_GRADIENTS,
    hints=[
        "Get `loss` and `final` right first, returning zeros as gradients. The check lists what is "
        "already right, so you can then add one gradient at a time, from the readout down.",
        "Only the two loops need to go step by step. With every state in one (time, batch, units) "
        "array, the logits, the loss and the immediate gradients take a line or two each.",
        "`d_logits` is (probabilities − one-hot targets) / (T × B), and `d_logits @ readout.T` is "
        "the `d_outputs` of exercise 3. Looking up a row is multiplying by a one-hot vector.",
    ],
    points=4,
)
