"""Lesson 06: the gradient at a wall, the global norm, clipping, and a whole guarded update."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.coursework import Draw, Slips, exercise
from rnn_teach.inspection.experiments.cliff import FIRST_STATE, TARGET

Arrays = list[np.ndarray]
Clip = Callable[[Arrays], Arrays]
MOMENTUM = 0.9


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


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


@exercise(
    wall_inputs,
    returns=("d_w", "d_b"),
    oracle=by_imaginary_nudges,
    mistakes={
        "= for +=": "These are the first step's shares alone. Every step used w and b.",
        "only the last step counted": "The earlier steps used w and b too, and the carry is how "
        "the blame reaches them.",
        "weight missing from the carry": "Between one state and the next lie a sigmoid and a "
        "product. Each gives the carry a factor.",
        "sigmoid's derivative missing from the carry": "The carry is multiplied by w alone, but "
        "the state went through a sigmoid first.",
        "sigmoid's derivative missing from the loss": "The loss compares σ(x), and not x, with "
        "the target.",
        "this step's state used for the previous one": "A step squashes the state that came into "
        "it, not the one that came out.",
        "the square's 2 missing": "Both gradients are exactly half of what they should be.",
    },
    hints=[
        "Start with the gradient for the last state: go back through the square, then the sigmoid.",
        "Loop over `reversed(states[:-1])`, the states that came into each step.",
        "With s = sigmoid(previous): add carry × s to `d_w`, add the carry to `d_b`, and only then "
        "multiply the carry by w s (1 − s).",
    ],
    points=2,
)
def wall_gradient(w: float, states: np.ndarray, slips: Slips = ()) -> tuple[float, float]:
    output = sigmoid(states[-1])
    carry = (1 if "the square's 2 missing" in slips else 2) * (output - TARGET)
    carry *= 1 if "sigmoid's derivative missing from the loss" in slips else output * (1 - output)
    read = states[1:] if "this step's state used for the previous one" in slips else states[:-1]
    d_w, d_b, kept = 0.0, 0.0, 0 if "= for +=" in slips else 1
    for s in sigmoid(read[-1:] if "only the last step counted" in slips else read[::-1]):
        d_w, d_b = kept * d_w + carry * s, kept * d_b + carry
        carry *= 1 if "weight missing from the carry" in slips else w
        carry *= 1 if "sigmoid's derivative missing from the carry" in slips else s * (1 - s)
    return d_w, d_b


def some_arrays(draw: Draw) -> Arrays:
    shapes = [("input", "hidden"), ("hidden",), ("hidden", "output"), ()]
    return [np.array(draw.normal(*shape)) for shape in shapes]


def end_to_end(gradients: Arrays) -> float:
    return float(np.linalg.norm(np.concatenate([part.ravel() for part in gradients])))


NORM_MISTAKES = {
    "the arrays' norms added": "Lengths at right angles do not add. Their squares do.",
    "square root missing": "This is the square of the length.",
}


@exercise(
    lambda draw: {"gradients": some_arrays(draw)},
    returns="norm",
    oracle=end_to_end,
    forbid=[rt.tree.vector_norm],
    mistakes=NORM_MISTAKES
    | {
        "mean for sum": "Each array's squares are averaged, so a large array counts for no more "
        "than a single number.",
        "summed before squaring": "Positive and negative entries are cancelling each other.",
        "= for +=": "This is the norm of the last array alone.",
    },
    hints=[
        "The shapes do not matter. Every number in every array is one coordinate.",
        "`np.sum(part**2)` is one array's contribution. Take the root once, at the very end.",
    ],
)
def global_norm(gradients: Arrays, slips: Slips = ()) -> float:
    parts = gradients[-1:] if "= for +=" in slips else gradients
    parts = [np.sum(part) for part in parts] if "summed before squaring" in slips else parts
    squares = [np.mean(part**2) if "mean for sum" in slips else np.sum(part**2) for part in parts]
    if "the arrays' norms added" in slips:
        return np.sqrt(squares).sum()
    return np.sum(squares) if "square root missing" in slips else np.sqrt(np.sum(squares))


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


CLIPPING_MISTAKES = {
    "clipping per tensor": "Each array is held to the limit by its own norm. They shrink by "
    "different factors, which turns the gradient, and together they can still be too long.",
    "clipping by value": "Each number is cut back on its own. That turns the gradient, and leaves "
    "its length above the limit.",
    "short gradients stretched": "A gradient that is already within the limit is being scaled up "
    "to it. Then the steps can never get small.",
    "limit missing from the factor": "A long gradient comes out with length 1, whatever the limit.",
}


@exercise(
    clipping_inputs,
    returns="clipped",
    run=run_clipping,
    oracle=lambda gradients, limit: rt.clip_by_global_norm(gradients, limit)[0],
    forbid=[rt.clip_by_global_norm],
    cases=4,
    mistakes=CLIPPING_MISTAKES
    | {name: f"{text} Look at how you find the norm." for name, text in NORM_MISTAKES.items()}
    | {"division by a norm of zero": "A gradient of all zeros should come back as it is."},
    hints=[
        "Work out one number, the factor, before you touch any array.",
        "The factor is 1 unless the global norm is above the limit. Then it is whatever brings the "
        "norm down to the limit. Build a new list, with `*` and not `*=`.",
    ],
    points=2,
)
def clip_gradients(gradients: Arrays, limit: float, slips: Slips = ()) -> Arrays:
    def factor(parts: Arrays) -> float:
        norm = global_norm(parts, slips)
        if norm == 0:
            return np.nan if "division by a norm of zero" in slips else 1
        if norm <= limit and "short gradients stretched" not in slips:
            return 1
        return (1 if "limit missing from the factor" in slips else limit) / norm

    if "clipping by value" in slips:
        return [np.clip(part, -limit, limit) for part in gradients]
    if "clipping per tensor" in slips:
        return [part * factor([part]) for part in gradients]
    shared = factor(gradients)
    return [part * shared for part in gradients]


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


@exercise(
    update_inputs,
    returns=("parameters", "velocity"),
    run=lambda solution, **inputs: all_or_nothing(solution(*inputs.values())),
    oracle=by_the_optimizer,
    forbid=[rt.Optimizer],
    cases=5,
    mistakes={
        "gradient not clipped": "The whole gradient goes into the velocity. `clip` "
        "returns a new list: is that the one you use?",
        "clipped after the momentum": "By then a spike has swamped everything that the velocity "
        "remembered. It should never get in.",
        "old velocity used for the step": "This batch's gradient does not move the parameters "
        "until the next step.",
        "old velocity not faded": "The velocity keeps all that it ever had, so it only grows.",
        "step taken uphill": "The gradient points towards a higher loss.",
        "bad gradient not skipped": "One NaN in the gradient gets into the parameters, and no "
        "later step can get it out.",
        "infinity not caught": "NaN is skipped, but an infinite gradient is not, and clipping "
        "turns it into NaN.",
    },
    hints=[
        "If any entry is NaN or infinite, so is the global norm. `np.isfinite` tests for both.",
        "Then three lines, in this order: clip, make the new velocity, make the new parameters.",
        "`[0.9 * v + g for v, g in zip(velocity, clipped)]` is the new velocity.",
    ],
    points=3,
)
def careful_step(
    parameters: Arrays,
    velocity: Arrays,
    gradients: Arrays,
    rate: float,
    clip: Clip,
    slips: Slips = (),
) -> tuple[Arrays, Arrays]:
    norm = global_norm(gradients)
    is_bad = np.isnan(norm) or (np.isinf(norm) and "infinity not caught" not in slips)
    if is_bad and "bad gradient not skipped" not in slips:
        return parameters, velocity
    if not {"gradient not clipped", "clipped after the momentum"} & set(slips):
        gradients = clip(gradients)
    kept = 1 if "old velocity not faded" in slips else MOMENTUM
    new = [kept * v + g for v, g in zip(velocity, gradients, strict=True)]
    new = clip(new) if "clipped after the momentum" in slips else new
    followed = velocity if "old velocity used for the step" in slips else new
    rate = -rate if "step taken uphill" in slips else rate
    return [p - rate * v for p, v in zip(parameters, followed, strict=True)], new
