"""`EncoderDecoder`: one network reads a sequence of tokens, and another writes one."""

from __future__ import annotations

from textwrap import indent
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.layer import Layer
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.parameterless import Function
from rnn_teach.layers.sequential import Sequential
from rnn_teach.layers.tokens import Embedding, OneHot
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.tensor import as_tensor, glorot_uniform, tanh
from rnn_teach.tensor.checks import checked_ids
from rnn_teach.tensor.random import Seed


class Decoded(NamedTuple):
    logits: Tensor
    """(steps, batch, target tokens)"""
    weights: Tensor | None
    """(steps, batch, time): the attention weights, if the model has attention."""
    state: State


class EncoderDecoder(Layer):
    """The encoder's final state starts the decoder. With `attention` it sees every output too.

    `encoder` and `decoder` are `Sequential`s that begin with `OneHot` or `Embedding`. `attention`
    is a layer from (queries, memory, lengths) to (context, weights). `end` is the id of the target
    token that ends a sequence; it is also the decoder's first input. The model adds a `bridge`
    between the two states and a `readout`. Its gradient is its parts' pullbacks, in a chain.

    >>> import rnn_teach as rt
    >>> encoder = rt.Sequential(rt.OneHot(9), rt.GRU(9, 4))
    >>> decoder = rt.Sequential(rt.OneHot(7), rt.LSTM(7, 5))
    >>> model = rt.EncoderDecoder(encoder, decoder, rt.Attention(5, 4), end=0)
    >>> model([[8], [2], [3]], [[6], [0]]).shape
    (2, 1, 7)
    """

    def __init__(
        self,
        encoder: Sequential,
        decoder: Sequential,
        attention: Layer | None = None,
        *,
        end: int,
        seed: Seed = None,
    ) -> None:
        self.encoder, self.decoder, self.attention, self.end = encoder, decoder, attention, end
        self.check_settings()
        generator, one_token = np.random.default_rng(seed), np.zeros((1, 1), int)
        (memory, final), (hidden, state) = encoder.run(one_token), decoder.run(one_token)
        summary_size, hidden_size = _side_by_side(final).shape[1], hidden.shape[2]
        # A matrix for each part of the decoder's state, so the two networks need not be alike.
        self.bridge = tuple(
            glorot_uniform((summary_size, part.size), generator) for part in _floats(state)
        )
        context_size = 0 if attention is None else self._attend(hidden, memory, None)[0].shape[2]
        self.readout = Sequential(
            Dense(hidden_size + context_size, hidden_size, seed=generator),
            Function(tanh),
            Dense(hidden_size, self.target_size, seed=generator),
        )

    def __call__(self, sources: Tensor, targets: Tensor, lengths: Any = None) -> Tensor:
        """The logits for each of `targets`, given the source and the true targets before it.

        `sources` and `targets` are (time, batch) ids, and `lengths` are the sources'.
        """
        sources, targets = _checked_pair(sources, targets)
        return self.teacher_forced(
            self.encoder.run(sources, None, lengths), targets, lengths
        ).logits

    def teacher_forced(self, encoded: RNNOutput, targets: Tensor, lengths: Any = None) -> Decoded:
        """Decode with the targets, one step late, as the decoder's inputs."""
        memory, final = encoded
        previous = xp.concatenate([xp.full_like(targets[:1], self.end), targets[:-1]])
        return self.decode(previous, self.first_state(final), memory, lengths)

    def first_state(self, final: State) -> State:
        """The decoder's first state, from the encoder's last."""
        summary = _side_by_side(final)
        parts = (tanh(summary @ weight) for weight in self.bridge)
        # Reading nothing gives the decoder's zero state, which has the form to fill in.
        blank = self.decoder.run(np.zeros((0, len(summary)), int)).state
        return tree.map(lambda x: next(parts).reshape(x.shape) if is_float(x) else x, blank)

    def decode(self, previous: Tensor, state: State, memory: Tensor, lengths: Any) -> Decoded:
        """Read the tokens `previous`, and after each give the logits for the next."""
        hidden, state = self.decoder.run(previous, state)
        if self.attention is None:
            return Decoded(self.readout(hidden), None, state)
        context, weights = self._attend(hidden, memory, lengths)
        return Decoded(self.readout(xp.concatenate([hidden, context], axis=2)), weights, state)

    def _attend(self, queries: Tensor, memory: Tensor, lengths: Any) -> tuple[Tensor, Tensor]:
        """A learner's layer can count on an array of lengths."""
        lengths = np.full(memory.shape[1], len(memory)) if lengths is None else as_tensor(lengths)
        return self.attention(queries, memory, lengths)  # type: ignore[misc]

    @property
    def source_size(self) -> int:
        return _token_count(self.encoder, "encoder")

    @property
    def target_size(self) -> int:
        return _token_count(self.decoder, "decoder")

    def check_settings(self) -> None:
        _token_count(self.encoder, "encoder")
        checked_ids(self.end, self.target_size, "end", "It is the id of a target token.")
        if not isinstance(self.attention, Layer | None):
            raise TypeError(
                "attention must be None or a layer, such as rt.Attention(decoder_size, "
                f"encoder_size), but got {self.attention!r}."
            )
        if any(isinstance(part, BidirectionalRecurrentLayer) for part in layers_in(self.decoder)):
            raise ValueError("A bidirectional decoder would read the tokens that it must predict.")
        if self.encoder.batch_first or self.decoder.batch_first:
            raise ValueError(
                "The encoder and the decoder must be time first: layer.replace(batch_first=False)."
            )

    def __repr__(self) -> str:
        parts = (self.encoder, self.decoder, self.attention)
        lines = "".join(f"{part!r},\n" for part in parts) + f"end={self.end},\n"
        return f"{type(self).__name__}(\n{indent(lines, '    ')})"


def _floats(state: State) -> list[Tensor]:
    return list(filter(is_float, tree.leaves(state)))


def _side_by_side(state: State) -> Tensor:
    """Every part of a state in one row for each sequence."""
    return xp.concatenate([part.reshape(len(part), -1) for part in _floats(state)], axis=1)


def _token_count(network: Any, role: str) -> int:
    first = network.layers[0] if isinstance(network, Sequential) and network.layers else None
    if not isinstance(first, OneHot | Embedding):
        raise TypeError(
            f"The {role} must be an rt.Sequential that begins with rt.OneHot or rt.Embedding, such "
            f"as rt.Sequential(rt.OneHot(50), rt.GRU(50, 32)), but got {network!r}."
        )
    return first.depth if isinstance(first, OneHot) else len(first.weight)


def _checked_pair(sources: Any, targets: Any) -> tuple[Tensor, Tensor]:
    sources, targets = as_tensor(sources), as_tensor(targets)
    if sources.ndim != 2 or sources.shape[1:] != targets.shape[1:] or not sources.size:
        raise ValueError(
            "Expected sources and targets as ids shaped (time, batch), with the same batch, but "
            f"got {sources.shape} and {targets.shape}.\n"
            "For one pair, add a batch axis to each: ids[:, None]."
        )
    return sources, targets
