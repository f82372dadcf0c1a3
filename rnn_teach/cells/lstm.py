"""The long short-term memory cell (Hochreiter and Schmidhuber, 1997; Gers and others, 2000)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import Memory, constant
from rnn_teach.cells.staged import StagedCell, Step, StepGradients, Weights, join_rows, split_rows
from rnn_teach.tensor import as_tensor, glorot_uniform, sigmoid, tanh
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class LSTMState(NamedTuple):
    hidden: Tensor
    cell: Tensor


def _columns(field: str, gate: int) -> property:
    def view(cell: LSTMCell) -> Tensor | None:
        fused = getattr(cell, field)
        return None if fused is None else xp.split(fused, 4, axis=-1)[gate]

    return property(view, doc=f"This gate's columns of `{field}`.")


class LSTMCell(StagedCell):
    """A memory, the cell state, that three gates write to, keep and read from.

    `fused_weight` is (input_size + hidden_size, 4 * hidden_size), with a block of columns for each
    of `GATES`. A positive `forget_bias` makes the untrained cell remember for longer.
    """

    GATES = ("input", "candidate", "forget", "output")
    MEMORY = Memory(state="cell", gate="forget")
    CIRCUIT = "lstm"

    fused_weight: Tensor
    fused_bias: Tensor | None

    def step(self, from_input: Tensor, state: LSTMState, recurrent: Affine) -> Step:
        # Every gate reads the input and the previous hidden state, through weights of its own.
        totals = from_input + state.hidden @ recurrent.weight
        # A gate lies between 0, which is shut, and 1, which is open.
        gates = sigmoid(totals)
        input = tap("input", gates[0])  # This is how much to write to the cell state.
        candidate = tap("candidate", tanh(totals[1]))  # This is what could be written.
        forget = tap("forget", gates[2])  # This is how much of the old cell state to keep.
        output = tap("output", gates[3])  # This is how much of the new cell state to show.

        # The old cell state reaches the new one without passing through any weight.
        cell = tap("cell", forget * state.cell + input * candidate)
        squashed = tanh(cell)  # The cell state can grow, but what is shown stays within ±1.
        hidden = tap("hidden", output * squashed)  # The output gate decides what is shown.
        saved = input, candidate, forget, output, state.cell, squashed
        return Step(output=hidden, state=LSTMState(hidden, cell), saved=saved)

    def step_pullback(
        self, saved: tuple[Tensor, ...], d_output: Tensor, d_state: LSTMState, transposed: Tensor
    ) -> StepGradients:
        input, candidate, forget, output, previous_cell, squashed = saved
        # The hidden state is used twice, as the output and by the next step, so two gradients add.
        d_hidden = d_output + d_state.hidden
        # The cell state is used twice too, by the next step and by this step's hidden state.
        d_cell = d_state.cell + d_hidden * output * (1 - squashed * squashed)

        # In a product, each factor gets the product's gradient times the other factor.
        d_input = d_cell * candidate
        d_candidate = d_cell * input
        d_forget = d_cell * previous_cell
        d_output_gate = d_hidden * squashed
        # Only the forget gate scales this path. This is why an LSTM can remember.
        d_previous_cell = d_cell * forget

        # The derivative of a sigmoid with value y is y (1 − y), and that of a tanh is 1 − y².
        d_input_total = d_input * input * (1 - input)
        d_candidate_total = d_candidate * (1 - candidate * candidate)
        d_forget_total = d_forget * forget * (1 - forget)
        d_output_total = d_output_gate * output * (1 - output)
        # Side by side, the four line up with the columns of the weights.
        d_totals = xp.concatenate(
            [d_input_total, d_candidate_total, d_forget_total, d_output_total], axis=1
        )
        # This path crosses the weights, so it can vanish or explode as in a basic cell.
        d_previous_hidden = d_totals @ transposed
        d_previous = LSTMState(d_previous_hidden, d_previous_cell)
        return StepGradients(from_input=d_totals, from_state=d_totals, state=d_previous)

    # The rest makes the parameters, and says where they are.

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        forget_bias: float = 0.0,
        bias: bool = True,
        seed: Seed = None,
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size)
        if forget_bias and not bias:
            raise ValueError("forget_bias needs a bias to live in. Pass bias=True.")
        self.fused_weight = glorot_uniform((input_size + hidden_size, 4 * hidden_size), seed)
        biases = np.repeat([0, 0, forget_bias, 0], hidden_size)
        self.fused_bias = as_tensor(biases, np.float32) if bias else None

    @constant
    def zero_state(self, x: Tensor) -> LSTMState:
        return LSTMState(hidden=super().zero_state(x), cell=super().zero_state(x))

    def hidden_of(self, state: LSTMState) -> Tensor:
        return state.hidden

    def weights(self) -> Weights:
        return split_rows(self.fused_weight, self.fused_bias, self.input_size)

    def fields_from(self, weights: Weights) -> dict[str, Tensor | None]:
        return {"fused_weight": join_rows(weights), "fused_bias": weights.input.bias}

    @property
    def hidden_size(self) -> int:
        return self.fused_weight.shape[1] // 4

    @property
    def input_size(self) -> int:
        return len(self.fused_weight) - self.hidden_size

    # In these names, "update" is the candidate.
    input_weight, input_bias = _columns("fused_weight", 0), _columns("fused_bias", 0)
    update_weight, update_bias = _columns("fused_weight", 1), _columns("fused_bias", 1)
    forget_weight, forget_bias = _columns("fused_weight", 2), _columns("fused_bias", 2)
    output_weight, output_bias = _columns("fused_weight", 3), _columns("fused_bias", 3)
