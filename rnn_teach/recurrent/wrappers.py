"""Checks and padding, wrapped around a cell so that the loop through time needs to know neither."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.gradients import checked_gradient
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.backend.memory import own_copy
from rnn_teach.backend.structure import flatten, map_leaves
from rnn_teach.cells.cell import Cell, RNNOutput, State, checked_state
from rnn_teach.recurrent import bptt
from rnn_teach.tensor.padding import hold


class CheckedCell:
    """Checks the form of a cell's results at the first step of a sequence, in each direction.

    A cell may give a plain tuple for a named one, or another dtype. Only such a cell is looked at
    again at later steps, to put that right. Each step also gets its own copy of the state, so that
    `state *= 0.9` cannot change what the step before has kept.
    """

    def __init__(self, cell: Cell) -> None:
        self.cell, self.zero_gradient = cell, cell.zero_gradient
        self._with_pullback = _as_written(type(cell).value_with_pullback)
        self._is_result_exact = self._is_gradient_exact = False

    def __call__(self, x: Tensor, state: State) -> RNNOutput:
        result = self.cell(x, _copy(state))
        return result if self._is_result_exact else self._checked(result, state)

    def value_with_pullback(self, x: Tensor, state: State) -> tuple[RNNOutput, Pullback]:
        result, pullback = self._with_pullback(self.cell, x, _copy(state))

        def checked_pullback(d_result: RNNOutput) -> tuple[Cell, Tensor, State]:
            gradients = pullback(RNNOutput(d_result[0], _copy(d_result[1])))
            if self._is_gradient_exact:
                return gradients
            checked = checked_step_gradients(gradients, self.cell, x, state)
            self._is_gradient_exact = _is_unchanged(tuple(gradients), checked)
            return checked

        return result if self._is_result_exact else self._checked(result, state), checked_pullback

    def _checked(self, result: Any, state: State) -> RNNOutput:
        checked = checked_result(self.cell, result, state)
        self._is_result_exact = _is_unchanged(result[1], checked.state)
        return checked


class PaddedCell:
    """Its input is `(x, is_active)`. Where a sequence has ended, the state passes unchanged."""

    def __init__(self, cell: CheckedCell) -> None:
        self.cell = cell

    def zero_gradient(self) -> Cell:
        return self.cell.zero_gradient()

    def __call__(self, step: tuple[Tensor, Tensor], state: State) -> RNNOutput:
        x, is_active = step
        output, next_state = self.cell(x, state)
        return RNNOutput(output, hold(is_active, next_state, state))

    def value_with_pullback(
        self, step: tuple[Tensor, Tensor], state: State
    ) -> tuple[RNNOutput, Pullback]:
        x, is_active = step
        (output, next_state), cell_pullback = self.cell.value_with_pullback(x, state)

        def pullback(d_result: RNNOutput) -> tuple[Cell, Tensor, State]:
            d_output, d_next = d_result
            d_cell, d_x, d_state = cell_pullback(RNNOutput(d_output, hold(is_active, d_next)))
            return d_cell, d_x, hold(is_active, d_state, d_next)

        return RNNOutput(output, hold(is_active, next_state, state)), pullback


def unroll(cell: Cell, inputs: Tensor, state: State, active: Tensor | None) -> RNNOutput:
    """`bptt.unroll`, with checks and padding."""
    return bptt.unroll(*wrapped(CheckedCell(cell), inputs, active), state)


def unroll_with_pullback(
    cell: Cell, inputs: Tensor, state: State, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    """`bptt.unroll_with_pullback`, with checks and padding."""
    result, pullback = bptt.unroll_with_pullback(*wrapped(CheckedCell(cell), inputs, active), state)
    return result, lambda d_result: pullback(RNNOutput(_copy(d_result.output), d_result.state))


def wrapped(cell: Any, inputs: Tensor, active: Tensor | None) -> tuple[Any, Any]:
    """The cell to run and the inputs to give it, which it is free to write into."""
    inputs = own_copy(inputs)
    return (cell, inputs) if active is None else (PaddedCell(cell), (inputs, active))


def checked_result(cell: Cell, result: Any, state: State) -> RNNOutput:
    name = type(cell).__name__
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(
            f"{name} must return rt.RNNOutput(output, state), but returned {tree.outline(result)}."
        )
    return RNNOutput(result[0], checked_state(f"{name} after a step", result[1], state))


def checked_step_gradients(gradients: Any, cell: Cell, x: Tensor, state: State) -> Any:
    what = f"The result (d_cell, d_x, d_state) of {type(cell).__name__}'s pullback"
    return checked_gradient(gradients, (cell, x, state), what)


def _as_written(method: Any) -> Any:
    """A method without the copies that its entry point would make at every step."""
    return method.__wrapped__ if hasattr(method, "is_entry_point") else method


def _copy(values: Any) -> Any:
    return values.copy() if type(values) is np.ndarray else map_leaves(own_copy, values)


def _is_unchanged(before: Any, after: Any) -> bool:
    (old, old_form), (new, new_form) = flatten(before), flatten(after)
    return old_form == new_form and all(a is b for a, b in zip(old, new, strict=True))
