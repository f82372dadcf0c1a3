"""`RNN`, `LSTM`, `GRU` and `MinGRU`: recurrent layers stacked, with PyTorch's options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.backend import Tensor
from rnn_teach.cells import BasicRNNCell, Cell, GRUCell, LSTMCell, MinGRUCell
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.chain import run_chain, run_chain_with_pullback
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.sequence import (
    SequenceLayer,
    checked_result_gradient,
    checked_sequences,
    states_for,
)
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class Stacked(SequenceLayer):
    """`num_layers` recurrent layers, each reading the one below, with dropout between them.

    Inputs are (time, batch, input_size), or (batch, time, input_size) with `batch_first`. Outputs
    have `hidden_size` features, or twice that if `bidirectional`. The state is a tuple with an
    entry for each layer. Any other option goes to the cells.
    """

    cell_type: Callable[..., Cell]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        bias: bool = True,
        dropout: float = 0.0,
        bidirectional: bool = False,
        batch_first: bool = False,
        seed: Seed = None,
        **cell_options: Any,
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size, num_layers=num_layers)
        if Dropout(dropout).rate and num_layers == 1:
            raise ValueError(
                "dropout acts between stacked layers, so with num_layers=1 it would do nothing.\n"
                "Add a layer, or put rt.Dropout after this one in an rt.Sequential."
            )
        options = {"bias": bias, "seed": np.random.default_rng(seed), **cell_options}
        new_cell = partial(type(self).cell_type, hidden_size=hidden_size, **options)
        sizes = [input_size] + [hidden_size * (2 if bidirectional else 1)] * (num_layers - 1)
        self.layers = tuple(
            BidirectionalRecurrentLayer(new_cell(size), new_cell(size))
            if bidirectional
            else RecurrentLayer(new_cell(size))
            for size in sizes
        )
        self.dropouts = (Dropout(dropout),) * (num_layers - 1)
        self.batch_first = bool(batch_first)
        # Only what differs from the defaults, so that spelling one out makes no difference.
        usual = inspect.signature(type(self).cell_type).parameters
        self.cell_options = {
            name: value
            for name, value in cell_options.items()
            if name not in usual or not tree.equal(value, usual[name].default)
        }

    def run(self, x: Tensor, initial_state: State = None, lengths: Any = None) -> RNNOutput:
        outputs, states = run_chain(*self._chain(x, initial_state), lengths)
        return RNNOutput(self._time_first(outputs), states[::2])

    def run_with_pullback(
        self, x: Tensor, initial_state: State = None, lengths: Any = None
    ) -> tuple[RNNOutput, Pullback]:
        (outputs, states), back = run_chain_with_pullback(*self._chain(x, initial_state), lengths)
        result = RNNOutput(self._time_first(outputs), states[::2])

        def pullback(d_result: RNNOutput) -> tuple[Stacked, Tensor, State]:
            d_outputs, d_final = checked_result_gradient(d_result, result)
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
            d_chain, d_x, _ = below_pullback(RNNOutput(d_below, states[:-1]))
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
        return type(self).__module__ == __name__ and self.layers[0]._reads_ids(depth)

    def reinitialized(self, seed: Seed = None) -> Self:
        """A layer like this one with fresh parameters: those it would get if made with `seed`."""
        fresh = object.__new__(type(self))
        Stacked.__init__(fresh, self.input_size, self.hidden_size, seed=seed, **self._options())
        return self.replace(layers=tree.map(lambda x: as_tensor(x, self.dtype), fresh.layers))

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
    def input_size(self) -> int:
        return self.cells[0].input_size

    @property
    def hidden_size(self) -> int:
        return self.cells[0].hidden_size

    @property
    def num_layers(self) -> int:
        return len(self.layers)

    @property
    def bidirectional(self) -> bool:
        return isinstance(self.layers[0], BidirectionalRecurrentLayer)

    @property
    def dropout(self) -> float:
        return self.dropouts[0].rate if self.dropouts else 0.0

    @property
    def bias(self) -> bool:
        return any(path.endswith("bias") for path in tree.paths(self.cells[0]._fields()))

    def _options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = {"num_layers": 1, "bias": True, "dropout": 0}
        defaults |= {"bidirectional": False, "batch_first": False}
        options = {name: getattr(self, name) for name in defaults}
        return {
            n: value for n, value in options.items() if value != defaults[n]
        } | self.cell_options

    def __repr__(self) -> str:
        options = "".join(
            f", {name}={getattr(value, '__name__', None) or repr(value)}"
            for name, value in self._options().items()
        )
        return f"{type(self).__name__}({self.input_size}, {self.hidden_size}{options})"


def _spaced(items: Any) -> list[Any]:
    """The items with None between them, where the dropout layers go."""
    return [part for item in items for part in (item, None)][:-1]


class RNN(Stacked):
    """Stacked `BasicRNNCell`s. Takes `nonlinearity="tanh"` or `"relu"`."""

    cell_type = BasicRNNCell


class LSTM(Stacked):
    """Stacked `LSTMCell`s. Takes `forget_bias`.

    >>> LSTM(3, 4, num_layers=2, bidirectional=True)
    LSTM(3, 4, num_layers=2, bidirectional=True)
    """

    cell_type = LSTMCell


class GRU(Stacked):
    """Stacked `GRUCell`s. Takes `kernel_initializer` and `bias_initializer`."""

    cell_type = GRUCell


class MinGRU(Stacked):
    """Stacked `MinGRUCell`s, each run over all its steps in parallel."""

    cell_type = MinGRUCell
