"""What every widget promises: a picture, a figure, an offline page, and controls with names."""

import functools
import io

import numpy as np
import pytest
import rnn_widgets as widgets
import traced_models as models
from browser import Shown
from traced_models import TEXT, VOCABULARY, X

import rnn_teach as rt

IMPORTED = rt.from_torch(rt.to_torch(rt.GRU(3, 4, seed=0)))


def translator():
    network = rt.Sequential(rt.Embedding(len(VOCABULARY), 3, seed=0), IMPORTED)
    return rt.EncoderDecoder(network, network, rt.Attention(4, 4, seed=1), end=0, seed=2)


CALLS = {
    "gate explorer": lambda: widgets.gate_explorer(IMPORTED, X),
    "gradient flow": lambda: widgets.gradient_flow(IMPORTED, X),
    "BPTT stepper": lambda: widgets.bptt_stepper(IMPORTED, X[:4]),
    "pullback debugger": lambda: widgets.pullback_debugger(IMPORTED, X[:4]),
    "playground": lambda: widgets.playground(IMPORTED, "flip-flop", steps=10).train(),
    "text microscope": lambda: widgets.text_microscope(
        models.language_model(), TEXT, vocabulary=VOCABULARY
    ),
    "cliff explorer": widgets.cliff_explorer,
    "phase portrait": lambda: widgets.phase_portrait(IMPORTED, X),
    "tensor explorer": widgets.tensor_explorer,
    "attention map": lambda: widgets.attention_map(
        translator(), TEXT, vocabulary=VOCABULARY, max_steps=6
    ),
}
# Points all over the picture, and returns the tooltips and pictures that this brings up.
SWEEP = """svg => {
    const box = svg.getBoundingClientRect(), seen = new Set();
    for (let clientX = box.left + 4; clientX < box.right; clientX += 31) {
        for (let clientY = box.top + 4; clientY < box.bottom; clientY += 13) {
            const move = new PointerEvent("pointermove", {clientX, clientY, bubbles: true});
            document.elementFromPoint(clientX, clientY)?.dispatchEvent(move);
            seen.add(svg.nextSibling.textContent);
        }
    }
    return [...seen];
}"""

# The smallest text on the screen, and those that reach past the picture's sides.
LEGIBILITY = """svg => {
    const box = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
    const height = text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().d;
    const isCut = text => {
        const {left, right} = text.getBoundingClientRect();
        return text.textContent && (left < box.left - 1 || right > box.right + 1);
    };
    const level = texts.filter(text => !text.getAttribute("transform").includes("rotate"));
    return [Math.min(...level.map(height)), texts.filter(isCut).map(text => text.textContent)];
}"""


@functools.cache
def made(title):
    return CALLS[title]()


@pytest.mark.parametrize("title", CALLS)
def test_it_can_be_shown_where_widgets_cannot_run(title):
    widget = made(title)
    assert widget.error == ""
    bundle = widget._repr_mimebundle_()
    assert bundle["text/plain"] == f"<{title}>" and bundle["image/png"]
    assert len(widget.figure().axes[0].texts) > 10
    widget.figure().savefig(io.BytesIO(), format="pdf")


@pytest.mark.parametrize("title", CALLS)
def test_every_control_has_a_label(title):
    controls = [control for row in made(title).children[:-1] for control in row.children]
    inputs = [c for c in controls if hasattr(c, "disabled") and c.layout.display != "none"]
    assert all(control.description for control in inputs)


@pytest.mark.parametrize("title", CALLS)
def test_its_standalone_page_scrubs_and_hovers_offline(lab, title, tmp_path):
    made(title).save_html(tmp_path / "page.html")
    size = {"width": 800, "height": 1300}
    with lab.page.context.browser.new_context(offline=True, viewport=size) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "page.html").as_uri())
        shown = Shown(page.locator("main"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 800
        for cursor in made(title).scene.cursors:
            pictures = set()
            for position in {0, cursor.size - 1}:
                shown.move(**{cursor.name: position})
                pictures.add(shown.picture.inner_html())
            assert len(pictures) == min(2, cursor.size), cursor.name
        assert any(shown.picture.evaluate(SWEEP))

        # That is the room in a 900 pixel window of JupyterLab, beside the list of files.
        page.set_viewport_size({"width": 530, "height": 1300})
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 530
        smallest, cut_off = shown.picture.evaluate(LEGIBILITY)
        assert smallest > 9.98 and not cut_off
        assert not errors


@pytest.mark.parametrize("title", sorted(CALLS.keys() - {"tensor explorer"}))
def test_a_panel_fills_a_slide(title):
    name = next(panel.name for panel in made(title).scene.panels if panel.name)
    figure = made(title).figure(name, size="slide")
    assert max(figure.get_size_inches() / (12.5, 6)) == pytest.approx(1)
    assert 0 < len(figure.axes[0].texts) < len(made(title).figure().axes[0].texts)


def test_the_playground_trains_imported_weights_further():
    run = made("playground").run
    assert len(run.losses) == 10
    (cell,) = (layer.cell for layer in rt.trace(run.model, X).layers.values())
    moved = np.abs(cell.update_kernel - IMPORTED.layers[0].cell.update_kernel).max()
    assert 0 < moved < 0.11  # ten steps of Adam at 0.01
