"""Gradients of functions whose arguments and results are trees."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.sharing import refuse_shared_weights
from rnn_teach.backend import backend, xp
from rnn_teach.backend.interface import Differentiated
from rnn_teach.backend.memory import kept, own_copy
from rnn_teach.backend.structure import flatten, is_float, is_node, map_leaves

Function = Callable[..., Any]


def value_with_pullback(function: Function, *arguments: Any) -> tuple[Any, Function]:
    """`function(*arguments)`, and its pullback as automatic differentiation finds it.

    The pullback takes the gradient of the value and returns a tuple with the gradient of each
    argument. Whatever is not a float, such as token ids, has the gradient None.
    """
    # Copies keep the pullback right even if the caller writes into an argument or the value.
    found = differentiate(lambda parts: (function(*parts), None), map_leaves(kept, arguments))
    return map_leaves(own_copy, found.results), found.pullback


def value_and_grad(function: Function, has_aux: bool = False) -> Function:
    """A function that returns `function`'s value and its gradient for the first argument.

    With `has_aux`, `function` returns `(loss, aux)` and the result is `((loss, aux), gradient)`.
    """

    def with_gradient(first: Any, *rest: Any, **options: Any) -> tuple[Any, Any]:
        def loss_and_aux(first: Any) -> tuple[Any, Any]:
            result = function(first, *rest, **options)
            return checked_pair(result) if has_aux else (checked_loss(result), None)

        leaves = tree.leaves(first)
        if not any(is_float(leaf) or isinstance(leaf, float) for leaf in leaves):
            raise TypeError(
                "A gradient is taken for the first argument, which must hold floats, "
                f"but got {tree.outline(first)}."
            )
        layers = list(filter(is_node, flatten(first, is_leaf=is_node)[0]))
        for layer in layers:
            refuse_shared_weights(layer)
        loss, pullback, aux, is_connected = differentiate(loss_and_aux, first)
        if layers and not is_connected:
            raise ValueError(LOSS_IGNORES_MODEL)
        return (loss, aux) if has_aux else loss, pullback(np.ones((), loss.dtype))

    return with_gradient


def grad(function: Function, has_aux: bool = False) -> Function:
    """Like `value_and_grad`, without the value. With `has_aux` it returns `(gradient, aux)`."""

    def gradient_only(*arguments: Any, **options: Any) -> Any:
        value, gradient = value_and_grad(function, has_aux)(*arguments, **options)
        return (gradient, value[1]) if has_aux else gradient

    return gradient_only


def jit(function: Function) -> Function:
    """On JAX, `function` compiled; on the default backend, `function` itself."""
    return backend.jit(function)


LOSS_IGNORES_MODEL = (
    "The loss was not computed from the model that it is given, so there is no gradient to "
    "follow.\nCall the loss's own first argument, and not a model from outside the function. Do "
    "not pass its outputs through rt.scalar, rt.stop_gradient, argmax or a comparison."
)


def checked_pair(result: Any) -> tuple[Any, Any]:
    if not (isinstance(result, tuple) and len(result) == 2):
        raise TypeError(f"Expected the pair (loss, aux), but got {tree.outline(result)}.")
    return checked_loss(result[0]), result[1]


def checked_loss(loss: Any) -> Any:
    loss = np.asarray(loss, float) if isinstance(loss, int | float) else loss
    if not is_float(loss) or loss.shape != ():
        raise ValueError(
            f"A gradient needs a loss that is one float, but got {tree.outline(loss)}. "
            "Reduce it with xp.sum or xp.mean; to return more than the loss, pass has_aux=True."
        )
    return loss


def differentiate(function: Function, argument: Any) -> Differentiated:
    """Backends differentiate lists of float arrays. Take trees apart for them, and back."""
    leaves, structure = flatten(argument)
    leaves = [np.asarray(leaf) if isinstance(leaf, float) else leaf for leaf in leaves]

    def on_floats(floats: list[Any]) -> tuple[list[Any], Any]:
        value, aux = function(structure.unflatten(_interleave(floats, leaves, keep=True)))
        results, result_structure = flatten(value)
        others = [_FLOAT if is_float(result) else result for result in results]
        return list(filter(is_float, results)), (result_structure, others, aux)

    floats = [backend.asarray(leaf) for leaf in leaves if is_float(leaf)]
    results, pull_floats, notes, is_connected = backend.vjp(on_floats, floats)
    result_structure, others, aux = notes
    value = result_structure.unflatten(_interleave(results, others, keep=True))

    def pullback(d_value: Any) -> Any:
        d_results = gradient_leaves(d_value, value, "The gradient given to a pullback")
        d_floats = pull_floats([d for d in d_results if d is not None])
        return structure.unflatten(_interleave(d_floats, leaves, keep=False))

    return Differentiated(value, pullback, aux, is_connected)


_FLOAT = np.float32(0)  # holds the place of a float array


def _interleave(floats: list[Any], leaves: list[Any], keep: bool) -> list[Any]:
    remaining = iter(floats)
    return [next(remaining) if is_float(leaf) else leaf if keep else None for leaf in leaves]


def gradient_leaves(gradient: Any, value: Any, what: str) -> list[Any]:
    """For each leaf of `value`, its part of `gradient`, checked. None stands for zeros."""

    def checked(part: Any, leaf: Any) -> Any:
        if part is None:
            return xp.zeros(leaf.shape, leaf.dtype)
        if getattr(part, "dtype", None) != leaf.dtype:
            part = xp.asarray(part, leaf.dtype)
        if part.shape != leaf.shape:
            raise ValueError
        return part

    try:
        (parts, given_structure), (leaves, structure) = flatten(gradient), flatten(value)
        parts = parts if given_structure == structure else _matched(gradient, value)
        pairs = zip(parts, leaves, strict=True)
        return [checked(part, leaf) if is_float(leaf) else None for part, leaf in pairs]
    except (TypeError, ValueError):
        raise ValueError(
            f"{what} should be {tree.outline(value)}, but is {tree.outline(gradient)}.\n"
            "A gradient has the shape of the value that it belongs to."
        ) from None


def _matched(gradient: Any, value: Any) -> list[Any]:
    """A plain tuple may stand for a named one, and None for a whole branch."""
    leaves, structure = flatten(value)
    if gradient is None or not leaves:
        return [None] * len(leaves)
    if isinstance(value, tuple) and isinstance(gradient, tuple | list):
        return [part for pair in zip(gradient, value, strict=True) for part in _matched(*pair)]
    return structure.flatten_up_to(gradient)


def checked_gradient(gradient: Any, value: Any, what: str) -> Any:
    """`gradient` in exactly the form of `value`, or an error that begins with `what`."""
    return flatten(value)[1].unflatten(gradient_leaves(gradient, value, what))
