"""Lesson 10: masks for the loss and the state, reading backwards, and PyTorch's `h_n`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_10 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_10 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_10 import Level
from rnn_teach.tensor.padding import reverse_in_time

READY_MADE: list[Callable[..., Any]] = [rt.RecurrentLayer, reverse_in_time, solutions.reverse]


def loss_inputs(draw: Draw) -> dict[str, Any]:
    return {"losses": np.abs(draw.normal("time", "batch")) + 0.1, "lengths": draw.lengths()}


def by_slicing(losses: np.ndarray, lengths: np.ndarray) -> tuple[float, np.ndarray]:
    d_losses = np.zeros_like(losses)
    for column, length in enumerate(lengths):
        d_losses[:length, column] = 1 / sum(lengths)
    return np.mean([loss for b, n in enumerate(lengths) for loss in losses[:n, b]]), d_losses


def with_gradient(solution: Callable[..., Any], losses: Tensor, lengths: Tensor) -> Any:
    """The lesson trains on this function, so its gradient must be right too."""
    if solution(losses, lengths) is None:
        return None
    return rt.value_and_grad(solution)(losses, lengths)


masked_mean = Exercise(
    solutions.masked_mean,
    loss_inputs,
    returns=("mean", "its gradient"),
    oracle=by_slicing,
    run=with_gradient,
    by_hand=False,
    mistakes=mistakes.MASKED_MEAN,
    conventions=mistakes.MASKED_MEAN_CONVENTIONS,
    hints=[
        "A mean is a sum divided by a count. Padding must stay out of both.",
        "Compare a column of step numbers, shaped (time, 1), with `lengths`, shaped (batch,). "
        "Broadcasting gives a (time, batch) mask.",
        "`xp.where(mask, losses, 0)` clears the padding. How many real steps are there in all?",
    ],
)


def drawn_cell(draw: Draw, features: int) -> rt.Cell:
    return draw.parameters(rt.GRUCell(features, draw.size("hidden"), seed=0))


def padded_inputs(draw: Draw, features: int) -> dict[str, Any]:
    return {"inputs": draw.normal("time", "batch", features), "lengths": draw.lengths()}


def cell_inputs(draw: Draw) -> dict[str, Any]:
    return {"cell": drawn_cell(draw, draw.size("input"))} | padded_inputs(draw, draw.size("input"))


def alone(cell: rt.Cell, sequence: np.ndarray) -> np.ndarray:
    """The states of one unpadded (time, features) sequence. The oracles need no mask."""
    states = [cell.zero_state(sequence[:1])]
    for x in sequence:
        states.append(cell(x[None], states[-1]).state)
    return np.concatenate([np.asarray(state) for state in states[1:]])


def each_alone(cell: rt.Cell, inputs: np.ndarray, lengths: np.ndarray) -> tuple[Any, Any]:
    runs = [alone(cell, inputs[:length, b]) for b, length in enumerate(lengths)]
    return rt.data.pad(runs)[0], np.stack([states[-1] for states in runs])


run_padded = Exercise(
    solutions.run_padded,
    cell_inputs,
    returns=("outputs", "final"),
    oracle=each_alone,
    timed=["outputs"],
    backwards=False,
    forbid=READY_MADE,
    mistakes=mistakes.RUN_PADDED,
    hints=[
        "Run the cell on the whole batch at every step. Then decide, row by row, what to keep.",
        "At step t the real rows are `t < lengths`. Give that the shape (batch, 1), so that it "
        "broadcasts over the units.",
        "Use `xp.where` twice. A padded row's output is 0, and its state is the old state.",
    ],
    points=2,
)


def pair_inputs(draw: Draw) -> dict[str, Any]:
    features = draw.size("input")
    cells = {name: drawn_cell(draw, features) for name in ("forward_cell", "backward_cell")}
    return cells | padded_inputs(draw, features)


def both_ways_alone(
    forward_cell: rt.Cell, backward_cell: rt.Cell, inputs: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    sequences = [inputs[:length, b] for b, length in enumerate(lengths)]
    runs = [[alone(forward_cell, x), alone(backward_cell, x[::-1])[::-1]] for x in sequences]
    return rt.data.pad([np.hstack(halves) for halves in runs])[0]


bidirectional = Exercise(
    solutions.bidirectional,
    pair_inputs,
    returns="outputs",
    oracle=both_ways_alone,
    forbid=READY_MADE,
    mistakes=mistakes.BIDIRECTIONAL,
    hints=[
        "Write a helper that reverses each sequence within its own length. You will need it twice.",
        "In a sequence of length n, step t < n trades places with step n − 1 − t. Padding stays.",
        "Make a (time, batch) array `source` of the step that each place is taken from. Then "
        "`x[source, np.arange(batch)]` is the reversed batch. A loop over columns will do too.",
    ],
    points=3,
)


def stack_inputs(draw: Draw) -> dict[str, Any]:
    # In one case every level could read the inputs, so that doing so runs and can be named.
    features = 2 * draw.size("hidden") if draw.case == 0 else draw.size("input")
    widths = [features] + [2 * draw.size("hidden")] * (1 + draw.case)
    levels = [(drawn_cell(draw, width), drawn_cell(draw, width)) for width in widths]
    return {"levels": levels} | padded_inputs(draw, features)


def stack_alone(levels: Sequence[Level], inputs: np.ndarray, lengths: np.ndarray) -> Any:
    finals = []
    for forward_cell, backward_cell in levels:
        sequences = [inputs[:length, b] for b, length in enumerate(lengths)]
        finals.append([alone(forward_cell, x)[-1] for x in sequences])
        finals.append([alone(backward_cell, x[::-1])[-1] for x in sequences])
        inputs = both_ways_alone(forward_cell, backward_cell, inputs, lengths)
    return inputs, np.array(finals)


run_stack = Exercise(
    solutions.run_stack,
    stack_inputs,
    returns=("outputs", "h_n"),
    oracle=stack_alone,
    forbid=READY_MADE,
    cases=2,
    mistakes=mistakes.RUN_STACK,
    hints=[
        "Loop over the levels, calling `bidirectional`. Each reads the outputs of the last.",
        "A GRU's output is its state, so both final states are somewhere in the level's outputs. "
        "At which step does each direction finish?",
        "The forward cell finishes at step `lengths - 1`, which differs by column: index with "
        "`[lengths - 1, np.arange(batch)]`. The backward cell always finishes at step 0.",
    ],
    points=3,
)
