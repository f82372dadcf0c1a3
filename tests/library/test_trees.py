"""Models as immutable trees: paths, arithmetic, norms, `replace` and fixed parts."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from specimens import (
    Nested,
    assert_close,
    examples,
    language_model,
    normal,
    randomized,
    sequences,
)

import rnn_teach as rt
from rnn_teach import tree, xp


def test_key_paths_name_the_fields():
    model = {"rnn": rt.RNN(1, 2, bidirectional=True, bias=False), "s": [rt.LSTMState(1, 2)]}
    assert tree.paths(model) == [
        "rnn.layers[0].forward.cell.weight",
        "rnn.layers[0].backward.cell.weight",
        "s[0].hidden",
        "s[0].cell",
    ]


def test_arithmetic_over_a_model_is_that_of_its_numbers():
    a, b = language_model(), randomized(language_model(), 1)
    u, v = (np.concatenate([leaf.ravel() for leaf in tree.leaves(m)]) for m in (a, b))
    for model, expected in [
        (a + b, u + v),
        (a - np.float32(2) * b, u - 2 * v),
        (-a, -u),
        (tree.zeros_like(a), 0 * u),
        (tree.map(xp.maximum, a, b), np.maximum(u, v)),
        (tree.from_vector(v, like=a), v),
    ]:
        assert type(model) is rt.Sequential
        assert_close(tree.to_vector(model), expected)
    assert_close(rt.global_norm(a), np.sqrt(u @ u))
    assert tree.size(a) == len(u)
    assert a == language_model() != b
    assert tree.to_vector(rt.Flatten()).shape == (0,)


def test_trees_that_differ_are_unequal_and_are_never_broadcast():
    assert rt.BasicRNNCell(1, 2, seed=0) != rt.BasicRNNCell(1, 2, "relu", seed=0)
    for other in (rt.Dense(3, 1), rt.Dense(3, 4, bias=False), rt.Embedding(3, 4)):
        with pytest.raises(ValueError, match=r"should be Dense\(weight: \(3, 4\), bias: \(4,\)\)"):
            rt.Dense(3, 4) + other


@examples(40)
@given(st.integers(-30, 37), st.floats(0.01, 100))
def test_clipping_keeps_the_direction_at_any_size(power, limit):
    gradients = {"a": np.float32([3 * 10.0**power]), "b": [np.float32([[-4 * 10.0**power]])]}
    clipped, norm = rt.clip_by_global_norm(gradients, limit)
    expected = min(limit, 5 * 10.0**power) * np.array([0.6, -0.8])
    np.testing.assert_allclose(tree.to_vector(clipped), expected, rtol=1e-5)
    np.testing.assert_allclose([norm, rt.global_norm(gradients)], 5 * 10.0**power, rtol=1e-5)
    assert clipped["a"].dtype == np.float32


def test_clipping_leaves_zeros_alone_and_names_a_non_finite_gradient():
    assert rt.clip_by_global_norm(rt.Dense(2, 2) * 0, 1.0)[0] == rt.Dense(2, 2) * 0
    for bad in (np.inf, np.nan):
        with pytest.raises(ValueError, match="gradient of bias"):
            rt.clip_by_global_norm(rt.Dense(2, 2).replace(bias=[0, bad]), 1.0)


def test_a_layer_cannot_be_changed_and_replace_checks_names_and_shapes():
    dense = rt.Dense(2, 3)
    changed = dense.replace(bias=np.ones(3))
    assert (changed.bias.tolist(), changed.bias.dtype) == ([1, 1, 1], np.float32)
    assert not np.any(dense.bias)
    for change in (lambda: setattr(dense, "bias", 1), lambda: delattr(dense, "bias")):
        with pytest.raises(AttributeError, match="replace"):
            change()
    with pytest.raises(ValueError, match="no field 'biases'"):
        dense.replace(biases=np.ones(3))
    for wrong in (np.ones(1), None):
        with pytest.raises(ValueError, match=r"Dense\.bias should be .*\(3,\)"):
            dense.replace(bias=wrong)
    with pytest.raises(ValueError, match="nonlinearity"):
        rt.BasicRNNCell(1, 1).replace(nonlinearity="gelu")


class Assorted(rt.Layer):
    def __init__(self):
        self.weights = {"b": [rt.ones(1)], "a": rt.Dense(1, 1, bias=False)}
        self.mask = rt.fixed(rt.ones(2))
        self.frozen = rt.fixed(rt.Dense(2, 2))
        self.rate, self.scale, self.order, self.activation = (
            0.5,
            np.float32(2),
            rt.arange(2),
            rt.relu,
        )


def test_only_float_arrays_that_are_not_fixed_are_parameters():
    layer = Assorted()
    for same_fields in (layer, layer * 3, layer.replace(mask=np.zeros(2)), layer.astype(float)):
        assert tree.paths(same_fields) == ["weights.a.weight", "weights.b[0]"]
    assert ((layer * 3).mask.tolist(), (layer * 3).scale) == ([1, 1], 2)
    assert layer.astype(float).mask.dtype == layer.astype(float).frozen.dtype == np.float64
    assert layer.astype(float).order.dtype.kind == "i"


def test_init_can_use_its_fixed_arrays_and_its_dtype_and_still_set_more():
    class Masked(rt.GRUCell):
        def __init__(self):
            super().__init__(1, 2, bias=False)
            self.mask = rt.fixed(rt.ones(2, self.dtype))
            self.gain = 2 * self.mask

    assert tree.paths(Masked())[6:] == ["gain"]
    assert Masked().gain.tolist() == [2, 2]


def test_an_attribute_that_mixes_parameters_with_settings_is_refused():
    class Mixed(rt.Layer):
        def __init__(self):
            self.parts = [rt.Dense(1, 1), rt.relu]

    with pytest.raises(TypeError, match=r"Mixed\.parts mixes"):
        Mixed()


def test_a_fixed_layer_computes_the_same_and_only_the_rest_trains():
    reservoir, x = rt.LSTM(3, 4, seed=0), sequences(np.float32)
    first = rt.Dense(3, 3, seed=0)
    first = first.replace(bias=rt.fixed(first.bias))
    model = rt.Sequential(first, rt.fixed(reservoir))
    assert tree.paths(model) == ["layers[0].weight"]
    assert rt.equal(model[1](x), reservoir(x)) and model[1](x).dtype == np.float32
    assert repr(model[1]) == repr(reservoir)
    trained = rt.fit(model, lambda m: xp.sum(m(x)), [()] * 2, progress=False).model
    assert trained[1] == model[1] and not np.any(trained[0].bias) and trained[0] != first
    assert_close(rt.trace(model[1], x).values, rt.trace(reservoir, x).values, 1e-6)


def test_a_class_can_be_defined_again():
    for factor in (2, 3):

        class Scale(rt.Layer):
            def __init__(self):
                self.weight = normal(2)

            def __call__(self, x, factor=factor):
                return factor * self.weight * x

        assert rt.grad(lambda m: xp.sum(m(1.0)))(Scale()).weight.tolist() == [factor] * 2


def test_a_model_can_be_copied_and_sent_to_another_process():
    model = rt.Sequential(rt.RecurrentLayer(Nested(3, 4)), rt.LSTM(4, 2))
    assert len({model, model * 1}) == 1
    assert copy.deepcopy(model) == copy.copy(model) == pickle.loads(pickle.dumps(model)) == model
