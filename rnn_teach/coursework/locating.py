"""Finding the line at fault in a wrong answer that matches no known mistake.

Small edits are made to copies of the learner's function, one at a time. If one copy passes the
check, the learner is shown the place of its edit, and asked a question about it.
"""

import ast
import contextlib
import inspect
import io
import sys
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

import rnn_teach
from rnn_teach.authorship import author_of_file
from rnn_teach.coursework.attempt import Attempt, Trials
from rnn_teach.coursework.small_edits import Edit, edited, small_edits
from rnn_teach.coursework.stand_ins import Solution, Use, globals_used
from rnn_teach.coursework.verdict import compare_parts, is_right

SECONDS, SECONDS_A_RUN = 3.0, 0.05  # of processor time
BYTES_A_RUN = 250_000  # A check's arrays are tiny.
MATHS = {"numpy", "math", "itertools", "functools", "collections", "rnn_teach", "autograd", "jax"}
NOT_MATHS = {"open", "input", "display", "breakpoint", "exec", "eval", "get_ipython", "exit"}


class Runaway(BaseException):
    """An edit may have made a loop endless, or an array or a text grow at every step."""


def locate(trials: Trials, attempt: Attempt, solution: Solution, *, search: bool) -> str:
    """Where the fault is, or "" if that cannot be told. Unless `search`, it only reads the code."""
    if not isinstance(solution, FunctionType):
        return ""
    try:
        source = inspect.getsource(solution)
        (function,) = ast.parse(source).body
    except (OSError, SyntaxError, ValueError):
        return ""
    if not isinstance(function, ast.FunctionDef):
        return ""
    if statement := return_inside_loop(function):
        return (
            "Mistake: `return` inside the loop. The function ends during the loop's first round, "
            f"because of how far this line is indented:\n{marked(source, statement)}"
        )
    imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(function))
    if not search or imports or not all(map(only_calculates, globals_used(solution))):
        return ""  # Running it thousands of times might draw pictures, or change the user's data.
    if edit := mending_edit(trials, attempt, solution, source, function):
        return f"One small change here makes it pass. {edit.question}\n{marked(source, edit.node)}"
    return ""


def marked(source: str, node: ast.expr | ast.stmt) -> str:
    """The node's first line, with the node underlined if it is only a part of that."""
    line = source.split("\n")[node.lineno - 1]
    before = line.encode()[: node.col_offset].decode().lstrip()
    part = (ast.get_source_segment(source, node) or "").partition("\n")[0]
    underline = f"\n    {' ' * len(before)}{'^' * len(part)}" if before else ""
    return f"    {line.strip()}{underline}"


def return_inside_loop(function: ast.FunctionDef) -> ast.stmt | None:
    for loop in ast.walk(function):
        if not isinstance(loop, ast.For | ast.While):
            continue
        own = (s for s in loop.body if not isinstance(s, ast.For | ast.While))
        can_go_round = any(isinstance(node, ast.Continue) for s in own for node in ast.walk(s))
        if isinstance(loop.body[-1], ast.Return) and not can_go_round:
            return loop.body[-1]
    return None


def only_calculates(use: Use) -> bool:
    if isinstance(use.value, ModuleType):
        return use.value.__name__.split(".")[0] in MATHS
    is_constant = isinstance(use.value, int | float | str | tuple | None)
    is_code = callable(use.value) or use.value is rnn_teach.xp
    return (is_constant or is_code) and use.name not in NOT_MATHS


def mending_edit(
    trials: Trials, attempt: Attempt, solution: FunctionType, source: str, function: ast.FunctionDef
) -> Edit | None:
    # Trials that the learner fails come first, so most edits are ruled out by one run. A second
    # seed keeps an edit from passing by luck.
    cases = sorted(
        range(trials.exercise.cases), key=lambda t: is_right(trials, attempt.outcomes, t)
    )
    other = Trials(trials.exercise, trials.seed + 1)
    runs = [(some, trial) for some in (trials, other) for trial in cases]
    namespace: dict[str, Any] = solution.__globals__ | {"_rt": rnn_teach}
    deadline = time.thread_time() + SECONDS
    with quietly():
        for edit in small_edits(function):
            if time.thread_time() > deadline:
                break
            with contextlib.suppress(Exception, Runaway):
                exec(compile(edited(source, edit), "<edited>", "exec"), namespace)
                if all(is_right_on(*run, namespace[function.name]) for run in runs):
                    return edit
    return None


def is_right_on(trials: Trials, trial: int, solution: Solution) -> bool:
    expected, inputs = trials.expected(trial), trials.inputs(trial)
    with within_limits():
        result = trials.exercise.result_of(solution, inputs)
    return compare_parts(trials.exercise, trials.parts(result, trial), expected).matches


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


@contextlib.contextmanager
def within_limits() -> Iterator[None]:
    """Raises `Runaway` in the user's own lines only, so the library is never left halfway."""
    deadline, previous = time.thread_time() + SECONDS_A_RUN, sys.gettrace()
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    most_bytes = tracemalloc.get_traced_memory()[0] + BYTES_A_RUN

    def watch(frame: FrameType, *_: Any) -> Any:
        if author_of_file(frame.f_code.co_filename) != "user":
            return None
        if time.thread_time() > deadline or tracemalloc.get_traced_memory()[0] > most_bytes:
            raise Runaway
        return watch

    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(previous)
        if not was_tracing:
            tracemalloc.stop()
