"""One step of a cell with its taps read, nudged and clamped.

A tap's gradient is found by adding a nudge of zero to it, and differentiating by the nudge.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.taps import listening
from rnn_teach.backend import Tensor, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.recurrent.bptt import checked_result, checked_step_gradients
from rnn_teach.recurrent.layer import is_staged

Taps = dict[str, Tensor]


class TappedCell:
    """Each step's `x` is one step of `projected(inputs)`."""

    def __init__(self, cell: Any) -> None:
        self.cell = cell
        # Arranging a staged cell's weights once, and not at every step, is most of the speed.
        self.weights = cell.weights() if is_staged(cell) else None

    def projected(self, inputs: Tensor) -> Tensor:
        return inputs if self.weights is None else self.weights.input(inputs)

    def input_gradient(self, d_projected: Tensor) -> Tensor:
        if self.weights is None:
            return d_projected
        return self.weights.input.input_gradient(d_projected)

    def forward(self, x: Tensor, state: State) -> RNNOutput:
        if self.weights is None:
            return checked_result(self.cell, self.cell(x, state), state)
        return RNNOutput(*self.cell.step(x, state, self.weights.recurrent)[:2])

    def step(
        self, x: Tensor, state: State, nudges: Taps, clamps: Sequence[tuple[Clamp, Tensor]] = ()
    ) -> tuple[RNNOutput, Taps]:
        """The result, and the taps in order. With each clamp come the sequences it is on for."""
        taps: Taps = {}

        def listener(name: str, value: Tensor) -> Tensor:
            value = _with_batch_axis(name, xp.asarray(value), len(x))
            while name in taps:
                name += "'"
            for clamp, is_on in clamps:
                if clamp.tap == name:
                    count = value.shape[-1] if value.ndim > 1 else 1
                    where = is_on.reshape(-1, *[1] * (value.ndim - 1)) & clamp.chosen(
                        "units", count
                    )
                    value = xp.where(where, clamp.values(count, value.dtype), value)
            taps[name] = value + nudges[name] if name in nudges else value
            return taps[name]

        with listening(listener):
            result = self.forward(x, state)
        if self.weights is not None and "hidden" in taps:
            return result, taps
        # The state is traced even if it is not tapped. An output that is the state stays so.
        nudged: dict[int, Tensor] = {}
        for path, leaf in tree.named_leaves(result.state).items():
            name = path.replace("[", "state[", 1) if path.startswith("[") else path or "hidden"
            if name not in taps and is_float(leaf) and id(leaf) not in nudged:
                nudged[id(leaf)] = listener(name, leaf)
        return tree.map(lambda leaf: nudged.get(id(leaf), leaf), result), taps

    def pull_back(self, x: Tensor, state: State, d_result: RNNOutput) -> tuple[Tensor, State]:
        """(d_x, d_state), by the pullback that training would run."""
        if self.weights is None:
            found = self.cell.value_with_pullback(x, state)[1](d_result)
            return checked_step_gradients(found, self.cell, x, state)[1:]
        recurrent = self.weights.recurrent
        saved = self.cell.step(x, state, recurrent)[2]
        d_terms, d_state = self.cell.step_pullback(saved, *d_result, recurrent.weight.T)
        return d_terms[0], d_state

    def tap_gradients(self, x: Tensor, state: State, nudges: Taps, d_result: RNNOutput) -> Taps:
        """Spread the gradient that arrives at a step over the taps inside it."""
        _, pullback = gradients.value_with_pullback(lambda n: self.step(x, state, n)[0], nudges)
        return pullback(d_result)[0]


def _with_batch_axis(name: str, value: Tensor, batch: int) -> Tensor:
    if value.shape[:1] == (batch,):
        return value
    if value.ndim < 2 or (value.ndim == 2 and len(value) == 1):  # the same for every sequence
        return xp.broadcast_to(value, (batch, value.size))
    raise ValueError(
        f"The tap {name!r} is shaped {value.shape}, but its first axis must be the batch, {batch}."
    )
