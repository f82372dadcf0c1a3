"""Cells: what a recurrent network does in one step. One file each: equations, then pullback."""

from rnn_teach.cells.basic import BasicRNNCell
from rnn_teach.cells.cell import Cell, Memory, RNNOutput
from rnn_teach.cells.gru import GRUCell
from rnn_teach.cells.linear import LinearCell
from rnn_teach.cells.lstm import LSTMCell, LSTMState
from rnn_teach.cells.min_gru import MinGRUCell
from rnn_teach.cells.staged import StagedCell

__all__ = [
    "BasicRNNCell",
    "Cell",
    "GRUCell",
    "LSTMCell",
    "LSTMState",
    "LinearCell",
    "Memory",
    "MinGRUCell",
    "RNNOutput",
    "StagedCell",
]
