"""Five ways to merge two directions. Each takes two tensors, or two states of the same form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, xp

__all__ = ["average", "concatenate", "multiply", "stack", "sum"]

Merge = Callable[[Any, Any], Any]


def concatenate(a: Any, b: Any) -> Any:
    """Side by side: (..., hidden) twice gives (..., 2 × hidden)."""
    return tree.map(lambda a, b: xp.concatenate([a, b], axis=-1), a, b)


def sum(a: Any, b: Any) -> Any:
    return _elementwise(xp.add, a, b)


def average(a: Any, b: Any) -> Any:
    return _elementwise(lambda a, b: (a + b) / 2, a, b)


def multiply(a: Any, b: Any) -> Any:
    return _elementwise(xp.multiply, a, b)


def stack(a: Any, b: Any) -> Any:
    """On a new axis: (..., hidden) twice gives (..., 2, hidden)."""
    return _elementwise(lambda a, b: xp.stack([a, b], axis=-2), a, b)


def _elementwise(function: Merge, a: Any, b: Any) -> Any:
    tree.matching_leaves(b, a, "Unless they are concatenated, the second of two merged values")
    return tree.map(function, a, b)


# Each merge's pullback, from (d_merged, a, b) to (d_a, d_b).
_PULLBACKS: dict[Merge, Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]] = {
    concatenate: lambda d, a, b: (d[..., : a.shape[-1]], d[..., a.shape[-1] :]),
    sum: lambda d, a, b: (d, d),
    average: lambda d, a, b: (d / 2, d / 2),
    multiply: lambda d, a, b: (d * b, d * a),
    stack: lambda d, a, b: (d[..., 0, :], d[..., 1, :]),
}
BY_NAME = {merge.__name__: merge for merge in _PULLBACKS}


def merge_with_pullback(merge: Merge, a: Any, b: Any) -> tuple[Any, Pullback]:
    if merge not in _PULLBACKS:
        return gradients.value_with_pullback(merge, a, b)

    def pullback(d_merged: Any) -> tuple[Any, Any]:
        pairs = tree.map(_PULLBACKS[merge], d_merged, a, b)  # a tree like `a`, of pairs
        return tree.map(lambda _, d: d[0], a, pairs), tree.map(lambda _, d: d[1], a, pairs)

    return merge(a, b), pullback
