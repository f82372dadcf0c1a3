"""Solutions to lesson 07, inventing the LSTM. `rt.tap` names a value for the widgets to show."""

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp


def input_gated_step(
    x: Tensor, previous_hidden: Tensor, previous_cell: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """A step whose one gate decides how much of the candidate is added to the cell."""
    totals = xp.concatenate([x, previous_hidden], axis=1) @ weight + bias
    input_total, candidate_total = xp.split(totals, 2, axis=1)
    input = rt.tap("input", rt.sigmoid(input_total))
    candidate = rt.tap("candidate", xp.tanh(candidate_total))
    cell = previous_cell + input * candidate
    hidden = xp.tanh(cell)
    return hidden, cell


def work_the_gates(
    stores: np.ndarray, recalls: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gates with which a unit shows, at each recall, the candidate of the last store."""
    input = stores
    forget = 1 - stores  # the old content is erased just as the new is written
    output = recalls
    return input, forget, output


def lstm_step(
    x: Tensor, previous_hidden: Tensor, previous_cell: Tensor, weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """The whole LSTM: its gates decide what is written, what is kept and what is shown."""
    totals = xp.concatenate([x, previous_hidden], axis=1) @ weight + bias
    input_total, candidate_total, forget_total, output_total = xp.split(totals, 4, axis=1)
    input = rt.tap("input", rt.sigmoid(input_total))
    candidate = rt.tap("candidate", xp.tanh(candidate_total))
    forget = rt.tap("forget", rt.sigmoid(forget_total))
    output = rt.tap("output", rt.sigmoid(output_total))
    cell = forget * previous_cell + input * candidate
    hidden = output * xp.tanh(cell)
    return hidden, cell


def repair(cell: rt.LSTMCell) -> rt.LSTMCell:
    """The biases were laid out for PyTorch, whose second block is the forget gate's. Move them."""
    input, forget, candidate, output = np.split(np.asarray(cell.fused_bias), 4)
    bias = np.concatenate([input, candidate, forget, output])
    return cell.replace(fused_bias=bias)
