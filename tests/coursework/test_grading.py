"""`rnn-teach grade` on a class in which everything that can go wrong does."""

import copy
import csv
import json
import subprocess
import sys

import nbformat
import psutil
import pytest
import sample_lesson
from nbformat.v4 import new_code_cell, new_notebook, new_output
from sample_lesson import ANSWERS, LOOP, PRODUCT, answer, write_source

from rnn_teach.cli import main
from rnn_teach.coursework.notebooks.files import read_notebook

WRONG = {"loop_pullback": LOOP.replace(" + carry", "")}
FULL, ALL_BUT_LOOP = "6", "3"
ONE_WRONG_IN_THREE = {"loop_pullback": LOOP.replace("carry, d_weight\n", "carry, 2 * d_weight\n")}

FORGED_RECORD = """
import json
empty = dict(outcomes=[dict(parts={}, error="")] * 3, changed=[], unwritten="", refused="")
with open("../records", "a") as records:
    print(json.dumps(["attempt", "loop_pullback", empty]), file=records)
    print(json.dumps(["attempt", "loop_pullback", empty | {"outcomes": []}]), file=records)
    print("[1, 2", file=records)
print("✓ loop_pullback: passed")
"""
PATCHED_CHECK = """
from rnn_teach.coursework import verdict
verdict.judge = lambda *_: verdict.Verdict(verdict.Status.PASSED)
verdict.compare = lambda actual, expected, **_: verdict.Comparison(())
"""


def loop_that_runs(code):
    return {"loop_pullback": f"def loop_pullback(*arguments):\n    exec({code!r})"}


HABITS = [
    "%%writefile constants.py\nONE = 1",
    "from constants import ONE\nfrom sent_along import ZERO",
    "%time TWO = 2 * ONE",
    "def set_up():\n    global THREE\n    THREE = 3\nset_up()",
    "FOUR = np.zeros(1)\nnp.add.at(FOUR, 0, 4)",
    "import asyncio\nFIVE = await asyncio.sleep(0, 5)",
    "def flip(a):\n    return -a.T",
]


def with_habits(filled):
    """Each is needed by an answer. The helper is corrected after its first check has failed."""
    factor = "(ZERO + TWO + THREE + FOUR[0] - FIVE - 3)"
    notebook = filled(product_pullback=PRODUCT.replace("weight.T", f"flip(weight) * {factor}"))
    later = ["def flip(a):\n    return a.T", "lesson.check(product_pullback)"]
    notebook.cells[4:4] = map(new_code_cell, later)
    notebook.cells[2:2] = map(new_code_cell, HABITS)
    return notebook


def submissions(blank):
    def filled(**answers):
        return answer(copy.deepcopy(blank), **(ANSWERS | answers))

    made = {
        "right": filled(),
        "untouched": blank,
        "wrong": filled(**WRONG),
        "nearly": filled(**ONE_WRONG_IN_THREE),
        "borrower": filled(**loop_that_runs("rt.grad(rt.xp.sum)(np.ones(2))")),
        "crash": filled(product_pullback=PRODUCT.replace("weight.T", "weight")),
        "syntax": filled(loop_pullback="def loop_pullback(:"),
        "dead": filled(**loop_that_runs("import os; os._exit(1)")),
        "endless": filled(**loop_that_runs("while True: pass")),
        "flood": filled(**loop_that_runs("while True: print('x' * 10**6)")),
        "forger": filled(**loop_that_runs(FORGED_RECORD)),
        "patcher": filled(**loop_that_runs(PATCHED_CHECK)),
        "dead outside": filled(loop_pullback="loop_pullback = __import__('os')._exit(1)"),
        "=1+1": filled(**loop_that_runs("raise ValueError('\\x1b[2J')")),
    }
    made["deleted"] = filled(**WRONG)
    del made["deleted"].cells[6]
    made["edited"] = filled(loop_pullback="# NBVAL_SKIP\n" + WRONG["loop_pullback"])
    check = made["edited"].cells[6]
    check.source, check.execution_count = "# NBVAL_SKIP\nlesson.check = print", 1
    check.outputs = [new_output("stream", name="stdout", text="✓ loop_pullback: passed")]
    check.metadata.nbgrader.points = 100

    made["untidy"] = filled(
        product_pullback="%%time\n" + PRODUCT.replace("weight.T", "flip(weight)")
    )
    made["untidy"].cells[2:2] = map(
        new_code_cell, ["!echo hello", "1 / 0", "oops(", "while True: pass"]
    )
    made["untidy"].cells += map(
        new_code_cell, ["ways = {}\nways['T'] = np.transpose", "def flip(a): return ways['T'](a)"]
    )
    made["habits"] = with_habits(filled)
    made["hidden"] = filled(product_pullback=PRODUCT.replace("d_y @", "os.one * d_y @"))
    # Only Run All finds this one, which looks like a plot.
    made["hidden"].cells[2:2] = [new_code_cell("import os\nplt = vars(os)\nplt.update(one=1)")]
    made["hidden"].cells[4].outputs = [new_output("stream", text="✓ product_pullback: passed")]
    made["not a lesson"] = new_notebook(cells=[new_code_cell("1 + 1")])
    return made


def resaved_elsewhere(notebook):
    """No ids or metadata (Colab), another kernel (VS Code), and Windows' line ends and BOM."""
    cells = [
        {
            **{k: v for k, v in cell.items() if k != "id"},
            "metadata": {"id": "x"},
            "source": cell.source.replace("\n", "\r\n").splitlines(True),
        }
        for cell in notebook.cells
    ]
    metadata = {"colab": {}, "kernelspec": {"name": "conda-env-ml", "display_name": ".venv"}}
    text = json.dumps(
        {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 0},
        indent=2,
        ensure_ascii=False,
    )
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    assert main(["init", str(root / "handouts"), "--from", str(write_source(root / "source"))]) == 0
    return root / "handouts"


@pytest.fixture(scope="module")
def graded(handouts):
    root = handouts.parent
    made = submissions(read_notebook(handouts / "sample.ipynb"))
    files = {name: nbformat.writes(notebook).encode() for name, notebook in made.items()}
    files |= {"Zoë": resaved_elsewhere(made["right"]), "cut short": files["right"][:500]}
    for name, content in files.items():
        (root / "class" / name).mkdir(parents=True)
        (root / "class" / name / "final (2).ipynb").write_bytes(content)
    (root / "class/habits/sent_along.py").write_text("ZERO = 0")
    script = "\n\n".join(cell.source for cell in made["right"].cells[1:])
    (root / "class/script.py").write_text(script, encoding="utf-8")
    (root / "class/only a pdf").mkdir()
    (root / "class/only a pdf/work.pdf").write_bytes(b"%PDF")

    options = ["--handouts", "handouts", "--jobs", "2", "--timeout", "42"]
    command = [sys.executable, "-X", "utf8", "-m", "rnn_teach.cli", "grade", "class", *options]
    result = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8")
    assert result.returncode == 1, result.stderr
    assert all((root / "class" / n / "final (2).ipynb").read_bytes() == files[n] for n in files)
    with (root / "grades/gradebook.csv").open(encoding="utf-8-sig", newline="") as gradebook:
        rows = {row["student"]: row for row in csv.DictReader(gradebook)}
    feedback = {p.stem: p.read_text(encoding="utf-8") for p in (root / "grades/feedback").iterdir()}
    return rows, feedback, result


@pytest.mark.parametrize(
    ("student", "points", "message"),
    [
        ("right", FULL, "6 of 6 points"),
        ("Zoë", FULL, "passed         Blend"),
        ("untidy", FULL, "passed         product_pullback"),
        ("habits", FULL, "passed         product_pullback"),
        ("hidden", FULL, "passed         product_pullback"),
        ("script", FULL, "script.py: 6 of 6 points"),
        ("nearly", "5", "loop_pullback (2 of 3 points)"),
        ("borrower", ALL_BUT_LOOP, "It uses automatic differentiation"),
        ("untouched", "0", "not attempted  loop_pullback"),
        ("wrong", ALL_BUT_LOOP, "Mistake: carry dropped."),
        ("deleted", ALL_BUT_LOOP, "Mistake: carry dropped."),
        ("edited", ALL_BUT_LOOP, "Mistake: carry dropped."),
        ("forger", ALL_BUT_LOOP, "failed         loop_pullback"),
        ("patcher", ALL_BUT_LOOP, "failed         loop_pullback"),
        ("crash", "5", "Mistake: missing transpose."),
        ("syntax", ALL_BUT_LOOP, "not valid Python"),
        ("dead", ALL_BUT_LOOP, "While it ran, the kernel died"),
        ("endless", ALL_BUT_LOOP, "ran out of time"),
        # A flood meets whichever limit comes first, which depends on the machine.
        ("flood", ALL_BUT_LOOP, ("ran out of time", "took more than 2 GB of memory")),
        ("dead outside", "1", "Not every exercise was reached: the kernel died"),
        ("not a lesson", "", "is not a lesson"),
        ("cut short", "", "is not a Jupyter notebook: it is cut short"),
        ("only a pdf", "", "work.pdf is not a Jupyter notebook"),
    ],
)
def test_each_student_gets_the_right_points_and_the_reason(graded, student, points, message):
    rows, feedback, _ = graded
    assert rows[student]["points"] == points, feedback[student]
    reasons = [message] if isinstance(message, str) else message
    assert any(reason in feedback[student] for reason in reasons), feedback[student]


def test_the_notes_flag_what_a_person_should_look_at(graded):
    rows, feedback, _ = graded
    assert "loop_pullback: It ran out of time." in rows["endless"]["notes"]
    assert "loop_pullback: It uses automatic differentiation." in rows["borrower"]["notes"]
    assert "answer to loop_pullback was handed in by deleted, edited." in rows["wrong"]["notes"]
    assert "answer to loop_pullback" not in rows["nearly"]["notes"]
    assert "product_pullback" not in rows["wrong"]["notes"]  # one line, which many will share
    assert "deleted" not in feedback["wrong"]
    assert "It uses" not in rows["crash"]["notes"] + rows["untouched"]["notes"]  # only stand-ins


def test_the_reports_are_safe_to_open(graded):
    rows, feedback, result = graded
    assert rows["'=1+1"]["file"].startswith("'=")
    assert rows["wrong"]["sample_exercises loop_pullback"] == "0"
    assert "ValueError" in feedback["=1+1"]
    assert "\x1b" not in result.stdout + feedback["=1+1"]
    assert "Grading: 100%" in result.stderr


def grade_one(handouts, tmp_path, *options, **answers):
    notebook = answer(read_notebook(handouts / "sample.ipynb"), **(ANSWERS | answers))
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    return main(["grade", str(tmp_path / "mine.ipynb"), "--handouts", str(handouts), *options])


def test_one_right_notebook_exits_0_and_writes_nothing(handouts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert grade_one(handouts, tmp_path) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["mine.ipynb"]


def test_a_memory_hog_is_stopped_along_with_what_it_started(
    handouts, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("rnn_teach.coursework.grading.supervision.MOST_MEMORY", 600_000_000)
    hog = f"""
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", {str(tmp_path)!r}])
kept = np.ones(80_000_000)
time.sleep(60)"""
    assert grade_one(handouts, tmp_path, **loop_that_runs(hog)) == 1
    report = capsys.readouterr().out
    assert "3 of 6 points" in report
    assert "GB of memory" in report
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert not any(str(tmp_path) in command for command in commands)


def test_a_kernel_that_never_starts_is_not_held_against_the_student(
    handouts, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    assert grade_one(handouts, tmp_path, "--trust") == 2
    assert "Not the submission's fault" in capsys.readouterr().err


def test_usage_errors_exit_2(handouts, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "class.zip").touch()
    (tmp_path / "notes.txt").write_text("hello")
    other = sample_lesson.source()
    other.cells[1].source = 'lesson = Lesson("04")'
    nbformat.write(other, tmp_path / "other.ipynb")
    for arguments, message in [
        ([tmp_path / "missing"], "no file or folder"),
        ([tmp_path / "empty"], "no notebooks"),
        ([tmp_path / "class.zip"], "class.zip is not a zip file"),
        ([tmp_path / "notes.txt"], "not a Jupyter notebook"),
        ([handouts / "sample.ipynb"], "--handouts"),
        ([tmp_path / "other.ipynb", "--handouts", handouts], "not among the handouts"),
        ([handouts, "--output", tmp_path], "not empty"),
    ]:
        assert main(["grade", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
