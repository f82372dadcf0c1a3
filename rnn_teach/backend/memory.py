"""Arrays that the library keeps, and the memory that they come from."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

# By the id of an array: a weak reference to it, and one to its latest copy.
_copies: dict[int, tuple[weakref.ref[np.ndarray], weakref.ref[np.ndarray]]] = {}


def can_change(value: Any) -> bool:
    """Whether `value` is an array whose numbers someone could still overwrite."""
    if not isinstance(value, np.ndarray):
        return False
    return value.flags.writeable or (value.base is not None and can_change(value.base))


def kept(value: Any) -> Any:
    """`value` as it is now, whatever is written into it later.

    An array that is kept many times, such as a constant in a loop, is copied only once.
    """
    if not can_change(value):
        return value
    number = id(value)
    copy = _copies[number][1]() if number in _copies else None
    if copy is None or not is_same(copy, value):
        copy = read_only(np.array(value))
        _copies[number] = weakref.ref(value, lambda _: _copies.pop(number, 0)), weakref.ref(copy)
    return copy


def own_copy(value: Any) -> Any:
    """A copy that its receiver may overwrite. Only NumPy's arrays can be, so others stay."""
    return value.copy() if isinstance(value, np.ndarray) else value


def read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


def is_same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def keep_freed_memory() -> None:
    """Have `malloc` reuse the large arrays of one training step for the next.

    On Linux it gives each large block back to the operating system, which charges for every fresh
    page. That can cost as much as the arithmetic. Once a block has been freed, though, `malloc`
    keeps blocks up to that size, with a limit of 32 MiB.
    """
    np.empty(32 * 2**20 - 2**16, np.uint8)
