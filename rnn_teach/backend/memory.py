"""Arrays that the library keeps, and the memory that they come from."""

from __future__ import annotations

import ctypes
import platform
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_C_LIBRARY = (
    ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4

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


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """A copy, row by row, that starts on a cache line. Small products read it a fifth faster."""
    block = np.empty(array.nbytes + 64, np.uint8)
    start = -block.ctypes.data % 64
    copy = block[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def is_same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


def keep_freed_memory() -> None:
    """Have `malloc` reuse the large arrays of one training step for the next.

    On Linux it gives large blocks back to the operating system at once, and each fresh page then
    has to be cleared. That can cost as much as the arithmetic.
    """
    _set_malloc_option(_M_MMAP_THRESHOLD, 32 * 2**20)  # Blocks up to this size are reused.
    _set_malloc_option(_M_TRIM_THRESHOLD, 512 * 2**20)  # So much free memory may be kept for that.


@contextmanager
def reusing_the_largest_blocks() -> Iterator[None]:
    """A block in which arrays of any size are reused. JAX takes a step's memory in one piece."""
    _set_malloc_option(_M_MMAP_MAX, 0)
    try:
        yield
    finally:
        _set_malloc_option(_M_MMAP_MAX, 65536)  # This is its usual value.


def _set_malloc_option(option: int, value: int) -> None:
    if _C_LIBRARY:
        _C_LIBRARY.mallopt(option, value)
