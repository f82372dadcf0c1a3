"""One recurrent layer taken out of its model: what it is given, and the gradient it gets back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.gradients import value_and_grad
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import map_layers, time_axis
from rnn_teach.backend import Tensor, context, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import Cell, RNNOutput, State, checked_state, in_dtype
from rnn_teach.inspection.tracing.sites import find_sites
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor import as_tensor, to_host
from rnn_teach.training.losses import mean_squared_error, softmax_cross_entropy


@dataclass(frozen=True, eq=False)
class IsolatedLayer:
    """Sequences are (time, 1, ...), in the order that the layer reads them."""

    layer: RecurrentLayer
    reverse: bool
    inputs: np.ndarray
    initial_state: State
    d_result: RNNOutput
    loss: float
    loss_name: str
    step_loss: Callable[[int], float | None] | None
    """The loss taken at a step, if any. None if the outputs first go on to other steps."""


class _StandIn(RecurrentLayer):
    """Notes what the layer is asked, or gives a ready answer that can be differentiated by."""

    def __init__(self, cell: Cell, answer: Any) -> None:
        self.cell, self.answer = cell, answer

    def _freeze(self) -> Any:
        """A stand-in lasts for one call, so its answer may remember the layer that it replaces."""
        self._layout = self._layout_so_far()
        return self._layout

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        return self.answer(x, initial_state) if callable(self.answer) else self.answer


def as_model(model: Any) -> Any:
    return RecurrentLayer(model) if isinstance(model, Cell) else model


def isolate(
    model: Any,
    inputs: Any,
    targets: Any = None,
    *,
    layer: int = -1,
    every_step: bool = True,
    initial_state: State = None,
) -> IsolatedLayer:
    """Run a model on one sequence, with no batch axis, and keep what one layer saw.

    The loss is added up over the steps, or is only the last step's. As in `rt.trace`, it is
    cross-entropy for integer targets, squared error for floats, and with none the outputs' sum.
    """
    model = as_model(model)
    sites = find_sites(model)
    site, number = sites[layer], range(len(sites))[layer]
    batch_axis = 1 - time_axis(model)
    batch = xp.expand_dims(as_tensor(inputs), batch_axis)
    targets = None if targets is None else as_tensor(targets)

    def outputs_with(answer: Any) -> Tensor:
        numbers, stand_in = count(), _StandIn(site.layer.cell, answer)
        changed = map_layers(
            lambda part: stand_in if next(numbers) == number else part, model, RecurrentLayer
        )
        outputs = changed(batch) if initial_state is None else changed.run(batch, initial_state)[0]
        return tree.leaves(outputs)[0]

    calls = []

    def noting(x: Tensor, state: State) -> RNNOutput:
        calls.append((x, state, RNNOutput(*site.layer.run(x, state))))
        return calls[-1][2]

    with without_pullbacks(), context.setting(context.inside_layer, True):
        outputs = outputs_with(noting)
    if len(calls) != 1:
        raise ValueError(
            f"The model ran {site.name} {len(calls)} times. Give that layer by itself."
        )
    x, state, result = calls[0]

    is_sequence = outputs.ndim > 2 and outputs.shape[:2] == batch.shape[:2]
    steps = len(x) if is_sequence else 1
    rank = outputs.ndim - is_sequence - (targets is not None and not is_float(targets))
    if targets is not None and targets.ndim < rank:  # one target, for the end
        targets, every_step = xp.broadcast_to(targets, (steps, *targets.shape)), False
    first = 0 if every_step else steps - 1

    def loss_of(outputs: Tensor, span: slice) -> Tensor:
        by_step = xp.squeeze(outputs, batch_axis) if is_sequence else outputs
        return _summed_loss(by_step[span], None if targets is None else targets[span])

    loss, d_result = value_and_grad(lambda r: loss_of(outputs_with(r), slice(first, None)))(result)

    def step_loss(t: int) -> float | None:
        return float(loss_of(outputs, slice(t, t + 1))) if t >= first else None

    cell = site.layer.cell
    x = in_dtype(x, cell.dtype)
    zeros = in_dtype(cell.zero_state(x[0]), cell.dtype)
    is_top = is_sequence and number == len(sites) - 1 and not site.is_reversed
    return IsolatedLayer(
        layer=site.layer,
        reverse=site.is_reversed,
        inputs=x,
        initial_state=zeros if state is None else checked_state(site.name, state, zeros),
        d_result=d_result,
        loss=float(to_host(loss)),
        loss_name=_loss_name(targets, outputs.shape[-1], is_sequence, every_step),
        step_loss=step_loss if is_top else None,
    )


def _summed_loss(outputs: Tensor, targets: Tensor | None) -> Tensor:
    if targets is None:
        return xp.sum(outputs)
    mean = mean_squared_error if is_float(targets) else softmax_cross_entropy
    return mean(outputs, targets) * np.asarray(len(outputs), outputs.dtype)


def _loss_name(targets: Tensor | None, width: int, is_sequence: bool, every_step: bool) -> str:
    name = "the sum of the outputs"
    if targets is not None:
        name = "squared error" if is_float(targets) else "cross-entropy"
        name += f", averaged over the {width} outputs" * (is_float(targets) and width > 1)
    return name + (", summed over all steps" if every_step else ", at the last step") * is_sequence
