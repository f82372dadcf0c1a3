"""One ONNX RNN, LSTM or GRU node as a layer."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach.converters import assembly
from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.gates import CellWeights, make_cell
from rnn_teach.recurrent.reversed import ReversedRecurrentLayer

RECURRENT = ("RNN", "LSTM", "GRU")
INPUTS = ("X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P")
_ACTIVATIONS = {"RNN": ["tanh"], "LSTM": ["sigmoid", "tanh", "tanh"], "GRU": ["sigmoid", "tanh"]}


def name_of(node: Any) -> str:
    return f"The {node.op_type} node {node.name or next(filter(None, node.output))!r}"


def attributes_of(node: Any) -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    return {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}


def layer_from_node(node: Any, constants: dict[str, np.ndarray], batch_first: bool) -> Any:
    """`constants` has those of the node's `INPUTS` that the file decides, by those names."""
    kind, options, owner = node.op_type, attributes_of(node), name_of(node)
    for name in ("clip", "input_forget"):
        if options.get(name):
            raise Unsupported(owner, f"{name}={options[name]}")
    if np.any(constants.get("P", 0)):
        raise Unsupported(owner, "peepholes (P)")
    for name in ("initial_h", "initial_c"):
        if np.any(constants.get(name, 0)):
            raise Unsupported(owner, f"an {name} of its own that is not zero")
    direction = options.get("direction", b"forward").decode()

    cells, usual = [], _ACTIVATIONS[kind]
    activations = [name.decode().lower() for name in options.get("activations", [])] or 2 * usual
    for number in range(2 if direction == "bidirectional" else 1):
        own = activations[number * len(usual) : (number + 1) * len(usual)]
        if own != usual and (kind, own) != ("RNN", ["relu"]):
            raise Unsupported(owner, f"the activations {own}")
        kernels = (assembly.as_floats(constants[name][number]).T for name in "WR")
        biases: Any = (None, None)
        if "B" in constants:
            biases = np.split(assembly.as_floats(constants["B"][number]), 2)
        weights = CellWeights(*kernels, *biases)
        resets_first = not options.get("linear_before_reset")
        cells.append(
            make_cell(kind, weights, "ONNX", nonlinearity=own[0], resets_first=resets_first)
        )
    if direction == "reverse":
        return assembly.laid_out(ReversedRecurrentLayer(*cells), batch_first)
    return assembly.recurrent_layer(cells, batch_first)
