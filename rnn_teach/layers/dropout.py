"""Dropout (Srivastava and others, 2014), which is on only in training."""

from __future__ import annotations

from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.autodiff.noise import chance, is_training
from rnn_teach.backend import Tensor, xp
from rnn_teach.tensor import as_tensor


class Dropout(Layer):
    """Zeroes a random share `rate` of its input and scales up the rest, so the mean is unchanged.

    Every call draws a new mask. Outside training, the input passes straight through.
    """

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def __call__(self, x: Tensor) -> Tensor:
        x = as_tensor(x)
        return self._dropped(x, self._mask(x))

    def value_with_pullback(self, x: Tensor) -> tuple[Tensor, Pullback]:
        x = as_tensor(x)
        mask = self._mask(x)
        # The gradient goes back through the same mask, with the same scale.
        return self._dropped(x, mask), lambda d_y: (self.gradient(), self._dropped(d_y, mask))

    def _mask(self, x: Tensor) -> Tensor | None:
        return chance(self.rate, x.shape) if self.rate and is_training() else None

    def _dropped(self, values: Tensor, mask: Tensor | None) -> Tensor:
        return values if mask is None else xp.where(mask, 0, values / float(1 - self.rate))

    def check_settings(self) -> None:
        if not 0 <= self.rate < 1:
            raise ValueError(
                f"A dropout rate is the share to drop, from 0 up to but not 1, but got {self.rate}."
            )

    def __repr__(self) -> str:
        return f"Dropout({self.rate})"
