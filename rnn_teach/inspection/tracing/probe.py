"""The stand-in that `trace` puts in place of each cell.

Nudges and clamps go into its loop as inputs, and taps come out as outputs, so it can be compiled.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.cells.cell import Cell, RNNOutput, State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.sites import has_own_loop
from rnn_teach.inspection.tracing.tapped_cell import TappedCell, Taps
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor.padding import hold, reverse_in_time


class Probe(Cell):
    """A cell that brings its own loop. `nudges` is None, or zeros for (the inputs, the taps)."""

    _ALWAYS_IN_TREE = ("nudges",)

    def __init__(
        self,
        layer: RecurrentLayer,
        is_reversed: bool,
        clamps: tuple[Clamp, ...],
        nudges: tuple[Tensor, Taps] | None,
        record: Callable[..., None],
    ) -> None:
        self.layer, self.nudges = layer, nudges
        self.is_reversed, self.clamps, self.record = is_reversed, clamps, record

    def _freeze(self) -> Any:
        """A probe is made anew in each pass, so it needs none of a lasting layer's safeguards."""
        self._layout = self._layout_so_far()
        return self._layout

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "layer":
            raise AttributeError(name)
        return getattr(self.layer.cell, name)

    @property
    def dtype(self) -> Any:
        return self.layer.cell.dtype

    def zero_state(self, x: Tensor) -> State:
        return self.layer.cell.zero_state(x)

    def __call__(self, x: Tensor, state: State) -> RNNOutput:
        return self.layer.cell(x, state)

    def unroll(self, inputs: Tensor, initial_state: State, active: Tensor | None) -> RNNOutput:
        cell = TappedCell(self.layer.cell)
        names: list[str] = []
        lengths = None if active is None else active.sum(0)
        input_nudges, nudges = self.nudges or (None, {})
        inputs = inputs if input_nudges is None else inputs + input_nudges
        steps_on = [self._steps_on(clamp, inputs.shape[:2], lengths) for clamp in self.clamps]

        def advance(state: State, step: Any) -> tuple[State, Any]:
            x, is_active, nudges, is_on = step
            result, taps = cell.step(x, state, nudges, list(zip(self.clamps, is_on, strict=True)))
            names[:] = taps
            values = [] if self.nudges else list(taps.values())
            return hold(is_active, result.state, state), (result.output, values)

        steps = (cell.projected(inputs), active, nudges, steps_on)
        final_state, (outputs, values) = backend.scan(advance, initial_state, steps)
        if not self.nudges:
            # Keyed by position too, because a tree sorts its keys.
            taps = dict(zip(enumerate(names), values, strict=True))
            self.record(taps, inputs, initial_state, lengths)
        return RNNOutput(outputs, final_state)

    def _steps_on(self, clamp: Clamp, shape: tuple[int, int], lengths: Tensor | None) -> Tensor:
        is_on = np.broadcast_to(clamp.chosen("steps", shape[0])[:, None], shape)
        return reverse_in_time(is_on, lengths) if self.is_reversed else is_on

    def unroll_with_pullback(
        self, inputs: Tensor, initial_state: State, active: Tensor | None
    ) -> tuple[RNNOutput, Pullback]:
        """The gradient goes from step to step by the hand-written pullback, right or wrong."""
        cell = TappedCell(self.layer.cell)
        projected = cell.projected(inputs)

        def advance(state: State, step: Any) -> tuple[State, Any]:
            key = context.noise_key()  # The step will be run again, and must draw the same noise.
            output, next_state = cell.forward(step[0], state)
            return hold(step[1], next_state, state), (output, state, key)

        final_state, kept = backend.scan(advance, initial_state, (projected, active))
        outputs, states, keys = kept

        def go_back(d_state: State, step: Any) -> tuple[State, Any]:
            x, state, d_output, is_active, key = step
            d_next = hold(is_active, d_state)
            with context.drawing_from(key):
                d_x, d_previous = cell.pull_back(x, state, RNNOutput(d_output, d_next))
            return hold(is_active, d_previous, d_state), (d_x, d_next)

        def pullback(d_result: RNNOutput) -> tuple[Probe, Tensor, State]:
            if has_own_loop(self.layer):
                d_initial, (d_inputs, d_states) = self._by_own_loop(
                    inputs, states, active, d_result
                )
            else:
                steps = (projected, states, d_result.output, active, keys)
                d_initial, (d_xs, d_states) = backend.scan(go_back, d_result.state, steps, True)
                d_inputs = cell.input_gradient(d_xs)
            input_nudges, nudges = self.nudges or (None, {})
            d_taps = _at_every_step(
                cell, keys, projected, states, nudges, RNNOutput(d_result.output, d_states)
            )
            d_nudges = None if input_nudges is None else d_inputs, d_taps
            return (
                self.gradient(layer=tree.zeros_like(self.layer), nudges=d_nudges),
                d_inputs,
                d_initial,
            )

        return RNNOutput(outputs, final_state), pullback

    def _by_own_loop(
        self, inputs: Tensor, states: State, active: Tensor | None, d_result: RNNOutput
    ) -> tuple[State, tuple[Tensor, State]]:
        """A learner's loop shows only what reaches its first state, so start it from every step."""

        def from_step(t: int) -> tuple[Any, ...]:
            state, d_outputs = (
                tree.map(lambda s: s[t], states),
                tree.map(lambda d: d[t:], d_result[0]),
            )
            lengths = None if active is None else active[t:].sum(0)
            _, pullback = self.layer.run_with_pullback(inputs[t:], state, lengths)
            return pullback(RNNOutput(d_outputs, d_result.state))

        _, d_inputs, d_initial = from_step(0)
        arriving = [from_step(t)[2] for t in range(1, len(inputs))] + [d_result.state]
        d_states = tree.map(lambda *steps: xp.stack(steps), *arriving)
        return d_initial, (d_inputs, hold(active, d_states))


def _at_every_step(cell: TappedCell, keys: Tensor | None, *sequences: Any) -> Taps:
    def at_one_step(_: None, step: Any) -> tuple[None, Taps]:
        with context.drawing_from(step[0]):
            return None, cell.tap_gradients(*step[1:])

    if not cell.is_staged or keys is not None:
        return backend.scan(at_one_step, None, (keys, *sequences))[1]
    # A staged cell treats each row separately, so all the steps can go through as one batch.
    steps_and_batch = sequences[0].shape[:2]
    found = cell.tap_gradients(*tree.map(lambda x: x.reshape(-1, *x.shape[2:]), sequences))
    return tree.map(lambda x: x.reshape(*steps_and_batch, *x.shape[1:]), found)
