"""Watching code run, as a debugger does: each statement, the arrays it read, the arrays it made."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from types import CodeType, FrameType
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.authorship import author_of_file
from rnn_teach.backend import backend
from rnn_teach.backend.structure import is_float

MAX_STATEMENTS = 60
"""Of one call. Any more still run, but are not recorded."""

Arrays = dict[str, np.ndarray]
Recordable = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return


@dataclass(frozen=True)
class Source:
    """Some lines of a file or a notebook cell, counted from 1."""

    file: str
    function: str
    text: list[str] = field(repr=False)
    lines: range

    @property
    def code(self) -> str:
        return "".join(self.text[number - 1] for number in self.lines).strip()

    @property
    def is_users(self) -> bool:
        return author_of_file(self.file) == "user"

    @property
    def comment(self) -> str:
        """What the author wrote at the end of these lines, or else just above them."""
        if not self.lines:
            return ""
        if beside := self.text[self.lines[-1] - 1].partition("  # ")[2]:
            return beside.strip()
        above = (line.strip() for line in reversed(self.text[: self.lines[0] - 1]))
        block = list(takewhile(lambda line: line.startswith("# "), above))
        return " ".join(line[2:] for line in reversed(block))


@dataclass(frozen=True, eq=False)
class Statement:
    source: Source
    expression: str
    operands: Arrays
    results: Arrays
    """A returned value has no name, so its key is "", or its path within a tree."""
    made: tuple[Any, ...] = field(default=(), repr=False)
    """The resulting objects themselves. `results` holds copies, since `+=` may change these."""
    is_relay: bool = False
    """It made no array of its own, and only gave a name to one from an earlier statement."""

    def gave(self, array: Any) -> bool:
        return any(array is made for made in self.made)


def calling_line() -> Source:
    """The line that called the function which calls this."""
    frame = sys._getframe(2)
    return source_at(frame.f_code, range(frame.f_lineno, frame.f_lineno + 1))


def source_at(code: CodeType, lines: range) -> Source:
    return Source(code.co_filename, code.co_qualname, linecache.getlines(code.co_filename), lines)


def record(
    call: Callable[[], Any], is_watched: Callable[[CodeType], bool]
) -> tuple[Any, list[Statement]]:
    """The result of `call()`, and the statements that made float arrays on the way, in order.

    `is_watched(code)` says which functions to look inside.
    """
    statements: list[Statement] = []

    def on_call(frame: FrameType, *_: Any) -> Any:
        if frame.f_code.co_name.isidentifier() and is_watched(frame.f_code):
            return _Watcher(frame, statements)
        return None

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        return call(), statements[:MAX_STATEMENTS]
    finally:
        sys.settrace(before)


class _Watcher:
    """Follows one call. A statement is over when the next begins, or the function returns."""

    def __init__(self, frame: FrameType, statements: list[Statement]) -> None:
        self.text = linecache.getlines(frame.f_code.co_filename)
        self.by_line, self.statements = _statements_by_line("".join(self.text)), statements
        self.running: Recordable | None = None
        self.read: dict[str, tuple[Any, Arrays]] = {}

    def __call__(self, frame: FrameType, event: str, returned: Any) -> _Watcher | None:
        if len(self.statements) >= MAX_STATEMENTS:
            return None
        node = self.by_line.get(frame.f_lineno) if event == "line" else None
        if node is not self.running:
            if self.running and event != "exception":
                self.statements += self.finished(self.running, frame, returned)
            self.running = node
            if node:
                found = _references(_expression(node), frame)
                self.read = {
                    name: (value, named_arrays(name, value))
                    for name, value in found
                    if name != "self"
                }
        return self

    def finished(self, node: Recordable, frame: FrameType, returned: Any) -> Iterator[Statement]:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        source = source_at(frame.f_code, lines)
        expression = _expression(node)
        if isinstance(node, ast.Return):
            outcomes = [(part, {"": value}) for part, value in _unpacked(expression, returned)]
        else:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            outcomes = [(e, dict(_references(t, frame))) for t, e in _paired(target, expression)]

        old = [value for value, _ in self.read.values()] + [s.made for s in self.statements]
        old_ids = set(map(id, tree.leaves(old)))
        for part, values in outcomes:
            made = tuple(filter(is_float, tree.leaves(list(values.values()))))
            # Packing and unpacking make nothing new. But `a = b` may be where a term was forgotten.
            is_packing = isinstance(part, ast.Tuple | ast.List | ast.Call)
            always = len(values) == 1 and "" not in values and not is_packing
            results = {k: v for name in values for k, v in named_arrays(name, values[name]).items()}
            is_relay = old_ids.issuperset(map(id, made))
            if results and (always or not is_relay):
                read = [self.read[name][1] for name in _spellings(part) if name in self.read]
                operands = {name: array for copies in read for name, array in copies.items()}
                yield Statement(source, ast.unparse(part), operands, results, made, is_relay)


@functools.lru_cache(maxsize=32)
def _statements_by_line(text: str) -> dict[int, Recordable]:
    return {
        line: node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, Recordable) and node.value
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }


def _expression(node: Recordable) -> Any:
    if isinstance(node, ast.AugAssign):
        return ast.BinOp(node.target, node.op, node.value)
    return node.value


def _is_reference(node: ast.AST) -> bool:
    """Whether it is like `state.hidden` or `gates[0]`, and so can be looked up harmlessly."""
    calls = any(isinstance(inner, ast.Call | ast.NamedExpr) for inner in ast.walk(node))
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not calls


def _references(node: ast.AST, frame: FrameType) -> Iterator[tuple[str, Any]]:
    """What an expression names, from left to right, with the present value of each."""
    if _is_reference(node):
        name = ast.unparse(node)
        try:
            value = eval(name, frame.f_globals, frame.f_locals)
        except Exception:  # not assigned yet, or in a branch that is not taken
            return
        if not inspect.isroutine(value):
            yield name, value
        elif isinstance(node, ast.Attribute):  # the `x` of `x.sum(0)`
            yield from (pair for pair in _references(node.value, frame) if is_float(pair[1]))
        return
    children = list(ast.iter_child_nodes(node))
    for child in children[::-1] if isinstance(node, ast.IfExp) else children:
        yield from _references(child, frame)


def _spellings(node: ast.AST) -> list[str]:
    """The text of every reference within an expression, from left to right."""
    references: list[Any] = list(filter(_is_reference, ast.walk(node)))
    return list(map(ast.unparse, sorted(references, key=lambda n: (n.lineno, n.col_offset))))


def _paired(target: Any, expression: Any) -> list[tuple[Any, Any]]:
    """`a, b = c, d` is two assignments."""
    are_tuples = isinstance(target, ast.Tuple) and isinstance(expression, ast.Tuple)
    if are_tuples and len(target.elts) == len(expression.elts):
        return list(zip(target.elts, expression.elts, strict=True))
    return [(target, expression)]


def _unpacked(node: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """Each value of `return a, State(b, c)` with the expression that gave it."""
    is_record = isinstance(node, ast.Call) and hasattr(value, "_fields")
    parts = node.args if is_record else node.elts if isinstance(node, ast.Tuple) else []
    if parts and isinstance(value, tuple) and len(parts) == len(value):
        for pair in zip(parts, value, strict=True):
            yield from _unpacked(*pair)
    else:
        yield node, value


def named_arrays(name: str, value: Any) -> Arrays:
    """Copies of the float arrays in a value, by name. A list of like arrays counts as one."""
    found = {
        joined(name, path): np.array(known)
        for path, leaf in tree.named_leaves(value).items()
        if is_float(leaf) and (known := backend.concrete(leaf)) is not None
    }
    if name and type(value) is list and len({array.shape for array in found.values()}) == 1:
        return {name: np.stack(list(found.values()))}
    return found


def joined(name: str, path: str) -> str:
    return f"{name}.{path}" if name and path[:1] not in ("", "[") else name + path
