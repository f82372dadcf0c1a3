"""A cell's weights in each framework's layout. They differ mainly in the order of the gates."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rnn_teach.cells import BasicRNNCell, GRUCell, LSTMCell
from rnn_teach.cells.reset_first_gru import ResetFirstGRUCell

GATE_ORDERS: dict[str, dict[str, tuple[str, ...]]] = {
    "LSTM": {
        "rnn_teach": ("input", "candidate", "forget", "output"),
        "PyTorch": ("input", "forget", "candidate", "output"),
        "Keras": ("input", "forget", "candidate", "output"),
        "ONNX": ("input", "output", "forget", "candidate"),
    },
    "GRU": {
        "rnn_teach": ("update", "reset", "candidate"),
        "PyTorch": ("reset", "update", "candidate"),
        "Keras": ("update", "reset", "candidate"),
        "ONNX": ("update", "reset", "candidate"),
    },
    "RNN": dict.fromkeys(["rnn_teach", "PyTorch", "Keras", "ONNX"], ("hidden",)),
}
CELL_KINDS: dict[type, str] = {BasicRNNCell: "RNN", LSTMCell: "LSTM", GRUCell: "GRU"}
_GRU_PREFIXES = ("update", "reset", "output")  # of a GRUCell's fields, in our order


class CellWeights(NamedTuple):
    """Each array has the gates side by side on its last axis. A bias may be None."""

    kernel: Any
    recurrent_kernel: Any
    bias: Any
    recurrent_bias: Any


def make_cell(
    kind: str,
    weights: CellWeights,
    framework: str,
    *,
    nonlinearity: str | None = None,
    resets_first: bool = False,
) -> Any:
    """Our "RNN", "LSTM" or "GRU" cell, from weights in a framework's order of gates."""
    weights = _reordered(weights, GATE_ORDERS[kind][framework], GATE_ORDERS[kind]["rnn_teach"])
    sizes, has_bias = (len(weights.kernel), len(weights.recurrent_kernel)), weights.bias is not None
    if kind == "GRU" and not resets_first:
        # The reset gate scales one of the candidate's biases, so both are kept.
        fields = {
            f"{gate}_{field}": part.copy()
            for field, fused in weights._asdict().items()
            if fused is not None
            for gate, part in zip(_GRU_PREFIXES, np.split(fused, 3, axis=-1), strict=True)
        }
        return GRUCell(*sizes, bias=has_bias).replace(**fields)
    weight, bias = np.concatenate([weights.kernel, weights.recurrent_kernel]), weights.bias
    if weights.recurrent_bias is not None:
        bias = bias + weights.recurrent_bias
    if kind == "LSTM":
        return LSTMCell(*sizes, bias=has_bias).replace(fused_weight=weight, fused_bias=bias)
    if kind == "GRU":
        return ResetFirstGRUCell(*sizes, bias=has_bias).replace(weight=weight, bias=bias)
    return BasicRNNCell(*sizes, str(nonlinearity), bias=has_bias).replace(weight=weight, bias=bias)


def weights_of(cell: Any, framework: str) -> CellWeights:
    """The inverse of `make_cell`. Where we have one bias, the recurrent one is zero."""
    if type(cell) not in CELL_KINDS:
        raise TypeError(f"{framework} has no cell like {type(cell).__name__}.")
    kind = CELL_KINDS[type(cell)]
    if kind == "GRU":
        parts = [
            [getattr(cell, f"{g}_{name}") for g in _GRU_PREFIXES] for name in CellWeights._fields
        ]
        arrays = [None if gates[0] is None else np.concatenate(gates, axis=-1) for gates in parts]
    else:
        prefix = "fused_" if kind == "LSTM" else ""
        weight, bias = getattr(cell, f"{prefix}weight"), getattr(cell, f"{prefix}bias")
        arrays = [*np.split(np.asarray(weight), [cell.input_size]), bias]
        arrays.append(None if bias is None else np.zeros_like(bias))
    orders = GATE_ORDERS[kind]
    return _reordered(CellWeights(*arrays), orders["rnn_teach"], orders[framework])


def _reordered(weights: CellWeights, old: tuple[str, ...], new: tuple[str, ...]) -> CellWeights:
    def reorder(fused: Any) -> np.ndarray:
        gates = dict(zip(old, np.split(np.asarray(fused), len(old), axis=-1), strict=True))
        return np.ascontiguousarray(np.concatenate([gates[gate] for gate in new], axis=-1))

    return CellWeights(*(None if fused is None else reorder(fused) for fused in weights))
