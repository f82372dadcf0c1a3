"""A whole sequence as one vector."""

from __future__ import annotations

from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor
from rnn_teach.layers.sequence import SequenceLayer


class Summary(Layer):
    """`layer.summary` as a layer for a classifier: (time, batch, features) to (batch, hidden)."""

    def __init__(self, layer: SequenceLayer) -> None:
        if not isinstance(layer, SequenceLayer):
            raise TypeError(
                f"Summary needs a recurrent layer, such as rt.LSTM(3, 4), not {layer!r}."
            )
        self.layer = layer

    def __call__(self, x: Tensor, lengths: Any = None) -> Tensor:
        return self.layer.summary(x, None, lengths)

    def value_with_pullback(self, x: Tensor, lengths: Any = None) -> tuple[Tensor, Pullback]:
        if self._is_built_in():
            summary, layer_pullback = self.layer._summary_with_pullback(x, lengths)
        else:  # a subclass may summarise in its own way; the pullbacks that it calls still run
            summary, layer_pullback = gradients.value_with_pullback(
                lambda layer, x: layer.summary(x, None, lengths), self.layer, x
            )

        def pullback(d_summary: Tensor) -> tuple[Summary, Tensor]:
            d_layer, d_x = layer_pullback(gradients.checked_gradient(d_summary, summary, "d_y"))
            return self.gradient(layer=d_layer), d_x

        return summary, pullback

    @property
    def batch_first(self) -> bool:
        return self.layer.batch_first

    def _is_built_in(self) -> bool:
        readers = [part for part in layers_in(self.layer) if isinstance(part, SequenceLayer)]
        return all(
            type(part).__module__.startswith(("rnn_teach.layers.", "rnn_teach.recurrent."))
            for part in readers
        )

    def _reads_ids(self, depth: int) -> bool:
        return type(self) is Summary and self._is_built_in() and self.layer._reads_ids(depth)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.layer!r})"
