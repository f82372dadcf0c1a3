"""Layers from PyTorch's state dicts, and state dicts from layers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import xp
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.tokens import Embedding
from rnn_teach.recurrent import merge
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.stacked import GRU, LSTM, RNN
from rnn_teach.storage.pytorch_cells import CELL_TYPES, cell_from_torch, cell_to_torch
from rnn_teach.storage.pytorch_states import from_torch_tensor, to_torch_tensor

Weights = dict[str, np.ndarray]

_FIRST_WEIGHT = re.compile(r"(^|\.)weight_ih(_l0)?$")


def from_torch(
    state_dict: Any, prefix: str | None = None, *, kind: type | None = None, **options: Any
) -> Any:
    """The layer with the weights of a PyTorch `RNN`, `LSTM` or `GRU`, or of one of their cells.

    From a larger model's state dict, `prefix` picks a module, such as "encoder.lstm"; without it,
    the only recurrent one is picked. A `Linear` gives a `Dense`. With no bias, it looks just like
    an `Embedding`, so `kind` must be `rt.Dense` or `rt.Embedding`.

    A state dict does not record `batch_first`, `dropout` or a plain RNN's `nonlinearity`. Give them
    as options, or pass the module itself in place of its state dict.
    """
    module = None if isinstance(state_dict, Mapping) else state_dict
    if module is not None and not hasattr(module, "state_dict"):
        raise TypeError(f"Expected a PyTorch module or its state dict, but got {module!r:.80}.")
    prefix, weights = _pick(state_dict if module is None else module.state_dict(), prefix)
    if module is not None:
        module = module.get_submodule(prefix)
        options = _options_of(module) | options
        kind = kind or {"Linear": Dense, "Embedding": Embedding}.get(type(module).__name__)
    if "weight" in weights:
        return _table_from_torch(weights, kind, **options)
    if any(name.startswith("weight_hr") for name in weights):
        raise ValueError(
            "This LSTM has a proj_size, which rnn_teach cannot represent. Train it without one."
        )
    if "weight_ih" in weights:
        layer = cell_from_torch(weights, "", **options)
    else:
        layer = _stack_from_torch(weights, **options)
    _refuse_leftovers(weights)
    if kind not in (None, type(layer)):
        raise ValueError(f"These are the weights of {type(layer).__name__}, not of {kind}.")
    return layer


def to_torch(layer: Any, prefix: str = "") -> dict[str, Any]:
    """A state dict for the matching PyTorch module's `load_state_dict`.

    It holds PyTorch's tensors, or NumPy arrays where PyTorch is not installed.
    """
    prefix = prefix.rstrip(".") + "." if prefix else ""
    return {prefix + name: to_torch_tensor(array) for name, array in _weights_of(layer).items()}


def _pick(state_dict: Mapping[str, Any], prefix: str | None) -> tuple[str, Weights]:
    """One module's name, and its weights by their own names."""
    modules = list(dict.fromkeys(str(name).rpartition(".")[0] for name in state_dict))
    if prefix is None:
        recurrent = [n.rpartition(".")[0] for n in state_dict if _FIRST_WEIGHT.search(str(n))]
        if len(candidates := recurrent or modules) != 1:
            raise ValueError(f"Pick one module with prefix=. The state dict has {modules}.")
        (prefix,) = candidates
    if (prefix := prefix.rstrip(".")) not in modules:
        raise ValueError(f"There are no weights with the prefix {prefix!r}, only with {modules}.")
    parts = ((*str(name).rpartition("."), value) for name, value in state_dict.items())
    mine = {name: value for owner, _, name, value in parts if owner == prefix}
    if not mine.keys() & {"weight", "weight_ih", "weight_ih_l0"}:
        raise ValueError(
            f"Expected weights such as weight_ih_l0, but found {list(mine)}. If this is a "
            "checkpoint, pass the entry that holds the model's state dict."
        )
    return prefix, {name: from_torch_tensor(value) for name, value in mine.items()}


def _options_of(module: Any) -> dict[str, Any]:
    names = ("batch_first", "dropout", "nonlinearity")
    options = {name: getattr(module, name) for name in names if hasattr(module, name)}
    if getattr(module, "num_layers", None) == 1:
        del options["dropout"]  # there too it does nothing
    return options


def _stack_from_torch(weights: Weights, nonlinearity: str | None = None, **options: Any) -> Any:
    directions = ("", "_reverse") if any(name.endswith("_reverse") for name in weights) else ("",)
    depth = sum(bool(re.fullmatch(r"weight_ih_l\d+", name)) for name in weights)
    cells = [
        [cell_from_torch(weights, f"_l{i}{direction}", nonlinearity) for direction in directions]
        for i in range(depth)
    ]
    first, is_bidirectional = cells[0][0], len(directions) == 2
    kind = next(kind for kind in (RNN, LSTM, GRU) if kind.cell_type is type(first))
    options |= {"nonlinearity": nonlinearity} if kind is RNN else {}
    options |= {"bias": "bias_ih" in cell_to_torch(first), "bidirectional": is_bidirectional}
    template = kind(first.input_size, first.hidden_size, depth, **options)
    wrap: Any = BidirectionalRecurrentLayer if is_bidirectional else RecurrentLayer
    layers = tuple(wrap(*pair) for pair in cells)
    tree.matching_leaves(layers, template.layers, f"The weights of a {depth}-layer {kind.__name__}")
    return template.replace(layers=layers)


def _table_from_torch(weights: Weights, kind: type | None) -> Dense | Embedding:
    weight, bias = weights.pop("weight"), weights.pop("bias", None)
    _refuse_leftovers(weights)
    if weight.ndim != 2:
        raise ValueError(f"A weight shaped {weight.shape} is not a Linear's or an Embedding's.")
    if kind is Embedding and bias is None:
        return Embedding(*weight.shape).replace(weight=weight)
    if kind is Dense or (kind is None and bias is not None):
        dense = Dense(*weight.T.shape, bias=bias is not None)
        return dense.replace(weight=weight.T.copy(), bias=bias)
    raise ValueError(
        "Say which layer this is: kind=rt.Dense for a Linear, or kind=rt.Embedding, which has no "
        "bias."
    )


def _refuse_leftovers(weights: Weights) -> None:
    if weights:
        raise ValueError(f"rnn_teach has no place for {list(weights)}, so would compute otherwise.")


def _weights_of(layer: Any) -> dict[str, Any]:
    """Exact types only: a subclass may compute something that PyTorch's module would not."""
    kind = type(layer)
    if kind in CELL_TYPES.values():
        return cell_to_torch(layer)
    if kind is Embedding:
        return {"weight": layer.weight}
    if kind is Dense:
        bias = {} if layer.bias is None else {"bias": layer.bias}
        return {"weight": xp.transpose(layer.weight)} | bias
    return {
        f"{name}_l{i}{direction}": array
        for i, level in enumerate(layer.layers if kind in (RNN, LSTM, GRU) else [layer])
        for direction, cell in _cells_of(level).items()
        for name, array in cell_to_torch(cell).items()
    }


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
