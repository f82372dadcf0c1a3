"""A residual connection (He and others, 2016)."""

from __future__ import annotations

from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.sequential import Sequential
from rnn_teach.tensor import as_tensor


class Residual(Sequential):
    """A row of layers whose input is added to its output. Its state is that of a `Sequential`.

    >>> import rnn_teach as rt
    >>> rt.Residual(rt.LayerNorm(3), rt.GRU(3, 3))(rt.ones((5, 2, 3))).shape
    (5, 2, 3)
    """

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        change, state = super().run(x, initial_state, lengths)
        return RNNOutput(self._added(x, change, lengths), state)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        (change, state), layers_pullback = super().run_with_pullback(x, initial_state, lengths)

        def pullback(d_result: RNNOutput) -> tuple[Residual, Tensor | None, State]:
            d_layers, d_x, d_state = layers_pullback(d_result)
            # The input is used twice. One of its two gradients skips the layers, and cannot vanish.
            skipping, _ = self._without_padding(d_result.output, lengths)
            return d_layers, None if d_x is None else d_x + skipping, d_state

        return RNNOutput(self._added(x, change, lengths), state), pullback

    def _added(self, x: Tensor, change: Tensor, lengths: Any) -> Tensor:
        x, _ = self._without_padding(as_tensor(x), lengths)
        if x.shape != getattr(change, "shape", None):
            raise ValueError(
                f"Residual adds its input, shaped {x.shape}, to what its layers give, but that is "
                f"{tree.outline(change)}.\nMake the sizes equal, or end with an rt.Dense."
            )
        return as_tensor(x, change.dtype) + change
