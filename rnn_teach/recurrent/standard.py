"""`RNN`, `LSTM`, `GRU` and `MinGRU`: stacks of the built-in cells, with PyTorch's options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

from rnn_teach import tree
from rnn_teach.cells import BasicRNNCell, Cell, GRUCell, LSTMCell, MinGRUCell
from rnn_teach.recurrent.stacked import Stacked
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.random import Seed


class StandardStack(Stacked):
    """A `Stacked` whose class names its cell."""

    cell_type: ClassVar[Callable[..., Cell]]
    _OUTSIDE_EQUATIONS = Stacked._OUTSIDE_EQUATIONS | {"cell_type", "reinitialized"}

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
        super().__init__(
            type(self).cell_type,
            input_size,
            hidden_size,
            num_layers,
            dropout=dropout,
            bidirectional=bidirectional,
            batch_first=batch_first,
            seed=seed,
            bias=bias,
            **cell_options,
        )
        # Only what differs from the defaults is kept, so that spelling one out changes nothing.
        usual = inspect.signature(type(self).cell_type).parameters
        self.cell_options = {
            name: value
            for name, value in cell_options.items()
            if name not in usual or not tree.equal(value, usual[name].default)
        }

    def reinitialized(self, seed: Seed = None) -> Self:
        """A layer like this one with fresh parameters: those it would get if made with `seed`."""
        fresh = type(self).__new__(type(self))
        StandardStack.__init__(
            fresh, self.input_size, self.hidden_size, seed=seed, **self._options()
        )
        return self.replace(layers=tree.map(lambda x: as_tensor(x, self.dtype), fresh.layers))

    @property
    def input_size(self) -> int:
        return self.cells[0].input_size

    @property
    def hidden_size(self) -> int:
        return self.cells[0].hidden_size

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


class RNN(StandardStack):
    """Stacked `BasicRNNCell`s. Takes `nonlinearity="tanh"` or `"relu"`."""

    cell_type = BasicRNNCell


class LSTM(StandardStack):
    """Stacked `LSTMCell`s. Takes `forget_bias`.

    >>> LSTM(3, 4, num_layers=2, bidirectional=True)
    LSTM(3, 4, num_layers=2, bidirectional=True)
    """

    cell_type = LSTMCell


class GRU(StandardStack):
    """Stacked `GRUCell`s. Takes `kernel_initializer` and `bias_initializer`."""

    cell_type = GRUCell


class MinGRU(StandardStack):
    """Stacked `MinGRUCell`s, each run over all its steps in parallel."""

    cell_type = MinGRUCell
