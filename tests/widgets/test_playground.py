import threading

import numpy as np
import pytest
import rnn_widgets
from browser import expect, last_number
from rnn_widgets.playground.choices import TASKS

import rnn_teach as rt

NOTEBOOK = """
    import rnn_teach as rt, rnn_widgets

    class Broken(rt.GRUCell):
        def __call__(self, x, state):
            raise KeyError("<b>gate</b>")

    task = rt.data.Copy(2, 3)
    widget = rnn_widgets.playground({"mine": rt.GRUCell, "broken": Broken}, task, steps=10**6)
    widget
"""


def wait_for_training(lab):
    lab.until(f"widget.numbers[0].steps > {lab.value('widget.numbers[0].steps')}")


def test_playground_in_the_browser(lab):
    shown = lab.show(NOTEBOOK)

    def press(name):
        with shown.redrawn():
            shown.button(name).click()

    shown.button("Start").click()
    wait_for_training(lab)  # The kernel answers while the run is under way.
    shown.control("cell").select_option(label="broken")
    expect(shown.error).to_contain_text("KeyError: '<b>gate</b>'")
    wait_for_training(lab)
    wait_for_training(lab)
    assert "KeyError" in shown.error.text_content()

    lab.reload()
    (shown,) = lab.widgets()
    wait_for_training(lab)
    shown.control("cell").select_option(label="RNN")
    shown.button("Stop").click()
    expect(shown.mark("status")).to_have_text(["", "stopped", "press Start"])
    stopped_at = lab.value("widget.numbers[0].steps")

    shown.set("steps", 10)
    press("Start")
    expect(shown.mark("status")).to_have_text(["", "stopped", "done"])
    assert shown.texts("run")[1:] == ["1 · mine", "2 · RNN"]
    models = "[task.baseline, *(run.model for run in widget.numbers)]"
    losses = lab.value(f"[float(task.loss(m, *task.held_out(200))) for m in {models}]")
    assert list(map(last_number, shown.texts("loss"))) == pytest.approx(losses, rel=0.01)

    shown.mark("rows").first.click()
    shown.set("at", 0.001)
    press("Continue")
    expect(shown.mark("steps")).to_have_text(["", str(stopped_at + 10), "10"])
    assert shown.texts("rate")[1:] == ["0.01→0.001", "0.01"]

    with shown.redrawn():
        shown.button("Remove run").dblclick()
    assert shown.texts("run")[1:] == ["2 · RNN"]
    press("Undo remove")
    assert shown.texts("run")[1:] == ["1 · mine", "2 · RNN"]

    shown.move(example=2, time=5)
    lab.until("widget.positions == {'run': 0, 'example': 2, 'time': 5}")
    press("Keep model")
    expect(shown.root).to_contain_text("run 1 in the variable model_1")
    chances = lab.value("rt.softmax(model_1(task.held_out(200).inputs))[5, 2]")
    guess, answer = chances.index(max(chances)), lab.value("task.held_out(200).targets[5, 2]")
    said = f"{'ABCD.?'[guess]} ({max(chances):.0%}); the answer is {'ABCD'[answer]}"
    assert shown.texts("now") == [f"At the cursor it says {said}"]


def test_it_trains_where_there_are_no_threads(monkeypatch):
    monkeypatch.delattr(threading.Thread, "start")
    assert rnn_widgets.playground("RNN", "parity", steps=10).train().run.steps == 10


@pytest.mark.parametrize("task", ["flip-flop", "parity", "copy"])
def test_an_answer_that_is_not_a_number_is_never_right(task):
    cell = rt.BasicRNNCell(TASKS[task].input_size, 4, seed=0)
    widget = rnn_widgets.playground(cell.replace(bias=np.full(4, np.nan)), task)
    texts = [text.get_text() for text in widget.figure().axes[0].texts]
    assert "✗" in texts and "✓" not in texts
    assert np.isnan(widget.run.scores[0].accuracy)


def test_runs_are_never_dropped_to_make_room():
    widget = rnn_widgets.playground("RNN", "parity", steps=1)
    for units in (2, 4, 8, 16, 32, 64):
        widget.train(units=units)
    with pytest.raises(ValueError, match="Pick one to remove"):
        widget.train(units=128)
    widget.move(run=1)
    widget.remove()
    widget.train()
    widget.train(task="delay").train(task="parity")
    sizes = [(run.model[0].hidden_size, run.steps) for run in widget.numbers]
    assert sizes == [(2, 1), (128, 2), (8, 1), (16, 1), (32, 1), (64, 1)]


def test_a_run_that_fails_says_so_and_the_next_one_trains():
    class WrongPullback(rt.BasicRNNCell):
        def value_with_pullback(self, x, state):
            raise IndexError("in the pullback")

    widget = rnn_widgets.playground(WrongPullback, "delay", steps=10).train()
    assert widget.error.startswith("IndexError: in the pullback\nIn your ")
    widget.train(cell="RNN, ReLU", learning_rate=0.03)
    assert (widget.error, widget.run.steps) == ("", 10)


def test_every_task_is_drawn():
    widget = rnn_widgets.playground("RNN", hidden_size=2, steps=1)
    for name in widget.controls["task"].options:
        widget.train(task=name)
        assert not widget.error
        assert widget.scene.caption.startswith(widget.run.task.question)
        assert widget.run.task.name in name
