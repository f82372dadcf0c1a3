import numpy as np
import pytest
import traced_models as models
from browser import Shown, expect, last_number, near
from rnn_widgets import gate_explorer
from traced_models import LENGTHS, TEXT, VOCABULARY, X, next_token_trace

import rnn_teach as rt

START = "from traced_models import *; from rnn_widgets import gate_explorer\n"
MODEL = models.language_model()


@pytest.fixture
def shown(lab):
    return lab.show(
        START + "gate_explorer(language_model(), TEXT, vocabulary=VOCABULARY, show='all')"
    )


def assert_shows(shown, layer, step, unit, sequence=0, gradient_of="cell"):
    shown.move(time=step, unit=unit)
    for tap, values in layer.values.items():
        assert shown.number(f"{tap} now") == near(values[step, sequence, unit])
        assert shown.number(f"{tap} value") == near(values[step, sequence, unit])
    gradient = layer.gradients[gradient_of][step, sequence, unit]
    assert shown.number("gradient value") == near(abs(gradient))


def test_circuit_heat_maps_and_guesses_show_the_trace(shown):
    trace = next_token_trace(MODEL, TEXT)
    assert_shows(shown, trace.top, step=15, unit=13)
    cell, forget = trace.values["cell"][:, 0], trace.values["forget"][:, 0]
    assert shown.number("kept now") == near(forget[15, 13] * cell[14, 13])
    assert shown.number("loss") == near(trace.loss)
    assert "".join(shown.texts("tokens")) == "a␣<b>cab</b>↵back␣a␣cab"

    # Unit 13 is on the second page of ten.
    np.testing.assert_allclose(
        np.array(shown.pixels("forget"))[..., 3] / 255, forget[:, 10:].T, atol=0.01
    )
    assert last_number(shown.hover("cell", 4.5 / len(TEXT), 0.75)) == near(cell[4, 17])
    shown.click("cell", 4.5 / len(TEXT), 0.75)
    assert (shown.position("time"), shown.position("unit"), shown.texts("x now")) == (4, 17, [">"])
    chances = np.exp(trace.outputs[4, 0]) / np.exp(trace.outputs[4, 0]).sum()
    assert list(map(last_number, shown.texts("chances"))) == near(np.sort(chances)[::-1][:5])

    shown.set("zoom out", True)
    assert len(shown.pixels("forget")) == 20


def test_clamps_change_outputs_and_gradient_and_can_be_released(shown):
    shown.set("clamp", "forget")
    shown.set("over steps", "5 - 9")
    shut = rt.Clamp("forget", 0.0, slice(5, 10))
    trace = next_token_trace(MODEL, TEXT, clamps=[shut])
    assert_shows(shown, trace.top, step=9, unit=2)
    assert_shows(shown, trace.top, step=4, unit=2)
    assert f"= {trace.loss:.2f} (unclamped: " in shown.texts("loss")[0]

    with shown.redrawn():
        shown.root.get_by_role("button", name="Keep, add another").click()
    shown.set("clamp", "output")
    shown.set("to", "1.0")
    shown.set("in", "the picked unit")
    with shown.redrawn():
        shown.move(unit=3)
    trace = next_token_trace(MODEL, TEXT, clamps=[shut, rt.Clamp("output", 1.0, slice(5, 10), 3)])
    assert_shows(shown, trace.top, step=9, unit=3)
    assert_shows(shown, trace.top, step=12, unit=3)

    with shown.redrawn():
        shown.root.get_by_role("button", name="Release all").click()
    assert_shows(shown, next_token_trace(MODEL, TEXT).top, step=9, unit=3)


def test_typing_a_new_input_survives_an_unknown_character(shown):
    shown.control("input").fill("cab!")
    expect(shown.error).to_contain_text("'!', at position 3, is not in the vocabulary")
    shown.set("input", "abc cba")
    expect(shown.error).to_be_hidden()
    assert_shows(shown, next_token_trace(MODEL, "abc cba").top, step=3, unit=0)
    shown.set("loss at step", 4)
    shown.set("gradient of", "forget")
    trace = next_token_trace(MODEL, "abc cba", VOCABULARY, step=4)
    assert_shows(shown, trace.top, step=2, unit=1, gradient_of="forget")


def test_layers_directions_and_padded_sequences(lab):
    shown = lab.show(START + "gate_explorer(deep(), X, lengths=LENGTHS, show='all')")
    shown.set("sequence", 1)
    shown.set("layer", "layer 0 backward")
    layer = rt.trace(models.deep(), X, lengths=LENGTHS, step=7).layers["layer 0 backward"]
    assert_shows(shown, layer, step=5, unit=4, sequence=1, gradient_of="hidden")
    assert shown.number("previous hidden now") == near(layer.values["hidden"][6, 1, 4])
    assert shown.hover("update", 9.5 / 12, 0.5) == "padding"


def test_a_learners_cell_is_drawn_and_its_errors_are_shown(lab):
    shown = lab.show(START + "gate_explorer(Leaky(), [0.0, 1.0, 1.0])")
    lab.execute("Leaky.fragile = True")
    shown.control("input").fill("1 0")
    expect(shown.error).to_contain_text("my cell broke")
    lab.execute("Leaky.fragile = False")
    shown.control("input").fill("1 x")
    expect(shown.error).to_contain_text("Type numbers")
    shown.set("input", "1 0 -2 0.5")
    values = rt.trace(models.Leaky(), np.float32([1, 0, -2, 0.5])[:, None, None]).values
    shown.move(time=2, unit=3)
    assert shown.number("keep now") == near(values["keep"][2, 0, 0])
    assert shown.number("new now") == near(values["new"][2, 0, 3])
    assert shown.number("hidden now") == near(values["hidden"][2, 0, 3])


def test_a_saved_page_has_its_title_every_layer_and_the_clamps(lab, tmp_path):
    clamp = rt.Clamp("update", 1.0, [0, 1, 5], layer=0)
    widget = gate_explorer(models.deep(), X, clamps=[clamp], show="all")
    before = widget.controls["layer"].value
    widget.save_html(tmp_path / "page.html", title="<b>Week 3</b>")
    assert widget.controls["layer"].value == before
    with lab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        shown = Shown(page.locator("main"))
        assert page.title() == page.locator("h1").text_content() == "<b>Week 3</b>"
        assert "nothing" not in page.locator("body").inner_text()
        assert shown.texts("held")[0].startswith("Held: update = 1 at steps 0 to 1, 5, in every")
        for name, layer in rt.trace(models.deep(), X, clamps=clamp).layers.items():
            page.get_by_label("layer").select_option(name)
            page.evaluate("new Promise(requestAnimationFrame)")
            assert_shows(shown, layer, step=3, unit=2, gradient_of="hidden")
