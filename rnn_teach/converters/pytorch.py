"""`from_torch` and `to_torch`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rnn_teach.converters.pytorch_states import from_torch_tensor, to_torch_tensor
from rnn_teach.converters.pytorch_weights import Weights, layer_from_weights, weights_from_layer


def from_torch(
    state_dict: Any, prefix: str | None = None, *, kind: type | None = None, **options: Any
) -> Any:
    """A PyTorch module, a whole `nn.Sequential` of them, or one module's state dict, as our layer.

    `prefix` picks one module of a larger model, such as "encoder.lstm".

    A state dict does not record `batch_first`, `dropout` or a plain RNN's `nonlinearity`, so give
    them as options. In it a `Linear` with no bias looks just like an `Embedding`, so `kind` must be
    `rt.Dense` or `rt.Embedding`.
    """
    prefix = None if prefix is None else prefix.rstrip(".")
    if isinstance(state_dict, Mapping):
        layer = layer_from_weights(_one_modules_weights(state_dict, prefix), kind, **options)
    elif hasattr(state_dict, "named_modules"):
        from rnn_teach.converters.pytorch_modules import layer_from_module  # it imports PyTorch

        layer = layer_from_module(state_dict, prefix or "", **options)
    else:
        raise TypeError(f"Expected a PyTorch module or its state dict, but got {state_dict!r:.80}.")
    if kind is not None and not isinstance(layer, kind):
        raise ValueError(f"These are the weights of {type(layer).__name__}, not of {kind}.")
    return layer


def to_torch(layer: Any, prefix: str = "") -> dict[str, Any]:
    """A state dict for the matching PyTorch module's `load_state_dict`.

    It holds PyTorch's tensors, or NumPy arrays where PyTorch is not installed.
    """
    prefix = prefix.rstrip(".") + "." if prefix else ""
    return {prefix + name: to_torch_tensor(x) for name, x in weights_from_layer(layer).items()}


def _one_modules_weights(state_dict: Mapping[str, Any], prefix: str | None) -> Weights:
    """All that lies under `prefix`, by the names that it has there."""
    modules = list(dict.fromkeys(str(name).rpartition(".")[0] for name in state_dict))
    if prefix is None:
        if len(modules) != 1:
            raise ValueError(
                "A state dict does not say how its modules are connected. Pass the model itself, "
                f"or convert each module with prefix=. The state dict has {modules}."
            )
        (prefix,) = modules
    start = prefix + "." if prefix else ""
    mine = {
        str(n).removeprefix(start): x for n, x in state_dict.items() if str(n).startswith(start)
    }
    if not mine:
        raise ValueError(f"There are no weights with the prefix {prefix!r}, only with {modules}.")
    endings = ("_orig", "_g", "_v", "_raw")
    if computed := [n for n in mine if n.startswith("parametrizations.") or n.endswith(endings)]:
        raise ValueError(
            f"The weights are reparametrised, as {computed}, and a state dict does not say how. "
            "Pass the module itself."
        )
    if not mine.keys() & {"weight", "weight_ih", "weight_ih_l0"}:
        raise ValueError(
            f"Expected weights such as weight_ih_l0, but found {list(mine)}. If this is a "
            "checkpoint, pass the entry that holds the model's state dict."
        )
    return {name: from_torch_tensor(value) for name, value in mine.items()}
