"""Lesson 06: the gradient at a wall, the global norm, clipping, and a whole guarded update."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_06 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_06 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_06 import MOMENTUM, Arrays, Clip, sigmoid
from rnn_teach.inspection.experiments.cliff import FIRST_STATE, TARGET


def unroll(w: complex, b: complex, steps: int) -> np.ndarray:
    states = [FIRST_STATE]
    for _ in range(steps):
        states.append(w * sigmoid(states[-1]) + b)
    return np.array(states)


def wall_inputs(draw: Draw) -> dict[str, Any]:
    w = draw.random.uniform(3, 5)
    return {"w": w, "states": unroll(w, -w / 2 - draw.random.uniform(0.2, 0.4), draw.size("time"))}


def by_imaginary_nudges(w: float, states: np.ndarray) -> tuple[float, ...]:
    """A finite difference in the imaginary direction subtracts nothing, so it loses no digits."""
    b, tiny = states[1] - w * sigmoid(states[0]), 1e-20
    ends = (unroll(w + dw, b + db, len(states) - 1)[-1] for dw, db in 1j * tiny * np.eye(2))
    return tuple(((sigmoid(end) - TARGET) ** 2).imag / tiny for end in ends)


wall_gradient = Exercise(
    solutions.wall_gradient,
    wall_inputs,
    returns=("d_w", "d_b"),
    oracle=by_imaginary_nudges,
    mistakes=mistakes.WALL_GRADIENT,
    hints=[
        "Start with the gradient for the last state: go back through the square, then the sigmoid.",
        "Loop over `reversed(states[:-1])`, the states that came into each step.",
        "With s = sigmoid(previous): add carry × s to `d_w`, add the carry to `d_b`, and only then "
        "multiply the carry by w s (1 − s).",
    ],
    points=2,
)


def some_arrays(draw: Draw) -> Arrays:
    shapes = [("input", "hidden"), ("hidden",), ("hidden", "output"), ()]
    return [np.array(draw.normal(*shape)) for shape in shapes]


def end_to_end(gradients: Arrays) -> float:
    return float(np.linalg.norm(np.concatenate([part.ravel() for part in gradients])))


global_norm = Exercise(
    solutions.global_norm,
    lambda draw: {"gradients": some_arrays(draw)},
    returns="norm",
    oracle=end_to_end,
    forbid=[rt.tree.vector_norm],
    mistakes=mistakes.GLOBAL_NORM,
    hints=[
        "The shapes do not matter. Every number in every array is one coordinate.",
        "`np.sum(part**2)` is one array's contribution. Take the root once, at the very end.",
    ],
)


def clipping_inputs(draw: Draw) -> dict[str, Any]:
    """Far too long; too long though no single array is; short enough already; and zero."""
    gradients, limit = some_arrays(draw), draw.random.uniform(1.5, 3)
    gradients = [part / np.linalg.norm(part) for part in gradients]
    lengths = [(20, 5, 10, 0.5), (0.8, 0.7, 0.9, 0.6), (0.3, 0.2, 0.1, 0.1), (0, 0, 0, 0)]
    scaled = zip(gradients, lengths[draw.case], strict=True)
    return {"gradients": [np.array(part * size * limit) for part, size in scaled], "limit": limit}


def all_or_nothing(result: Any) -> Any:
    """Where a NaN spreads to depends on how the code is written, so one counts as all."""
    if all(np.isfinite(leaf).all() for leaf in rt.tree.leaves(result)):
        return result
    return rt.tree.map(lambda leaf: np.full(np.shape(leaf), np.nan), result)


def run_clipping(solution: Callable[..., Any], gradients: Arrays, limit: float) -> Any:
    try:
        return all_or_nothing(solution(gradients, limit))
    except ZeroDivisionError:  # Python's floats raise this where NumPy's give NaN
        return [part * np.nan for part in gradients]


clip_gradients = Exercise(
    solutions.clip_gradients,
    clipping_inputs,
    returns="clipped",
    run=run_clipping,
    oracle=lambda gradients, limit: rt.clip_by_global_norm(gradients, limit)[0],
    forbid=[rt.clip_by_global_norm],
    cases=4,
    mistakes=mistakes.CLIP_GRADIENTS,
    hints=[
        "Work out one number, the factor, before you touch any array.",
        "The factor is 1 unless the global norm is above the limit. Then it is whatever brings the "
        "norm down to the limit. Build a new list, with `*` and not `*=`.",
    ],
    points=2,
)


def update_inputs(draw: Draw) -> dict[str, Any]:
    """The cases of `clipping_inputs`, but for the last: in its place, NaN and then infinity."""
    case, draw.case = draw.case, draw.case % 3
    gradients, limit = clipping_inputs(draw).values()
    if case >= 3:
        gradients[1][0] = np.nan if case == 3 else -np.inf

    def clip(gradients: Arrays) -> Arrays:
        return clip_gradients(gradients, limit)

    given = {"parameters": some_arrays(draw), "velocity": some_arrays(draw), "gradients": gradients}
    return given | {"rate": draw.random.uniform(0.1, 0.3), "clip": clip}


def by_the_optimizer(
    parameters: Arrays, velocity: Arrays, gradients: Arrays, rate: float, clip: Clip
) -> tuple[Arrays, Arrays]:
    if not np.isfinite(end_to_end(gradients)):
        return parameters, velocity
    optimizer = rt.SGD(rate, MOMENTUM)
    state = optimizer.init(parameters)._replace(averages=(rt.tree.to_vector(velocity),))
    parameters, state = optimizer.update(parameters, clip(gradients), state)
    return parameters, rt.tree.from_vector(state.averages[0], velocity)


careful_step = Exercise(
    solutions.careful_step,
    update_inputs,
    returns=("parameters", "velocity"),
    run=lambda solution, **inputs: all_or_nothing(solution(*inputs.values())),
    oracle=by_the_optimizer,
    forbid=[rt.Optimizer],
    cases=5,
    mistakes=mistakes.CAREFUL_STEP,
    hints=[
        "If any entry is NaN or infinite, so is the global norm. `np.isfinite` tests for both.",
        "Then three lines, in this order: clip, make the new velocity, make the new parameters.",
        "`[0.9 * v + g for v, g in zip(velocity, clipped)]` is the new velocity.",
    ],
    points=3,
)
