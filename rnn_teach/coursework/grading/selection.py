"""Choosing which of a notebook's code to run.

Running whole lessons would take a class an hour. So the first run has only what the answers
visibly depend on. That can miss something, such as a call that sets a global variable. So an
exercise that does not pass gets a second run, of everything that the student wrote. If it still
fails, though the saved notebook shows it as passed, a third run has every cell just as it is.
"""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from nbformat import NotebookNode

from rnn_teach.coursework.grading.statements import EVERYTHING, Statement, parse
from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.copies import digest

USE = re.compile(r"[\w(), ]+ = .*\.use\b")
SHOWS = re.compile(r"(plt|rnn_widgets|lesson)\.")
DEFINITION = ast.FunctionDef | ast.ClassDef
IMPORT = ast.Import | ast.ImportFrom


@dataclass(frozen=True, eq=False)
class Line:
    """A statement at its place in a notebook."""

    statement: Statement
    cell: int
    is_own: bool  # written or changed by the student


@dataclass(frozen=True)
class Step:
    code: str = ""
    record: tuple[str, ...] = ()  # the exercises to try once the code has run


class Selection:
    def __init__(
        self, notebook: NotebookNode, exercises: Collection[str], handed_out: Collection[str]
    ) -> None:
        """`handed_out` has the code of each statement in the handout."""
        self._cells, self._exercises = code_cells(notebook), list(exercises)
        # The notebook's own list also covers a handout from before the lesson was corrected.
        untouched = str(notebook.metadata.get("rnn_teach", ""))
        self._lines = [
            Line(statement, n, statement.code not in handed_out and digest(cell) not in untouched)
            for n, cell in enumerate(self._cells)
            for statement in parse(cell.source)
        ]

    def first_run(self) -> list[Step]:
        return self._steps(self._needed())

    def second_run(self) -> list[Step]:
        return self._steps(depended_on(self._lines, self._exercises, may_matter))

    def run_all(self) -> list[Step]:
        steps = []
        for number, cell in enumerate(self._cells):
            lines = [line for line in self._lines if line.cell == number]
            named = {name for line in lines for name in self._defined(line) + self._checked(line)}
            steps.append(Step(cell.source, tuple(e for e in self._exercises if e in named)))
        return steps

    def shown_as_passed(self) -> list[str]:
        """What the saved outputs claim. That earns no marks, only a run of every cell."""
        outputs = str([cell.get("outputs") for cell in self._cells])
        return [name for name in self._exercises if f"✓ {name}: passed" in outputs]

    def syntax_errors(self) -> dict[str, str]:
        broken = (line for line in self._lines if line.statement.error)
        return {n: line.statement.error.strip() for line in broken for n in self._defined(line)}

    def own_code(self) -> list[Statement]:
        """The student's answers, and whatever of their own those depend on."""
        return [line.statement for line in self._needed() if line.is_own]

    def _needed(self) -> list[Line]:
        # The recorder puts in stand-ins itself, so `f = lesson.use(f)` can be left out.
        lines = [line for line in self._lines if not USE.match(line.statement.code)]
        last = max((x.cell for x in lines if self._defined(x) or self._checked(x)), default=-1)
        bound = {name for line in lines if line.cell <= last for name in line.statement.binds}

        def can_help(line: Line) -> bool:
            """After the last check, only what adds or corrects a helper or a constant."""
            statement = line.statement
            corrects = line.is_own and isinstance(statement.node, DEFINITION | IMPORT | ast.Assign)
            return (
                line.cell <= last or corrects or bool((statement.binds | statement.changes) - bound)
            )

        return depended_on(list(filter(can_help, lines)), self._exercises, lambda line: False)

    def _steps(self, chosen: list[Line]) -> list[Step]:
        """A step for each statement, so that one that fails does not take the others with it.

        An exercise is tried after the cell that defines it, and wherever the notebook checks it.
        """
        steps: list[Step] = []
        is_chosen = set(chosen)

        def record(names: list[str]) -> None:
            code, already = (steps[-1].code, steps.pop().record) if steps else ("", ())
            steps.append(Step(code, tuple(dict.fromkeys([*already, *names]))))

        defined: list[str] = []
        for line, following in zip(self._lines, [*self._lines[1:], None], strict=False):
            if checked := self._checked(line):
                record(checked)
            if line in is_chosen:
                steps.append(Step(line.statement.code))
                defined += self._defined(line)
            if defined and (following is None or following.cell != line.cell):
                record(defined)
                defined = []
        return steps

    def _defined(self, line: Line) -> list[str]:
        binds = () if USE.match(line.statement.code) else line.statement.binds
        return [name for name in self._exercises if name in binds]

    def _checked(self, line: Line) -> list[str]:
        uses = line.statement.uses if ".check(" in line.statement.code else ()
        return [name for name in self._exercises if name in uses]


def may_matter(line: Line) -> bool:
    """Whatever the student wrote, unless all that it does is to show something."""
    node = line.statement.node
    if not line.is_own or not isinstance(node, ast.Expr):
        return line.is_own
    called = {ast.unparse(call.func) for call in ast.walk(node) if isinstance(call, ast.Call)}
    return not (called <= {"print", "display"} or SHOWS.match(line.statement.code))


def depended_on(
    lines: list[Line], exercises: Collection[str], is_wanted: Callable[[Line], bool]
) -> list[Line]:
    """The lines that define the exercises or are wanted, and all that those depend on."""
    statements = [line.statement for line in lines]
    modules = {name for s in statements if isinstance(s.node, IMPORT) for name in s.binds}
    wanted = set(filter(is_wanted, lines))

    def is_needed(line: Line) -> bool:
        statement = line.statement
        return line in wanted or bool(names & (statement.binds | (statement.changes - modules)))

    names = {*exercises, EVERYTHING}
    while missing := {name for x in lines if is_needed(x) for name in x.statement.uses} - names:
        names |= missing
    return list(filter(is_needed, lines))
