"""`tap`: giving a name to a value inside a cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.backend import Tensor, context

_current_listener = context.tap_listener.get


def tap(name: str, value: Tensor) -> Tensor:
    """Name a value so that it can be traced, drawn and clamped. Use what this returns.

    Outside `rt.trace` it does nothing.
    """
    listener = _current_listener()
    return value if listener is None else listener(name, value)


@contextmanager
def listening(listener: Callable[[str, Tensor], Tensor]) -> Iterator[None]:
    """A block in which each tapped value is replaced by `listener(name, value)`."""
    # A hand-written pullback would not know what the listener did.
    with context.setting(context.tap_listener, listener), without_pullbacks():
        yield
