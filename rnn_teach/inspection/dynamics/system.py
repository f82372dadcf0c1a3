"""A model as a dynamical system: one function from a state vector and an input to the next state.

A state may be any tree. Its vector is its arrays end to end, in the order of `tree.leaves`: for an
LSTM the hidden units and then the cell's, and for a stack the lowest layer first.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import layers_in, time_axis
from rnn_teach.backend import Tensor, backend
from rnn_teach.backend.structure import flatten
from rnn_teach.cells.cell import Cell, State, in_dtype
from rnn_teach.inspection.tracing.trace import trace
from rnn_teach.layers.chain import has_state
from rnn_teach.layers.sequence import SequenceLayer
from rnn_teach.layers.sequential import Sequential
from rnn_teach.recurrent.fast.single_steps import one_step
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.stacked import Stacked
from rnn_teach.tensor import as_tensor, to_host

MAX_NUMBERS = 2**27  # in the Jacobians of one call: a gigabyte
ROWS_AT_ONCE = 1024  # of Jacobians; few enough to stay in the processor's cache


class Dynamics:
    """A model's step, and the states that `inputs` lead it through. Arrays have time first.

    A model that reads forwards is one system, with every layer's state in its vector. `layer`, a
    key of `Trace.layers`, takes one cell by itself, and the inputs are then what that cell reads.
    A model that cannot be run step by step, such as a bidirectional one, gives its top cell.
    """

    def __init__(
        self,
        model: Any,
        inputs: Any,
        *,
        layer: str | None = None,
        initial_state: State = None,
        dtype: Any = np.float64,
    ) -> None:
        model = RecurrentLayer(model) if isinstance(model, Cell) else model
        model, inputs = in_dtype((model, as_tensor(inputs)), dtype)
        axis = time_axis(model)
        parts = steppable_parts(model) if layer is None else None
        if parts is None:
            found = trace(model, inputs, initial_state=initial_state)
            if layer not in (None, *found.layers):
                raise ValueError(f"There is no layer {layer!r}. The layers: {list(found.layers)}.")
            alone = found.layers[layer] if layer else found.top
            parts, self.inputs, self.reverse = (
                [RecurrentLayer(alone.cell)],
                alone.inputs,
                alone.reverse,
            )
            first_states, self._like = [alone.initial_state], alone.initial_state
        else:
            start = inputs[:, :1] if axis else inputs[:1]
            found = trace(model, start, initial_state=initial_state)
            self.inputs, self.reverse = np.swapaxes(to_host(inputs), 0, axis), False
            first_states = [part.initial_state for part in found.layers.values()]
            self._like = model.run(start)[1]

        recurrent = [i for i, part in enumerate(parts) if isinstance(part, RecurrentLayer)]
        end = len(parts) if found.step is not None else recurrent[-1] + 1
        self.encoder, self.core = (
            Sequential(*parts[: recurrent[0]]),
            Sequential(*parts[recurrent[0] : end]),
        )
        remaining = iter(first_states)
        self._first = to_host(
            tuple(next(remaining) if i in recurrent else None for i in range(recurrent[0], end))
        )
        self.dtype = dtype
        self.initial = self.vectors(self._first)
        self.size = self.initial.shape[1]

    def vectors(self, state: State, like: State = None) -> np.ndarray:
        """A batch of states as (batch, size). In a gradient of the state `like`, None is zeros."""
        if like is not None:
            state = tree.map(lambda s, d: np.zeros(s.shape) if d is None else d, like, state)
        columns = [np.asarray(leaf).reshape(len(leaf), -1) for leaf in tree.leaves(state)]
        return np.concatenate(columns, axis=1, dtype=self.dtype)

    def state(self, vectors: np.ndarray) -> State:
        """Vectors as the model's own kind of state, fit to be its `initial_state`."""
        return _unpacked(vectors, self._like)

    def core_state(self, vectors: np.ndarray) -> State:
        return _unpacked(vectors, self._first)

    def encoded(self, inputs: np.ndarray) -> np.ndarray:
        """Sequences of inputs as the first recurrent layer gets them."""
        return to_host(self.encoder(in_dtype(np.asarray(inputs), self.dtype)))

    def run(self, start: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (batch, size) vectors: the states and the outputs after each step of `inputs`."""
        arguments = (self.core, self.encoded(inputs), self.core_state(start))
        outputs, states = self.call(_unroll, arguments)
        steps_and_batch = np.shape(inputs)[:2]
        vectors = self.vectors(tree.map(lambda s: s.reshape(-1, *s.shape[2:]), states))
        return vectors.reshape(*steps_and_batch, -1), outputs.reshape(*steps_and_batch, -1)

    def trajectories(self) -> np.ndarray:
        """(time + 1, batch, size): the initial states, then those after each step as it is read."""
        states = self.run(self.initial, self.inputs[:: -1 if self.reverse else 1])[0]
        return np.concatenate([self.initial[None], states])

    def linearised(self, vectors: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state with its input: the next state, and the Jacobian ∂next[i]/∂state[j]."""
        count, size = vectors.shape
        if count * size**2 > MAX_NUMBERS:
            raise ValueError(
                f"{count:,} Jacobians of {size} × {size} are more than {MAX_NUMBERS:,} numbers. "
                f"Pass a slice, such as inputs[:{max(1, MAX_NUMBERS // size**2)}, :1]."
            )
        # A pullback gives one row of a Jacobian, so each state is copied once for every row.
        group = max(1, ROWS_AT_ONCE // size)
        d_next = self.core_state(np.tile(np.eye(size), (group, 1)))
        encoded = self.encoded(inputs[None])[0]
        following, jacobians = np.empty((count, size)), np.empty((count, size, size))
        for first in range(0, count, group):
            # The last group is filled up with repeats, so that JAX compiles one shape.
            rows = np.minimum(first + np.arange(group), count - 1).repeat(size)
            state = self.core_state(vectors[rows])
            after, d_state = self.call(_pull_step, (self.core, encoded[rows], state, d_next))
            following[rows[::size]] = self.vectors(after)[::size]
            jacobians[rows[::size]] = self.vectors(d_state, state).reshape(group, size, size)
        return following, jacobians

    def call(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        """`function(*arguments)` in NumPy arrays, compiled if the backend compiles."""
        with np.errstate(over="ignore", invalid="ignore"):  # a state that explodes is a finding
            return to_host(backend.call_compiled(function, *arguments))


def step_jacobians(
    model: Any, inputs: Any, *, layer: str | None = None, initial_state: State = None
) -> np.ndarray:
    """How each step's new state depends on the state before it, in float64.

    The result is (time, batch, size, size), in the input's order of time, and `[t, b, i, j]` is
    ∂new[i]/∂old[j]. So a gradient goes back a step as `d_old = d_new @ jacobian`. These are the
    derivatives of the forward code, whatever a hand-written pullback says. `Dynamics` explains
    the order of a state's numbers, and `layer`.

    >>> import rnn_teach as rt
    >>> step_jacobians(rt.LSTMCell(3, 4), rt.ones((5, 2, 3))).shape
    (5, 2, 8, 8)
    """
    system = Dynamics(model, inputs, layer=layer, initial_state=initial_state)
    before = system.trajectories()[:-1][:: -1 if system.reverse else 1]
    each_input = system.inputs.reshape(-1, *system.inputs.shape[2:])
    jacobians = system.linearised(before.reshape(-1, system.size), each_input)[1]
    return jacobians.reshape(*before.shape, system.size)


def steppable_parts(model: Any) -> list[Any] | None:
    """The model as a row of layers that can take one step at a time, if it is one."""

    def opened(layer: Any) -> list[Any]:
        is_row = getattr(layer, "_equations_from", None) in (Sequential, Stacked)
        return [part for inner in layer.layers for part in opened(inner)] if is_row else [layer]

    parts = opened(model)
    readers = [p for p in parts if any(isinstance(q, SequenceLayer) for q in layers_in(p))]
    can_step = all(isinstance(part, RecurrentLayer) and has_state(part) for part in readers)
    return parts if readers and can_step else None


def _pull_step(core: Sequential, x: Tensor, state: State, d_next: State) -> tuple[State, State]:
    step = one_step(core, batch_first=False)
    with without_pullbacks():
        following, pullback = gradients.value_with_pullback(lambda s: step(x, s)[1], state)
        return following, pullback(d_next)[0]


def _unroll(core: Sequential, inputs: Tensor, state: State) -> tuple[Tensor, State]:
    step = one_step(core, batch_first=False)

    def advance(state: State, x: Tensor) -> tuple[State, Any]:
        output, state = step(x, state)
        return state, (tree.leaves(output)[0], state)

    return backend.scan(advance, state, inputs)[1]


def _unpacked(vectors: np.ndarray, like: State) -> State:
    examples, structure = flatten(like)
    ends = np.cumsum([np.prod(leaf.shape[1:], dtype=int) for leaf in examples])
    return structure.unflatten(
        np.ascontiguousarray(columns, leaf.dtype).reshape(-1, *leaf.shape[1:])
        for columns, leaf in zip(np.split(vectors, ends[:-1], axis=1), examples, strict=True)
    )
