"""Gradient rules in place of those that autograd lacks or gets wrong."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, defvjp_argnums, primitive
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend.private_names import astype, primitive_vjps, unbroadcast_f

Function = Callable[..., Any]

xp = SimpleNamespace(**{**vars(np), **{k: v for k, v in vars(anp).items() if k[0] != "_"}})
xp.linalg = SimpleNamespace(**vars(anp.linalg))

CORRECTED: dict[Function, Function] = {}
"""For autograd's primitive, the function under which our rule for it is registered.

`rt.grad` looks here, which also corrects methods such as `x.repeat(...)`.
"""

AUTOGRADS_OWN = list(primitive_vjps)
THEIRS = {getattr(theirs, "fun", None): theirs for theirs in AUTOGRADS_OWN}  # by NumPy's function


def _correct(name: str, *rules: Function | None) -> None:
    function = getattr(np, name)
    ours = primitive(lambda *args, **kwargs: function(*args, **kwargs))
    ours.__name__, ours.__doc__ = name, function.__doc__
    defvjp(ours, *rules)
    CORRECTED[THEIRS.get(function, getattr(anp, name))] = ours
    setattr(xp, name, ours)


# Functions that only move elements about share one rule: move the elements' positions the same
# way, to learn where each part of the gradient has to go back to. Positions count from 1, so
# that the zeros which some functions fill in lead nowhere.


@primitive
def _add_at(gradient: Any, positions: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(np.ravel(positions), np.ravel(gradient), size + 1).astype(gradient.dtype)


defvjp(_add_at, lambda _, gradient, positions, size: lambda g: g[positions])


def moves_elements(function: Function) -> Function:
    def rule(_: Any, x: Any, *args: Any, **kwargs: Any) -> Function:
        shape, size = anp.shape(x), anp.size(x)
        positions = function(np.arange(1, size + 1).reshape(shape), *args, **kwargs)
        return lambda g: anp.reshape(_add_at(g, positions, size)[1:], shape)

    return rule


def _pad_positions(positions: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if (
        mode not in ("constant", "edge", "wrap", "reflect", "symmetric")
        or "reflect_type" in options
    ):
        raise NotImplementedError(f"xp.pad has no gradient with mode={mode!r} and {options}.")
    return np.pad(positions, pad_width, mode)


_MOVERS = (
    "broadcast_to copy delete diag diagflat diagonal flip matrix_transpose repeat resize roll "
    "rollaxis rot90 take take_along_axis tile tril triu"
)
for _name in _MOVERS.split():
    _correct(_name, moves_elements(getattr(np, _name)))
_correct("pad", moves_elements(_pad_positions))


def _transpose_rule(_: Any, x: Any, axes: Any = None) -> Function:
    undo = None if axes is None else np.argsort(np.mod(axes, anp.ndim(x)))
    return lambda g: xp.transpose(g, undo)


_correct("transpose", _transpose_rule)
_correct("tanh", lambda y, x: lambda g: g * (1 - y * y))  # 1 / cosh(x)**2 overflows
_correct(
    "where",
    None,
    lambda _, condition, a, b: unbroadcast_f(a, lambda g: xp.where(condition, g, 0)),
    lambda _, condition, a, b: unbroadcast_f(b, lambda g: xp.where(condition, 0, g)),
)


def _clip_rule(_: Any, x: Any, *limits: Any, **named: Any) -> Function:
    is_inside = xp.clip(x, *limits, **named) == x
    return unbroadcast_f(x, lambda g: xp.where(is_inside, g, 0))


def _prod_rule(_: Any, x: Any, axis: Any = None, keepdims: bool = False) -> Function:
    """The product of the other elements. Dividing the whole product by a zero would give NaN."""
    is_zero = x == 0
    nonzero = xp.where(is_zero, 1, x)
    has_no_other_zero = np.sum(is_zero, axis, keepdims=True) == is_zero
    others = xp.prod(nonzero, axis, keepdims=True) / nonzero * has_no_other_zero
    kept_shape = np.sum(is_zero, axis, keepdims=True).shape
    return lambda g: anp.reshape(g, kept_shape) * others


def _astype_rule(y: Any, x: Any, *args: Any, **kwargs: Any) -> Function:
    """Rounding to integers is flat almost everywhere, so nothing comes back through it."""
    is_rounded = anp.result_type(y).kind in "biu"
    return lambda g: xp.asarray(0 * g if is_rounded else g, anp.result_type(x))


_correct("clip", _clip_rule)
_correct("prod", _prod_rule)
defvjp(_astype_rule, _astype_rule)
CORRECTED[astype] = _astype_rule


def _refusing_ignored_options(name: str) -> None:
    """autograd's rules take these options, and then ignore or misread them."""
    theirs = THEIRS[getattr(np, name)]

    def checked_rule(argnums: Any, y: Any, args: Any, kwargs: Any) -> Function:
        if ignored := kwargs.keys() & {"where", "initial", "correction"}:
            raise NotImplementedError(f"xp.{name} has no gradient with {ignored.pop()}=.")
        if any(type(order) is str and order in "AaKk" for order in (*args, kwargs.get("order"))):
            raise NotImplementedError(f'xp.{name} has a gradient only in order "C" or "F".')
        return primitive_vjps[theirs](argnums, y, args, kwargs)

    CORRECTED[theirs] = checked_rule
    defvjp_argnums(checked_rule, checked_rule)


for _name in ("sum", "mean", "max", "min", "amax", "amin", "var", "std", "reshape", "ravel"):
    _refusing_ignored_options(_name)


# These rules make float32 gradients float64, which doubles the cost of everything upstream.


@primitive
def _same(x: Any) -> Any:
    return x


defvjp(_same, lambda _, x: lambda g: xp.asarray(g, anp.result_type(x)))


def _keeping_dtype(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*[_same(a) if type(a) is ArrayBox else a for a in args], **kwargs)

    return call


for _name in ("mean", "max", "min", "maximum", "minimum", "var", "std"):
    setattr(xp, _name, _keeping_dtype(getattr(anp, _name)))


def _einsum_rule(argnums: Any, y: Any, args: Any, kwargs: Any) -> Function:
    operands = args[0].partition("->")[0].split(",") if isinstance(args[0], str) else []
    if any(
        operand.count(index) > 1 for operand in operands for index in operand if index.isalpha()
    ):
        raise NotImplementedError(
            "xp.einsum has no gradient for a repeated index. Use xp.diagonal."
        )
    return primitive_vjps[anp.einsum](argnums, y, args, kwargs)


CORRECTED[anp.einsum] = _einsum_rule
defvjp_argnums(_einsum_rule, _einsum_rule)

xp.permute_dims = xp.transpose
for _name in ("int8", "int16", "int32", "int64", "integer", "dtype", "random", "zeros", "ones"):
    setattr(xp, _name, getattr(np, _name))
