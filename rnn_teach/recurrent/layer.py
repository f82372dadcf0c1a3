"""`RecurrentLayer`: a cell, run through time. It checks its arguments and picks a loop."""

from __future__ import annotations

from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells import Cell, MinGRUCell, RNNOutput, StagedCell
from rnn_teach.cells.affine import OneHotIds
from rnn_teach.cells.cell import State, checked_state, in_dtype
from rnn_teach.layers.sequence import SequenceLayer, checked_result_gradient, checked_sequences
from rnn_teach.recurrent import bptt as plain_loop
from rnn_teach.recurrent.fast import parallel_scan as parallel_loop
from rnn_teach.recurrent.fast import staged_loop as fast_loop
from rnn_teach.tensor.padding import checked_lengths, hold, length_mask, spoiled_unless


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
        x, state, active, is_valid = self._prepared(x, initial_state, lengths)
        if self._sizes(x)[0] == 0:
            return self._no_steps(x, state)
        outputs, final_state = self._loop().unroll(self.cell, x, state, active)
        return _finished(outputs, final_state, active, is_valid)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        x, state, active, is_valid = self._prepared(x, initial_state, lengths)
        if self._sizes(x)[0] == 0:
            result = self._no_steps(x, state)
        else:
            unrolled, loop_pullback = self._loop().unroll_with_pullback(self.cell, x, state, active)
            result = _finished(unrolled.output, unrolled.state, active, is_valid)

        def pullback(d_result: RNNOutput) -> tuple[RecurrentLayer, Tensor, State]:
            d_outputs, d_state = checked_result_gradient(d_result, result)
            if self._sizes(x)[0] == 0:
                d_cell, d_x = tree.zeros_like(self.cell), tree.zeros_like(x)
            else:
                d_cell, d_x, d_state = loop_pullback(RNNOutput(hold(active, d_outputs), d_state))
            if initial_state is None and not _is_built_in(type(self.cell).zero_state):
                # A learner's first state may be learned, or be computed from the first input.
                _, start = gradients.value_with_pullback(_zero_state, self.cell, x)
                d_cell, d_x = tree.add((d_cell, d_x), start(d_state))
            return self.gradient(cell=d_cell), hold(active, d_x), d_state

        return result, pullback

    def _loop(self) -> Any:
        """A special loop is used only if it is sure to run the code that the cell would."""
        kind = type(self.cell)
        if hasattr(kind, "unroll_with_pullback"):
            return kind  # it brings its own, as the cells that rt.trace puts in do
        if self.has_own_pullback("run_with_pullback"):
            if is_staged(self.cell):
                return fast_loop
            if kind.value_with_pullback is _MIN_GRU_PULLBACK:
                return parallel_loop
        return plain_loop

    def _prepared(self, x: Any, initial_state: State, lengths: Any) -> tuple[Any, State, Any, Any]:
        name = type(self.cell).__name__
        x = checked_sequences(f"RecurrentLayer({name})", x, self.cell)
        active = is_valid = None
        if lengths is not None:
            steps, batch = self._sizes(x)
            lengths = checked_lengths(lengths, steps, batch)
            active, is_valid = length_mask(lengths, steps), xp.all(lengths <= steps)
            # Padding may hold anything, even NaN. Each sequence's first input is safe to read.
            x = hold(active, x, hold(active[:1], tree.map(lambda x: x[:1], x)))
        zero_state = _zero_state(self.cell, x)
        state = (
            zero_state if initial_state is None else checked_state(name, initial_state, zero_state)
        )
        return x, state, active, is_valid

    def _no_steps(self, x: Any, state: State) -> RNNOutput:
        if isinstance(x, OneHotIds):
            x = xp.zeros((*x.ids.shape, self.cell.input_size))  # type: ignore[attr-defined]
        example, _ = self.cell(_first_step(x), state)
        return RNNOutput(tree.map(lambda y: xp.zeros((0, *y.shape), y.dtype), example), state)

    def _reads_ids(self, depth: int) -> bool:
        is_fast = type(self) is RecurrentLayer and self._loop() is fast_loop
        return is_fast and getattr(self.cell, "input_size", None) == depth

    def check_settings(self) -> None:
        if not isinstance(self.cell, Cell):
            raise TypeError(
                f"A recurrent layer needs a cell, such as rt.LSTMCell(3, 4) or an instance of your "
                f"own subclass of rt.Cell, but got {self.cell!r}."
            )


_MIN_GRU_PULLBACK = MinGRUCell.value_with_pullback


def is_staged(cell: Cell) -> bool:
    """Whether a cell's stages say all that it does, forwards and backwards."""
    return type(cell).value_with_pullback is StagedCell.value_with_pullback


def _is_built_in(method: Any) -> bool:
    return method.__module__.startswith("rnn_teach.cells.")


def _first_step(x: Tensor) -> Tensor:
    return x[0] if len(x) else xp.zeros(x.shape[1:], x.dtype)


def _zero_state(cell: Cell, x: Any) -> State:
    first = _first_step(x.ids if isinstance(x, OneHotIds) else x)
    return in_dtype(cell.zero_state(first), cell.dtype or (first.dtype if first.ndim > 1 else None))


def _finished(outputs: Any, state: State, active: Any, is_valid: Any) -> RNNOutput:
    result = RNNOutput(hold(active, outputs), state)
    return result if active is None else spoiled_unless(is_valid, result)
