"""A model as JSON and named arrays. `docs/saving.md` specifies the format."""

from __future__ import annotations

from collections import OrderedDict, deque
from dataclasses import is_dataclass
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.value import Value
from rnn_teach.backend import backend
from rnn_teach.backend.structure import is_float
from rnn_teach.storage.catalogue import KIND_NAMES, KINDS, functions
from rnn_teach.storage.plain_values import as_text
from rnn_teach.training.results import FitResult

Arrays = dict[str, np.ndarray]


def describe(value: Any, arrays: Arrays, path: str = "", is_setting: bool = False) -> Any:
    """`value` as JSON's kinds of data. Its arrays go into `arrays`, named by their key paths."""
    if isinstance(value, np.str_):
        value = str(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if (text := as_text(value)) is not None:
        return text
    if isinstance(value, np.ndarray | np.generic) or backend.is_array(value):
        return {"array": _put(value, arrays, path or "array")}
    if isinstance(value, FitResult):
        raise TypeError(
            "Save the trained model, not the whole result: rt.save(result.model, path)."
        )
    if type(value) in (tuple, list):
        items = [describe(item, arrays, f"{path}[{i}]", is_setting) for i, item in enumerate(value)]
        return {type(value).__name__: items}
    if type(value) in (set, frozenset):
        return {type(value).__name__: sorted((describe(item, arrays) for item in value), key=str)}
    if isinstance(value, dict):
        items = [describe(value[key], arrays, f"{path}[{key!r}]", is_setting) for key in value]
        pairs = list(zip([describe(key, arrays) for key in value], items, strict=True))
        return {"dict": pairs} | ({"ordered": True} if isinstance(value, OrderedDict) else {})
    if (fields := fields_of(value)) is not None:
        kind = KIND_NAMES.get(type(value))
        may_be_code = kind is None or isinstance(value, Value)  # a token or a state is only data
        return {
            "kind" if kind else "class": kind or name_of(value),
            "fields": {
                name: describe(field, arrays, f"{path}.{name}".removeprefix("."), may_be_code)
                for name, field in fields.items()
            },
            "fixed": _fixed_fields(value),
        }
    if not is_setting:
        raise TypeError(
            f"Expected a model, or a dict, list or tuple that holds one, not {value!r}."
        )
    if _is_data(value):
        raise TypeError(
            f"Cannot save {path}: what a {type(value).__name__} holds would be lost. Keep it in "
            "arrays, or in a list, tuple or dict."
        )
    return {"function" if name_of(value) in functions() else "code": name_of(value)}


def fields_of(value: Any) -> dict[str, Any] | None:
    """The parts that are saved of an object, or None if only its name is."""
    if type(value) in KIND_NAMES:
        return {
            name: getattr(value, name) for name in KINDS[KIND_NAMES[type(value)]].fields.split()
        }
    if isinstance(value, Value):
        return value._fields()
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "__name__") or isinstance(value, Enum) or _is_data(value):
        return None
    attributes = _attributes(value)
    is_plain = all(
        type(x) in (bool, int, float, str) or as_text(x) for x in tree.leaves(attributes)
    )
    if attributes and (is_dataclass(value) or is_plain or _holds_arrays(attributes)):
        return attributes
    return None


def _attributes(value: Any) -> dict[str, Any]:
    state = object.__getstate__(value)  # None, the `__dict__`, or a pair of that and the slots
    return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}  # type: ignore[return-value]


def _holds_arrays(attributes: Any, depth: int = 3) -> bool:
    """It looks only so deep, since objects such as loggers refer to each other in circles."""
    return depth > 0 and any(
        backend.is_array(leaf)
        or (not hasattr(leaf, "__name__") and _holds_arrays(_attributes(leaf), depth - 1))
        for leaf in tree.leaves(attributes)
    )


def _is_data(value: Any) -> bool:
    """Whether it is a container with no attribute for its items, such as a deque or a table."""
    if isinstance(value, type | Enum | range) or is_dataclass(value):
        return False
    return isinstance(value, deque | list | tuple | set | str | bytearray) or hasattr(
        value, "__array__"
    )


def name_of(value: Any) -> str:
    """Names and not identities, since running a notebook's cell again makes a new class."""
    if type(value) in KIND_NAMES:
        return f"rt.{KIND_NAMES[type(value)]}"
    if isinstance(value, Value):
        return type(value).__name__
    if isinstance(value, Enum | slice | range | complex):
        return repr(value)
    if isinstance(value, partial):
        arguments = (*enumerate(value.args), *sorted(value.keywords.items()))
        plain = {name: x for name, x in arguments if type(x) in (bool, int, float, str)}
        return f"{name_of(value.func)} with {plain}"
    known = (name for name, function in functions().items() if function is value)
    return next(known, getattr(value, "__name__", type(value).__name__))


def _fixed_fields(value: Any) -> list[str]:
    settings = value._frozen_layout().settings if isinstance(value, Value) else {}
    return [
        name
        for name, setting in settings.items()
        if any(backend.is_array(leaf) and is_float(leaf) for leaf in tree.leaves(setting))
    ]


def _put(array: Any, arrays: Arrays, name: str) -> str:
    if np.ma.is_masked(array):
        raise TypeError(f"Cannot save {name}: its mask would be lost. Call filled(np.nan) on it.")
    known = (
        np.asarray(array) if isinstance(array, np.ndarray | np.generic) else backend.concrete(array)
    )
    if known is None or known.dtype.kind not in "biuf" or known.dtype.itemsize > 8:
        raise TypeError(
            f"Only real numbers of up to 64 bits can be saved, and {name} is {array!r:.80}."
        )
    while name in arrays or name == "__metadata__":  # safetensors keeps that name for itself
        name += "'"
    # safetensors writes memory as it lies.
    arrays[name] = np.asarray(known, known.dtype.newbyteorder("="), order="C")
    return name
