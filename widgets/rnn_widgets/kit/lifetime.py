"""Close a widget when the cell that made it runs again.

Jupyter keeps every widget until it is closed, so without this each run of a cell would leave its
arrays, and any training it had started, behind in the kernel.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython

_closers: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)


def running_cell() -> str:
    """The id that the front end gave the running cell, or "" if it gave none."""
    shell: Any = get_ipython()
    if not hasattr(shell, "kernel"):
        return ""
    return shell.kernel.get_parent().get("metadata", {}).get("cellId") or ""


def when_cell_runs_again(close: Callable[[], None]) -> None:
    if cell_id := running_cell():
        _closers[cell_id].append(close)
        shell: Any = get_ipython()
        shell.events.register("pre_run_cell", _close_earlier)  # registering twice does nothing


def _close_earlier(info: Any) -> None:
    for close in _closers.pop(info.cell_id, []):
        close()
