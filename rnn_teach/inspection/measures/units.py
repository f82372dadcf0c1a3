"""What a model's units respond to, and what surprises it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rnn_teach.tensor.checks import checked_ids
from rnn_teach.tensor.probabilities import refuse_softmax


class UnitRanking(NamedTuple):
    units: np.ndarray
    """Every unit, the most strongly correlated first, whichever the sign."""
    correlations: np.ndarray
    """Indexed by unit. It is 0 for a unit that never changes, or is somewhere not finite."""


def rank_units(values: Any, labels: Any) -> UnitRanking:
    """Order units by Pearson's correlation with a property of the input.

    `values` is a tap of a trace, (time, batch, units), or one sequence of it. `labels` has a number
    or a truth value for each step, as those of `rt.data.text_properties` do. Among many units some
    correlate with a short text by chance, so rank on a long one and confirm on another.

    >>> rank_units([[0.1, 9], [0.3, 2], [0.2, 9], [0.1, 1]], [False, True, False, True]).units
    array([1, 0])
    """
    values, labels = np.asarray(values, np.float64), np.asarray(labels, np.float64)
    if (
        values.ndim < 2
        or labels.shape[:1] != values.shape[:1]
        or labels.size != values[..., 0].size
    ):
        raise ValueError(
            f"The values are shaped {values.shape}, so there must be a label for each of "
            f"{values.shape[:-1]}, but the labels are shaped {labels.shape}."
        )
    if not np.isfinite(labels).all():
        raise ValueError("Some labels are NaN or infinite. Leave those steps out of both arrays.")
    if not labels.size or np.ptp(labels) == 0:
        raise ValueError(
            "Every step has the same label, so no unit can correlate with it. "
            "Use a text in which the property comes and goes."
        )
    correlations = _standardised(labels.reshape(-1, 1))[:, 0] @ _standardised(
        values.reshape(labels.size, -1)
    )
    correlations = correlations.clip(-1, 1)
    return UnitRanking(np.argsort(-np.abs(correlations), kind="stable"), correlations)


def _standardised(columns: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and length 1, or all zeros if it cannot be given them."""
    with np.errstate(all="ignore"):
        shares = (columns - columns[0]) / np.ptp(columns, axis=0)  # so no square overflows
        centred = shares - shares.mean(axis=0)
        return np.nan_to_num(centred / np.linalg.norm(centred, axis=0))


def surprise(logits: Any, targets: Any) -> np.ndarray:
    """−log₂ of the probability that `logits` gave each target: 1 bit for an even chance.

    >>> surprise([[0.0, 0.0, 0.0, 0.0]], [2]).round(3).tolist()
    [2.0]
    """
    logits = np.asarray(logits, np.float64)
    refuse_softmax(logits, "surprise")
    advice = "Each is the index of one of the logits."
    targets = np.asarray(checked_ids(targets, logits.shape[-1], "Targets", advice))
    if targets.shape != logits.shape[:-1]:
        raise ValueError(f"The targets must be shaped {logits.shape[:-1]}, not {targets.shape}.")
    chosen = np.take_along_axis(logits, targets[..., None], axis=-1)[..., 0]
    return (np.logaddexp.reduce(logits, axis=-1) - chosen) / np.log(2)
