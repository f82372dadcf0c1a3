"""A whole sequence as one vector."""

from __future__ import annotations

from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor
from rnn_teach.backend.structure import flatten, is_node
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
        if _has_summary_pullback(self.layer):
            summary, layer_pullback = self.layer._summary_with_pullback(x, lengths)
        else:  # A subclass may summarise in its own way. The pullbacks that it calls still run.
            summary, layer_pullback = gradients.value_with_pullback(
                lambda layer, x: layer.summary(x, None, lengths), self.layer, x
            )

        def pullback(d_summary: Tensor) -> tuple[Summary, Tensor]:
            d_layer, d_x = layer_pullback(d_summary)
            return self.gradient(layer=d_layer), d_x

        return summary, pullback

    @property
    def batch_first(self) -> bool:
        return self.layer.batch_first

    def _reads_ids(self, depth: int) -> bool:
        is_unchanged = self._equations_from is Summary and _has_summary_pullback(self.layer)
        return is_unchanged and self.layer._reads_ids(depth)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.layer!r})"


def _has_summary_pullback(layer: SequenceLayer) -> bool:
    """Whether the classes that wrote the equations wrote a pullback for their summaries too."""
    kind = layer._equations_from
    if "_summary_with_pullback" not in vars(kind):
        return False
    parts = flatten(list(vars(layer).values()), is_leaf=is_node)[0]
    return all(_has_summary_pullback(part) for part in parts if isinstance(part, SequenceLayer))
