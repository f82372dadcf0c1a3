"""`from_onnx`: a whole ONNX model that is a row of layers, or one recurrent node of any."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.onnx_nodes import (
    INPUTS,
    RECURRENT,
    attributes_of,
    layer_from_node,
    name_of,
)
from rnn_teach.layers.sequential import Sequential


def from_onnx(model: Any, node: str | int | None = None) -> Any:
    """An ONNX file or `ModelProto` as our model, which takes the graph's first input.

    Where the graph takes `sequence_lens` or an initial state, pass them to `run`. `node` picks one
    RNN, LSTM or GRU node alone, by its name or by its number among those nodes.
    """
    model = _opened(model)
    nodes = [one for one in model.graph.node if one.op_type in RECURRENT]
    if not nodes:
        raise ValueError(
            "This graph has no RNN, LSTM or GRU node. Some exporters write a loop or every step "
            "instead. Convert the original with rt.from_torch or rt.from_keras."
        )
    if node is not None:
        return _one_node(model, nodes, node)

    from rnn_teach.converters.onnx_tracing import ONE_NODE, Tracer

    # Twice, because "step 6" is the last step of one input only.
    layers, again = (Tracer(model, sizes).layers() for sizes in [(7, 3), (4, 5)])
    if layers != again:
        raise Unsupported("This graph", "weights that depend on the input's size", ONE_NODE)
    return layers[0] if len(layers) == 1 else Sequential(*layers)


def _opened(model: Any) -> Any:
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError as error:
        raise ImportError("from_onnx needs the onnx package: pip install onnx") from error
    if isinstance(model, str | os.PathLike):
        try:
            return onnx.load(os.path.expanduser(model))  # noqa: PTH111
        except DecodeError as error:
            raise ValueError(f"{model} is not an ONNX model, or is cut short.") from error
    if not isinstance(model, onnx.ModelProto):
        raise TypeError(f"Expected an ONNX file's path or a ModelProto, but got {model!r:.80}.")
    return model


def _one_node(model: Any, nodes: list[Any], wanted: str | int) -> Any:
    from rnn_teach.converters.onnx_values import constant_value, stored_state

    choices = dict(enumerate(nodes)) | {node.name: node for node in nodes if node.name}
    if wanted not in choices:
        raise ValueError(f"There is no recurrent node {wanted!r}. Choose from {list(choices)}.")
    node = choices[wanted]
    constants: dict[str, np.ndarray] = {}
    for role, name in zip(INPUTS, node.input, strict=False):
        find = stored_state if role.startswith("initial_") else constant_value
        if name and (value := find(model, name)) is not None:
            constants[role] = value
        elif name and role in ("W", "R", "B", "P"):
            raise Unsupported(name_of(node), f"its {role} computed from the input")
    if "sequence_lens" in constants:
        raise Unsupported(name_of(node), "constant sequence_lens")
    return layer_from_node(node, constants, bool(attributes_of(node).get("layout")))
