"""A cell that is linear in its state, so that a layer can run all its steps in parallel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells.cell import Cell, RNNOutput, checked_step, constant


class LinearCell(Cell):
    """hidden = keep * hidden + add, where `keep` and `add` depend only on the input.

    A subclass writes `coefficients`, and has an `input_size` and a `hidden_size`.
    """

    if TYPE_CHECKING:

        @property
        def hidden_size(self) -> int: ...

    def coefficients(self, x: Tensor) -> tuple[Tensor, Tensor, Pullback]:
        """`keep` and `add` for each row of `x`, and their pullback, which gives (d_cell, d_x)."""
        raise NotImplementedError

    def __call__(self, x: Tensor, state: Tensor) -> RNNOutput:
        x, state = checked_step(self, x, state)
        keep, add, _ = self.coefficients(x)
        hidden = tap("hidden", keep * state + add)
        return RNNOutput(hidden, hidden)

    def value_with_pullback(self, x: Tensor, state: Tensor) -> tuple[RNNOutput, Pullback]:
        x, state = checked_step(self, x, state)
        keep, add, coefficients_pullback = self.coefficients(x)
        hidden = keep * state + add

        def pullback(d_result: RNNOutput) -> tuple[Self, Tensor, Tensor]:
            # The hidden state is used twice, as the output and by the next step.
            d_hidden = d_result.output + d_result.state
            d_keep = d_hidden * state
            # No weight lies on the path back through time.
            d_previous = d_hidden * keep
            d_cell, d_x = coefficients_pullback((d_keep, d_hidden))
            return d_cell, d_x, d_previous

        return RNNOutput(hidden, hidden), pullback

    @constant
    def zero_state(self, x: Tensor) -> Tensor:
        return xp.zeros((len(x), self.hidden_size), self.dtype)

    def __init_subclass__(cls) -> None:
        # The first class to write `coefficients` writes their pullback with them. One that changes
        # them afterwards may have kept a pullback that no longer fits.
        is_first = all("coefficients" not in vars(b) or b is LinearCell for b in cls.__mro__[1:])
        if is_first and "coefficients" in vars(cls) and cls.__call__ is LinearCell.__call__:
            cls.value_with_pullback = cls.value_with_pullback  # type: ignore[method-assign]
        super().__init_subclass__()
