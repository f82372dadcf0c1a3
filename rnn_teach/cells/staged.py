"""A cell written in stages, so that one set of equations serves a single step and a fast loop.

The RNN, the LSTM and the GRU all begin with two products: one of the input, and one of the hidden
state. Only the second has to wait for the step before. So a cell writes `step`, which starts after
the input's product, and `step_pullback`, which stops before the weights' gradients. This file adds
those two missing parts for one step. `recurrent/fast/staged_loop.py` adds them for all the steps
of a sequence at once.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import Cell, RNNOutput, State, checked_step, constant


class Weights(NamedTuple):
    """Each matrix has a block of `hidden_size` columns for each gate."""

    input: Affine
    recurrent: Affine


class Step(NamedTuple):
    output: Tensor
    """The new hidden state."""
    state: State
    saved: Any
    """The values that `step_pullback` will need."""


class StepGradients(NamedTuple):
    """The gradients of the two products, with the gates side by side, and of the previous state."""

    from_input: Tensor
    from_state: Tensor
    state: State


class StagedCell(Cell):
    GATES: ClassVar[tuple[str, ...]] = ("hidden",)
    """The blocks of the weights' columns. With several, each product is (gates, batch, hidden)."""

    _NOT_FORWARD_CODE = Cell._NOT_FORWARD_CODE | {"step_pullback", "fields_from"}

    if TYPE_CHECKING:

        @property
        def input_size(self) -> int: ...
        @property
        def hidden_size(self) -> int: ...

    def __call__(self, x: Tensor, state: State) -> RNNOutput:
        x, state = checked_step(self, x, state)
        weights, recurrent = self._arranged()
        from_input = self.by_gate(weights.input(x))
        output, next_state, _ = self.step(from_input, state, recurrent)
        return RNNOutput(output, next_state)

    def value_with_pullback(self, x: Tensor, state: State) -> tuple[RNNOutput, Pullback]:
        x, state = checked_step(self, x, state)
        weights, recurrent = self._arranged()
        from_input = self.by_gate(weights.input(x))
        output, next_state, saved = self.step(from_input, state, recurrent)

        def pullback(d_result: RNNOutput) -> tuple[Cell, Tensor, State]:
            d_from_input, d_from_state, d_previous = self.step_pullback(
                saved, d_result.output, d_result.state, weights.recurrent.weight.T
            )
            # A weight's gradient is what it multiplied, transposed, times the product's gradient.
            d_cell = self.gradient_from(
                weights.input.gradient(x, d_from_input),
                weights.recurrent.gradient(self.hidden_of(state), d_from_state),
            )
            d_x = d_from_input @ weights.input.weight.T
            return d_cell, d_x, d_previous

        return RNNOutput(output, next_state), pullback

    # A subclass writes these four, and has an `input_size` and a `hidden_size`.

    def step(self, from_input: Tensor, state: State, recurrent: Affine) -> Step:
        raise NotImplementedError

    def step_pullback(
        self, saved: Any, d_output: Tensor, d_state: State, transposed: Tensor
    ) -> StepGradients:
        """`transposed` is the recurrent weight's transpose."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """The parameters, arranged for the two products."""
        raise NotImplementedError

    def fields_from(self, weights: Weights) -> dict[str, Tensor | None]:
        """The inverse of `weights`: each parameter by its name."""
        raise NotImplementedError

    # A cell whose state has more parts than the hidden state writes these two as well.

    @constant
    def zero_state(self, x: Tensor) -> State:
        return xp.zeros((len(x), self.hidden_size), self.dtype)

    def hidden_of(self, state: State) -> Tensor:
        return state

    def by_gate(self, fused: Tensor) -> Tensor:
        """(..., batch, gates × hidden) as (..., gates, batch, hidden)."""
        if len(self.GATES) == 1:
            return fused
        return fused.reshape(*fused.shape[:-1], len(self.GATES), self.hidden_size).swapaxes(-3, -2)

    def gradient_from(self, d_input: Affine, d_recurrent: Affine) -> Self:
        return self.gradient(**self.fields_from(Weights(d_input, d_recurrent)))

    def _arranged(self) -> tuple[Weights, Affine]:
        """The weights, and the recurrent ones again in the form that `step` takes."""
        weights = self.weights()
        weight, bias = weights.recurrent
        if len(self.GATES) > 1:
            weight = backend.gate_weights(weight, len(self.GATES))
        return weights, Affine(weight, None if bias is None else self.by_gate(bias[None]))

    def __init_subclass__(cls) -> None:
        # A class with its own `step_pullback` has a hand-written pullback: the one above.
        inherited = cls.value_with_pullback
        if (
            "step_pullback" in vars(cls)
            and cls.__call__ is StagedCell.__call__
            and (inherited is StagedCell.value_with_pullback or not cls.has_own_pullback())
        ):
            cls.value_with_pullback = StagedCell.value_with_pullback  # type: ignore[method-assign]
        super().__init_subclass__()


def split_rows(weight: Tensor, bias: Tensor | None, input_size: int) -> Weights:
    """[x, h] @ weight is x @ (its top rows) + h @ (the rest)."""
    return Weights(Affine(weight[:input_size], bias), Affine(weight[input_size:]))


def join_rows(weights: Weights) -> Tensor:
    return xp.concatenate([weights.input.weight, weights.recurrent.weight])
