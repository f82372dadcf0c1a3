"""What every cell is: a layer from (input, state) to (output, next state)."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from rnn_teach import tree
from rnn_teach.autodiff.layer import Layer
from rnn_teach.backend import Tensor
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor import as_tensor

State = Any
"""Any tree of arrays, each with the batch as its first axis."""


class RNNOutput(NamedTuple):
    output: Any
    state: State


class Memory(NamedTuple):
    """The names of the tap in which a cell remembers, and of the gate that says how much stays."""

    state: str
    gate: str


class Cell(Layer):
    """Subclass it and write `zero_state(x)` and `__call__(x, state)`.

    `value_with_pullback(x, state)` is optional. Its pullback takes
    `RNNOutput(d_output, d_next_state)` and returns `(d_cell, d_x, d_state)`.
    """

    MEMORY: ClassVar[Memory | None] = None
    """With it, the gradient flow widget draws the path through the gate."""
    CIRCUIT: ClassVar[str | None] = None
    """Which of the gate explorer's diagrams shows these equations."""

    _OUTSIDE_EQUATIONS = Layer._OUTSIDE_EQUATIONS | {"zero_state", "MEMORY", "CIRCUIT"}

    def zero_state(self, x: Tensor) -> State:
        """The state before the first step, for one step's input shaped (batch, features)."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a zero_state(self, x) method that returns its first "
            "state, such as rt.zeros((x.shape[0], hidden_size))."
        )

    def _declared(self, name: str) -> Any:
        """`MEMORY` or `CIRCUIT`, or None if a subclass has changed the equations since."""
        lineage = type(self).__mro__
        newer = lineage[: lineage.index(self._equations_from) + 1]
        return getattr(self, name) if any(name in vars(base) for base in newer) else None


def constant(zero_state: Any) -> Any:
    """Marks a `zero_state` that reads only the size of the batch, and so has no gradient."""
    zero_state.is_constant = True
    return zero_state


def in_dtype(values: Any, dtype: Any) -> Any:
    """A tree with its floats in `dtype`. None, a parameterless layer's dtype, changes nothing."""
    return tree.map(lambda leaf: as_tensor(leaf, dtype if is_float(leaf) else None), values)


def checked_state(owner: str, state: State, zero_state: State) -> State:
    """`state` in the dtypes of `zero_state`, whose type and shapes it must have."""
    if type(state) is tuple and hasattr(zero_state, "_fields") and len(state) == len(zero_state):
        state = type(zero_state)(*state)  # (h, c), as PyTorch's users write it
    parts = tree.matching_leaves(state, zero_state, f"The state of {owner} for this batch")
    for part, zero in zip(parts, tree.leaves(zero_state), strict=True):
        if is_float(part) and not is_float(zero):
            raise TypeError(
                f"The state of {owner} holds floats where its zero_state has {zero.dtype}, so they "
                "would be rounded.\nStart from floats, such as rt.zeros(shape)."
            )
    return tree.map(lambda leaf, zero: as_tensor(leaf, zero.dtype), state, zero_state)


def checked_step(cell: Any, x: Tensor, state: State) -> tuple[Tensor, State]:
    """The arguments of one step of a built-in cell, in its dtype."""
    x, name = as_tensor(x, cell.dtype), type(cell).__name__
    if x.ndim != 2 or x.shape[1] != cell.input_size:
        advice = {
            1: "For one example, add a batch axis: x[None].",
            3: "A cell takes one step. For a sequence, use rt.RecurrentLayer(cell).",
        }.get(x.ndim, "The last axis must be the cell's input_size.")
        raise ValueError(
            f"{name} expects an input shaped (batch, {cell.input_size}), but got {x.shape}.\n"
            + advice
        )
    return x, checked_state(name, state, cell.zero_state(x))
