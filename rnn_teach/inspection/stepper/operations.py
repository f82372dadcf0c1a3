"""A walk through time as one list of operations, each with its part in the algorithm named."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rnn_teach import tree
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import State
from rnn_teach.inspection.stepper.statements import (
    Arrays,
    Source,
    Statement,
    joined,
    named_arrays,
)
from rnn_teach.inspection.stepper.walk import Step, Walk
from rnn_teach.inspection.tracing.names import named_parts

Kind = Literal[
    "forward",  # a statement inside the cell
    "fork",  # the result goes both to the loss and to the next step
    "start",  # of the backward pass
    "arrive",  # this step's output gets its gradient
    "add",  # that gradient and the next step's add
    "backward",  # any other statement inside the pullback
    "input",  # the statement that gives the input's gradient
    "state",  # ... the previous state's
    "share",  # ... the parameters'
    "accumulate",  # the share joins the total
    "hand back",  # the state's gradient goes to the step before
]
FORWARD_KINDS = ("forward", "fork")


@dataclass(frozen=True, eq=False)
class Operation:
    kind: Kind
    step: int
    statement: Statement
    is_in_loop: bool = False
    """It is a line of the loop through time, and not of the cell."""
    parameters: tuple[str, ...] = ()
    """Those whose share it gives."""
    should_be: Arrays = field(default_factory=dict)
    """The right value of each result that is wrong."""


def state_parts(state: State) -> Arrays:
    """A state's arrays by name. One that is a single array is called "hidden"."""
    return {name: np.array(part) for name, part in named_parts(state).items() if is_float(part)}


def forked_part(step: Step) -> str | None:
    """The part of the state that is also the output, and so is used twice."""
    parts, output = state_parts(step.result.state), tree.leaves(step.result.output)[0]
    same = (name for name, part in parts.items() if np.array_equal(part, output, equal_nan=True))
    return next(same, None)


def operations(walk: Walk) -> list[Operation]:
    forked = forked_part(walk.steps[-1])
    found = [operation for step in walk.steps for operation in _forward(step, walk.lines["step"])]
    last = walk.steps[-1]
    carried = named_arrays("d_state", last.d_result.state) | named_arrays(
        "d_cell", last.total_before
    )
    found.append(_in_loop("start", last, walk.lines["start"], {}, carried))
    for step in reversed(walk.steps):
        found += _backward(step, forked, walk)
    return found


def _forward(step: Step, line: Source) -> Iterator[Operation]:
    state = state_parts(step.result.state)
    for statement in step.forward:
        if "" in statement.results:
            gave = zip(state, filter(is_float, tree.leaves(step.result.state)), strict=True)
            name = next((name for name, leaf in gave if statement.gave(leaf)), "result")
            statement = replace(statement, results={name: statement.results[""]})
        yield Operation("forward", step.index, statement)
    result = named_arrays("output", step.result.output) | named_arrays(
        "next_state", step.result.state
    )
    yield _in_loop(
        "fork", step, line, {"x": np.asarray(step.x)} | named_arrays("state", step.state), result
    )


def _backward(step: Step, forked: str | None, walk: Walk) -> Iterator[Operation]:
    d_output, d_next = (
        named_arrays("d_output", step.d_result.output),
        named_arrays("d_state", step.d_result[1]),
    )
    call = walk.lines["pullback"]
    yield _in_loop("arrive", step, call, {}, d_output)

    inside = [_inside_pullback(step, statement) for statement in step.backward]
    if forked:
        (from_output,), from_next = d_output.values(), state_parts(step.d_result.state)[forked]
        both = from_output + from_next
        adding = [i for i, operation in enumerate(inside) if _adds(operation.statement, both)]
        if adding:
            inside[adding[0]] = replace(inside[adding[0]], kind="add")
        else:
            operands = {"d_output": from_output, "d_state": from_next}
            yield _in_loop("add", step, call, operands, {"sum": both}, "d_output + d_state")
    yield from inside

    share, d_previous = (
        named_arrays("d_cell_now", step.returned[0]),
        named_arrays("d_previous", step.returned[2]),
    )
    unseen = set(named_arrays("", step.returned[0])).difference(*(o.parameters for o in inside))
    wrong = _wrong(step, "state", "d_previous") | _wrong(step, "share", "d_cell_now")
    wrong_input = _wrong(step, "input", "d_x")
    is_unmarked = (wrong or wrong_input) and not any(operation.should_be for operation in inside)
    if unseen or is_unmarked:
        d_x = named_arrays("d_x", step.returned[1]) if wrong_input else {}
        whole = _in_loop("share", step, call, d_output | d_next, d_x | d_previous | share)
        wrong |= wrong_input
        yield replace(whole, parameters=tuple(sorted(unseen)), should_be=wrong)

    line = walk.own_loop or walk.lines["sum"]
    before, total = named_arrays("d_cell", step.total_before), named_arrays("d_cell", step.total)
    adding_up = _in_loop("accumulate", step, line, before | share, total, "d_cell + d_cell_now")
    if total:  # a frozen cell has no weights' gradient
        yield replace(adding_up, should_be=_wrong(step, "total", "d_cell"))
    line = replace(line, lines=line.lines[:0]) if walk.own_loop else call
    handing = _in_loop(
        "hand back", step, line, d_previous, named_arrays("d_state", step.handed_back)
    )
    yield replace(handing, should_be=_wrong(step, "handed back", "d_state"))


def _inside_pullback(step: Step, statement: Statement) -> Operation:
    """A statement is known by what it makes: is that among the things the pullback returns?"""
    d_cell, d_x, d_state = step.returned
    branches: dict[Kind, tuple[str, Any]] = {
        "share": ("d_cell", d_cell),
        "state": ("d_previous", d_state),
        "input": ("d_x", d_x),
    }
    gives = {
        (kind, path): (joined(name, path), np.asarray(leaf))
        for kind, (name, branch) in branches.items()
        for path, leaf in tree.named_leaves(branch).items()
        if statement.gave(leaf)
    }
    if not gives:
        results = {name or "result": array for name, array in statement.results.items()}
        return Operation("backward", step.index, replace(statement, results=results))

    results = statement.results if "" not in statement.results else dict(gives.values())
    should_be = {
        name: step.corrections[kind][path]
        for (kind, path), (_, array) in gives.items()
        if path in step.corrections.get(kind, ())
        for name in [n for n in results if np.array_equal(results[n], array, equal_nan=True)][:1]
    }
    parameters = tuple(path for kind, path in gives if kind == "share")
    statement = replace(statement, results=results)
    return Operation(next(iter(gives))[0], step.index, statement, False, parameters, should_be)


def _adds(statement: Statement, both: np.ndarray) -> bool:
    return "+" in statement.expression and any(
        np.array_equal(result, both, equal_nan=True) for result in statement.results.values()
    )


def _in_loop(
    kind: Kind, step: Step, line: Source, operands: Arrays, results: Arrays, expression: str = ""
) -> Operation:
    return Operation(kind, step.index, Statement(line, expression, operands, results), True)


def _wrong(step: Step, what: str, name: str) -> Arrays:
    return {joined(name, path): array for path, array in step.corrections.get(what, {}).items()}
