"""The values in an ONNX graph that the file itself decides."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.onnx_nodes import name_of


def evaluate(model: Any, node: Any, values: dict[str, Any]) -> dict[str, np.ndarray]:
    """One node's outputs by name, from its inputs by name."""
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    try:
        results: Any = ReferenceEvaluator(node, opsets=opsets).run(None, values)
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        advice = f"It fails on a small input ({error}). Export the model with fixed sizes."
        raise Unsupported(name_of(node), "a computation", advice) from error
    return dict(zip(node.output, map(np.asarray, results), strict=False))


def constant_value(model: Any, name: str) -> np.ndarray | None:
    """A value of the graph, unless it depends on an input."""
    for tensor in model.graph.initializer:
        if tensor.name == name:
            return onnx.numpy_helper.to_array(tensor)
    if (node := _source_of(model, name)) is None:
        return None
    values = {source: constant_value(model, source) for source in node.input if source}
    if any(value is None for value in values.values()):
        return None
    return evaluate(model, node, values)[name]


def stored_state(model: Any, name: str) -> np.ndarray | None:
    """An initial state that the file holds, even if it is then repeated for each sequence."""
    value, node = constant_value(model, name), _source_of(model, name)
    copying = ("Expand", "Tile", "Slice", "Split", "Identity", "Reshape", "Unsqueeze")
    if value is None and node is not None and node.op_type in copying:
        return stored_state(model, node.input[0])
    return value


def _source_of(model: Any, name: str) -> Any:
    return next((node for node in model.graph.node if name in node.output), None)
