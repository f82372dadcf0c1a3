"""Every widget that reads text takes a trained model's own list or dict of tokens as it is."""

import numpy as np
import pytest
import rnn_widgets as widgets
from rnn_widgets.sequences import example_for

import rnn_teach as rt

TOKENS = ["<pad>", "the", "<unk>", "sat", "cat"]
TEXT, IDS = "the cat sat", [1, 4, 3]
FORMS = {
    "list": TOKENS,
    "array": np.array(TOKENS),
    "token to id": {token: TOKENS.index(token) for token in sorted(TOKENS)},
    "id to token": dict(enumerate(TOKENS)),
}
MODEL = rt.Sequential(rt.Embedding(5, 3, seed=0), rt.GRU(3, 2, seed=1), rt.Dense(2, 5, seed=2))


def texts(widget):
    assert widget.error == ""
    return [text.get_text() for text in widget.figure().axes[0].texts]


@pytest.mark.parametrize("form", FORMS)
def test_text_becomes_the_models_own_ids(form):
    example = example_for(MODEL, TEXT + " down", vocabulary=FORMS[form])
    assert example.inputs[:, 0].tolist() == [*IDS, 2]
    assert example.tokens(0) == ["the", "cat", "sat", "<unk>"]


@pytest.mark.parametrize(
    "name", ["gate_explorer", "gradient_flow", "bptt_stepper", "phase_portrait", "text_microscope"]
)
def test_a_widget_draws_the_same_for_the_text_as_for_its_ids(name):
    widget = getattr(widgets, name)
    from_ids = widget(MODEL, np.array(IDS), vocabulary=rt.Vocabulary(TOKENS, keep_order=True))
    assert texts(widget(MODEL, TEXT, vocabulary=FORMS["token to id"])) == texts(from_ids)


def test_the_attention_map_translates_the_models_own_ids():
    model = rt.EncoderDecoder(MODEL[:2], 2 * MODEL[:2], rt.Attention(2, 2, seed=3), end=0, seed=4)
    vocabularies = {"vocabulary": FORMS["array"], "target_vocabulary": FORMS["array"]}
    search = widgets.attention_map(model, TEXT, max_steps=3, **vocabularies).numbers.search
    assert rt.equal(search.beams, rt.translate(model, np.array(IDS), 3, 3).beams)


def test_classes_may_be_a_dict_too():
    model = rt.Sequential(MODEL[0], rt.Summary(MODEL[1]))
    from_dict, from_list = (
        texts(widgets.text_microscope(model, TEXT, vocabulary=TOKENS, classes=classes))
        for classes in ({"bad": 1, "good": 0}, ["good", "bad"])
    )
    assert from_dict == from_list


def test_a_character_model_with_marks_reads_characters():
    example = example_for(MODEL, "abba", vocabulary=["<s>", "</s>", "b", "c", "a"])
    assert example.inputs[:, 0].tolist() == [4, 2, 2, 4]


def test_a_vocabulary_that_cannot_be_the_models_is_refused():
    with pytest.raises(ValueError, match="id 4, but the vocabulary has only 3"):
        example_for(MODEL, np.array(IDS), vocabulary=TOKENS[:3])
    with pytest.raises(ValueError, match="comes 2 times"):
        example_for(MODEL, TEXT, vocabulary=["the", "cat", "sat", "the"])
