"""What must hold for every committed lesson. `rnn-teach refresh NOTEBOOK` mends most failures."""

import ast
import re

import pytest
from cell_order import hazards

from rnn_teach.cli import main
from rnn_teach.coursework import Lesson
from rnn_teach.coursework.notebooks.annotate import annotate
from rnn_teach.coursework.notebooks.conventions import code_cells, lesson_key
from rnn_teach.coursework.notebooks.copies import learner_copy
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook, write_notebook
from rnn_teach.coursework.notebooks.refresh import execute, objections

every_lesson = pytest.mark.parametrize("path", lesson_files(), ids=lambda path: path.name[:2])


def exercises_of(path):
    return Lesson(path.name[:2]).exercises


@every_lesson
def test_it_is_refreshed(path):
    notebook = read_notebook(path)
    assert lesson_key(notebook) == path.name[:2]
    assert annotate(notebook) == notebook
    assert objections(notebook, path.parent) == []
    for cell in code_cells(notebook):
        if cell.metadata.get("nbgrader", {}).get("grade"):
            assert cell.outputs[-1].data["text/plain"].endswith(": passed")


@every_lesson
def test_any_cell_may_be_run_again(path):
    assert hazards(read_notebook(path)) == []


@every_lesson
def test_no_label_says_your_except_through_the_lesson(path):
    for cell in code_cells(learner_copy(read_notebook(path))):
        if "nbgrader" not in cell.metadata and "lesson.is_yours(" not in cell.source:
            # An error that is caught was raised by the learner's code: the reference raises none.
            tree = ast.parse(re.sub(r"(except .*:\n +)print.*", r"\1pass", cell.source))
            texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
            assert not re.search(r"(?i)\byours?\b", str(texts)), cell.source


@every_lesson
def test_it_has_three_exercises_with_hints(path):
    exercises = exercises_of(path).values()
    assert len(exercises) >= 3
    assert all(exercise.hints for exercise in exercises)


@every_lesson
def test_its_solutions_earn_full_marks_and_an_untouched_copy_none(path, tmp_path, capsys):
    for solutions, code, status in [(True, 0, "passed"), (False, 1, "not attempted")]:
        write_notebook(learner_copy(read_notebook(path), solutions=solutions), tmp_path / path.name)
        assert main(["grade", str(tmp_path / path.name)]) == code, capsys.readouterr().out
        report = " ".join(capsys.readouterr().out.split())
        assert all(f"{status} {name}" in report for name in exercises_of(path)), report


@every_lesson
def test_an_untouched_copy_runs_to_the_end(path, tmp_path):
    notebook = learner_copy(read_notebook(path))
    execute(notebook, tmp_path)
    for cell in code_cells(notebook):
        if cell.metadata.get("nbgrader", {}).get("grade"):
            assert ": not attempted" in cell.outputs[-1].data["text/plain"]
    said = [
        output.get("data", {}).get("text/plain", "")
        for c in code_cells(notebook)
        for output in c.outputs
    ]
    assert any(text.startswith("This cell ran the reference") for text in said)
    assert said[-1].startswith("0 of")
