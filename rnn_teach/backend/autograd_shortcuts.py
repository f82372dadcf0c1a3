"""The commonest operations on a box, without autograd's general bookkeeping.

On a small array, that bookkeeping costs several times as much as the arithmetic. Any unusual case,
and any box that is not from one of our traces, goes to autograd's own code.
"""

from __future__ import annotations

import operator
from itertools import accumulate
from typing import Any

import numpy as np
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend.autograd_graph import Function, Node, Piece, new_node
from rnn_teach.backend.autograd_numpy import joining, xp
from rnn_teach.backend.memory import kept
from rnn_teach.backend.private_names import node_of, parts_of, value_of


def _operator(name: str, fits: Function, left_rule: Function, right_rule: Function) -> None:
    """Speed up `a op b`. A rule maps (the result's gradient, a, b) to its operand's gradient."""
    operation = getattr(operator, name)

    def shortcut(general: Function, is_reflected: bool) -> Function:
        own_rule = right_rule if is_reflected else left_rule

        def method(box: ArrayBox, other: Any) -> Any:
            a, trace, node = parts_of(box)
            if type(node) is not Node or not _is_float_array(a):
                return general(box, other)
            if type(other) is ArrayBox:
                b, other_trace, other_node = parts_of(other)
                if is_reflected or other_trace != trace or not (_is_float_array(b) and fits(a, b)):
                    return general(box, other)
                node = new_node(
                    (node, other_node), lambda g: (left_rule(g, a, b), right_rule(g, a, b))
                )
                return ArrayBox(operation(a, b), trace, node)
            is_number = type(other) in (int, float) and name != "matmul"
            if not (is_number or (_is_float_array(other) and fits(a, other))):
                return general(box, other)
            pair = (kept(other), a) if is_reflected else (a, kept(other))
            return ArrayBox(
                operation(*pair), trace, new_node((node,), lambda g: (own_rule(g, *pair),))
            )

        return method

    for method_name, is_reflected in ((f"__{name}__", False), (f"__r{name}__", True)):
        setattr(ArrayBox, method_name, shortcut(getattr(ArrayBox, method_name), is_reflected))


def _is_float_array(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim > 0


def _have_one_shape(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape


def _are_matrices(a: np.ndarray, b: np.ndarray) -> bool:
    return a.ndim == b.ndim == 2


_operator("add", _have_one_shape, lambda g, a, b: g, lambda g, a, b: g)
_operator("sub", _have_one_shape, lambda g, a, b: g, lambda g, a, b: -g)
_operator("mul", _have_one_shape, lambda g, a, b: g * b, lambda g, a, b: g * a)
_operator("matmul", _are_matrices, lambda g, a, b: g @ b.T, lambda g, a, b: a.T @ g)


def elementwise(on_array: Function, general: Function, rule: Function) -> Function:
    """A function of one array. `rule` maps (the result's gradient, the result) to its gradient."""

    def function(x: Any) -> Any:
        if type(x) is np.ndarray:
            return on_array(x)
        if type(x) is ArrayBox:
            value, trace, node = parts_of(x)
            if type(node) is Node and _is_float_array(value):
                y = on_array(value)
                return ArrayBox(y, trace, new_node((node,), lambda g: (rule(g, y),)))
        return general(x)

    return function


def _get_item(box: ArrayBox, index: Any, general: Function = ArrayBox.__getitem__) -> Any:
    value, trace, node = parts_of(box)
    if type(node) is not Node or not _is_float_array(value) or not joining.is_slice(index):
        return general(box, index)
    if type(piece := value[index]) is not np.ndarray:
        return general(box, index)

    def rule(g: Any) -> tuple[Any]:
        is_plain = type(g) is np.ndarray
        return (Piece(g, index, value) if is_plain else joining.put_back(g, index, value),)

    return ArrayBox(piece, trace, new_node((node,), rule))


def _concatenate(arrays: Any, axis: Any = 0, general: Function = xp.concatenate) -> Any:
    arrays = list(arrays)
    if ArrayBox not in map(type, arrays):
        return np.concatenate(arrays, axis)
    if axis is None or {*map(type, arrays)} != {ArrayBox}:
        return general(arrays, axis)
    values, traces, nodes = zip(*map(parts_of, arrays), strict=True)
    if len(set(traces)) > 1 or type(nodes[0]) is not Node or not all(map(_is_float_array, values)):
        return general(arrays, axis)
    joined, cuts = np.concatenate(values, axis), [*accumulate(x.shape[axis] for x in values[:-1])]
    return ArrayBox(joined, traces[0], new_node(nodes, lambda g: joining.split(g, cuts, axis)))


def _quick_property(name: str, general: Function) -> property:
    def read(box: ArrayBox) -> Any:
        return getattr(value, name) if type(value := value_of(box)) is np.ndarray else general(box)

    return property(read)


def _refuse_conversion(box: ArrayBox) -> None:
    """Left alone, NumPy would make an array of Python objects, and lose the gradient."""
    if type(node_of(box)) is not Node:
        raise AttributeError("__array__")
    raise TypeError(
        "A NumPy function was given an array whose gradient is being taken, and would lose that "
        "gradient.\nWrite xp in place of np, as in xp.where(...), and make new arrays instead of "
        "assigning into old ones."
    )


for _name in ("shape", "ndim", "size", "dtype"):
    setattr(ArrayBox, _name, _quick_property(_name, getattr(ArrayBox, _name).fget))
xp.exp = elementwise(np.exp, xp.exp, lambda g, y: g * y)
xp.sqrt = elementwise(np.sqrt, xp.sqrt, lambda g, y: g * 0.5 / y)
ArrayBox.__array__ = property(_refuse_conversion)
ArrayBox.__getitem__ = _get_item
xp.concatenate = xp.concat = _concatenate
xp.tanh = elementwise(np.tanh, xp.tanh, lambda g, y: g * (1 - y * y))
