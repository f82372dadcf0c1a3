"""Nonlinearities that neither overflow nor lose their gradient on large inputs."""

from __future__ import annotations

from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.tensor.probabilities import latest_sigmoid

_is_inside_layer = context.inside_layer.get


def sigmoid(x: Tensor) -> Tensor:
    """1 / (1 + exp(−x)). Its derivative is y (1 − y), where y is its value."""
    y = backend.sigmoid(x)
    if not _is_inside_layer():
        latest_sigmoid.set(y)
    return y


def tanh(x: Tensor) -> Tensor:
    """Its derivative is 1 − y², where y is its value."""
    return backend.xp.tanh(x)


def relu(x: Tensor) -> Tensor:
    """max(x, 0). Its derivative at the corner is taken as 0, and NaN stays NaN."""
    return xp.where(x <= 0, 0, x)


def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    # Adding a constant to every logit changes nothing, so make the largest 0 and exp is safe.
    shifted = logits - xp.max(logits, axis=axis, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


def softmax(logits: Tensor, axis: int = -1) -> Tensor:
    return xp.exp(log_softmax(logits, axis))
