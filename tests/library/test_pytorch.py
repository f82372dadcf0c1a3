"""Agreement with PyTorch, and moving weights and states to and from it."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pytorch_reference import CASES, FILE, LENGTHS, Case, numbers
from specimens import Leaky, assert_close, both_ways, cell_of, dot, normal, randomized, thinned

import rnn_teach as rt

pytestmark = pytest.mark.usefixtures("without_pytorch")
LSTM_WEIGHTS = Case("lstm", 2, True, True, False, False).state_dict()
RNN_WEIGHTS = Case("tanh", 1, False, True, False, False).state_dict()


def prefixed(prefix, weights):
    return {prefix + name: array for name, array in weights.items()}


@pytest.mark.parametrize("case", thinned(CASES, 13), ids=lambda case: case.name)
def test_outputs_states_and_gradients_agree_with_pytorch(case):
    layer = rt.from_torch(case.state_dict(), **case.options)
    start, d_final = (
        rt.from_torch_state(case.packed_state(name), layer) for name in ("initial", "d final")
    )

    def loss(arguments):
        layer, x, start = arguments
        result = layer.run(x, start, np.array(LENGTHS) if case.ragged else None)
        return dot(result, (numbers("d", result.output.shape), d_final)), result

    gradients, (outputs, final) = rt.jit(rt.grad(loss, has_aux=True))((layer, case.inputs(), start))
    d_weights = rt.to_torch(gradients[0])
    # Our one bias stands for PyTorch's two, and each of those has the whole gradient.
    names = [
        n if case.cell == "gru" else n.replace("bias_hh", "bias_ih") for n in case.state_dict()
    ]
    found = [outputs, rt.to_torch_state(final), gradients[1], rt.to_torch_state(gradients[2])]
    found = rt.tree.leaves(found) + [d_weights[name] for name in names]
    with np.load(FILE) as reference:
        assert_close(np.concatenate([np.ravel(x) for x in found]), reference[case.name], 1e-6)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(rt.LSTM, {}), (rt.GRU, {}), (rt.RNN, {"nonlinearity": "relu"})],
)
def test_a_round_trip_gives_the_same_layer(kind, options, bias):
    options = options | {"dropout": 0.5, "batch_first": True}
    layer = randomized(kind(3, 4, 2, bias=bias, bidirectional=True, **options), dtype=np.float32)
    back = rt.from_torch(rt.to_torch(layer), **options)
    assert back == layer
    assert back.dtype == np.float32


def test_spelling_out_the_default_nonlinearity_changes_nothing():
    layer = rt.RNN(3, 4, seed=0)
    assert rt.from_torch(rt.to_torch(layer), nonlinearity="tanh") == layer


def test_cells_single_layers_and_tables_convert_too():
    for cell in map(cell_of, ["lstm", "gru"]):
        assert set(rt.to_torch(cell)) == {"weight_ih", "weight_hh", "bias_ih", "bias_hh"}
        assert rt.from_torch(rt.to_torch(cell)) == cell
    assert rt.from_torch(rt.to_torch(both_ways("gru"))).layers == (both_ways("gru"),)
    linear = {"weight": normal(4, 3), "bias": normal(4)}
    assert_close(rt.from_torch(linear)(normal(3)), linear["weight"] @ normal(3) + linear["bias"])
    assert_close(rt.to_torch(rt.from_torch(linear)), linear)
    table = rt.from_torch({"weight": normal(4, 3)}, kind=rt.Embedding)
    assert_close(table([2]), normal(4, 3)[[2]])
    assert_close(rt.to_torch(rt.fixed(table)), {"weight": normal(4, 3)})


def test_a_prefix_picks_one_module_of_a_larger_model():
    head = {"head.weight": normal(5, 4), "head.bias": normal(5), "steps": np.array(3)}
    model = prefixed("encoder.rnn.", LSTM_WEIGHTS) | head
    expected = rt.from_torch(LSTM_WEIGHTS)
    assert rt.from_torch(prefixed("encoder.rnn.", LSTM_WEIGHTS)) == expected
    with pytest.raises(ValueError, match=r"prefix=.*'head'"):
        rt.from_torch(model)
    model |= prefixed("encoder.rnn2.", RNN_WEIGHTS)
    assert rt.from_torch(model, "encoder.rnn") == rt.from_torch(model, "encoder.rnn.") == expected
    assert isinstance(rt.from_torch(model, prefix="head"), rt.Dense)
    assert set(rt.to_torch(expected, "encoder.rnn")) == set(prefixed("encoder.rnn.", LSTM_WEIGHTS))
    with pytest.raises(ValueError, match=r"prefix=.*encoder\.rnn2"):
        rt.from_torch(model)


def test_neither_side_shares_memory_with_the_other():
    weights = {"weight": normal(4, 3)}
    table = rt.from_torch(weights, kind=rt.Embedding)
    weights["weight"][:] = 0
    rt.to_torch(table)["weight"][:] = 0
    assert_close(table.weight, normal(4, 3))


def test_where_pytorch_is_installed_its_tensors_are_returned(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_numpy=lambda x: x.shape))
    assert rt.to_torch(rt.Dense(3, 4)) == {"weight": (4, 3), "bias": (4,)}


def without(name):
    return {key: array for key, array in LSTM_WEIGHTS.items() if key != name}


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (LSTM_WEIGHTS | {"weight_hr_l0": normal(1, 2)}, {}, "proj_size"),
        (RNN_WEIGHTS, {}, "nonlinearity="),
        (LSTM_WEIGHTS, {"nonlinearity": "relu"}, "takes no nonlinearity"),
        (without("bias_hh_l1"), {}, "bias_hh_l1: None"),
        (without("weight_ih_l0_reverse"), {}, "weight_ih_l0_reverse: None"),
        (LSTM_WEIGHTS | {"weight_ih_l1": normal(8, 3)}, {}, "2-layer LSTM should be"),
        (LSTM_WEIGHTS | {"weight_hh_l0_g": normal(8, 1)}, {}, "weight_hh_l0_g"),
        (LSTM_WEIGHTS, {"prefix": "decoder"}, "no weights with the prefix 'decoder'"),
        (LSTM_WEIGHTS, {"kind": rt.GRU}, "weights of LSTM"),
        ({"model": LSTM_WEIGHTS, "epoch": 3}, {}, "checkpoint"),
        ({"weight": normal(4, 3)}, {}, "kind=rt.Dense"),
        ({"weight": normal(4), "bias": normal(4)}, {}, "not a Linear's"),
        ({}, {}, "prefix="),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(weights, options, message):
    with pytest.raises(ValueError, match=message):
        rt.from_torch(weights, **options)


def test_what_pytorch_cannot_represent_is_refused_by_name():
    class Louder(rt.LSTM):
        pass

    for layer, name in [
        (rt.MinGRU(3, 4), "MinGRU"),
        (rt.RecurrentLayer(Leaky(3, 4)), "Leaky"),
        (Louder(3, 4), "Louder"),
        (rt.Sequential(rt.LSTM(3, 4)), "layer by layer"),
        (both_ways("gru", "sum"), "sum"),
    ]:
        with pytest.raises((TypeError, ValueError), match=name):
            rt.to_torch(layer)


def test_a_packed_state_of_the_wrong_form_is_refused():
    with pytest.raises(ValueError, match=r"\(h, c\), each shaped \(4, batch, 2\)"):
        rt.from_torch_state(normal(4, 3, 2), rt.from_torch(LSTM_WEIGHTS))
