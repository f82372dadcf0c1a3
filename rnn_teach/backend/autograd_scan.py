"""Loops through time on the default backend: Python's `for`, with the results stacked."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from rnn_teach.backend.autograd_numpy import stack
from rnn_teach.backend.structure import flatten, map_leaves

Function = Callable[..., Any]


class _Tape(list[Any]):
    """One note for each step of a loop. Being a subclass, it is a leaf and not a tree."""


def scan(step: Function, carry: Any, xs: Any, reverse: bool = False) -> tuple[Any, Any]:
    length = len(flatten(xs)[0][0])
    times, ys = range(length)[:: -1 if reverse else 1], list[Any]()
    for t, x in zip(times, _steps(xs, times), strict=False):
        carry, y = step(carry, x)
        if t == times.start:
            leaves, form = flatten(y)
            ys = [_room_for(leaf, length) for leaf in leaves]
        if type(y) is np.ndarray:  # This is the usual case.
            ys[0][t] = y
            continue
        for i, leaf in enumerate(form.flatten_up_to(y)):
            if type(leaf) is not np.ndarray and type(ys[i]) is np.ndarray:
                ys[i] = list(ys[i])  # An array cannot hold what autograd has begun to trace.
            ys[i][t] = leaf
    return carry, form.unflatten([stack(y) if type(y) is list else y for y in ys])


def scan_with_tape(step: Function, carry: Any, xs: Any) -> tuple[Any, Any, Any]:
    times, ys, tape = range(len(flatten(xs)[0][0])), [], _Tape()
    for x, _ in zip(_steps(xs, times), times, strict=False):
        carry, y, note = step(carry, x)
        ys.append(y)
        tape.append(note)
    return carry, _stacked(ys), tape


def _steps(xs: Any, times: range) -> Iterable[Any]:
    """A tree of sequences as a sequence of trees."""
    if type(xs) is tuple and xs:  # This is the usual case, and it runs at the speed of zip.
        return zip(*[_steps(part, times) for part in xs], strict=False)
    if type(xs) in (np.ndarray, _Tape):
        return xs[:: times.step]
    leaves, structure = flatten(xs)
    if not leaves:
        return repeat(xs)
    columns = [map(leaf.__getitem__, times) for leaf in leaves]
    return map(structure.unflatten, zip(*columns, strict=True))


def _room_for(y: Any, length: int) -> Any:
    """Each step's array goes straight into its place, while it is still in the cache."""
    return np.empty((length, *y.shape), y.dtype) if type(y) is np.ndarray else [None] * length


def _stacked(ys: Any) -> Any:
    return stack(ys) if type(ys[0]) is np.ndarray else map_leaves(lambda *y: stack(y), *ys)
