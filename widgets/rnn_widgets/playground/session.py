"""The playground's runs, and which of them is training."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import rnn_teach as rt
from rnn_teach.inspection.experiments.runs import Run, model_for

MAX_RUNS = 6  # of one task: there are six colours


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
    later_rates: dict[int, float] = field(default_factory=dict)  # by the step that each began at


class Session:
    def __init__(self, tasks: Mapping[str, rt.data.Task], cells: Mapping[str, Any]) -> None:
        self.tasks, self.cells = tasks, cells
        self.entries: list[Entry] = []
        self.removed: list[Entry] = []
        self.training: Entry | None = None
        self._untrained: Entry | None = None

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

    def start(self, entry: Entry, steps: int, learning_rate: float | None = None) -> None:
        """Stop any run, and make this one the run that `train` takes `steps` further."""
        if not entry.number:
            self._admit(entry)
            self._untrained = None
        self.stop()
        if learning_rate and learning_rate != entry.run.learning_rate:
            entry.run.learning_rate = entry.later_rates[entry.run.steps] = learning_rate
        self.training, entry.status, entry.goal = entry, "training", entry.run.steps + steps

    def train(self, seconds: float) -> None:
        """Take one step at least, and more until the time is up or the goal is reached."""
        if not (entry := self.training):
            return
        deadline = time.monotonic() + seconds
        try:
            entry.run.train(entry.goal - entry.run.steps, lambda: time.monotonic() < deadline)
        except Exception as error:
            self.stop("diverged" if isinstance(error, rt.NonFiniteError) else "failed")
            raise
        if entry.run.steps == entry.goal:
            self.stop("done")

    def stop(self, status: str = "stopped") -> None:
        if self.training:
            self.training.status, self.training = status, None

    def remove(self, entry: Entry) -> None:
        if entry is self.training:
            self.stop()
        self.entries.remove(entry)
        self.removed.append(entry)

    def restore(self) -> Entry:
        """Bring back the run that was removed last."""
        self._admit(self.removed[-1])
        return self.removed.pop()

    def _admit(self, entry: Entry) -> None:
        taken = {other.number for other in self.started(entry.settings.task)}
        free = set(range(1, MAX_RUNS + 1)) - taken
        if not free:
            raise ValueError(f"{MAX_RUNS} runs is the most for one task. Pick one to remove.")
        entry.number = entry.number if entry.number in free else min(free)
        self.entries = sorted([*self.entries, entry], key=lambda one: one.number)
