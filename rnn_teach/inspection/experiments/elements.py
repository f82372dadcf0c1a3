"""Following single elements through an expression such as `x.reshape(2, 12) + bias`.

Every intermediate result carries, for each of its elements, which input elements it was made from.
The expression is interpreted, never executed, so only the operations named here can happen.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

MAX_ELEMENTS, MAX_RANK = 400, 4
MOVES = ("reshape", "transpose", "swapaxes", "squeeze", "ravel", "flatten")
REDUCTIONS = ("sum", "mean", "max")
ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Named(NamedTuple):
    values: np.ndarray
    axes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Followed:
    inputs: dict[str, Named]
    """Those that the expression uses. Their elements are numbered end to end, in this order."""
    result: Named
    made_from: np.ndarray
    """Shaped like the result, with one more axis: True for each input element that went in."""


class _Tracked(NamedTuple):
    values: np.ndarray
    made_from: np.ndarray


def named(name: str, values: Any, axes: Sequence[str] | None = None) -> Named:
    values = np.asarray(values)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of numbers, but holds {values.dtype}.")
    _check_size(name, values.shape)
    axes = ("",) * values.ndim if axes is None else tuple(axes)
    if len(axes) != values.ndim:
        raise ValueError(f"{name} is shaped {values.shape}, so needs {values.ndim} names: {axes}.")
    return Named(values, axes)


def follow(expression: str, tensors: Mapping[str, Named]) -> Followed:
    """
    >>> x = named("x", np.zeros((4, 2, 3)), ["time", "batch", "features"])
    >>> follow("x.reshape(8, 3)", {"x": x}).result.axes
    ('time×batch', 'features')
    """
    node = ast.parse(expression.strip(), "the expression", "eval").body
    used = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    inputs = {name: tensor for name, tensor in tensors.items() if name in used}
    if not inputs or used - inputs.keys():
        raise ValueError(f"Write an expression in {', '.join(tensors)}, with no other names.")
    sizes = [tensor.values.size for tensor in inputs.values()]
    identities = np.split(np.eye(sum(sizes), dtype=bool), np.cumsum(sizes)[:-1])
    start = {
        name: _Tracked(tensor.values, rows.reshape(*tensor.values.shape, -1))
        for (name, tensor), rows in zip(inputs.items(), identities, strict=True)
    }
    with np.errstate(all="ignore"):
        values, made_from = _evaluate(node, start)
    return Followed(inputs, Named(values, _axis_names(inputs, made_from)), made_from)


def _evaluate(node: ast.expr, names: dict[str, _Tracked]) -> _Tracked:
    match node:
        case ast.Name(id=name):
            result = names[name]
        case ast.Constant(value=int() | float() as number):
            count = next(iter(names.values())).made_from.shape[-1]
            result = _Tracked(np.asarray(float(number)), np.zeros(count, bool))
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            values, made_from = _evaluate(inner, names)
            result = _Tracked(0 - values, made_from)
        case ast.Attribute(value=inner, attr="T"):
            result = _moved(_evaluate(inner, names), np.transpose)
        case ast.Subscript(value=inner, slice=index):
            result = _moved(_evaluate(inner, names), operator.itemgetter(_index(index)))
        case ast.Call(func=ast.Attribute(value=inner, attr=method)) if method in MOVES + REDUCTIONS:
            arguments = [ast.literal_eval(argument) for argument in node.args]
            options = {k.arg or "": ast.literal_eval(k.value) for k in node.keywords}
            call = operator.methodcaller(method, *arguments, **options)
            result = (_moved if method in MOVES else _reduced)(_evaluate(inner, names), call)
        case ast.BinOp(op=op) if type(op) in ARITHMETIC:
            left, right = _evaluate(node.left, names), _evaluate(node.right, names)
            values = ARITHMETIC[type(op)](left.values.astype(float), right.values)
            _check_size(ast.unparse(node), np.shape(values))
            result = _Tracked(np.asarray(values), left.made_from | right.made_from)
        case _:
            raise ValueError(
                f"{ast.unparse(node)} cannot be followed. Use indexing, .T, + - * /, or the "
                f"methods {', '.join(MOVES + REDUCTIONS)}."
            )
    _check_size(ast.unparse(node), result.values.shape)
    return result


def _index(node: ast.expr) -> Any:
    if isinstance(node, ast.Tuple):
        return tuple(map(_index, node.elts))
    if isinstance(node, ast.Slice):
        return slice(
            *(end and ast.literal_eval(end) for end in (node.lower, node.upper, node.step))
        )
    return ast.literal_eval(node)


def _moved(tensor: _Tracked, move: Callable[[np.ndarray], Any]) -> _Tracked:
    """Do the same to an array of positions, and see where each one lands."""
    size = tensor.values.size
    origins = move(np.arange(size).reshape(tensor.values.shape))
    values = np.asarray(tensor.values.ravel()[origins])
    return _Tracked(values, tensor.made_from.reshape(size, -1)[origins])


def _reduced(tensor: _Tracked, reduce: Callable[[np.ndarray], Any]) -> _Tracked:
    each = [reduce(reached) > 0 for reached in np.moveaxis(tensor.made_from, -1, 0)]
    return _Tracked(np.asarray(reduce(tensor.values)), np.stack(each, -1))


def _axis_names(inputs: dict[str, Named], made_from: np.ndarray) -> tuple[str, ...]:
    """An axis of the result is named after the inputs' axes that change along it."""
    found: list[list[str]] = [[] for _ in made_from.shape[:-1]]
    start = 0
    for values, axes in inputs.values():
        mine, start = made_from[..., start : start + values.size], start + values.size
        coordinates = np.indices(values.shape).reshape(values.ndim, values.size).T
        centres = mine @ coordinates / np.maximum(mine.sum(-1, keepdims=True), 1)
        for axis, names in enumerate(found):
            changes = np.abs(np.diff(centres, axis=axis)).max(tuple(range(len(found))), initial=0)
            names.append(
                "×".join(a for a, by in zip(axes, changes, strict=True) if a and by > 1e-9)
            )
    return tuple(" with ".join(dict.fromkeys(filter(None, names))) for names in found)


def _check_size(name: str, shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise ValueError(f"{name} is empty: it is shaped {shape}.")
    if np.prod(shape) > MAX_ELEMENTS or len(shape) > MAX_RANK:
        raise ValueError(
            f"{name} is shaped {shape}, too much to show number by number: the limits are "
            f"{MAX_ELEMENTS} elements and {MAX_RANK} axes. Use a slice, such as x[:4, :2, :3]."
        )
