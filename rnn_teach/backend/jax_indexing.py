"""Refusing an index past the end of a traced array. Left alone, JAX reads the last element."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from rnn_teach.backend.jax_compilation import is_traced, require
from rnn_teach.backend.jax_constants import is_our_trace

_get_item = jax.core.Tracer.__getitem__


def _checked_get_item(array: Any, index: Any) -> Any:
    if is_our_trace.get():
        for part, size in _with_sizes(index, array.shape):
            if isinstance(part, slice) or getattr(part, "dtype", np.dtype(int)).kind not in "iu":
                continue
            is_valid = (part >= -size) & (part < size)
            if is_traced([is_valid]):
                require(is_valid)
            elif not np.all(is_valid):
                raise IndexError(f"An index is out of bounds for an axis of size {size}.")
    return _get_item(array, index)


def _with_sizes(index: Any, shape: tuple[int, ...]) -> list[tuple[Any, int]]:
    """Each part of an index, with the size of its axis. An index with a mask is left to JAX."""
    parts = [part for part in (index if type(index) is tuple else (index,)) if part is not None]
    if any(
        isinstance(x, list | tuple | bool) or getattr(x, "dtype", None) == np.bool_ for x in parts
    ):
        return []
    cut = next((i for i, part in enumerate(parts) if part is ...), len(parts))
    after = zip(parts[:cut:-1], shape[::-1], strict=False)
    return [*zip(parts[:cut], shape, strict=False), *after]


jax.core.Tracer.__getitem__ = _checked_get_item  # type: ignore[method-assign,assignment]
