"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

from __future__ import annotations

from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor, xp
from rnn_teach.tensor import as_tensor, ones, to_matrix, zeros
from rnn_teach.tensor.checks import check_sizes


class LayerNorm(Layer):
    """Gives each vector on the last axis a mean of 0 and a variance of 1, then a gain and a bias.

    Every step of every sequence is normalized by itself, so it acts alike in and after training.
    """

    gain: Tensor
    bias: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        normalized, _ = self._normalized(x)
        return self.gain * normalized + self.bias

    def value_with_pullback(self, x: Tensor) -> tuple[Tensor, Pullback]:
        normalized, deviation = self._normalized(x)

        def pullback(d_y: Tensor) -> tuple[LayerNorm, Tensor]:
            # Every vector used the same gain and bias, so their gradients add.
            d_gain = to_matrix(d_y * normalized).sum(axis=0)
            d_bias = to_matrix(d_y).sum(axis=0)
            d_normalized = d_y * self.gain
            # Shifting or stretching a whole vector changes nothing, so those two parts of the
            # gradient are taken out.
            shift = d_normalized.mean(axis=-1, keepdims=True)
            stretch = (d_normalized * normalized).mean(axis=-1, keepdims=True)
            d_x = (d_normalized - shift - stretch * normalized) / deviation
            return self.gradient(gain=d_gain, bias=d_bias), d_x

        return self.gain * normalized + self.bias, pullback

    def _normalized(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = as_tensor(x, self.gain.dtype)
        if x.shape[-1:] != self.gain.shape:
            raise ValueError(
                f"LayerNorm expects inputs shaped (..., {len(self.gain)}), but got {x.shape}.\n"
                "Its size must be the output size of the layer before it."
            )
        centred = x - xp.mean(x, axis=-1, keepdims=True)
        deviation = xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + self.epsilon)
        return centred / deviation, deviation

    def __init__(self, size: int, epsilon: float = 1e-5) -> None:
        check_sizes(size=size)
        self.gain, self.bias, self.epsilon = ones(size), zeros(size), float(epsilon)

    def check_settings(self) -> None:
        if not self.epsilon > 0:
            raise ValueError(f"epsilon must be above 0, but got {self.epsilon}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.gain)})"
