"""A cell that reads a sequence from its last step to its first."""

from __future__ import annotations

from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import Cell, RNNOutput, State
from rnn_teach.layers.sequence import SequenceLayer, checked_sequences
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor.padding import checked_lengths, reverse_in_time


class ReversedRecurrentLayer(SequenceLayer):
    """The backward half of a bidirectional layer, by itself.

    Each output is at the step of its input. Without `line_up`, the outputs stay in the order in
    which they were computed, as Keras's `go_backwards` leaves them.
    """

    def __init__(self, cell: Cell, line_up: bool = True) -> None:
        self.backward = RecurrentLayer(cell)
        self.line_up = line_up

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        backwards, lengths = self._reversed(x, lengths)
        outputs, state = self.backward.run(backwards, initial_state, lengths)
        return RNNOutput(self._lined_up(outputs, lengths), state)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        backwards, lengths = self._reversed(x, lengths)
        (outputs, state), back = self.backward.run_with_pullback(backwards, initial_state, lengths)
        result = RNNOutput(self._lined_up(outputs, lengths), state)

        def pullback(d_result: RNNOutput) -> tuple[ReversedRecurrentLayer, Tensor, State]:
            d_outputs, d_final = d_result
            # Reversing is its own pullback.
            d_layer, d_x, d_state = back(RNNOutput(self._lined_up(d_outputs, lengths), d_final))
            return self.gradient(backward=d_layer), reverse_in_time(d_x, lengths), d_state

        return result, pullback

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        """The output after the whole sequence has been read, which is at its first step."""
        backwards, lengths = self._reversed(x, lengths)
        return self.backward.last_output(backwards, initial_state, lengths)

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        return gradients.value_with_pullback(lambda me, x: me.summary(x, None, lengths), self, x)

    def _reversed(self, x: Any, lengths: Any) -> tuple[Tensor, Any]:
        x = checked_sequences(type(self).__name__, x, self.backward.cell)
        lengths = None if lengths is None else checked_lengths(lengths, *self._sizes(x))
        return reverse_in_time(x, lengths), lengths

    def _lined_up(self, outputs: Any, lengths: Any) -> Any:
        return reverse_in_time(outputs, lengths) if self.line_up else outputs
