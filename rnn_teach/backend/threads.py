"""How many threads NumPy's matrix products get.

Between two products, BLAS threads spin while they wait for each other. That is harmless on an idle
machine. Beside a second notebook or a busy browser it makes small products ten times slower, and
they gain little from threads anyway. So all but large jobs get one thread.
"""

from __future__ import annotations

import functools
import math
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rnn_teach.backend.structure import flatten

LARGE = 400_000_000
"""Multiplications in a forward pass. An LSTM of 256 units on 32 sequences of 40 steps has about
this many."""

_NO_CHANGE = nullcontext()


@functools.cache
def _pools() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _counts() -> list[int]:
    return [library.num_threads for library in _pools()]


def use_one_thread() -> None:
    """From now on, in the whole process. The library's large jobs still get all their threads."""
    Threads.for_large_jobs = Threads.for_large_jobs or _counts()
    _set([1] * len(_pools()))


def threads_for(arguments: tuple[Any, ...]) -> AbstractContextManager[None]:
    """A block for a call on a model and its data. Inside another such block, it changes nothing."""
    if Threads.open_blocks:
        return _NO_CHANGE
    weights, data = (
        [x for x in flatten(part)[0] if type(x) is np.ndarray]
        for part in (arguments[:1], arguments[1:])
    )
    # Every weight is used once at each step of each sequence.
    rows = (x.size if x.dtype.kind != "f" else math.prod(x.shape[:-1]) for x in data)
    return Threads(sum(x.size for x in weights) * max(rows, default=1))


class Threads:
    """A block with the threads that suit a job of so many multiplications.

    The setting belongs to the whole process, so the last block to end puts the first one back.
    """

    for_large_jobs: ClassVar[list[int] | None] = None
    """What the process had before `use_one_thread`. Without that, large jobs change nothing."""
    _lock = threading.Lock()
    open_blocks = 0
    _outside: list[int]

    def __init__(self, multiplications: int = 0) -> None:
        self.is_large = multiplications >= LARGE

    def __enter__(self) -> None:
        with self._lock:
            self._before = _counts()
            if not Threads.open_blocks:
                Threads._outside = self._before
            Threads.open_blocks += 1
            _set((Threads.for_large_jobs or self._before) if self.is_large else [1] * len(_pools()))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            Threads.open_blocks -= 1
            _set(self._before if Threads.open_blocks else Threads._outside)


def _set(counts: list[int]) -> None:
    for library, count in zip(_pools(), counts, strict=True):
        library.set_num_threads(count)
