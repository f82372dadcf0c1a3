"""Lesson 06's checks and experiments, on mistakes made by editing the notebook's own solutions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lesson_cells import mistakes_of, names_given, run_cells, verdicts

from rnn_teach.coursework.verdict import CHANGED_IN_PLACE

ANSWERS = ["imports", "unit", "wall-gradient", "global-norm", "clip-gradients", "careful-step"]
SCALED, SQUARES = "part * factor for", "np.sum(part**2)"
FACTOR, CLIPPED = "limit / norm if norm > limit else 1", "clipped = clip(gradients)"

IN_THE_NORM = {
    "the arrays' norms added": [(SQUARES, "np.linalg.norm(part)"), ("np.sqrt(sum(", "(sum(")],
    "square root missing": [("np.sqrt(sum(", "(sum(")],
}
IN_THE_CLIPPING = {
    "clipping per tensor": [(SCALED, "part * min(1, limit / np.linalg.norm(part)) for")],
    "clipping by value": [(SCALED, "np.clip(part, -limit, limit) for")],
    "short gradients stretched": [(FACTOR, "limit / (norm + 1e-9)")],
    "limit missing from the factor": [("limit / norm if", "1 / norm if")],
}
MISTAKES = {
    "wall_gradient": {
        "= for +=": [("d_w += ", "d_w = "), ("d_b += ", "d_b = ")],
        "only the last step counted": [("carry * w * s * (1 - s)", "0")],
        "weight missing from the carry": [("carry * w *", "carry *")],
        "sigmoid's derivative missing from the carry": [(" * s * (1 - s)", "")],
        "sigmoid's derivative missing from the loss": [(" * output * (1 - output)", "")],
        "this step's state used for the previous one": [("states[:-1]", "states[1:]")],
        "the square's 2 missing": [("2 * (output", "(output")],
    },
    "global_norm": IN_THE_NORM
    | {
        "mean for sum": [(SQUARES, "np.mean(part**2)")],
        "summed before squaring": [(SQUARES, "np.sum(part) ** 2")],
        "= for +=": [("in gradients))", "in gradients[-1:]))")],
    },
    "clip_gradients": IN_THE_NORM
    | IN_THE_CLIPPING
    | {
        "division by a norm of zero": [(FACTOR, "min(1, limit / float(norm))")],
        CHANGED_IN_PLACE: [(SCALED, "np.multiply(part, factor, out=part) for")],
    },
    "careful_step": {
        "gradient not clipped": [("zip(velocity, clipped", "zip(velocity, gradients")],
        "clipped after the momentum": [
            (CLIPPED, "clipped = gradients"),
            (
                "    parameters = [p",
                "    velocity = clip(velocity)\n    parameters = [p",
            ),
        ],
        "old velocity used for the step": [
            ("velocity = [0.9", "old, velocity = velocity, [0.9"),
            ("zip(parameters, velocity", "zip(parameters, old"),
        ],
        "old velocity not faded": [("0.9 * v", "v")],
        "step taken uphill": [("p - rate", "p + rate")],
        "bad gradient not skipped": [("not np.isfinite(global_norm(gradients))", "False")],
        "infinity not caught": [("not np.isfinite(", "np.isnan(")],
    },
}

FORWARDS = """
def wall_gradient(w, xs):
    d = np.zeros(2)
    for s in sigmoid(xs[:-1]):
        d = np.array([s, 1]) + w * s * (1 - s) * d
    y = sigmoid(xs[-1])
    return tuple(2 * (y - 0.7) * y * (1 - y) * d)
"""
NORM_OF_NORMS = """
def global_norm(gs):
    return float(np.linalg.norm([np.linalg.norm(g) for g in gs]))
"""
WITH_A_SMALL_CONSTANT = """
def clip_gradients(gs, c):
    return tuple(g * min(1.0, c / (global_norm(gs) + 1e-6)) for g in gs)
"""
TESTING_EVERY_ENTRY = """
def careful_step(ps, vs, gs, rate, clip):
    if all(np.isfinite(g).all() for g in gs):
        vs = [g + v * 0.9 for g, v in zip(clip(gs), vs)]
        ps = [ps[i] - vs[i] * rate for i in range(len(ps))]
    return ps, vs
"""
OTHER_WAYS = {
    "wall_gradient": FORWARDS,
    "global_norm": NORM_OF_NORMS,
    "clip_gradients": WITH_A_SMALL_CONSTANT,
    "careful_step": TESTING_EVERY_ENTRY,
}


@pytest.mark.parametrize(
    ("exercise", "name"), [(exercise, name) for exercise in MISTAKES for name in MISTAKES[exercise]]
)
def test_a_mistake_is_named(exercise, name):
    assert names_given(run_cells("06", ANSWERS, MISTAKES[exercise][name]), exercise) == {(name,)}


def test_every_known_mistake_is_planted_here():
    planted = {name for names in MISTAKES.values() for name in names}
    assert planted - {CHANGED_IN_PLACE} == mistakes_of("06")


@pytest.mark.parametrize("exercise", OTHER_WAYS)
def test_another_right_solution_passes(exercise):
    for verdict in verdicts(run_cells("06", ANSWERS, **OTHER_WAYS), exercise):
        assert verdict.passed, verdict.diagnosis


def test_the_librarys_clipping_is_refused():
    borrowed = "def clip_gradients(gs, c): return rt.clip_by_global_norm(gs, c)[0]"
    for verdict in verdicts(run_cells("06", ANSWERS, clip_gradients=borrowed), "clip_gradients"):
        assert "ready-made clip_by_global_norm" in verdict.diagnosis


@pytest.fixture(scope="module")
def notebook():
    return run_cells("06", ANSWERS)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(numbers=st.lists(st.integers(-1000, 1000), min_size=2), limit=st.floats(0.01, 5000))
def test_clipping_keeps_the_direction_and_limits_the_length(notebook, numbers, limit):
    vector = np.array(numbers, float)
    clipped = np.concatenate(notebook["clip_gradients"](np.split(vector, [1]), limit))
    length, shorter = np.linalg.norm(vector), np.linalg.norm(clipped)
    assert shorter == pytest.approx(min(length, limit))
    assert clipped @ vector == pytest.approx(length * shorter)


UNSOLVED = "def careful_step(*arguments): raise NotImplementedError()"


def experiment(edits=()):
    """The longest step of the learner's path in the explorer, and their network's accuracy."""
    cells = [*ANSWERS, "use-clip-gradients", "cliff", "use-careful-step", "setup", "train"]
    variables = run_cells("06", cells, edits, careful_step=UNSOLVED)
    run = variables["train"](variables["clip_hard"], 0.3)
    return variables["cliff"].numbers["your clip"].step_lengths.max(), run["accuracy"]


def test_the_learners_clipping_drives_the_explorer_and_the_training_on_its_own():
    longest, accuracy = experiment()
    assert longest == pytest.approx(0.3 * 0.1)
    assert accuracy > 0.95

    longest, accuracy = experiment(IN_THE_CLIPPING["clipping by value"])
    assert longest == pytest.approx(0.3 * 0.1 * np.sqrt(2))
    assert accuracy < 0.7
