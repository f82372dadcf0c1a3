"""Keras's layers and models, against Keras itself running on JAX."""

import os

import numpy as np
import pytest

import rnn_teach as rt

os.environ["KERAS_BACKEND"] = "jax"
pytest.importorskip("jax", reason="these tests need the dev extra")
keras = pytest.importorskip("keras", reason="these tests need the dev extra")
layers = keras.layers

X = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)
IDS, LENGTHS = np.array([[3, 1, 4, 0, 0], [2, 6, 5, 3, 5]]), np.array([3, 5])
READERS = {
    "tanh": lambda **options: layers.SimpleRNN(4, **options),
    "relu": lambda **options: layers.SimpleRNN(4, "relu", use_bias=False, **options),
    "LSTM": lambda **options: layers.LSTM(4, **options),
    "GRU": lambda **options: layers.GRU(4, **options),
    "GRU, no bias": lambda **options: layers.GRU(4, use_bias=False, **options),
    "GRU, reset first": lambda **options: layers.GRU(4, reset_after=False, **options),
    "cell": lambda **options: layers.RNN(layers.LSTMCell(4), **options),
}
DIRECTIONS = {
    "forward": lambda make, **options: make(**options),
    "backward": lambda make, **options: make(go_backwards=True, **options),
    "both": lambda make, **options: layers.Bidirectional(make(**options)),
}


def randomized(model, x):
    """Keras starts its biases at zero, which would hide a mistake."""
    model(x)
    generator = np.random.default_rng(1)
    model.set_weights([generator.normal(0, 0.5, w.shape) for w in model.get_weights()])
    return model


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-5)


def assert_same(model, x=X):
    ours = rt.from_keras(randomized(model, x))
    assert_close(ours(x), model(x))
    return ours


@pytest.mark.parametrize("return_sequences", [True, False])
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("reader", READERS)
def test_each_recurrent_layer_in_each_direction(reader, direction, return_sequences):
    assert_same(DIRECTIONS[direction](READERS[reader], return_sequences=return_sequences))


@pytest.mark.parametrize("merge", ["sum", "ave", "mul"])
def test_each_merge(merge):
    assert_same(layers.Bidirectional(layers.GRU(4, return_sequences=True), merge_mode=merge))


def test_a_backward_layer_of_another_kind():
    backward = layers.GRU(2, go_backwards=True)
    assert_same(layers.Bidirectional(layers.LSTM(4), backward_layer=backward))


def test_states_go_in_and_come_out():
    layer = randomized(layers.LSTM(4, return_sequences=True, return_state=True), X)
    hidden, cell = np.random.default_rng(2).normal(size=(2, 2, 4)).astype(np.float32)
    found = rt.from_keras(layer).run(X, (rt.LSTMState(hidden, cell),))
    for ours, theirs in zip(rt.tree.leaves(found), layer(X, [hidden, cell]), strict=True):
        assert_close(ours, theirs)


def classifier():
    return [
        layers.Embedding(7, 3),
        layers.Bidirectional(layers.LSTM(4, return_sequences=True)),
        layers.TimeDistributed(layers.Dense(3, "tanh")),
        layers.Dropout(0.2),
        layers.GRU(4, go_backwards=True),
        keras.Sequential([layers.Dense(16, use_bias=False), layers.ReLU(), layers.Flatten()]),
        layers.Dense(2, "softmax"),
    ]


def functional(row, shape=(None,), dtype="int32"):
    x = inputs = keras.Input(shape, dtype=dtype)
    for layer in row:
        x = layer(x)
    return keras.Model(inputs, x)


@pytest.mark.parametrize("join", [keras.Sequential, functional])
def test_a_whole_model_converts_and_can_be_saved(join, tmp_path):
    ours = assert_same(join(classifier()), IDS)
    assert np.ptp(ours(IDS), axis=0).min() > 1e-3  # or the inputs would have played no part
    rt.save(ours, tmp_path / "model")
    assert rt.load(tmp_path / "model") == ours


def test_a_model_from_a_file_converts(tmp_path):
    model = randomized(functional(classifier()), IDS)
    model.save(tmp_path / "model.keras")
    assert_close(rt.from_keras(keras.models.load_model(tmp_path / "model.keras"))(IDS), model(IDS))
    with pytest.raises(TypeError, match="load_model"):
        rt.from_keras(tmp_path / "model.keras")


@pytest.mark.filterwarnings("ignore:.*mask")
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("join", [keras.Sequential, functional])
def test_lengths_stand_for_a_mask_only_when_asked(join, direction):
    row = [layers.Embedding(7, 3, mask_zero=True), DIRECTIONS[direction](READERS["GRU"])]
    model = randomized(join(row), IDS)
    with pytest.raises(ValueError, match=r"(?s)Embedding .* has a mask.*masks_as_lengths"):
        rt.from_keras(model)
    assert_close(rt.from_keras(model, masks_as_lengths=True)(IDS, lengths=LENGTHS), model(IDS))


@pytest.mark.filterwarnings("ignore:.*mask")
@pytest.mark.parametrize(
    "make",
    [
        lambda: [layers.GRU(4, return_sequences=True), layers.GRU(2)],
        lambda: [layers.TimeDistributed(layers.Dense(4)), layers.Bidirectional(layers.GRU(2))],
        lambda: [layers.GRU(4, return_sequences=True, go_backwards=True), layers.GRU(2)],
        lambda: [layers.GRU(4, return_sequences=True), layers.Flatten()],
    ],
)
def test_a_masked_model_is_right_or_refused(make):
    """Which layers hand a mask on depends on the release of Keras."""
    model = randomized(keras.Sequential([layers.Embedding(7, 3, mask_zero=True), *make()]), IDS)
    try:
        assert_close(rt.from_keras(model, masks_as_lengths=True)(IDS, lengths=LENGTHS), model(IDS))
    except ValueError as error:
        assert "depends on the padding" in str(error)


def test_frozen_layers_stay_frozen_and_low_rank_updates_count():
    head = layers.Dense(2, lora_rank=1)
    model = keras.Sequential([layers.GRU(4, trainable=False), layers.Dense(4)])
    assert rt.tree.size(assert_same(model)) == 20
    randomized(head, X).trainable = False
    assert_same(head)


class Louder(layers.Dense):
    def call(self, x):
        return 10 * super().call(x)


SHARED = layers.Dense(3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            [layers.LSTM(4, recurrent_activation="hard_sigmoid")],
            "recurrent_activation=hard_sigmoid",
        ),
        ([layers.GRU(4, activation="relu")], "activation=relu"),
        ([layers.Dense(4, "gelu", name="head")], "Dense 'head' has activation=gelu"),
        ([layers.Conv1D(2, 2)], "Conv1D"),
        ([Louder(2)], "Louder .* its own call"),
        ([layers.ReLU(max_value=6)], "max_value=6"),
        ([layers.Softmax(axis=1)], "axis=1"),
        ([layers.RNN([layers.GRUCell(2), layers.GRUCell(2)])], "StackedRNNCells"),
        (
            [layers.Bidirectional(layers.GRU(2, go_backwards=True), backward_layer=layers.GRU(2))],
            "go_backwards=True",
        ),
        ([layers.TimeDistributed(layers.Flatten())], "Flatten inside"),
        ([SHARED, SHARED], "tied"),
        ([lambda x: x + layers.Dense(3)(x)], "a branch or an operation"),
        ([lambda x: layers.Add()([x, x])], "a branch or an operation"),
        ([lambda x: layers.Dropout(0.5)(x, training=True)], "more arguments"),
        ([lambda x: layers.GRU(3)(x, initial_state=layers.GRU(3)(x))], "more arguments"),
        ([lambda x: layers.GRU(3)(x, mask=x[..., 0] > 0)], "a mask of its own"),
        ([lambda x: layers.GRU(3, return_state=True)(x)], "several inputs or outputs"),
        ([lambda x: layers.LSTM(3, return_state=True)(x)[2]], "a branch"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_what_cannot_be_represented_is_refused_by_name(row, message):
    with pytest.raises(ValueError, match=message):
        rt.from_keras(functional(row, (5, 3), "float32"))


def test_a_layer_alone_is_refused_by_name_too():
    for layer, message in [
        (layers.LSTM(4), "no weights yet"),
        (randomized(layers.LSTM(4, stateful=True), X), "stateful"),
        (randomized(layers.Bidirectional(layers.GRU(4), merge_mode=None), X), "merge_mode=None"),
    ]:
        with pytest.raises(ValueError, match=message):
            rt.from_keras(layer)


@pytest.mark.parametrize("options", [{}, {"center": False}, {"scale": False}])
def test_layer_norm(options):
    assert_same(layers.LayerNormalization(epsilon=0.1, **options))
