"""The basic recurrent cell (Elman, 1990)."""

from __future__ import annotations

from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.staged import StagedCell, Step, StepGradients, Weights, join_rows, split_rows
from rnn_teach.tensor import glorot_uniform, relu, tanh, zeros
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class BasicRNNCell(StagedCell):
    """hidden = tanh([x, hidden] @ weight + bias), or the same with ReLU.

    `weight` is (input_size + hidden_size, hidden_size). The state is the hidden state alone.
    """

    CIRCUIT = "basic"

    weight: Tensor
    bias: Tensor | None

    def step(self, from_input: Tensor, state: Tensor, recurrent: Affine) -> Step:
        # The input and the previous state each go through their own rows of the weights.
        total = from_input + state @ recurrent.weight
        if self.nonlinearity == "tanh":
            hidden = tap("hidden", tanh(total))  # Each unit is squashed to between −1 and 1.
        else:
            hidden = tap("hidden", relu(total))  # Each negative unit becomes 0.
        return Step(output=hidden, state=hidden, saved=hidden)

    def step_pullback(
        self, hidden: Tensor, d_output: Tensor, d_state: Tensor, transposed: Tensor
    ) -> StepGradients:
        # The hidden state is used twice, as the output and by the next step, so two gradients add.
        d_hidden = d_output + d_state
        if self.nonlinearity == "tanh":
            # The derivative of a tanh with value y is 1 − y². It is small near −1 and 1.
            d_total = d_hidden * (1 - hidden * hidden)
        else:
            # The derivative of a ReLU is 1 where its value is positive, and 0 elsewhere.
            d_total = d_hidden * (hidden > 0)
        # Every step back multiplies by this one matrix. This is why gradients vanish or explode.
        d_previous = d_total @ transposed
        return StepGradients(from_input=d_total, from_state=d_total, state=d_previous)

    # The rest makes the parameters, and says where they are.

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        nonlinearity: str = "tanh",
        *,
        bias: bool = True,
        seed: Seed = None,
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size)
        self.weight = glorot_uniform((input_size + hidden_size, hidden_size), seed)
        self.bias = zeros(hidden_size) if bias else None
        self.nonlinearity = nonlinearity

    def weights(self) -> Weights:
        return split_rows(self.weight, self.bias, self.input_size)

    def fields_from(self, weights: Weights) -> dict[str, Tensor | None]:
        return {"weight": join_rows(weights), "bias": weights.input.bias}

    @property
    def hidden_size(self) -> int:
        return self.weight.shape[1]

    @property
    def input_size(self) -> int:
        return len(self.weight) - self.hidden_size

    def check_settings(self) -> None:
        if self.nonlinearity not in ("tanh", "relu"):
            raise ValueError(f'nonlinearity must be "tanh" or "relu", not {self.nonlinearity!r}.')
