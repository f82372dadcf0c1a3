"""Gradient clipping (Pascanu, Mikolov and Bengio, 2013)."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import Tensor, backend, xp


def clip_by_global_norm(gradients: Any, clip_norm: float) -> tuple[Any, Tensor]:
    """The gradients, shrunk together until their norm is at most `clip_norm`; and the norm before.

    One factor scales them all, so the direction is unchanged.

    >>> clipped, norm = clip_by_global_norm([np.array(3.0), np.array(4.0)], 1.0)
    >>> [round(float(x), 6) for x in clipped], float(norm)
    ([0.6, 0.8], 5.0)
    """
    check_clip_norm(clip_norm)
    if tree.size(gradients) == 0:
        return gradients, tree.global_norm(gradients)
    vector = tree.to_vector(gradients)
    if backend.concrete(vector) is not None and not np.isfinite(backend.concrete(vector)).all():
        raise ValueError(
            f"The gradient of {first_non_finite(gradients)} holds NaN or infinity, which clipping "
            "cannot mend.\nLook for NaN in the data, or lower the learning rate."
        )
    if clip_norm == np.inf:
        return gradients, tree.global_norm(gradients)
    clipped, norm = clip_vector(vector, clip_norm)
    with np.errstate(over="ignore"):
        return tree.from_vector(clipped, gradients), norm.astype(vector.dtype)


def clip_vector(vector: Tensor, clip_norm: float) -> tuple[Tensor, Tensor]:
    norm = tree.vector_norm(vector)
    # The factor is applied in two equal halves, since whole it could be too small for float32.
    half = xp.asarray((clip_norm / xp.maximum(norm, clip_norm)) ** 0.5, vector.dtype)
    return vector * half * half, norm


def check_clip_norm(clip_norm: float) -> None:
    if not clip_norm > 0:
        raise ValueError(f"clip_norm must be above 0, but got {clip_norm}.")


def first_non_finite(values: Any) -> str | None:
    """The key path of the first array that holds NaN or infinity."""
    for path, leaf in tree.named_leaves(values).items():
        known = backend.concrete(leaf)
        if known.dtype.kind == "f" and not np.isfinite(known).all():
            return path or "the array"
    return None
