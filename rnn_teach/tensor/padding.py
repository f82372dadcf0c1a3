"""Sequences of different lengths in one batch.

`active` is a (time, batch) array that is True at real steps, or None if there is no padding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor.checks import checked_ids


def checked_lengths(lengths: Any, steps: int, batch: int) -> Tensor:
    advice = (
        f"The inputs have {steps} steps. Give the number of real steps in each sequence. "
        "(To give a state, use layer.run(x, state).)"
    )
    lengths = checked_ids(lengths, steps + 1, "lengths", advice)
    if lengths.shape != (batch,):
        raise ValueError(
            f"lengths must be shaped ({batch},), one for each sequence, but got {lengths.shape}."
        )
    return lengths


def length_mask(lengths: Any, steps: int) -> Tensor:
    """A (time, batch) array that is True at real steps: the `mask` that a loss takes.

    >>> length_mask([2, 1], 2).tolist()
    [[True, True], [True, False]]
    """
    return np.arange(steps)[:, None] < checked_lengths(lengths, steps, len(lengths))


def hold(active: Tensor | None, new: Any, old: Any = None) -> Any:
    """The tree `new` where `active`, and elsewhere `old`, or zeros.

    It selects and does not multiply by the mask, because 0 × NaN is NaN.
    """
    if active is None:
        return new

    def select(new: Tensor, old: Tensor | None = None) -> Tensor:
        where = active.reshape(active.shape + (1,) * (new.ndim - active.ndim))
        return xp.where(where, new, np.zeros((), new.dtype) if old is None else old)

    if type(new) is np.ndarray:
        return select(new, old)
    return tree.map(select, new) if old is None else tree.map(select, new, old)


def spoiled_unless(is_valid: Tensor, values: Any) -> Any:
    """Code that a user compiled with `jax.jit` cannot raise, so it answers with NaN."""
    if backend.concrete(is_valid) is not None:
        return values  # They have been checked.
    backend.require(is_valid)
    return tree.map(lambda x: x + xp.where(is_valid, 0, np.nan) if is_float(x) else x, values)


def reverse_in_time(sequences: Any, lengths: Tensor | None) -> Any:
    """Each sequence backwards, its padding still at the end. This is its own pullback."""
    if lengths is None:
        return tree.map(lambda x: x[::-1], sequences)

    def reverse(x: Tensor) -> Tensor:
        t = np.arange(len(x))[:, None]
        return xp.asarray(x)[xp.where(t < lengths, lengths - 1 - t, t), np.arange(len(lengths))]

    return tree.map(reverse, sequences)


def at_step(sequences: Any, steps: Tensor) -> Any:
    """From each sequence of the batch, the value at its own step."""
    return tree.map(lambda x: xp.asarray(x)[steps, np.arange(len(steps))], sequences)


def only_at_step(values: Any, steps: Tensor, count: int) -> Any:
    """The pullback of `at_step`: `count` steps of zeros, with each value at its own step."""
    return hold(np.arange(count)[:, None] == steps, tree.map(lambda x: x[None], values))
