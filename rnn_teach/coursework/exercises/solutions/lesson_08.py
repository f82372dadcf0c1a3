"""Solutions to lesson 08: the LSTM's pullback in two halves, its loop, and the chrono start."""

from typing import NamedTuple

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp


class Gates(NamedTuple):
    input: Tensor
    candidate: Tensor
    forget: Tensor
    output: Tensor


class Record(NamedTuple):
    """What one step of the forward pass saves for the way back."""

    x: Tensor
    previous_hidden: Tensor
    previous_cell: Tensor
    gates: Gates
    cell: Tensor


def update_pullback(
    gates: Gates, previous_cell: Tensor, cell: Tensor, d_hidden: Tensor, cell_carry: Tensor
) -> tuple[Gates, Tensor]:
    """Send the gradient of one step's new state back to its gates and the previous cell."""
    squashed = xp.tanh(cell)
    through_hidden = d_hidden * gates.output * (1 - squashed**2)
    # The cell is used twice, by the next step and by this step's hidden state, so two terms add.
    d_cell = cell_carry + through_hidden
    d_gates = Gates(
        input=d_cell * gates.candidate,
        candidate=d_cell * gates.input,
        forget=d_cell * previous_cell,
        output=d_hidden * squashed,
    )
    # Only the forget gate scales this path. This is why an LSTM can remember.
    return d_gates, d_cell * gates.forget


def sigmoid_slope(y: Tensor) -> Tensor:
    """The sigmoid's derivative at the point where its value is y."""
    return y * (1 - y)


def gates_pullback(
    x: Tensor, previous_hidden: Tensor, weight: Tensor, gates: Gates, d_gates: Gates
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Send the gates' gradients back through their nonlinearities and their one product."""
    d_input = d_gates.input * sigmoid_slope(gates.input)
    d_candidate = d_gates.candidate * (1 - gates.candidate**2)
    d_forget = d_gates.forget * sigmoid_slope(gates.forget)
    d_output = d_gates.output * sigmoid_slope(gates.output)
    d_total = xp.concatenate([d_input, d_candidate, d_forget, d_output], axis=1)

    # From here on, it is the pullback of the basic cell.
    d_x, d_previous_hidden = xp.split(d_total @ weight.T, [x.shape[1]], axis=1)
    d_weight = xp.concatenate([x, previous_hidden], axis=1).T @ d_total
    d_bias = d_total.sum(axis=0)
    return d_x, d_previous_hidden, d_weight, d_bias


def lstm_backpropagate(
    tape: list[Record], weight: Tensor, d_outputs: Tensor, d_final: tuple[Tensor, Tensor]
) -> tuple[Tensor, rt.LSTMState, Tensor, Tensor]:
    """The reversed loop of lesson 04, with one carry for each half of the state."""
    hidden_carry, cell_carry = d_final
    d_inputs = [None] * len(tape)
    d_weight, d_bias = 0, 0
    for t in reversed(range(len(tape))):
        x, previous_hidden, previous_cell, gates, cell = tape[t]
        d_hidden = d_outputs[t] + hidden_carry
        d_gates, cell_carry = update_pullback(gates, previous_cell, cell, d_hidden, cell_carry)
        d_inputs[t], hidden_carry, d_weight_now, d_bias_now = gates_pullback(
            x, previous_hidden, weight, gates, d_gates
        )
        d_weight += d_weight_now
        d_bias += d_bias_now
    return xp.stack(d_inputs), rt.LSTMState(hidden_carry, cell_carry), d_weight, d_bias


def chrono_bias(lifetimes: np.ndarray) -> np.ndarray:
    """Biases with which a unit of lifetime τ keeps 1 − 1/τ of its cell, and writes 1/τ."""
    forget = np.log(lifetimes - 1)  # solves σ(b) = 1 − 1/τ
    input = -forget  # since σ(−b) = 1 − σ(b)
    candidate = output = np.zeros(len(lifetimes))
    return np.concatenate([input, candidate, forget, output])
