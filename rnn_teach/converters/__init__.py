"""Other frameworks' models as ours. Each framework is imported only when it is needed.

A converted model computes what the original does. What we cannot represent is refused by name.
"""

from rnn_teach.converters.keras_layers import from_keras
from rnn_teach.converters.onnx_graphs import from_onnx
from rnn_teach.converters.pytorch import from_torch, to_torch
from rnn_teach.converters.pytorch_states import from_torch_state, to_torch_state

__all__ = [
    "from_keras",
    "from_onnx",
    "from_torch",
    "from_torch_state",
    "to_torch",
    "to_torch_state",
]
