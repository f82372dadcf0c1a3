"""Lesson 15: the parallel scan, its pullback, and a cell built on them."""

from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Slips, exercise
from rnn_teach.recurrent.fast.parallel_scan import linear_scan

Step = tuple[Tensor, Tensor]

SWAPPED = "These steps have been applied in the other order. Which `add` gets scaled afterwards?"
UNSCALED = (
    "What the earlier step added is part of the state by the time that the later one scales it."
)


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


@exercise(
    lambda draw: {"first": draw_step(draw), "second": draw_step(draw)},
    returns=("keep", "add"),
    oracle=lambda first, second: as_one_step(*np.stack([first, second], axis=1)),
    mistakes={"steps in the wrong order": SWAPPED, "earlier addition not scaled": UNSCALED},
    hints=[
        "Write down the state after the first step, and put that expression into the second.",
        "Multiply out. What multiplies h is the new `keep`, and all the rest is the new `add`.",
    ],
)
def combine(first: Step, second: Step, slips: Slips = ()) -> Step:
    if "steps in the wrong order" in slips:
        first, second = second, first
    scale = 1 if "earlier addition not scaled" in slips else second[0]
    return second[0] * first[0], scale * first[1] + second[1]


def round_inputs(draw: Draw) -> dict[str, Any]:
    keep, add = draw_step(draw, 11)
    return {"keep": keep, "add": add, "span": (2, 4, 1)[draw.case % 3]}


def round_by_steps(keep: Tensor, add: Tensor, span: int) -> Step:
    used = [[t - span, t] if t >= span else [t] for t in range(len(keep))]
    keeps, adds = zip(*[as_one_step(keep[steps], add[steps]) for steps in used], strict=True)
    return np.array(keeps), np.array(adds)


@exercise(
    round_inputs,
    returns=("keep", "add"),
    oracle=round_by_steps,
    timed=["keep", "add"],
    backwards=False,
    mistakes={
        "steps in the wrong order": SWAPPED,
        "earlier addition not scaled": UNSCALED,
        "span ignored": "Every entry is joined to its neighbour, whatever `span` is.",
        "start wrapped round to the end": "The first `span` entries have nothing that far before "
        "them. They have been joined to the last ones.",
    },
    hints=[
        "The entries that change are `[span:]`. Which slice holds their partners?",
        "Call `combine` once, on the slices `[:-span]` and `[span:]`, the earlier one first.",
        "Put the unchanged `[:span]` back in front of each result with `xp.concatenate`.",
    ],
    points=2,
)
def doubling_round(keep: Tensor, add: Tensor, span: int, slips: Slips = ()) -> Step:
    span = 1 if "span ignored" in slips else span
    earlier = xp.roll(keep, span, axis=0), xp.roll(add, span, axis=0)
    new_keep, new_add = combine(earlier, (keep, add), slips)
    finished = 0 if "start wrapped round to the end" in slips else span
    return (
        xp.concatenate([keep[:finished], new_keep[finished:]]),
        xp.concatenate([add[:finished], new_add[finished:]]),
    )


def scan_inputs(draw: Draw) -> dict[str, Any]:
    (keep, add), initial = draw_step(draw, "time"), draw.normal("batch", "hidden")
    given = {"keep": keep, "initial": initial, "hiddens": np.array(one_by_one(keep, add, initial))}
    return given | {"d_outputs": draw.normal("time", "batch", "hidden")}


def scan_by_autodiff(keep: Tensor, initial: Tensor, hiddens: Tensor, d_outputs: Tensor) -> Any:
    add = hiddens - keep * np.concatenate([initial[None], hiddens[:-1]])
    return rt.value_with_pullback(one_by_one, keep, add, initial)[1](d_outputs)


@exercise(
    scan_inputs,
    returns=("d_keep", "d_add", "d_initial"),
    oracle=scan_by_autodiff,
    timed=["d_keep", "d_add"],
    mistakes={
        "carried hidden gradient dropped": "A state is also used by the step after it.",
        "loop run forwards": "A step's gradient needs that of the step after it, not before it.",
        "this step's gate used for the next one's": "On its way back to step t, the gradient "
        "passes through the step that read h[t]. Which step is that?",
        "this step's state used for the previous one": "`keep` multiplied the state that came "
        "into the step, not the one that came out.",
        "initial state ignored": "Step 0's `keep` multiplied `initial`, which is not zero.",
        "first gate missing from the initial gradient": "`initial` was scaled on its way into "
        "step 0, like every other state.",
    },
    hints=[
        "Find every total derivative first. The three results are one line each after that.",
        "The gates for the way back are `keep[1:]`, with one more entry on the end. Nothing comes "
        "from beyond the last step, so that entry can be anything.",
        "Reverse those gates and `d_outputs` with `[::-1]`, call `parallel_scan` from a zero "
        "state, and reverse what it returns.",
    ],
    points=3,
)
def scan_pullback(
    keep: Tensor, initial: Tensor, hiddens: Tensor, d_outputs: Tensor, slips: Slips = ()
) -> tuple[Tensor, Tensor, Tensor]:
    gates = keep if "this step's gate used for the next one's" in slips else xp.roll(keep, -1, 0)
    gates = 0 * gates if "carried hidden gradient dropped" in slips else gates
    order = slice(None, None, 1 if "loop run forwards" in slips else -1)
    d_hiddens = linear_scan(gates[order], d_outputs[order], 0 * initial)[order]
    first = 0 * initial if "initial state ignored" in slips else initial
    previous = xp.concatenate([first[None], hiddens[:-1]])
    previous = hiddens if "this step's state used for the previous one" in slips else previous
    gate = 1 if "first gate missing from the initial gradient" in slips else keep[0]
    return d_hiddens * previous, d_hiddens, gate * d_hiddens[0]


def signed_inputs(draw: Draw) -> dict[str, Any]:
    totals = {name: draw.normal("time", "batch", "hidden") for name in ("total", "candidate")}
    return totals | {name: draw.normal("time", "batch", "hidden") for name in ("d_keep", "d_add")}


def signed_by_autodiff(total: Tensor, candidate: Tensor, d_keep: Tensor, d_add: Tensor) -> Any:
    def signed(total: Tensor, candidate: Tensor) -> Step:
        return xp.tanh(total), (1 - xp.tanh(total)) * candidate

    return rt.value_with_pullback(signed, total, candidate)[1]((d_keep, d_add))


@exercise(
    signed_inputs,
    returns=("d_total", "d_candidate"),
    oracle=signed_by_autodiff,
    mistakes={
        "gate's second use dropped": "`keep` is a result, and it also goes into `add`.",
        "sign of 1 − z lost": "When `keep` goes up, what happens to 1 − keep?",
        "tanh's derivative missing": "The gradient has reached `keep`, but not yet `total`.",
        "sigmoid's derivative used for tanh": "This gate is no longer a sigmoid.",
    },
    hints=[
        "Compute `keep` again. How many times does `signed` use it?",
        "Add the two gradients that reach `keep`, and only then go back through tanh.",
    ],
    points=2,
)
def signed_pullback(
    total: Tensor, candidate: Tensor, d_keep: Tensor, d_add: Tensor, slips: Slips = ()
) -> Step:
    keep = xp.tanh(total)
    sign = 0 if "gate's second use dropped" in slips else 1 if "sign of 1 − z lost" in slips else -1
    slope = keep * (1 - keep) if "sigmoid's derivative used for tanh" in slips else 1 - keep**2
    slope = 1 if "tanh's derivative missing" in slips else slope
    return (d_keep + sign * d_add * candidate) * slope, d_add * (1 - keep)
