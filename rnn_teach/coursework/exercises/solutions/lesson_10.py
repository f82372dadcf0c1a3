"""Solutions to lesson 10: padded batches, both directions, and a stack of layers."""

from collections.abc import Sequence

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp

Level = tuple[rt.Cell, rt.Cell]  # the forward cell and the backward cell


def masked_mean(losses: Tensor, lengths: Tensor) -> Tensor:
    """The mean of (time, batch) losses over the steps that are not padding."""
    is_real = np.arange(len(losses))[:, None] < lengths
    kept = xp.where(is_real, losses, 0)
    return xp.sum(kept) / is_real.sum()


def run_padded(cell: rt.Cell, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Run a cell over a padded batch. In the padding, the state is held and the output is zero."""
    outputs = []
    state = cell.zero_state(inputs[0])
    for t, x in enumerate(inputs):
        is_real = (t < lengths)[:, None]
        output, new_state = cell(x, state)
        state = xp.where(is_real, new_state, state)
        outputs.append(xp.where(is_real, output, 0))
    return xp.stack(outputs), state


def reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the real steps of each sequence, and leave its padding at the end."""
    t = np.arange(len(x))[:, None]
    source = xp.where(t < lengths, lengths - 1 - t, t)  # the step that each place is taken from
    return x[source, np.arange(len(lengths))]


def bidirectional(
    forward_cell: rt.Cell, backward_cell: rt.Cell, inputs: Tensor, lengths: Tensor
) -> Tensor:
    """At each step, the output of a cell that reads forwards beside one that reads backwards."""
    forward, _ = run_padded(forward_cell, inputs, lengths)
    backward, _ = run_padded(backward_cell, reverse(inputs, lengths), lengths)
    # These outputs are in the order of reading. Put each back at the step that it belongs to.
    backward = reverse(backward, lengths)
    return xp.concatenate([forward, backward], axis=2)


def run_stack(levels: Sequence[Level], inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The top level's outputs, and every cell's final state in the order of PyTorch's `h_n`."""
    last_steps = (lengths - 1, np.arange(len(lengths)))
    outputs, h_n = inputs, []
    for forward_cell, backward_cell in levels:
        outputs = bidirectional(forward_cell, backward_cell, outputs, lengths)
        forward, backward = xp.split(outputs, 2, axis=2)
        # A GRU's output is its state. The backward cell finishes at step 0.
        h_n += [forward[last_steps], backward[0]]
    return outputs, xp.stack(h_n)
