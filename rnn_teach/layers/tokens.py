"""Layers that turn token ids into vectors. Ids are not continuous, so they have no gradient."""

from __future__ import annotations

from typing import NamedTuple

from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor, backend
from rnn_teach.tensor import one_hot, random_normal, to_matrix
from rnn_teach.tensor.checks import check_sizes, checked_ids
from rnn_teach.tensor.random import Seed


class OneHotIds(NamedTuple):
    """Token ids that stand in for their one-hot vectors. Times a matrix, each just picks a row."""

    ids: Tensor


def checked_tokens(layer: Layer, ids: Tensor, count: int) -> Tensor:
    advice = f"Encode text with rt.Vocabulary, and give {type(layer).__name__} its size."
    return checked_ids(ids, count, "Token ids", advice)


class OneHot(Layer):
    """From ids shaped (...) to (..., depth): zeros, with a one at each id."""

    def __init__(self, depth: int) -> None:
        check_sizes(depth=depth)
        self.depth = int(depth)

    def __call__(self, ids: Tensor) -> Tensor:
        return one_hot(checked_tokens(self, ids, self.depth), self.depth)

    def value_with_pullback(self, ids: Tensor) -> tuple[Tensor, Pullback]:
        return OneHot.__call__(self, ids), lambda d_y: (self.gradient(), None)


class Embedding(Layer):
    """From ids shaped (...) to (..., embedding_size): a learned row of `weight` for each token."""

    def __init__(self, vocabulary_size: int, embedding_size: int, *, seed: Seed = None) -> None:
        check_sizes(vocabulary_size=vocabulary_size, embedding_size=embedding_size)
        self.weight = random_normal((vocabulary_size, embedding_size), seed=seed)

    def __call__(self, ids: Tensor) -> Tensor:
        return backend.rows(self.weight, checked_tokens(self, ids, len(self.weight)))

    def value_with_pullback(self, ids: Tensor) -> tuple[Tensor, Pullback]:
        ids = checked_tokens(self, ids, len(self.weight))
        y = backend.rows(self.weight, ids)

        def pullback(d_y: Tensor) -> tuple[Embedding, None]:
            # A token that came up several times used its row several times, so gradients add.
            d_rows = to_matrix(d_y)
            d_weight = backend.sum_by_id(d_rows, ids.reshape(-1), len(self.weight))
            return self.gradient(weight=d_weight), None

        return y, pullback
