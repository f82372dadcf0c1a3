"""The product of a staged cell's inputs with its weights, for a whole sequence.

A one-hot vector times a matrix is one of its rows, so for token ids the product is a look-up.
"""

from __future__ import annotations

from collections.abc import Callable

from rnn_teach.backend import Tensor, backend
from rnn_teach.cells.affine import Affine, sum_of_rows
from rnn_teach.cells.staged import StagedCell
from rnn_teach.layers.tokens import OneHotIds
from rnn_teach.tensor import from_matrix, to_matrix


def of_vectors(cell: StagedCell, affine: Affine, inputs: Tensor) -> Tensor:
    """`from_input` for every step."""
    products = backend.product(to_matrix(inputs), affine.weight)
    if affine.bias is not None:
        products += affine.bias
    return cell.by_gate(from_matrix(products, inputs.shape))


def look_up(cell: StagedCell, affine: Affine) -> Callable[[Tensor], Tensor]:
    """A function from one step's token ids to its `from_input`."""
    table = affine.weight if affine.bias is None else affine.weight + affine.bias
    return backend.gate_look_up(table, len(cell.GATES))


def pullback(
    affine: Affine, inputs: Tensor | OneHotIds, d_products: Tensor
) -> tuple[Affine, Tensor | None]:
    """The gradients of the weights and of the inputs. Token ids have none."""
    d_rows = to_matrix(d_products)
    if not isinstance(inputs, OneHotIds):
        d_inputs = from_matrix(backend.product(d_rows, affine.weight.T), inputs.shape)
        return affine.gradient(inputs, d_rows), d_inputs
    d_weight = backend.sum_by_id(d_rows, inputs.ids.reshape(-1), len(affine.weight))
    # Each row went into exactly one row of `d_weight`, so the two have the same sum.
    return Affine(d_weight, None if affine.bias is None else sum_of_rows(d_weight)), None
