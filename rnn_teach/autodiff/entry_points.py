"""What happens between a call of a layer's method and the code that the layer's author wrote.

Defining a subclass of `Layer` wraps its forward methods and their pullback methods. So the layers
themselves need to hold only their equations.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff.gradients import checked_gradient
from rnn_teach.autodiff.pullbacks import WithOptions, as_positional, copies, guarded
from rnn_teach.backend import backend, context
from rnn_teach.backend.memory import kept
from rnn_teach.backend.structure import map_leaves
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.probabilities import latest_sigmoid

Function = Callable[..., Any]


def install(cls: type, forward_name: str, pullback_name: str) -> None:
    forward, with_pullback = getattr(cls, forward_name), getattr(cls, pullback_name)
    if not hasattr(forward, "is_entry_point"):
        type.__setattr__(cls, forward_name, _forward_entry(forward, forward_name, pullback_name))
    if not hasattr(with_pullback, "is_entry_point") and not hasattr(with_pullback, "is_automatic"):
        type.__setattr__(cls, pullback_name, _pullback_entry(with_pullback))


def direct(layer: Any, name: str = "value_with_pullback") -> Function:
    """A layer's pullback method, for the library's own use: `direct(layer)(layer, x)`.

    The library never writes into an array and passes only right gradients, so it skips the copies
    and the checks that protect a user.
    """
    method = getattr(type(layer), name)
    return method if layer._noise_key is not None else getattr(method, "for_library", method)


def _forward_entry(forward: Function, forward_name: str, pullback_name: str) -> Function:
    """`forward`, changed so that differentiating it runs the class's hand-written pullback."""
    is_built_in, is_inside_layer = author_of(forward) == "library", context.inside_layer.get

    @functools.wraps(forward)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if self._noise_key is not None:
            with context.drawing_from(self._noise_key):
                return call(self._without_noise_keys(), *arguments, **options)
        if not is_built_in and arguments and type(arguments[0]) is np.ndarray:
            arguments = (arguments[0].copy(), *arguments[1:])  # `x += ...` must stay in the layer.
        if is_inside_layer():
            return forward(self, *arguments, **options)
        kind = type(self)
        if is_built_in and arguments and isinstance(arguments[0], list):
            arguments = (as_tensor(arguments[0]), *arguments[1:])  # A list would count as a tree.
        # Reached through super(), this is only a part of what the subclass's pullback covers.
        if getattr(kind, forward_name) is not call or not kind.has_own_pullback(pullback_name):
            return forward(self, *arguments, **options)
        with_pullback = direct(self, pullback_name)
        whole, with_pullback, arguments = as_positional(
            forward, with_pullback, (self, *arguments), options
        )
        if context.uses_pullbacks.get():
            value = backend.attach(whole, with_pullback, arguments)
            if self._ends_in_sigmoid():
                latest_sigmoid.set(value)
            return value
        return backend.call_compiled(whole, *arguments) if backend.compiles else whole(*arguments)

    call.is_entry_point = True  # type: ignore[attr-defined]
    return call


def _pullback_entry(with_pullback: Function) -> Function:
    """`with_pullback`, safe from what its caller later writes into the arguments or the value."""
    is_built_in = author_of(with_pullback) == "library"

    @functools.wraps(with_pullback)
    def value_with_pullback(self: Any, *arguments: Any, **options: Any) -> tuple[Any, Function]:
        if self._noise_key is not None:
            with context.drawing_from(self._noise_key):
                return value_with_pullback(self._without_noise_keys(), *arguments, **options)
        if not is_built_in:
            value, pullback = with_pullback(map_leaves(kept, self), *copies(arguments), **options)
            return copies(value), lambda d_value: pullback(copies(d_value))
        if arguments and isinstance(arguments[0], list):
            arguments = (as_tensor(arguments[0]), *arguments[1:])
        function = WithOptions(with_pullback, options) if options else with_pullback
        value, pullback = backend.with_pullback(function, map_leaves(kept, (self, *arguments)))
        return copies(value), lambda d_value: pullback(_checked(d_value, value, self))

    value_with_pullback.is_entry_point = True  # type: ignore[attr-defined]
    for_library = with_pullback if is_built_in else guarded(with_pullback)
    value_with_pullback.for_library = for_library  # type: ignore[attr-defined]
    return value_with_pullback


def _checked(d_value: Any, value: Any, layer: Any) -> Any:
    owner = f"The pullback of {type(layer).__name__}"
    if hasattr(value, "_fields") and not isinstance(d_value, tuple | list):
        names = ", ".join(f"d_{name}" for name in value._fields)
        raise TypeError(
            f"{owner} takes the tuple ({names}), but got {tree.outline(d_value)}.\n"
            "For a result that is not used, give None as its gradient."
        )
    return checked_gradient(d_value, value, f"{owner} takes a gradient, which")
