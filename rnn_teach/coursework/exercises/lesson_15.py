"""Lesson 15: the parallel scan, its pullback, and a cell built on them."""

from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_15 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_15 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_15 import Step


def draw_step(draw: Draw, *axes: str | int) -> Step:
    shape = [draw.size(axis) for axis in (*axes, "batch", "hidden")]
    return draw.random.uniform(0.3, 0.95, shape), draw.normal(*shape)


def one_by_one(keep: Tensor, add: Tensor, hidden: Any) -> Tensor:
    hiddens = []
    for t in range(len(keep)):
        hidden = keep[t] * hidden + add[t]
        hiddens.append(hidden)
    return xp.stack(hiddens)


def as_one_step(keep: Tensor, add: Tensor) -> Step:
    """A straight line is known from its values at 0 and 1."""
    from_zero, from_one = (one_by_one(keep, add, start)[-1] for start in (0, 1))
    return from_one - from_zero, from_zero


combine = Exercise(
    solutions.combine,
    lambda draw: {"first": draw_step(draw), "second": draw_step(draw)},
    returns=("keep", "add"),
    oracle=lambda first, second: as_one_step(*np.stack([first, second], axis=1)),
    mistakes=mistakes.COMBINE,
    hints=[
        "Write down the state after the first step, and put that expression into the second.",
        "Multiply out. What multiplies h is the new `keep`, and all the rest is the new `add`.",
    ],
)


def round_inputs(draw: Draw) -> dict[str, Any]:
    keep, add = draw_step(draw, 11)
    return {"keep": keep, "add": add, "span": (2, 4, 1)[draw.case % 3]}


def round_by_steps(keep: Tensor, add: Tensor, span: int) -> Step:
    used = [[t - span, t] if t >= span else [t] for t in range(len(keep))]
    keeps, adds = zip(*[as_one_step(keep[steps], add[steps]) for steps in used], strict=True)
    return np.array(keeps), np.array(adds)


doubling_round = Exercise(
    solutions.doubling_round,
    round_inputs,
    returns=("keep", "add"),
    oracle=round_by_steps,
    timed=["keep", "add"],
    backwards=False,
    mistakes=mistakes.DOUBLING_ROUND,
    hints=[
        "The entries that change are `[span:]`. Which slice holds their partners?",
        "Call `combine` once, on the slices `[:-span]` and `[span:]`, the earlier one first.",
        "Put the unchanged `[:span]` back in front of each result with `xp.concatenate`.",
    ],
    points=2,
)


def scan_inputs(draw: Draw) -> dict[str, Any]:
    (keep, add), initial = draw_step(draw, "time"), draw.normal("batch", "hidden")
    given = {"keep": keep, "initial": initial, "hiddens": np.array(one_by_one(keep, add, initial))}
    return given | {"d_outputs": draw.normal("time", "batch", "hidden")}


def scan_by_autodiff(keep: Tensor, initial: Tensor, hiddens: Tensor, d_outputs: Tensor) -> Any:
    add = hiddens - keep * np.concatenate([initial[None], hiddens[:-1]])
    return rt.value_with_pullback(one_by_one, keep, add, initial)[1](d_outputs)


scan_pullback = Exercise(
    solutions.scan_pullback,
    scan_inputs,
    returns=("d_keep", "d_add", "d_initial"),
    oracle=scan_by_autodiff,
    timed=["d_keep", "d_add"],
    mistakes=mistakes.SCAN_PULLBACK,
    hints=[
        "Find every total derivative first. The three results are one line each after that.",
        "The gates for the way back are `keep[1:]`, with one more entry on the end. Nothing comes "
        "from beyond the last step, so that entry can be anything.",
        "Reverse those gates and `d_outputs` with `[::-1]`, call `parallel_scan` from a zero "
        "state, and reverse what it returns.",
    ],
    points=3,
)


def signed_inputs(draw: Draw) -> dict[str, Any]:
    totals = {name: draw.normal("time", "batch", "hidden") for name in ("total", "candidate")}
    return totals | {name: draw.normal("time", "batch", "hidden") for name in ("d_keep", "d_add")}


def signed_by_autodiff(total: Tensor, candidate: Tensor, d_keep: Tensor, d_add: Tensor) -> Any:
    def signed(total: Tensor, candidate: Tensor) -> Step:
        return xp.tanh(total), (1 - xp.tanh(total)) * candidate

    return rt.value_with_pullback(signed, total, candidate)[1]((d_keep, d_add))


signed_pullback = Exercise(
    solutions.signed_pullback,
    signed_inputs,
    returns=("d_total", "d_candidate"),
    oracle=signed_by_autodiff,
    mistakes=mistakes.SIGNED_PULLBACK,
    hints=[
        "Compute `keep` again. How many times does `signed` use it?",
        "Add the two gradients that reach `keep`, and only then go back through tanh.",
    ],
    points=2,
)
