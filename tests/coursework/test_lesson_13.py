"""Lesson 13's checks and search, on mistakes made by editing the notebook's own solutions."""

import numpy as np
import pytest
from lesson_cells import mistakes_of, names_given, run_cells, verdicts

from rnn_teach.coursework.verdict import CHANGED_IN_PLACE

ANSWERS = ["imports", "jacobian-at", "growth-rates", "find-fixed-point", "run-without"]
JACOBIAN, SIZES = "(1 - following**2)[:, None] * recurrent.T", "np.abs(np.linalg.eigvals(jacobian))"
REMOVAL, WITHOUT = "hidden = hidden - np.outer(hidden @ u, u)", "hidden - np.outer(hidden @ u, u)"

IN_THE_JACOBIAN = {
    "Jacobian transposed": [(JACOBIAN, "(1 - following**2) * recurrent")],
    "missing transpose": [("recurrent.T", "recurrent")],
    "slopes scale the columns": [("[:, None]", "")],
    "tanh's derivative missing": [(JACOBIAN, "recurrent.T")],
    "tanh's derivative taken at the previous state": [("following**2", "hidden**2")],
}
MISTAKES = {
    "jacobian_at": IN_THE_JACOBIAN,
    "growth_rates": {
        "singular values for eigenvalues": [(SIZES, "np.linalg.svd(jacobian)[1]")],
        "real parts for sizes": [("np.abs(np.linalg", "np.real(np.linalg")],
        "imaginary parts dropped": [("eigvals(jacobian)", "eigvals(jacobian).real")],
        "smallest first": [("[::-1]", "")],
        "the test for continuous time": [("sizes > 1", "np.linalg.eigvals(jacobian).real > 0")],
    },
    "find_fixed_point": IN_THE_JACOBIAN
    | {
        "the network just run": [("np.linalg.solve(np.eye(len(hidden)) - jacobian, move)", "move")],
        "correction has the wrong sign": [
            ("np.eye(len(hidden)) - jacobian", "jacobian - np.eye(len(hidden))")
        ],
        "1 for the identity matrix": [("np.eye(len(hidden)) - jacobian", "1 - jacobian")],
        "identity missing": [("np.eye(len(hidden)) - jacobian", "-jacobian")],
        "Jacobian not updated": [("= jacobian_at(hidden", "= jacobian_at(start")],
        CHANGED_IN_PLACE: [("hidden = hidden + np", "hidden += np")],
    },
    "run_without": {
        "direction not normalised": [(" / np.linalg.norm(direction)", "")],
        "removed from the outputs only": [
            (REMOVAL, "pass"),
            ("append(hidden)", f"append({WITHOUT})"),
        ],
        "removed from the carried state only": [
            (REMOVAL, "pass"),
            ("append(hidden)", f"append(hidden); {REMOVAL}"),
        ],
        "removed before tanh": [
            ("np.tanh(np.concatenate", "(np.concatenate"),
            (REMOVAL, f"hidden = np.tanh({WITHOUT})"),
        ],
        "direction kept, the rest removed": [("hidden - np.outer", "np.outer")],
    },
}
OTHER_WAYS = {
    "jacobian_at": """
def jacobian_at(h, W, b):
    return np.diag(np.cosh(h @ W + b) ** -2) @ W.T
""",
    "growth_rates": """
def growth_rates(J):
    sizes = sorted((abs(value) for value in np.linalg.eig(J.T)[0]), reverse=True)
    return sizes, len([size for size in sizes if size > 1])
""",
    "find_fixed_point": """
def find_fixed_point(h, W, b, steps):
    if steps == 0:
        return h
    inverse = np.linalg.pinv(jacobian_at(h, W, b) - np.identity(b.size))
    return find_fixed_point(h - inverse @ (np.tanh(h @ W + b) - h), W, b, steps - 1)
""",
}


@pytest.mark.parametrize(
    ("exercise", "name"), [(exercise, name) for exercise in MISTAKES for name in MISTAKES[exercise]]
)
def test_a_mistake_is_named(exercise, name):
    assert names_given(run_cells("13", ANSWERS, MISTAKES[exercise][name]), exercise) == {(name,)}


def test_every_known_mistake_is_planted_here():
    planted = {name for names in MISTAKES.values() for name in names}
    assert planted - {CHANGED_IN_PLACE} == mistakes_of("13")


@pytest.mark.parametrize("exercise", OTHER_WAYS)
def test_another_right_solution_passes(exercise):
    for verdict in verdicts(run_cells("13", ANSWERS, **OTHER_WAYS), exercise):
        assert verdict.passed, verdict.diagnosis


@pytest.mark.parametrize("name", [None, "identity missing"])
def test_a_wrong_search_shows_in_the_table_and_stops_nothing(name):
    cells = [*ANSWERS, "train", "example", "corners", "search", "search-table", "threshold"]
    no_picture = "states = np.asarray(model.layers[0](test.inputs), float)"
    edits = MISTAKES["find_fixed_point"].get(name, [])
    moves = run_cells("13", cells, edits, example=no_picture)["moves"]
    assert len(moves) == 12
    assert (np.max(moves) < 1e-7) == (name is None)
