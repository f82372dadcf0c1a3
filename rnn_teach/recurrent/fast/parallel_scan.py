"""A linear recurrence over all its steps at once, in about 2 log₂(time) rounds."""

from __future__ import annotations

import numpy as np

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells import LinearCell, RNNOutput
from rnn_teach.tensor import from_matrix, to_matrix
from rnn_teach.tensor.padding import hold


def linear_scan(keep: Tensor, add: Tensor, initial: Tensor) -> Tensor:
    """Every h[t] = keep[t] * h[t − 1] + add[t], where h[−1] is `initial`.

    Two steps in a row are one step of the same form. So pair the steps off, solve that problem of
    half the length, and then fill in the steps between.
    """
    if len(add) <= 1:
        return keep * initial + add
    pairs = len(add) // 2
    first, second = slice(0, 2 * pairs, 2), slice(1, None, 2)
    odd = linear_scan(keep[second] * keep[first], keep[second] * add[first] + add[second], initial)
    before_even = xp.concatenate([initial[None], odd[: len(add) - pairs - 1]])
    even = keep[::2] * before_even + add[::2]
    interleaved = xp.stack([even[:pairs], odd], axis=1).reshape((2 * pairs, *add.shape[1:]))
    return interleaved if len(add) % 2 == 0 else xp.concatenate([interleaved, even[pairs:]])


def unroll(cell: LinearCell, inputs: Tensor, state: Tensor, active: Tensor | None) -> RNNOutput:
    return unroll_with_pullback(cell, inputs, state, active)[0]


def unroll_with_pullback(
    cell: LinearCell, inputs: Tensor, state: Tensor, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    keep, add, coefficients_pullback = cell.coefficients(to_matrix(inputs))
    # A padded step keeps everything and adds nothing.
    keep = hold(active, from_matrix(keep, inputs.shape), np.ones((), keep.dtype))
    add = hold(active, from_matrix(add, inputs.shape))
    hiddens = linear_scan(keep, add, state)

    def pullback(d_result: RNNOutput) -> tuple[LinearCell, Tensor, Tensor]:
        d_outputs, d_final_state = d_result
        # d_h[t] = keep[t + 1] * d_h[t + 1] + d_outputs[t]: the same recurrence, run backwards.
        next_keep = xp.concatenate([keep[1:], xp.ones_like(keep[:1])])
        d_hiddens = linear_scan(next_keep[::-1], d_outputs[::-1], d_final_state)[::-1]
        previous = xp.concatenate([state[None], hiddens[:-1]])
        d_keep, d_add = hold(active, (d_hiddens * previous, d_hiddens))
        d_cell, d_rows = coefficients_pullback((to_matrix(d_keep), to_matrix(d_add)))
        return d_cell, from_matrix(d_rows, inputs.shape), keep[0] * d_hiddens[0]

    return RNNOutput(hiddens, hiddens[-1]), pullback
