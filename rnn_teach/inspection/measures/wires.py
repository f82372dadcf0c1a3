"""The value on every wire of a cell's circuit, worked out from a trace."""

from __future__ import annotations

import numpy as np

from rnn_teach.inspection.tracing.names import named_parts
from rnn_teach.inspection.tracing.trace import LayerTrace


def one_sequence(arrays: dict[str, np.ndarray], sequence: int) -> dict[str, np.ndarray]:
    """A trace's values or gradients for one sequence of the batch, each as (time, units)."""
    return {
        name: np.asarray(array[:, sequence], np.result_type(array, np.float32)).reshape(
            len(array), -1
        )
        for name, array in arrays.items()
    }


def wires(layer: LayerTrace, sequence: int = 0) -> dict[str, np.ndarray]:
    """The tapped values, the state that each step started from, and the products between them.

    Each part of the state also comes as "previous ...". An LSTM's cell, or a GRU's hidden state, is
    "kept" + "written"; an LSTM's "squashed" is tanh(cell). All are shaped (time, units).
    """
    found = one_sequence(layer.values, sequence)
    length = int(layer.lengths[sequence])
    for name, initial in named_parts(layer.initial_state).items():
        if name in found and found[name].shape[1] == np.size(initial[sequence]):
            previous = np.zeros_like(found[name])
            order = np.arange(length)[:: -1 if layer.reverse else 1]
            previous[order[:1]] = np.ravel(initial[sequence])
            previous[order[1:]] = found[name][order[:-1]]
            found[f"previous {name}"] = previous

    circuit = layer.cell._declared("CIRCUIT")
    if circuit == "lstm":
        found["kept"] = found["forget"] * found["previous cell"]
        found["written"] = found["input"] * found["candidate"]
        found["squashed"] = np.tanh(found["cell"])
    elif circuit in ("gru", "min_gru"):
        found["kept"] = found["update"] * found["previous hidden"]
        found["written"] = (1 - found["update"]) * found["candidate"]
    return found
