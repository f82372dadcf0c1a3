"""Solutions to lesson 03, pullbacks. `d_y` is the gradient of the loss with respect to `y`."""

from collections.abc import Callable

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp

Parameters = dict[str, Tensor]


def estimate_gradient(f: Callable[..., float], x: np.ndarray, nudge: float) -> np.ndarray:
    """Measure the slope of f along each entry of x, by a central difference."""
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        move = np.zeros(x.shape)
        move[index] = nudge
        rise = f(x + move) - f(x - move)
        gradient[index] = rise / (2 * nudge)
    return gradient


def tanh_pullback(y: Tensor, d_y: Tensor) -> Tensor:
    """The pullback of y = tanh(x)."""
    slope = 1 - y**2
    return d_y * slope


def matmul_pullback(x: Tensor, weight: Tensor, d_y: Tensor) -> tuple[Tensor, Tensor]:
    """The pullback of y = x @ weight."""
    d_x = d_y @ weight.T
    d_weight = x.T @ d_y
    return d_x, d_weight


def broadcast_pullback(shape: tuple[int, ...], d_y: Tensor) -> Tensor:
    """Broadcasting made y from copies of an x of this shape. The copies' gradients add up."""
    added = tuple(range(d_y.ndim - len(shape)))
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    d_x = d_y.sum(axis=added)
    return d_x.sum(axis=stretched, keepdims=True)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The lesson's loss: the mean surprise at the labels."""
    return -xp.mean(rt.log_softmax(logits)[np.arange(len(labels)), labels])


def cross_entropy_pullback(logits: Tensor, labels: Tensor, d_loss: float) -> Tensor:
    """The gradient for the logits: each row's probabilities minus its one-hot label, scaled."""
    batch, classes = logits.shape
    probabilities = rt.softmax(logits, axis=1)
    one_hot = np.eye(classes)[labels]
    return d_loss * (probabilities - one_hot) / batch


def network(parameters: Parameters, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The lesson's network: two layers, a shortcut round the second, and a readout."""
    hidden = xp.tanh(x @ parameters["first"] + parameters["bias"])
    extra = xp.tanh(hidden @ parameters["second"])
    features = hidden + extra
    return hidden, extra, features, features @ parameters["readout"]


def network_with_pullback(
    parameters: Parameters, x: Tensor, labels: Tensor
) -> tuple[Tensor, Callable[[float], Parameters]]:
    """The network's loss, and a pullback that goes through its lines from last to first."""
    hidden, extra, features, logits = network(parameters, x)

    def pullback(d_loss: float) -> Parameters:
        d_logits = cross_entropy_pullback(logits, labels, d_loss)
        d_features, d_readout = matmul_pullback(features, parameters["readout"], d_logits)
        d_second_total = tanh_pullback(extra, d_features)
        through_layer, d_second = matmul_pullback(hidden, parameters["second"], d_second_total)
        # `hidden` is used twice, by the shortcut and by the second layer, so two gradients add.
        d_hidden = d_features + through_layer
        d_first_total = tanh_pullback(hidden, d_hidden)
        _, d_first = matmul_pullback(x, parameters["first"], d_first_total)
        d_bias = broadcast_pullback(parameters["bias"].shape, d_first_total)
        return {"first": d_first, "bias": d_bias, "second": d_second, "readout": d_readout}

    return cross_entropy(logits, labels), pullback
