"""Refusing the two ways of sharing weights that would silently stop working in training.

Training never changes a model. It makes a new one from new arrays. So an array that is stored in
two places would become two arrays, and a function that remembers a layer would keep the old one.
"""

from __future__ import annotations

from typing import Any

from rnn_teach import tree
from rnn_teach.backend import backend
from rnn_teach.backend.python_state import Snapshot
from rnn_teach.backend.structure import flatten, is_float, is_node

_ADVICE = "To share weights, store them once in an rt.Layer and use them twice in its __call__."


def refuse_repeated_arrays(model: Any) -> None:
    arrays = list(filter(is_float, tree.leaves(model)))
    if len(set(map(id, arrays))) == len(arrays):
        return
    first_paths: dict[int, str] = {}
    for path, array in tree.named_leaves(model).items():
        if is_float(array) and (first := first_paths.setdefault(id(array), path)) != path:
            raise ValueError(
                f"{first} and {path} are one array, which training would turn into two.\n{_ADVICE} "
                "For two that only start out equal, store a copy: 1 * layer, or 1 * array."
            )


def refuse_stale_references(
    layer: Any, attributes: dict[str, Any], changed: dict[str, Any] | None = None
) -> None:
    """No function among a layer's settings may remember the layer, or one of its parameters."""
    for name, function in _functions_in(changed or attributes):
        found = Snapshot([function])
        parameters = {id(x) for x in tree.leaves(attributes) if is_float(x) and backend.is_array(x)}
        parameters -= set(map(id, tree.leaves([attributes[n] for n in _fixed_names(layer)])))
        remembers_layer = changed is None and any(other is layer for other in found.layers)
        if remembers_layer or parameters & set(map(id, found.arrays)):
            kind = type(layer).__name__
            raise ValueError(
                f"{kind}.{name} holds a function that remembers this {kind}'s own weights. It "
                "would go on using them as they are now, while training replaces them.\n"
                f"Make it a method of the layer. {_ADVICE}"
            )


def _fixed_names(layer: Any) -> set[str]:
    return getattr(layer, "_marked", set())


def _functions_in(attributes: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    found = []
    for name, value in attributes.items():
        for part in flatten(value, is_leaf=is_node)[0]:
            if is_node(part):
                found += _functions_in(part._fields(), f"{prefix}{name}.")
            elif not isinstance(part, int | float | str) and not backend.is_array(part):
                found.append((prefix + name, part))
    return found
