"""Short tracebacks in a notebook: the user's own lines, without the library's in between."""

from __future__ import annotations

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


def _show(shell: Any, kind: type, error: Exception, whole: TracebackType, tb_offset: Any) -> None:
    steps = list(_steps_of(whole))
    authors = [author_of_file(step.tb_frame.f_code.co_filename) for step in steps]
    if "library" not in authors or "user" not in authors:
        shell.showtraceback((kind, error, whole), tb_offset=tb_offset)
        return
    own = [step for step, author in zip(steps, authors, strict=True) if author == "user"]
    own[1 : max(1, len(own) + 1 - MOST_FRAMES)] = []  # The first and the last ones say the most.
    message = (
        in_plain_words(error) or "".join(traceback.format_exception_only(error)).partition(": ")[2]
    )
    # A stand-in carries the message, since the error itself still leads to its causes' frames.
    shown = type(kind.__name__, (Exception,), {})(f"{message.strip()}\n{FULL_TRACEBACK}")
    shell.showtraceback(
        (type(shown), shown.with_traceback(_chained(own)), _chained(own)), tb_offset=0
    )
    sys.last_type, sys.last_value, sys.last_traceback = kind, error, whole
    sys.last_exc = error  # type: ignore[attr-defined]


def _steps_of(step: TracebackType | None) -> Any:
    while step is not None:
        yield step
        step = step.tb_next


def _chained(steps: list[TracebackType]) -> TracebackType | None:
    chain = None
    for step in reversed(steps):
        chain = TracebackType(chain, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return chain
