"""All that a file may ask for by name. Nothing else is ever looked up, imported or called.

The names here, of kinds and of their fields, are the file format: add to them, never change them.
Sizes are read from the arrays, so a file cannot ask for more memory than it fills.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rnn_teach import tensor
from rnn_teach.backend import xp
from rnn_teach.cells import BasicRNNCell, GRUCell, LSTMCell, LSTMState, MinGRUCell, RNNOutput
from rnn_teach.cells.reset_first_gru import ResetFirstGRUCell
from rnn_teach.data import Vocabulary
from rnn_teach.layers.attention import Attention
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.norm import LayerNorm
from rnn_teach.layers.padded_embedding import PaddedEmbedding
from rnn_teach.layers.parameterless import Flatten, Function, Reshape
from rnn_teach.layers.residual import Residual
from rnn_teach.layers.sequential import Sequential
from rnn_teach.layers.tokens import Embedding, OneHot
from rnn_teach.recurrent import merge
from rnn_teach.recurrent.batch_first import BatchFirst
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer, BidirectionalState
from rnn_teach.recurrent.encoder_decoder import EncoderDecoder
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.reversed import ReversedRecurrentLayer
from rnn_teach.recurrent.stacked import Stacked
from rnn_teach.recurrent.standard import GRU, LSTM, RNN, MinGRU
from rnn_teach.recurrent.summary import Summary

LARGEST_DEPTH = 100_000_000  # of a OneHot, the only size that no array in the file bears out


class Kind(NamedTuple):
    """`build` takes the `fields`, which are public attributes of the class, as keywords."""

    type: type
    fields: str
    build: Callable[..., Any]


def _basic_cell(weight: Any, bias: Any, nonlinearity: str) -> BasicRNNCell:
    rows, hidden = weight.shape
    cell = BasicRNNCell(rows - hidden, hidden, nonlinearity, bias=bias is not None)
    return cell.replace(weight=weight, bias=bias)


def _lstm_cell(fused_weight: Any, fused_bias: Any) -> LSTMCell:
    rows, hidden = len(fused_weight), fused_weight.shape[1] // 4
    cell = LSTMCell(rows - hidden, hidden, bias=fused_bias is not None)
    return cell.replace(fused_weight=fused_weight, fused_bias=fused_bias)


def _gru_cell(**fields: Any) -> GRUCell:
    inputs, hidden = fields["update_kernel"].shape
    hidden = min(hidden, *fields["update_recurrent_kernel"].shape)  # if they differ, replace says
    return GRUCell(inputs, hidden, bias=fields["update_bias"] is not None).replace(**fields)


def _min_gru_cell(weight: Any, bias: Any) -> MinGRUCell:
    cell = MinGRUCell(len(weight), weight.shape[1] // 2, bias=bias is not None)
    return cell.replace(weight=weight, bias=bias)


def _reset_first_gru_cell(weight: Any, bias: Any) -> ResetFirstGRUCell:
    rows, hidden = len(weight), weight.shape[1] // 3
    cell = ResetFirstGRUCell(rows - hidden, hidden, bias=bias is not None)
    return cell.replace(weight=weight, bias=bias)


def _dense(weight: Any, bias: Any) -> Dense:
    return Dense(*weight.shape, bias=bias is not None).replace(weight=weight, bias=bias)


def _embedding(weight: Any) -> Embedding:
    return Embedding(*weight.shape).replace(weight=weight)


def _padded_embedding(weight: Any, padding_id: int, padding: Any) -> PaddedEmbedding:
    return PaddedEmbedding.from_table(weight, padding_id)._with(padding=padding)


def _reversed(backward: Any, line_up: bool) -> ReversedRecurrentLayer:
    return ReversedRecurrentLayer(backward.cell, line_up)._with(backward=backward)


def _one_hot(depth: int) -> OneHot:
    if depth > LARGEST_DEPTH:
        raise ValueError(f"a OneHot has depth {depth}, and the limit is {LARGEST_DEPTH}")
    return OneHot(depth)


def _bidirectional(forward: Any, backward: Any, merge: Any) -> BidirectionalRecurrentLayer:
    layer = BidirectionalRecurrentLayer(forward.cell, backward.cell, merge)
    return layer._with(forward=forward, backward=backward)


def _stacked(kind: Any, layers: Any, dropout: float, batch_first: bool, cell_options: Any) -> Any:
    empty = kind(1, 1, len(layers), dropout=dropout, batch_first=batch_first)
    return empty._with(layers=layers, cell_options=cell_options)


def _own_stack(layers: Any, dropout: float, batch_first: bool) -> Stacked:
    empty = Stacked(BasicRNNCell, 1, 1, len(layers), dropout=dropout, batch_first=batch_first)
    return empty._with(layers=layers)


def _layer_norm(gain: Any, bias: Any, epsilon: float) -> LayerNorm:
    return LayerNorm(len(gain), epsilon).astype(gain.dtype).replace(gain=gain, bias=bias)


def _attention(weight: Any) -> Attention:
    return Attention(*weight.shape).replace(weight=weight)


def _encoder_decoder(**fields: Any) -> EncoderDecoder:
    smallest = Sequential(OneHot(1), RNN(1, 1))
    return EncoderDecoder(smallest, smallest, Attention(1, 1), end=0)._with(**fields)


def _vocabulary(tokens: tuple[Any, ...], unknown: Any, is_characters: bool) -> Vocabulary:
    vocabulary = Vocabulary(tokens, unknown, keep_order=True)
    vocabulary.is_characters = is_characters
    return vocabulary


_GRU_FIELDS = " ".join(
    f"{gate}_{field}"
    for gate in ("update", "reset", "output")
    for field in ("kernel", "bias", "recurrent_kernel", "recurrent_bias")
)
_STACKED_FIELDS = "layers dropout batch_first cell_options"

KINDS = {
    "BasicRNNCell": Kind(BasicRNNCell, "weight bias nonlinearity", _basic_cell),
    "LSTMCell": Kind(LSTMCell, "fused_weight fused_bias", _lstm_cell),
    "GRUCell": Kind(GRUCell, _GRU_FIELDS, _gru_cell),
    "MinGRUCell": Kind(MinGRUCell, "weight bias", _min_gru_cell),
    "ResetFirstGRUCell": Kind(ResetFirstGRUCell, "weight bias", _reset_first_gru_cell),
    "ReversedRecurrentLayer": Kind(ReversedRecurrentLayer, "backward line_up", _reversed),
    "BatchFirst": Kind(BatchFirst, "layer", BatchFirst),
    "RecurrentLayer": Kind(RecurrentLayer, "cell", RecurrentLayer),
    "BidirectionalRecurrentLayer": Kind(
        BidirectionalRecurrentLayer, "forward backward merge", _bidirectional
    ),
    "RNN": Kind(RNN, _STACKED_FIELDS, partial(_stacked, RNN)),
    "LSTM": Kind(LSTM, _STACKED_FIELDS, partial(_stacked, LSTM)),
    "GRU": Kind(GRU, _STACKED_FIELDS, partial(_stacked, GRU)),
    "MinGRU": Kind(MinGRU, _STACKED_FIELDS, partial(_stacked, MinGRU)),
    "Stacked": Kind(Stacked, "layers dropout batch_first", _own_stack),
    "Residual": Kind(Residual, "layers", lambda layers: Residual(*layers)),
    "LayerNorm": Kind(LayerNorm, "gain bias epsilon", _layer_norm),
    "Summary": Kind(Summary, "layer", Summary),
    "Sequential": Kind(Sequential, "layers", lambda layers: Sequential(*layers)),
    "Dense": Kind(Dense, "weight bias", _dense),
    "Embedding": Kind(Embedding, "weight", _embedding),
    "PaddedEmbedding": Kind(PaddedEmbedding, "weight padding_id padding", _padded_embedding),
    "OneHot": Kind(OneHot, "depth", _one_hot),
    "Dropout": Kind(Dropout, "rate", Dropout),
    "Flatten": Kind(Flatten, "keep", Flatten),
    "Reshape": Kind(Reshape, "new_shape", lambda new_shape: Reshape(new_shape)),
    "Function": Kind(Function, "body", Function),
    "Attention": Kind(Attention, "weight", _attention),
    "EncoderDecoder": Kind(
        EncoderDecoder, "encoder decoder attention end bridge readout", _encoder_decoder
    ),
    "LSTMState": Kind(LSTMState, "hidden cell", LSTMState),
    "BidirectionalState": Kind(BidirectionalState, "forward backward", BidirectionalState),
    "RNNOutput": Kind(RNNOutput, "output state", RNNOutput),
    "Vocabulary": Kind(Vocabulary, "tokens unknown is_characters", _vocabulary),
}
KIND_NAMES = {kind.type: name for name, kind in KINDS.items()}

_FUNCTIONS = {
    "rt": "relu sigmoid tanh softmax log_softmax "
    "zeros ones glorot_uniform orthogonal random_normal random_uniform",
    "rt.merge": "concatenate sum average multiply stack",
    "xp": "abs cos exp log sin sqrt square tanh add subtract multiply maximum minimum",
}


def functions() -> dict[str, Callable[..., Any]]:
    """By name. Those of `xp` depend on the backend, so they are looked up afresh."""
    homes = {"rt": tensor, "rt.merge": merge, "xp": xp}
    return {
        f"{home}.{name}": getattr(homes[home], name)
        for home, names in _FUNCTIONS.items()
        for name in names.split()
    }
