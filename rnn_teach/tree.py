"""Arithmetic over trees: models, states, gradients, and tuples, lists and dicts of them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import optree

from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.memory import own_copy
from rnn_teach.backend.structure import NAMESPACE, flatten, is_float, map_leaves

Tree = Any


def leaves(tree: Tree) -> list[Tensor]:
    """The arrays of a tree, always in the same order."""
    return flatten(tree)[0]


def named_leaves(tree: Tree) -> dict[str, Tensor]:
    """The arrays of a tree by key path, such as "layers[0].cell.weight"."""
    accessors, arrays, _ = optree.tree_flatten_with_accessor(tree, namespace=NAMESPACE)
    return {_path(accessor): array for accessor, array in zip(accessors, arrays, strict=True)}


def _path(accessor: Any) -> str:
    def spelled(step: Any) -> str:
        is_name = isinstance(step.entry, str) and "." not in step.entry and "[" not in step.entry
        return f".{step.entry}" if is_name else step.codify("")

    return "".join([spelled(step) for step in accessor]).removeprefix(".")


def paths(tree: Tree) -> list[str]:
    """The key path of each array."""
    return list(named_leaves(tree))


def map(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to each array, or to the matching arrays of several trees."""
    return map_leaves(function, tree, *others)


def equal(a: Tree, b: Tree) -> bool:
    """Whether two trees, or two tensors, have the same structure, shapes and numbers."""
    (first, structure), (second, other_structure) = flatten(a), flatten(b)
    return structure == other_structure and all(
        np.array_equal(backend.concrete(x), backend.concrete(y))
        for x, y in zip(first, second, strict=True)
    )


def zeros_like(tree: Tree) -> Tree:
    return map(xp.zeros_like, tree)


def zero_gradient(tree: Tree) -> Tree:
    """Zeros for each array of floats. Other arrays have no gradient, so they get None."""
    return map(lambda x: xp.zeros(x.shape, x.dtype) if is_float(x) else None, tree)


def stack(steps: Sequence[Tree]) -> Tree:
    """Trees of one form as a single tree, whose arrays have a new first axis."""
    if type(steps[0]) is np.ndarray:
        return xp.stack(steps)
    return map(lambda *parts: xp.stack(parts), *steps)


def unstack(sequences: Tree) -> list[Tree]:
    """The inverse of `stack`: one tree for each position on the first axis."""
    arrays, structure = flatten(sequences)
    return (
        list(arrays[0])
        if structure.is_leaf()
        else [structure.unflatten(step) for step in zip(*arrays, strict=True)]
    )


def add(a: Tree, b: Tree) -> Tree:
    return _combine(operator.add, a, b)


def subtract(a: Tree, b: Tree) -> Tree:
    return _combine(operator.sub, a, b)


def scale(tree: Tree, factor: Any) -> Tree:
    return map(lambda x: xp.asarray(x * factor, x.dtype) if is_float(x) else x * factor, tree)


def _combine(operation: Callable[[Any, Any], Any], a: Tree, b: Tree) -> Tree:
    first, structure = flatten(a)
    try:
        second = matching_leaves(b, a, "The second tree")
    except ValueError:
        # A gradient has None for each array of integers, such as a counter in a state.
        second = _with_zeros_for_integers(b, a)
    return structure.unflatten([operation(x, y) for x, y in zip(first, second, strict=True)])


def _with_zeros_for_integers(gradient: Tree, like: Tree) -> list[Tensor]:
    with suppress(ValueError):
        gradient = map(
            lambda x, d: xp.zeros_like(x) if d is None and not is_float(x) else d, like, gradient
        )
    return matching_leaves(gradient, like, "The second tree")


def matching_leaves(tree: Tree, like: Tree, what: str) -> list[Tensor]:
    """The leaves of `tree`, which must have the structure and shapes of `like`."""
    (found, structure), (wanted, wanted_structure) = flatten(tree), flatten(like)
    if structure != wanted_structure or any(
        _shape(x) != _shape(y) for x, y in zip(found, wanted, strict=True)
    ):
        raise ValueError(f"{what} should be {outline(like)}, but is {outline(tree)}.")
    return found


def _shape(leaf: Any) -> tuple[int, ...]:
    return getattr(leaf, "shape", ())


def outline(tree: Tree) -> str:
    """A tree's type and shapes, for an error message."""
    shapes = {path: _shape(leaf) for path, leaf in named_leaves(tree).items()}
    if "" in shapes:
        return f"an array shaped {shapes['']}" if hasattr(tree, "shape") else repr(tree)
    parts = [f"{path}: {shape}" for path, shape in shapes.items()]
    listed = ", ".join(parts[:16] + ["..."] * (len(parts) > 16))
    return "None" if tree is None else f"{type(tree).__name__}({listed})"


def size(tree: Tree) -> int:
    """How many numbers a tree holds."""
    return sum(math.prod(_shape(leaf)) for leaf in leaves(tree))


def to_vector(tree: Tree) -> Tensor:
    """All the numbers of a tree, end to end."""
    arrays = leaves(tree)
    return backend.end_to_end(arrays) if arrays else xp.zeros(0, np.float32)


def from_vector(vector: Tensor, like: Tree) -> Tree:
    """The inverse of `to_vector`: a tree like `like` with the numbers of `vector`."""
    examples, structure = flatten(like)
    if vector.shape != (count := sum(math.prod(_shape(leaf)) for leaf in examples),):
        raise ValueError(f"This tree holds {count} numbers, but the vector is {vector.shape}.")
    arrays, end = [], 0
    for example in examples:
        start, end = end, end + math.prod(_shape(example))
        piece = own_copy(vector[start:end]).reshape(_shape(example))
        arrays.append(xp.asarray(piece, getattr(example, "dtype", None)))
    return structure.unflatten(arrays)


def global_norm(tree: Tree) -> Tensor:
    """The length of a tree's numbers taken as one vector."""
    if size(tree) == 0:
        return xp.zeros((), np.float32)
    vector = to_vector(tree)
    is_zero = xp.all(vector == 0)  # the norm has a corner there, where its gradient would be NaN
    norm = xp.where(is_zero, 0, vector_norm(xp.where(is_zero, 1, vector)))
    with np.errstate(over="ignore"):
        return xp.asarray(norm, vector.dtype if is_float(vector) else None)


def vector_norm(vector: Tensor) -> Tensor:
    """A vector's norm, in float64. Squaring needs care: in float32, 1e20 squared is infinite."""
    if type(vector) is np.ndarray and vector.dtype == np.float32:
        with np.errstate(all="ignore"):
            squares = vector @ vector
        if 1e-20 < squares < 1e30:  # This usual case needs no care.
            return np.sqrt(squares, dtype=np.float64)
    if vector.dtype != np.float64:
        return xp.linalg.norm(vector.astype(np.float64))
    largest = xp.max(xp.abs(vector))  # there is no wider float, so measure in units of this
    unit = xp.where((largest > 0) & (largest < np.inf), largest, 1)
    return unit * xp.linalg.norm(vector / unit)
