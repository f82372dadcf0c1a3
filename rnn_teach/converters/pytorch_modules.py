"""A live PyTorch module as a layer. Unlike a state dict, it shows all that decides its outputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrize, prune
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from rnn_teach.autodiff.fields import fixed
from rnn_teach.converters import assembly
from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.pytorch_states import from_torch_tensor
from rnn_teach.converters.pytorch_weights import NAMES, layer_from_weights
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.padded_embedding import PaddedEmbedding
from rnn_teach.layers.parameterless import Flatten
from rnn_teach.layers.sequential import Sequential

_HARMLESS = {"reset_parameters", "extra_repr", "flatten_parameters"}  # for a subclass to override


def layer_from_module(model: nn.Module, path: str, **options: Any) -> Any:
    modules = dict(model.named_modules(remove_duplicate=False))
    if path not in modules:
        raise ValueError(f"There is no module with the prefix {path!r}, only {list(modules)[1:]}.")
    layer = _convert(modules[path], path, **options)
    _refuse_ties(modules[path], path)
    return layer


def _convert(module: Any, path: str, **options: Any) -> Any:
    kind = parametrize.type_before_parametrizations(module)
    owner = f"{kind.__name__} {path!r}" if path else f"This {kind.__name__}"
    parent = next((base for base in kind.__mro__ if base in _CONVERTERS), None)
    if parent is None:
        parts = [f"{path}.{name}".lstrip(".") for name, _ in module.named_children()]
        advice = f"Convert each of its parts {parts} with prefix=, and join them as it does."
        raise Unsupported(owner, "a computation", advice * bool(parts))
    changed = assembly.changed_methods(kind, parent, _HARMLESS)
    if changed := changed + ["forward"] * ("forward" in vars(module)):
        advice = "For its weights alone, pass its state_dict()."
        raise Unsupported(owner, f"its own {' and '.join(changed)}", advice)
    _refuse_hooks(module, owner)
    if parent is nn.Sequential:
        if options:
            raise TypeError(f"{list(options)} can be given for one module, not for a Sequential.")
        children = ((f"{path}.{name}".lstrip("."), part) for name, part in module._modules.items())
        return Sequential(*(_convert(part, name) for name, part in children))
    return _frozen_as(module, _CONVERTERS[parent](module, owner, **options), owner)


def _stack(module: Any, owner: str, **options: Any) -> Any:
    own = {"batch_first": module.batch_first}
    if module.num_layers > 1:  # with one layer, PyTorch's dropout does nothing
        own["dropout"] = module.dropout
    if module.mode.startswith("RNN_"):
        own["nonlinearity"] = module.mode.removeprefix("RNN_").lower()
    return layer_from_weights(_weights(module, *module._flat_weights_names), **own | options)


def _cell(module: Any, owner: str, **options: Any) -> Any:
    own: Any = {"nonlinearity": module.nonlinearity} if isinstance(module, nn.RNNCell) else {}
    return layer_from_weights(_weights(module, *NAMES), **own | options)


def _linear(module: Any, owner: str) -> Any:
    return layer_from_weights(_weights(module, "weight", "bias"), Dense)


def _embedding(module: Any, owner: str) -> Any:
    if module.scale_grad_by_freq:
        raise Unsupported(owner, "scale_grad_by_freq", "Turn it off: the outputs stay the same.")
    # With max_norm, looking a row up shortens it. So look every row up, in a copy.
    table = torch.from_numpy(_weights(module, "weight")["weight"])
    every_id = torch.arange(len(table))
    weight = nn.functional.embedding(
        every_id, table, None, module.max_norm, module.norm_type
    ).numpy()
    if module.padding_idx is None:
        return assembly.embedding(weight)
    return PaddedEmbedding.from_table(weight, module.padding_idx)


def _layer_norm(module: Any, owner: str) -> Any:
    if len(shape := module.normalized_shape) != 1:
        raise Unsupported(owner, f"a normalized_shape of several axes, {shape}")
    weights = _weights(module, "weight", "bias")
    return assembly.layer_norm(shape[0], weights.get("weight"), weights.get("bias"), module.eps)


def _flatten(module: Any, owner: str) -> Flatten:
    if module.end_dim != -1 or module.start_dim < 0:
        raise Unsupported(owner, f"start_dim={module.start_dim} and end_dim={module.end_dim}")
    return Flatten(module.start_dim)


def _softmax(module: Any, owner: str) -> Any:
    if module.dim is None:
        raise Unsupported(owner, "dim=None", "Give it dim=-1.")
    name = "log_softmax" if isinstance(module, nn.LogSoftmax) else "softmax"
    return assembly.activation(name, module.dim)


_CONVERTERS: dict[type, Callable[..., Any]] = {
    nn.Sequential: _convert,
    **dict.fromkeys([nn.RNN, nn.LSTM, nn.GRU], _stack),
    **dict.fromkeys([nn.RNNCell, nn.LSTMCell, nn.GRUCell], _cell),
    **dict.fromkeys([nn.Softmax, nn.LogSoftmax], _softmax),
    nn.Linear: _linear,
    nn.Embedding: _embedding,
    nn.LayerNorm: _layer_norm,
    nn.Flatten: _flatten,
    nn.Dropout: lambda module, owner: Dropout(module.p),
    nn.Identity: lambda module, owner: Sequential(),
    nn.ReLU: lambda module, owner: assembly.activation("relu"),
    nn.Tanh: lambda module, owner: assembly.activation("tanh"),
    nn.Sigmoid: lambda module, owner: assembly.activation("sigmoid"),
}


def _weights(module: Any, *names: str) -> dict[str, Any]:
    """The weights that the next call in evaluation mode would use, however they are computed."""
    modes = {part: part.training for part in module.modules()}
    module.eval()  # in training mode, reading a spectrally normalized weight changes it
    try:
        with torch.no_grad():
            found = {name: getattr(module, name) for name in names}
            for hook in module._forward_pre_hooks.values():
                found |= _computed_by(hook, module)
    finally:
        for part, mode in modes.items():
            part.training = mode
    return {name: from_torch_tensor(x) for name, x in found.items() if x is not None}


def _computed_by(hook: Any, module: Any) -> dict[str, Any]:
    """These hooks set a weight at each call, so the attribute is stale after a training step."""
    if isinstance(hook, WeightNorm):
        return {hook.name: hook.compute_weight(module)}
    if isinstance(hook, SpectralNorm):
        return {hook.name: hook.compute_weight(module, do_power_iteration=False)}
    return {hook._tensor_name: hook.apply_mask(module)}


def _refuse_hooks(module: Any, owner: str) -> None:
    known, everywhere = (WeightNorm, SpectralNorm, prune.BasePruningMethod), nn.modules.module
    hooks = [
        *(hook for hook in module._forward_pre_hooks.values() if not isinstance(hook, known)),
        *module._forward_hooks.values(),
        *everywhere._global_forward_pre_hooks.values(),
        *everywhere._global_forward_hooks.values(),
    ]
    if hooks:
        name = getattr(hooks[0], "__name__", type(hooks[0]).__name__)
        advice = "A hook can change the outputs. If this one only watches, remove it first."
        raise Unsupported(owner, f"the forward hook {name}", advice)


def _frozen_as(module: Any, layer: Any, owner: str) -> Any:
    parameters = dict(module.named_parameters())
    frozen = [name for name, parameter in parameters.items() if not parameter.requires_grad]
    if frozen and len(frozen) == len(parameters):
        return fixed(layer)
    if not isinstance(module, nn.GRU | nn.GRUCell):  # our one bias is the sum, which still trains
        frozen = [name for name in frozen if not name.startswith("bias_hh")]
    if frozen:
        advice = "Call requires_grad_() on it, to train all of them or none."
        raise Unsupported(owner, f"only some weights frozen, {frozen}", advice)
    return layer


def _refuse_ties(module: nn.Module, path: str) -> None:
    first_names: dict[int, str] = {}
    for name, parameter in module.named_parameters(path, remove_duplicate=False):
        first = first_names.setdefault(parameter.data_ptr(), name)
        if first != name and parameter.requires_grad:
            advice = "For copies that train separately, convert each module with prefix=."
            raise Unsupported("This model", f"tied weights, {first} and {name}", advice)
