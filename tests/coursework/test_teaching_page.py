"""The recipes in docs/teaching.md, followed as they are written."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from sample_lesson import answer, cell_defining

from rnn_teach.cli import main
from rnn_teach.coursework import Lesson
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook

PAGE = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")


def hand_in(notebook, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


@pytest.mark.parametrize("form", ["slips", "edits"])
def test_an_instructors_own_exercise(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_slips, *cells, with_edits = re.findall(r"```python\n(.*?)\n```", PAGE, re.S)
    declaration = with_slips if form == "slips" else with_edits
    Path("leaky.py").write_text(declaration)
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), "leaky.ipynb")
    assert main(["refresh", "leaky.ipynb"]) == 0
    assert main(["init", "handouts", "--from", "leaky.ipynb"]) == 0
    assert "tanh" not in Path("handouts/leaky.ipynb").read_text(encoding="utf-8")

    for student, code in {
        "ada": cells[1],
        "bo": cells[1].replace("0.9 * d_new_state + ", ""),
    }.items():
        handed_out = read_notebook(Path("handouts/leaky.ipynb"))
        hand_in(answer(handed_out, leaky_pullback=code), f"submissions/{student}/leaky.ipynb")
    Path("submissions/bo/leaky.py").write_text(declaration.replace("0.9 * ", "0 * "))
    assert main(["grade", "submissions", "--handouts", "handouts"]) == 1
    assert "2 of 2 points" in Path("grades/feedback/ada.txt").read_text(encoding="utf-8")
    assert "Mistake: leak dropped" in Path("grades/feedback/bo.txt").read_text(encoding="utf-8")


def nbgrader(*arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    environment = {**os.environ, "JUPYTER_PREFER_ENV_PATH": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_lessons_go_through_nbgrader(tmp_path, monkeypatch):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    monkeypatch.chdir(tmp_path)
    main(["init", "source/all", "--solutions"])
    main(["init", "ours"])
    nbgrader("generate_assignment", "all")
    for path in lesson_files():
        theirs, ours = (read_notebook(Path(f, path.name)) for f in ("release/all", "ours"))
        assert [cell.source for cell in theirs.cells] == [cell.source for cell in ours.cells]

    # nbgrader runs a whole notebook, so only one lesson is handed in, with one answer missing.
    (path,) = lesson_files(["03"])
    *solved, _ = Lesson("03").exercises.values()
    source, work = read_notebook(path), read_notebook(Path("release/all", path.name))
    answer(work, **{e.name: cell_defining(source, e.name).source for e in solved})
    hand_in(work, f"submitted/ada/all/{path.name}")
    nbgrader("autograde", "all", "--Execute.timeout=120")
    nbgrader("export")
    with Path("grades.csv").open() as grades:
        (row,) = csv.DictReader(grades)
    assert (row["student_id"], float(row["score"])) == ("ada", sum(e.points for e in solved))
