"""Reverse mode on autograd, for functions of many arrays. A hand-written pullback is one node."""

from __future__ import annotations

from typing import Any

import numpy as np
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend import context
from rnn_teach.backend.autograd_graph import Function, backward_pass, new_node, new_trace
from rnn_teach.backend.interface import Differentiated
from rnn_teach.backend.memory import kept
from rnn_teach.backend.private_names import node_of, parts_of, trace_of, value_of
from rnn_teach.backend.structure import flatten, gradient_of_each_leaf, is_float, map_leaves
from rnn_teach.backend.threads import threads_for


def vjp(function: Function, arrays: list[Any]) -> Differentiated:
    trace, roots = new_trace(), [new_node((), tuple) for _ in arrays]

    def untraced(leaf: Any) -> Any:
        return value_of(leaf) if trace_of(leaf) == trace else leaf

    token = context.inside_layer.set(False)
    try:
        results, aux = function([ArrayBox(x, trace, n) for x, n in zip(arrays, roots, strict=True)])
    finally:
        context.inside_layer.reset(token)
    ends = {i: node_of(result) for i, result in enumerate(results) if trace_of(result) == trace}

    def pullback(d_results: list[Any]) -> list[Any]:
        found = backward_pass(new_node(list(ends.values()), lambda _: [d_results[i] for i in ends]))
        return [_gradient(found.get(root), x) for root, x in zip(roots, arrays, strict=True)]

    return Differentiated(
        [*map(untraced, results)], pullback, map_leaves(untraced, aux), bool(ends)
    )


def attach(forward: Function, with_pullback: Function, arguments: Any) -> Any:
    leaves, structure = flatten(arguments)
    traced = [i for i, leaf in enumerate(leaves) if type(leaf) is ArrayBox]
    plain = arguments
    if traced:
        values, traces, parents = zip(*[parts_of(leaves[i]) for i in traced], strict=True)
        if len(set(traces)) > 1 or ArrayBox in map(type, values):
            # This is a second derivative. A pullback hides how it depends on its arguments.
            return forward(*arguments)
    if traced or any(hasattr(leaf, "devices") for leaf in leaves):
        leaves = [_plain(leaf) for leaf in leaves]
        plain = structure.unflatten(leaves)

    threads, draws = threads_for(plain), context.noise_draws()
    token = context.inside_layer.set(True)
    try:
        with threads:
            value, pullback = with_pullback(*plain) if traced else (forward(*plain), None)
    finally:
        context.inside_layer.reset(token)
    results, result_structure = flatten(value)
    if ArrayBox in map(type, results):
        # The code closes over a traced array, which the pullback knows nothing about.
        context.set_noise_draws(draws)
        return forward(*arguments)
    if pullback is None:
        return value

    def send_back(d_results: dict[int, Any]) -> list[Any]:
        d_value = [_gradient(d_results.get(i), result) for i, result in enumerate(results)]
        token = context.inside_layer.set(True)
        try:
            with threads:
                gradients = pullback(result_structure.unflatten(d_value))
        finally:
            context.inside_layer.reset(token)
        d_leaves = gradient_of_each_leaf(gradients, structure)
        return [_gradient(d_leaves[i], leaves[i]) for i in traced]

    whole = new_node(parents, send_back)

    def boxed(position: int, result: Any) -> Any:
        node = new_node((whole,), lambda gradient: ({position: gradient},))
        return ArrayBox(result, traces[0], node) if is_float(result) else result

    return result_structure.unflatten(map(boxed, range(len(results)), results))


def with_pullback(function: Function, arguments: Any) -> tuple[Any, Function]:
    with (threads := threads_for(arguments)):
        value, pullback = function(*arguments)

    def pullback_with_threads(d_value: Any) -> Any:
        with threads:
            return pullback(d_value)

    return value, pullback_with_threads


def _plain(leaf: Any) -> Any:
    if type(leaf) is ArrayBox:
        return value_of(leaf)
    # A model made under JAX brings JAX's arrays along.
    return np.asarray(leaf) if hasattr(leaf, "devices") else kept(leaf)


def _gradient(found: Any, value: Any) -> Any:
    """A float array's gradient, in its dtype. It is zero if nothing depended on the array."""
    if type(found) is np.ndarray and found.dtype == value.dtype:
        return found
    if not is_float(value):
        return None
    if found is None:
        return np.zeros(value.shape, value.dtype)
    if type(found) is not ArrayBox:
        return np.asarray(found, value.dtype)
    return found if found.dtype == value.dtype else found.astype(value.dtype)
