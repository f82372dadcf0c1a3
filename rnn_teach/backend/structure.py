"""Taking trees of arrays apart and putting them together, the same way on every backend."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import optree
from autograd.numpy.numpy_boxes import ArrayBox

# Without a namespace, optree would treat each of our classes as a single leaf.
NAMESPACE = "rnn_teach"

flatten: Callable[..., tuple[list[Any], Any]] = partial(optree.tree_flatten, namespace=NAMESPACE)
map_leaves: Callable[..., Any] = partial(optree.tree_map, namespace=NAMESPACE)

_node_types: set[type] = set()
_registries: list[Callable[[type], Any]] = []


def register(node_type: Any) -> None:
    """Make a class a tree node. It has `_split() -> (children, layout, names)` and `_join`."""
    optree.register_pytree_node(
        node_type,
        node_type._split,
        node_type._join,
        path_entry_type=optree.GetAttrEntry,
        namespace=NAMESPACE,
    )
    _node_types.add(node_type)
    for registry in _registries:
        registry(node_type)


def also_register_with(registry: Callable[[type], Any]) -> None:
    """Tell another library about every node type, past and future."""
    _registries.append(registry)
    for node_type in _node_types:
        registry(node_type)


def is_float(leaf: Any) -> bool:
    """Whether a leaf is a floating-point array: the only kind that has a gradient."""
    # A traced array's own `dtype` is slow, and autograd traces nothing but floats.
    if type(leaf) is ArrayBox:
        return True
    dtype = getattr(leaf, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind == "f"


def is_node(value: Any) -> bool:
    """Whether `value` is of a class that `register` was given, such as a layer."""
    return type(value) in _node_types


def key_order(tree: Any) -> tuple[Any, ...]:
    """The keys of every dict in a tree. Trees match whatever their order, but loops do not."""
    if isinstance(tree, dict):
        return *tree, *key_order(list(tree.values()))
    if isinstance(tree, tuple | list):
        return tuple([k for x in tree if isinstance(x, dict | tuple | list) for k in key_order(x)])
    return ()


def gradient_of_each_leaf(gradients: tuple[Any, ...], arguments: Any) -> list[Any]:
    """A pullback's results, lined up with the leaves of the structure `arguments`.

    Where a gradient is None or is left off the end, each of its leaves gets None.
    """
    found: list[Any] = []
    for gradient, argument in zip_longest(
        gradients[: arguments.num_children], arguments.children()
    ):
        is_given = gradient is not None and argument.num_leaves
        found += argument.flatten_up_to(gradient) if is_given else [None] * argument.num_leaves
    return found
