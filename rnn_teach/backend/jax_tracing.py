"""Reverse mode on JAX, where a hand-written pullback is a `custom_vjp`."""

from __future__ import annotations

from typing import Any

import jax
from jax.extend.core import Literal

from rnn_teach.backend import context
from rnn_teach.backend.interface import Differentiated, Function
from rnn_teach.backend.jax_compilation import (
    Rest,
    call_compiled,
    is_array,
    is_compiling,
    is_traced,
    snapshot_of,
)
from rnn_teach.backend.jax_constants import is_our_trace
from rnn_teach.backend.memory import kept
from rnn_teach.backend.private_names import trace_of
from rnn_teach.backend.structure import (
    flatten,
    gradient_of_each_leaf,
    is_float,
    map_leaves,
    register,
)


def vjp(function: Function, arrays: list[Any]) -> Differentiated:
    notes = []

    def with_array_aux(arrays: list[Any]) -> tuple[Any, Any]:
        with context.setting(context.inside_layer, False), context.setting(is_our_trace, True):
            results, aux = function(arrays)
        is_connected = any(trace_of(y) is trace_of(x) for y in results for x in arrays[:1])
        notes.append((Rest(aux), is_connected))
        return results, notes[0][0].take_arrays()

    results, pullback, aux_arrays = jax.vjp(with_array_aux, arrays, has_aux=True)
    aux, is_connected = notes[0]
    return Differentiated(
        results, lambda d: pullback(d)[0], aux.with_arrays(aux_arrays), is_connected
    )


def attach(forward: Function, with_pullback: Function, arguments: Any) -> Any:
    leaves = flatten(arguments)[0]
    if not is_traced(leaves) and not is_compiling():
        return call_compiled(_in_one_piece, (forward, *arguments))
    if is_traced(snapshot_of(forward, arguments).arrays):
        # The code closes over a traced array, which the pullback knows nothing about.
        return forward(*arguments)

    # JAX may trace these functions later and elsewhere, so all that they need is passed to them.
    given, made = Rest(arguments), []
    dtypes = {i: leaf.dtype for i, leaf in enumerate(leaves) if is_array(leaf)}

    def run(function: Function, key: Any, arrays: list[Any]) -> tuple[list[Any], Any]:
        with context.drawing_from(key):
            value, pullback = function(given.with_arrays(arrays))
            made.append((Rest(value), context.noise_draws()))
        return made[-1][0].take_arrays(), pullback

    @jax.custom_vjp
    def call(key: Any, arrays: list[Any]) -> list[Any]:
        return run(lambda parts: (_in_one_piece(forward, *parts), None), key, arrays)[0]

    def forward_pass(key: Any, arrays: list[Any]) -> tuple[list[Any], Any]:
        return run(lambda parts: call_compiled(_as_trees, (with_pullback, *parts)), key, arrays)

    def backward_pass(pullback: Function, d_arrays: list[Any]) -> tuple[None, list[Any]]:
        gradients = _pull(pullback, made[-1][0].with_arrays(d_arrays))
        by_leaf = gradient_of_each_leaf(gradients, given.structure)
        return None, [_as_gradient(by_leaf[i], dtype) for i, dtype in dtypes.items()]

    call.defvjp(forward_pass, backward_pass)
    results = call(context.noise_key(), list(map(kept, given.take_arrays())))
    value, draws = made[0]
    context.set_noise_draws(context.noise_draws() + draws)
    return value.with_arrays(results)


def with_pullback(function: Function, arguments: Any) -> tuple[Any, Function]:
    if is_compiling():
        return function(*arguments)
    value, pullback = call_compiled(_as_trees, (function, *arguments))
    return value, lambda d_value: _pull(pullback, d_value)


def replay(function: Function, arrays: list[Any], changes: dict[int, Function]) -> list[Any]:
    traced = jax.make_jaxpr(function)(arrays)
    program = traced.jaxpr
    values = dict(zip(program.constvars + program.invars, traced.consts + arrays, strict=True))
    change_of = {id(program.outvars[position]): change for position, change in changes.items()}

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, Literal) else values[variable]

    for operation in program.eqns:
        inputs = list(dict.fromkeys(filter(_is_variable, operation.invars)))
        alone = program.replace(
            constvars=[],
            invars=inputs,
            outvars=operation.outvars,
            eqns=[operation],
            debug_info=program.debug_info.with_unknown_names(),
        )
        results = jax.core.eval_jaxpr(alone, [], *map(read, inputs))
        for variable, result in zip(operation.outvars, results, strict=True):
            values[variable] = change_of.get(id(variable), lambda same: same)(result)
    return list(map(read, program.outvars))


def _is_variable(part: Any) -> bool:
    return not isinstance(part, Literal)


def _in_one_piece(function: Function, *arguments: Any) -> Any:
    """While it is being compiled, the layers inside a layer need no compiling of their own."""
    with context.setting(context.inside_layer, is_compiling()):
        return function(*arguments)


def _as_trees(with_pullback: Function, *arguments: Any) -> tuple[Any, Any]:
    """The value, and the pullback as a tree whose leaves are the arrays that it closes over.

    A closure cannot leave compiled code, or be kept for a backward pass. A tree can.
    """
    value, pullback = _in_one_piece(with_pullback, *arguments)
    if not is_compiling():
        return value, _Pullback(pullback, None)
    example, gradients = Rest(_floats_only(value)), []

    def on_arrays(arrays: list[Any]) -> list[Any]:
        gradients.append(Rest(_in_one_piece(pullback, example.with_arrays(arrays))))
        return gradients[0].take_arrays()

    program = jax.make_jaxpr(on_arrays)(example.take_arrays())
    jaxpr = program.jaxpr

    def run(constants: list[Any], arrays: list[Any]) -> list[Any]:
        return jax.core.eval_jaxpr(jaxpr, constants, *arrays)

    return value, _Pullback((jax.jit(run), gradients[0]), list(program.consts))


class _Pullback:
    """Either a Python function, or a compiled program with the arrays that it reads."""

    def __init__(self, code: Any, constants: list[Any] | None) -> None:
        self.code, self.constants = code, constants

    def _split(self) -> tuple[list[Any], Any, tuple[str]]:
        return [self.constants], self.code, ("constants",)

    @classmethod
    def _join(cls, code: Any, children: Any) -> _Pullback:
        return cls(code, *children)


register(_Pullback)


def _pull(pullback: Any, d_value: Any) -> Any:
    d_value = _floats_only(d_value)
    if pullback.constants is None:
        return pullback.code(d_value)
    run, gradients = pullback.code
    return gradients.with_arrays(run(pullback.constants, flatten(d_value)[0]))


def _as_gradient(found: Any, dtype: Any) -> Any:
    return None if found is None or dtype.kind != "f" else jax.numpy.asarray(found, dtype)


def _floats_only(tree: Any) -> Any:
    return map_leaves(lambda leaf: leaf if is_float(leaf) else None, tree)
