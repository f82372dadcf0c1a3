"""Compiling calls so that they give what the same Python would give if it ran every time.

JAX remembers a compiled function by its identity. It would not notice that a notebook has changed
a number or a helper that the function reads, and it would repeat a random draw for ever. So each
program is kept with a snapshot of what its code can read. Code that cannot be compiled, or that
changes at every call, runs uncompiled.
"""

from __future__ import annotations

import time
import warnings
from collections import OrderedDict
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify
from jax.extend.core import get_opaque_trace_state

from rnn_teach.backend import context
from rnn_teach.backend.interface import Function
from rnn_teach.backend.jax_constants import is_our_trace
from rnn_teach.backend.memory import own_copy
from rnn_teach.backend.private_names import trace_of
from rnn_teach.backend.python_state import Snapshot
from rnn_teach.backend.structure import flatten, is_node, key_order

PROGRAMS_KEPT = 256
CALLS_TO_SETTLE = 20
"""Code that kept changing is compiled again once it has stayed the same for so many calls."""
PAUSE = 1.0
"""Seconds between two calls. A change after a longer pause is an edit, and is always compiled."""

_NOT_TRACING = get_opaque_trace_state()
_ARRAYS = (jax.Array, np.ndarray)
_checks: ContextVar[_Checks | None] = ContextVar("checks in compiled code", default=None)


def is_array(value: Any) -> bool:
    return isinstance(value, _ARRAYS)


def is_traced(leaves: list[Any]) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)


def is_compiling() -> bool:
    """Inside `jit` or `scan`, even a new constant is traced."""
    return get_opaque_trace_state() != _NOT_TRACING and is_traced([jax.lax.iota(np.int32, 1)])


@dataclass
class _Checks:
    """The checks on inputs that a program made while it was traced."""

    trace: Any = None
    results: list[Any] = field(default_factory=list)
    has_inner_ones: bool = False


class _StepChanges(Exception):
    pass


def give_up_compiling() -> None:
    """A loop has to run step by step. In a user's own `jax.jit`, it can only be written out."""
    if _checks.get() is not None:
        raise _StepChanges


def require(is_valid: Any) -> None:
    if (checks := _checks.get()) is None:
        return
    if trace_of(is_valid := jnp.all(is_valid)) is checks.trace:
        checks.results.append(is_valid)
    else:  # It is made inside a loop, say. `checkify` can carry it out, but slows every loop down.
        checks.has_inner_ones = True
        checkify.debug_check(is_valid, "An input is not valid.")


class Rest:
    """All of a tree but its arrays."""

    def __init__(self, tree: Any, is_variable: Function = is_array) -> None:
        leaves, self.structure = flatten(tree)
        self.arrays = [leaf for leaf in leaves if is_variable(leaf)]
        self.others = {i: leaf for i, leaf in enumerate(leaves) if not is_variable(leaf)}

    def take_arrays(self) -> list[Any]:
        arrays, self.arrays = self.arrays, []
        return arrays

    def with_arrays(self, arrays: list[Any]) -> Any:
        leaves = list(arrays)
        for position, leaf in self.others.items():
            leaves.insert(position, leaf)
        return self.structure.unflatten(leaves)


def snapshot_of(function: Function, arguments: Any) -> Snapshot:
    """What `function` can read, other than the arrays that it is given."""
    arrays = filter(is_array, flatten(arguments)[0])
    return Snapshot([function, *flatten(arguments, is_leaf=is_node)[0]], arrays)


@dataclass
class _Program:
    """A function, for one shape of its arguments and one state of the values that it reads."""

    snapshot: Snapshot
    keeps_alive: Any
    rapid_changes: int
    """How many programs in a row this one replaces, each after only a few calls."""
    run: Function | None = None
    obstacle: str = ""
    """Why it runs uncompiled, if it does."""
    result: Any = None
    draws: int = 0
    calls: int = 0
    last_call: float = 0


_KEEPS_CHANGING = "reads a Python value that keeps changing"
_programs: OrderedDict[Hashable, _Program] = OrderedDict()


def launch(function: Function, arguments: Any, is_variable: Function = is_array) -> tuple[Any, Any]:
    """Start `function(*arguments)`. Also gives an array that is True if an input was bad, or None.

    Nothing waits for the device here.
    """
    if is_compiling() or context.tap_listener.get():
        return function(*arguments), None
    rest = Rest(arguments, is_variable)
    # JAX reads an array some time after the call, when its owner may have filled it again.
    arrays, key = [own_copy(array) for array in rest.take_arrays()], context.noise_key()
    name = (
        (_hashable(function), key is None, context.uses_pullbacks.get()),
        (rest.structure, key_order(arguments)),
        tuple([(position, _hashable(leaf)) for position, leaf in rest.others.items()]),
        tuple(map(_shape_and_type, arrays)),
    )
    old = _programs.pop(name, None)
    program = old
    if program is None or _is_out_of_date(program):
        program = _new_program(old, function, arguments, rest, arrays)

    if program.run is None:
        result, is_bad = function(*rest.with_arrays(arrays)), None
    else:
        results, is_bad = program.run(key, *arrays)
        result = program.result.with_arrays(results)
        if program.draws:
            context.set_noise_draws(context.noise_draws() + program.draws)
    if program.obstacle and (old is None or old.obstacle != program.obstacle):
        message = f"Your code {program.obstacle}, so JAX runs it uncompiled, which is slow."
        warnings.warn(message, RuntimeWarning, stacklevel=1)

    program.calls, program.last_call = program.calls + 1, time.monotonic()
    _programs[name] = program
    if len(_programs) > PROGRAMS_KEPT:
        _programs.popitem(last=False)
    return result, is_bad


def call_compiled(function: Function, arguments: Any, is_variable: Function = is_array) -> Any:
    result, is_bad = launch(function, arguments, is_variable)
    if is_bad is not None and not is_traced([is_bad]) and np.asarray(is_bad):
        function(*arguments)  # Uncompiled, each of the library's checks raises its own error.
        raise IndexError("An index is out of bounds for its array.")
    return result


def _is_out_of_date(program: _Program) -> bool:
    has_settled = program.obstacle == _KEEPS_CHANGING and program.calls >= CALLS_TO_SETTLE
    return has_settled or program.snapshot.has_changed()


def _new_program(
    old: _Program | None, function: Function, arguments: Any, rest: Rest, arrays: list[Any]
) -> _Program:
    is_rapid = old and old.calls < CALLS_TO_SETTLE and time.monotonic() < old.last_call + PAUSE
    snapshot = snapshot_of(function, arguments)
    closes_over_tracer = is_traced(snapshot.arrays)
    changes = old.rapid_changes + 1 if old and is_rapid else 0
    program = _Program(snapshot.keep_contents(), (function, rest), changes)
    if old and changes > 2:
        program.obstacle = old.obstacle or _KEEPS_CHANGING
    elif snapshot.may_advance_an_iterator():
        program.obstacle = "takes values from an iterator"
    elif not closes_over_tracer:
        drew: list[bool] = []
        try:
            with snapshot.noting_draws() as drew:
                _trace(program, function, rest, arrays)
        except _StepChanges:
            program.obstacle = "changes a Python value at each time step"
        except Exception:  # If it is a real mistake, the uncompiled call raises it again.
            program.obstacle = "needs the numbers in an array, as a Python `if` does"
        if drew:
            program.run = None
            program.obstacle = "draws random numbers other than by rt.chance or rt.noise"
    return program


def _trace(program: _Program, function: Function, rest: Rest, arrays: list[Any]) -> None:
    checks = _Checks()

    def on_arrays(key: Any, *arrays: Any) -> list[Any]:
        checks.trace = trace_of(jax.lax.iota(np.int32, 1))
        with context.drawing_from(key), context.setting(_checks, checks):
            program.result = Rest(function(*rest.with_arrays(list(arrays))))
            program.draws = context.noise_draws()
        return program.result.take_arrays() + checks.results

    with context.setting(is_our_trace, True):
        traced = jax.make_jaxpr(on_arrays)(context.noise_key(), *arrays)
    count, has_inner_checks = len(traced.out_avals) - len(checks.results), checks.has_inner_ones
    checks.trace, checks.results = None, []

    def run(*arguments: Any) -> list[Any]:
        return jax.core.eval_jaxpr(traced.jaxpr, traced.consts, *jax.tree.leaves(arguments))

    def run_and_check(*arguments: Any) -> tuple[list[Any], Any]:
        errors, results = (
            checkify.checkify(run)(*arguments) if has_inner_checks else ((), run(*arguments))
        )
        failures = [~is_valid for is_valid in results[count:]]
        failures += [x for x in jax.tree.leaves(errors) if x.dtype == bool]
        return results[:count], jnp.array(failures).any() if failures else None

    program.run = jax.jit(run_and_check)


def _shape_and_type(x: Any) -> Hashable:
    """A Python number comes out of compiled code as a "weak" array, and the two count as one."""
    if type(x) in (int, float):
        return (), np.dtype(type(x)), True
    return x.shape, x.dtype, getattr(x, "weak_type", False)


def _hashable(value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value  # The type matters, since 1 == 1.0 == True.
