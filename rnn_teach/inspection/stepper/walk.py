"""Backpropagation through time, slowed down: a few steps of one layer, statement by statement."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import copies, without_pullbacks
from rnn_teach.autodiff.value import layers_in
from rnn_teach.cells.cell import Cell, RNNOutput, State, in_dtype
from rnn_teach.inspection.checks.comparison import compare
from rnn_teach.inspection.stepper.isolation import IsolatedLayer
from rnn_teach.inspection.stepper.recording import RecordingCell, recorded
from rnn_teach.inspection.stepper.statements import Arrays, Source, Statement, source_at
from rnn_teach.inspection.tracing.sites import has_own_loop
from rnn_teach.recurrent import bptt
from rnn_teach.recurrent.wrappers import checked_step_gradients


@dataclass(frozen=True, eq=False)
class Step:
    """One step, there and back. Gradients are those of the code that training would run."""

    index: int
    x: np.ndarray
    state: State
    result: RNNOutput
    forward: list[Statement]
    d_result: RNNOutput
    """The two gradients that arrive: from this step's output, and from the next step."""
    backward: list[Statement]
    returned: tuple[Cell, Any, State]
    """The pullback's (d_cell, d_x, d_state). The first is this step's share of the total."""
    total_before: Cell
    total: Cell
    handed_back: State
    corrections: dict[str, Arrays]
    """What should have come out, where something else did: for "share", "input" and "state"
    according to autodiff, and for "total" and "handed back" according to the plain loop."""


@dataclass(frozen=True, eq=False)
class Walk:
    isolated: IsolatedLayer
    steps: list[Step]
    lines: dict[str, Source]
    """The loop's lines for a "step", the "start" of the way back, a "pullback" and the "sum"."""
    own_loop: Source | None
    """Where a layer with its own `run_with_pullback` adds up the weights' gradient."""


def walk_through(isolated: IsolatedLayer, first: int = 0, count: int | None = None) -> Walk:
    """Record `count` steps from `first`. The steps before and after run at full speed.

    >>> import rnn_teach as rt
    >>> from rnn_teach.inspection.stepper.isolation import isolate
    >>> walk = walk_through(isolate(rt.BasicRNNCell(2, 3), rt.ones((4, 2))))
    >>> walk.steps[0].total.weight.shape
    (5, 3)
    """
    layer, inputs, cell = isolated.layer, isolated.inputs, isolated.layer.cell
    stop = len(inputs) if count is None else min(first + count, len(inputs))
    state = isolated.initial_state
    if first:
        state = layer.run(inputs[:first], state)[1]

    # The real loop runs these steps, on a cell that notes what happens.
    recording = RecordingCell(cell)
    (_, state), pullback = bptt.unroll_with_pullback(
        cast(Cell, recording), inputs[first:stop], state
    )
    total, d_state = _from_step(isolated, stop, state)
    recording.totals.append(total)
    pullback(RNNOutput(tree.map(lambda d: d[first:stop], isolated.d_result.output), d_state))

    steps = []
    for t, visit in reversed(list(enumerate(recording.visits, first))):
        x, state, d_result = visit.x, visit.state, visit.d_result
        returned, backward = visit.returned, visit.backward
        if has_own_loop(layer):  # The cell gets what this layer's loop hands back, right or wrong.
            d_result = d_result._replace(state=d_state)
            step_pullback = recording.checked.value_with_pullback(x, state)[1]
            returned, backward = recorded(cell, partial(step_pullback, copies(d_result)))
        corrections = _corrections(cell, x, state, d_result)
        total_before, total, d_state = total, recording.totals[stop - t], returned[2]
        if has_own_loop(layer):
            plain = {"total": tree.add(total_before, returned[0]), "handed back": d_state}
            total, d_state = _from_step(isolated, t, state)
            corrections |= _differences({"total": total, "handed back": d_state}, plain)
        steps.append(
            Step(
                *(t, x, state, visit.result, visit.forward, d_result),
                backward if cell.has_own_pullback() else [],
                *(returned, total_before, total, d_state, corrections),
            )
        )
    own_loop = _own_loop(isolated, stop - 1, steps[0].state) if has_own_loop(layer) else None
    return Walk(isolated, steps[::-1], recording.lines, own_loop)


def _pullback_from(isolated: IsolatedLayer, t: int, state: State) -> tuple[Any, RNNOutput]:
    d_outputs, d_final_state = tree.map(lambda d: d.copy(), isolated.d_result)
    _, pullback = isolated.layer.run_with_pullback(isolated.inputs[t:], state)
    return pullback, RNNOutput(tree.map(lambda d: d[t:], d_outputs), d_final_state)


def _from_step(isolated: IsolatedLayer, t: int, state: State) -> tuple[Cell, State]:
    """The weights' gradient so far, and the state's, when the layer's loop has got back to t."""
    cell = isolated.layer.cell
    if t == len(isolated.inputs):
        return tree.zeros_like(cell), isolated.d_result.state
    pullback, d_result = _pullback_from(isolated, t, state)
    d_layer, _, d_state = pullback(d_result)
    return d_layer.cell, gradients.checked_gradient(d_state, state, "The first state's gradient")


def _own_loop(isolated: IsolatedLayer, t: int, state: State) -> Source | None:
    layer = isolated.layer
    method = inspect.unwrap(type(layer).run_with_pullback)
    if author_of(method) != "user":
        return None  # An exercise's reference solution stays unseen.
    pullback, d_result = _pullback_from(isolated, t, state)
    (d_layer, *_), statements = recorded(layer, partial(pullback, d_result))
    adding = [s for s in statements if any(map(s.gave, tree.leaves(d_layer)))]
    if adding:
        return adding[-1].source
    first_line = method.__code__.co_firstlineno
    return source_at(method.__code__, range(first_line, first_line))


def _corrections(cell: Cell, x: Any, state: State, d_result: RNNOutput) -> dict[str, Arrays]:
    is_built_in = all(author_of(part._equations_from) == "library" for part in layers_in(cell))
    if not cell.has_own_pullback() or is_built_in:
        return {}
    # In float32, a right pullback and autodiff round differently wherever a unit saturates.
    cell, x, state, d_result = in_dtype((cell, x, state, d_result), np.float64)
    with without_pullbacks():
        _, pullback = gradients.value_with_pullback(
            lambda cell, x, state: RNNOutput(*cell(x, state)), cell, x, state
        )
        true_share, true_x, true_state = pullback(d_result)
    found = cell.value_with_pullback(x, state)[1](tree.map(lambda d: d.copy(), d_result))
    share, d_x, d_state = checked_step_gradients(found, cell, x, state)
    return _differences(
        {"share": share, "input": d_x, "state": d_state, "scale": d_result},
        {"share": true_share, "input": true_x, "state": true_state, "scale": d_result},
    )


def _differences(actual: dict[str, Any], expected: dict[str, Any]) -> dict[str, Arrays]:
    """For each tree, the expected arrays that were not matched. Overflow is no one's mistake."""
    parts = iter(compare(actual, expected, tolerance=5e-4).parts)
    found: dict[str, Arrays] = {}
    for name, branch in expected.items():
        for path, part in zip(tree.paths(branch), parts, strict=False):
            if not part.matches and np.isfinite(part.expected).all():
                found.setdefault(name, {})[path] = part.expected
    return found
