"""Telling a name that the notebook has yet to define from a name that is misspelled."""

import contextlib
import itertools
import re
import symtable
from collections.abc import Iterator
from pathlib import Path

from rnn_teach.coursework.course import lesson_folder
from rnn_teach.coursework.errors import CourseworkError

UNDEFINED = re.compile(r"\bname '(\w+)' is not defined")
ADVICE = (
    "`{name}` is not defined yet: the kernel was restarted, or a cell was skipped. It comes from "
    "the cell above that starts\n    {line}\n"
    "To run all that is missing, click this cell and choose Run ▸ Run All Above Selected Cell. "
    "Then run this cell again."
)


def cells_to_run(error: str, key: str, folder: Path, here: str) -> str:
    """Advice, if a cell above the one that has the text `here` defines what `error` misses."""
    if not (missing := UNDEFINED.search(error)):
        return ""
    for sources in code_of_lesson(key, folder):
        for source in itertools.takewhile(lambda source: here not in source, sources):
            if missing[1] in names_defined(source):
                return ADVICE.format(name=missing[1], line=source.strip().splitlines()[0])
    return ""


def code_of_lesson(key: str, folder: Path) -> Iterator[list[str]]:
    """The code cells of the learner's saved copies, and then those of the course's own."""
    # Importing nbformat is slow, and most sessions never need it.
    from rnn_teach.coursework.notebooks import conventions
    from rnn_teach.coursework.notebooks.files import read_notebook

    ours = [path for path in lesson_folder().glob("*.ipynb") if path.name.startswith(key)]
    for path in [*sorted(folder.glob("*.ipynb")), *ours]:
        with contextlib.suppress(CourseworkError, OSError):
            if conventions.lesson_key(notebook := read_notebook(path)) == key:
                cells = conventions.code_cells(notebook)
                yield [cell.source for cell in cells if not conventions.is_source_only(cell)]


def names_defined(source: str) -> set[str]:
    try:
        symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
    except (SyntaxError, ValueError):
        return set()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
