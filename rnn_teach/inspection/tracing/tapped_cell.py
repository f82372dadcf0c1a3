"""One step of a cell with its taps read, nudged and clamped.

A tap's gradient is found by adding a nudge of zero to it, and differentiating by the nudge.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import copies
from rnn_teach.autodiff.taps import listening
from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.backend.memory import own_copy
from rnn_teach.backend.structure import flatten, is_float
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.names import named_parts
from rnn_teach.recurrent.fast.choice import is_staged
from rnn_teach.recurrent.wrappers import CheckedCell
from rnn_teach.tensor import from_matrix, to_matrix

Taps = dict[str, Tensor]
Clamps = Sequence[tuple[Clamp, Tensor]]
"""With each clamp come the sequences of the batch that it is on for."""


class TappedCell:
    """Each step's `x` is one step of `projected(inputs)`."""

    def __init__(self, cell: Any) -> None:
        self.cell, self.checked, self.is_staged = cell, CheckedCell(cell), is_staged(cell)
        if self.is_staged:  # Arranging its weights once, and not at every step, saves the most.
            self.weights, self.recurrent = cell._arranged()
        self._used_again: set[str] | None = None

    def projected(self, inputs: Tensor) -> Tensor:
        if not self.is_staged:
            return inputs
        return from_matrix(self.weights.input(to_matrix(inputs)), inputs.shape)

    def input_gradient(self, d_projected: Tensor) -> Tensor:
        if not self.is_staged:
            return d_projected
        return from_matrix(to_matrix(d_projected) @ self.weights.input.weight.T, d_projected.shape)

    def forward(self, x: Tensor, state: State) -> RNNOutput:
        if not self.is_staged:
            return RNNOutput(*self.checked(own_copy(x), state))
        return RNNOutput(*self.cell.step(self.cell.by_gate(x), state, self.recurrent)[:2])

    def step(
        self, x: Tensor, state: State, nudges: Taps, clamps: Clamps = ()
    ) -> tuple[RNNOutput, Taps]:
        """The result, and the taps in order. The state is among them, even if it has no tap."""

        def run(x: Tensor, state: State) -> tuple[RNNOutput, _Listener]:
            context.set_noise_draws(draws)
            with listening(listener := _Listener(len(x), nudges, clamps)):
                return self.forward(x, state), listener

        draws = context.noise_draws()
        result, listener = run(x, state)
        if self.is_staged and "hidden" in listener.taps and self.cell._declared("CIRCUIT"):
            return result, listener.taps
        untapped = _untapped_parts(result, listener.taps)
        if untapped and (nudges or clamps):
            replay = partial(_replayed, run, x, state, result)
            if self._used_again is None:
                self._used_again = {n for n, part in untapped.items() if _is_used(replay, part)}
            _refuse_clamps(clamps, self._used_again)
            if early := [name for name in untapped if name in self._used_again]:
                # The step goes on to use these, so a nudge has to come before that.
                before = named_parts(result.state)
                result = replay([(before[name], nudges.get(name, 0)) for name in early])
                untapped = _untapped_parts(result, listener.taps)
                listener.taps |= {name: untapped.pop(name) for name in early}
        # An output that is a part of the state stays so.
        changed = {id(part): listener(name, part) for name, part in untapped.items()}
        return tree.map(lambda leaf: changed.get(id(leaf), leaf), result), listener.taps

    def pull_back(self, x: Tensor, state: State, d_result: RNNOutput) -> tuple[Tensor, State]:
        """(d_x, d_state), by the pullback that training would run."""
        if not self.is_staged:
            return self.checked.value_with_pullback(own_copy(x), state)[1](copies(d_result))[1:]
        saved = self.cell.step(self.cell.by_gate(x), state, self.recurrent)[2]
        found = self.cell.step_pullback(saved, *d_result, self.weights.recurrent.weight.T)
        return found[0], found[2]

    def tap_gradients(self, x: Tensor, state: State, nudges: Taps, d_result: RNNOutput) -> Taps:
        """Spread the gradient that arrives at a step over the taps inside it."""
        found = gradients.differentiate(lambda n: (self.step(x, state, n)[0], None), nudges)
        return found.pullback(d_result)


class _Listener:
    """Clamps, nudges and keeps each tapped value of one step."""

    def __init__(self, batch: int, nudges: Taps, clamps: Clamps) -> None:
        self.batch, self.nudges, self.clamps = batch, nudges, clamps
        self.taps: Taps = {}

    def __call__(self, name: str, value: Tensor) -> Tensor:
        value = _with_batch_axis(name, xp.asarray(value), self.batch)
        while name in self.taps:
            name += "'"
        for clamp, is_on in self.clamps:
            if clamp.tap == name:
                count = value.shape[-1] if value.ndim > 1 else 1
                where = is_on.reshape(-1, *[1] * (value.ndim - 1)) & clamp.chosen("units", count)
                value = xp.where(where, clamp.values(count, value.dtype), value)
        value = value + self.nudges[name] if name in self.nudges else value
        self.taps[name] = own_copy(value)  # The cell may go on to write into it.
        return value


def _untapped_parts(result: RNNOutput, taps: Taps) -> Taps:
    """An array that stands in the state twice has only its first name."""
    parts = named_parts(result.state).items()
    first = {id(x): (name, x) for name, x in reversed(parts) if name not in taps and is_float(x)}
    return dict(reversed(first.values()))


def _replayed(
    run: Callable[..., Any], x: Tensor, state: State, result: RNNOutput, nudged: list[Any]
) -> RNNOutput:
    """`result` again. For each `(part, nudge)`, the nudge is added as soon as the part is made."""
    (arguments, argument_form), (leaves, form) = flatten((x, state)), flatten(result)
    places = [id(leaf) for leaf in leaves]
    changes: dict[int, Any] = {
        places.index(id(part)): partial(xp.add, nudge) for part, nudge in nudged
    }

    def on_arrays(arrays: list[Tensor]) -> list[Tensor]:
        return tree.leaves(run(*argument_form.unflatten(arrays))[0])

    return form.unflatten(backend.replay(on_arrays, arguments, changes))


def _is_used(replay: Any, part: Tensor) -> bool:
    """Whether any other result of the step was computed from this part of the new state."""
    is_other = [leaf is not part for leaf in tree.leaves(replay.args[-1])]

    def others(nudge: Tensor) -> tuple[list[Tensor], None]:
        return list(compress(tree.leaves(replay([(part, nudge)])), is_other)), None

    return any(is_other) and gradients.differentiate(others, xp.zeros_like(part)).is_connected


def _refuse_clamps(clamps: Clamps, used_again: set[str]) -> None:
    for name in used_again.intersection(clamp.tap for clamp, _ in clamps):
        raise ValueError(
            f"The cell goes on to compute with its new {name!r}, so a clamp needs a tap at the "
            f'line that makes it: value = rt.tap("{name}", value).'
        )


def _with_batch_axis(name: str, value: Tensor, batch: int) -> Tensor:
    if value.shape[:1] == (batch,):
        return value
    if value.ndim < 2 or (value.ndim == 2 and len(value) == 1):  # It is the same for every row.
        return xp.broadcast_to(value, (batch, value.size))
    raise ValueError(
        f"The tap {name!r} is shaped {value.shape}, but its first axis must be the batch, {batch}."
    )
