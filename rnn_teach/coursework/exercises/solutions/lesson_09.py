"""Solutions to lesson 09: the GRU's step and its pullback, and an LSTM that counts."""

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp

Gates = tuple[Tensor, Tensor, Tensor]  # update, reset, candidate


def gru_step(
    x: Tensor, previous: Tensor, input_weight: Tensor, state_weight: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The GRU's two gates, its candidate and its new state."""
    from_input = x @ input_weight + bias
    from_state = previous @ state_weight
    input_update, input_reset, input_candidate = xp.split(from_input, 3, axis=1)
    state_update, state_reset, state_candidate = xp.split(from_state, 3, axis=1)
    update = rt.sigmoid(input_update + state_update)
    reset = rt.sigmoid(input_reset + state_reset)
    candidate = xp.tanh(input_candidate + reset * state_candidate)
    hidden = update * previous + (1 - update) * candidate
    return update, reset, candidate, hidden


def mix_pullback(
    update: Tensor, previous: Tensor, candidate: Tensor, d_hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The pullback of the step's last line, which mixes the old state with the candidate."""
    # Opening the gate lets through more of the old state, and also less of the candidate.
    d_update = d_hidden * (previous - candidate)
    d_previous = d_hidden * update
    d_candidate = d_hidden * (1 - update)
    return d_update, d_previous, d_candidate


def gru_pullback(
    x: Tensor,
    previous: Tensor,
    input_weight: Tensor,
    state_weight: Tensor,
    gates: Gates,
    d_hidden: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Send the gradient of one step's new state back to all that the step used."""
    update, reset, candidate = gates
    d_update, through_mix, d_candidate = mix_pullback(update, previous, candidate, d_hidden)
    d_candidate_total = d_candidate * (1 - candidate**2)

    # The reset gate multiplied the candidate's block of the state's product.
    _, _, candidate_weight = xp.split(state_weight, 3, axis=1)
    d_reset = d_candidate_total * (previous @ candidate_weight)
    d_gate_totals = [d_update * update * (1 - update), d_reset * reset * (1 - reset)]

    # The two products get the same gradient, except in the block that the reset gate scaled.
    d_from_input = xp.concatenate([*d_gate_totals, d_candidate_total], axis=1)
    d_from_state = xp.concatenate([*d_gate_totals, d_candidate_total * reset], axis=1)

    d_x = d_from_input @ input_weight.T
    through_weights = d_from_state @ state_weight.T
    d_previous = through_mix + through_weights
    d_input_weight = x.T @ d_from_input
    d_state_weight = previous.T @ d_from_state
    d_bias = d_from_input.sum(axis=0)
    return d_x, d_previous, d_input_weight, d_state_weight, d_bias


def lstm_counter() -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias of one LSTM unit whose cell counts the a's minus the b's."""
    # The columns are the input gate, the candidate, the forget gate and the output gate.
    signs = [
        [+1, +1, +1, +1],  # a: write +1, and keep the count
        [+1, -1, +1, +1],  # b: write −1, and keep the count
        [-1, 0, -1, +1],  # full stop: write nothing, and keep nothing
        [0, 0, 0, 0],  # the hidden state is not needed
    ]
    strength = 20.0  # large enough to open or shut each gate fully
    return strength * np.array(signs), np.zeros(4)
