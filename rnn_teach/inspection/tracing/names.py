"""What the parts of a state are called in traces and widgets."""

from __future__ import annotations

from rnn_teach import tree
from rnn_teach.backend import Tensor
from rnn_teach.cells.cell import State


def named_parts(state: State) -> dict[str, Tensor]:
    """A state's arrays by name: "hidden" if it is one array, and "state[0]" in a plain tuple."""
    return {
        f"state{path}" if path.startswith("[") else path or "hidden": part
        for path, part in tree.named_leaves(state).items()
    }
