"""What a running layer knows without being passed it. Each thread has its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

inside_layer = ContextVar("inside a layer", default=False)
"""Whether an outer layer has already been handed to the backend, to be compiled or differentiated
as a whole. The layers inside it then only have to compute."""

uses_pullbacks = ContextVar("hand-written pullbacks", default=True)

tap_listener: ContextVar[Callable[[str, Any], Any] | None] = ContextVar("listener", default=None)


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """A block in which one of these variables has another value."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@dataclass
class Noise:
    """A stream of random draws. Each has its own key: the first key, plus the draws before it."""

    first_key: Any
    draws: int = 0

    @property
    def key(self) -> Any:
        return self.first_key + np.array([0, self.draws], np.uint32)


noise: ContextVar[Noise | None] = ContextVar("noise", default=None)


def noise_key() -> Any:
    """The key of the next draw, or None outside training."""
    stream = noise.get()
    return None if stream is None else stream.key


def noise_draws() -> int:
    stream = noise.get()
    return 0 if stream is None else stream.draws


def set_noise_draws(draws: int) -> None:
    if (stream := noise.get()) is not None:
        stream.draws = draws


def drawing_from(key: Any) -> AbstractContextManager[None]:
    """A block whose draws start at `key`. With None, noise is off."""
    return setting(noise, None if key is None else Noise(key))
