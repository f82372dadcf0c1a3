"""The two changes to a model that affect its gradient flow most."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.value import map_layers
from rnn_teach.cells import Cell, LinearCell, StagedCell


def scale_recurrent_weights(model: Any, factor: float) -> Any:
    """A copy with each cell's state-to-state weights multiplied by `factor`.

    In a cell that is not written in stages these cannot be told apart, so all its matrices are
    scaled. A linear cell has no such weights.
    """

    def scaled(cell: Cell) -> Cell:
        if isinstance(cell, StagedCell):
            weights = cell.weights()
            recurrent = weights.recurrent._replace(weight=factor * weights.recurrent.weight)
            return cell.replace(**cell.fields_from(weights._replace(recurrent=recurrent)))
        if isinstance(cell, LinearCell):
            return cell
        return tree.map(lambda weight: factor * weight if weight.ndim == 2 else weight, cell)

    return map_layers(scaled, model, Cell)


def has_forget_bias(cell: Any) -> bool:
    """Whether `shift_forget_bias` has anything to shift in a cell."""
    has_gate = (
        isinstance(cell, Cell) and cell.MEMORY and cell.MEMORY.gate in getattr(cell, "GATES", ())
    )
    return bool(has_gate) and _input_bias(cell) is not None


def shift_forget_bias(model: Any, shift: float) -> Any:
    """A copy with `shift` added to the bias of each gate that keeps a cell's memory."""

    def shifted(cell: Any) -> Cell:
        if not has_forget_bias(cell):
            return cell
        is_chosen = np.repeat([gate == cell.MEMORY.gate for gate in cell.GATES], cell.hidden_size)
        bias = np.asarray(_input_bias(cell)) + shift * is_chosen
        if not isinstance(cell, StagedCell):
            return cell.replace(bias=bias)
        weights = cell.weights()
        changed = weights._replace(input=weights.input._replace(bias=bias.astype(cell.dtype)))
        return cell.replace(**cell.fields_from(changed))

    return map_layers(shifted, model, Cell)


def _input_bias(cell: Any) -> Any:
    return (
        cell.weights().input.bias if isinstance(cell, StagedCell) else getattr(cell, "bias", None)
    )
