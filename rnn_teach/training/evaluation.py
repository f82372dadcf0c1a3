"""The mean of a loss over many batches, the same however the data is split among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.value import time_axis
from rnn_teach.backend import backend, context
from rnn_teach.training.batches import checked_batch
from rnn_teach.training.means import Tally, tally

Loss = Callable[..., Any]


def evaluate(model: Any, loss: Loss, batches: Iterable[Any]) -> float:
    """`loss(model, *batch)` as if all the batches were one, with dropout and noise off.

    The library's losses, `rt.accuracy` and `rt.masked_mean` report how many positions they
    averaged. For a loss that uses none of them, a batch counts for its number of real targets.
    """
    return evaluator(loss, False, batches)(model)


def evaluate_truncated(model: Any, loss: Loss, chunks: Iterable[Any]) -> float:
    """Like `evaluate`, for a loss that carries a state from chunk to chunk."""
    return evaluator(loss, True, chunks)(model)


class _Measured(NamedTuple):
    loss: float
    means: list[float]
    counts: list[float]


def evaluator(loss: Loss, has_state: bool, batches: Iterable[Any]) -> Callable[[Any], float]:
    kept = [None if batch is None else checked_batch(batch) for batch in batches]
    real = [batch for batch in kept if batch is not None]
    if not real:
        raise ValueError("There were no batches to evaluate on.")

    def measure(model: Any, overall_means: Any = None) -> list[_Measured]:
        found, state = [], None
        for batch in kept:
            if batch is None:
                state = None
                continue
            arguments = (loss, has_state, model, state, batch, overall_means)
            with context.drawing_from(None):
                numbers, state = backend.jit(_on_one_batch)(*arguments)
            found.append(_Measured(*tree.map(float, numbers)))
        return found

    def mean_loss(model: Any) -> float:
        losses, means, counts = zip(*measure(model), strict=True)
        if not means[0] or len(set(map(len, means))) > 1:
            return _average(losses, [_targets_in(batch, time_axis(model)) for batch in real])
        if len(real) > 1 and [[loss] for loss in losses] != list(means):
            # The loss goes on to add its means up, or take a root. Give it the overall ones. One
            # mean may depend on another, as a variance does, so repeat until none changes.
            for _ in means[0]:
                columns = zip(np.transpose(means), np.transpose(counts), strict=True)
                earlier, overall = means, [_average(*column) for column in columns]
                losses, means, counts = zip(*measure(model, overall), strict=True)
                if means == earlier:
                    break
        return _average(losses, [count[0] for count in counts])

    return mean_loss


def _on_one_batch(
    loss: Loss, has_state: bool, model: Any, state: Any, batch: Any, overall_means: Any
) -> tuple[Any, Any]:
    with context.setting(tally, seen := Tally(overall_means)):
        batch = checked_batch(batch)  # The loss may write into it.
        value, state = loss(model, state, *batch) if has_state else (loss(model, *batch), None)
    if np.ndim(value):
        raise ValueError(f"The loss must be one number, but is {tree.outline(value)}.")
    return (value, seen.means, seen.counts), state


def _average(values: Any, weights: Any) -> float:
    """A batch with nothing to count has no say, even if its mean is 0 / 0."""
    values, weights = np.asarray(values), np.asarray(weights, float)
    return float(
        np.average(values[weights > 0], weights=weights[weights > 0]) if weights.any() else 0
    )


def _targets_in(batch: tuple[Any, ...], axis: int) -> float:
    """For (inputs, targets), with perhaps lengths, a mask or weights after them."""
    arrays = [np.asarray(leaf) for leaf in tree.leaves(batch) if backend.is_array(leaf)]
    if len(arrays) < 2:
        return arrays[0].size if arrays else 1
    inputs, targets, *others = arrays
    for other in others if targets.ndim > 1 else ():
        if other.shape == targets.shape[:2] and other.dtype.kind in "bf" and other.min() >= 0:
            return other.sum(dtype=float)
        is_by_step = targets.shape[:2] == inputs.shape[:2]
        if is_by_step and other.shape == (inputs.shape[1 - axis],) and other.dtype.kind in "iu":
            return other.sum(dtype=float)
    return targets.size
