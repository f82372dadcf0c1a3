"""Tensors and states at the border with PyTorch, which packs a state's layers into one array."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.cells import LSTMCell, LSTMState
from rnn_teach.cells.cell import State
from rnn_teach.converters.assembly import as_floats
from rnn_teach.recurrent.bidirectional import BidirectionalState
from rnn_teach.recurrent.standard import StandardStack
from rnn_teach.tensor import as_tensor


def from_torch_tensor(tensor: Any) -> np.ndarray:
    """A copy in NumPy, which has no bfloat16."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        tensor = (tensor if tensor.element_size() == 8 else tensor.float()).numpy()
    return as_floats(as_tensor(tensor))


def to_torch_tensor(array: Any) -> Any:
    array = np.array(array, order="C")
    try:
        return importlib.import_module("torch").from_numpy(array)
    except ImportError:
        return array


def from_torch_state(packed: Any, layer: StandardStack) -> State:
    """PyTorch's `h`, or `(h, c)`, each (layers × directions, batch, hidden), as `layer`'s state."""
    is_lstm, count = isinstance(layer.cells[0], LSTMCell), len(layer.cells)
    is_pair = isinstance(packed, tuple) and len(packed) == 2
    arrays = [as_tensor(from_torch_tensor(part)) for part in (packed if is_pair else [packed])]
    if is_pair != is_lstm or any(a.ndim != 3 or len(a) != count for a in arrays):
        raise ValueError(
            f"PyTorch's state for this {type(layer).__name__} is "
            f"{'a tuple (h, c), each' if is_lstm else 'one tensor'} shaped ({count}, batch, "
            f"{layer.hidden_size}), but got {[a.shape for a in arrays]}."
        )
    states = list(map(LSTMState, *arrays)) if is_lstm else list(arrays[0])
    if layer.bidirectional:
        return tuple(map(BidirectionalState, states[::2], states[1::2]))
    return tuple(states)


def to_torch_state(state: State) -> Any:
    """The state of an `RNN`, `LSTM` or `GRU` as PyTorch's `h`, or `(h, c)`."""
    levels = state if type(state) in (tuple, list) else [state]
    parts = [s for x in levels for s in (x if isinstance(x, BidirectionalState) else [x])]
    packed = tree.map(lambda *arrays: to_torch_tensor(np.stack(arrays)), *parts)
    return tuple(packed) if isinstance(packed, LSTMState) else packed
