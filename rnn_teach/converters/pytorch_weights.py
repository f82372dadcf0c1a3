"""One PyTorch module's weights, by their names in its state dict, as a layer and back."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from rnn_teach.converters import assembly
from rnn_teach.converters.assembly import STACKS, Unsupported
from rnn_teach.converters.gates import CELL_KINDS, CellWeights, make_cell, weights_of
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.padded_embedding import PaddedEmbedding
from rnn_teach.layers.tokens import Embedding
from rnn_teach.recurrent import merge
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer

Weights = dict[str, np.ndarray]

NAMES = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")  # in the order of CellWeights
_KINDS = {1: "RNN", 3: "GRU", 4: "LSTM"}  # by number of gates


def layer_from_weights(weights: Weights, kind: type | None = None, **options: Any) -> Any:
    """Every weight must find a place."""
    weights = dict(weights)
    if any(name.startswith("weight_hr") for name in weights):
        raise Unsupported("This LSTM", "a proj_size", "Train it without one.")
    if "weight" in weights:
        layer = _table(weights, kind, **options)
    elif "weight_ih" in weights:
        layer = _cell(weights, "", **options)
    else:
        layer = _stack(weights, **options)
    if weights:
        raise Unsupported("This state dict", f"the entries {list(weights)}")
    return layer


def _stack(weights: Weights, nonlinearity: str | None = None, **options: Any) -> Any:
    directions = ("", "_reverse") if any(name.endswith("_reverse") for name in weights) else ("",)
    depth = sum(bool(re.fullmatch(r"weight_ih_l\d+", name)) for name in weights)
    levels = [
        [_cell(weights, f"_l{i}{direction}", nonlinearity) for direction in directions]
        for i in range(depth)
    ]
    return assembly.stack(levels, **options)


def _cell(weights: Weights, suffix: str, nonlinearity: str | None = None) -> Any:
    """The cell whose weights' names end in `suffix`. They are taken out of `weights`."""
    arrays = [weights.pop(name + suffix, None) for name in NAMES]
    shapes = [getattr(array, "shape", None) for array in arrays]
    match shapes:
        case [(rows, _), (same_rows, hidden), *biases] if (
            rows == same_rows
            and hidden
            and rows / hidden in _KINDS
            and biases in ([None, None], [(rows,), (rows,)])
        ):
            kind = _KINDS[rows // hidden]
        case _:
            found = ", ".join(f"{n}{suffix}: {s}" for n, s in zip(NAMES, shapes, strict=True))
            raise ValueError(f"These are not the shapes of an RNN, LSTM or GRU: {found}.")
    if kind == "RNN" and nonlinearity is None:
        raise ValueError(
            "A plain RNN's state dict does not say which nonlinearity it had. Pass "
            'nonlinearity="tanh", which is PyTorch\'s default, or nonlinearity="relu".'
        )
    if kind != "RNN" and nonlinearity is not None:
        raise ValueError(f"These are the weights of {kind}, which takes no nonlinearity.")
    transposed = CellWeights(*(None if array is None else array.T for array in arrays))
    return make_cell(kind, transposed, "PyTorch", nonlinearity=nonlinearity)


def _table(weights: Weights, kind: type | None) -> Dense | Embedding:
    weight, bias = weights.pop("weight"), weights.pop("bias", None)
    if weight.ndim != 2:
        raise ValueError(f"A weight shaped {weight.shape} is not a Linear's or an Embedding's.")
    if kind is Embedding and bias is None:
        return assembly.embedding(weight)
    if kind is Dense or (kind is None and bias is not None):
        return assembly.dense(weight.T, bias)
    raise ValueError(
        "Say which layer this is: kind=rt.Dense for a Linear, or kind=rt.Embedding, which has no "
        "bias."
    )


def weights_from_layer(layer: Any) -> dict[str, Any]:
    """Exact types only: a subclass may compute something that PyTorch's module would not."""
    kind = type(layer)
    if kind in CELL_KINDS:
        return _cell_weights(layer)
    if kind is Embedding:
        return {"weight": layer.weight}
    if kind is PaddedEmbedding:
        return {"weight": layer(np.arange(len(layer.weight)))}
    if kind is Dense:
        return {"weight": layer.weight.T} | ({} if layer.bias is None else {"bias": layer.bias})
    return {
        f"{name}_l{i}{direction}": array
        for i, level in enumerate(layer.layers if kind in STACKS.values() else [layer])
        for direction, cell in _cells_of(level).items()
        for name, array in _cell_weights(cell).items()
    }


def _cell_weights(cell: Any) -> Weights:
    pairs = zip(NAMES, weights_of(cell, "PyTorch"), strict=True)
    return {name: array.T for name, array in pairs if array is not None}


def _cells_of(layer: Any) -> dict[str, Any]:
    if type(layer) is RecurrentLayer:
        return {"": layer.cell}
    if type(layer) is not BidirectionalRecurrentLayer:
        raise TypeError(
            f"PyTorch has no module like {type(layer).__name__}. to_torch takes an RNN, LSTM or "
            "GRU, one of their cells, a Dense or an Embedding; convert a model layer by layer."
        )
    if layer.merge not in ("concatenate", merge.concatenate):
        raise ValueError(f"PyTorch can only concatenate, but this merge is {layer.merge!r}.")
    return {"": _cells_of(layer.forward)[""], "_reverse": _cells_of(layer.backward)[""]}
