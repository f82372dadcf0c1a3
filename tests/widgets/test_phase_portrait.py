import numpy as np
import pytest
import rnn_widgets
from browser import expect, last_number, near

import rnn_teach as rt

INPUTS = np.sign(np.random.default_rng(0).normal(size=(20, 4, 3)))


def latches():
    """Three units that each hold the sign of the last pulse on their own input."""
    cell = rt.BasicRNNCell(3, 3).replace(weight=np.vstack([3 * np.eye(3), np.diag([2, 2.2, 2.4])]))
    return rt.RecurrentLayer(cell)


def test_portrait_in_the_browser(lab):
    shown = lab.show("""
        from test_phase_portrait import *
        widget = rnn_widgets.phase_portrait(latches(), INPUTS)
        widget
    """)
    model, points = latches(), rt.fixed_points(latches(), INPUTS)
    assert [shown.mark(kind).count() for kind in ("stable", "saddle", "unstable")] == [8, 18, 1]

    def press(label, ends_at):
        with shown.redrawn():
            shown.root.get_by_role("button", name=label).click()
        expect(shown.control("steps taken")).to_have_value(str(ends_at))

    def outputs():
        return [shown.number(f"output {i} now") for i in range(3)]

    shown.move(time=5, turn=3)
    assert outputs() == near(model(INPUTS)[4, 0].tolist())
    shown.mark("saddle").nth(2).dispatch_event("pointerdown")
    assert shown.position("point") == 10
    assert shown.number("largest") == near(abs(points[10].eigenvalues[0]))
    shown.mark("growing").hover()
    assert last_number(shown.tooltip()) == near(abs(points[10].eigenvalues[0]))

    shown.move(point=0)
    press("Start at the picked point", 16)
    assert outputs() == near(points[0].output.tolist())
    press("input 1 +", 32)
    assert outputs() == near((points[0].output * [1, -1, 1]).tolist())
    shown.set("pulse size", 0.1)  # too weak to get over the saddle
    assert outputs() == near(points[0].output.tolist())
    place = shown.mark("state").bounding_box(), shown.mark("stable").first.bounding_box()
    assert [box["x"] + box["width"] / 2 for box in place] == pytest.approx(
        2 * [place[0]["x"] + place[0]["width"] / 2], abs=1
    )
    press("Reset", 20)


def test_a_token_sent_from_the_middle_of_a_run_continues_it_as_the_model_would():
    vocabulary = rt.Vocabulary("abcdefghij ")
    model = rt.Sequential(rt.OneHot(11), rt.LSTM(11, 3, 2, seed=0), rt.Dense(3, 11, seed=1))
    widget = rnn_widgets.phase_portrait(model, "a big face", vocabulary=vocabulary, held_input="j")
    widget.move(time=5)
    widget.controls["input"].value = "d"
    widget.controls["Send"].click()
    expected = model(vocabulary.encode("a bigd" + 15 * "j")[:, None])[:, 0]
    np.testing.assert_allclose(widget.numbers["run"].outputs, expected, atol=1e-6)


def test_each_direction_of_a_bidirectional_stack_has_its_own_portrait():
    model = rt.GRU(3, 2, 2, bidirectional=True, batch_first=True, seed=0)
    widget = rnn_widgets.phase_portrait(model, INPUTS)
    widget.controls["state of"].value = "layer 1 backward"
    expected = np.asarray(model(INPUTS))[0, ::-1, 2:]
    np.testing.assert_allclose(widget.numbers["run"].states[1:], expected, atol=1e-6)


def test_a_state_that_overflows_is_said_to():
    cell = rt.BasicRNNCell(1, 3, "relu").replace(weight=np.vstack([np.ones(3), 1e6 * np.eye(3)]))
    with np.errstate(all="ignore"):
        widget = rnn_widgets.phase_portrait(cell, np.ones((80, 1, 1)))
    assert "The state has overflowed." in [
        text.get_text() for text in widget.figure().axes[0].texts
    ]


def test_a_fixed_point_that_is_out_of_view_is_said_to_be():
    # h ← 0.99 h + 1 comes to rest at 100, and three steps take it only as far as 3.
    cell = rt.BasicRNNCell(1, 1, "relu").replace(weight=np.array([[0.0], [0.99]]), bias=np.ones(1))
    widget = rnn_widgets.phase_portrait(cell, np.zeros((3, 1, 1)))
    assert [point.vector[0] for point in widget.numbers["fixed_points"]] == [near(100)]
    assert "Fixed point 0 is out of view." in [t.get_text() for t in widget.figure().axes[0].texts]
