"""Beam search: write several outputs at once, and at each step keep only the likeliest."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import Tensor, backend
from rnn_teach.cells.cell import State
from rnn_teach.data.batching import pad
from rnn_teach.recurrent.encoder_decoder import EncoderDecoder
from rnn_teach.tensor import log_softmax, to_host
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.probabilities import refuse_softmax

Step = Callable[[np.ndarray, State], tuple[Tensor, State]]


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    """What has been written, with the end token if it got that far."""
    log_probability: float


class Search(NamedTuple):
    beams: list[list[Hypothesis]]
    """The hypotheses kept after each step, likeliest first."""

    @property
    def best(self) -> Hypothesis:
        return self.beams[-1][0]


def beam_search(
    step: Step, state: State, *, start: int, end: int, width: int = 3, max_steps: int = 50
) -> Search:
    """Search for the likeliest output. A `width` of 1 is greedy decoding.

    `step(tokens, state)` takes a batch of `width` token ids and returns (logits, next state).
    `state` is for a batch of one, and `start` is the first token read. A hypothesis that has
    written `end` stays in the beam, unchanged, until better ones push it out. The search stops
    when all have ended, or after `max_steps`.
    """
    check_sizes(width=width, max_steps=max_steps)
    beams, beam = [], [Hypothesis((), 0.0)]
    parents, tokens = np.zeros(1, int), np.array([start])
    for _ in range(max_steps):
        # Each hypothesis goes on from its parent's state. A beam that is not full is filled with
        # repeats, so that the batch keeps one shape.
        state = tree.map(itemgetter(np.resize(parents, width)), tree.map(to_host, state))
        logits, state = step(np.resize(tokens, width), state)
        scores = _log_probabilities(logits)[: len(beam)]

        has_ended = np.array([one.tokens[-1:] == (end,) for one in beam])
        scores[has_ended] = np.where(np.arange(scores.shape[1]) == end, 0, -np.inf)
        scores += [[one.log_probability] for one in beam]
        best = np.argsort(-scores, axis=None, kind="stable")[:width]
        parents, tokens = np.unravel_index(best[scores.flat[best] > -np.inf], scores.shape)
        beam = [
            beam[i] if has_ended[i] else Hypothesis((*beam[i].tokens, token), scores.item(i, token))
            for i, token in zip(parents.tolist(), tokens.tolist(), strict=True)
        ]
        beams.append(beam)
        if (tokens == end).all():
            break
    return Search(beams)


def _log_probabilities(logits: Tensor) -> np.ndarray:
    refuse_softmax(np.asarray(logits), "beam_search")
    scores = np.array(log_softmax(logits), np.float64)
    if np.isnan(scores).any():
        raise ValueError("The model's outputs are NaN, so there is no likeliest one.")
    return scores


def translate(model: EncoderDecoder, source: Any, width: int = 3, max_steps: int = 50) -> Search:
    """Beam search for the output that `model` finds likeliest, given one sequence of ids."""
    check_sizes(width=width)
    sources, lengths = padded_source(model, source)
    memory, state = backend.call_compiled(_read, model, sources, lengths)
    memory, lengths = np.repeat(to_host(memory), width, axis=1), np.repeat(lengths, width)
    return beam_search(
        lambda tokens, state: backend.call_compiled(_write, model, tokens, state, memory, lengths),
        state,
        start=model.end,
        end=model.end,
        width=width,
        max_steps=max_steps,
    )


def padded_source(model: EncoderDecoder, source: Any) -> tuple[np.ndarray, np.ndarray]:
    """One source as a batch, and its length. JAX compiles each shape, so there are few of them."""
    if not isinstance(model, EncoderDecoder):
        raise TypeError(f"Expected an rt.EncoderDecoder, but got {type(model).__name__}.")
    source = np.asarray(source)
    if source.ndim != 1 or not source.size:
        raise ValueError(
            f"The source must be one sequence of at least one id, but is shaped {source.shape}.\n"
            "Use vocabulary.encode(text), or from a batch, sources[: lengths[0], 0]."
        )
    return pad([source], -(-len(source) // 32) * 32)


def _read(model: EncoderDecoder, sources: Tensor, lengths: Tensor) -> tuple[Tensor, State]:
    memory, final = model.encoder.run(sources, None, lengths)
    return memory, model.first_state(final)


def _write(model: EncoderDecoder, tokens: Tensor, *reading: Any) -> tuple[Tensor, State]:
    logits, _, state = model.decode(tokens[None], *reading)
    return logits[0], state
