"""`trace`: every tapped value of a model at every step, and the gradient of a loss at each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnn_teach.autodiff.gradients import value_and_grad
from rnn_teach.autodiff.value import time_axis
from rnn_teach.backend import Tensor, backend, context
from rnn_teach.backend.python_state import Snapshot
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import Cell, State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.loss import NamedLoss, loss_of_one_step
from rnn_teach.inspection.tracing.passes import (
    check_records,
    clamps_by_site,
    gradients_pass,
    values_pass,
    what_to_follow,
)
from rnn_teach.inspection.tracing.sites import Site, find_sites, has_own_loop
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor import as_tensor, to_host
from rnn_teach.tensor.padding import hold, length_mask, reverse_in_time

UNREPEATABLE = (
    "A trace runs the model twice, and this one draws new random numbers each time, so the "
    "gradients would not belong to the values.\nDraw them with rt.chance or rt.noise."
)


@dataclass(frozen=True, eq=False)
class LayerTrace:
    """One direction of one layer. Arrays are (time, batch, ...), in the input's order of time.

    At padded steps they are zero.
    """

    cell: Cell
    depth: int
    reverse: bool
    lengths: np.ndarray
    inputs: np.ndarray
    input_gradients: np.ndarray | None
    initial_state: State
    values: dict[str, np.ndarray]
    gradients: dict[str, np.ndarray]
    """Total derivatives: all that a change to the value would do to the loss, by every path."""


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    outputs: Any
    loss: float
    loss_name: str
    step: int | None
    """The step that the loss is taken at, if it is one step's."""
    followed: str
    """Which gradient this is: the hand-written "pullback", or "autodiff" of the forward code."""
    layers: dict[str, LayerTrace]

    @property
    def top(self) -> LayerTrace:
        """The last layer; of a bidirectional one, the forward direction."""
        return max(self.layers.values(), key=lambda layer: (layer.depth, not layer.reverse))

    @property
    def values(self) -> dict[str, np.ndarray]:
        return self.top.values

    @property
    def gradients(self) -> dict[str, np.ndarray]:
        return self.top.gradients

    def __repr__(self) -> str:
        taps, layers = ", ".join(self.values), ", ".join(self.layers)
        return f"Trace of {taps} in {layers}; with the gradient of {self.loss_name}"


def trace(
    model: Any,
    inputs: Any,
    targets: Any = None,
    *,
    step: int = -1,
    loss: Callable[[Any], Tensor] | None = None,
    loss_name: str | None = None,
    lengths: Any = None,
    initial_state: State = None,
    clamps: Clamp | Iterable[Clamp] = (),
    follow: str | None = None,
    gradients: bool = True,
) -> Trace:
    """Run a cell, a layer or a whole model, and record what happens in its recurrent layers.

    The loss is that of one `step`: cross-entropy for integer `targets`, squared error for floats,
    and with none the sum of the outputs. `loss`, a function of all the outputs, replaces it.

    The gradient follows the hand-written pullbacks that training runs, mistakes and all. With
    `follow="autodiff"`, or with `clamps`, which no pullback knows about, it is the true one. If you
    need only the values, `gradients=False` is several times quicker.

    >>> import rnn_teach as rt
    >>> found = trace(rt.LSTM(3, 4), rt.ones((5, 2, 3)))
    >>> found.values["forget"].shape, found.loss_name
    ((5, 2, 4), 'the sum of the outputs at step 4')
    """
    model = RecurrentLayer(model) if isinstance(model, Cell) else model
    inputs, lengths = as_tensor(inputs), None if lengths is None else as_tensor(lengths)
    sites, clamps = find_sites(model), (clamps,) if isinstance(clamps, Clamp) else tuple(clamps)
    followed = what_to_follow(follow, sites, clamps)
    call = (model, inputs, initial_state, lengths, clamps_by_site(clamps, sites))

    draws = context.noise_draws()
    watch: Any = Snapshot([model]).noting_draws() if gradients else nullcontext([])
    with watch as drew:
        outputs, records = to_host(backend.call_compiled(values_pass, *call))
    if drew:
        raise ValueError(UNREPEATABLE)
    check_records(records, sites, call[-1], clamps)
    if loss is None:
        axis = time_axis(model)
        full = np.full(inputs.shape[1 - axis], inputs.shape[axis])
        real = full if lengths is None else to_host(lengths).astype(int)
        named = loss_of_one_step(outputs, targets, step, real, inputs.shape, axis)
    else:
        named = NamedLoss(
            getattr(loss, "__name__", "").replace("<lambda>", "") or "the loss", loss, None
        )

    with np.errstate(over="ignore", invalid="ignore"):  # an exploding gradient is a finding
        value, d_outputs = value_and_grad(named.function)(outputs)
        nudges = {number: _zero_nudges(*record[0][:2]) for number, record in records.items()}
        arguments = (nudges, d_outputs, followed, *call)
        context.set_noise_draws(draws)
        if not gradients:
            found: Any = dict.fromkeys(records, (None, {}))
        elif followed == "pullback" and any(has_own_loop(site.layer) for site in sites):
            # It runs too many separate loops to be worth compiling.
            found = gradients_pass(*arguments)
        else:
            found = backend.call_compiled(gradients_pass, *arguments)
    layers = {
        sites[number].name: _layer_trace(sites[number], *record[0], *to_host(found[number]))
        for number, record in sorted(records.items())
    }
    return Trace(outputs, float(value), loss_name or named.name, named.step, followed, layers)


def _zero_nudges(taps: dict[tuple[int, str], np.ndarray], inputs: np.ndarray) -> Any:
    zeros = {name: np.zeros_like(value) for (_, name), value in taps.items() if is_float(value)}
    return np.zeros_like(inputs) if is_float(inputs) else None, zeros


def _layer_trace(
    site: Site, taps: Any, inputs: Any, state: State, lengths: Any, d_inputs: Any, d_taps: Any
) -> LayerTrace:
    steps, batch = inputs.shape[:2]

    def in_input_order(sequences: Any) -> Any:
        sequences = sequences if lengths is None else hold(length_mask(lengths, steps), sequences)
        return to_host(reverse_in_time(sequences, lengths) if site.is_reversed else sequences)

    values = {name: in_input_order(value) for (_, name), value in sorted(taps.items())}
    return LayerTrace(
        cell=site.layer.cell,
        depth=site.depth,
        reverse=site.is_reversed,
        lengths=np.full(batch, steps) if lengths is None else lengths,
        inputs=in_input_order(inputs),
        input_gradients=in_input_order(d_inputs),
        initial_state=state,
        values=values,
        gradients={name: in_input_order(d_taps[name]) for name in values if name in d_taps},
    )
