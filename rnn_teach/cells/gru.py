"""The gated recurrent unit (Cho and others, 2014), with the reset applied after the product."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import Memory
from rnn_teach.cells.staged import StagedCell, Step, StepGradients, Weights
from rnn_teach.tensor import glorot_uniform, sigmoid, tanh, zeros
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed, initialized

# The parameters of each gate begin with these names. Here "output" is the candidate.
FIELD_PREFIXES = ("update", "reset", "output")
FIELD_ENDINGS = ("kernel", "bias", "recurrent_kernel", "recurrent_bias")


class GRUCell(StagedCell):
    """One state, and a gate that mixes it with a candidate.

    Each of the six products has its own weight and bias, such as `update_recurrent_kernel` and
    `update_recurrent_bias`. An initializer is a function of a shape; it is also given `seed=` if
    it takes one.
    """

    GATES = ("update", "reset", "candidate")
    MEMORY = Memory(state="hidden", gate="update")
    CIRCUIT = "gru"

    update_kernel: Tensor
    update_bias: Tensor | None

    def step(self, from_input: Tensor, state: Tensor, recurrent: Affine) -> Step:
        # The previous state's products stay apart from the input's, since one is about to be reset.
        from_state = recurrent(state)
        # A gate lies between 0, which is shut, and 1, which is open.
        gates = sigmoid(from_input[:2] + from_state[:2])
        update = tap("update", gates[0])  # This is how much of the old state to keep.
        reset = tap("reset", gates[1])  # This is how much of the old state the candidate may see.

        recalled = from_state[2]  # This is what the old state has to say to the candidate.
        candidate = tap("candidate", tanh(from_input[2] + reset * recalled))
        # The new state is an average of the old one and the candidate.
        hidden = tap("hidden", update * state + (1 - update) * candidate)
        return Step(output=hidden, state=hidden, saved=(update, reset, recalled, candidate, state))

    def step_pullback(
        self, saved: tuple[Tensor, ...], d_output: Tensor, d_state: Tensor, transposed: Tensor
    ) -> StepGradients:
        update, reset, recalled, candidate, previous = saved
        # The hidden state is used twice, as the output and by the next step, so two gradients add.
        d_hidden = d_output + d_state
        # Opening the update gate moves the new state from the candidate towards the old state.
        d_update = d_hidden * (previous - candidate)
        d_candidate = d_hidden * (1 - update)

        # The derivative of a tanh with value y is 1 − y².
        d_candidate_total = d_candidate * (1 - candidate * candidate)
        # In a product, each factor gets the product's gradient times the other factor.
        d_reset = d_candidate_total * recalled
        d_recalled = d_candidate_total * reset
        # The derivative of a sigmoid with value y is y (1 − y).
        d_update_total = d_update * update * (1 - update)
        d_reset_total = d_reset * reset * (1 - reset)

        # The reset gate scaled only the state's part of the candidate, so the last blocks differ.
        d_from_input = xp.concatenate([d_update_total, d_reset_total, d_candidate_total], axis=1)
        d_from_state = xp.concatenate([d_update_total, d_reset_total, d_recalled], axis=1)
        # The old state was used twice. The path through the update gate skips the weights.
        d_previous = d_hidden * update + d_from_state @ transposed
        return StepGradients(from_input=d_from_input, from_state=d_from_state, state=d_previous)

    # The rest makes the parameters, and says where they are.

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        *,
        kernel_initializer: Callable[..., Tensor] = glorot_uniform,
        bias_initializer: Callable[..., Tensor] = zeros,
        bias: bool = True,
        seed: Seed = None,
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size)
        generator = np.random.default_rng(seed)
        for gate in FIELD_PREFIXES:
            for prefix, rows in ((gate, input_size), (f"{gate}_recurrent", hidden_size)):
                kernel = initialized(kernel_initializer, (rows, hidden_size), generator)
                biases = initialized(bias_initializer, (hidden_size,), generator) if bias else None
                setattr(self, f"{prefix}_kernel", kernel)
                setattr(self, f"{prefix}_bias", biases)

    def weights(self) -> Weights:
        def joined(ending: str) -> Tensor:
            return xp.concatenate([getattr(self, f"{g}_{ending}") for g in FIELD_PREFIXES], axis=-1)

        has_bias = self.update_bias is not None
        return Weights(
            Affine(joined("kernel"), joined("bias") if has_bias else None),
            Affine(joined("recurrent_kernel"), joined("recurrent_bias") if has_bias else None),
        )

    def fields_from(self, weights: Weights) -> dict[str, Tensor | None]:
        return {
            f"{gate}_{ending}": part
            for ending, fused in zip(FIELD_ENDINGS, weights.input + weights.recurrent, strict=True)
            if fused is not None
            for gate, part in zip(FIELD_PREFIXES, xp.split(fused, 3, axis=-1), strict=True)
        }

    @property
    def input_size(self) -> int:
        return self.update_kernel.shape[0]

    @property
    def hidden_size(self) -> int:
        return self.update_kernel.shape[1]
