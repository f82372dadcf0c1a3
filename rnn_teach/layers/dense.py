"""The dense layer."""

from __future__ import annotations

from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.affine import sum_of_rows
from rnn_teach.tensor import as_tensor, from_matrix, glorot_uniform, to_matrix, zeros
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class Dense(Layer):
    """y = x @ weight + bias, from (..., input_size) to (..., output_size)."""

    weight: Tensor
    bias: Tensor | None

    def __call__(self, x: Tensor) -> Tensor:
        x = self._checked(x)
        # Every step of every sequence is treated alike, so each is one row of a matrix.
        y = to_matrix(x) @ self.weight
        return from_matrix(y if self.bias is None else y + self.bias, x.shape)

    def value_with_pullback(self, x: Tensor) -> tuple[Tensor, Pullback]:
        x = self._checked(x)

        def pullback(d_y: Tensor) -> tuple[Dense, Tensor]:
            rows, d_rows = to_matrix(x), to_matrix(d_y)
            # Each factor of a product gets the product's gradient times the other's transpose.
            d_weight = rows.T @ d_rows
            d_x = from_matrix(d_rows @ self.weight.T, x.shape)
            # Every row used the whole bias, so their gradients add.
            d_bias = sum_of_rows(d_rows)
            return self.gradient(weight=d_weight, bias=d_bias), d_x

        return Dense.__call__(self, x), pullback

    # The rest makes the parameters, and checks the input.

    def __init__(
        self, input_size: int, output_size: int, *, bias: bool = True, seed: Seed = None
    ) -> None:
        check_sizes(input_size=input_size, output_size=output_size)
        self.weight = glorot_uniform((input_size, output_size), seed)
        self.bias = zeros(output_size) if bias else None

    def _checked(self, x: Tensor) -> Tensor:
        x = as_tensor(x, self.weight.dtype)
        if x.shape[-1:] != self.weight.shape[:1]:
            raise ValueError(
                f"Dense expects inputs shaped (..., {len(self.weight)}), but got {x.shape}.\n"
                "Its input_size must be the output size of the layer before it: after a "
                "bidirectional layer that concatenates, twice the hidden size."
            )
        return x

    def __repr__(self) -> str:
        no_bias = ", bias=False" if self.bias is None else ""
        return f"{type(self).__name__}({len(self.weight)}, {self.weight.shape[1]}{no_bias})"
