import csv
import hashlib
import re
from collections import Counter

import nbformat
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_lesson import answer

from rnn_teach.cli import main
from rnn_teach.coursework import Draw, Lesson
from rnn_teach.coursework.attempt import Trials
from rnn_teach.coursework.grading.assignment import Assignment
from rnn_teach.coursework.grading.marks import share_earned
from rnn_teach.coursework.notebooks.files import read_notebook
from rnn_teach.coursework.variants.cell import Variant
from rnn_teach.coursework.variants.keys import VariantKey
from rnn_teach.coursework.variants.statement import own_cell

LETTERS = {"input": "i", "forget": "f", "output": "o", "candidate": "g"}
TO_PYTHON = [
    (r"\\sqrt\{(.*?)\}", r"np.sqrt(\1)"),
    (r"\\frac\{(.*?)\}\{(.*)\}", r"(\1) / (\2)"),
    (r"\\odot|\\,", "*"),
    (r"\\(sigma|phi|psi)", r"\1"),
    (r"\\", "np."),
    (r"\^", "**"),
    ("'", "2"),
    (" W_", " @ W_"),
    (r"\[x, .*?\]", r"np.hstack(\g<0>)"),
]


def step_as_printed(equations):
    """What a student would write: the printed equations, one by one, in NumPy."""
    lines = [
        f"{kind[0]}_{letter} = parameters.get('{name}_{kind[1]}')"
        for name, letter in LETTERS.items()
        for kind in [("W", "weight"), ("b", "bias"), ("p", "peephole")]
    ]
    for equation in equations:
        line = " = ".join(equation)
        for pattern, replacement in TO_PYTHON:
            line = re.sub(pattern, replacement, line)
        lines.append(re.sub(r"^(\w+)\(a\) =", r"\1 = lambda a:", line))
    return "\n    ".join(["def cell_step(parameters, x, h, c):", *lines, "return h2, c2"])


def define(name, source, **names):
    namespace = {"__name__": "__main__", "np": np, **names}
    exec(source, namespace)
    return namespace[name]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text(max_size=8), st.sampled_from([1, 2, 2, 2]))
def test_the_printed_equations_are_the_cell_that_is_checked(student, family):
    key = str(VariantKey("Test", student, family))
    verdict = Lesson(key).judge(
        define("cell_step", step_as_printed(Variant.for_key(key).equations()))
    )
    assert verdict.passed, verdict.diagnosis


def wiring(key):
    """The equations without their numbers and activations."""
    return re.sub(r"[\d.]", "", str(sorted(Variant.for_key(key).equations()[3:])))


@pytest.mark.parametrize("title", ["Spring", "Autumn", "2031"])
def test_nearly_everyone_in_a_class_has_a_wiring_of_their_own(title):
    wirings = Counter(wiring(str(VariantKey(title, f"{4000 + n}"))) for n in range(120))
    assert sum(count == 1 for count in wirings.values()) >= 114


@pytest.mark.parametrize(
    ("prefix", "digest"), [("variant", "c446187b52600183"), ("variant 2", "1eb99adc7fb418a4")]
)
def test_a_key_keeps_its_equations_for_good(prefix, digest):
    """The first digest was computed with release 0.1.0. Handouts hold nothing but the key."""
    equations = [Variant.for_key(f"{prefix}: Test / student {n}").equations() for n in range(300)]
    assert hashlib.sha256(repr(equations).encode()).hexdigest()[:16] == digest


def test_an_id_gives_the_same_cell_however_it_is_typed():
    keys = {own_cell("Test", typed).key for typed in ["s123", " S123 ", "ｓ１２３"]}
    assert keys == {"variant 2: Test / s123"}
    assert own_cell("Test", "0123").key != own_cell("Test", 123).key
    with pytest.raises(ValueError, match="Type your student id"):
        own_cell("Test", " ")


ADAS_PULLBACK = """
def cell_pullback(p, x, h, c, d_h2, d_c2):
    z = np.hstack([x, h])
    affine = lambda name: z @ p[name + "_weight"] + p[name + "_bias"]
    sigmoid = lambda a: 1 / (1 + np.exp(-a))
    f = sigmoid(1.2 * (affine("forget") + p["forget_peephole"] * c))
    i, g = sigmoid(1.2 * affine("input")), np.sin(affine("candidate"))
    c2 = f * c + i * g
    o, s = sigmoid(1.2 * (affine("output") + p["output_peephole"] * c2)), sigmoid(c2)

    d = {"output": 0.73 * d_h2 * c2 * s * 1.2 * o * (1 - o)}
    d_c2 = d_c2 + 0.73 * d_h2 * o * (s + c2 * s * (1 - s)) + d["output"] * p["output_peephole"]
    d["forget"] = d_c2 * c * 1.2 * f * (1 - f)
    d["input"] = d_c2 * g * 1.2 * i * (1 - i)
    d["candidate"] = d_c2 * i * np.cos(affine("candidate"))
    d_p = {"forget_peephole": (d["forget"] * c).sum(0)}
    d_p["output_peephole"] = (d["output"] * c2).sum(0)
    for name, d_a in d.items():
        d_p[name + "_weight"], d_p[name + "_bias"] = z.T @ d_a, d_a.sum(0)
    d_x, d_h = np.hsplit(sum(d_a @ p[name + "_weight"].T for name, d_a in d.items()), [x.shape[1]])
    return d_p, d_x, d_h + 0.27 * d_h2, d_c2 * f + d["forget"] * p["forget_peephole"]
"""

ESTIMATE = """
def cell_pullback(parameters, x, hidden, cell, d_new_hidden, d_new_cell):
    def loss():
        new_hidden, new_cell = cell_step(parameters, x, hidden, cell)
        return np.sum(new_hidden * d_new_hidden + new_cell * d_new_cell)

    def slope(array):
        result = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            value = array[index]
            array[index] = value + 1e-6
            above = loss()
            array[index] = value - 1e-6
            result[index] = (above - loss()) / 2e-6
            array[index] = value
        return result

    return {k: slope(v) for k, v in parameters.items()}, slope(x), slope(hidden), slope(cell)
"""


@pytest.mark.parametrize(
    ("right", "wrong", "mistake"),
    [
        ("d_c2 = d_c2 + ", "d_c2 = ", "carried cell gradient dropped"),
        ("d_h + 0.27 * d_h2", "d_h", "leak's gradient dropped"),
        (" * 1.2 * ", " * ", "slope missing from the derivative"),
        (' * np.cos(affine("candidate"))', "", "candidate's derivative missing"),
    ],
)
def test_slips_in_a_derived_pullback_are_named(right, wrong, mistake):
    lesson = Lesson("variant: Test / Ada")
    assert lesson.judge(define("cell_pullback", ADAS_PULLBACK)).passed
    slipped = define("cell_pullback", ADAS_PULLBACK.replace(right, wrong))
    assert lesson.judge(slipped).mistakes == (mistake,)


def test_finite_differences_are_refused():
    lesson = Lesson("variant: Test / Ada")
    solution = define("cell_pullback", ESTIMATE, cell_step=lesson.exercises["cell_step"].reference)
    assert "must be estimating" in lesson.judge(solution).diagnosis


INLINE = """
def cell_pullback(parameters, x, hidden, cell, d_new_hidden, d_new_cell):
    arrays = {{**parameters, "x": x, "hidden": hidden, "cell": cell}}
    slopes = {{name: np.zeros(array.shape) for name, array in arrays.items()}}
    for name, array in arrays.items():
        for index in np.ndindex(array.shape):
            for nudge, weight in {stencil}:
                nudged = array + 0 * nudge
                nudged[index] += nudge
                parameters = {{**arrays, name: nudged}}
                x, h, c = parameters["x"], parameters["hidden"], parameters["cell"]
                {step}
                slopes[name][index] += np.real(weight * np.sum(h2 * d_new_hidden + c2 * d_new_cell))
    return slopes, slopes["x"], slopes["hidden"], slopes["cell"]
"""


@pytest.mark.parametrize(
    "stencil",
    [
        [(1e-6, 5e5), (-1e-6, -5e5)],
        [(1e-7, 1e7), (0, -1e7)],
        [(2e-3, -1e3 / 12), (1e-3, 8e3 / 12), (-1e-3, -8e3 / 12), (-2e-3, 1e3 / 12)],
        [(1e-20j, -1e20j)],
    ],
    ids=["central", "forward", "five points", "complex step"],
)
def test_an_estimate_that_calls_no_function_is_refused_too(stencil):
    key = "variant: Test / Ada"
    lines = step_as_printed(Variant.for_key(key).equations()).split("\n    ")[1:-1]
    step = "; ".join(line for line in lines if "lambda" not in line)
    step = re.sub(r"sigma\((.*?)\);", r"1 / (1 + np.exp(-1.2 * (\1)));", step)
    step = step.replace("phi(", "np.sin(").replace("psi(c2)", "c2 / (1 + np.exp(-c2))")
    solution = define("cell_pullback", INLINE.format(stencil=stencil, step=step))
    assert "finite differences" in Lesson(key).judge(solution, seed=0).diagnosis


def test_one_estimated_derivative_is_refused_and_float32_is_not():
    lesson, exact = Lesson("variant: Test / Ada"), 'np.cos(affine("candidate"))'
    nudged = '(np.sin(affine("candidate") + 1e-6) - np.sin(affine("candidate") - 1e-6)) / 2e-6'
    estimated = define("cell_pullback", ADAS_PULLBACK.replace(exact, nudged))
    rounded = define("cell_pullback", ADAS_PULLBACK.replace("[x, h])", "[x, h]).astype('f4')"))
    for seed in range(10):
        assert "finite differences" in lesson.judge(estimated, seed).diagnosis
        assert lesson.judge(rounded, seed).passed
        assert lesson.judge(define("cell_pullback", ADAS_PULLBACK), seed).passed


@pytest.mark.parametrize("student", range(8))
def test_every_gradient_matters_and_every_mistake_shows(student):
    lesson = Lesson(f"variant 2: Test / {student}")
    exercise = lesson.exercises["cell_pullback"]
    d_parameters, *others = exercise(*exercise.inputs(Draw(0)).values())
    assert min(np.abs(array).max() for array in [*d_parameters.values(), *others]) > 1e-3
    for exercise in lesson.exercises.values():
        trials = Trials(exercise, 0)
        for slip in exercise.slips:
            assert share_earned(trials, trials.attempt(exercise.planted(slip), watched=False)) < 1


def test_one_notebook_for_all_and_one_from_the_first_release(tmp_path):
    handouts, handed_in, roster = tmp_path / "out", tmp_path / "in", tmp_path / "roster.csv"
    roster.write_text("Name,ID\nAda,s1\nBo,s2\nCy,s3\nDi,s4\nEd,s5\n")
    assert main(["assign", str(handouts), "--title", "Test"]) == 0

    def solved(setup, key, **answers):
        notebook = read_notebook(handouts / "Test.ipynb")
        notebook.cells[1].source = notebook.cells[1].source.replace(*setup)
        step = step_as_printed(Variant.for_key(key).equations())
        return answer(notebook, cell_step=step, **answers)

    first_release = ('own_cell("Test", STUDENT_ID)', 'Lesson("variant: Test / Ada")')
    one_wrong = ADAS_PULLBACK.replace("d_h + 0.27 * d_h2", "d_h")
    handed_in.mkdir()
    for name, notebook in {
        "s1": solved(first_release, "variant: Test / Ada", cell_pullback=one_wrong),
        "my work": solved(('""', '" S2"'), "variant 2: Test / s2"),
        "s3": solved(('""', '"s2"'), "variant 2: Test / s2"),
        "s4": solved(("Test", "Test"), "variant 2: Test / s4"),
        "s5": solved(('"Test", STUDENT_ID', '"Easier", "s5"'), "variant 2: Easier / s5"),
    }.items():
        nbformat.write(notebook, handed_in / f"{name}.ipynb")
    grades = tmp_path / "grades"
    options = [f"--handouts={handouts}", f"--output={grades}", f"--roster={roster}"]
    assert main(["grade", str(handed_in), *options]) == 1

    with (grades / "gradebook.csv").open(encoding="utf-8-sig", newline="") as gradebook:
        rows = {row["student"]: (row["points"], row["notes"]) for row in csv.DictReader(gradebook)}
    assert rows == {
        "Ada": (
            f"{2 + 8 * 12 / 13:.2f}",
            "This variant is from another release than the handouts.",
        ),
        "Bo": (
            "2",
            "my work was matched by the id in the notebook. "
            "The same variant was handed in by Cy (s3).",
        ),
        "Cy": ("2", "This variant was made for s2. The same variant was handed in by Bo (s2)."),
        "Di": ("", "s4.ipynb has no student id between the quotation marks."),
        "Ed": ("", "s5.ipynb is 'variant: Easier', which is not among the handouts."),
    }
    for student, classmate in [("Bo (s2)", "Cy|s3"), ("Cy (s3)", "Bo|s2")]:
        assert not re.search(classmate, (grades / f"feedback/{student}.txt").read_text("utf-8"))


def test_a_roster_gives_each_student_a_notebook_with_their_equations(tmp_path):
    (tmp_path / "roster.txt").write_bytes("Ada\r\n\r\nO'Neil, Zoë\r\n".encode("utf-8-sig"))
    assert main(["assign", str(tmp_path / "roster.txt"), str(tmp_path / "out"), "--title=T"]) == 0
    assignment = Assignment(tmp_path / "out")
    notebook = read_notebook(tmp_path / "out/O'Neil, Zoë.ipynb")
    _, key = assignment.part_for(notebook, "mine.ipynb")
    equations = re.findall(r"^(.+) &= (.+?)(?: \\\\)?$", notebook.cells[0].source, re.M)
    assert Lesson(key).judge(define("cell_step", step_as_printed(equations))).passed
    assert assignment.possible == 10
    notebook.cells[1].source = notebook.cells[1].source.replace("Zoë", "Zed")
    with pytest.raises(ValueError, match="not among the handouts"):
        assignment.part_for(notebook, "mine.ipynb")
