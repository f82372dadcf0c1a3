"""A Gradescope autograder: the zip to upload, and what it runs there for each submission."""

import importlib.metadata
import json
import re
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading import reports
from rnn_teach.coursework.grading.assignment import Assignment
from rnn_teach.coursework.grading.flags import add_notes
from rnn_teach.coursework.grading.grader import NEVER_STARTED, Grader
from rnn_teach.coursework.grading.marks import Mark
from rnn_teach.coursework.grading.output import Progress
from rnn_teach.coursework.grading.platforms import as_zip
from rnn_teach.coursework.grading.results import Result, add_up
from rnn_teach.coursework.grading.sandbox import find_sandbox, own_packages
from rnn_teach.coursework.grading.senders import Sender, Submission
from rnn_teach.coursework.grading.students import Student
from rnn_teach.coursework.grading.uploads import as_unicode, files_in, find_uploads
from rnn_teach.coursework.verdict import Status

SETUP = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
apt-get update
apt-get install -y bubblewrap python3-pip
# The image's own Python may be too old, so uv fetches the one that this assignment was made with.
python3 -m pip install --target installer uv
installer/bin/uv venv --python {python} environment
installer/bin/uv pip install --python environment --compile-bytecode -r requirements.txt
"""
RUN = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
export PYTHONPATH="$PWD/source/packages" PYTHONUTF8=1
exec source/environment/bin/python -m rnn_teach.coursework.grading.gradescope {seconds}
"""


def autograder(handouts: Path, seconds: int) -> bytes:
    """It holds this very package, so that the checks there are those that the instructor has."""
    assignment = Assignment(handouts)
    if not any(part.points for part in assignment.parts):
        raise CourseworkError(f"The notebooks in {handouts} have no exercise to grade.")
    needed = [re.split(r"[^\w.-]", line)[0] for line in dependencies()]
    pinned = "".join(f"{name}=={importlib.metadata.version(name)}\n" for name in needed)
    files = {
        "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)).encode(),
        "run_autograder": RUN.format(seconds=seconds).encode(),
        "requirements.txt": pinned.encode(),
    }
    folders = {"handouts": handouts, **{f"packages/{p.name}": p for p in own_packages()}}
    for name, folder in folders.items():
        for path in files_in(folder):
            files[f"{name}/{as_unicode(path.relative_to(folder).as_posix())}"] = path.read_bytes()
    return as_zip(files)


def dependencies() -> list[str]:
    """In a clone, pyproject.toml may be newer than what the install recorded."""
    project = own_packages()[0].parent / "pyproject.toml"
    if project.is_file():
        return tomllib.loads(project.read_text(encoding="utf-8"))["project"]["dependencies"]
    return [
        line for line in importlib.metadata.requires("rnn-teach") or [] if "extra ==" not in line
    ]


def grade_submission(root: Path, seconds: float) -> dict[str, Any]:
    """The content of results.json. `root` is Gradescope's /autograder."""
    assignment = Assignment(root / "source/handouts")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            uploads = find_uploads([root / "submission"], Path(scratch))
        except CourseworkError as error:
            return {"score": 0, "output": str(error).replace(str(root / "submission"), "it")}
        student = Student("you")
        student.submissions = [Submission(u, Sender("you"), u.label) for u in uploads]
        # Each submission has a throwaway container, in which bubblewrap may not be allowed.
        sandbox = find_sandbox(Path(scratch), trust=True)
        print("The submission runs", "in a sandbox." if sandbox else "without a sandbox.")
        grades = Grader(assignment, sandbox, Progress(), seconds).grade([student])[student]
        if any(grade.problem == NEVER_STARTED for grade in grades):
            raise CourseworkError(NEVER_STARTED)  # An error on Gradescope is better than a 0.
        result = add_up(student, grades, assignment)
        result.answers = []  # These are marked by hand, in Gradescope.
        add_notes([result])
    return as_results(result)


def as_results(result: Result) -> dict[str, Any]:
    tests: list[dict[str, Any]] = []
    for part in result.assignment.parts:
        marks = result.counted[part].marks if part in result.counted else {}
        for name, possible in part.points.items():
            mark = marks.get(name, Mark(Status.NOT_ATTEMPTED, 0, "No notebook for it was graded."))
            tests.append(
                {
                    "name": f"{part.name}: {name}",
                    "score": mark.points,
                    "max_score": possible,
                    "output": f"{mark.status}\n{reports.advice(mark)}".strip(),
                }
            )
    keys = [f"Graded as {grade.key}." for grade in result.counted.values() if grade.key]
    notes = "\n".join(keys + result.notes)
    tests.append({"name": "Notes for the instructor", "output": notes, "visibility": "hidden"})
    return {
        "score": round(result.total or 0, 2),
        "output": "\n".join(grade.problem for grade in result.grades if grade.problem),
        "tests": tests,
    }


if __name__ == "__main__":
    outcome = grade_submission(Path.cwd(), float(sys.argv[1]))
    Path("results/results.json").write_text(json.dumps(outcome, indent=1), encoding="ascii")
