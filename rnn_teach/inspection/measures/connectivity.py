"""Which inputs a prediction depended on: Madsen's (2019) connectivity.

The connectivity from step s to step t is the length of the gradient of one output at t, by the
vector that the first recurrent layer read at s: a token's one-hot vector or embedding.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import layers_in, time_axis
from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import State
from rnn_teach.inspection.dynamics.system import Dynamics, steppable_parts
from rnn_teach.inspection.measures.gradient_flow import norms
from rnn_teach.inspection.tracing.trace import trace
from rnn_teach.recurrent.fast.single_steps import one_step
from rnn_teach.tensor import as_tensor, one_hot
from rnn_teach.tensor.checks import check_sizes, checked_ids


def input_connectivity(
    model: Any, inputs: Any, step: int = -1, output: int | None = None
) -> np.ndarray:
    """How strongly the prediction at `step` depends on each input, as (time, batch).

    `output` is the index of the output to explain; by default each sequence's largest, its top
    guess. A model with one output for the whole sequence ignores `step`. A gradient that underflows
    gives 0, and one that overflows gives infinity or NaN.

    >>> import rnn_teach as rt
    >>> (input_connectivity(rt.GRU(3, 4), rt.ones((4, 1, 3)), step=2)[:, 0] > 0).tolist()
    [True, True, True, False]
    """
    inputs, axis = as_tensor(inputs), time_axis(model)

    def chosen_output(outputs: Any) -> Tensor:
        scores = tree.leaves(outputs)[0]
        if scores.ndim > 2 and scores.shape[:2] == inputs.shape[:2]:
            steps = inputs.shape[axis]
            check_sizes(smallest=-steps, step=step)
            if step >= steps:
                raise ValueError(f"step must be from {-steps} to {steps - 1}, but got {step}.")
            scores = scores[:, step] if axis else scores[step]
        scores = scores.reshape(inputs.shape[1 - axis], -1)
        chosen = backend.concrete(scores).argmax(axis=1) if output is None else output
        checked_ids(chosen, scores.shape[1], "output", "It is the index of one of the outputs.")
        return xp.sum(scores[np.arange(len(scores)), chosen])

    # A learner's pullback may be wrong, and this is a question about the forward code.
    is_built_in = all(author_of(part._equations_from) == "library" for part in layers_in(model))
    found = trace(model, inputs, loss=chosen_output, follow=None if is_built_in else "autodiff")
    both_ways = [layer.input_gradients for layer in found.layers.values() if layer.depth == 0]
    total = np.sum([_checked_vectors(part) for part in both_ways], axis=0)
    return norms(total.reshape(*total.shape[:2], -1))


def connectivity_by_lag(
    model: Any, inputs: Any, lags: int = 50, steps: slice | None = None
) -> np.ndarray:
    """`input_connectivity` of the top guess at every step, for a model that reads forwards.

    The result is (time, batch, lags): `[t, b, k]` is from the input at t − k to the prediction at
    t, and 0 where t < k. `steps`, such as `slice(100, 200)`, asks for only those predictions.
    """
    check_sizes(lags=lags)
    if steppable_parts(model) is None:
        raise ValueError(
            "This model cannot be run one step at a time, as a bidirectional one cannot. "
            "Ask rt.input_connectivity for one prediction at a time."
        )
    system = Dynamics(model, inputs, dtype=model.dtype or np.float32)
    wanted = np.arange(len(system.inputs))[steps or slice(None)]
    if not wanted.size:
        raise ValueError(f"{steps} holds none of the input's {len(system.inputs)} steps.")
    first, end, batch = max(0, wanted.min() - lags + 1), wanted.max() + 1, len(system.initial)
    before = np.concatenate([[system.initial], system.run(system.initial, system.inputs[:end])[0]])
    x = _checked_vectors(system.encoded(system.inputs[first:end]))
    state = system.core_state(before[first:end].reshape(-1, system.size))
    arguments = (system.core, x.reshape(-1, *x.shape[2:]), state, batch, min(lags, end - first))
    d_inputs = system.call(_back_from_every_step, arguments)
    sizes = norms(d_inputs.reshape(len(d_inputs), end - first, batch, -1))  # by lag and input step
    by_lag = np.zeros((end, batch, lags))
    for lag, size in enumerate(sizes):
        by_lag[first + lag :, :, lag] = size[: len(size) - lag]
    return by_lag[wanted]


def _back_from_every_step(core: Any, x: Tensor, state: State, batch: int, lags: int) -> Tensor:
    """All the steps are rows of one batch, and each round moves every gradient one step back."""
    step = one_step(core, batch_first=False)

    def scores_and_state(x: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, following = step(x, state)
        return tree.leaves(outputs)[0].reshape(len(x), -1), following

    def handed_back(d_state: State) -> State:
        return tree.map(lambda d: xp.concatenate([d[batch:], xp.zeros_like(d[:batch])]), d_state)

    def go_back(d_next: State, _: Tensor) -> tuple[State, Tensor]:
        d_x, d_state = pullback((None, d_next))
        return handed_back(d_state), d_x

    with without_pullbacks():
        (scores, _), pullback = gradients.value_with_pullback(scores_and_state, x, state)
        d_x, d_state = pullback((one_hot(xp.argmax(scores, axis=1), scores.shape[1]), None))
        earlier = backend.scan(go_back, handed_back(d_state), np.arange(max(1, lags - 1)))[1]
    return xp.concatenate([d_x[None], earlier])[:lags]


def _checked_vectors(array: np.ndarray | None) -> np.ndarray:
    if array is None or not is_float(array):
        raise TypeError(
            "The first recurrent layer reads whole numbers, which have no gradient. "
            "Give it floats, or for token ids put rt.OneHot or rt.Embedding before it."
        )
    return array
