"""Short tracebacks in a notebook: the user's own lines, without the library's in between."""

from __future__ import annotations

import ast
import linecache
import sys
import traceback
from types import TracebackType
from typing import Any

from rnn_teach.authorship import author_of_file
from rnn_teach.shape_errors import in_plain_words

MOST_FRAMES = 6
FULL_TRACEBACK = "(The library's own lines are hidden. To see them too, run %tb.)"


def shorten_in_notebooks() -> None:
    """Do nothing outside IPython, or if someone else already handles its errors."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and not shell.custom_exceptions:
        shell.set_custom_exc((Exception, KeyboardInterrupt), _show)


def _show(
    shell: Any, kind: type, error: BaseException, whole: TracebackType, tb_offset: Any
) -> None:
    steps = list(_steps_of(whole))
    authors = [author_of_file(step.tb_frame.f_code.co_filename) for step in steps]
    own = [step for step, author in zip(steps, authors, strict=True) if author == "user"]
    if own and isinstance(error, KeyboardInterrupt):
        shell._showtraceback(kind, error, _where_interrupted(own))
    elif own and "library" in authors:
        _show_own_lines(shell, kind, error, own)
    else:
        shell.showtraceback((kind, error, whole), tb_offset=tb_offset)
    sys.last_type, sys.last_value, sys.last_traceback = kind, error, whole
    sys.last_exc = error  # type: ignore[attr-defined]


def _where_interrupted(own: list[TracebackType]) -> list[str]:
    code, number = own[-1].tb_frame.f_code, own[-1].tb_lineno
    place = "the cell" if code.co_name == "<module>" else code.co_qualname
    line = linecache.getline(code.co_filename, number or code.co_firstlineno).strip()
    lines = [f"KeyboardInterrupt: you stopped {place} at the line", f"    {line}"]
    if loops := [header for step in own for header in _while_loops_around(step)]:
        lines += ["It was inside this loop. Does its condition ever become false?", loops[-1]]
    return lines


def _while_loops_around(step: TracebackType) -> list[str]:
    try:
        whole = ast.parse("".join(linecache.getlines(step.tb_frame.f_code.co_filename)))
    except SyntaxError:
        return []
    return [
        f"    while {ast.unparse(node.test)}:"
        for node in ast.walk(whole)
        if isinstance(node, ast.While)
        and node.lineno <= (step.tb_lineno or 0) <= (node.end_lineno or 0)
    ]


def _show_own_lines(shell: Any, kind: type, error: BaseException, own: list[TracebackType]) -> None:
    own[1 : max(1, len(own) + 1 - MOST_FRAMES)] = []  # The first and the last ones say the most.
    message = (
        in_plain_words(error) or "".join(traceback.format_exception_only(error)).partition(": ")[2]
    )
    # A stand-in carries the message, since the error itself still leads to its causes' frames.
    shown = type(kind.__name__, (Exception,), {})(f"{message.strip()}\n{FULL_TRACEBACK}")
    shell.showtraceback(
        (type(shown), shown.with_traceback(_chained(own)), _chained(own)), tb_offset=0
    )


def _steps_of(step: TracebackType | None) -> Any:
    while step is not None:
        yield step
        step = step.tb_next


def _chained(steps: list[TracebackType]) -> TracebackType | None:
    chain = None
    for step in reversed(steps):
        chain = TracebackType(chain, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return chain
