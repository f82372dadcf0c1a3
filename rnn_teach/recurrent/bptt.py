"""Backpropagation through time, for any cell.

This loop trains every cell that has a pullback of its own and is not written in stages. The loops
in `fast/` give the same numbers, and the tests hold each of them equal to this one.
"""

from __future__ import annotations

from rnn_teach import tree
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import Cell, RNNOutput, State


def unroll(cell: Cell, inputs: Tensor, state: State) -> RNNOutput:
    outputs = []
    for x in tree.unstack(inputs):
        output, state = cell(x, state)
        outputs.append(output)
    return RNNOutput(tree.stack(outputs), state)


def unroll_with_pullback(cell: Cell, inputs: Tensor, state: State) -> tuple[RNNOutput, Pullback]:
    outputs, pullbacks = [], []
    for x in tree.unstack(inputs):
        # Each step's pullback remembers the values of that step, so no step has to run twice.
        (output, state), step_pullback = cell.value_with_pullback(x, state)
        outputs.append(output)
        pullbacks.append(step_pullback)

    def pullback(d_result: RNNOutput) -> tuple[Cell, Tensor, State]:
        d_outputs, d_state = tree.unstack(d_result.output), d_result.state
        d_cell, d_inputs = cell.zero_gradient(), []
        for t in reversed(range(len(pullbacks))):
            # A step gets one gradient from its own output, and one from the step after it.
            d_cell_now, d_x, d_state = pullbacks[t](RNNOutput(d_outputs[t], d_state))
            # Every step used the same weights, so their gradients add.
            d_cell = d_cell + d_cell_now
            d_inputs.append(d_x)
        return d_cell, tree.stack(d_inputs[::-1]), d_state

    return RNNOutput(tree.stack(outputs), state), pullback
