"""Planting mistakes in a reference solution, by making small edits to a copy of its source."""

import __future__

import ast
import functools
import inspect
import itertools
import linecache
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, NamedTuple

from rnn_teach.coursework.errors import CourseworkError

Solution = Callable[..., Any]
Edit = tuple[str, str]
"""Some text of the right solution, and the wrong text that replaces it."""


class Mistake:
    """What to tell a learner who makes a mistake, and the edits that make it in the reference.

        Mistake("The state is used twice.", ("d_output + carry", "d_output"))

    Each right text must occur exactly once in the reference. To edit a function that the reference
    calls, from the same file, give its name as `inside`. A wrong text may have several lines, which
    are indented like the line that it starts on.
    """

    def __init__(self, advice: str, *edits: Edit, inside: str | None = None) -> None:
        if not edits or not all(isinstance(edit, tuple) and len(edit) == 2 for edit in edits):
            raise CourseworkError(
                f'After its advice, a Mistake needs pairs ("right text", "wrong text"), '
                f"but got {list(edits)}."
            )
        self.advice, self.edits, self.inside = advice, edits, inside


class CannotPlant(CourseworkError):
    """The edits do not fit the source, or do not fit together."""


def inherited(
    helper: str, mistakes: Mapping[str, Mistake], pointer: str = ""
) -> dict[str, Mistake]:
    """A helper's mistakes, for an exercise that calls it. `pointer` is added to their advice."""
    return {
        name: Mistake(
            f"{mistake.advice} {pointer}".strip(), *mistake.edits, inside=mistake.inside or helper
        )
        for name, mistake in mistakes.items()
    }


class Definition(NamedTuple):
    """A function or class at the top level of a file."""

    decorators: list[str]
    source: str
    uses: set[str]


@functools.cache
def definitions_in(file_text: str) -> dict[str, Definition]:
    lines = file_text.split("\n")
    return {
        node.name: Definition(
            decorators=[f"@{ast.unparse(decorator)}\n" for decorator in node.decorator_list],
            source="\n".join(lines[node.lineno - 1 : node.end_lineno]) + "\n",
            uses={name.id for name in ast.walk(node) if isinstance(name, ast.Name)},
        )
        for node in ast.parse(file_text).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }


def edited(source: str, edit: Edit) -> str:
    right, wrong = edit
    if (count := source.count(right)) != 1:
        raise CannotPlant(f"{right!r} must occur exactly once, but occurs {count} times")
    before, _, after = source.partition(right)
    line = source[before.rfind("\n") + 1 :]
    indent = line[: len(line) - len(line.lstrip(" "))]
    return before + wrong.replace("\n", "\n" + indent) + after


def label_of(module: str, name: str) -> str:
    """How the file name of planted code begins."""
    return f"<planted {module}.{name} "


def is_planted_from(code: CodeType, reference: Solution) -> bool:
    return code.co_filename.startswith(label_of(reference.__module__, reference.__name__))


class Planter:
    """Makes wrong copies of one reference. The reference and its file are never changed."""

    def __init__(self, reference: Solution) -> None:
        # A class does not know its file, but its methods do.
        members = [*vars(reference).values()] if isinstance(reference, type) else [reference]
        function = next(filter(inspect.isfunction, map(inspect.unwrap, members)), None)
        if function is None:
            raise CannotPlant("it has no code of its own to edit")
        file_name = function.__code__.co_filename
        linecache.checkcache(file_name)  # its author may have changed it since it was last read
        self._definitions = definitions_in("".join(linecache.getlines(file_name)))
        self._name, self._globals = reference.__qualname__, function.__globals__
        self._flags = function.__code__.co_flags & __future__.annotations.compiler_flag
        if self._name not in self._definitions:
            raise CannotPlant("only a function or class at the top level of a file can be edited")

    def plant(self, mistakes: list[Mistake]) -> Solution:
        """The reference with all the mistakes, made in the first order in which the edits fit."""
        for order in itertools.permutations(mistakes):
            try:
                return self._define(self._edited_sources(order))
            except CannotPlant as error:
                problem = error
        raise problem

    def _edited_sources(self, mistakes: tuple[Mistake, ...]) -> dict[str, str]:
        sources = {name: self._definitions[name].source for name in self._used_by(self._name)}
        changed = {}
        for mistake in mistakes:
            name = mistake.inside or self._name
            if name not in sources:
                raise CannotPlant(f"it uses no function or class {name!r} from its own file")
            changed[name] = sources[name] = functools.reduce(edited, mistake.edits, sources[name])
        # Whatever uses an edited definition is defined again too, or it would use the right one.
        return {name: text for name, text in sources.items() if self._used_by(name) & set(changed)}

    def _used_by(self, name: str) -> set[str]:
        """A definition's own name, and those of all the others that it leads to."""
        found, waiting = set(), {name}
        while waiting:
            found.add(name := waiting.pop())
            waiting |= (self._definitions[name].uses & self._definitions.keys()) - found
        return found

    def _define(self, sources: dict[str, str]) -> Solution:
        namespace = dict(self._globals)
        for name in filter(sources.__contains__, self._definitions):
            decorators = self._definitions[name].decorators
            if hasattr(self._globals.get(name), "reference"):
                decorators = decorators[1:]  # the first is @exercise(...)
            text = "".join(decorators) + sources[name]
            file_name = f"{label_of(namespace['__name__'], name)}{hash(text):x}>"
            try:
                code = compile(text, file_name, "exec", self._flags)
            except SyntaxError as error:
                raise CannotPlant(f"the edited code is not valid Python ({error.msg})") from None
            # Tracebacks and `inspect.getsource` look for the source here.
            linecache.cache[file_name] = len(text), None, text.splitlines(keepends=True), file_name
            exec(code, namespace)
        return namespace[self._name]
