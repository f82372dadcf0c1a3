"""Refusing the ways of holding weights that would silently stop working in training.

Training never changes a model. It makes a new one from new arrays. So an array that is stored in
two places would become two arrays, and a function that remembers a layer would keep the old one.
A layer that is kept among the settings would never train at all.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.backend.python_state import Snapshot
from rnn_teach.backend.structure import flatten, is_float, is_node

_ADVICE = "To share weights, store them once in an rt.Layer and use them twice in its __call__."


def refuse_shared_weights(model: Any) -> None:
    """For a model that is about to be trained."""
    arrays = list(filter(is_float, tree.leaves(model)))
    parameters = set(map(id, arrays))
    if len(parameters) < len(arrays):
        first_paths: dict[int, str] = {}
        for path, array in tree.named_leaves(model).items():
            if is_float(array) and (first := first_paths.setdefault(id(array), path)) != path:
                raise ValueError(
                    f"{first} and {path} are one array, which training would turn into two.\n"
                    f"{_ADVICE} For two that only start out equal, store a copy: 1 * layer."
                )
    for layer, name, function in _functions_in(model):
        if parameters.intersection(map(id, Snapshot([function]).arrays)):
            raise _remembers(layer, name)
    for layer, name, setting in _settings_in(model):
        is_helper = author_of(type(setting)) == "user" and not isinstance(setting, type)
        held = flatten(getattr(setting, "__dict__", ()) if is_helper else setting, is_leaf=is_node)
        if any(is_node(part) and tree.leaves(part) for part in held[0]):
            raise ValueError(
                f"{type(layer).__name__}.{name} holds a layer that would never train.\n"
                "Add every layer in __init__, and let a class that holds layers derive from "
                "rt.Layer. If it is meant to stay as it is, store rt.fixed(layer)."
            )


def refuse_functions_of_self(layer: Any) -> None:
    """For a layer whose `__init__` has just ended."""
    for name, value in vars(layer).items():
        for part in flatten(value, is_leaf=is_node)[0]:
            functions = [f for _, _, f in _functions_in(part)] if is_node(part) else [part]
            if any(
                other is layer
                for f in filter(callable, functions)
                for other in Snapshot([f]).layers
            ):
                raise _remembers(layer, name)


def _remembers(layer: Any, name: str) -> ValueError:
    return ValueError(
        f"{type(layer).__name__}.{name} holds a function that remembers the model's own weights. "
        "It would go on using them as they are now, while training replaces them.\n"
        f"Make it a method of the layer that has them. {_ADVICE}"
    )


def _functions_in(model: Any) -> Iterator[tuple[Any, str, Any]]:
    return (found for found in _settings_in(model) if callable(found[2]) and not is_node(found[2]))


def _settings_in(model: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each part of the settings of a model's layers, with its layer and its name there."""
    for layer in filter(is_node, flatten(model, is_leaf=is_node)[0]):
        children, layout, _ = layer._split()
        yield from _settings_in(children)
        for name, setting in layout.settings.items():
            yield from ((layer, name, part) for part in flatten(setting, is_leaf=is_node)[0])
