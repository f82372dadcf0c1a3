"""Telling which cell of a corrected lesson each cell of a learner's copy came from."""

import difflib
from collections.abc import Callable, Iterable

from nbformat import NotebookNode

from rnn_teach.coursework.notebooks.conventions import DEFINES
from rnn_teach.coursework.notebooks.copies import digest


def is_answer(cell: NotebookNode) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get("solution"))


def grade_id(cell: NotebookNode) -> str | None:
    return cell.metadata.get("nbgrader", {}).get("grade_id")


def defines(cell: NotebookNode, name: str | None) -> bool:
    return cell.cell_type == "code" and name in DEFINES.findall(cell.source)


def origins(cells: list[NotebookNode], handed_out: dict[str, str]) -> dict[int, str]:
    """The id that each of the lesson's cells was handed out with, by its place in the copy."""
    found: dict[str, int] = {}
    for place, cell in enumerate(cells):
        if cell.get("id") in handed_out:
            found.setdefault(cell.id, place)
    # Some editors give every cell a new id. Then an unchanged cell is known by its text.
    if not found:
        for place, cell in enumerate(cells):
            same = (id for id, text in handed_out.items() if text == digest(cell))
            if id := next((id for id in same if id not in found), None):
                found[id] = place
    return {place: id for id, place in found.items()}


def successors(
    cells: list[NotebookNode], new: list[NotebookNode], ids: dict[int, str], texts: dict[str, str]
) -> dict[int, int]:
    """Places in the new lesson, by place in the copy. `ids` and `texts` are as handed out."""
    found: dict[int, int] = {}

    def pair(places: Iterable[int], is_same: Callable[[int, NotebookNode], object]) -> None:
        for place in places:
            free = (n for n, cell in enumerate(new) if is_same(place, cell))
            n = next((n for n in free if n not in found.values()), None)
            if place not in found and n is not None:
                found[place] = n

    # An id alone is the weakest sign: a lesson that was never refreshed only numbers its cells.
    digests = {cell.id: digest(cell) for cell in new}
    pair(ids, lambda p, cell: grade_id(cell) and grade_id(cell) == grade_id(cells[p]))
    pair(ids, lambda p, cell: (ids[p], texts[ids[p]]) == (cell.id, digests[cell.id]))
    pair(ids, lambda p, cell: texts[ids[p]] == digests[cell.id])
    pair(ids, lambda p, cell: ids[p] == cell.id and not grade_id(cell))

    # The rest are the learner's own, unless one is just where a lost cell of the lesson belongs.
    others = [place for place in range(len(cells)) if place not in ids]
    pair(others, lambda p, cell: cells[p].get("id") == cell.id and not texts)
    mine = [digests[new[found[p]].id] if p in found else digest(c) for p, c in enumerate(cells)]
    in_order = difflib.SequenceMatcher(None, mine, list(digests.values()), autojunk=False)
    aligned = {
        p + k: new[n + k] for p, n, size in in_order.get_matching_blocks() for k in range(size)
    }
    pair(others, lambda p, cell: aligned.get(p) is cell)
    pair(reversed(others), lambda p, cell: is_answer(cell) and defines(cells[p], grade_id(cell)))
    return found
