"""Slicing and joining. autograd's rules are right, but slow, or quadratic in the pieces."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.extend import SparseObject, defvjp, defvjp_argnums, primitive, vspace
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend.autograd_numpy.rules import CORRECTED, Function, moves_elements, xp

_SLICING = {int, slice, type(None), type(...)}


@primitive
def _piece(x: Any, index: Any) -> Any:
    return x[index]


@primitive
def _put_back(gradient: Any, index: Any, space: Any) -> SparseObject:
    def add_to(total: np.ndarray) -> np.ndarray:
        total[index] += gradient
        return total

    return SparseObject(space, add_to)


def is_slice(index: Any) -> bool:
    """Whether an index is of the kind that never picks an element twice."""
    return _SLICING.issuperset(map(type, index if type(index) is tuple else (index,)))


def put_back(gradient: Any, index: Any, whole: np.ndarray) -> Any:
    return _put_back(gradient, index, vspace(whole))


def _piece_rule(_: Any, x: Any, index: Any) -> Function:
    space = vspace(x)
    if is_slice(index):
        return lambda g: _put_back(g, index, space)
    return moves_elements(lambda positions: positions[index])(_, x)  # may repeat an element


defvjp(_piece, _piece_rule)
defvjp(_put_back, lambda _, gradient, index, space: lambda g: g[index])
CORRECTED[ArrayBox.__getitem__] = _piece


def _along(axis: int, ndim: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * np.lib.array_utils.normalize_axis_index(axis, ndim) + (index,)


def split(x: Any, sections: Any, axis: int = 0) -> list[Any]:
    if isinstance(sections, int | np.integer):
        size, left_over = divmod(x.shape[axis], int(sections))
        if left_over:
            raise ValueError(f"Cannot split {x.shape[axis]} elements into {sections} equal parts.")
        sections = [size * part for part in range(1, sections)]
    return [x[index] for index in _pieces(tuple(sections), axis, x.ndim)]


@functools.lru_cache(maxsize=256)
def _pieces(cuts: tuple[int, ...], axis: int, ndim: int) -> list[tuple[Any, ...]]:
    return [_along(axis, ndim, slice(*ends)) for ends in pairwise([0, *cuts, None])]


def array_split(x: Any, sections: Any, axis: int = 0) -> list[Any]:
    return [xp.take(x, at, axis) for at in np.array_split(np.arange(np.shape(x)[axis]), sections)]


def hsplit(x: Any, sections: Any) -> list[Any]:
    return split(x, sections, min(1, x.ndim - 1))


def vsplit(x: Any, sections: Any) -> list[Any]:
    return split(x, sections, 0)


@primitive
def _concatenate(axis: int, *arrays: Any) -> np.ndarray:
    return np.concatenate(arrays, axis)


def _concatenate_rule(argnums: Any, _: Any, args: Any, kwargs: Any) -> Function:
    axis, *arrays = args
    ends = list(accumulate(np.shape(array)[axis] for array in arrays[:-1]))

    def pullback(g: Any) -> list[Any]:
        pieces = split(g, ends, axis)
        return [pieces[argnum - 1] for argnum in argnums]

    return pullback


defvjp_argnums(_concatenate, _concatenate_rule)


def concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Any:
    arrays = list(arrays)
    if ArrayBox not in map(type, arrays):
        return np.concatenate(arrays, axis)
    return _concatenate(0, *map(anp.ravel, arrays)) if axis is None else _concatenate(axis, *arrays)


def stack(arrays: Iterable[Any], axis: int = 0) -> Any:
    arrays = list(arrays)
    if axis == 0 and {*map(type, arrays)} == {np.ndarray}:
        return np.array(arrays)
    return concatenate([anp.expand_dims(array, axis) for array in arrays], axis)


def asarray(values: Any, dtype: Any = None) -> Any:
    if type(values) is np.ndarray:
        return np.asarray(values, dtype)
    if isinstance(values, list | tuple) and _holds_a_box(values):
        values = stack([asarray(value) for value in values])
    if isinstance(values, ArrayBox):
        return values if dtype in (None, values.dtype) else values.astype(dtype)
    return np.asarray(values, dtype)


def array(values: Any, dtype: Any = None, **options: Any) -> Any:
    if not _holds_a_box(values):
        return np.array(values, dtype, **options)
    values = asarray(values, dtype)
    return values.reshape((1,) * (options.get("ndmin", 0) - values.ndim) + values.shape)


def _holds_a_box(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return any(map(_holds_a_box, values))
    return isinstance(values, ArrayBox)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if isinstance(fill_value, ArrayBox):
        return xp.broadcast_to(asarray(fill_value, dtype), shape)
    return np.full(shape, fill_value, dtype)


def full_like(x: Any, fill_value: Any, dtype: Any = None, shape: Any = None) -> Any:
    return full(anp.shape(x) if shape is None else shape, fill_value, dtype or asarray(x).dtype)


def unstack(x: Any, axis: int = 0) -> tuple[Any, ...]:
    return tuple(x[_along(axis, x.ndim, i)] for i in range(x.shape[axis]))


FUNCTIONS: dict[str, Function] = {"concat": concatenate} | {
    function.__name__: function
    for function in (
        *(split, array_split, hsplit, vsplit, unstack),
        *(concatenate, stack, asarray, array, full, full_like),
    )
}
