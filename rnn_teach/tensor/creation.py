"""Making tensors, and moving them between dtypes and devices. New floats are float32."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.private_names import trace_of
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor.checks import check_sizes, checked_ids

Shape = int | tuple[int, ...]


def as_tensor(values: Any, dtype: Any = None) -> Tensor:
    """A tensor from a number, nested lists, an array, or a list of tensors (differentiably).

    Arrays keep their dtype; Python's floats become float32.

    >>> as_tensor([[1.0, 2.0], [3.0, 4.0]]).shape
    (2, 2)
    """
    if backend.is_array(values) and values.dtype.kind in "biuf":
        values = backend.asarray(values)
        return values if dtype is None or values.dtype == dtype else values.astype(dtype)
    parts = tree.leaves(values)
    try:
        if any(backend.is_array(part) and not isinstance(part, np.ndarray) for part in parts):
            array = xp.asarray(values)
        else:
            array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "A tensor's rows must all have the same shape. "
            "For sequences of different lengths, use rt.data.pad."
        ) from error
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"A tensor holds numbers, but got {type(values).__name__} of {array.dtype}. "
            "Turn text into token ids with rt.Vocabulary."
        )
    if dtype is None and is_float(array):
        given = {part.dtype for part in parts if is_float(part)}
        dtype = np.result_type(*given) if given else np.float32
    return as_tensor(array, dtype)


def from_scalars(shape: Shape, scalars: Any, dtype: Any = None) -> Tensor:
    """A tensor of the given shape, filled row by row."""
    values = as_tensor(scalars, dtype)
    count = math.prod(shape := np.broadcast_shapes(shape))
    if values.size != count:
        raise ValueError(f"Shape {shape} holds {count} scalars, but got {values.size}.")
    return values.reshape(shape)


def full(shape: Shape, value: Any, dtype: Any = np.float32) -> Tensor:
    """One value, repeated."""
    return xp.full(shape, value, dtype)


def zeros(shape: Shape, dtype: Any = np.float32) -> Tensor:
    return xp.zeros(shape, dtype)


def ones(shape: Shape, dtype: Any = np.float32) -> Tensor:
    return xp.ones(shape, dtype)


def with_rank(value: Any, rank: int) -> Tensor:
    """A scalar as a tensor with `rank` axes, each of size 1."""
    check_sizes(smallest=0, rank=rank)
    return from_scalars((1,) * rank, value)


def eye(
    rows: int,
    columns: int | None = None,
    batch_shape: Shape = (),
    dtype: Any = np.float32,
) -> Tensor:
    """Identity matrices, shaped (*batch_shape, rows, columns)."""
    copies = (*np.broadcast_shapes(batch_shape), 1, 1)
    return backend.asarray(np.tile(np.eye(rows, columns, dtype=dtype), copies))


def arange(start: float, stop: float | None = None, step: float = 1, dtype: Any = None) -> Tensor:
    """From `start` up to, but never including, `stop`."""
    if step == 0:
        raise ValueError("step cannot be 0: the range would never end.")
    start, stop = (0, start) if stop is None else (start, stop)
    values = np.arange(start, stop, step)
    values = values.astype(dtype or (np.float32 if is_float(values) else values.dtype))
    end = values.dtype.type(stop) if is_float(values) else stop  # rounding can reach the end
    return backend.asarray(values[values < end] if step > 0 else values[values > end])


def one_hot(
    ids: Any,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    axis: int = -1,
    dtype: Any = np.float32,
) -> Tensor:
    """`ids` with a new axis of size `depth`, holding `on_value` at each id.

    >>> one_hot([2, 0], 3).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    check_sizes(depth=depth)
    ids = checked_ids(ids, depth, "Token ids", "The depth must be the vocabulary's size.")[
        ..., None
    ]
    on, off = as_tensor(on_value, dtype), as_tensor(off_value, dtype)
    if is_float(off):
        off = xp.where(ids == depth, np.nan, off)  # a bad id, in compiled code
    return xp.moveaxis(xp.where(ids == np.arange(depth), on, off), -1, axis)


def cast(value: Any, dtype: Any) -> Tensor:
    """A tensor converted element by element. The gradient is converted back."""
    return as_tensor(value, dtype)


def to_accelerator(value: Any, device: Any = None) -> Any:
    """A tensor or a tree on a device: by default a GPU if JAX has one, and otherwise the CPU."""
    return tree.map(lambda leaf: backend.to_device(leaf, device), value)


def to_host(value: Any) -> Any:
    """A tensor or a tree as plain NumPy arrays.

    While a gradient is being taken a traced tensor stays as it is, so no gradient is cut off.
    """
    return tree.map(lambda leaf: np.asarray(leaf) if trace_of(leaf) is None else leaf, value)
