"""The reference standing in for a learner's solution, and working out whose code would run."""

import contextlib
import dis
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from rnn_teach.authorship import author_of

Solution = Callable[..., Any]

called: set[str] = set()
"""The exercises whose stand-ins have run since this was last cleared."""


def stand_in(reference: Solution, solution: Solution) -> Solution:
    """The reference, holding on to the solution whose name it takes in the notebook."""
    if isinstance(reference, type):
        return type(reference.__name__, (reference,), {"stands_in_for": solution})

    @functools.wraps(reference)
    def standing_in(*arguments: Any, **keywords: Any) -> Any:
        called.add(reference.__name__)
        return reference(*arguments, **keywords)

    vars(standing_in)["stands_in_for"] = solution
    return standing_in


@contextlib.contextmanager
def unnoticed() -> Iterator[None]:
    """Stand-ins that only help to check an answer have no part in the cell's results."""
    before = set(called)
    try:
        yield
    finally:
        called.intersection_update(before)


def learners_own(solution: Solution) -> Solution:
    """The solution itself, or the one that it stands in for."""
    return getattr(solution, "__dict__", {}).get("stands_in_for", solution)


class Use(NamedTuple):
    """A global name that some code reads, and where it looks for it."""

    name: str
    namespace: dict[str, Any]

    @property
    def value(self) -> Any:
        return self.namespace.get(self.name)


def globals_used(code: Any) -> list[Use]:
    """What a function or class reads, also through its inner functions and the user's helpers."""
    uses, seen, waiting = [], set(), functions_of(code)
    while waiting:
        if (function := waiting.pop()) not in seen:
            seen.add(function)
            for name in global_names(function.__code__):
                uses.append(Use(name, function.__globals__))
                waiting += functions_of(uses[-1].value)
    return uses


def functions_of(value: Any) -> list[FunctionType]:
    """The user's functions that make up a function or a class. A stand-in has none."""
    kinds = value.__mro__ if isinstance(value, type) else ()
    members = [value, *(member for kind in kinds for member in vars(kind).values())]
    functions = [inspect.unwrap(member) for member in members if callable(member)]
    return [f for f in functions if isinstance(f, FunctionType) and author_of(f) == "user"]


def global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)


@contextlib.contextmanager
def calling(solution: Solution, replacements: Mapping[str, Solution]) -> Iterator[None]:
    """For a while, the solution and its helpers find these functions under these names."""
    uses = [use for use in globals_used(solution) if use.name in replacements]
    before = [(use, use.value) for use in uses if use.name in use.namespace]
    try:
        for use, _ in before:
            use.namespace[use.name] = replacements[use.name]
        yield
    finally:
        for use, value in before:
            use.namespace[use.name] = value
