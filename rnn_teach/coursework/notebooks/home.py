"""Setting up a learner's folder around its lessons: progress, the start page and the manual."""

import re
from collections.abc import Collection
from pathlib import Path

from nbformat import NotebookNode

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.manual import copy_manual
from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook
from rnn_teach.coursework.notebooks.matching import grade_id, is_answer
from rnn_teach.coursework.notebooks.update import corrected_copy
from rnn_teach.coursework.progress import NOT_CHECKED, Progress, read_progress, write_progress
from rnn_teach.coursework.start_page import write_start_page

VERDICT = re.compile(r"[✓✗] (\w+): (passed|failed)\b")


def set_up(folder: Path, fresh: Collection[Path]) -> list[str]:
    """Returns the lessons for which a correction is waiting. `fresh` copies have no progress."""
    waiting = []
    for lesson in lesson_files():
        path, key = folder / lesson.name, lesson.name[:2]
        if not path.exists():
            continue
        states = {} if path in fresh else read_progress(folder, key).states
        try:
            notebook = read_notebook(path)
            is_outdated = path not in fresh and corrected_copy(lesson, notebook) is not None
            states = stored_verdicts(notebook) | {
                n: s for n, s in states.items() if s != NOT_CHECKED
            }
        except (CourseworkError, OSError):  # One damaged lesson must not keep the others shut.
            is_outdated = False
        names = [
            str(grade_id(cell)) for cell in code_cells(read_notebook(lesson)) if is_answer(cell)
        ]
        states = {name: states.get(name, NOT_CHECKED) for name in names}
        write_progress(folder, key, Progress(states, is_outdated))
        waiting += [key] * is_outdated
    copy_manual(folder)
    write_start_page(folder)
    return waiting


def stored_verdicts(notebook: NotebookNode) -> dict[str, str]:
    """What the checks said in a notebook that was worked elsewhere, or with an older release."""
    outputs = [output for cell in code_cells(notebook) for output in cell.get("outputs", [])]
    found = (VERDICT.match(output.get("data", {}).get("text/plain", "")) for output in outputs)
    return {match[1]: match[2] for match in found if match}
