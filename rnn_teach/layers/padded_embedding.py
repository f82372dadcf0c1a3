"""An embedding in which the padding token's vector never trains, as with PyTorch's padding_idx."""

from __future__ import annotations

from typing import Self

from rnn_teach.autodiff.fields import fixed
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, xp
from rnn_teach.layers.tokens import Embedding
from rnn_teach.tensor import as_tensor, zeros
from rnn_teach.tensor.random import Seed


class PaddedEmbedding(Embedding):
    """`padding_id` gives the fixed vector `padding`, and its row of `weight` is not used."""

    def __init__(
        self, vocabulary_size: int, embedding_size: int, padding_id: int = 0, *, seed: Seed = None
    ) -> None:
        super().__init__(vocabulary_size, embedding_size, seed=seed)
        if padding_id not in range(vocabulary_size):
            raise ValueError(f"padding_id must be one of the token ids, but got {padding_id}.")
        self.padding_id = int(padding_id)
        self.padding = fixed(zeros(embedding_size))

    @classmethod
    def from_table(cls, weight: Tensor, padding_id: int) -> Self:
        """One that gives every row of `weight` as it is."""
        layer = cls(len(weight), weight.shape[1], padding_id).astype(weight.dtype)
        return layer.replace(weight=weight, padding=weight[padding_id].copy())

    def __call__(self, ids: Tensor) -> Tensor:
        return PaddedEmbedding.value_with_pullback(self, ids)[0]

    def value_with_pullback(self, ids: Tensor) -> tuple[Tensor, Pullback]:
        rows, rows_pullback = Embedding.value_with_pullback(self, ids)
        is_padding = (as_tensor(ids) == self.padding_id)[..., None]
        y = xp.where(is_padding, self.padding, rows)
        return y, lambda d_y: rows_pullback(xp.where(is_padding, 0, d_y))
