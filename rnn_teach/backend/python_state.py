"""The Python values that some code can read, and whether they have changed since.

Compiled code holds every such value as a constant: a global, a variable of a closure, a helper
function, a random draw. It may be used again only while all of them stay the same.
"""

from __future__ import annotations

import argparse
import dis
import functools
import inspect
import operator
import os
import pickle
import random
import re
import sys
import threading
import time
from collections import ChainMap, UserDict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import (
    BuiltinMethodType,
    CodeType,
    FrameType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from rnn_teach.authorship import author_of, author_of_file
from rnn_teach.backend import backend, xp
from rnn_teach.backend.memory import can_change, is_same
from rnn_teach.backend.structure import is_node

Names = frozenset[str]

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic)
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_HOLDERS = (SimpleNamespace, argparse.Namespace, ChainMap, UserDict)
# Watching for new seeds is slow, so it is done only for code with one of these in a name.
_SOURCES_OF_CHANCE = re.compile(
    "(?i)rand|rng|seed|secrets|uuid|time|counter|monotonic|glorot|orthog"
)
_CLOCKS = (time.time, time.time_ns, time.monotonic, time.perf_counter)


class Snapshot:
    """All that `roots` can reach, as it is now. The objects in `skipped` are not looked at."""

    def __init__(self, roots: Iterable[Any], skipped: Iterable[Any] = ()) -> None:
        self.arrays: list[Any] = []
        self.layers: list[Any] = []
        self._holders: list[Any] = []  # Each `holder[key]` has its entry in `_values`.
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._sized: list[Any] = []
        self._generators: list[Any] = []
        self._tables: list[Any] = []  # Other packages' arrays, such as pandas's and PyTorch's.
        self._may_make_seeds = self._has_iterator = self._calls_next = False
        self._seen = {id(thing): thing for thing in (backend, xp, *skipped)}
        self._waiting = deque(roots)
        while self._waiting:
            thing = self._waiting.popleft()
            if not isinstance(thing, _PLAIN) and id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                self._look_inside(thing)
        self._seen.clear()
        self._sizes = list(map(len, self._sized))

    def keep_contents(self) -> Snapshot:
        """Copy the arrays that could be overwritten, which `has_changed` needs."""
        self._copies = [(array, array.copy()) for array in self.arrays if can_change(array)]
        self._table_contents = list(map(_contents, self._tables))
        self.arrays, self.layers = [], []
        return self

    def may_advance_an_iterator(self) -> bool:
        return self._has_iterator and self._calls_next

    def has_changed(self) -> bool:
        try:
            now = list(map(operator.getitem, self._holders, self._keys))
        except (LookupError, ValueError):
            return True
        is_rebound = not all(map(operator.is_, now, self._values))
        return (
            (is_rebound and not all(map(_is_equal, now, self._values)))
            or self._sizes != list(map(len, self._sized))
            or not all(is_same(*pair) for pair in self._copies)
            or self._table_contents != list(map(_contents, self._tables))
        )

    @contextmanager
    def noting_draws(self) -> Iterator[list[bool]]:
        """Yields a list, which is empty afterwards unless the block made a random draw.

        The draws are taken back, so that the code can run again as if for the first time.
        """
        generators = [*self._generators, random, np.random]
        if "torch" in sys.modules and sys.modules["torch"] is not None:
            generators.append(sys.modules["torch"].default_generator)
        before = list(map(_state_of, generators))
        drew: list[bool] = []

        is_outermost, seeds = self._may_make_seeds and sys.getprofile() is None, _local.seeds
        if is_outermost:
            sys.setprofile(_count_seeds)
        try:
            yield drew
        finally:
            if is_outermost:
                sys.setprofile(None)
            drew += [True] * (_local.seeds > seeds)
            for generator, state in zip(generators, before, strict=True):
                if _as_bytes(_state_of(generator)) != _as_bytes(state):
                    _set_state(generator, state)
                    drew.append(True)

    def _watch(self, holder: Any, keys: Iterable[Any]) -> None:
        for key in keys:
            with suppress(LookupError, ValueError):  # It is a built-in, or has no value yet.
                self._values.append(holder[key])
                self._holders.append(holder)
                self._keys.append(key)
                self._waiting.append(holder[key])

    def _look_inside(self, thing: Any) -> None:
        if inspect.isroutine(thing) and "." not in (name := getattr(thing, "__qualname__", ".")):
            self._may_make_seeds |= bool(_SOURCES_OF_CHANCE.search(name))
        if backend.is_array(thing):
            self.arrays.append(thing)
        elif isinstance(thing, _GENERATORS):
            self._generators += [thing] * (not isinstance(thing, random.SystemRandom))
        elif isinstance(thing, dict | list | deque):
            self._sized.append(thing)
            self._watch(thing, list(thing) if isinstance(thing, dict) else range(len(thing)))
            if author_of(type(thing)) == "user":
                self._look_in_object(thing)
        elif isinstance(thing, tuple | set | frozenset):
            self._sized += [thing] * isinstance(thing, set)
            self._waiting += thing
        elif isinstance(thing, FunctionType):
            self._look_in_function(thing)
        elif isinstance(thing, MethodType):
            self._waiting += thing.__func__, thing.__self__
        elif isinstance(thing, BuiltinMethodType):
            self._waiting.append(thing.__self__)
        elif isinstance(thing, functools.partial):
            self._waiting += thing.func, thing.args, thing.keywords
        elif isinstance(thing, property):
            self._waiting.append(thing.fget)
        elif isinstance(thing, staticmethod | classmethod):
            self._waiting.append(thing.__func__)
        elif isinstance(thing, type):
            self._look_in_class(thing)
        elif not isinstance(thing, ModuleType):
            self._has_iterator |= isinstance(thing, Iterator)
            self._look_in_object(thing)

    def _look_in_function(self, function: FunctionType) -> None:
        author = author_of(function)
        if author == "package":  # It may be a decorator around a function of the user's.
            self._waiting.append(getattr(function, "__wrapped__", None))
            return
        if author == "library":
            for value in _enclosed(function):
                self._pass_through(value)
        else:
            for cell in function.__closure__ or ():
                self._watch(_Attributes(cell), ["cell_contents"])
            self._waiting += function.__defaults__, function.__kwdefaults__, vars(function)
            self._watch(_Attributes(function), ["__code__"])
            global_names, attribute_names = _names_in(function.__code__)
            self._may_make_seeds |= any(map(_SOURCES_OF_CHANCE.search, attribute_names))
            self._look_up(function.__globals__, global_names, attribute_names, set())
            self._calls_next |= "next" in global_names
            # A module may also be imported inside the function, or inside one around it.
            for module in [*map(sys.modules.get, attribute_names), *_enclosed(function)]:
                if isinstance(module, ModuleType) and author_of(module) == "user":
                    self._look_up(vars(module), attribute_names, attribute_names, {module})

    def _pass_through(self, thing: Any) -> None:
        """The library's own working data may change freely. It matters only for what it holds."""
        if isinstance(thing, _PLAIN) or id(thing) in self._seen:
            return
        if isinstance(thing, dict | list | tuple):
            parts = thing.values() if isinstance(thing, dict) else thing
        elif not is_node(thing) and author_of(type(thing)) == "library":
            parts = getattr(thing, "__dict__", {}).values()
        else:
            self._waiting.append(thing)
            return
        self._seen[id(thing)] = thing
        for part in parts:
            self._pass_through(part)

    def _look_up(
        self, namespace: dict[str, Any], names: Names, attributes: Names, done: Any
    ) -> None:
        """`config.rate` reads a global, and then an attribute if `config` is a user's module."""
        self._watch(namespace, names & namespace.keys())
        for module in map(namespace.get, names):
            if (
                isinstance(module, ModuleType)
                and module not in done
                and author_of(module) == "user"
            ):
                self._look_up(vars(module), attributes, attributes, done | {module})

    def _look_in_class(self, kind: type) -> None:
        if author_of(kind) != "package":
            self._waiting += kind.__bases__
            names = [name for name in vars(kind) if name not in _NOT_RUN_AGAIN]
            if author_of(kind) == "library":  # A method may be replaced, to try something out.
                names = [name for name in names if name[0] != "_" or name == "__call__"]
                names = [name for name in names if isinstance(vars(kind)[name], FunctionType)]
            self._watch(vars(kind), names)

    def _look_in_object(self, thing: Any) -> None:
        kind, attributes = type(thing), getattr(thing, "__dict__", {})
        self._waiting.append(kind)
        if is_node(thing):  # A layer's attributes never change, though what they hold may.
            self.layers.append(thing)
            self._waiting += attributes.values()
        elif author_of(kind) != "package" or isinstance(thing, _HOLDERS):
            if author_of(kind) != "library":  # A new attribute may hide one of its class's.
                self._sized.append(attributes)
            ignored = getattr(kind, "_NOT_READ_WHEN_COMPILED", ())
            self._watch(attributes, [name for name in attributes if name not in ignored])
            self._watch(_Attributes(thing), set(getattr(kind, "__slots__", ())) - {"__dict__"})
        elif hasattr(kind, "__array__") and hasattr(kind, "tolist"):
            self._tables.append(thing)
        else:  # Such as a slider. Its numbers matter, but not its machinery.
            for holder in (attributes, *(x for x in attributes.values() if type(x) is dict)):
                self._watch(holder, [key for key in list(holder) if _is_data(holder[key])])


class _Counts(threading.local):
    seeds = 0


_local = _Counts()


def _count_seeds(frame: FrameType, event: str, called: Any) -> None:
    """A generator that is made without a seed gets one from the operating system, or a clock."""
    if event == "c_call" and (
        called is os.urandom
        or (called in _CLOCKS and author_of_file(frame.f_code.co_filename) == "user")
    ):
        _local.seeds += 1


_NOT_RUN_AGAIN = {"__init__", "__dict__", "__weakref__", "__annotations__", "__slotnames__"}


class _Attributes:
    """An object's attributes, looked up as a dict's items are."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, name: str) -> Any:
        return getattr(self.owner, name, None)


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[Names, Names]:
    """The globals that some code reads, and every name in it, with those of inner functions."""
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    read = frozenset(op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    return read.union(*[n for n, _ in inner]), frozenset(code.co_names).union(
        *[n for _, n in inner]
    )


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents


def _contents(table: Any) -> bytes:
    return pickle.dumps(table.tolist())


def _is_data(value: Any) -> bool:
    return isinstance(value, (*_PLAIN, *_GENERATORS, FunctionType)) or backend.is_array(value)


def _is_equal(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, _PLAIN) and bool(a == b))


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if hasattr(generator, "setstate") else generator.set_state)(state)


def _as_bytes(state: Any) -> bytes:
    return pickle.dumps(state.numpy() if hasattr(state, "numpy") else state)
