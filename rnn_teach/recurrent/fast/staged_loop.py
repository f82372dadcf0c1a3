"""The loop for staged cells, with the large products taken out of time.

Only what depends on the previous step stays inside the loops. The inputs are multiplied before
the first loop, and the weights' gradients are found after the second, in one product each.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.cells.staged import StagedCell, Weights
from rnn_teach.layers.tokens import OneHotIds
from rnn_teach.recurrent.fast import input_products
from rnn_teach.tensor.padding import hold


def unroll(cell: StagedCell, inputs: Any, state: State, active: Tensor | None) -> RNNOutput:
    advance, steps = _forward(cell, *cell._arranged(), inputs, active)
    final_state, outputs = backend.scan(lambda *now: advance(*now)[:2], state, steps)
    return RNNOutput(outputs, final_state)


def unroll_with_pullback(
    cell: StagedCell, inputs: Any, state: State, active: Tensor | None
) -> tuple[RNNOutput, Pullback]:
    weights, recurrent = cell._arranged()
    advance, steps = _forward(cell, weights, recurrent, inputs, active)
    final_state, outputs, tape = backend.scan_with_tape(advance, state, steps)

    def pullback(d_result: RNNOutput) -> tuple[StagedCell, Tensor | None, State]:
        transposed = weights.recurrent.weight.T
        transposed = transposed.reshape(-1).reshape(transposed.shape)  # Row by row is faster.
        step_pullback = cell.step_pullback

        def go_back(d_state: State, step: Any) -> tuple[State, Any]:
            saved, d_output, is_active = step
            d_next = d_state if is_active is None else hold(is_active, d_state)
            d_input, d_recurrent, d_previous = step_pullback(saved, d_output, d_next, transposed)
            if is_active is not None:
                d_previous = hold(is_active, d_previous, d_state)
            # A cell that only adds its two products gives one gradient for both.
            return d_previous, d_input if d_input is d_recurrent else (d_input, d_recurrent)

        steps = (tape, d_result.output, active)
        d_state, d_products = backend.scan(go_back, d_result.state, steps, reverse=True)
        d_from_input, d_from_state = d_products if type(d_products) is tuple else [d_products] * 2

        previous_hiddens = xp.concatenate([cell.hidden_of(state)[None], outputs[:-1]])
        d_recurrent = weights.recurrent.gradient(previous_hiddens, d_from_state)
        d_input, d_inputs = input_products.pullback(weights.input, inputs, d_from_input)
        return cell.gradient_from(d_input, d_recurrent), d_inputs, d_state

    return RNNOutput(outputs, final_state), pullback


def _forward(
    cell: StagedCell, weights: Weights, recurrent: Affine, inputs: Any, active: Tensor | None
) -> tuple[Callable[..., Any], Any]:
    """The forward loop's step, and the sequences that it steps through."""
    has_ids, cell_step = isinstance(inputs, OneHotIds), cell.step
    if recurrent.bias is not None:  # NumPy adds two arrays of one shape faster than it broadcasts.
        batch = (inputs.ids if has_ids else inputs).shape[1]
        recurrent = recurrent._replace(bias=xp.repeat(recurrent.bias, batch, axis=-2))
    # Rows of a table are looked up step by step, which is quicker than storing them all first.
    look_up = input_products.look_up(cell, weights.input) if has_ids else None

    def advance(state: State, step: Any) -> tuple[State, Tensor, Any]:
        x, is_active = step
        output, next_state, saved = cell_step(look_up(x) if look_up else x, state, recurrent)
        if is_active is not None:
            next_state = hold(is_active, next_state, state)
        return next_state, output, saved

    xs = inputs.ids if has_ids else input_products.of_vectors(cell, weights.input, inputs)
    return advance, (xs, active)
