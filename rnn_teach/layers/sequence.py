"""`SequenceLayer`: a layer that reads sequences and has a state."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.entry_points import direct
from rnn_teach.autodiff.layer import Layer, Pullback, automatic, follows_overrides
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.tokens import OneHotIds
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.padding import at_step, checked_lengths, only_at_step, spoiled_unless


class SequenceLayer(Layer):
    """Subclasses write `run`, and `run_with_pullback` if they have a hand-written pullback.

    Sequences are (time, batch, features). `lengths` gives each sequence's number of real steps;
    the rest is padding, which is never read.
    """

    _PULLBACK_OF: ClassVar = Layer._PULLBACK_OF | {"run": "run_with_pullback"}
    _NOT_FORWARD_CODE = Layer._NOT_FORWARD_CODE | {"run_with_pullback", "last_output", "summary"}

    batch_first: Any = False

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        """The output at every step, and the state after the last."""
        raise NotImplementedError(f"{type(self).__name__} needs a run method.")

    @automatic
    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        """`run`, and a function from its gradient to `(d_layer, d_x, d_initial_state)`."""
        return gradients.value_with_pullback(
            lambda layer, x, state: RNNOutput(*layer.run(x, state, lengths)), self, x, initial_state
        )

    def __call__(self, x: Tensor, lengths: Any = None) -> Tensor:
        return self.run(x, None, lengths)[0]

    @follows_overrides
    def value_with_pullback(self, x: Tensor, lengths: Any = None) -> tuple[Tensor, Pullback]:
        (outputs, state), pullback = direct(self, "run_with_pullback")(self, x, None, lengths)
        return outputs, lambda d_outputs: pullback(RNNOutput(d_outputs, tree.zero_gradient(state)))[
            :2
        ]

    def last_output(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        """The output at each sequence's last real step."""
        last = self._last_steps(x, lengths)
        return spoiled_unless(
            last.min(initial=0) >= 0,
            at_step(self._time_first(self._outputs(x, initial_state, lengths)), last),
        )

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        """Each direction's output after it has read the whole sequence, merged."""
        return self.last_output(x, initial_state, lengths)

    def _outputs(self, x: Tensor, initial_state: State, lengths: Any) -> Tensor:
        """By `__call__` where that can be, since a subclass may have changed it."""
        if initial_state is not None:
            outputs = self.run(x, initial_state, lengths)[0]
        else:
            outputs = self(x) if lengths is None else self(x, lengths=lengths)
        if any(self._sizes(y) != self._sizes(x) for y in tree.leaves(outputs)):
            raise ValueError(
                f"This {type(self).__name__} gives {tree.outline(outputs)}, not an output for each "
                "step, so there is no last one to take. Call it directly."
            )
        return outputs

    def _summarises_by_parts(self, parent: type[SequenceLayer]) -> bool:
        """Whether `parent.summary`, which asks the layers inside, would bypass no new code."""
        kind = type(self)
        if kind.run is parent.run and kind.__call__ is parent.__call__:
            return True
        reads_both_ways = any(hasattr(layer, "backward") for layer in layers_in(self))
        if reads_both_ways and kind.summary is parent.summary:
            raise TypeError(
                f"{kind.__name__} has forward code of its own, so it is not known where in its "
                "outputs each direction ends. Give it a summary method too."
            )
        return reads_both_ways

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        last = self._last_steps(x, lengths)
        outputs, pullback = direct(self)(self, x, lengths=lengths)
        steps = self._sizes(x)[0]
        summary = spoiled_unless(last.min(initial=0) >= 0, at_step(self._time_first(outputs), last))
        return summary, lambda d: pullback(self._time_first(only_at_step(d, last, steps)))

    def _reads_ids(self, depth: int) -> bool:
        """Whether `OneHotIds` may stand in for one-hot vectors of this size."""
        return False

    def _time_first(self, sequences: Any) -> Any:
        """Swap time and batch if this layer is `batch_first`. Swapping again undoes it."""
        if not self.batch_first:
            return sequences
        return tree.map(lambda x: xp.swapaxes(x, 0, 1), sequences)

    def _sizes(self, x: Any) -> tuple[int, int]:
        """(time, batch)"""
        shape = x.ids.shape if isinstance(x, OneHotIds) else as_tensor(x).shape
        if len(shape) < 2:
            raise ValueError(
                f"{type(self).__name__} expects a time axis and a batch axis, but got {shape}.\n"
                + one_sequence_advice(self.batch_first)
            )
        return (shape[1], shape[0]) if self.batch_first else shape[:2]

    def _last_steps(self, x: Any, lengths: Any) -> Tensor:
        steps, batch = self._sizes(x)
        lengths = (
            np.full(batch, steps) if lengths is None else checked_lengths(lengths, steps, batch)
        )
        known = backend.concrete(lengths)
        if steps == 0 or (known is not None and not known.all()):
            raise ValueError(
                "An empty sequence has no last output. Leave it out of the batch, or take the "
                "final state from run(), which for an empty sequence is the initial state."
            )
        return lengths.astype(int) - 1


def one_sequence_advice(batch_first: bool) -> str:
    return f"For one sequence, add a batch axis: inputs[{'None' if batch_first else ':, None'}]."


def checked_sequences(owner: str, x: Any, cell: Any, batch_first: bool = False) -> Any:
    """The inputs of a recurrent layer, in its cell's dtype."""
    if isinstance(x, OneHotIds):
        return x
    x, features = as_tensor(x), getattr(cell, "input_size", None)
    are_ids = x.ndim == 2 and x.dtype.kind in "iu"
    if features is None and are_ids:
        return x  # a learner's cell may look tokens up by itself
    if x.ndim < 3 or (features is not None and x.shape[2:] != (features,)):
        if are_ids:
            advice = "For token ids, put rt.OneHot or rt.Embedding before it in an rt.Sequential."
        elif x.ndim == 2 and features in (None, x.shape[1]):
            advice = one_sequence_advice(batch_first)
        elif x.ndim < 3 and features == 1:
            missing = ", ".join(["None"] * (3 - x.ndim))
            advice = f"For one number a step, add the missing axes: inputs[..., {missing}]."
        else:
            advice = "The last axis must be the layer's input_size."
        axes = "batch, time" if batch_first else "time, batch"
        raise ValueError(
            f"{owner} expects inputs shaped ({axes}, {features or 'features'}), but got "
            f"{x.shape}.\n{advice}"
        )
    return as_tensor(x, cell.dtype)


def states_for(owner: str, state: State, count: int, what: str) -> tuple[State, ...]:
    """A state with `count` parts. None stands for None in each."""
    if state is None:
        return (None,) * count
    is_one_layers = hasattr(state, "cell") or (hasattr(state, "backward") and what == "layer")
    if not isinstance(state, tuple | list) or len(state) != count or is_one_layers:
        raise ValueError(
            f"The state of {owner} is a tuple of {count}, one for each {what}, but got "
            f"{tree.outline(state)}.\nPass None to start from zeros, or a state that run returned."
        )
    return tuple(state)
