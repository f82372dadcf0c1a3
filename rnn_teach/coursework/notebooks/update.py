"""Bringing a lesson's corrections into a learner's copy.

The copy is corrected in place. Only a cell that is still just as it was handed out is ever
replaced or removed, so every cell that the learner wrote or edited keeps its text, its kind, its
place and its outputs.
"""

import copy
import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from rnn_teach.coursework.notebooks.copies import digest, hand_out
from rnn_teach.coursework.notebooks.files import (
    EARLIER_VERSIONS,
    read_notebook,
    unused_path,
    write_notebook,
)
from rnn_teach.coursework.notebooks.matching import (
    defines,
    grade_id,
    is_answer,
    origins,
    successors,
)
from rnn_teach.storage.atomic import write_whole

RESTATED = (
    "**This exercise may have been corrected since you answered it.** Your answer is below. "
    "It now starts from:\n\n````{}\n{}\n````"
)
EDITED = (
    "**You changed the cell above, and the lesson has corrected it too.** The corrected one is "
    "below. Copy your changes into it, then delete yours and this note."
)
MAY_FAIL = "raises-exception"  # Run All goes on after an error in a cell with this tag.


@dataclass
class Changes:
    answers: int = 0  # the learner's, all kept
    own_cells: int = 0  # added or edited by the learner, all kept
    corrected: int = 0  # the lesson's cells that are new or replaced, and so have no outputs
    clashes: int = 0  # cells that both the learner and the lesson changed, now there twice


def corrected_copy(lesson: Path, old: NotebookNode) -> NotebookNode | None:
    """A fresh copy of the lesson, or None if `old` was made from the same one."""
    record = old.metadata.get("rnn_teach", {})
    new = hand_out(lesson, solutions=record.get("solutions", False))
    texts = record.get("cells", {})
    now = [digest(cell) for cell in new.cells]
    if "order" in record:
        return None if [texts.get(id) for id in record.order] == now else new
    return None if sorted(texts.values()) == sorted(now) else new


def update(lesson: Path, path: Path) -> tuple[Changes, Path] | None:
    """Update the copy at `path`, and say where the old file went. None if it is up to date."""
    notebook = read_notebook(path)
    if (new := corrected_copy(lesson, notebook)) is None:
        return None
    changes = correct(notebook, new)

    # The old file is safe before the new one replaces it, and the lesson is never absent.
    (path.parent / EARLIER_VERSIONS).mkdir(exist_ok=True)
    kept = unused_path(path.parent / EARLIER_VERSIONS / path.name)
    write_whole(kept, path.read_bytes())
    write_notebook(notebook, path)
    return changes, kept


def correct(notebook: NotebookNode, new: NotebookNode) -> Changes:
    """Change a learner's `notebook` to follow `new`, a fresh copy of the corrected lesson.

    Some editors drop the record of what was handed out. Then whatever differs from the new lesson
    counts as the learner's, so nothing is lost.
    """
    record, changes = notebook.metadata.get("rnn_teach", {}), Changes()
    texts = record.get("cells", {})
    ids = origins(notebook.cells, texts)
    places = successors(notebook.cells, new.cells, ids, texts)

    # For each cell of the new lesson: what stands for it, and the learner's cells that follow it.
    standing: dict[int, list[NotebookNode]] = {-1: []}
    following: dict[int, list[NotebookNode]] = {-1: []}
    last = -1
    for place, cell in enumerate(notebook.cells):
        was = texts.get(ids.get(place))
        if place in places:
            last = places[place]
            standing[last] = merged(cell, was, copy.deepcopy(new.cells[last]), texts, changes)
        elif digest(cell) != was:
            following.setdefault(last, []).append(cell)
            changes.own_cells += 1

    order = list(standing)
    if has_moved_cells(record.get("order", []), texts, new.cells):
        order.sort()
    cells = [cell for n in order for cell in standing[n] + following.get(n, [])]
    anchor = None
    for n, cell in enumerate(new.cells):
        # A blank exercise must not replace an answer that has moved into another cell.
        if n not in standing and not any(defines(own, grade_id(cell)) for own in cells):
            standing[n] = [copy.deepcopy(cell)]
            after = next((k + 1 for k, other in enumerate(cells) if other is anchor), 0)
            cells.insert(after, standing[n][0])
            changes.corrected += 1
        anchor = standing[n][-1] if n in standing else anchor

    give_ids(cells, [standing[n][-1] for n in standing if n >= 0], new.metadata.rnn_teach.cells)
    notebook.cells, notebook.nbformat_minor = cells, max(5, notebook.nbformat_minor)
    notebook.metadata = NotebookNode(
        {**new.metadata, **notebook.metadata, "rnn_teach": new.metadata.rnn_teach}
    )
    return changes


def has_moved_cells(order: list[str], texts: dict[str, str], new: list[NotebookNode]) -> bool:
    """Whether the correction changes the lesson's order. If not, the learner's order stays."""
    by_id = {cell.id: place for place, cell in enumerate(new)}
    by_text = {digest(cell): place for place, cell in enumerate(new)}
    counts = Counter([*texts.values(), *map(digest, new)])
    ids = [by_id[id] for id in order if id in by_id]
    # A lesson that only numbers its cells shows a move in the texts that it has once.
    once = [text for text in map(texts.get, order) if text in by_text and counts[text] == 2]
    unchanged = [by_text[text] for text in once if text]
    return ids != sorted(ids) or unchanged != sorted(unchanged)


def merged(
    cell: NotebookNode, was: str | None, new: NotebookNode, texts: dict[str, str], changes: Changes
) -> list[NotebookNode]:
    """What takes the place of a cell that was handed out as `was`. The last is the lesson's."""
    is_corrected = digest(new) != was if was else digest(new) not in texts.values()
    if is_corrected and digest(cell) == was and cell.cell_type == new.cell_type:
        changes.corrected += 1
        return [new]
    is_edited = (digest(cell), cell.cell_type) != (digest(new), new.cell_type)
    if is_answer(new):
        changes.answers += is_edited
    else:
        changes.own_cells += is_edited
    if is_corrected and is_edited and not is_answer(new):
        changes.clashes += 1
        cell.metadata.pop("nbgrader", None)
        if cell.cell_type == "code":
            cell.metadata.tags = sorted({*cell.metadata.get("tags", []), MAY_FAIL})
        return [cell, new_markdown_cell(EDITED), new]
    cell.id = new.id
    if "nbgrader" in new.metadata:
        cell.metadata.nbgrader = new.metadata.nbgrader
    if is_corrected and is_edited:
        language = "python" if new.cell_type == "code" else "text"
        return [new_markdown_cell(RESTATED.format(language, new.source)), cell]
    return [cell]


def give_ids(cells: list[NotebookNode], lessons: list[NotebookNode], taken: dict[str, str]) -> None:
    """The lesson's cells keep the lesson's ids, and every other cell has one of its own."""
    counts, theirs = Counter(cell.get("id") for cell in cells), set(map(id, lessons))
    for cell in cells:
        name = cell.get("id")
        if id(cell) not in theirs and (not name or name in taken or counts[name] > 1):
            cell.id = secrets.token_hex(4)
