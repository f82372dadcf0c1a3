"""The loss whose gradient a trace follows.

By default it is the loss of one step. A mean over all steps would inject fresh gradient at every
step, and so hide how it fades.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import Tensor, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.padding import at_step, hold
from rnn_teach.training.losses import mean_squared_error, softmax_cross_entropy


class NamedLoss(NamedTuple):
    name: str
    function: Callable[[Any], Tensor]
    step: int | None


def loss_of_one_step(
    outputs: Any,
    targets: Any,
    step: int,
    lengths: np.ndarray,
    input_shape: tuple[int, ...],
    time_axis: int,
) -> NamedLoss:
    """A negative step counts back from each sequence's own end."""
    first = tree.leaves(outputs)[0]
    targets = None if targets is None else as_tensor(targets)
    name = "the sum of the outputs"
    if targets is not None:
        name = "squared error" if is_float(targets) else "cross-entropy"
    if first.ndim < 3 or first.shape[:2] != input_shape[:2]:  # one output for the whole sequence
        return NamedLoss(name, lambda outputs: _loss(outputs, targets, None), None)

    longest = int(lengths.max())
    check_sizes(smallest=-longest, step=step)
    if step >= longest:
        raise ValueError(f"step must be from {-longest} to {longest - 1}, but got {step}.")
    steps = np.full_like(lengths, step) if step >= 0 else lengths + step
    exists = (steps >= 0) & (steps < lengths)

    def picked(sequences: Any) -> Any:
        time_first = tree.map(lambda x: xp.swapaxes(x, 0, time_axis), sequences)
        return at_step(time_first, np.where(exists, steps, 0))

    if targets is not None and targets.ndim == first.ndim - (not is_float(targets)):
        if targets.shape[:2] != first.shape[:2]:
            raise ValueError(
                f"The outputs are shaped {first.shape}, but the targets {targets.shape}. "
                "Give a target for every step, or only those of the loss's step."
            )
        targets = picked(targets)
    each_end = "each sequence's last step" if step == -1 else f"step {step} of each sequence"
    where = f"step {steps.max()}" if step >= 0 or np.ptp(lengths) == 0 else each_end
    return NamedLoss(
        f"{name} at {where}",
        lambda outputs: _loss(picked(outputs), targets, exists),
        int(steps.max()),
    )


def _loss(outputs: Any, targets: Tensor, mask: np.ndarray | None) -> Tensor:
    if targets is None:
        return sum(xp.sum(leaf) for leaf in tree.leaves(hold(mask, outputs)))
    return (mean_squared_error if is_float(targets) else softmax_cross_entropy)(
        outputs, targets, mask
    )
