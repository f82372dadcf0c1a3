"""The loop as one `scan`, which automatic differentiation then follows as a whole.

JAX compiles a `scan` once however long the sequence is, and still runs the cell's own pullback at
every step. On the default backend, this loop serves cells that have no pullback, since one trace of
the whole sequence costs less than one for each step.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.pullbacks import attach_pullback
from rnn_teach.backend import Tensor, backend
from rnn_teach.cells.cell import Cell, RNNOutput, State
from rnn_teach.recurrent.wrappers import CheckedCell, wrapped


def unroll(cell: Cell, inputs: Tensor, state: State, active: Tensor | None) -> RNNOutput:
    checked: Any = partial(_step, cell) if cell.has_own_pullback() else CheckedCell(cell)
    step, inputs = wrapped(checked, inputs, active)
    final_state, outputs = backend.scan(lambda state, x: step(x, state)[::-1], state, inputs)
    return RNNOutput(outputs, final_state)


def unroll_with_pullback(
    cell: Cell, inputs: Tensor, state: State, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    def forward(arguments: tuple[Cell, Tensor, State]) -> tuple[RNNOutput, None]:
        return unroll(*arguments, active), None

    found = gradients.differentiate(forward, (cell, inputs, state))
    return found.results, found.pullback


def _checked_step(cell: Cell, x: Tensor, state: State) -> RNNOutput:
    return CheckedCell(cell)(x, state)


def _checked_step_with_pullback(cell: Cell, x: Tensor, state: State) -> tuple[RNNOutput, Pullback]:
    return CheckedCell(cell).value_with_pullback(x, state)


_step = attach_pullback(_checked_step, _checked_step_with_pullback)
