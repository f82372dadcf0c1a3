"""The words for a wrong answer that no declared mistake explains."""

import re

import pytest
from lesson_cells import run_source
from wrong_answers import ANSWERS, message_for

from rnn_teach.coursework import Lesson
from rnn_teach.coursework.course import lesson_folder


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("rnn_teach.coursework.locating.SECONDS", 60)
    monkeypatch.setattr("rnn_teach.coursework.locating.SECONDS_A_RUN", 1)


def underlined(message):
    line, marks = re.search(r"(.*)\n( *\^+)\n", message).groups()
    return line[marks.index("^") : len(marks)]


@pytest.mark.parametrize(
    ("name", "edit", "place", "word"),
    [
        ("step_pullback", ("weight.T", "weight"), "weight", "transpose"),
        ("gates_pullback", ("weight.T", "weight"), "weight", "transpose"),
        ("backpropagate", ("weight, hiddens[t],", "weight, hiddens[t + 1],"), "t + 1", "belong"),
        ("tanh_pullback", ("y**2", "y^2"), "1 - y^2", "power"),
        ("softmax", ("sum(axis=-1", "sum(axis=1"), "powers.sum(axis=1, keepdims=True)", "axis"),
        ("lstm_step", ("f * previous_cell", "f * previous_hidden"), "previous_hidden", "value"),
    ],
)
def test_the_place_of_a_slip_is_underlined(name, edit, place, word):
    message = message_for(name, edit)
    assert underlined(message) == place
    assert word in message.splitlines()[1]


@pytest.mark.parametrize("array", ["d_weight", "d_bias"])
def test_one_sum_overwritten_is_named(array):
    message = message_for("backpropagate", (f"{array} +=", f"{array} ="))
    assert "Mistake: = for +=" in message
    assert f"First difference: {array} " in message


LOOPS = [
    n for n, a in ANSWERS.items() if re.search(r"\n(for|while).*(\n    .*)+\nreturn", a["body"])
]


@pytest.mark.parametrize("name", LOOPS)
def test_a_return_inside_the_loop_is_named(name):
    assert "`return` inside the loop" in message_for(name, ("\nreturn", "\n    return"))


def test_a_large_error_is_told_in_plain_numbers():
    message = message_for("tanh_pullback", ("d_y *", "35.1 * d_y *"))
    yours, right = map(float, re.search(r"has (\S+) in place of (\S+)\.\n", message).groups())
    assert yours / right == pytest.approx(35.1, rel=2e-3)


def test_code_that_does_more_than_calculate_is_run_only_by_the_check(capsys):
    source = "def tanh_pullback(y, d_y):\n    calls.append(1)\n    return d_y * (1 + y**2) + 1"
    variables = run_source(source, {"calls": []})
    Lesson("03").check(variables["tanh_pullback"])
    assert len(variables["calls"]) == 3


@pytest.mark.parametrize("name", ["run_without", "ngram_probability", "broadcast_pullback"])
def test_edits_that_loop_or_grow_without_end_do_no_harm(name, monkeypatch):
    """No edit mends these, so all are tried: lists in themselves, doubled texts, endless loops."""
    monkeypatch.setattr("rnn_teach.coursework.locating.SECONDS_A_RUN", 0.05)
    *_, last = ANSWERS[name]["body"].rpartition("return ")
    message = message_for(name, (f"return {last}", f"return np.cos(np.cos({last}))"))
    assert message.startswith(f"✗ {name}: failed\nFirst difference")


def test_the_documented_figures_are_those_of_the_recorded_verdicts():
    results = (lesson_folder().parent / "docs/results.md").read_text(encoding="utf-8")
    for number in (1, 2):
        leads = [w["leads"] for a in ANSWERS.values() for w in a["wrong"] if w["round"] == number]
        assert f"{sum(leads)} of {len(leads)} ({sum(leads) / len(leads):.0%})" in results
