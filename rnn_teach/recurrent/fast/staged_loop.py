"""The plain loop again, for staged cells, with the large products taken out of time.

Only what depends on the previous step stays inside the loops. The inputs are projected before
the first loop, and the weights' gradients are found after the second, in one product each.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.cells.affine import OneHotIds
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.cells.staged import StagedCell, Weights
from rnn_teach.tensor.padding import hold


def unroll(cell: StagedCell, inputs: Any, initial_state: State, active: Tensor | None) -> RNNOutput:
    advance, steps = _forward(cell, cell.weights(), inputs, active)
    final_state, outputs = backend.scan(lambda *now: advance(*now)[:2], initial_state, steps)
    return RNNOutput(outputs, final_state)


def unroll_with_pullback(
    cell: StagedCell, inputs: Any, initial_state: State, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    weights = cell.weights()
    advance, steps = _forward(cell, weights, inputs, active)
    final_state, outputs, tape = backend.scan_with_tape(advance, initial_state, steps)

    def pullback(d_result: RNNOutput) -> tuple[StagedCell, Tensor, State]:
        transposed = weights.recurrent.weight.T
        transposed = transposed.reshape(-1).reshape(transposed.shape)  # row by row in memory

        def go_back(d_state: State, step: Any) -> tuple[State, Any]:
            saved, d_output, is_active = step
            d_next = hold(is_active, d_state)
            d_terms, d_previous = cell.step_pullback(saved, d_output, d_next, transposed)
            return hold(is_active, d_previous, d_state), d_terms

        d_outputs, d_final_state = d_result
        steps = (tape, d_outputs, active)
        d_initial_state, d_terms = backend.scan(go_back, d_final_state, steps, reverse=True)

        previous_hiddens = xp.concatenate([cell.hidden_of(initial_state)[None], outputs[:-1]])
        d_cell = cell.gradient_from(weights.gradient(inputs, previous_hiddens, d_terms))
        has_ids = isinstance(inputs, OneHotIds)
        d_inputs = None if has_ids else weights.input.input_gradient(d_terms[0])
        return d_cell, d_inputs, d_initial_state

    return RNNOutput(outputs, final_state), pullback


def _forward(
    cell: StagedCell, weights: Weights, inputs: Any, active: Tensor | None
) -> tuple[Callable[..., Any], Any]:
    """The forward loop's step, and the sequences that it steps through."""
    # Rows of a table are looked up step by step: that is quicker than storing them all first.
    table = weights.input.table() if isinstance(inputs, OneHotIds) else None

    def advance(state: State, step: Any) -> tuple[State, Tensor, Any]:
        x, is_active = step
        from_input = x if table is None else backend.rows(table, x)
        output, next_state, saved = cell.step(from_input, state, weights.recurrent)
        return hold(is_active, next_state, state), output, saved

    return advance, (weights.input(inputs) if table is None else inputs.ids, active)
