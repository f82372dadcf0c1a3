"""Loops through time on JAX. Its `scan` traces the step once, however many steps there are."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rnn_teach.backend import context
from rnn_teach.backend.interface import Function
from rnn_teach.backend.jax_compilation import give_up_compiling, is_compiling
from rnn_teach.backend.python_state import Snapshot
from rnn_teach.backend.structure import flatten, map_leaves


def scan(step: Function, carry: Any, xs: Any, reverse: bool = False) -> tuple[Any, Any]:
    length, key, draws = len(flatten(xs)[0][0]), context.noise_key(), context.noise_draws()

    def step_with_own_noise(carry: Any, x: Any, t: Any) -> tuple[Any, Any]:
        with context.drawing_from(None if key is None else _key_at(key, t)):
            result, count = step(carry, x), context.noise_draws()
        context.set_noise_draws(draws + count)
        return result

    if is_compiling():
        snapshot = Snapshot([step]).keep_contents()
        with snapshot.noting_draws() as drew:
            result = _compiled_loop(step_with_own_noise, carry, xs, length, reverse)
        if not drew and not snapshot.has_changed():
            return result
        give_up_compiling()
    # The step does something new each time that Python runs it, so Python has to run them all.
    ys: list[Any] = [None] * length
    for t in range(length)[:: -1 if reverse else 1]:
        x = map_leaves(lambda sequence, t=t: sequence[t], xs)
        carry, ys[t] = step_with_own_noise(carry, x, np.uint32(t))
    return carry, map_leaves(lambda *steps: jnp.stack(steps), *ys)


def scan_with_tape(step: Function, carry: Any, xs: Any) -> tuple[Any, Any, Any]:
    def paired(carry: Any, x: Any) -> tuple[Any, Any]:
        carry, y, note = step(carry, x)
        return carry, (y, note)

    carry, (ys, tape) = scan(paired, carry, xs)
    return carry, ys, tape


def _compiled_loop(step: Function, carry: Any, xs: Any, length: int, reverse: bool) -> Any:
    """JAX gets only lists of arrays, because it would sort the keys of a dict."""
    (first, carry_form), (sequences, x_form), y_forms = flatten(carry), flatten(xs), []

    def on_arrays(carried: list[Any], now: tuple[list[Any], Any]) -> tuple[list[Any], list[Any]]:
        carry, y = step(carry_form.unflatten(carried), x_form.unflatten(now[0]), now[1])
        arrays, y_form = flatten(y)
        y_forms.append(y_form)
        return flatten(carry)[0], arrays

    times = jnp.arange(length, dtype=np.uint32)
    last, ys = jax.lax.scan(on_arrays, first, (sequences, times), reverse=reverse)
    return carry_form.unflatten(last), y_forms[0].unflatten(ys)


def _key_at(key: Any, t: Any) -> Any:
    """The first word tells the steps apart, and the second goes on counting the draws."""
    return key * np.array([0x85EBCA6B, 1], np.uint32) + (t + 1) * np.array([1, 0], np.uint32)
