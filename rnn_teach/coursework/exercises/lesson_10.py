"""Lesson 10: masks for the loss and the state, reading backwards, and PyTorch's `h_n`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Slips, exercise
from rnn_teach.tensor.padding import reverse_in_time

Level = tuple[rt.Cell, rt.Cell]

OFF_BY_ONE = "One step of padding is treated as real. Steps count from 0, so which is the last?"
READY_MADE = [rt.RecurrentLayer, reverse_in_time]


def real_steps(steps: int, lengths: Tensor, slips: Slips) -> Tensor:
    beyond = steps if "padding not masked" in slips else int("mask one step too long" in slips)
    return np.arange(steps)[:, None] < lengths + beyond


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


@exercise(
    loss_inputs,
    returns=("mean", "its gradient"),
    oracle=by_slicing,
    run=with_gradient,
    by_hand=False,
    mistakes={
        "padding not masked": "This is the mean of every entry, so the model would be trained to "
        "predict the padding.",
        "mask one step too long": OFF_BY_ONE,
        "divided by the padded size": "The padding adds nothing to the sum, but it is still being "
        "counted. More padding would make the loss look smaller.",
        "padding left in the sum": "The count is right, but the sum includes the padding's losses.",
    },
    conventions={
        "each sequence weighted equally": "This is the mean of the sequences' own means. Here "
        "every real step counts the same, so a long sequence counts for more."
    },
    hints=[
        "A mean is a sum divided by a count. Padding must stay out of both.",
        "Compare a column of step numbers, shaped (time, 1), with `lengths`, shaped (batch,). "
        "Broadcasting gives a (time, batch) mask.",
        "`xp.where(mask, losses, 0)` clears the padding. How many real steps are there in all?",
    ],
)
def masked_mean(losses: Tensor, lengths: Tensor, slips: Slips = ()) -> Tensor:
    real = real_steps(len(losses), lengths, slips)
    kept = losses if "padding left in the sum" in slips else xp.where(real, losses, 0)
    if "each sequence weighted equally" in slips:
        return xp.mean(xp.sum(kept, axis=0) / real.sum(axis=0))
    return xp.sum(kept) / (real.size if "divided by the padded size" in slips else real.sum())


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


PADDING_MISTAKES = {
    "padding not masked": "The cell reads the padding as if it were real, so a sequence's result "
    "depends on how long its neighbours in the batch are.",
    "mask one step too long": OFF_BY_ONE,
    "outputs not zeroed": "After a sequence has ended, its last output is repeated. The state "
    "should be held there, but the output should be zero.",
}


@exercise(
    cell_inputs,
    returns=("outputs", "final"),
    oracle=each_alone,
    timed=["outputs"],
    backwards=False,
    forbid=READY_MADE,
    mistakes=PADDING_MISTAKES
    | {
        "state not held": "The outputs are masked, but the state goes on changing as the cell "
        "reads the padding.",
        "state zeroed by the padding": "A short sequence ends with a state of zeros, having "
        "forgotten all that it read. What should a padded step do to the state?",
    },
    hints=[
        "Run the cell on the whole batch at every step. Then decide, row by row, what to keep.",
        "At step t the real rows are `t < lengths`. Give that the shape (batch, 1), so that it "
        "broadcasts over the units.",
        "Use `xp.where` twice. A padded row's output is 0, and its state is the old state.",
    ],
    points=2,
)
def run_padded(
    cell: rt.Cell, inputs: Tensor, lengths: Tensor, slips: Slips = ()
) -> tuple[Tensor, Tensor]:
    state, outputs = cell.zero_state(inputs[0]), []
    for x, real in zip(inputs, real_steps(len(inputs), lengths, slips)[..., None], strict=True):
        new = cell(x, state).state
        old = 0 if "state zeroed by the padding" in slips else state
        state = new if "state not held" in slips else xp.where(real, new, old)
        outputs.append(state if "outputs not zeroed" in slips else xp.where(real, new, 0))
    return xp.stack(outputs), state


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


DIRECTION_MISTAKES = PADDING_MISTAKES | {
    "backward direction not reversed again": "The backward cell's outputs are still in the order "
    "in which it made them, so step 0 is merged with its output for the last step.",
    "padding reversed with the sequence": "Turning the whole array round puts a short sequence's "
    "padding first, where the mask takes it for real. Turn only the real steps.",
    "outputs reversed with their padding": "The backward cell reads the right things, but turning "
    "the whole array of outputs round moves a short sequence's outputs into its padding.",
    "backward cell reads forwards": "Both cells read from left to right, so neither half of an "
    "output knows what comes later.",
    "one cell for both directions": "The forward cell is doing both jobs. Use the other too.",
    "halves swapped": "The forward half comes first, and the backward half second.",
}


@exercise(
    pair_inputs,
    returns="outputs",
    oracle=both_ways_alone,
    forbid=READY_MADE,
    mistakes=DIRECTION_MISTAKES,
    hints=[
        "Write a helper that reverses each sequence within its own length. You will need it twice.",
        "In a sequence of length n, step t < n trades places with step n − 1 − t. Padding stays.",
        "Make a (time, batch) array `source` of the step that each place is taken from. Then "
        "`x[source, np.arange(batch)]` is the reversed batch. A loop over columns will do too.",
    ],
    points=3,
)
def bidirectional(
    forward_cell: rt.Cell,
    backward_cell: rt.Cell,
    inputs: Tensor,
    lengths: Tensor,
    slips: Slips = (),
) -> Tensor:
    def turned(x: Tensor, is_whole: bool) -> Tensor:
        if "backward cell reads forwards" in slips:
            return x
        return x[::-1] if is_whole else reverse_in_time(x, lengths)

    is_whole = "padding reversed with the sequence" in slips
    second_cell = forward_cell if "one cell for both directions" in slips else backward_cell
    ahead, _ = run_padded(forward_cell, inputs, lengths, slips)
    behind, _ = run_padded(second_cell, turned(inputs, is_whole), lengths, slips)
    if "backward direction not reversed again" not in slips:
        behind = turned(behind, is_whole or "outputs reversed with their padding" in slips)
    return xp.concatenate([behind, ahead] if "halves swapped" in slips else [ahead, behind], axis=2)


INHERITED = (
    "padding not masked",
    "backward direction not reversed again",
    "padding reversed with the sequence",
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


@exercise(
    stack_inputs,
    returns=("outputs", "h_n"),
    oracle=stack_alone,
    forbid=READY_MADE,
    cases=2,
    mistakes={
        "backward state taken at the last step": "There the backward cell has read one input. At "
        "which step has it read them all?",
        "forward state taken from the padding": "The last row of the array is padding for every "
        "sequence but the longest.",
        "h_n grouped by direction": "All the forward states come first. PyTorch keeps each level's "
        "two directions together.",
        "h_n starts at the top": "The level that reads the inputs comes first.",
        "h_n holds only the top level": "Every level has two final states, and `h_n` has them all.",
        "every level reads the inputs": "Only the bottom level does. What do the others read?",
    }
    | {name: f"{DIRECTION_MISTAKES[name]} Look in your earlier answers." for name in INHERITED},
    hints=[
        "Loop over the levels, calling `bidirectional`. Each reads the outputs of the last.",
        "A GRU's output is its state, so both final states are somewhere in the level's outputs. "
        "At which step does each direction finish?",
        "The forward cell finishes at step `lengths - 1`, which differs by column: index with "
        "`[lengths - 1, np.arange(batch)]`. The backward cell always finishes at step 0.",
    ],
    points=3,
)
def run_stack(
    levels: Sequence[Level], inputs: Tensor, lengths: Tensor, slips: Slips = ()
) -> tuple[Tensor, Tensor]:
    outputs, finals, ends = inputs, [], (lengths - 1, np.arange(len(lengths)))
    for forward_cell, backward_cell in levels:
        below = inputs if "every level reads the inputs" in slips else outputs
        outputs = bidirectional(forward_cell, backward_cell, below, lengths, slips)
        ahead, behind = xp.split(outputs, 2, axis=2)
        forward = ahead[-1 if "forward state taken from the padding" in slips else ends]
        backward = behind[ends if "backward state taken at the last step" in slips else 0]
        finals.append(xp.stack([forward, backward]))
    finals = finals[::-1] if "h_n starts at the top" in slips else finals
    finals = finals[-1:] if "h_n holds only the top level" in slips else finals
    h_n = xp.stack(finals, axis=int("h_n grouped by direction" in slips))
    return outputs, h_n.reshape(-1, *h_n.shape[2:])
