"""Backpropagation through time, slowed down: a few steps of one layer, statement by statement."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import is_stock, without_pullbacks
from rnn_teach.cells.cell import Cell, RNNOutput, State, in_dtype
from rnn_teach.inspection.checks.comparison import compare
from rnn_teach.inspection.stepper.isolation import IsolatedLayer
from rnn_teach.inspection.stepper.statements import Arrays, Source, Statement, record, source_of
from rnn_teach.inspection.tracing.probe import has_own_loop
from rnn_teach.recurrent.bptt import checked_result, checked_step_gradients

# In the built-in cells, the functions that hold equations, and the lines in them that hold none.
EQUATIONS = {"step", "step_pullback", "coefficients", "value_with_pullback", "pullback"}
BOOKKEEPING = re.compile(r"^(checked_\w+|self\.weights|Affine)\(|^[\w.]+$")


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
    """What should have come out, where something else did: for "share" and "state" according to
    autodiff, and for "total" and "handed back" according to the plain loop."""


@dataclass(frozen=True, eq=False)
class Walk:
    isolated: IsolatedLayer
    steps: list[Step]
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

    tape = []
    for t in range(first, stop):
        with without_pullbacks():
            result, forward = _recorded(cell, cell, inputs[t], state)
        result = checked_result(cell, result, state)
        tape.append((t, state, result, forward))
        state = result.state

    total, d_state = _from_step(isolated, stop, state)
    steps = []
    for t, state, result, forward in reversed(tape):
        d_result = RNNOutput(tree.map(lambda d, t=t: d[t], isolated.d_result.output), d_state)
        _, pullback = cell.value_with_pullback(inputs[t], state)
        found, backward = _recorded(cell, pullback, tree.map(lambda d: d.copy(), d_result))
        returned = checked_step_gradients(found, cell, inputs[t], state)
        corrections = _corrections(cell, inputs[t], state, d_result)

        total_before, total, d_state = total, tree.add(total, returned[0]), returned[2]
        if has_own_loop(layer):
            plain = {"total": total, "handed back": d_state}
            total, d_state = _from_step(isolated, t, state)
            corrections |= _differences({"total": total, "handed back": d_state}, plain)
        steps.append(
            Step(
                *(t, inputs[t], state, result, forward, d_result),
                backward if cell.has_own_pullback() else [],
                *(returned, total_before, total, d_state, corrections),
            )
        )
    own_loop = _own_loop(isolated, *tape[-1][:2]) if has_own_loop(layer) else None
    return Walk(isolated, steps[::-1], own_loop)


def _recorded(owner: Any, function: Any, *arguments: Any) -> tuple[Any, list[Statement]]:
    modules = {"__main__", *(kind.__module__ for kind in type(owner).__mro__)}

    def is_watched(module: str, name: str) -> bool:
        if module.startswith("rnn_teach."):
            return module.startswith("rnn_teach.cells.") and name in EQUATIONS
        return module in modules

    def is_bookkeeping(statement: Statement) -> bool:
        is_built_in = statement.source.module.startswith("rnn_teach.")
        return is_built_in and bool(BOOKKEEPING.search(statement.expression))

    result, statements = record(lambda: function(*arguments), is_watched)
    return result, [statement for statement in statements if not is_bookkeeping(statement)]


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
    if type(layer).run_with_pullback.__module__.startswith("rnn_teach."):
        return None  # an exercise's reference solution stays unseen
    (d_layer, *_), statements = _recorded(layer, *_pullback_from(isolated, t, state))
    adding = [s for s in statements if any(map(s.gave, tree.leaves(d_layer)))]
    if adding:
        return adding[-1].source
    start = source_of(type(layer).run_with_pullback, "def ")
    return replace(start, lines=start.lines[:0])


def _corrections(cell: Cell, x: Any, state: State, d_result: RNNOutput) -> dict[str, Arrays]:
    if not cell.has_own_pullback() or is_stock(cell):
        return {}
    # In float32, a right pullback and autodiff round differently wherever a unit saturates.
    cell, x, state, d_result = in_dtype((cell, x, state, d_result), np.float64)
    with without_pullbacks():
        _, pullback = gradients.value_with_pullback(
            lambda cell, state: RNNOutput(*cell(x, state)), cell, state
        )
        true_share, true_state = pullback(d_result)
    found = cell.value_with_pullback(x, state)[1](tree.map(lambda d: d.copy(), d_result))
    share, _, d_state = checked_step_gradients(found, cell, x, state)
    return _differences(
        {"share": share, "state": d_state, "scale": d_result},
        {"share": true_share, "state": true_state, "scale": d_result},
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
