"""Attention: each query takes a weighted average of a memory, with weights that it chooses."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.tensor import as_tensor, glorot_uniform, softmax, to_matrix
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.padding import checked_lengths, hold, length_mask, spoiled_unless
from rnn_teach.tensor.random import Seed


class Attended(NamedTuple):
    context: Tensor
    """(steps, batch, memory_size): what each query read."""
    weights: Tensor
    """(steps, batch, time): where it looked. Each row adds up to 1, and padding gets 0."""


class Attention(Layer):
    """weights = softmax over time of (query @ weight) · memory / √memory_size.

    `queries` is (steps, batch, query_size) and `memory` is (time, batch, memory_size). `lengths`
    gives each memory's real steps. This is Luong's (2015) "general" score, scaled.

    >>> import rnn_teach as rt
    >>> context, weights = rt.Attention(3, 4)(rt.ones((5, 1, 3)), rt.ones((3, 1, 4)), lengths=[2])
    >>> context.shape, weights[0, 0].tolist()
    ((5, 1, 4), [0.5, 0.5, 0.0])
    """

    def __init__(self, query_size: int, memory_size: int, *, seed: Seed = None) -> None:
        check_sizes(query_size=query_size, memory_size=memory_size)
        self.weight = glorot_uniform((query_size, memory_size), seed)

    def __call__(self, queries: Tensor, memory: Tensor, lengths: Any = None) -> Attended:
        return self._attend(queries, memory, lengths)[0]

    def value_with_pullback(
        self, queries: Tensor, memory: Tensor, lengths: Any = None
    ) -> tuple[Attended, Pullback]:
        """The pullback takes `(d_context, d_weights)` to `(d_layer, d_queries, d_memory)`."""
        return self._attend(queries, memory, lengths)

    def _attend(self, queries: Tensor, memory: Tensor, lengths: Any) -> tuple[Attended, Pullback]:
        queries, memory, lengths = self._checked(queries, memory, lengths)
        active = length_mask(lengths, len(memory))
        scale = memory.shape[2] ** -0.5
        # With the batch axis first, `@` makes one matrix product for each sequence.
        asked, stored = _swapped((queries @ self.weight * scale, hold(active, memory)))
        scores = xp.where(active.T[:, None], asked @ stored.swapaxes(1, 2), -np.inf)
        weights = softmax(scores)
        is_valid = xp.all((lengths > 0) & (lengths <= len(memory)))
        result = spoiled_unless(is_valid, _swapped(Attended(weights @ stored, weights)))

        def pullback(d_result: Attended) -> tuple[Attention, Tensor, Tensor]:
            d_context, d_weights = _swapped(d_result)
            d_weights = d_weights + d_context @ stored.swapaxes(1, 2)
            # Raising one score takes weight from all the others, so only beating the average pays.
            d_scores = weights * (d_weights - xp.sum(weights * d_weights, axis=2, keepdims=True))
            # The memory was used twice, averaged and scored, so two gradients add. The first is
            # the short path: it reaches any step of the memory through a single weight.
            d_stored = weights.swapaxes(1, 2) @ d_context + d_scores.swapaxes(1, 2) @ asked
            d_projected, d_memory = _swapped((d_scores @ stored * scale, d_stored))
            d_weight = to_matrix(queries).T @ to_matrix(d_projected)
            return self.gradient(weight=d_weight), d_projected @ self.weight.T, d_memory

        return result, pullback

    def _checked(self, queries: Any, memory: Any, lengths: Any) -> tuple[Tensor, Tensor, Tensor]:
        queries, memory = as_tensor(queries, self.dtype), as_tensor(memory, self.dtype)
        query_size, memory_size = self.weight.shape
        batch = memory.shape[1:2]
        if (queries.shape[1:], memory.shape[2:]) != ((*batch, query_size), (memory_size,)):
            raise ValueError(
                f"Attention expects queries shaped (steps, batch, {query_size}) and memory shaped "
                f"(time, batch, {memory_size}), but got {queries.shape} and {memory.shape}.\n"
                "Its sizes are the decoder's and the encoder's output sizes: for a bidirectional "
                "encoder, twice the hidden size."
            )
        lengths = np.full(batch, len(memory)) if lengths is None else lengths
        lengths = checked_lengths(lengths, *memory.shape[:2])
        if (known := backend.concrete(lengths)) is not None and not known.all():
            raise ValueError("An empty sequence has nothing to attend to. Leave it out.")
        return queries, memory, lengths

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.weight)}, {self.weight.shape[1]})"


def _swapped(arrays: Any) -> Any:
    """From time first to batch first, or back."""
    return tree.map(lambda x: xp.swapaxes(x, 0, 1), arrays)
