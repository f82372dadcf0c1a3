"""From a platform's export to the files that it imports, for two notebooks and a question."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook
from sample_lesson import ANSWERS, LOOP, answer, write_source

from rnn_teach.cli import main
from rnn_teach.coursework.grading.grader import Grader
from rnn_teach.coursework.grading.job import Job
from rnn_teach.coursework.grading.platforms import as_zip
from rnn_teach.coursework.notebooks.files import read_notebook

QUESTION = "Why do gradients vanish?\n### BEGIN SOLUTION (4 points)\nProducts.\n### END SOLUTION"
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (70),Week 4 (71),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"King, Ada",11,s1,ak,A,5.00,,100
"王, 芳",12,s2,fw,A,4.00,,80
"Ng, Cy",13,s3,cn,A,,,
"Wu, Di",14,s4,dw,A,,EX,
"Student, Test",99,,abc123,A,,,
"""
MOODLE = """\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 7","Zoë de_la Cruz",z@example.org,"Submitted for grading - 2 hours late",,100.00,-,-,
"Participant 8","Cy Ng",c@example.org,"No submission",,100.00,-,-,
"""


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nbformat.write(new_notebook(cells=[new_markdown_cell(QUESTION)]), "essay.ipynb")
    main(["init", "handouts", "--from", str(write_source(tmp_path / "source")), "essay.ipynb"])


def code(**answers):
    notebook = answer(read_notebook(Path("handouts/sample.ipynb")), **ANSWERS | answers)
    return nbformat.writes(notebook).encode()


def essay(in_place, *below):
    notebook = read_notebook(Path("handouts/essay.ipynb"))
    notebook.cells[0].source = notebook.cells[0].source.replace("YOUR ANSWER HERE", in_place)
    notebook.cells += map(new_markdown_cell, below)
    return nbformat.writes(notebook).encode()


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_canvas_with_an_interruption_and_written_marks(monkeypatch, capsys):
    nearly = code(loop_pullback=LOOP.replace("carry, d_weight\n", "carry, 2 * d_weight\n"))
    export = {
        "kingada_11_500_sample.ipynb": code(),
        "kingada_11_501_sample-1.ipynb": nearly,
        "kingada_11_502_essay.ipynb": essay("=Each step", "shrinks them."),
        "王芳_LATE_12_503_all.zip": as_zip({"x/a.ipynb": nearly, "x/b.ipynb": essay("")}),
    }
    Path("submissions.zip").write_bytes(as_zip(export))
    Path("export.csv").write_text(CANVAS, encoding="utf-8")
    command = ["grade", "submissions.zip", "--handouts=handouts", "--roster=export.csv", "--jobs=1"]
    assert main(command) == 2
    assert "Week 4 (71)" in capsys.readouterr().err
    command.append("--column=Week 4")

    judge, run, runs = Grader._judge, Job.run, []

    def judge_and_interrupt(*arguments):
        judge(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Grader, "_judge", judge_and_interrupt)
        assert main(command) == 130
    monkeypatch.setattr(Job, "run", lambda *arguments: runs.append(1) or run(*arguments))
    assert main(command) == 1
    assert len(runs) == 2
    assert [row[-1] for row in table("grades/canvas.csv")[2:]] == ["", "5", "0", "EX"]

    heading, row = table("grades/written.csv")
    assert row[:5] == ["essay question 1", "King, Ada (s1)", "'=Each step shrinks them.", "4", ""]
    for points, status in [("4,5", 2), ("2,5", 1)]:  # as a German spreadsheet saves it
        row[4:6] = points, "Say why."
        with Path("grades/written.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows([heading, row])
        assert main(command) == status
    assert len(runs) == 2
    assert table("grades/canvas.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Week 4 (71)"],
        ["Points Possible", "", "", "", "", "10"],
        ["King, Ada", "11", "s1", "ak", "A", "8.5"],
        ["王, 芳", "12", "s2", "fw", "A", "5"],
        ["Ng, Cy", "13", "s3", "cn", "A", "0"],
        ["Wu, Di", "14", "s4", "dw", "A", "EX"],
    ]
    _, ada, fang, cy, _ = table("grades/gradebook.csv")
    assert ada[:4] == ["King, Ada", "s1", "8.5", "10"]
    assert ada[4].startswith("Handed in 2 times")
    assert fang[4] == "Late."
    assert cy[2:5] == ["0", "10", "Nothing was handed in."]
    assert table("grades/earlier versions/run/gradebook.csv")[1][2] == "6"

    # Canvas takes the first two numbers in a name for the user and one of their attachments.
    with zipfile.ZipFile("grades/canvas-feedback.zip") as returned:
        by_ids = {tuple(re.findall(r"(?<=_)\d+(?=_)", n)[:2]): n for n in returned.namelist()}
        assert set(by_ids) == {("11", "500"), ("12", "503")}
        text = nbformat.reads(returned.read(by_ids["11", "500"]).decode(), 4).cells[0].source
        assert zipfile.is_zipfile(io.BytesIO(returned.read(by_ids["12", "503"])))
    assert "essay question 1: 2.5 of 4 points\n  Say why.\nTotal: 8.5 of 10 points" in text


def test_moodle_in_a_locale_that_knows_only_ascii():
    folder = Path("submissions/Zoë de la Cruz_7_assignsubmission_file")
    folder.mkdir(parents=True)
    (folder / "mine.ipynb").write_bytes(code())
    Path("worksheet.csv").write_text(MOODLE, encoding="utf-8")
    options = ["submissions", "--handouts=handouts", "--roster=worksheet.csv"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "rnn_teach.cli", "grade", *options]
    result = subprocess.run(command, env=os.environ | ascii_only, capture_output=True)
    assert b"scaled to the platform's 100 points" in result.stdout, result.stderr
    assert table("grades/moodle.csv") == [
        ["Identifier", "Full name", "Grade", "Last modified (grade)"],
        ["Participant 7", "Zoë de_la Cruz", "60", "-"],
        ["Participant 8", "Cy Ng", "0", "-"],
    ]
    assert table("grades/gradebook.csv")[1][4] == "Late: 2 hours. Missing: essay."
    assert Path("grades/feedback/Zoë de_la Cruz (z@example.org).txt").exists()
    with zipfile.ZipFile("grades/moodle-feedback.zip") as returned:
        assert [name.split("_", 4) for name in returned.namelist()] == [
            ["Zoë de la Cruz", "7", "assignsubmission", "file", "feedback.txt"]
        ]


def test_the_gradescope_autograder_runs_in_gradescopes_folders(tmp_path):
    assert main(["gradescope", "handouts", "autograder.zip"]) == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall(root / "source")
        (root / "run_autograder").write_bytes(archive.read("run_autograder"))
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)
    pinned = re.findall(r"(.+)==", (root / "source/requirements.txt").read_text())
    assert {"nbval", "threadpoolctl"} <= set(pinned)
    (root / "source/environment").symlink_to(sys.prefix)  # in place of what setup.sh installs
    for name in ("submission", "results"):
        (root / name).mkdir()

    def results():
        subprocess.run(["bash", root / "run_autograder"], cwd=root, check=True)
        return json.loads((root / "results/results.json").read_bytes())

    assert results() == {"score": 0, "output": "There are no notebooks (.ipynb) in it."}
    wrong = code(loop_pullback=LOOP.replace(" + carry", ""))
    (root / "submission/work.zip").write_bytes(as_zip({"any name.ipynb": wrong}))
    outcome = results()
    *tests, notes = outcome["tests"]
    assert outcome["score"] == 3
    assert [(t["score"], t["max_score"]) for t in tests] == [(1, 1), (0, 3), (1, 1), (1, 1)]
    assert "Mistake: carry dropped" in tests[1]["output"]
    assert notes["visibility"] == "hidden"
