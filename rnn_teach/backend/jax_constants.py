"""Copying the NumPy arrays that JAX is given.

JAX reads such an array when it gets round to it, which may be in the backward pass. By then a loop
may have filled the array with other numbers.
"""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any

import jax
import jax.numpy as jnp

from rnn_teach.backend.interface import Function
from rnn_teach.backend.memory import kept

is_our_trace = ContextVar("JAX is tracing for us", default=False)
"""Other users of JAX see no change."""

_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor"
_WITHOUT_REFLECTION = "lt le gt ge eq ne getitem"


class CopyingNumPy:
    """`jax.numpy`, whose functions copy their arguments."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(jnp, name)
        if callable(found) and not isinstance(found, type):
            found = functools.partial(_call_on_copies, found)
        setattr(self, name, found)
        return found

    def __dir__(self) -> list[str]:
        return dir(jnp)


def _call_on_copies(function: Function, /, *arguments: Any, **options: Any) -> Any:
    return function(*_kept(arguments), **{name: _kept(x) for name, x in options.items()})


def _kept(value: Any) -> Any:
    return type(value)(map(_kept, value)) if type(value) in (tuple, list) else kept(value)


def _copying(operator: Function) -> Function:
    @functools.wraps(operator)
    def method(tracer: Any, other: Any) -> Any:
        return operator(tracer, _kept(other) if is_our_trace.get() else other)

    return method


_names = [*_OPERATORS.split(), *_WITHOUT_REFLECTION.split()]
for _name in _names + [f"r{name}" for name in _OPERATORS.split()]:
    setattr(jax.core.Tracer, f"__{_name}__", _copying(getattr(jax.core.Tracer, f"__{_name}__")))
