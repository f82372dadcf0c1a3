"""Watching the cells that a notebook runs, so that what is said under them stays true."""

import functools
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rnn_teach.coursework import stand_ins
from rnn_teach.coursework.boxes import GREY, show
from rnn_teach.coursework.cells_to_run import cells_to_run


class NotDefined:
    """Takes the place of an exercise whose cell failed, so that an older answer is not checked."""

    def __init__(self, name: str, error: BaseException) -> None:
        self.__name__ = name
        line = (getattr(error, "text", None) or "").strip()
        self.reason = (
            f"Its cell did not run. It stopped with {type(error).__name__}: "
            f"{getattr(error, 'msg', error)}" + (f"\n    {line}" if line else "") + "\n"
            f"Correct the cell that defines {name}, and run it again."
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise RuntimeError(f"{self.__name__} is not defined. {self.reason}")


class Session:
    """One for each kernel. It outlasts a `Lesson`, since a notebook's first cell may run twice."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.key, self.folder = "", Path()
        self.exercises: Collection[str] = ()
        self.states: dict[tuple[str, str], str] = {}  # of the last checks, by lesson and exercise
        self._before: dict[str, Any] = {}
        self._homes: dict[str, str] = {}  # the id of the cell that last defined each exercise
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def _before_cell(self, _: Any) -> None:
        stand_ins.called.clear()
        self._before = {name: self._shell.user_ns.get(name) for name in self.exercises}

    def _after_cell(self, result: Any) -> None:
        if result is None:
            return
        error = result.error_before_exec or result.error_in_exec
        for name in self._before.keys() & self.exercises:
            self._note_definition(name, result.info, error)
        if stood_in := [name for name in self.exercises if name in stand_ins.called]:
            show(f"This cell ran the reference {', '.join(stood_in)}, not yours.", [], GREY)
        if isinstance(error, NameError):
            here = result.info.raw_cell.strip()
            if advice := cells_to_run(str(error), self.key, self.folder, here):
                show("Some cells above need to be run first.", [advice], GREY)

    def _note_definition(self, name: str, cell: Any, error: BaseException | None) -> None:
        has_header = re.search(rf"^\s*(def|class)\s+{name}\b", cell.raw_cell, re.M)
        if has_header and cell.cell_id:
            self._homes[name] = cell.cell_id
        is_its_cell = has_header or (cell.cell_id and self._homes.get(name) == cell.cell_id)
        if error and is_its_cell and self._shell.user_ns.get(name) is self._before[name]:
            self._shell.user_ns[name] = NotDefined(name, error)


def current_session() -> Session | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell and session_of(shell)


@functools.cache
def session_of(shell: Any) -> Session:
    return Session(shell)
