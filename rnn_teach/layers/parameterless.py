"""Layers with no parameters that change a shape or apply a function."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor
from rnn_teach.tensor import as_tensor, sigmoid
from rnn_teach.tensor.checks import check_sizes


def _reshaped_with_pullback(layer: Layer, x: Tensor, y: Tensor) -> tuple[Tensor, Pullback]:
    shape = as_tensor(x).shape

    def pullback(d_y: Tensor) -> tuple[Layer, Tensor]:
        return layer.gradient(), None if d_y is None else d_y.reshape(shape)

    return y, pullback


class Flatten(Layer):
    """Keeps the first `keep` axes and makes the rest one. For sequences, `keep=2`."""

    def __init__(self, keep: int = 1) -> None:
        check_sizes(smallest=0, keep=keep)
        self.keep = keep

    def __call__(self, x: Tensor) -> Tensor:
        x = as_tensor(x)
        if x.ndim < self.keep:
            raise ValueError(f"Flatten keeps {self.keep} leading axes, but got shape {x.shape}.")
        return x.reshape((*x.shape[: self.keep], math.prod(x.shape[self.keep :])))

    def value_with_pullback(self, x: Tensor) -> tuple[Tensor, Pullback]:
        return _reshaped_with_pullback(self, x, Flatten.__call__(self, x))


class Reshape(Layer):
    """Gives the whole input, batch and all, a new shape. One size may be −1, for what is left."""

    def __init__(self, shape: Any) -> None:
        self.new_shape = tuple(as_tensor(shape).reshape(-1).tolist())
        for size in self.new_shape:
            check_sizes(smallest=-1, shape=size)
        if self.new_shape.count(-1) > 1:
            raise ValueError(f"Only one size can be -1, but got {self.new_shape}.")

    def __call__(self, x: Tensor) -> Tensor:
        x = as_tensor(x)
        try:
            return x.reshape(self.new_shape)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Reshape cannot make {self.new_shape} from the {x.size} scalars of {x.shape}.\n"
                "The shape includes the batch axis; write -1 for a size that varies."
            ) from error

    def value_with_pullback(self, x: Tensor) -> tuple[Tensor, Pullback]:
        return _reshaped_with_pullback(self, x, Reshape.__call__(self, x))


class Function(Layer):
    """Any function written in `xp`, as a layer. The backend works out its pullback."""

    def __init__(self, body: Callable[[Any], Any]) -> None:
        if not callable(body):
            raise TypeError(f"Function needs a function, such as rt.relu, but got {body!r}.")
        self.body = body

    def __call__(self, x: Any) -> Any:
        return self.body(x)

    def _ends_in_sigmoid(self) -> bool:
        return self.body is sigmoid
