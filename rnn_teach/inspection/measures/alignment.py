"""Where an encoder-decoder looks, and by which path its gradient gets back to the source."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.cells.cell import RNNOutput
from rnn_teach.inspection.measures.gradient_flow import norms
from rnn_teach.recurrent.encoder_decoder import EncoderDecoder
from rnn_teach.tensor import log_softmax, to_host
from rnn_teach.tensor.checks import checked_ids
from rnn_teach.training.beam_search import padded_source


class Alignment(NamedTuple):
    probabilities: np.ndarray
    """(steps,): of each target token, given the ones before it."""
    weights: np.ndarray | None
    """(steps, source time): the attention weights, or None for a model without attention."""


class PathGradients(NamedTuple):
    """Lengths of the gradient of one output step's cross-entropy, each (steps, source time).

    The gradient is by each source token's vector, one-hot or embedding. It is 0 where it
    underflows, and infinite or NaN where it overflows. The two parts add up as vectors.
    """

    total: np.ndarray
    through_state: np.ndarray
    """The part that comes back through the encoder's final state."""
    through_attention: np.ndarray
    """The part that comes back through the encoder's outputs."""


def align(model: EncoderDecoder, source: Any, target: Any) -> Alignment:
    """Where `model` looks in the ids `source` as it writes the ids `target`."""
    sources, targets, lengths = _as_batch(model, source, target)
    scores, weights = tree.map(
        to_host, backend.call_compiled(_aligned, model, sources, targets, lengths)
    )
    return Alignment(np.exp(scores[:, 0]), None if weights is None else weights[:, 0, : lengths[0]])


def path_gradients(
    model: EncoderDecoder, source: Any, target: Any, steps: Any = None
) -> PathGradients:
    """How much gradient reaches each token of `source`, from each of `target`'s `steps`.

    By default that is every step. It follows hand-written pullbacks, right or wrong.
    """
    sources, targets, lengths = _as_batch(model, source, target)
    steps = np.arange(len(targets)) if steps is None else np.reshape(steps, -1)
    steps = checked_ids(steps, len(targets), "steps", "They count the target's tokens.")
    # One copy of the pair for each step, so that a single backward pass serves them all.
    copies = [np.repeat(part, len(steps), axis=-1) for part in (sources, targets, lengths)]
    with np.errstate(all="ignore"):
        paths = backend.call_compiled(_both_paths, model, *copies, steps)
        by_state, by_attention = (to_host(path)[: lengths[0]].swapaxes(0, 1) for path in paths)
        return PathGradients(*map(norms, (by_state + by_attention, by_state, by_attention)))


def _as_batch(model: EncoderDecoder, source: Any, target: Any) -> tuple[np.ndarray, ...]:
    sources, lengths = padded_source(model, source)
    advice = "Use vocabulary.encode(text), or a hypothesis's tokens."
    target = to_host(checked_ids(target, model.target_size, "Target ids", advice))
    if target.ndim != 1 or not target.size:
        raise ValueError(
            f"The target must be one sequence, but is shaped {target.shape}.\n{advice}"
        )
    return sources, target[:, None], lengths


def _scored(
    model: EncoderDecoder, encoded: RNNOutput, targets: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor | None]:
    """Each target's log probability, and the attention weights."""
    logits, weights, _ = model.teacher_forced(encoded, targets, lengths)
    return xp.take_along_axis(log_softmax(logits), targets[..., None], axis=2)[..., 0], weights


def _aligned(model: EncoderDecoder, sources: Tensor, targets: Tensor, lengths: Tensor) -> Any:
    return _scored(model, model.encoder.run(sources, None, lengths), targets, lengths)


def _both_paths(
    model: EncoderDecoder, sources: Tensor, targets: Tensor, lengths: Tensor, steps: Tensor
) -> tuple[Tensor, Tensor]:
    lookup, reader = model.encoder[0], model.encoder[1:]
    encoded, encoder_pullback = reader.run_with_pullback(lookup(sources), None, lengths)

    def loss(encoded: RNNOutput) -> Tensor:
        scores = _scored(model, encoded, targets, lengths)[0]
        return -xp.sum(scores[steps, np.arange(len(steps))])

    d_memory, d_final = gradients.grad(loss)(encoded)
    # A pullback is linear, so each half of its argument can be sent back on its own.
    by_state = encoder_pullback(RNNOutput(None, d_final))[1]
    by_attention = encoder_pullback(RNNOutput(d_memory, None))[1]
    return by_state, by_attention
