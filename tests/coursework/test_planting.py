"""Mistakes declared as edits, in files such as an instructor writes."""

import inspect
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnn_teach.coursework import Exercise, Lesson, Mistake
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.planting import CannotPlant

FILE = """
from __future__ import annotations

from rnn_teach.coursework import Mistake, exercise


def inputs(draw):
    return {"x": draw.normal("batch")}


def square(x: OnlyForTypeCheckers):
    return x**2


@exercise(inputs)
def parabola(x):
    return square(x) + 1


@exercise(inputs, mistakes={MISTAKES})
def curve(x):
    for _ in range(2):
        x = 3 * x
    return parabola(x) - 5


@exercise(inputs, run=lambda kind, x: kind()(x), mistakes={"halved": Mistake("", ("2 *", "0.5 *"))})
class Double:
    def __call__(self, x):
        return 2 * x
"""
MISTAKES = """
    "cubed": Mistake("Look at the power.", ("**2", "**3"), inside="square"),
    "added": Mistake("Look at the sign.", ("- 5", "+ 5")),
    "left out": Mistake("A term is missing.", (" - 5", "")),
    "shifted": Mistake("One line too many.", ("x = 3", "x = x + 1\\nx = 3")),
    "scaled": Mistake("A factor too many.", ("parabola(x) - 5", "7 * (parabola(x) - 5)")),
"""


def open_lesson(folder, mistakes=MISTAKES, **saving):
    saving = {"encoding": "utf-8"} | saving
    (folder / "own.py").write_text(FILE.replace("MISTAKES", mistakes), **saving)
    return Lesson("own.py", folder=folder)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    return open_lesson(tmp_path_factory.mktemp("own"))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["cubed", "added", "shifted", "scaled"]), unique=True), st.integers()
)
def test_mistakes_combine_in_any_order_and_leave_the_reference_right(lesson, names, x):
    inner = 9 * x + (12 if "shifted" in names else 0)
    expected = inner ** (3 if "cubed" in names else 2) + (6 if "added" in names else -4)
    curve = lesson.exercises["curve"]
    assert curve.planted(*names)(x) == expected * (7 if "scaled" in names else 1)
    assert curve(x) == 81 * x**2 - 4
    assert lesson.exercises["parabola"](x) == x**2 + 1


def test_two_mistakes_are_named_although_another_pair_clashes(lesson):
    with pytest.raises(CannotPlant, match="'added' together with 'left out' in curve"):
        lesson.exercises["curve"].planted("added", "left out")

    def curve(x):
        return (9 * x + 12) ** 2 + 1

    verdict = lesson.judge(curve, seed=0)
    assert verdict.mistakes == ("left out", "shifted")
    assert "Mistake: left out. A term is missing." in verdict.diagnosis


def test_a_class_is_edited_too(lesson):
    class Double:
        def __call__(self, x):
            return x / 2

    assert lesson.judge(Double, seed=0).mistakes == ("halved",)


def test_planted_code_can_be_read(lesson):
    source = inspect.getsource(lesson.exercises["curve"].planted("shifted"))
    assert source.startswith("def curve(x):\n    for _ in range(2):\n        x = x + 1\n")


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ('("- 6", "")', "'typo' in curve: '- 6' must occur exactly once, but occurs 0 times"),
        ('("(x)", "(-x)")', "occurs 2 times"),
        ('("- 5", "-")', "not valid Python"),
        ('("**2", ""), inside="sqaure"', "no function or class 'sqaure'"),
        ('("batch", ""), inside="Double"', "no function or class 'Double'"),
        ('"- 5", "+ 5"', "needs pairs"),
        ("", "needs pairs"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused_when_the_lesson_opens(edits, message, tmp_path):
    with pytest.raises(CourseworkError, match=message):
        open_lesson(tmp_path, f'"typo": Mistake("", {edits})')


def test_a_nested_reference_is_refused():
    def negative(x):
        return -x

    exercise = Exercise(negative, dict, mistakes={"sign": Mistake("", ("-x", "x"))})
    with pytest.raises(CannotPlant, match="top level of a file"):
        exercise.planted("sign")


def test_a_file_that_is_changed_and_opened_again_is_read_again(tmp_path):
    before = open_lesson(tmp_path).exercises["curve"]
    path = tmp_path / "own.py"
    path.write_text(path.read_text().replace("3 * x", "30 * x"))
    after = Lesson("own.py", folder=tmp_path).exercises["curve"]
    path.unlink()
    assert (before.planted("added")(1), after.planted("added")(1)) == (87, 810_006)


@pytest.mark.parametrize(
    ("encoding", "newline"), list(itertools.product(["utf-8", "utf-8-sig"], ["\n", "\r\n"]))
)
def test_a_file_works_however_it_was_saved(encoding, newline, tmp_path):
    lesson = open_lesson(tmp_path, encoding=encoding, newline=newline)
    assert lesson.exercises["curve"].planted("shifted")(0) == 140
