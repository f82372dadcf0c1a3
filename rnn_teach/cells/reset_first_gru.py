"""The GRU as first published (Cho and others, 2014), with the reset applied before the product."""

from __future__ import annotations

from typing import Any

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells.cell import Cell, RNNOutput, checked_step
from rnn_teach.tensor import glorot_uniform, sigmoid, zeros
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class ResetFirstGRUCell(Cell):
    """ONNX's default GRU, and Keras's with `reset_after=False`. `GRUCell` cannot hold its weights.

        update, reset = σ of [x, h] @ their columns of weight + bias
        candidate     = tanh([x, reset * h] @ its columns of weight + bias)
        h             = update * h + (1 − update) * candidate

    `weight` is (input_size + hidden_size, 3 * hidden_size), with its columns in that order.
    """

    def __init__(
        self, input_size: int, hidden_size: int, *, bias: bool = True, seed: Seed = None
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size)
        self.weight = glorot_uniform((input_size + hidden_size, 3 * hidden_size), seed)
        self.bias = zeros(3 * hidden_size) if bias else None

    def zero_state(self, x: Tensor) -> Tensor:
        return zeros((len(x), self.hidden_size), self.weight.dtype)

    def __call__(self, x: Tensor, state: Tensor) -> RNNOutput:
        return ResetFirstGRUCell.value_with_pullback(self, x, state)[0]

    def value_with_pullback(self, x: Tensor, state: Tensor) -> tuple[RNNOutput, Pullback]:
        x, state = checked_step(self, x, state)
        inputs, size = self.input_size, self.hidden_size
        gate_weight, candidate_weight = self.weight[:, : 2 * size], self.weight[:, 2 * size :]
        bias = zeros(3 * size, self.weight.dtype) if self.bias is None else self.bias

        joined = xp.concatenate([x, state], axis=1)
        gates = sigmoid(joined @ gate_weight + bias[: 2 * size])
        update = tap("update", gates[:, :size])
        reset = tap("reset", gates[:, size:])
        recalled = xp.concatenate([x, reset * state], axis=1)
        candidate = tap("candidate", xp.tanh(recalled @ candidate_weight + bias[2 * size :]))
        hidden = tap("hidden", update * state + (1 - update) * candidate)

        def pullback(d: RNNOutput) -> tuple[Any, Tensor, Tensor]:
            d_hidden = d.output + d.state
            d_candidate_total = d_hidden * (1 - update) * (1 - candidate**2)
            d_recalled = d_candidate_total @ candidate_weight.T
            d_update = d_hidden * (state - candidate)
            d_reset = d_recalled[:, inputs:] * state
            d_gate_totals = xp.concatenate([d_update, d_reset], axis=1) * gates * (1 - gates)
            d_joined = d_gate_totals @ gate_weight.T

            d_weight = xp.concatenate([joined.T @ d_gate_totals, recalled.T @ d_candidate_total], 1)
            d_bias = xp.sum(xp.concatenate([d_gate_totals, d_candidate_total], axis=1), axis=0)
            d_cell = self.gradient(weight=d_weight, bias=None if self.bias is None else d_bias)
            d_x = d_joined[:, :inputs] + d_recalled[:, :inputs]
            # The old state was used three times: by the gates, by the candidate, and directly.
            d_state = d_joined[:, inputs:] + d_recalled[:, inputs:] * reset + d_hidden * update
            return d_cell, d_x, d_state

        return RNNOutput(hidden, hidden), pullback

    @property
    def hidden_size(self) -> int:
        return self.weight.shape[1] // 3

    @property
    def input_size(self) -> int:
        return len(self.weight) - self.hidden_size
