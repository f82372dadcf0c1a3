"""Lesson 03: finite differences, four pullbacks, and a network composed from them."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_03 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_03 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_03 import Parameters, cross_entropy, network


def estimate_inputs(draw: Draw) -> dict[str, Any]:
    axes = [("rows",), ("rows", "columns"), ("depth", "rows", "columns")][draw.case]
    mix = draw.normal(*axes)
    # The nudge is large, so that different ways of estimating give different numbers.
    return {"f": lambda x: np.sin(np.sum(x * mix)), "x": draw.normal(*axes), "nudge": 0.1}


def by_unit_vectors(f: Callable[..., float], x: np.ndarray, nudge: float) -> np.ndarray:
    moves = nudge * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([f(x + move) - f(x - move) for move in moves], x.shape) / (2 * nudge)


estimate_gradient = Exercise(
    solutions.estimate_gradient,
    estimate_inputs,
    returns="gradient",
    oracle=by_unit_vectors,
    mistakes=mistakes.ESTIMATE_GRADIENT,
    conventions=mistakes.ESTIMATE_GRADIENT_CONVENTIONS,
    hints=[
        "`for index in np.ndindex(x.shape)` visits every entry, whatever the number of axes.",
        "For each index, make a fresh array of zeros with `nudge` at that index. Add it to x for "
        "one call of f, and subtract it for the other. Then x itself never changes.",
    ],
)


def tanh_inputs(draw: Draw) -> dict[str, Any]:
    return {"y": np.tanh(draw.normal("batch", "hidden")), "d_y": draw.normal("batch", "hidden")}


tanh_pullback = Exercise(
    solutions.tanh_pullback,
    tanh_inputs,
    returns="d_x",
    oracle=lambda y, d_y: rt.value_with_pullback(xp.tanh, np.arctanh(y))[1](d_y)[0],
    mistakes=mistakes.TANH_PULLBACK,
    hints=[
        "Each entry of x affects one entry of y, so this is the chain rule for single numbers.",
        "Multiply `d_y`, entry by entry, by the slope. The slope can be written with y alone.",
    ],
)


def matmul_inputs(draw: Draw) -> dict[str, Any]:
    x, weight = draw.normal("batch", "input"), draw.weight("input", "hidden")
    return {"x": x, "weight": weight, "d_y": draw.normal("batch", "hidden")}


matmul_pullback = Exercise(
    solutions.matmul_pullback,
    matmul_inputs,
    returns=("d_x", "d_weight"),
    oracle=lambda x, weight, d_y: rt.value_with_pullback(xp.matmul, x, weight)[1](d_y),
    mistakes=mistakes.MATMUL_PULLBACK,
    hints=[
        "Each gradient is one matrix product, of `d_y` and the other factor.",
        "Only one arrangement of (batch, outputs) and (inputs, outputs) gives (batch, inputs). "
        "Find it, and do the same for the weight.",
    ],
)


def broadcast_inputs(draw: Draw) -> dict[str, Any]:
    d_y = draw.normal("time", "batch", "hidden")
    time, batch, hidden = d_y.shape
    shapes = [(hidden,), (batch, 1), (time, 1, hidden), (1, batch, 1), d_y.shape]
    return {"shape": shapes[draw.case], "d_y": d_y}


def by_counting_copies(shape: tuple[int, ...], d_y: np.ndarray) -> np.ndarray:
    origins = np.broadcast_to(np.arange(np.prod(shape)).reshape(shape), d_y.shape)
    return np.bincount(origins.ravel(), d_y.ravel()).reshape(shape)


broadcast_pullback = Exercise(
    solutions.broadcast_pullback,
    broadcast_inputs,
    returns="d_x",
    oracle=by_counting_copies,
    cases=5,
    mistakes=mistakes.BROADCAST_PULLBACK,
    hints=[
        "Broadcasting does two things: it adds axes at the front, and it stretches axes of size 1. "
        "Undo them one after the other.",
        "While `d_y` has more axes than `shape`, sum over axis 0. Then go through `shape`, and "
        "wherever it has a 1, sum over that axis with `keepdims=True`.",
    ],
    points=2,
)


def cross_entropy_inputs(draw: Draw) -> dict[str, Any]:
    logits, labels = draw.normal("batch", "classes"), draw.integers("classes", "batch")
    return {"logits": logits, "labels": labels, "d_loss": draw.random.uniform(1.3, 1.9)}


cross_entropy_pullback = Exercise(
    solutions.cross_entropy_pullback,
    cross_entropy_inputs,
    returns="d_logits",
    oracle=lambda logits, labels, d_loss: d_loss * rt.grad(cross_entropy)(logits, labels),
    mistakes=mistakes.CROSS_ENTROPY_PULLBACK,
    hints=[
        "`rt.softmax(logits)` gives the probabilities, and `np.eye(classes)[labels]` the one-hot "
        "rows.",
        "After the subtraction, two numbers scale the result: one from the mean, one from above.",
    ],
    points=2,
)


def network_inputs(draw: Draw) -> dict[str, Any]:
    parameters = {
        "first": draw.weight("input", "hidden"),
        "bias": draw.normal("hidden"),
        "second": draw.weight("hidden", "hidden"),
        "readout": draw.weight("hidden", "classes"),
    }
    x, labels = draw.normal("batch", "input"), draw.integers("classes", "batch")
    return {"parameters": parameters, "x": x, "labels": labels, "d_loss": draw.random.uniform(2, 3)}


def there_and_back(solution: Callable[..., Any], d_loss: float, **arguments: Any) -> Any:
    loss, pullback = solution(*arguments.values())
    return loss, pullback(d_loss)


def network_by_autodiff(parameters: Parameters, x: Tensor, labels: Tensor, d_loss: float) -> Any:
    loss, found = rt.value_and_grad(lambda p: cross_entropy(network(p, x)[-1], labels))(parameters)
    # In the order in which they are computed, so that the first difference is nearest its cause.
    return loss, {name: d_loss * found[name] for name in reversed(parameters)}


network_with_pullback = Exercise(
    solutions.network_with_pullback,
    network_inputs,
    returns=("loss", "gradients"),
    run=there_and_back,
    oracle=network_by_autodiff,
    mistakes=mistakes.NETWORK_WITH_PULLBACK,
    hints=[
        "Call `network` and `cross_entropy` first. Then define `pullback(d_loss)` inside your "
        "function, where it can see their results, and return it without calling it.",
        "Go up the lines of `network` from the last. Each product, tanh and broadcast is one call "
        "of a pullback that you have written. A sum hands its gradient to both terms unchanged.",
        "`hidden` gets one gradient from `hidden + extra` and one from `hidden @ second`. Add them "
        "before you go back through the first tanh.",
    ],
    points=3,
)
