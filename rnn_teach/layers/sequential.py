"""`Sequential`: a model made by putting layers in a row."""

from __future__ import annotations

from textwrap import indent
from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells import Cell
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.chain import has_state, run_chain, run_chain_with_pullback
from rnn_teach.layers.sequence import SequenceLayer, states_for
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.padding import checked_lengths, hold, length_mask


class Sequential(SequenceLayer):
    """Each layer's output is the next one's input. Lengths and state go to those that take them.

    Its state has an entry for each layer, None for those without one.

    >>> import rnn_teach as rt
    >>> model = rt.Sequential(rt.OneHot(9), rt.LSTM(9, 4), rt.Dense(4, 9))
    >>> model([[1, 2], [3, 4], [5, 6]]).shape
    (3, 2, 9)
    """

    def __init__(self, *layers: Layer) -> None:
        for layer in layers:
            if isinstance(layer, Cell) or not isinstance(layer, Layer):
                raise TypeError(
                    f"Sequential takes layers, each as its own argument, but got {layer!r}.\n"
                    "Wrap a cell in rt.RecurrentLayer and a function in rt.Function."
                )
        self.layers = layers

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        x, _ = self._without_padding(x, lengths)
        return run_chain(self.layers, x, self._states(initial_state), lengths)

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        x, active = self._without_padding(x, lengths)
        states = self._states(initial_state)
        result, chain_pullback = run_chain_with_pullback(self.layers, x, states, lengths)

        def pullback(d_result: RNNOutput) -> tuple[Sequential, Tensor, State]:
            d_layers, d_x, d_states = chain_pullback(d_result)
            return self.gradient(layers=d_layers), hold(active, d_x), d_states

        return result, pullback

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        """The summary of the last recurrent layer, put through the layers after it."""
        if not self._summarises_by_parts(Sequential):
            return super().summary(x, initial_state, lengths)
        states, (x, _) = self._states(initial_state), self._without_padding(x, lengths)
        top = max((i for i, layer in enumerate(self.layers) if _layouts(layer)), default=None)
        reader = None if top is None else self.layers[top]
        if top is None or not isinstance(reader, SequenceLayer):
            return super().summary(x, initial_state, lengths)
        x = run_chain(self.layers[:top], x, states[:top], lengths).output
        x = reader.summary(x, states[top], lengths)
        return run_chain(self.layers[top + 1 :], x, states[top + 1 :], None).output

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        return gradients.value_with_pullback(lambda me, x: me.summary(x, None, lengths), self, x)

    def _without_padding(self, x: Any, lengths: Any) -> tuple[Any, Tensor | None]:
        """Padding becomes zeros, so that not even the layers before the recurrent one read it."""
        if lengths is None:
            return x, None
        steps, batch = self._sizes(x)
        active = length_mask(checked_lengths(lengths, steps, batch), steps)
        active = xp.transpose(active) if self.batch_first else active
        return hold(active, as_tensor(x)), active

    def _ends_in_sigmoid(self) -> bool:
        return bool(self.layers) and self.layers[-1]._ends_in_sigmoid()

    def _states(self, state: State) -> tuple[State, ...]:
        states = states_for(type(self).__name__, state, len(self.layers), "layer")
        for layer, part in zip(self.layers, states, strict=True) if state is not None else ():
            if has_state(layer):
                continue
            name = type(layer).__name__
            if part is not None:
                raise ValueError(f"{name} has no state, but was given {tree.outline(part)}.")
            if _layouts(layer):
                raise TypeError(
                    f"{name} reads sequences but does not hand back its state, so it cannot go on "
                    "where it stopped.\nSubclass rt.SequenceLayer and write run(), not __call__()."
                )
        return states

    @property
    def batch_first(self) -> bool:
        return True in _layouts(self.layers)

    def check_settings(self) -> None:
        if len(_layouts(self.layers)) > 1:
            raise ValueError(
                "Some of these layers are batch_first and some are not, so one of them would take "
                "the batch for time. Give them all the same batch_first."
            )

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __repr__(self) -> str:
        lines = "".join(indent(f"{layer!r},\n", "    ") for layer in self.layers)
        return f"{type(self).__name__}(\n{lines})"


def _layouts(model: Any) -> set[bool]:
    """The `batch_first` of each outermost layer in `model` that reads sequences."""
    if isinstance(model, Sequential):
        return _layouts(model.layers)
    if isinstance(model, tuple):
        return {layout for part in model for layout in _layouts(part)}
    reader = next((part for part in layers_in(model) if isinstance(part, SequenceLayer)), None)
    if isinstance(reader, Sequential):
        return _layouts(reader)
    return set() if reader is None else {bool(reader.batch_first)}
