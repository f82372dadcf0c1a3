"""An update keeps all that the learner wrote, whatever they and the lesson's author have done."""

import copy
import functools
import tarfile

import nbformat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from nbformat.v4 import (
    new_code_cell,
    new_markdown_cell,
    new_notebook,
    new_output,
    new_raw_cell,
)
from sample_lesson import HERE

from rnn_teach.cli import main
from rnn_teach.coursework.notebooks.annotate import nbgrader_metadata
from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.copies import digest, hand_out
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook, write_notebook
from rnn_teach.coursework.notebooks.matching import grade_id, is_answer
from rnn_teach.coursework.notebooks.refresh import execute
from rnn_teach.coursework.notebooks.update import correct

NEW_CELL = {"code": new_code_cell, "markdown": new_markdown_cell, "raw": new_raw_cell}
# The sixteen lessons as release 0.1.0 handed them out, each with its answers filled in.
RELEASED = HERE / "worked_in_0.1.0.tar.xz"


def small_lesson():
    return copy.deepcopy(first_version())


@functools.cache
def first_version():
    cells = []
    for name in "fgh":
        answer = new_code_cell(f"def {name}(x):\n    raise NotImplementedError()", id=name)
        answer.metadata.nbgrader = nbgrader_metadata(name, solution=True)
        check = new_code_cell(f"lesson.check({name})", id=f"check-{name}")
        check.metadata.nbgrader = nbgrader_metadata(f"check_{name}", solution=False)
        cells += [new_markdown_cell(f"About {name}", id=f"about-{name}"), answer, check]
        cells += [new_code_cell("plt.show()", id=f"show-{name}")]
    return cells


def as_handed_out(cells):
    record = {"cells": {c.id: digest(c) for c in cells}, "order": [c.id for c in cells]}
    return new_notebook(cells=copy.deepcopy(cells), metadata={"rnn_teach": record})


def edits(*actions):
    places = st.integers(0, 99)
    edit = st.tuples(st.sampled_from(actions), places, places, st.sampled_from(list(NEW_CELL)))
    return st.lists(edit, max_size=8)


def work(cells, edits):
    """Make a learner's edits. Each cell that is now theirs is marked, to find it again."""
    for number, (action, at, to, kind) in enumerate(edits):
        at, to, mine = at % len(cells), to % (len(cells) + 1), None
        cell = cells[at]
        if action == "add":
            cells.insert(to, mine := NEW_CELL[kind](f"mine {number}"))
        elif action == "draft":
            cells.insert(to, mine := new_code_cell(f"def g(x):\n    return {number}"))
        elif action == "paste":  # JupyterLab gives the copy a new id, and the same metadata
            cells.insert(to, mine := copy.deepcopy(cell))
            mine.id = f"pasted-{number}"
        elif action == "edit":
            (mine := cell).source += f"\n# edit {number}"
        elif action == "move":
            cells.insert(to, cells.pop(at))
        elif action == "delete":
            del cells[at]
        elif action == "retype" and kind != cell.cell_type:
            cells[at] = mine = NEW_CELL[kind](cell.source + "\n#", id=cell.id)
        if mine is not None:
            mine.metadata.mine = number
            if mine.cell_type == "code":
                mine.outputs = [new_output("stream", text=f"output {number}")]


def revise(cells, edits):
    for number, (action, at, to, kind) in enumerate(edits):
        at %= len(cells)
        if action == "add":
            cells.insert(at, NEW_CELL[kind](f"ours {number}", id=f"new-{number}"))
        elif action == "edit":
            cells[at].source += f"\n# corrected {number}"
        elif action == "delete":
            del cells[at]
        elif action == "move":
            cells.insert(to % len(cells), cells.pop(at))


def learners(cells):
    return [
        (cell.metadata.mine, cell.cell_type, cell.source, cell.get("outputs"))
        for cell in cells
        if "mine" in cell.metadata
    ]


def updated(learner, author, forget=()):
    old, revised = as_handed_out(small_lesson()), small_lesson()
    work(old.cells, learner)
    revise(revised, author)
    if "record" in forget:
        old.metadata.clear()
    for number, cell in enumerate(old.cells if "ids" in forget else []):
        cell.id = f"other-{number}"
    notebook = copy.deepcopy(old)
    correct(notebook, as_handed_out(revised))
    assert len({cell.id for cell in notebook.cells}) == len(notebook.cells)
    return old.cells, revised, notebook


QUICKLY = settings(max_examples=150, deadline=None, derandomize=True, phases=[Phase.generate])
ANYTHING = edits("add", "draft", "paste", "edit", "move", "delete", "retype")


@QUICKLY
@given(ANYTHING, edits("add", "edit", "delete"), st.sets(st.sampled_from(["record", "ids"])))
def test_every_cell_of_the_learners_keeps_its_text_kind_outputs_and_place(learner, author, forget):
    old, revised, notebook = updated(learner, author, forget)
    if "ids" in forget:  # An unchanged copy of one of our cells then cannot be told from it.
        ours = {cell.source for cell in small_lesson()}
        for cell in [*old, *notebook.cells]:
            if cell.source in ours:
                cell.metadata.pop("mine", None)
    assert learners(notebook.cells) == learners(old)

    # Its place among the lesson's cells is the same too.
    def order(cells):
        names = [cell.metadata.get("mine", cell.id) for cell in cells]
        return [name for name in names if name in common]

    common = {cell.metadata.get("mine", cell.id) for cell in old}
    common &= {cell.metadata.get("mine", cell.id) for cell in notebook.cells}
    assert order(notebook.cells) == order(old)
    for cell in revised:
        if "corrected" in cell.source or "ours" in cell.source:
            is_told = any(cell.source in other.source for other in notebook.cells)
            assert is_told or is_answer(cell)


@QUICKLY
@given(edits("add", "paste"), edits("add", "edit", "delete", "move"))
def test_the_lessons_own_cells_become_those_of_the_new_lesson(learner, author):
    old, revised, notebook = updated(learner, author)
    ours = [cell.source for cell in notebook.cells if "mine" not in cell.metadata]
    assert ours == [cell.source for cell in revised]
    assert sorted(learners(notebook.cells), key=str) == sorted(learners(old), key=str)
    again = copy.deepcopy(notebook)
    correct(again, as_handed_out(revised))
    assert again == notebook


def test_a_blank_exercise_never_comes_back_over_an_answer_that_was_moved():
    notebook = as_handed_out(small_lesson())
    notebook.cells[0:2] = [new_code_cell("import math\ndef f(x):\n    return 1")]
    correct(notebook, as_handed_out(small_lesson()))
    assert [cell.source for cell in notebook.cells if "def f" in cell.source] == [
        "import math\ndef f(x):\n    return 1"
    ]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder from 0.1.0, with a learner's additions to lesson 04, before and after an update."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED) as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    (path,) = folder.glob("04_*")
    notebook = read_notebook(path)
    (cell,) = [cell for cell in notebook.cells if "plain_loop" in cell.source]
    cell.source += "  # worth reading twice"
    answer = next(n for n, cell in enumerate(notebook.cells) if is_answer(cell))
    notebook.cells.insert(answer, new_code_cell("def total_derivatives(w, e):\n    return e"))
    notebook.cells += [
        new_markdown_cell("## My notes"),
        new_code_cell("lesson.check(total_derivatives)"),
        new_code_cell("print(V)"),
        new_raw_cell("raw"),
    ]
    write_notebook(notebook, path)
    before = {path.name: read_notebook(path) for path in folder.iterdir()}
    assert main(["init", str(folder), "--update"]) == 0
    return folder, before


def test_released_notebooks_become_todays_lessons_with_their_answers(released):
    folder, before = released
    for lesson in lesson_files():
        if lesson.name[:2] == "04" or lesson.name not in before:
            continue
        answers = {grade_id(c): c.source for c in before[lesson.name].cells if is_answer(c)}
        assert answers and not any("NotImplementedError" in text for text in answers.values())
        nbformat.validate(notebook := read_notebook(folder / lesson.name))
        assert [cell.source for cell in code_cells(notebook)] == [
            answers.get(grade_id(cell), cell.source) for cell in code_cells(hand_out(lesson))
        ]


def test_a_released_lesson_with_additions_runs_to_its_end_after_the_update(released):
    folder, before = released
    (path,) = folder.glob("04_*")
    notebook = read_notebook(path)
    assert notebook.cells[-4:] == before[path.name].cells[-4:]
    execute(notebook, folder)
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    said = [output.get("data", {}).get("text/plain", "") for output in outputs]
    assert "4 of 4 exercises passed" in "".join(said)
    assert said[-2] == "✓ total_derivatives: passed"
    # Only the cell that the learner edited still names what the library no longer has.
    assert sum(output.output_type == "error" for output in outputs) == 1
