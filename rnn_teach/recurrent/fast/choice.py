"""The one place that decides whether a faster loop may stand in for that of `bptt.py`."""

from __future__ import annotations

from typing import Any, Protocol

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend
from rnn_teach.cells import Cell, LinearCell, RNNOutput, StagedCell
from rnn_teach.cells.cell import State
from rnn_teach.recurrent import wrappers
from rnn_teach.recurrent.fast import parallel_scan, staged_loop, traced_loop


class Loop(Protocol):
    """`active` is a (time, batch) array that is True at real steps, or None with no padding."""

    def unroll(self, cell: Any, inputs: Any, state: State, active: Tensor | None) -> RNNOutput: ...

    def unroll_with_pullback(
        self, cell: Any, inputs: Any, state: State, active: Tensor | None
    ) -> tuple[RNNOutput, Pullback]: ...


def loop_for(cell: Cell) -> Loop:
    """A cell declares its form by its base class, and keeps it until it overrides an equation."""
    kind: Any = type(cell)
    if hasattr(kind, "unroll_with_pullback"):
        return kind  # It brings its own loop, as the cells that `rt.trace` puts in do.
    if kind.value_with_pullback is StagedCell.value_with_pullback:
        return staged_loop
    if kind.value_with_pullback is LinearCell.value_with_pullback:
        return parallel_scan
    if backend.compiles or not cell.has_own_pullback():
        return traced_loop
    return wrappers


def is_staged(cell: Cell) -> bool:
    return loop_for(cell) is staged_loop


def reads_ids(cell: Any, depth: int) -> bool:
    """Whether the cell's loop can look token ids up, so that no one-hot vector has to be made."""
    return is_staged(cell) and cell.input_size == depth
