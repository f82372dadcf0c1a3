"""Python's values that JSON lacks, each as a name and a piece of text."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

# By the name in a file: the type, how to write a value, and how to read it.
_TYPES: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "complex": (complex, repr, complex),
    "Decimal": (Decimal, str, Decimal),
    "Path": (type(Path()), Path.as_posix, Path),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "datetime64": (np.datetime64, str, np.datetime64),
    "bool": (np.bool_, str, lambda text: np.bool_(text == "True")),
}
_TYPES |= {
    dtype.name: (dtype.type, lambda number: repr(number.item()), dtype.type)
    for dtype in map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
}


def as_text(value: Any) -> dict[str, str] | None:
    if isinstance(value, np.integer):  # NumPy has two names for some sizes
        value = np.dtype(value.dtype.name).type(value)
    for name, (kind, write, _) in _TYPES.items():
        if type(value) is kind:
            return {"type": name, "text": write(value)}
    return None


def from_text(name: str, text: str) -> Any:
    return _TYPES[name][2](text)
