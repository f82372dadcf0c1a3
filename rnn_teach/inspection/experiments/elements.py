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
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
TESTS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
NUMPY = ("np", "xp", "numpy")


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
    used -= {*NUMPY, "len"} - tensors.keys()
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
        case ast.Name(id=name) if name in names:
            result = names[name]
        case _ if isinstance(number := _size_or_number(node, names), int | float):
            count = next(iter(names.values())).made_from.shape[-1]
            result = _Tracked(np.asarray(float(number)), np.zeros(count, bool))
        case ast.UnaryOp(op=ast.Invert(), operand=inner):
            values, made_from = _evaluate(inner, names)
            result = _Tracked(~values, made_from)
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            values, made_from = _evaluate(inner, names)
            result = _Tracked(0 - values, made_from)
        case ast.Attribute(value=inner, attr="T"):
            result = _moved(_evaluate(inner, names), np.transpose)
        case ast.Subscript(value=inner, slice=index):
            result = _moved(_evaluate(inner, names), operator.itemgetter(_setting(index, names)))
        case ast.Call(ast.Attribute(ast.Name(module), method), [first, *rest], keywords) if (
            module in NUMPY
        ):
            result = _evaluate(ast.Call(ast.Attribute(first, method), rest, keywords), names)
        case ast.Call(func=ast.Attribute(value=inner, attr=method)) if method in MOVES + REDUCTIONS:
            arguments = [_setting(argument, names) for argument in node.args]
            options = {k.arg or "": _setting(k.value, names) for k in node.keywords}
            call = operator.methodcaller(method, *arguments, **options)
            result = (_moved if method in MOVES else _reduced)(_evaluate(inner, names), call)
        case ast.BinOp(first, op, second) | ast.Compare(first, [op], [second]) if (
            type(op) in ARITHMETIC | TESTS
        ):
            left, right = _evaluate(first, names), _evaluate(second, names)
            numbers = left.values if type(op) in TESTS else left.values.astype(float)
            values = (ARITHMETIC | TESTS)[type(op)](numbers, right.values)
            _check_size(ast.unparse(node), np.shape(values))
            result = _Tracked(np.asarray(values), left.made_from | right.made_from)
        case _:
            raise ValueError(
                f"{ast.unparse(node)} cannot be followed. Use indexing, .T, + - * /, "
                f"comparisons, or the methods {', '.join(MOVES + REDUCTIONS)}."
            )
    _check_size(ast.unparse(node), result.values.shape)
    return result


def _setting(node: ast.expr, names: dict[str, _Tracked]) -> Any:
    """An index, a shape or an axis. It chooses elements, and none of it goes into the result."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Attribute(ast.Name(module), "newaxis") if module in NUMPY:
            return None
        case ast.Tuple(items):
            return tuple(_setting(item, names) for item in items)
        case ast.List(items):
            return [_setting(item, names) for item in items]
        case ast.Slice(lower, upper, step):
            return slice(*(end and _setting(end, names) for end in (lower, upper, step)))
    found = _size_or_number(node, names)
    return _evaluate(node, names).values if found is None else found


def _size_or_number(node: ast.expr, names: dict[str, _Tracked]) -> Any:
    """The value of `4 * 2`, `len(x)` or `x.shape[:2]`. None for anything that is a tensor."""
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Attribute(inner, "shape" | "size" | "ndim" as name):
            return getattr(_evaluate(inner, names).values, name)
        case ast.Call(ast.Name("len"), [inner]):
            return len(_setting(inner, names))
        case ast.Subscript(inner, index) if isinstance(
            shape := _size_or_number(inner, names), tuple
        ):
            return shape[_setting(index, names)]
        case ast.UnaryOp(ast.USub(), inner) if (
            number := _size_or_number(inner, names)
        ) is not None:
            return -number
        case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
            pair = _size_or_number(left, names), _size_or_number(right, names)
            if all(isinstance(part, int | float) for part in pair):
                return ARITHMETIC[type(op)](*pair)
    return None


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
