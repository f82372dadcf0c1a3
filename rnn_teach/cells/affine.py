"""A weight and a bias that belong together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rnn_teach.backend import Tensor, backend
from rnn_teach.tensor import to_matrix


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor | None = None

    def __call__(self, x: Tensor) -> Tensor:
        return x @ self.weight if self.bias is None else x @ self.weight + self.bias

    def gradient(self, x: Tensor, d_y: Tensor) -> Affine:
        """Every step and every example used the same weights, so their gradients add up."""
        d_rows = to_matrix(d_y)
        d_weight = backend.product(to_matrix(x).T, d_rows)
        return Affine(d_weight, None if self.bias is None else sum_of_rows(d_rows))


def sum_of_rows(matrix: Tensor) -> Tensor:
    """`matrix.sum(axis=0)`, which NumPy works out several times faster as a product with ones."""
    return np.ones(len(matrix), matrix.dtype) @ matrix
