"""Losses. Each is a mean over the positions that `mask` keeps; the others are never read."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.pullbacks import attach_pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor import as_tensor, from_matrix, sigmoid, to_matrix
from rnn_teach.tensor.checks import checked_ids
from rnn_teach.tensor.padding import hold


def softmax_cross_entropy(logits: Tensor, labels: Any, mask: Any = None) -> Tensor:
    """The mean of −log(the probability given to the right class), in nats.

    `logits` is (..., classes); `labels`, integers, and `mask` are (...).
    """
    logits, labels = _as_floats(logits), as_tensor(labels)
    if logits.ndim == 0 or labels.shape != logits.shape[:-1]:
        raise ValueError(
            f"For logits shaped {logits.shape}, labels must be shaped {logits.shape[:-1]}, but got "
            f"{labels.shape}.\nGive one integer for each prediction, not a one-hot vector."
        )
    mask = _checked_mask(mask, labels.shape)
    advice = "The last layer needs one output for each class. To skip padding, pass a mask."
    labels = checked_ids(hold(mask, labels), logits.shape[-1], "Labels", advice)
    return _cross_entropy(logits, labels, mask)


def _cross_entropy_with_pullback(
    logits: Tensor, labels: Tensor, mask: Any
) -> tuple[Tensor, Pullback]:
    scores, labels, classes = to_matrix(hold(mask, logits)), labels.reshape(-1, 1), logits.shape[-1]
    shares = _shares(mask, logits.shape[:-1], logits.dtype).reshape(-1)
    # Adding a constant to a row changes nothing, so make its largest score 0 and exp is safe.
    shifted = scores - backend.row_max(scores)
    weights = xp.exp(shifted)
    totals = weights @ np.ones(classes, weights.dtype)
    # A label past the end, which only compiled code lets through, picks NaN.
    losses = xp.log(totals) - xp.take_along_axis(shifted, labels, axis=1)[:, 0]

    def pullback(d_loss: Tensor) -> tuple[Tensor]:
        # For each row: the probabilities, minus one at the right class.
        d_scores = weights / totals[:, None] - (labels == np.arange(classes))
        return (from_matrix(d_scores * (d_loss * shares)[:, None], logits.shape),)

    return xp.sum(losses * shares), pullback


_cross_entropy = attach_pullback(
    lambda *arguments: _cross_entropy_with_pullback(*arguments)[0], _cross_entropy_with_pullback
)


def binary_cross_entropy(logits: Tensor, targets: Any, mask: Any = None) -> Tensor:
    """Cross-entropy for yes-or-no targets from 0 to 1. It applies the sigmoid itself."""
    logits, targets, mask = _matched(logits, targets, mask)
    known = backend.concrete(targets)
    if known is not None and ((known < 0) | (known > 1)).any():
        raise ValueError(
            f"Targets must be from 0 to 1, but go from {known.min()} to {known.max()}."
        )
    targets = targets + xp.where((targets < 0) | (targets > 1), np.nan, xp.zeros_like(targets))
    return _mean(_softplus(logits) - targets * logits, mask)


_softplus = attach_pullback(
    lambda x: xp.logaddexp(0, x), lambda x: (xp.logaddexp(0, x), lambda d: (d * sigmoid(x),))
)


def mean_squared_error(predictions: Tensor, targets: Any, mask: Any = None) -> Tensor:
    """The mean of (prediction − target)². `mask` may leave off trailing axes."""
    predictions, targets, mask = _matched(predictions, targets, mask)
    return _mean((predictions - targets) ** 2, mask)


def _as_floats(values: Any) -> Tensor:
    values = as_tensor(values)
    return values if is_float(values) else as_tensor(values, np.float32)


def _matched(predictions: Any, targets: Any, mask: Any) -> tuple[Tensor, Tensor, Tensor]:
    predictions = _as_floats(predictions)
    targets = as_tensor(targets, predictions.dtype)
    if targets.shape != predictions.shape:
        raise ValueError(
            f"The predictions are shaped {predictions.shape}, but the targets {targets.shape}.\n"
            "Broadcasting would compare the wrong pairs, so reshape one to match the other."
        )
    mask = _checked_mask(mask, targets.shape)
    return hold(mask, predictions), hold(mask, targets), mask


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> Tensor:
    if mask is None:
        return None
    mask = as_tensor(mask)
    known = None if mask.dtype == bool else backend.concrete(mask)
    if mask.shape != shape[: mask.ndim] or (known is not None and not np.isin(known, (0, 1)).all()):
        raise ValueError(
            f"The mask must hold only True and False, and be shaped {shape} or its leading axes, "
            f"but got {mask.dtype} shaped {mask.shape}.\n"
            "From lengths: rt.length_mask(lengths, steps)."
        )
    return mask != 0


def _mean(losses: Tensor, mask: Tensor) -> Tensor:
    return xp.sum(losses * _shares(mask, losses.shape, losses.dtype))


def _shares(mask: Tensor, shape: tuple[int, ...], dtype: Any) -> Tensor:
    """How much each position counts in the mean. If none is kept, the mean is zero."""
    if mask is None:
        return np.asarray(1 / max(math.prod(shape), 1), dtype)
    count = xp.sum(mask) * math.prod(shape[mask.ndim :])
    shares = (mask / xp.maximum(count, 1)).astype(dtype)
    return shares.reshape(mask.shape + (1,) * (len(shape) - mask.ndim))
