"""`xp`, the NumPy that all maths is written in, and `backend`, the engine behind it."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from rnn_teach.backend.interface import Backend
from rnn_teach.backend.memory import keep_freed_memory

Tensor: TypeAlias = np.ndarray
"""The backend's own array. JAX's arrays, and traced ones, act as NumPy's do."""

BACKENDS = ("autograd", "jax")


class _Switch:
    """Stands for whichever object is current, so `from rnn_teach import xp` survives a swap."""

    def __init__(self, current: Callable[[], Any]) -> None:
        self._current = current

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found = self._look_up(name)
        setattr(self, name, found)  # From now on, a look-up costs no more than `np.tanh` does.
        return found

    def _look_up(self, name: str) -> Any:
        return getattr(self._current(), name)

    def __dir__(self) -> list[str]:
        return dir(self._current())

    def _forget(self) -> None:
        self.__dict__ = {"_current": self._current}


class _NumPySwitch(_Switch):
    """Its functions follow a swap too, so a model that holds `xp.tanh` runs on either backend."""

    def _look_up(self, name: str) -> Any:
        found = super()._look_up(name)
        return _following(name) if callable(found) and not isinstance(found, type) else found


@functools.cache
def _following(name: str) -> Callable[..., Any]:
    def function(*arguments: Any, **options: Any) -> Any:
        return getattr(_selected[0].xp, name)(*arguments, **options)

    function.__name__, function.__qualname__ = name, f"xp.{name}"
    function.__doc__ = getattr(np, name, function).__doc__
    return function


_selected: list[Backend] = []


def _current() -> Backend:
    if not _selected:  # chosen on first use, so that importing the library never imports JAX
        use_backend(os.environ.get("RNN_TEACH_BACKEND") or "autograd")
    return _selected[0]


backend = cast(Backend, _Switch(_current))
xp: Any = _NumPySwitch(lambda: _current().xp)


def use_backend(name: str) -> None:
    """Compute with "autograd" (NumPy, the default) or "jax" from now on."""
    if name not in BACKENDS:
        raise ValueError(
            f"There is no backend {name!r}. Give use_backend or RNN_TEACH_BACKEND one of "
            f"{BACKENDS}."
        )
    if name == "jax" and importlib.util.find_spec("jax") is None:
        raise ImportError(
            "The JAX backend needs JAX, which is not installed. In a notebook, run\n"
            '    %pip install "jax>=0.10"\n'
            'or, in the folder that holds the project, pip install ".[jax]"'
        )
    _selected[:] = [importlib.import_module(f"rnn_teach.backend.{name}_backend").BACKEND]
    cast(_Switch, backend)._forget()
    xp._forget()
    keep_freed_memory()


def backend_name() -> str:
    """The name of the backend in use."""
    return backend.name
