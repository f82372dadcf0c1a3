"""Making automatic differentiation use a hand-written pullback."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff.gradients import checked_gradient
from rnn_teach.backend import backend, context
from rnn_teach.backend.memory import own_copy
from rnn_teach.backend.structure import flatten, is_float, is_node, map_leaves

Function = Callable[..., Any]


def without_pullbacks() -> AbstractContextManager[None]:
    """A block in which gradients come from tracing the forward code, and from nothing else."""
    return context.setting(context.uses_pullbacks, False)


def attach_pullback(forward: Function, with_pullback: Function) -> Function:
    """`forward`, whose gradient will come from `with_pullback`.

    `with_pullback` takes the same arguments and returns `(value, pullback)`. The pullback returns
    a tuple with one gradient for each argument.
    """
    safe = with_pullback if author_of(with_pullback) == "library" else guarded(with_pullback)

    @functools.wraps(forward)
    def attached(*arguments: Any, **options: Any) -> Any:
        if not context.uses_pullbacks.get():
            return forward(*arguments, **options)
        return backend.attach(*as_positional(forward, safe, arguments, options))

    attached.has_pullback = True  # type: ignore[attr-defined]
    return attached


def guarded(with_pullback: Function) -> Function:
    """A user's `with_pullback`, made safe to call.

    It gets arrays of its own, since it may write into them as `*=` does. What its pullback returns
    is checked, so that a wrong shape is never broadcast into a weight.
    """

    @functools.wraps(with_pullback)
    def call(*arguments: Any, **options: Any) -> tuple[Any, Function]:
        value, pullback = with_pullback(*copies(arguments), **options)
        return value, lambda d: _checked(pullback(copies(d)), arguments, with_pullback)

    return call


def _checked(gradients: Any, arguments: tuple[Any, ...], source: Function) -> tuple[Any, ...]:
    name = getattr(source, "__qualname__", "a pullback")
    if not isinstance(gradients, tuple) or _has_floats(arguments[len(gradients) :]):
        raise TypeError(
            f"The pullback from {name} must return a tuple with a gradient for each "
            f"argument, the layer itself first, but returned {tree.outline(gradients)}."
        )
    # A state that was left out still has a gradient, but there is no shape to hold it to.
    return tuple(
        checked_gradient(gradient, arguments[i], f"Gradient {i} from {name}")
        if flatten(arguments[i : i + 1])[0]
        else gradient
        for i, gradient in enumerate(gradients)
    )


def _has_floats(values: Any) -> bool:
    return any(map(is_float, flatten(values)[0]))


def copies(values: Any) -> Any:
    """A tree with a copy of each array, other than the parameters of its layers."""
    return map_leaves(own_copy, values, is_leaf=is_node)


def as_positional(
    forward: Function, with_pullback: Function, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[Function, Function, tuple[Any, ...]]:
    """The three arguments of `backend.attach`. Only positional arguments get gradients."""
    if options:
        bound = _signature(forward).bind(*arguments, **options)
        bound.apply_defaults()
        arguments, options = bound.args, bound.kwargs
    if options:
        forward, with_pullback = (WithOptions(f, options) for f in (forward, with_pullback))
    return forward, with_pullback, arguments


_signature = functools.lru_cache(maxsize=256)(inspect.signature)


class WithOptions(functools.partial[Any]):
    """Two of these are equal if their options are, so that JAX can reuse what it has compiled."""

    def __new__(cls, function: Function, options: dict[str, Any]) -> WithOptions:
        return super().__new__(cls, function, **options)

    def __hash__(self) -> int:
        return hash((self.func, *self.keywords.items()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WithOptions) and self._parts() == other._parts()

    def _parts(self) -> list[Any]:
        return [self.func, *[(name, type(x), x) for name, x in self.keywords.items()]]
