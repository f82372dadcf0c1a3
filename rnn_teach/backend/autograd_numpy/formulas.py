"""Functions whose gradient autograd lacks or gets wrong, written in terms of ones it has right.

Each formula runs only while a gradient is being taken. Otherwise NumPy's own function does.
"""

from __future__ import annotations

import functools
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend.autograd_numpy.rules import Function, xp
from rnn_teach.backend.private_names import getval


def cumprod(x: Any, axis: int | None = None) -> Any:
    """Each round doubles the number of factors in every running product."""
    x, span = xp.ravel(x) if axis is None else xp.swapaxes(x, 0, axis), 1
    while span < len(x):
        x, span = xp.concatenate([x[:span], x[span:] * x[:-span]]), 2 * span
    return xp.swapaxes(x, 0, axis or 0)


def sort(x: Any, axis: int | None = -1, **options: Any) -> Any:
    return xp.take_along_axis(x, np.argsort(getval(x), axis, **options), axis)


def average(x: Any, axis: Any = None, weights: Any = None, keepdims: bool = False) -> Any:
    if weights is None:
        return xp.mean(x, axis, keepdims=keepdims)
    if (weights := xp.asarray(weights)).shape != x.shape:  # then they lie along the axis
        weights = xp.swapaxes(weights.reshape((-1,) + (1,) * (x.ndim - 1)), 0, axis)
    return xp.sum(x * weights, axis, keepdims=keepdims) / xp.sum(weights, axis, keepdims=keepdims)


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return xp.sum(xp.diagonal(x, offset, axis1, axis2), axis=-1)


def outer(a: Any, b: Any) -> Any:
    return xp.ravel(a)[:, None] * xp.ravel(b)


def vdot(a: Any, b: Any) -> Any:
    return xp.dot(xp.ravel(a), xp.ravel(b))


def kron(a: Any, b: Any) -> Any:
    ndim = max(anp.ndim(a), anp.ndim(b))
    first, second = ((1,) * (ndim - anp.ndim(x)) + anp.shape(x) for x in (a, b))
    a = xp.reshape(a, [size for own in first for size in (own, 1)])
    b = xp.reshape(b, [size for own in second for size in (1, own)])
    return xp.reshape(a * b, [m * n for m, n in zip(first, second, strict=True)])


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    shape = np.linalg.norm(getval(x), None, axis, keepdims).shape
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
    if ord in (None, "fro") or len(axes) == 1:
        return xp.reshape(_vector_norm(x, 2 if ord in (None, "fro") else ord, axes), shape)
    x = xp.moveaxis(x, axes, (-2, -1))
    if ord in ("nuc", 2, -2):
        sizes = anp.linalg.svd(x, compute_uv=False)
    else:
        sizes = xp.sum(xp.abs(x), axis=-2 if abs(ord) == 1 else -1)
    return xp.reshape((xp.sum if ord == "nuc" else xp.max if ord > 0 else xp.min)(sizes, -1), shape)


def _vector_norm(x: Any, power: float, axes: tuple[int, ...]) -> Any:
    if abs(power) == np.inf:
        return (xp.max if power > 0 else xp.min)(xp.abs(x), axes)
    total = xp.sum(x * x if power == 2 else xp.abs(x) ** power, axes)
    # The norm has a corner at zero. Call its gradient there zero, not NaN.
    return xp.where(total == 0, 0, xp.where(total == 0, 1, total) ** (1 / power))


def solve(a: Any, b: Any) -> Any:
    is_vector = anp.ndim(b) == 1
    b = xp.asarray(b)[:, None] if is_vector else b
    batch = np.broadcast_shapes(anp.shape(a)[:-2], anp.shape(b)[:-2])
    x = anp.linalg.solve(*(xp.broadcast_to(m, batch + anp.shape(m)[-2:]) for m in (a, b)))
    return x[..., 0] if is_vector else x


def matrix_power(a: Any, n: int) -> Any:
    if n < 0:
        return matrix_power(anp.linalg.inv(a), -n)
    if n == 0:
        return np.linalg.matrix_power(getval(a), 0)
    return a if n == 1 else matrix_power(a @ a, n // 2) @ matrix_power(a, n % 2)


def _while_traced(home: Any, *formulas: Function) -> dict[str, Function]:
    def dispatching(formula: Function) -> Function:
        @functools.wraps(plain := getattr(home, formula.__name__))
        def call(*args: Any, **kwargs: Any) -> Any:
            is_traced = ArrayBox in map(type, (*args, *kwargs.values()))
            return (formula if is_traced else plain)(*args, **kwargs)

        return call

    return {formula.__name__: dispatching(formula) for formula in formulas}


FUNCTIONS = _while_traced(np, average, cumprod, kron, outer, sort, trace, vdot)
LINEAR_ALGEBRA = _while_traced(np.linalg, matrix_power, norm, solve)
