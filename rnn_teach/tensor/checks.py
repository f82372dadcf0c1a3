"""Checks on sizes and ids that many functions share."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach.backend import Tensor, backend, xp


def check_sizes(smallest: int = 1, **sizes: Any) -> None:
    for name, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, int | np.integer):
            raise TypeError(f"{name} must be a whole number, but got {size!r}.")
        if size < smallest:
            raise ValueError(f"{name} must be at least {smallest}, but got {size}.")


def checked_ids(ids: Any, count: int, what: str, advice: str) -> Tensor:
    """`ids`, each of which must be a whole number from 0 to `count - 1`.

    Code that a user compiled with `jax.jit` cannot raise. There a bad id becomes `count`, which
    its users turn into NaN.
    """
    ids = ids if backend.is_array(ids) else np.asarray(ids)
    if ids.size == 0:
        return ids.astype(int)
    if ids.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, but got {ids.dtype}.\n{advice}")
    if ids.dtype.kind == "u" or ids.dtype.itemsize < 4:  # arithmetic on these would wrap round
        ids = ids.astype(int)
    known = backend.concrete(ids)
    if known is None:
        is_valid = (ids >= 0) & (ids < count)
        backend.require(is_valid)
        return xp.where(is_valid, ids, count)
    if known.min() < 0 or known.max() >= count:
        position = tuple(np.argwhere((known < 0) | (known >= count))[0].tolist())
        raise ValueError(
            f"{what} must be from 0 to {count - 1}, but got {known[position]} at position "
            f"{position}.\n{advice}"
        )
    return ids
