"""`RecurrentLayer`: a cell, run through time. It checks its arguments and hands them to a loop."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, xp
from rnn_teach.backend.memory import own_copy
from rnn_teach.cells import Cell, RNNOutput
from rnn_teach.cells.cell import State, checked_state, in_dtype
from rnn_teach.layers.sequence import SequenceLayer, checked_sequences
from rnn_teach.layers.tokens import OneHotIds
from rnn_teach.recurrent.fast.choice import loop_for, reads_ids
from rnn_teach.tensor import one_hot
from rnn_teach.tensor.padding import (
    checked_lengths,
    hold,
    length_mask,
    only_at_step,
    spoiled_unless,
)


class RecurrentLayer(SequenceLayer):
    """Applies one cell at every step, handing its state on.

    With `lengths`, each sequence gives what it would give alone, and padded outputs are zero.

    >>> import rnn_teach as rt
    >>> outputs, state = rt.RecurrentLayer(rt.GRUCell(3, 4)).run(rt.ones((5, 2, 3)))
    >>> outputs.shape, state.shape
    ((5, 2, 4), (2, 4))
    """

    def __init__(self, cell: Cell) -> None:
        self.cell = cell

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        x, active, is_valid = self._prepared(x, lengths)
        state = self._first_state(x, initial_state)
        if self._sizes(x)[0] == 0:
            return self._no_steps(x, state)
        return _finished(loop_for(self.cell).unroll(self.cell, x, state, active), active, is_valid)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        cell, (x, active, is_valid) = self.cell, self._prepared(x, lengths)
        steps, start_pullback = self._sizes(x)[0], None
        if initial_state is None and not hasattr(cell.zero_state, "is_constant"):
            # A cell's own first state may be learned, or be computed from the first input.
            first = _first_step(cell, x)
            state, start_pullback = gradients.value_with_pullback(_zero_state, cell, first)
        else:
            state = self._first_state(x, initial_state)
        if steps:
            result, loop_pullback = loop_for(cell).unroll_with_pullback(cell, x, state, active)
            result = _finished(result, active, is_valid)
        else:
            result = self._no_steps(x, state)

        def pullback(d_result: RNNOutput) -> tuple[RecurrentLayer, Tensor, State]:
            d_outputs, d_state = d_result
            if steps:
                d_cell, d_x, d_state = loop_pullback(RNNOutput(hold(active, d_outputs), d_state))
            else:
                d_cell, d_x = cell.zero_gradient(), tree.zero_gradient(x)
            if start_pullback:
                d_start, d_first = start_pullback(d_state)
                d_cell = tree.add(d_cell, d_start)
                if steps and d_x is not None:
                    d_x = d_x + only_at_step(d_first, np.zeros(len(d_first), int), steps)
            return self.gradient(cell=d_cell), hold(active, d_x), d_state

        return result, pullback

    _summary_with_pullback = SequenceLayer._summary_with_pullback

    def _prepared(self, x: Any, lengths: Any) -> tuple[Any, Tensor | None, Tensor | None]:
        x = checked_sequences(f"RecurrentLayer({type(self.cell).__name__})", x, self.cell)
        if lengths is None:
            return x, None, None
        steps, batch = self._sizes(x)
        lengths = checked_lengths(lengths, steps, batch)
        active = length_mask(lengths, steps)
        # Padding may hold anything, even NaN. Each sequence's first input is safe to read.
        x = hold(active, x, hold(active[:1], tree.map(lambda x: x[:1], x)))
        return x, active, xp.all(lengths <= steps)

    def _first_state(self, x: Any, given: State) -> State:
        cell = self.cell
        if isinstance(x, OneHotIds) and hasattr(cell.zero_state, "is_constant"):
            zeros = cell.zero_state(x.ids.T)  # It reads only the size of the batch.
        else:
            zeros = _zero_state(cell, _first_step(cell, x))
        return zeros if given is None else checked_state(type(cell).__name__, given, zeros)

    def _no_steps(self, x: Any, state: State) -> RNNOutput:
        example, _ = self.cell(_first_step(self.cell, x), state)
        return RNNOutput(tree.map(lambda y: xp.zeros((0, *y.shape), y.dtype), example), state)

    def _reads_ids(self, depth: int) -> bool:
        return self._equations_from is RecurrentLayer and reads_ids(self.cell, depth)

    def check_settings(self) -> None:
        if not isinstance(self.cell, Cell):
            raise TypeError(
                f"A recurrent layer needs a cell, such as rt.LSTMCell(3, 4) or an instance of your "
                f"own subclass of rt.Cell, but got {self.cell!r}."
            )


def _first_step(cell: Any, x: Any) -> Tensor:
    if isinstance(x, OneHotIds):
        return one_hot(_first_step(cell, x.ids), cell.input_size, dtype=cell.dtype)
    return x[0] if len(x) else xp.zeros(x.shape[1:], x.dtype)


def _zero_state(cell: Cell, first: Tensor) -> State:
    dtype = cell.dtype or (first.dtype if first.ndim > 1 else None)
    return in_dtype(cell.zero_state(own_copy(first)), dtype)


def _finished(result: RNNOutput, active: Tensor | None, is_valid: Tensor | None) -> RNNOutput:
    if is_valid is None:
        return result
    return spoiled_unless(is_valid, RNNOutput(hold(active, result.output), result.state))
