"""Backpropagation through time, for any cell. This is the loop to read first.

`scan(step, carry, xs)` is a `for` loop over the first axis of `xs` that hands `carry` from each
step to the next and stacks what the steps return. `hold` only matters if there is padding.
"""

from __future__ import annotations

from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff.gradients import checked_gradient
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend
from rnn_teach.cells.cell import Cell, RNNOutput, State, checked_state
from rnn_teach.tensor.padding import hold


def unroll(cell: Cell, inputs: Any, initial_state: State, active: Tensor | None) -> RNNOutput:
    def advance(state: State, step: Any) -> tuple[State, Any]:
        return take_step(cell, state, *step)

    final_state, outputs = backend.scan(advance, initial_state, (inputs, active))
    return RNNOutput(outputs, final_state)


def unroll_with_pullback(
    cell: Cell, inputs: Any, initial_state: State, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    def advance(state: State, step: Any) -> tuple[State, Any, State]:
        return *take_step(cell, state, *step), state  # the tape keeps the state before each step

    final_state, outputs, states = backend.scan_with_tape(advance, initial_state, (inputs, active))
    check_repeatable(cell, inputs[-1], final_state)

    def go_back(carry: Any, step: Any) -> tuple[Any, Tensor]:
        (d_cell, d_state), (x, state, d_output, is_active) = carry, step
        # The step is run again to get its pullback: a compiled loop can keep arrays, not closures.
        _, step_pullback = cell.value_with_pullback(x, state)
        gradients = step_pullback(RNNOutput(d_output, hold(is_active, d_state)))
        d_cell_now, d_x, d_previous = checked_step_gradients(gradients, cell, x, state)
        # Every step used the same weights, so their gradients add. The state's is handed back.
        return (tree.add(d_cell, d_cell_now), hold(is_active, d_previous, d_state)), d_x

    def pullback(d_result: RNNOutput) -> tuple[Cell, Tensor, State]:
        d_outputs, d_final_state = d_result
        start, steps = (tree.zeros_like(cell), d_final_state), (inputs, states, d_outputs, active)
        (d_cell, d_initial_state), d_inputs = backend.scan(go_back, start, steps, reverse=True)
        return d_cell, d_inputs, d_initial_state

    return RNNOutput(outputs, final_state), pullback


def take_step(cell: Cell, state: State, x: Any, is_active: Tensor | None) -> tuple[State, Any]:
    output, next_state = checked_result(cell, cell(x, state), state)
    return hold(is_active, next_state, state), output


def checked_result(cell: Cell, result: Any, state: State) -> RNNOutput:
    name = type(cell).__name__
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(
            f"{name} must return rt.RNNOutput(output, state), but returned {tree.outline(result)}."
        )
    return RNNOutput(result[0], checked_state(f"{name} after a step", result[1], state))


def check_repeatable(cell: Cell, x: Any, state: State) -> None:
    """A step that came out differently when run again would give another step's gradient."""
    if not backend.is_repeatable(lambda: cell(x, state)):
        raise ValueError(
            f"{type(cell).__name__} gave two different results for the same input and state, so it "
            "has no gradient to follow.\nIf it draws random numbers, draw them with the batch and "
            "pass them in as extra input features, or give the cell an rt.Dropout."
        )


def checked_step_gradients(gradients: Any, cell: Cell, x: Any, state: State) -> Any:
    what = f"The result (d_cell, d_x, d_state) of {type(cell).__name__}'s pullback"
    return checked_gradient(gradients, (cell, x, state), what)
