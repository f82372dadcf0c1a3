"""The playground's runs, and the thread that trains one of them."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import rnn_teach as rt
from rnn_teach.inspection.experiments.runs import Run, model_for

MAX_RUNS = 6  # of one task: there are six colours
SHORTEST_FRAME = 0.15  # seconds


class Settings(NamedTuple):
    task: str
    cell: str
    units: int | None  # None for a ready-made model, whose size is its own
    learning_rate: float
    clip_norm: float | None
    seed: int


@dataclass(eq=False)
class Entry:
    """One row of the table of runs."""

    settings: Settings
    run: Run
    number: int = 0  # from 1, once it has been started
    goal: int = 0  # the step that it is training towards
    status: str = "press Start"


class Session:
    """A thread, unlike a loop in the cell, leaves the kernel free to run cells and hear Stop."""

    def __init__(self, tasks: Mapping[str, rt.data.Task], cells: Mapping[str, Any]) -> None:
        self.tasks, self.cells = tasks, cells
        self.entries: list[Entry] = []
        self._untrained: Entry | None = None
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    def entry(self, settings: Settings) -> Entry:
        """The run with these settings, or an untrained one that is not yet among `entries`."""
        for entry in [*self.entries, self._untrained]:
            if entry and entry.settings == settings:
                return entry
        task, cell = self.tasks[settings.task], self.cells[settings.cell]
        model = model_for(task, cell, settings.units or 0, settings.seed)
        run = Run(task, model, settings.learning_rate, settings.clip_norm, settings.seed)
        self._untrained = Entry(settings, run)
        return self._untrained

    def started(self, task: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.settings.task == task]

    def start(
        self,
        entry: Entry,
        steps: int,
        redraw: Callable[[], None],
        fail: Callable[[Exception], None],
    ) -> None:
        """Stop any other run, and train this one for `steps` more steps."""
        if entry.status == "training" and not self._stop.is_set():
            return
        if not entry.number:
            taken = {other.number for other in self.started(entry.settings.task)}
            if len(taken) == MAX_RUNS:
                raise ValueError(f"{MAX_RUNS} runs is the most for one task. Pick one to remove.")
            entry.number = min(set(range(1, MAX_RUNS + 1)) - taken)
            self.entries, self._untrained = [*self.entries, entry], None
        self.stop()
        stop, earlier = threading.Event(), self._thread
        entry.status = "training"

        def work() -> None:
            if earlier:
                earlier.join()
            entry.status, entry.goal = "training", entry.run.steps + steps
            try:
                entry.run.train(steps, _paced(redraw, stop))
            except Exception as error:
                entry.status = "diverged" if isinstance(error, rt.NonFiniteError) else "failed"
                redraw()
                fail(error)
            else:
                entry.status = "done" if entry.run.steps == entry.goal else "stopped"
                redraw()

        # A daemon, so that a long run does not hold up the kernel when it is shut down.
        self._stop, self._thread = (
            stop,
            threading.Thread(target=work, name="playground", daemon=True),
        )
        self._thread.start()

    def stop(self) -> None:
        """The step under way is the last."""
        self._stop.set()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def remove(self, entry: Entry) -> None:
        if entry.status == "training":
            self.stop()
        self.entries = [other for other in self.entries if other is not entry]


def _paced(redraw: Callable[[], None], stop: threading.Event) -> Callable[[], bool]:
    """What to do after each step: redraw, though for at most a fifth of the time, and go on?"""
    due = 0.0

    def go_on() -> bool:
        nonlocal due
        if (began := time.monotonic()) >= due:
            redraw()
            due = began + max(SHORTEST_FRAME, 5 * (time.monotonic() - began))
        return not stop.is_set()

    return go_on
