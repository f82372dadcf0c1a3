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
    assert shown.texts("place") == ["state"]
    shown.set("check", "through time")
    assert "in one step alone, state is off" in shown.texts("mistake")[0]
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


class Mistaken(rt.Cell):
    """A basic cell, written from a blank page, with one mistake in its pullback."""

    def __init__(self, mistake):
        self.w, self.u = rt.random_normal((3, 4), seed=0), rt.random_normal((4, 4), seed=1) / 2
        self.mistake = mistake

    def zero_state(self, x):
        return rt.zeros((len(x), 4))

    def __call__(self, x, state):
        hidden = rt.xp.tanh(x @ self.w + state @ self.u)
        return rt.RNNOutput(hidden, hidden)

    def value_with_pullback(self, x, state):
        hidden = self(x, state).state * (0.9 if self.mistake == "value" else 1)

        def pullback(d_result):
            d_total = (d_result.output + d_result.state) * (1 - hidden**2)
            d_x = d_total @ (self.w if self.mistake == "shape" else self.w.T)
            d_x = d_x * (2 if self.mistake == "input" else 1)
            d_state = d_total @ (self.u if self.mistake == "state" else self.u.T)
            return self.replace(w=x.T @ d_total, u=state.T @ d_total), d_x, d_state

        return rt.RNNOutput(hidden, hidden), pullback


SEQUENCE = rt.random_normal((6, 2, 3), seed=2)


@pytest.mark.parametrize("wrap", [lambda cell: cell, rt.RecurrentLayer])
@pytest.mark.parametrize("mistake", ["value", "input", "state"])
def test_the_debugger_blames_the_array_that_the_mistake_is_in(mistake, wrap):
    debugger = rnn_widgets.pullback_debugger(wrap(Mistaken(mistake)), SEQUENCE)
    assert marks_of(debugger, "first").text.startswith(f"First difference: {mistake}")


def test_the_debugger_says_why_a_pullback_did_not_run():
    def reason(cell):
        return "\n".join(marks_of(rnn_widgets.pullback_debugger(cell, SEQUENCE), "reason").text)

    class Without(Mistaken):
        def __call__(self, x, state):
            return super().__call__(2 * x, state)

    assert "d_x = d_total @" in reason(Mistaken("shape"))
    assert "d_total is shaped (2, 4)" in reason(Mistaken("shape"))
    assert "no hand-written pullback" in reason(Without(""))


@pytest.mark.parametrize(("mistake", "wrong"), [("input", {"input"}), ("", set())])
def test_the_stepper_marks_a_wrong_input_gradient(mistake, wrong):
    stepper = rnn_widgets.bptt_stepper(Mistaken(mistake), SEQUENCE[:3, 0], np.ones((3, 4)))
    marked = [operation for operation in operations(stepper.numbers) if operation.should_be]
    assert {operation.kind for operation in marked} == wrong
    for operation in marked:
        np.testing.assert_allclose(
            2 * operation.should_be["d_x"], operation.statement.results["d_x"], rtol=1e-4
        )
    assert "averaged over the 4 outputs" in marks_of(stepper, "loss").text


def test_the_stepper_shows_all_four_gates_of_an_lstm():
    stepper = rnn_widgets.bptt_stepper(rt.LSTMCell(2, 3, seed=0), np.ones((2, 2)))
    sizes = [[a.size for a in op.statement.results.values()] for op in operations(stepper.numbers)]
    all_four = [i for i, size in enumerate(sizes) if size == [12]]
    assert len(all_four) >= 4
    for operation in all_four:
        stepper.move(operation=operation)
        assert np.isfinite(marks_of(stepper, "results").x).sum() == 12
