"""Time `rnn-teach grade` on a class that hands in two notebooks each, in Canvas's zip.

    python benchmarks/grading.py [STUDENTS]

Each student has lesson 03 and lesson 04, saved with their outputs, and with cells of their own.
Of the notebooks, 60% are right, 30% have a wrong answer, and 10% have an exercise left undone.
"""

import copy
import csv
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell

from rnn_teach.coursework import Lesson
from rnn_teach.coursework.notebooks import conventions
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook

LESSONS = ["03", "04"]
WRONG = """
def {name}(*arguments, right={name}):
    return rt.tree.map(lambda array: 1.01 * array, right(*arguments))"""


def worked(source, exercises, student):
    """The notebook, and whether it should earn all of its points."""
    notebook = copy.deepcopy(source)
    cells = notebook.cells = [c for c in notebook.cells if not conventions.is_source_only(c)]
    name = exercises[student // 10 % len(exercises)]
    (at,) = [n for n, cell in enumerate(cells) if name in conventions.DEFINES.findall(cell.source)]
    kind = student % 10
    if kind >= 6:
        wrong = cells[at].source + "\n\n" + WRONG.format(name=name)
        cells[at].source = conventions.without_solutions(cells[at].source) if kind == 9 else wrong
        for cell in cells[at:]:
            if f"✓ {name}" in str(cell.get("outputs")):
                cell.outputs = []
    cells.insert(at, new_code_cell(f"trial = np.ones(({student + 1}, 3))\nprint(trial.shape)"))
    return notebook, kind < 6


def rnn_teach(*arguments):
    command = [sys.executable, "-m", "rnn_teach.cli", *arguments]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def main(students):
    rnn_teach("init", "handouts", "--only", *LESSONS)
    expected = {}
    with zipfile.ZipFile("submissions.zip", "w", zipfile.ZIP_DEFLATED) as export:
        for path, key in zip(lesson_files(LESSONS), LESSONS, strict=True):
            source, exercises = read_notebook(path), list(Lesson(key).exercises)
            for n in range(students):
                notebook, expected[str(1000 + n)] = worked(source, exercises, n)
                export.writestr(f"s{n}_{1000 + n}_{n}{key}0_{path.name}", nbformat.writes(notebook))

    for label in ("graded", "graded again, from what was saved,"):
        started = time.monotonic()
        rnn_teach("grade", "submissions.zip", "--handouts", "handouts")
        print(f"{len(LESSONS) * students} notebooks {label} in {time.monotonic() - started:.0f} s")
    with Path("grades/gradebook.csv").open(encoding="utf-8-sig", newline="") as gradebook:
        rows = list(csv.DictReader(gradebook))
    assert {row["id"]: row["points"] == row["possible"] for row in rows} == expected
    print("students with each total:", dict(Counter(row["points"] for row in rows)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 120)
