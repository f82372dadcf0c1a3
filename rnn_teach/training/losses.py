"""Losses. Each is a mean over the positions that `mask` keeps; the others are never read."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.pullbacks import attach_pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.tensor import as_tensor, from_matrix, sigmoid, to_matrix
from rnn_teach.tensor.checks import checked_ids
from rnn_teach.tensor.padding import hold
from rnn_teach.tensor.probabilities import refuse_sigmoid, refuse_softmax
from rnn_teach.training.means import (
    checked_mask,
    count_kept,
    counted,
    masked_mean,
    share_of,
    wide_floats,
)


def softmax_cross_entropy(logits: Tensor, labels: Any, mask: Any = None) -> Tensor:
    """The mean of −log(the probability given to the right class), in nats.

    `logits` is (..., classes); `labels`, integers, and `mask` are (...).
    """
    logits, labels, mask = _with_labels(logits, labels, mask)
    refuse_softmax(logits, "softmax_cross_entropy")
    return counted(_cross_entropy(logits, labels, mask), count_kept(mask, labels.shape))


def _cross_entropy_with_pullback(
    logits: Tensor, labels: Tensor, mask: Tensor | None
) -> tuple[Tensor, Pullback]:
    scores, classes = to_matrix(hold(mask, logits)), logits.shape[-1]
    shares = share_of(count_kept(mask, labels.shape), logits.dtype)
    shares = shares if mask is None else (shares * mask).reshape(-1)
    labels = labels.reshape(-1)
    # Adding a constant to a row changes nothing, so make its largest score 0 and exp is safe.
    shifted = scores - backend.row_max(scores)
    weights = xp.exp(shifted)
    totals = weights @ np.ones(classes, weights.dtype)
    losses = xp.log(totals) - backend.pick(shifted, labels)

    def pullback(d_loss: Tensor) -> tuple[Tensor]:
        d_losses = d_loss * shares
        # Each row's gradient is its probabilities, minus one at the right class.
        d_scores = backend.subtract_at(weights * (d_losses / totals)[:, None], labels, d_losses)
        return (from_matrix(d_scores, logits.shape),)

    return (losses * shares).sum(), pullback


def _cross_entropy_alone(logits: Tensor, labels: Tensor, mask: Tensor | None) -> Tensor:
    return _cross_entropy_with_pullback(logits, labels, mask)[0]


_cross_entropy = attach_pullback(_cross_entropy_alone, _cross_entropy_with_pullback)


def accuracy(logits: Tensor, labels: Any, mask: Any = None) -> Tensor:
    """The share of positions whose largest logit is the right class. It has no gradient."""
    logits, labels, mask = _with_labels(logits, labels, mask)
    return masked_mean((xp.argmax(logits, -1) == labels) & ~xp.any(xp.isnan(logits), -1), mask)


def binary_cross_entropy(logits: Tensor, targets: Any, mask: Any = None) -> Tensor:
    """Cross-entropy for yes-or-no targets from 0 to 1. It applies the sigmoid itself."""
    logits = wide_floats(logits)
    refuse_sigmoid(logits, "binary_cross_entropy")
    logits, targets, mask = _matched(logits, targets, mask)
    known, is_outside = backend.concrete(targets), (targets < 0) | (targets > 1)
    if known is None:
        backend.require(~is_outside)
        targets = targets + xp.where(is_outside, np.nan, xp.zeros_like(targets))
    elif is_outside.any():
        raise ValueError(
            f"Targets must be from 0 to 1, but go from {known.min()} to {known.max()}."
        )
    return masked_mean(_softplus(logits) - targets * logits, mask)


_softplus = attach_pullback(
    lambda x: xp.logaddexp(0, x), lambda x: (xp.logaddexp(0, x), lambda d: (d * sigmoid(x),))
)


def mean_squared_error(predictions: Tensor, targets: Any, mask: Any = None) -> Tensor:
    """The mean of (prediction − target)². `mask` may leave off trailing axes."""
    predictions, targets, mask = _matched(predictions, targets, mask)
    errors = predictions - targets
    return masked_mean(errors * errors, mask)


def _with_labels(logits: Any, labels: Any, mask: Any) -> tuple[Tensor, Tensor, Tensor | None]:
    logits, labels = wide_floats(logits), as_tensor(labels)
    if logits.ndim == 0 or labels.shape != logits.shape[:-1]:
        raise ValueError(
            f"For logits shaped {logits.shape}, labels must be shaped {logits.shape[:-1]}, but got "
            f"{labels.shape}.\nGive one integer for each prediction, not a one-hot vector."
        )
    mask = checked_mask(mask, labels.shape)
    if mask is not None and mask.ndim < labels.ndim:
        mask = hold(mask, np.ones(labels.shape, bool))
    advice = "The last layer needs one output for each class. To skip padding, pass a mask."
    return logits, checked_ids(hold(mask, labels), logits.shape[-1], "Labels", advice), mask


def _matched(predictions: Any, targets: Any, mask: Any) -> tuple[Tensor, Tensor, Tensor | None]:
    predictions = wide_floats(predictions)
    targets = as_tensor(targets, predictions.dtype)
    if targets.shape != predictions.shape:
        raise ValueError(
            f"The predictions are shaped {predictions.shape}, but the targets {targets.shape}.\n"
            "Broadcasting would compare the wrong pairs, so reshape one to match the other."
        )
    mask = checked_mask(mask, targets.shape)
    return hold(mask, predictions), hold(mask, targets), mask
