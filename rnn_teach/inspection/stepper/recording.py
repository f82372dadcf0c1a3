"""A cell that notes all that the loop through time asks of it, and which line did the asking."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from rnn_teach import tree
from rnn_teach.authorship import author_of_file
from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.pullbacks import copies, without_pullbacks
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor, context
from rnn_teach.cells.cell import Cell, RNNOutput, State
from rnn_teach.inspection.stepper.statements import Source, Statement, calling_line, record
from rnn_teach.recurrent.wrappers import CheckedCell

# The methods of a built-in cell that hold its equations.
EQUATIONS = ("__call__", "value_with_pullback", "step", "step_pullback", "coefficients")


@dataclass
class Visit:
    """One step, as the loop ran it. The last three are filled in on the way back."""

    x: Tensor
    state: State
    result: RNNOutput
    forward: list[Statement]
    d_result: Any = None
    backward: list[Statement] = field(default_factory=list)
    returned: Any = None


class RecordingCell:
    """It stands in for `cell`. The caller puts the gradient from later steps in `totals`."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.checked = cell, CheckedCell(cell)
        self.visits: list[Visit] = []
        self.lines: dict[str, Source] = {}
        self.totals: list[Cell] = []

    def value_with_pullback(self, x: Tensor, state: State) -> tuple[RNNOutput, Pullback]:
        self.lines["step"] = calling_line()
        draws = context.noise_draws()
        with without_pullbacks():
            _, forward = recorded(self.cell, lambda: self.checked(x.copy(), state))
        context.set_noise_draws(draws)
        with context.setting(context.inside_layer, True):
            result, pullback = self.checked.value_with_pullback(x.copy(), state)
        self.visits.append(visit := Visit(x, state, RNNOutput(*result), forward))

        def recording_pullback(d_result: RNNOutput) -> tuple[Any, ...]:
            self.lines["pullback"] = calling_line()
            visit.d_result = d_result
            visit.returned, visit.backward = recorded(self.cell, lambda: pullback(copies(d_result)))
            return visit.returned

        return result, recording_pullback

    def zero_gradient(self) -> RecordingCell:
        """The running sum is this object too, so that it sees each addition."""
        self.lines["start"] = calling_line()
        return self

    def __add__(self, d_cell_now: Cell) -> RecordingCell:
        self.lines["sum"] = calling_line()
        self.totals.append(tree.add(self.totals[-1], d_cell_now))
        return self


def recorded(owner: Any, call: Callable[[], Any]) -> tuple[Any, list[Statement]]:
    """The result of `call()`, and the statements that it ran in the user's code or an equation."""
    equations = _equations_of(owner)

    def is_watched(code: CodeType) -> bool:
        return code in equations or author_of_file(code.co_filename) == "user"

    result, statements = record(call, is_watched)
    return result, [s for s in statements if s.source.is_users or _is_arithmetic(s)]


def _is_arithmetic(statement: Statement) -> bool:
    """A line of ours that only fetches arrays, or passes on another line's, is not shown."""
    return bool(statement.operands) and not statement.is_relay


def _equations_of(owner: Any) -> set[CodeType]:
    cells = [layer for layer in layers_in(owner) if isinstance(layer, Cell)]
    methods = (
        inspect.unwrap(vars(base)[name])
        for cell in cells
        for base in type(cell).__mro__
        for name in EQUATIONS
        if name in vars(base) and base not in Cell.__mro__
    )
    return {code for method in methods for code in _with_inner_functions(method.__code__)}


def _with_inner_functions(code: CodeType) -> list[CodeType]:
    return [code, *(constant for constant in code.co_consts if isinstance(constant, CodeType))]
