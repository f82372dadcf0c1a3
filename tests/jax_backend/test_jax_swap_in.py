"""The JAX backend gives the default backend's numbers, on whichever device JAX has."""

import numpy as np
import pytest

import rnn_teach as rt
from rnn_teach import xp

IDS = np.random.default_rng(0).integers(7, size=(9, 3))
LABELS = np.roll(IDS, -1, axis=0)
LENGTHS = np.array([9, 4, 6])


class Leaky(rt.Cell):
    def __init__(self, input_size, hidden_size):
        self.weight = rt.glorot_uniform((input_size + hidden_size, 2 * hidden_size), seed=0)

    def zero_state(self, x):
        return rt.zeros((x.shape[0], self.weight.shape[1] // 2))

    def __call__(self, x, state):
        gate, candidate = xp.split(xp.concatenate([x, state], axis=1) @ self.weight, 2, axis=1)
        keep = rt.tap("keep", rt.sigmoid(gate))
        state = keep * state + (1 - keep) * squash(candidate)
        return rt.RNNOutput(state, state)


def squash(x):
    return xp.tanh(x)


# Wide enough for a GPU to use its reduced-precision units, if it were allowed to.
LAYERS = {
    "rnn": lambda: rt.RNN(7, 64, seed=0),
    "lstm": lambda: rt.LSTM(7, 32, 2, bidirectional=True, seed=0),
    "gru": lambda: rt.GRU(7, 64, seed=0),
    "min gru": lambda: rt.MinGRU(7, 64, seed=0),
    "learner's": lambda: rt.RecurrentLayer(Leaky(7, 64)),
}


def tagger(kind):
    return rt.Sequential(rt.OneHot(7), LAYERS[kind](), rt.Dense(64, 7, seed=1))


def loss(model, ids, labels, lengths):
    mask = rt.length_mask(lengths, len(ids))
    return rt.softmax_cross_entropy(model(ids, lengths), labels, mask)


def on_both_backends(compute):
    on_jax = rt.to_host(compute())
    rt.use_backend("autograd")
    return on_jax, rt.to_host(compute())


def assert_close(actual, expected):
    for found, wanted in zip(rt.tree.leaves(actual), rt.tree.leaves(expected), strict=True):
        assert found.dtype == wanted.dtype
        np.testing.assert_allclose(found, wanted, atol=2e-5 * np.abs(wanted).max())


@pytest.mark.parametrize("kind", LAYERS)
def test_loss_and_gradients_agree(kind):
    def compute():
        return rt.jit(rt.value_and_grad(loss))(tagger(kind), IDS, LABELS, LENGTHS)

    assert_close(*on_both_backends(compute))


def test_training_and_sampling_agree():
    def compute():
        batches = [(IDS, LABELS, LENGTHS)] * 10
        result = rt.fit(tagger("gru"), loss, batches, rt.SGD(0.5), clip_norm=0.3, progress=False)
        return result.losses, result.model, rt.sample(result.model, [1, 2], 30, seed=0)

    assert_close(*on_both_backends(compute))


@pytest.mark.parametrize("kind", ["gru", "learner's"])
def test_traces_agree(kind):
    def compute():
        clamps = [rt.Clamp("hidden", 0.5, steps=2, units=[0, 3])] if kind != "gru" else []
        found = rt.trace(tagger(kind), IDS, LABELS, lengths=LENGTHS, clamps=clamps)
        return found.values, found.gradients

    assert_close(*on_both_backends(compute))


def test_a_model_moves_between_backends_as_it_is():
    model = tagger("gru")
    expected = rt.to_host(rt.value_and_grad(loss)(model, IDS, LABELS, LENGTHS))
    rt.use_backend("autograd")
    value, gradient = rt.value_and_grad(loss)(model, IDS, LABELS, LENGTHS)
    assert type(model(IDS)) is np.ndarray
    assert_close((value, gradient), expected)
    rt.use_backend("jax")
    assert loss(model - 0.1 * gradient, IDS, LABELS, LENGTHS) < value


def test_redefining_a_helper_takes_effect_at_once(monkeypatch):
    layer, x = rt.RecurrentLayer(Leaky(2, 3)), rt.ones((4, 1, 2))
    assert rt.to_host(layer(x)).any()
    assert rt.trace(layer, x).values["hidden"].any()
    monkeypatch.setitem(globals(), "squash", lambda x: 0 * x)
    assert not rt.to_host(layer(x)).any()
    assert not rt.trace(layer, x).values["hidden"].any()


def test_patching_a_built_in_pullback_takes_effect_at_once(monkeypatch):
    layer, x = rt.RNN(2, 3, seed=0), rt.ones((4, 1, 2))
    gradient = rt.grad(lambda layer: xp.sum(layer(x)))
    assert rt.global_norm(gradient(layer)) > 0
    monkeypatch.setattr(
        rt.BasicRNNCell, "step_pullback", lambda self, saved, d, *_: (0 * d, 0 * d, 0 * d)
    )
    assert rt.global_norm(gradient(layer)) == 0
