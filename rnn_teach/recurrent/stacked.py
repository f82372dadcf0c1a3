"""`Stacked`: recurrent layers of any cell, one on top of another."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells import Cell
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.chain import run_chain, run_chain_with_pullback
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.sequence import (
    SequenceLayer,
    checked_sequences,
    states_for,
)
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class Stacked(SequenceLayer):
    """`num_layers` recurrent layers, each reading the one below, with dropout between them.

    Inputs are (time, batch, input_size), or (batch, time, input_size) with `batch_first`. Outputs
    have `hidden_size` features, or twice that if `bidirectional`. The state is a tuple with an
    entry for each layer. Each cell is `cell_type(input_size, hidden_size)`, with any other options,
    and with `seed=` if it takes one.
    """

    def __init__(
        self,
        cell_type: Callable[..., Cell],
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        dropout: float = 0.0,
        bidirectional: bool = False,
        batch_first: bool = False,
        seed: Seed = None,
        **cell_options: Any,
    ) -> None:
        if isinstance(cell_type, Layer) or not callable(cell_type):
            raise TypeError(
                "Stacked makes a new cell for each layer, so it needs the class first, as in "
                f"rt.Stacked(MyCell, 3, 4, num_layers=2). It got {cell_type!r}."
            )
        check_sizes(input_size=input_size, hidden_size=hidden_size, num_layers=num_layers)
        if Dropout(dropout).rate and num_layers == 1:
            raise ValueError(
                "dropout acts between stacked layers, so with num_layers=1 it would do nothing.\n"
                "Add a layer, or put rt.Dropout after this one in an rt.Sequential."
            )
        if "seed" in inspect.signature(cell_type).parameters:
            cell_options["seed"] = np.random.default_rng(seed)

        def new_cell(size: int) -> Cell:
            return cell_type(size, hidden_size, **cell_options)

        sizes = [input_size] + [hidden_size * (2 if bidirectional else 1)] * (num_layers - 1)
        self.layers = tuple(
            BidirectionalRecurrentLayer(new_cell(size), new_cell(size))
            if bidirectional
            else RecurrentLayer(new_cell(size))
            for size in sizes
        )
        self.dropouts = (Dropout(dropout),) * (num_layers - 1)
        self.batch_first = bool(batch_first)

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        outputs, states = run_chain(*self._chain(x, initial_state), lengths)
        return RNNOutput(self._time_first(outputs), states[::2])

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        (outputs, states), back = run_chain_with_pullback(*self._chain(x, initial_state), lengths)
        result = RNNOutput(self._time_first(outputs), states[::2])

        def pullback(d_result: RNNOutput) -> tuple[Stacked, Tensor, State]:
            d_outputs, d_final = d_result
            d_chain, d_x, d_states = back(RNNOutput(self._time_first(d_outputs), _spaced(d_final)))
            return self._gradient_of_chain(d_chain), self._time_first(d_x), d_states[::2]

        return result, pullback

    def summary(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> Tensor:
        if not self._summarises_by_parts(Stacked):
            return super().summary(x, initial_state, lengths)
        chain, x, states = self._chain(x, initial_state)
        below = run_chain(chain[:-1], x, states[:-1], lengths).output
        return chain[-1].summary(below, states[-1], lengths)

    def _summary_with_pullback(self, x: Tensor, lengths: Any) -> tuple[Tensor, Pullback]:
        chain, x, states = self._chain(x, None)
        below, below_pullback = run_chain_with_pullback(chain[:-1], x, states[:-1], lengths)
        summary, top_pullback = chain[-1]._summary_with_pullback(below.output, lengths)

        def pullback(d_summary: Tensor) -> tuple[Stacked, Tensor]:
            d_top, d_below = top_pullback(d_summary)
            d_chain, d_x, _ = below_pullback(RNNOutput(d_below, tree.zero_gradient(below.state)))
            return self._gradient_of_chain((*d_chain, d_top)), self._time_first(d_x)

        return summary, pullback

    def _chain(self, x: Any, state: State) -> tuple[list[Any], Any, list[State]]:
        """The layers with dropout between them, the inputs time first, and a state for each."""
        name = type(self).__name__
        x = checked_sequences(name, x, self.cells[0], self.batch_first)
        chain = _spaced(self.layers)
        chain[1::2] = self.dropouts
        return (
            chain,
            self._time_first(x),
            _spaced(states_for(name, state, self.num_layers, "layer")),
        )

    def _gradient_of_chain(self, d_chain: tuple[Any, ...]) -> Self:
        d_dropouts = {"dropouts": d_chain[1::2]} if self.dropouts else {}
        return self.gradient(layers=d_chain[::2], **d_dropouts)

    def _reads_ids(self, depth: int) -> bool:
        return self._equations_from is Stacked and self.layers[0]._reads_ids(depth)

    def flat_weights(self) -> list[Tensor]:
        """Every parameter: layer by layer, forward before backward, in each cell's own order."""
        return tree.leaves(self.layers)

    @property
    def cells(self) -> list[Any]:
        """Layer by layer, forward before backward."""
        return [
            direction.cell
            for layer in self.layers
            for direction in (
                (layer,) if isinstance(layer, RecurrentLayer) else (layer.forward, layer.backward)
            )
        ]

    @property
    def num_layers(self) -> int:
        return len(self.layers)

    @property
    def bidirectional(self) -> bool:
        return isinstance(self.layers[0], BidirectionalRecurrentLayer)

    @property
    def dropout(self) -> float:
        return self.dropouts[0].rate if self.dropouts else 0.0


def _spaced(items: Any) -> list[Any]:
    """The items with None between them, where the dropout layers go."""
    return [part for item in items for part in (item, None)][:-1]
