"""Recurrent networks you can read: tensors, cells, layers and their hand-written pullbacks.

Start with `layers/dense.py`, `cells/lstm.py` and `recurrent/bptt.py`.
"""

# Every name imported here is public.
# ruff: noqa: F401

from rnn_teach import data, tensor, tree
from rnn_teach.autodiff.fields import fixed, stop_gradient
from rnn_teach.autodiff.gradients import grad, jit, value_and_grad, value_with_pullback
from rnn_teach.autodiff.layer import Layer
from rnn_teach.autodiff.noise import chance, is_training, noise, training_noise, with_dropout
from rnn_teach.autodiff.pullbacks import attach_pullback, without_pullbacks
from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, backend_name, use_backend, xp
from rnn_teach.cells import (
    BasicRNNCell,
    Cell,
    GRUCell,
    LinearCell,
    LSTMCell,
    LSTMState,
    Memory,
    MinGRUCell,
    RNNOutput,
    StagedCell,
)
from rnn_teach.cells.reset_first_gru import ResetFirstGRUCell
from rnn_teach.converters import (
    from_keras,
    from_onnx,
    from_torch,
    from_torch_state,
    to_torch,
    to_torch_state,
)
from rnn_teach.data import Vocabulary
from rnn_teach.inspection.checks.comparison import CheckFailed
from rnn_teach.inspection.checks.pullback_check import check_pullback, compare_pullback
from rnn_teach.inspection.dynamics.fixed_points import FixedPoint, fixed_points
from rnn_teach.inspection.dynamics.system import Dynamics, step_jacobians
from rnn_teach.inspection.measures.alignment import align, path_gradients
from rnn_teach.inspection.measures.connectivity import connectivity_by_lag, input_connectivity
from rnn_teach.inspection.measures.units import rank_units, surprise
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.trace import Trace, trace
from rnn_teach.layers.attention import Attention
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.norm import LayerNorm
from rnn_teach.layers.padded_embedding import PaddedEmbedding
from rnn_teach.layers.parameterless import Flatten, Function, Reshape
from rnn_teach.layers.residual import Residual
from rnn_teach.layers.sequence import SequenceLayer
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
from rnn_teach.storage import load, save
from rnn_teach.tensor import *  # noqa: F403
from rnn_teach.tensor.padding import length_mask
from rnn_teach.tracebacks import shorten_in_notebooks as _shorten_tracebacks
from rnn_teach.training.beam_search import beam_search, translate
from rnn_teach.training.clipping import clip_by_global_norm
from rnn_teach.training.evaluation import evaluate, evaluate_truncated
from rnn_teach.training.fit import fit, fit_truncated
from rnn_teach.training.losses import (
    accuracy,
    binary_cross_entropy,
    mean_squared_error,
    softmax_cross_entropy,
)
from rnn_teach.training.means import masked_mean
from rnn_teach.training.optimizers import SGD, Adam, Optimizer
from rnn_teach.training.results import FitResult, Interrupted, NonFiniteError, interrupted_result
from rnn_teach.training.sampling import sample
from rnn_teach.training.schedules import cosine_decay, warm_up
from rnn_teach.tree import equal, global_norm

_shorten_tracebacks()
