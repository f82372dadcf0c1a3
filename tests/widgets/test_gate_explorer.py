import numpy as np
import pytest
import traced_models as models
from rnn_widgets import gate_explorer, gradient_flow, kit
from traced_models import LENGTHS, TEXT, VOCABULARY, X

import rnn_teach as rt


def texts(widget):
    return [text.get_text() for text in widget.figure().axes[0].texts]


@pytest.mark.parametrize("widget", [gate_explorer, gradient_flow])
@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (rt.BasicRNNCell(3, 1, "relu", seed=0), X[:1]),
        (rt.MinGRU(3, 40, bias=False, seed=0), X[:, 0]),
        (rt.LSTM(1, 4, seed=0), [0.0, 1.0, 0.5]),
        (rt.Sequential(rt.Summary(models.deep()), rt.Dense(10, 2, seed=0)), X),
        (rt.from_torch(rt.to_torch(models.deep())), X),
        (rt.LSTM(3, 4, seed=0), X * np.float32("nan")),
        (models.scaling_cell(1e9), X),
        (models.scaling_cell(0), X),
        (models.language_model(), [1, 2, 3]),
        (models.Leaky(), X[:, :, :1]),
    ],
)
def test_any_model_can_be_drawn(widget, model, inputs):
    made = widget(model, inputs)
    assert set(made._repr_mimebundle_()) > {"image/png", "text/plain"}
    assert any("loss = " in text for text in texts(made)) and not made.error


def test_a_series_of_measurements_is_in_view_whole():
    widget = gate_explorer(rt.LSTM(1, 4, seed=0), np.sin(np.arange(52.0)))
    assert {"0", "50"} <= set(texts(widget))


def test_a_state_of_several_arrays_gets_its_circuit_whatever_else_is_tapped():
    class Counter(rt.Cell):
        def zero_state(self, x):
            return rt.zeros((len(x), 3)), rt.zeros((len(x), 3))

        def __call__(self, x, state):
            rt.tap("wide", rt.xp.concatenate([x, x], axis=1) > 0)
            return rt.RNNOutput(state[0] + x, (state[0] + x, state[1] + 7))

    widget = gate_explorer(Counter(), X)
    widget.move(time=5, unit=99)
    assert widget.positions["unit"] == 2
    assert {"previous state[1]", "35", "42", "wide"} <= set(texts(widget))


def test_names_of_curves_that_coincide_do_not():
    figure = gradient_flow(dict.fromkeys("abc", models.scaling_cell(0.5)), X).figure()
    beside_curves = [text for text in figure.axes[0].texts if text.get_text() in ("a ", "b ", "c ")]
    heights = sorted(text.get_position()[1] for text in beside_curves)
    assert len(heights) == 3 and np.diff(heights).min() > 11


def test_batch_first_shows_the_same_numbers():
    targets = np.ones((12, 2, 4), np.float32) * X[:, :, :1]
    usual = gate_explorer(rt.GRU(3, 4, seed=0), X, targets)
    turned = rt.GRU(3, 4, batch_first=True, seed=0)
    assert texts(gate_explorer(turned, X.swapaxes(0, 1), targets.swapaxes(0, 1))) == texts(usual)


def test_a_vocabulary_of_words_reads_words():
    vocabulary = rt.Vocabulary(["the", "cat", "sat"])
    model = rt.Sequential(rt.OneHot(3), rt.GRU(3, 4, seed=0), rt.Dense(4, 2, seed=0))
    widget = gate_explorer(model, ["the", "cat"], vocabulary=vocabulary)
    widget.controls["input"].value = "cat  sat sat"
    assert "cat sat sat" in " ".join(texts(widget))


def test_given_clamps_and_initial_state_are_used():
    layer, clamps = (
        rt.RecurrentLayer(rt.GRUCell(3, 4, seed=0)),
        [rt.Clamp("update", 1.0, [0, 1, 5])],
    )
    start = np.full((2, 4), 0.25, np.float32)
    widget = gate_explorer(layer, X, initial_state=start, clamps=clamps, lengths=LENGTHS)
    np.testing.assert_allclose(widget.numbers.values["hidden"][:2], 0.25, rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((models.language_model(), TEXT), {}, "vocabulary="),
        ((models.language_model(), ""), {"vocabulary": VOCABULARY}, "empty"),
        ((models.language_model(), "a" * 10_001), {"vocabulary": VOCABULARY}, r"text\[:10000\]"),
        ((rt.GRU(3, 512), np.zeros((2000, 9, 3))), {}, r"inputs\[:4096, :1\]"),
        ((rt.Dense(3, 4), X), {}, "no recurrent layer"),
    ],
)
def test_bad_arguments_are_explained(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gate_explorer(*arguments, **options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([rt.RNN(3, 4), rt.GRU(3, 4)], "name them"),
        ({"a": [rt.RNN(3, 4)] * 2, "b": [rt.RNN(3, 4)] * 3}, "same number"),
        ([rt.RNN(3, 4)] * 201, "limit is 200"),
        ({}, "1 to 6"),
        ([], "empty"),
    ],
)
def test_models_that_cannot_be_compared_are_explained(given, message):
    with pytest.raises(ValueError, match=message):
        gradient_flow(given, X)


def rows(widget):
    return [
        p.name
        for p in widget.scene.panels
        if any(isinstance(m, kit.Heat) for m in p.marks) and p.name
    ]


def test_a_language_model_opens_on_its_memory_and_the_rest_is_a_click_away():
    widget = gate_explorer(models.language_model(), TEXT, vocabulary=VOCABULARY)
    assert rows(widget) == ["forget", "cell"]
    expected = models.next_token_trace(models.language_model(), TEXT).gradients["cell"]
    np.testing.assert_allclose(
        widget.numbers.gradients["cell"][: len(expected)], expected, atol=1e-6
    )
    widget.controls["gradient"].value = True
    widget.controls["clamp"].value = "output"
    assert rows(widget) == ["forget", "output", "cell", "gradient"]
    with pytest.raises(ValueError, match="no row 'gates'"):
        gate_explorer(rt.GRU(3, 4), X, show="gates")


def test_a_clamp_stays_on_its_layer_and_is_listed():
    widget = gate_explorer(models.deep(), X)
    layer = widget.controls["layer"].value
    widget.controls["clamp"].value = "update"
    widget.controls["over steps"].value = 2, 4
    widget.controls["layer"].value = "layer 0 backward"
    expected = rt.trace(models.deep(), X, clamps=rt.Clamp("update", 0.0, slice(2, 5), layer=layer))
    np.testing.assert_array_equal(widget.numbers.outputs, expected.outputs)
    assert f"Held: update = 0 at steps 2 to 4, in every unit of {layer}" in texts(widget)


def test_a_clamp_and_the_loss_keep_their_steps_while_the_input_is_typed_again():
    widget = gate_explorer(models.language_model(), TEXT, vocabulary=VOCABULARY, show="all")
    widget.controls["clamp"].value = "forget"
    widget.controls["over steps"].value = 3, 5
    widget.controls["loss at step"].value = 7
    for length in range(1, 12):
        widget.controls["input"].value = TEXT[:length]
    is_shut = widget.numbers.values["forget"][:, 0].max(axis=1) == 0
    assert (np.flatnonzero(is_shut).tolist(), widget.numbers.step) == ([3, 4, 5], 7)


def test_a_large_picture_sends_the_circuit_of_one_unit_at_a_time(monkeypatch):
    whole = gate_explorer(rt.LSTM(3, 40, seed=0), X)
    monkeypatch.setattr("rnn_widgets.gates.picture.ALL_UNITS_AT_ONCE", 100)
    by_unit = gate_explorer(rt.LSTM(3, 40, seed=0), X)
    for widget in (whole, by_unit):
        widget.move(time=7, unit=33)
    assert texts(by_unit) == texts(whole)
    assert len(by_unit.painter.scene["arrays"]) < len(whole.painter.scene["arrays"])
