"""Sorting a layer's attributes into parameters, which train, and settings, which do not."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rnn_teach.backend import backend
from rnn_teach.backend.private_names import trace_of
from rnn_teach.backend.structure import flatten, is_float, key_order, map_leaves


@dataclass(frozen=True)
class Fixed:
    """The mark that makes a setting of what would have been a parameter."""

    value: Any

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError(
            "rt.fixed(array) marks an attribute of a layer, in __init__ or in replace.\n"
            "To treat an array as a constant in a formula, write rt.stop_gradient(array)."
        )

    __array__ = __array_ufunc__ = __add__ = __sub__ = __mul__ = __matmul__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rmatmul__ = __getitem__ = _refuse


def fixed(value: Any) -> Any:
    """An array or a layer that never trains: `self.mask = rt.fixed(mask)`.

    `self.mask` is then the array itself. A fixed layer is a copy with every array fixed, and goes
    wherever a layer does. Gradients still pass through it.
    """
    parts, structure = flatten(value, is_leaf=lambda part: hasattr(part, "_with_arrays_fixed"))
    if all(hasattr(part, "_with_arrays_fixed") for part in parts):
        return structure.unflatten([part._with_arrays_fixed() for part in parts])
    return Fixed(stop_gradient(value))


def stop_gradient(values: Any) -> Any:
    """An array, or a tree such as a state or a layer, as a constant that no gradient reaches."""
    return map_leaves(lambda x: backend.stop_gradient(x) if trace_of(x) is not None else x, values)


class OwnMethod:
    """A layer's own method, stored as a setting. Each copy of the layer binds it to itself."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__name__ = function, function.__name__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnMethod) and self.function is other.function

    def __hash__(self) -> int:
        return hash(self.function)


class Layout:
    """Everything about a layer but its parameters' values. Trees match if their layouts do."""

    def __init__(
        self, parameters: tuple[str, ...], settings: dict[str, Any], key_orders: Any
    ) -> None:
        self.parameters = parameters
        self.settings = settings
        self.key_orders = key_orders
        """For each parameter that holds a dict, its structure and the order of its keys."""
        self.child_names = (*parameters, "_noise_key")
        self.methods = {n: x.function for n, x in settings.items() if type(x) is OwnMethod}

    def in_first_order(self, children: Any) -> list[Any]:
        """The parameters, with the keys of each dict in the order that they had at first."""
        children = list(children)
        for position, structure, _ in self.key_orders:
            children[position] = structure.unflatten(structure.flatten_up_to(children[position]))
        return children

    @cached_property
    def _key(self) -> Hashable:
        orders = (
            tuple(order for _, _, order in self.key_orders),
            key_order([self.settings[name] for name in sorted(self.settings)]),
        )
        return self.parameters, _comparable(self.settings), orders

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __getstate__(self) -> dict[str, Any]:
        """A hash or an `id` means nothing in another process."""
        return {name: x for name, x in vars(self).items() if name not in ("_key", "_hash")}

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Layout) and self._key == other._key)

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"{self.parameters} with {self.settings}"


def classify(owner: Any, attributes: dict[str, Any], layer_type: type) -> Layout:
    """Float arrays, layers, and tuples, lists and dicts of them are parameters."""

    def is_layer(value: Any) -> bool:
        return isinstance(value, layer_type)

    parameters: list[str] = []
    settings, key_orders = {}, []
    for name, value in attributes.items():
        parts, structure = flatten(value, is_leaf=is_layer)
        trains = [is_layer(part) or (backend.is_array(part) and is_float(part)) for part in parts]
        if (parts and all(trains)) or name in owner._ALWAYS_IN_TREE:
            if (order := key_order(value)) and name not in owner._ALWAYS_IN_TREE:
                key_orders.append((len(parameters), structure, order))
            parameters.append(name)
        elif any(trains):
            raise TypeError(
                f"{owner.__name__}.{name} mixes arrays or layers with other things, so it is "
                "not clear what should train. Keep them in separate attributes, and wrap a "
                "function in rt.Function."
            )
        else:
            settings[name] = _without_markers(value) if Fixed in map(type, parts) else value
    return Layout(tuple(parameters), settings, key_orders)


def _without_markers(value: Any) -> Any:
    parts, structure = flatten(value)
    return structure.unflatten([part.value if type(part) is Fixed else part for part in parts])


def _comparable(value: Any) -> Hashable:
    """A setting in a form that can be hashed and compared."""
    parts, structure = flatten(value)
    return structure, tuple(map(_comparable_leaf, parts))


def _comparable_leaf(leaf: Any) -> Any:
    if backend.is_array(leaf) and (known := backend.concrete(leaf)) is not None:
        return known.shape, known.dtype, known.tobytes()
    if isinstance(leaf, np.generic):
        leaf = leaf.item()
    try:
        hash(leaf)
    except TypeError:
        return id(leaf)
    return type(leaf), leaf  # with the type, since 1 == 1.0 == True
