import numpy as np
import pytest
import rnn_widgets
from browser import last_number, near
from rnn_widgets.attention import reading

import rnn_teach as rt

SOURCE, TARGET = rt.Vocabulary("<i>abc "), rt.Vocabulary(["END", "<b>", "two"])
MODEL = """
reader = rt.LSTM(7, 4, num_layers=2, bidirectional=True, seed=0)
encoder = rt.Sequential(rt.OneHot(7), reader)
decoder = rt.Sequential(rt.Embedding(3, 5, seed=1), rt.GRU(5, 6, seed=2))
translator = 2 * rt.EncoderDecoder(encoder, decoder, rt.Attention(6, 8, seed=3), end=0, seed=4)
options = {
    "vocabulary": rt.Vocabulary("<i>abc "),
    "target_vocabulary": rt.Vocabulary(["END", "<b>", "two"]),
    "max_steps": 5,
}
"""
exec(MODEL, made := {"rt": rt})  # the kernel runs the same lines
TRANSLATOR, OPTIONS = made["translator"], made["options"]


def test_attention_map_in_the_browser(lab):
    call = 'rnn_widgets.attention_map(translator, "abc ab", **options)'
    shown = lab.show(f"import rnn_widgets, rnn_teach as rt\n{MODEL}\n{call}")

    def check(text, width):
        """Look at the longest output, at its step 1 and the source's step 2."""
        source = SOURCE.encode(text)
        beams = rt.translate(TRANSLATOR, source, width, 5).beams
        output = int(np.argmax([len(one.tokens) for one in beams[-1]]))
        tokens, across = beams[-1][output].tokens, 2.5 / len(text)
        shown.mark("output").nth(output).click(force=True)
        shown.move(step=1)
        assert shown.position("output") == output
        assert shown.texts("source") == list(text.replace(" ", "␣"))
        assert shown.texts("token")[: len(tokens)] == TARGET.decode(tokens)
        assert shown.texts("kept")[: len(beams[1])] == [
            " ".join(TARGET.decode(one.tokens)) for one in beams[1]
        ]
        assert last_number(shown.texts("probability")[1]) == near(np.exp(beams[1][1][1]))
        weight = last_number(shown.hover("map", across, 1.5 / len(beams)))
        assert weight == near(rt.align(TRANSLATOR, source, tokens).weights[1, 2])
        paths = rt.path_gradients(TRANSLATOR, source, tokens)
        on_lines = map(last_number, shown.hover("gradient", across, 0.5).splitlines()[1:])
        assert list(on_lines) == [near(path[1, 2]) for path in paths[1:]]
        return paths.total[1, 2], (across, 1.5 / len(beams))

    check("abc ab", 3)
    shown.control("source").fill("abz")
    shown.error.get_by_text("'z', at position 2, is not in the vocabulary").wait_for()
    shown.set("source", "<i>cab")
    shown.set("beam width", 5)
    total, place = check("<i>cab", 5)
    shown.set("map of", "gradient")
    assert last_number(shown.hover("map", *place)) == near(total)


def drawn(widget, name):
    marks = (mark for panel in widget.scene.panels for mark in panel.marks)
    return next(mark for mark in marks if mark.name == name).at(widget.positions)


def test_a_large_reading_works_out_the_same_gradients_step_by_step(monkeypatch):
    text = "abc" * 30
    at_once = rnn_widgets.attention_map(TRANSLATOR, text, **OPTIONS)
    monkeypatch.setattr(reading, "AT_ONCE", 0)
    by_step = rnn_widgets.attention_map(TRANSLATOR, text, **OPTIONS)
    assert by_step.numbers.gradients is None
    for widget in (at_once, by_step):
        widget.move(output=2, step=1, source=80)
    assert drawn(by_step, "gradient of").text == drawn(at_once, "gradient of").text
    expected = drawn(at_once, "through attention").y
    np.testing.assert_allclose(drawn(by_step, "through attention").y, expected, rtol=1e-3)


def test_without_attention_the_map_is_the_gradient_and_underflow_is_marked():
    encoder = rt.Sequential(rt.OneHot(7), 0.01 * rt.RNN(7, 4, seed=0))
    model = rt.EncoderDecoder(encoder, TRANSLATOR.decoder, end=0, seed=1)
    widget = rnn_widgets.attention_map(model, "abc" * 12, **OPTIONS)
    found = rt.path_gradients(model, SOURCE.encode("abc" * 12), widget.numbers.search.best.tokens)
    np.testing.assert_allclose(drawn(widget, "gradient norm").values[:, 0], found.total[0])
    assert found.total[0, 0] == 0
    assert np.isfinite(drawn(widget, "below").y[[0, -1]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ("", {}, "source is empty"),
        ([1, 2], {}, "as text"),
        ("a" * 10_001, {}, r"text\[:10000\]"),
        ("a", {"target_vocabulary": None}, "writes 3, but"),
        ("a", {"width": 9}, "room for a width of 8"),
    ],
    ids=["empty", "ids", "long", "vocabulary", "width"],
)
def test_bad_arguments_are_explained(text, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rnn_widgets.attention_map(TRANSLATOR, text, **OPTIONS | changes)


def test_a_new_source_shows_its_likeliest_output():
    widget = rnn_widgets.attention_map(TRANSLATOR, "abc ab", **OPTIONS)
    widget.move(output=1)
    assert widget.positions["output"] == 1
    widget.controls["source"].value = "ba cab"
    assert len(widget.numbers.outputs) > 1 and widget.positions["output"] == 0
