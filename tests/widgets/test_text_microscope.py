import numpy as np
import pytest
import rnn_widgets
from browser import expect, last_number, near

import rnn_teach as rt

TEXT = "f(a, b) <img src=x> # $c\n  g([a], 'b)')"
VOCABULARY = rt.Vocabulary(TEXT)
SIZE = len(VOCABULARY)


def reader(layer, features=6, outputs=SIZE):
    return rt.Sequential(rt.OneHot(SIZE), layer, rt.Dense(features, outputs, seed=1))


def language_model():
    return reader(rt.LSTM(SIZE, 6, forget_bias=1, seed=0))


def test_microscope_in_the_browser(lab):
    shown = lab.show("""
        from test_text_microscope import *
        widget = rnn_widgets.text_microscope(language_model(), TEXT, vocabulary=VOCABULARY)
        widget
    """)
    model, ids = language_model(), VOCABULARY.encode(TEXT)[:, None]
    chances = np.asarray(rt.softmax(model(ids)))[:, 0]
    assert shown.texts("text") == TEXT.replace("\n", "↵\n").split("\n")

    shown.mark("bits of surprise").nth(9).hover()
    assert shown.position("time") == 9
    assert last_number(shown.tooltip()) == near(-np.log2(chances[8, ids[9, 0]]))
    best = np.argsort(-chances[9])[:5]
    assert "".join(shown.texts("guesses")) == rnn_widgets.kit.style.visible(VOCABULARY.decode(best))
    assert shown.texts("chances") == [f"{chance:.1%}" for chance in chances[9, best]]
    shown.mark("gradient size").nth(6).hover()
    assert last_number(shown.tooltip()) == near(rt.input_connectivity(model, ids, 9)[6, 0])

    shown.mark("bits of surprise").nth(4).click()
    shown.mark("bits of surprise").nth(12).hover()
    assert shown.position("time") == 4
    shown.button("Unpin").click()
    shown.mark("bits of surprise").nth(12).hover()
    assert shown.position("time") == 12

    shown.set("rank units by", "inside brackets")
    values = np.tanh(rt.trace(model, ids).values["cell"][:, 0])
    units, correlations = rt.rank_units(values, rt.data.text_properties(TEXT)["inside brackets"])
    expect(shown.mark("heading")).to_have_text(f"tanh(cell) of unit {units[0]}")
    assert last_number(shown.texts("ranking")[1]) == round(correlations[units[1]], 2)
    shown.mark("best units").nth(0).click()
    unit = shown.position("unit")
    assert unit == min(units[:5])
    shown.mark("tanh(cell)").nth(20).hover()
    assert last_number(shown.tooltip()) == near(values[20, unit])

    shown.control("text").fill("a?")
    expect(shown.error).to_contain_text("'?', at position 1, is not in the vocabulary")
    shown.set("text", "a(b")
    expect(shown.mark("outcome")).to_have_text("the text ends here")
    assert (shown.texts("text"), shown.error.text_content()) == (["a(b"], "")


def test_a_later_page_shows_dependence_on_the_page_before():
    text, model = 9 * (TEXT + "\n"), language_model()
    widget = rnn_widgets.text_microscope(model, text, vocabulary=VOCABULARY, color_by="dependence")
    widget.controls["page"].value = 2
    steps, sizes = (part[3] for part in widget.numbers["dependence"])
    assert steps[-1] == 7 * (len(TEXT) + 1) + 3
    expected = rt.input_connectivity(model, VOCABULARY.encode(text)[:, None], int(steps[-1]))
    np.testing.assert_allclose(sizes, expected[steps, 0], rtol=1e-3)


@pytest.mark.parametrize(
    "layer",
    [rt.GRU(SIZE, 3, 2, bidirectional=True, seed=0), rt.Summary(rt.RNN(SIZE, 6, seed=0))],
    ids=["tagger", "classifier"],
)
def test_models_that_read_the_whole_text_depend_on_later_tokens_too(layer):
    model = reader(layer, outputs=2)
    widget = rnn_widgets.text_microscope(model, TEXT, vocabulary=VOCABULARY, classes=["no", "yes"])
    widget.move(time=4)
    expected = rt.input_connectivity(model, VOCABULARY.encode(TEXT)[:, None], 4)[:, 0]
    np.testing.assert_allclose(widget.numbers["dependence"].sizes[4, : len(TEXT)], expected)
    assert expected[5:].all()


class Lookup(rt.Cell):
    def __init__(self):
        self.table = rt.random_normal((SIZE, SIZE), seed=0)

    def zero_state(self, ids):
        return rt.zeros((len(ids), SIZE))

    def __call__(self, ids, state):
        state = rt.tap("keep", rt.sigmoid(state)) * state + rt.xp.asarray(self.table)[ids]
        return rt.RNNOutput(state, state)


def test_a_cell_that_reads_ids_shows_its_taps_and_says_why_there_is_no_dependence():
    widget = rnn_widgets.text_microscope(Lookup(), TEXT, vocabulary=VOCABULARY, color_by="keep")
    texts = " ".join(text.get_text() for text in widget.figure().axes[0].texts)
    assert "keep of unit 0" in texts
    assert "have no gradient" in texts


def test_every_colouring_and_ranking_draws_even_for_one_token():
    widget = rnn_widgets.text_microscope(language_model(), "(", vocabulary=VOCABULARY, rank_on=TEXT)
    for label in ("rank units by", "colour by"):
        for option in widget.controls[label].options:
            widget.controls[label].value = option
            assert not widget.error
    with pytest.raises(ValueError, match=r"Choose from .*inside brackets"):
        rnn_widgets.text_microscope(language_model(), TEXT, vocabulary=VOCABULARY, rank_by="nouns")
