"""Our layers from cells and arrays: the steps that every converter shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rnn_teach import tensor, tree
from rnn_teach.autodiff.fields import fixed
from rnn_teach.converters.gates import CELL_KINDS
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.norm import LayerNorm
from rnn_teach.layers.parameterless import Function
from rnn_teach.layers.tokens import Embedding
from rnn_teach.recurrent.batch_first import BatchFirst
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.standard import GRU, LSTM, RNN

ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "relu": tensor.relu,
    "tanh": tensor.tanh,
    "sigmoid": tensor.sigmoid,
    "softmax": tensor.softmax,
    "log_softmax": tensor.log_softmax,
}
STACKS: dict[str, Any] = {"RNN": RNN, "LSTM": LSTM, "GRU": GRU}


class Unsupported(ValueError):
    """Something in another framework's model that we cannot represent."""

    def __init__(self, owner: str, feature: str, advice: str = "") -> None:
        super().__init__(owner, feature, advice)

    def __str__(self) -> str:
        owner, feature, advice = self.args
        return f"{owner} has {feature}, which rnn_teach cannot represent.\n{advice}".strip()


def as_floats(array: Any) -> np.ndarray:
    """A copy, so that training on elsewhere cannot change it. Half precision becomes float32."""
    array = np.asarray(array)
    return np.array(array, np.float64 if array.dtype == np.float64 else np.float32, order="C")


def dense(weight: np.ndarray, bias: np.ndarray | None) -> Dense:
    """`weight` is (inputs, outputs)."""
    return Dense(*weight.shape, bias=bias is not None).replace(weight=weight.copy(), bias=bias)


def embedding(weight: np.ndarray) -> Embedding:
    return Embedding(*weight.shape).replace(weight=weight)


def layer_norm(size: int, gain: Any, bias: Any, epsilon: float) -> LayerNorm:
    """A gain or a bias that the original lacks is fixed at one or zero."""
    layer = LayerNorm(size, epsilon=epsilon)
    return layer.replace(
        gain=fixed(layer.gain) if gain is None else gain,
        bias=fixed(np.zeros_like(layer.gain if gain is None else gain)) if bias is None else bias,
    )


def activation(name: str, axis: int = -1) -> Function:
    return Function(ACTIVATIONS[name] if axis == -1 else partial(ACTIVATIONS[name], axis=axis))


def stack(levels: Sequence[Sequence[Any]], **options: Any) -> Any:
    """An `RNN`, `LSTM` or `GRU`. Each level has one cell, or a forward and a backward cell."""
    first, is_bidirectional = levels[0][0], len(levels[0]) == 2
    kind = CELL_KINDS[type(first)]
    options |= {"nonlinearity": first.nonlinearity} if kind == "RNN" else {}
    has_bias = any(path.endswith("bias") for path in tree.paths(first))
    options |= {"bias": has_bias, "bidirectional": is_bidirectional}
    template = STACKS[kind](first.input_size, first.hidden_size, len(levels), **options)
    wrap: Any = BidirectionalRecurrentLayer if is_bidirectional else RecurrentLayer
    layers = tuple(wrap(*cells) for cells in levels)
    tree.matching_leaves(layers, template.layers, f"The weights of a {len(levels)}-layer {kind}")
    return template.replace(layers=layers)


def recurrent_layer(cells: Sequence[Any], batch_first: bool, merge: str = "concatenate") -> Any:
    """One cell, or a forward and a backward cell, as the most familiar layer that can hold them."""
    first, last = cells[0], cells[-1]
    are_alike = type(first) is type(last) and tree.equal(*map(tree.zeros_like, (first, last)))
    if type(first) in CELL_KINDS and are_alike and merge == "concatenate":
        return stack([cells], batch_first=batch_first)
    if len(cells) == 1:
        return laid_out(RecurrentLayer(first), batch_first)
    return laid_out(BidirectionalRecurrentLayer(first, last, merge), batch_first)


def laid_out(layer: Any, batch_first: bool) -> Any:
    return BatchFirst(layer) if batch_first else layer


def changed_methods(subclass: type, parent: type, harmless: set[str]) -> list[str]:
    """What `subclass` overrides, apart from methods that have no part in computing an output."""
    return [
        name
        for kind in subclass.__mro__
        if kind not in parent.__mro__
        for name, member in vars(kind).items()
        if (callable(member) or isinstance(member, property))
        and (hasattr(parent, name) and name not in harmless | {"__init__", "__repr__"})
    ]
