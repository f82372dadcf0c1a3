"""Any recurrent layer, for inputs that have the batch before time."""

from __future__ import annotations

from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.sequence import SequenceLayer
from rnn_teach.tensor import as_tensor


class BatchFirst(SequenceLayer):
    """`layer`, taking and giving (batch, time, features). Its state is the layer's own."""

    batch_first = True

    def __init__(self, layer: SequenceLayer) -> None:
        if not isinstance(layer, SequenceLayer) or layer.batch_first:
            raise TypeError(f"BatchFirst needs a recurrent layer with time first, not {layer!r}.")
        self.layer = layer

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        outputs, state = self.layer.run(self._inputs(x), initial_state, lengths)
        return RNNOutput(self._time_first(outputs), state)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        (outputs, state), back = self.layer.run_with_pullback(
            self._inputs(x), initial_state, lengths
        )
        result = RNNOutput(self._time_first(outputs), state)

        def pullback(d_result: RNNOutput) -> tuple[BatchFirst, Tensor, State]:
            d_outputs, d_final = d_result
            d_layer, d_x, d_state = back(RNNOutput(self._time_first(d_outputs), d_final))
            return self.gradient(layer=d_layer), self._time_first(d_x), d_state

        return result, pullback

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        return self.layer.summary(self._inputs(x), initial_state, lengths)

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        return gradients.value_with_pullback(lambda me, x: me.summary(x, None, lengths), self, x)

    def _inputs(self, x: Any) -> Tensor:
        if (x := as_tensor(x)).ndim < 3:
            raise ValueError(
                f"BatchFirst expects inputs shaped (batch, time, features), but got {x.shape}.\n"
                "For one sequence, add a batch axis: inputs[None]."
            )
        return self._time_first(x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.layer!r})"
