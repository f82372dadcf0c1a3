"""Lesson 15's checks, on mistakes made by editing the notebook's own solutions."""

import pytest
from lesson_cells import names_given, run_cells, verdicts

ANSWERS = ["imports", "combine", "doubling-round", "scan", "scan-pullback", "signed-pullback"]
MISTAKES = [
    ("combine", "steps in the wrong order", "= first, second", "= second, first"),
    ("combine", "earlier addition not scaled", "second_keep * first_add", "first_add"),
    ("doubling_round", "span ignored", "    new_keep, new", "    span = 1\n    new_keep, new"),
    (
        "scan_pullback",
        "this step's gate used for the next one's",
        "parallel_scan(next_keep[::-1]",
        "parallel_scan(keep[::-1]",
    ),
    ("scan_pullback", "this step's state used for the previous one", "* previous,", "* hiddens,"),
    (
        "scan_pullback",
        "loop run forwards",
        "[::-1], d_outputs[::-1], xp.zeros_like(initial))[::-1]",
        ", d_outputs, xp.zeros_like(initial))",
    ),
    ("scan_pullback", "initial state ignored", "[initial[None],", "[0 * initial[None],"),
    ("scan_pullback", "first gate missing from the initial gradient", "keep[0] * d_", "d_"),
    ("signed_pullback", "gate's second use dropped", " - d_add * candidate", ""),
    ("signed_pullback", "sign of 1 − z lost", "d_keep - d_add", "d_keep + d_add"),
    ("signed_pullback", "tanh's derivative missing", " * (1 - keep**2)", ""),
]


@pytest.mark.parametrize(("exercise", "name", "old", "new"), MISTAKES)
def test_a_planted_mistake_is_named(exercise, name, old, new):
    assert names_given(run_cells("15", ANSWERS, [(old, new)]), exercise) == {(name,)}


def test_a_differently_written_round_passes():
    answer = """
def doubling_round(keep, add, span):
    keeps, adds = np.array(keep), np.array(add)
    adds[span:] += keep[span:] * add[:-span]
    keeps[span:] *= keep[:-span]
    return keeps, adds
"""
    variables = run_cells("15", ["imports", "doubling-round"], doubling_round=answer)
    assert all(verdict.passed for verdict in verdicts(variables, "doubling_round"))
