"""ONNX graphs, made by hand and exported by PyTorch, against ONNX Runtime."""

import numpy as np
import pytest

import rnn_teach as rt

onnx = pytest.importorskip("onnx", reason="these tests need the dev extra")
onnxruntime = pytest.importorskip("onnxruntime", reason="these tests need the dev extra")
make_node = onnx.helper.make_node
pytestmark = pytest.mark.filterwarnings("ignore")  # the exporters have many

TIME, BATCH, INPUT, HIDDEN = 5, 2, 3, 4
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(0, 0.7, shape).astype(np.float32)


X = normal(TIME, BATCH, INPUT)


def graph(nodes, inputs, outputs, constants):
    """The first input's time and batch are left open."""

    def declared(name, array):
        shape = ["time", "batch", INPUT] if name == "X" else array.shape
        kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        return onnx.helper.make_tensor_value_info(name, kind, shape)

    made = onnx.helper.make_graph(
        nodes,
        "test",
        [declared(*item) for item in inputs.items()],
        [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in outputs
        ],
        [onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()],
    )
    return onnx.helper.make_model(
        made, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8
    )


def recurrent(kind, inputs=None, constants=None, after=(), outputs=("Y",), **options):
    directions = 1 + (options.get("direction") == "bidirectional")
    rows, inputs = GATES[kind] * HIDDEN, {"X": X} | (inputs or {})
    weights = {"W": normal(directions, rows, INPUT), "R": normal(directions, rows, HIDDEN)}
    constants = weights | {"B": normal(directions, 2 * rows)} | (constants or {})
    constants = {name: x for name, x in constants.items() if x is not None}
    names = ["X", "W", "R", "B", "lengths", "h", "c", "P"][: 8 if kind == "LSTM" else 6]
    names = [name * (name in inputs | constants) for name in names]
    results = ["Y", "Y_h", "Y_c"][: 2 + (kind == "LSTM")]
    node = make_node(kind, names, results, "reader", hidden_size=HIDDEN, **options)
    return graph([node, *after], inputs, outputs, constants)


def run(model, **inputs):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=1e-5)


def side_by_side(y):
    """From (..., directions, batch, hidden) to (..., batch, directions × hidden)."""
    return np.concatenate(list(np.moveaxis(y, -3, 0)), axis=-1)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("RNN", {}),
        ("RNN", {"activations": ["Relu", "Tanh"]}),
        ("LSTM", {}),
        ("LSTM", {"constants": {"B": None}}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1}),
    ],
)
def test_each_node_in_each_direction_with_lengths_and_states(kind, options, direction):
    count = 1 + (direction == "bidirectional")
    if "activations" in options:
        options = {"activations": options["activations"][:count]}
    for output in ("Y", "Y_h"):
        model = recurrent(kind, outputs=[output], direction=direction, **options)
        assert_close(rt.from_onnx(model)(X), side_by_side(run(model, X=X)[0]))

    names = ["h", "c"][: 1 + (kind == "LSTM")]
    states = {name: normal(count, BATCH, HIDDEN, seed=ord(name)) for name in names}
    inputs = {"lengths": np.array([3, 5], np.int32)} | states
    outputs = ["Y", *(f"Y_{name}" for name in names)]
    model = recurrent(kind, inputs, outputs=outputs, direction=direction, **options)
    y, *finals = run(model, X=X, **inputs)
    ours = rt.from_onnx(model)
    assert ours == rt.from_onnx(model, node="reader") == rt.from_onnx(model, node=0)
    parts = iter([states[name][i] for i in range(count) for name in names])
    found = ours.run(X, rt.tree.map(lambda _: next(parts), ours.run(X).state), inputs["lengths"])
    assert_close(found.output, side_by_side(y))
    assert_close(
        np.stack(rt.tree.leaves(found.state)), np.stack(finals, 1).reshape(-1, BATCH, HIDDEN)
    )


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_a_batch_first_node_is_the_time_first_one_transposed(direction):
    """ONNX Runtime does not run layout=1 itself."""
    (y,) = run(recurrent("GRU", direction=direction), X=X)
    model = recurrent("GRU", direction=direction, layout=1)
    for ours in (rt.from_onnx(model), rt.from_onnx(model, node=0)):
        assert_close(ours(X.swapaxes(0, 1)), side_by_side(y).swapaxes(0, 1))


def then(*nodes, kind="RNN", direction="forward", **constants):
    """A recurrent node, whose outputs are "S" as (time, batch, hidden), and nodes that give "Z"."""
    squeeze = make_node("Squeeze", ["Y", "one"], ["S"])
    constants |= {"one": [1]}
    return recurrent(kind, None, constants, [squeeze, *nodes], ["Z"], direction=direction)


def test_a_head_on_the_last_step():
    model = then(
        make_node("Tanh", ["S"], ["T"]),
        make_node("Gather", ["T", "last"], ["L"]),
        make_node("Gemm", ["L", "A", "b"], ["G"], alpha=0.5, beta=2.0, transB=1),
        make_node("LogSoftmax", ["G"], ["Z"], axis=1),
        last=-1,
        A=normal(6, HIDDEN),
        b=normal(1, 6),
    )
    assert_close(rt.from_onnx(model)(X), run(model, X=X)[0])


def exported(tmp_path, reader, pick, **options):
    torch = pytest.importorskip("torch", reason="this test needs PyTorch")
    torch.manual_seed(0)

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.reader = torch.nn.Embedding(9, INPUT), reader(torch.nn)
            self.head = torch.nn.Linear(HIDDEN * (1 + self.reader.bidirectional), 6)

        def forward(self, ids):
            return self.head(pick(torch, *self.reader(self.embed(ids)))).softmax(-1)

    ids, path = np.arange(TIME * BATCH).reshape(TIME, BATCH) % 9, tmp_path / "model.onnx"
    torch.onnx.export(Model().eval(), (torch.tensor(ids),), path, input_names=["ids"], **options)
    return path, ids


EXPORTS = {
    "tagger": (
        lambda nn: nn.LSTM(INPUT, HIDDEN, 2, bidirectional=True, batch_first=True),
        lambda torch, outputs, state: outputs,
    ),
    "last output": (
        lambda nn: nn.GRU(INPUT, HIDDEN, 2, batch_first=True),
        lambda torch, outputs, state: outputs[:, -1].relu(),
    ),
    "final states": (
        lambda nn: nn.LSTM(INPUT, HIDDEN, 2, bidirectional=True),
        lambda torch, outputs, state: torch.cat([state[0][-2], state[0][-1]], -1),
    ),
}
EXPORTERS = {
    "fixed sizes": {"dynamo": False},
    "open sizes": {"dynamo": False, "dynamic_axes": {"ids": {0: "a", 1: "b"}}},
    "dynamo": {"dynamo": True, "verbose": False},
}


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", EXPORTS)
def test_a_whole_model_exported_by_pytorch(name, exporter, tmp_path):
    pytest.importorskip("onnxscript", reason="this test needs the dev extra")
    path, ids = exported(tmp_path, *EXPORTS[name], **EXPORTERS[exporter])
    assert_close(rt.from_onnx(path)(ids), run(onnx.load(path), ids=ids)[0])


def test_a_node_can_be_taken_from_a_graph_that_cannot(tmp_path):
    reader = EXPORTS["tagger"][0]
    path, _ = exported(tmp_path, reader, lambda torch, y, state: y[:, -1], dynamo=False)
    with pytest.raises(ValueError, match=r"(?s)Gemm node .* selection.*node="):
        rt.from_onnx(path)
    assert repr(rt.from_onnx(path, node=1)) == "LSTM(8, 4, bidirectional=True)"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (recurrent("LSTM", constants={"P": normal(1, 3 * HIDDEN)}), "'reader' has peepholes"),
        (recurrent("LSTM", clip=1.0), "clip=1"),
        (recurrent("LSTM", input_forget=1), "input_forget"),
        (recurrent("GRU", activations=["HardSigmoid", "Tanh"]), "hardsigmoid"),
        (recurrent("GRU", constants={"h": normal(1, BATCH, HIDDEN)}), "initial_h"),
        (recurrent("GRU", constants={"lengths": np.int32([3, 5])}), "constant sequence_lens"),
        (recurrent("GRU", {"W": normal(1, 12, 3)}, {"W": None}), "W computed from the input"),
        (graph([make_node("Tanh", ["X"], ["Z"])], {"X": X}, ["Z"], {}), "no RNN, LSTM or GRU"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
@pytest.mark.parametrize("node", [None, 0])
def test_a_node_that_cannot_be_represented_is_refused_by_name(model, message, node):
    with pytest.raises(ValueError, match=message):
        rt.from_onnx(model, node)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (then(make_node("Erf", ["S"], ["Z"])), "Erf node"),
        (then(make_node("Add", ["S", "S"], ["Z"])), "two branches"),
        (then(make_node("Add", ["S", "b"], ["Z"]), b=normal(HIDDEN)), "Add node"),
        (then(make_node("Softmax", ["S"], ["Z"], axis=0)), "Softmax node"),
        (then(make_node("Cast", ["S"], ["Z"], to=onnx.TensorProto.INT64)), "Cast node"),
        (then(make_node("Transpose", ["S"], ["Z"], perm=[1, 0, 2])), "rearrangement"),
        (then(make_node("Gather", ["S", "i"], ["Z"]), i=0), "selection"),
        (then(make_node("Gather", ["S", "i"], ["Z"]), i=6), "Gather node"),
        (then(make_node("Gather", ["S", "i"], ["Z"]), i=-1, direction="reverse"), "selection"),
        (recurrent("LSTM", outputs=["Y_c"]), "selection"),
        (recurrent("RNN", after=[make_node("Relu", ["Y"], ["Z"])], outputs=["Y", "Z"]), "several"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_graph_that_is_not_a_row_of_our_layers_is_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        rt.from_onnx(model)


def test_a_wrong_file_or_node_is_named(tmp_path):
    (tmp_path / "model.onnx").write_bytes(recurrent("RNN").SerializeToString()[:150])
    with pytest.raises(ValueError, match=r"model\.onnx is not an ONNX model"):
        rt.from_onnx(tmp_path / "model.onnx")
    with pytest.raises(ValueError, match=r"\[0, 'reader'\]"):
        rt.from_onnx(recurrent("RNN"), node="lstm")


def test_layer_norm():
    node = make_node("LayerNormalization", ["S", "gain", "bias"], ["Z"], epsilon=0.1)
    model = then(node, gain=normal(HIDDEN), bias=normal(HIDDEN, seed=1))
    assert_close(rt.from_onnx(model)(X), run(model, X=X)[0])
