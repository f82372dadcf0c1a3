"""The BPTT stepper, the pullback debugger and the tensor explorer."""

import inspect

import numpy as np
import pytest
import rnn_widgets
from browser import expect, last_number

import rnn_teach as rt
from rnn_teach.coursework.verdict import Status, Verdict
from rnn_teach.inspection.checks.comparison import compare
from rnn_teach.inspection.stepper.operations import operations

LEARNERS_CELL = """
import numpy as np, rnn_teach as rt, rnn_widgets
from rnn_teach.inspection.stepper.operations import operations

class Forgetful(rt.BasicRNNCell):
    def step_pullback(self, hidden, d_output, d_state, transposed):
        d_total = (d_output + d_state) * (1 - hidden**2)  # <b>mine</b>
        d_previous = d_total @ transposed / 2
        return d_total, d_total, d_previous
"""


def numbers(shown, name):
    return [last_number(text) for text in shown.texts(name)]


def test_the_stepper_lights_line_and_numbers_together(lab):
    shown = lab.show(
        """
        import numpy as np, rnn_teach as rt, rnn_widgets
        from rnn_teach.inspection.stepper.operations import operations
        cell, x = rt.BasicRNNCell(2, 3, seed=0), rt.random_normal((6, 1, 2), seed=1)
        stepper = rnn_widgets.bptt_stepper(cell, x)
        stepper
        """
    )
    shown.set("loss at", "the last step")
    shown.set("steps before these", 0)
    where = "[(op.kind, op.step) for op in operations(stepper.numbers)].index"
    shown.move(operation=lab.value(f"{where}(('add', 2))") - 1, unit=1)
    shown.control("Step forward").click()
    assert shown.texts("heading") == ["Backward, step 2: two gradients add"]
    (line,) = shown.texts("running")
    assert "+" in line and line.strip() in inspect.getsource(rt.BasicRNNCell.step_pullback)
    true = np.array(lab.value("rt.trace(cell, x, follow='autodiff').gradients['hidden'][:4, 0]"))
    assert numbers(shown, "results") == pytest.approx(true[2], rel=6e-3)
    assert numbers(shown, "sum") == pytest.approx(true[:, 1], abs=6e-4)

    shown.set("gradient of", "bias")
    shown.picture.press("End")
    shown.picture.press("ArrowLeft")
    d_bias = lab.value("rt.grad(lambda c: rt.RecurrentLayer(c)(x)[-1].sum())(cell).bias")
    assert numbers(shown, "results") == pytest.approx(d_bias, rel=6e-3)
    assert last_number(shown.hover("sum so far", 0.5, 0.5)) == pytest.approx(d_bias[1], rel=6e-3)

    shown = lab.show(
        LEARNERS_CELL
        + "stepper = rnn_widgets.bptt_stepper(Forgetful(2, 3, seed=0), x[:3])\nstepper"
    )
    shown.move(operation=lab.value(f"{where}(('state', 2))"))
    assert shown.texts("running")[0].strip() == "d_previous = d_total @ transposed / 2"
    assert any("<b>mine</b>" in line for line in shown.texts("around"))
    assert "wrong" in shown.texts("heading")[0] and "should be" in shown.texts("names")
    should_be = numbers(shown, "operands")[-3:]
    assert should_be == pytest.approx(2 * np.array(numbers(shown, "results")), rel=0.012)


def test_the_debugger_jumps_to_where_the_gradients_part(lab):
    shown = lab.show(
        LEARNERS_CELL
        + "cell, x = Forgetful(3, 4, seed=0), rt.random_normal((5, 2, 3), seed=1)\n"
        + "part = rt.compare_pullback(rt.RecurrentLayer(cell), x).first_difference\n"
        + "rnn_widgets.pullback_debugger(cell, x)"
    )
    assert "".join(shown.texts("marks")) == "✓✓" + "✗✗✗✗✓" + "✗✗✗"
    shown.mark("places").nth(6).click()
    assert (shown.texts("place"), shown.texts("pattern")) == (["input at step 4"], ["They agree."])
    shown.root.get_by_role("button", name="Jump to the first difference").click()
    expect(shown.mark("place")).to_have_text("input at step 3")
    for name, field in (("yours", "actual"), ("true", "expected")):
        assert numbers(shown, name) == pytest.approx(
            lab.value(f"part.{field}[3].ravel()"), rel=6e-3
        )


def test_the_tensor_explorer_follows_an_element(lab):
    shown = lab.show("import rnn_widgets\nrnn_widgets.tensor_explorer()")
    x = np.arange(24).reshape(4, 2, 3)
    shown.set("try", "swap axes")
    assert numbers(shown, "x.swapaxes(0, 1)") == list(x.swapaxes(0, 1).flat)
    shown.mark("elements").nth(11).hover()
    assert shown.texts("fate") == ["x[1, 1, 2] goes to result[1, 1, 2]"]
    shown.picture.press("ArrowRight")
    assert shown.texts("fate") == ["x[2, 0, 0] goes to result[0, 2, 0]"]

    shown.control("expression").fill("x + x.T")
    shown.control("expression").press("Enter")
    expect(shown.error).to_contain_text("could not be broadcast")
    shown.set("expression", "x + bias")
    shown.move(element=25)
    reached = [int(box.get_attribute("data-item")) for box in shown.mark("reached").all()]
    assert reached == list(x[..., 1].flat)
    expect(shown.error).to_be_hidden()


def marks_of(widget, name):
    found = (mark for panel in widget.scene.panels for mark in panel.marks if mark.name == name)
    return next(found).at(widget.positions)


@pytest.mark.parametrize("kind", [rt.RNN, rt.LSTM, rt.GRU, rt.MinGRU])
def test_the_stepper_takes_every_layer_of_a_language_model(kind):
    vocabulary = rt.Vocabulary("hello world")
    size = len(vocabulary)
    stack = kind(size, 7, num_layers=2, bidirectional=True, seed=0)
    model = rt.Sequential(rt.OneHot(size), stack, rt.Dense(14, size, seed=1))
    stepper = rnn_widgets.bptt_stepper(model, "hello world", vocabulary=vocabulary)
    stepper.controls["layer"].value = "layer 0 backward"
    stepper.move(unit=6, operation=len(operations(stepper.numbers)))
    assert not stepper.error
    assert marks_of(stepper, "heading").text.startswith("Backward, step 3")


def test_the_stepper_carries_a_gradient_through_a_frozen_cell():
    stepper = rnn_widgets.bptt_stepper(rt.fixed(rt.GRUCell(2, 3, seed=0)), np.ones((3, 2)))
    assert stepper.numbers.steps[0].handed_back.any()


def test_the_stepper_draws_an_overflow_as_one():
    cell = rt.BasicRNNCell(1, 2, "relu").replace(weight=np.full((3, 2), 1e15))
    stepper = rnn_widgets.bptt_stepper(cell, np.ones((4, 1)))
    assert "∞" in marks_of(stepper, "hidden").text


def test_the_debugger_takes_any_check():
    true = np.ones((100, 2))
    comparison = compare({"d": true * (np.arange(100) > 57)[:, None]}, {"d": true}, timed=["d"])
    verdict = Verdict(Status.FAILED, "Mistake: carry dropped.", comparison=comparison)
    for check in (comparison, rt.CheckFailed("wrong", comparison), verdict):
        debugger = rnn_widgets.pullback_debugger(check)
        assert marks_of(debugger, "place").text == "d at step 57"
    assert marks_of(debugger, "mistake").text == ["Mistake: carry dropped."]
    debugger.controls["steps"].index = 0
    debugger.controls["Jump to the first difference"].click()
    assert marks_of(debugger, "place").text == "d at step 57"
    unsolved = rnn_widgets.pullback_debugger(Verdict(Status.NOT_ATTEMPTED, "Write it first."))
    assert marks_of(unsolved, "reason").text == ["Write it first."]
