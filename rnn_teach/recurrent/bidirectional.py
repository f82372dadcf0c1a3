"""Two cells that read a sequence in opposite directions."""

from __future__ import annotations

from typing import Any, NamedTuple

from rnn_teach import tree
from rnn_teach.autodiff.entry_points import direct
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import Cell, RNNOutput, State
from rnn_teach.layers.sequence import (
    SequenceLayer,
    checked_sequences,
    states_for,
)
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.merge import BY_NAME, Merge, merge_with_pullback
from rnn_teach.tensor.padding import checked_lengths, hold, length_mask, reverse_in_time


class BidirectionalState(NamedTuple):
    forward: State
    backward: State


class BidirectionalRecurrentLayer(SequenceLayer):
    """At each step, what one cell has read up to it merged with what another has read back to it.

    `merge` is "concatenate", "sum", "average", "multiply", "stack", or a function of the two
    outputs that treats each step and each sequence separately.
    """

    def __init__(
        self, forward_cell: Cell, backward_cell: Cell, merge: str | Merge = "concatenate"
    ) -> None:
        self.forward = RecurrentLayer(forward_cell)
        self.backward = RecurrentLayer(backward_cell)
        self.merge = merge

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        x, backwards, first, lengths, active = self._prepared(x, initial_state, lengths)
        ahead = self.forward.run(x, first.forward, lengths)
        behind = self.backward.run(backwards, first.backward, lengths)
        # The backward outputs come last step first, so they are turned round again to line up.
        merged = self._merge(ahead.output, reverse_in_time(behind.output, lengths))
        return RNNOutput(hold(active, merged), BidirectionalState(ahead.state, behind.state))

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        x, backwards, first, lengths, active = self._prepared(x, initial_state, lengths)
        ahead, forward_pullback = _with_pullback(self.forward, x, first.forward, lengths)
        behind, backward_pullback = _with_pullback(
            self.backward, backwards, first.backward, lengths
        )
        lined_up = reverse_in_time(behind.output, lengths)
        merged, merge_pullback = merge_with_pullback(self._merge, ahead.output, lined_up)
        result = RNNOutput(hold(active, merged), BidirectionalState(ahead.state, behind.state))

        def pullback(d_result: RNNOutput) -> tuple[BidirectionalRecurrentLayer, Tensor, State]:
            d_merged, d_final = d_result
            d_ahead, d_lined_up = merge_pullback(hold(active, d_merged))
            d_forward, d_x, d_first = forward_pullback(RNNOutput(d_ahead, d_final.forward))
            d_behind = RNNOutput(reverse_in_time(d_lined_up, lengths), d_final.backward)
            d_backward, d_backwards, d_last = backward_pullback(d_behind)
            return (
                self.gradient(forward=d_forward, backward=d_backward),
                tree.add(d_x, reverse_in_time(d_backwards, lengths)),  # both read every input
                BidirectionalState(d_first, d_last),
            )

        return result, pullback

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        """Unlike `last_output`, whose backward half has read one token, both have read it all."""
        self._summarises_by_parts(BidirectionalRecurrentLayer)  # it does, or this raises
        x, backwards, first, lengths, _ = self._prepared(x, initial_state, lengths)
        return self._merge(
            self.forward.last_output(x, first.forward, lengths),
            self.backward.last_output(backwards, first.backward, lengths),
        )

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        x, backwards, _, lengths, _ = self._prepared(x, None, lengths)
        ahead, forward_pullback = self.forward._summary_with_pullback(x, lengths)
        behind, backward_pullback = self.backward._summary_with_pullback(backwards, lengths)
        summary, merge_pullback = merge_with_pullback(self._merge, ahead, behind)

        def pullback(d_summary: Tensor) -> tuple[BidirectionalRecurrentLayer, Tensor]:
            d_ahead, d_behind = merge_pullback(d_summary)
            d_forward, d_x = forward_pullback(d_ahead)
            d_backward, d_backwards = backward_pullback(d_behind)
            d_x = tree.add(d_x, reverse_in_time(d_backwards, lengths))
            return self.gradient(forward=d_forward, backward=d_backward), d_x

        return summary, pullback

    @property
    def _merge(self) -> Merge:
        return BY_NAME[self.merge] if isinstance(self.merge, str) else self.merge

    def _prepared(self, x: Any, initial_state: State, lengths: Any) -> tuple[Any, ...]:
        name, active = type(self).__name__, None
        x = checked_sequences(name, x, self.forward.cell)
        first = BidirectionalState(*states_for(name, initial_state, 2, "direction"))
        if lengths is not None:
            steps, batch = self._sizes(x)
            lengths = checked_lengths(lengths, steps, batch)
            active = length_mask(lengths, steps)
        return x, reverse_in_time(x, lengths), first, lengths, active

    def _reads_ids(self, depth: int) -> bool:
        is_unchanged = self._equations_from is BidirectionalRecurrentLayer
        return is_unchanged and self.forward._reads_ids(depth) and self.backward._reads_ids(depth)

    def check_settings(self) -> None:
        if not callable(self.merge) and self.merge not in list(BY_NAME):
            raise ValueError(
                f"merge must be a function or one of {list(BY_NAME)}, not {self.merge!r}."
            )
        if isinstance(self.merge, Layer):
            raise TypeError(
                "A merge has no parameters. Concatenate, and put the layer after this one."
            )


def _with_pullback(layer: RecurrentLayer, *arguments: Any) -> tuple[RNNOutput, Pullback]:
    return direct(layer, "run_with_pullback")(layer, *arguments)
