"""The part of the grader that runs in a submission's kernel, and the file that it leaves."""

import contextlib
import dataclasses
import importlib
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rnn_teach.coursework.attempt import Attempt, Outcome, Trials
from rnn_teach.coursework.catalogue import find_exercises
from rnn_teach.coursework.feedback import attempt_of
from rnn_teach.coursework.grading.marks import OUT_OF_TIME, share_earned
from rnn_teach.coursework.stand_ins import learners_own

LARGEST_RECORDS, MOST_RECORDS = 50_000_000, 2000  # bytes, lines


class Recorder:
    def __init__(
        self, shell: Any, key: str, names: list[str], seed: int, folder: str, records: str
    ) -> None:
        self._shell, self._folder = shell, folder
        self._records = Path(records).open("a", encoding="ascii")  # noqa: SIM115
        exercises = find_exercises(key, Path(folder))
        self._trials = {name: Trials(exercises[name], seed) for name in names}
        self._open = set(names)  # the exercises that are worth another try
        self._unwritten: set[str] = set()
        self._endless: list[Any] = []
        self._errors: list[str] = []
        self._set_aside: dict[str, Any] = {}
        self._is_first_run = True
        shell.events.register("post_run_cell", self._note_error)
        # Nobody reads a submission's output, so a flood of it should cost no memory.
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        os.chdir(folder)
        self._write("started")

    def record(self, name: str) -> None:
        """Run the solution called `name` as it is now defined, and write down what it did."""
        if name not in self._open:
            return
        trials, namespace = self._trials[name], self._shell.user_ns
        if name in self._set_aside and namespace.get(name) is trials.exercise.reference:
            namespace[name] = self._set_aside[name]  # a helper may have been corrected since
        own = learners_own(namespace.get(name))
        code = getattr(own, "__code__", own)
        attempt = Attempt(refused=OUT_OF_TIME)
        self._write("running", name)  # If the kernel dies now, this says whose fault it was.
        if not any(code is endless for endless in self._endless):
            try:
                attempt = self._attempt(name, trials)
            except KeyboardInterrupt:
                self._endless.append(code)
        self._write("attempt", name, dataclasses.asdict(attempt))

        if share_earned(trials, attempt) == 1:
            self._open.remove(name)
        self._unwritten.discard(name)
        if name in namespace and (attempt.unwritten or attempt.refused == OUT_OF_TIME):
            self._unwritten.add(name)
        if self._is_first_run and name in namespace and not trials.is_usable(attempt):
            # As `lesson.use` does, so that later answers can still be judged.
            self._set_aside[name] = namespace[name]
            namespace[name] = trials.exercise.reference

    def start_again(self, shown_as_passed: list[str], *, only_these: bool = False) -> None:
        """End a run, and forget what it defined."""
        self._record_open()
        self._open -= (self._open if only_these else self._unwritten) - set(shown_as_passed)
        self._is_first_run, self._set_aside, self._errors = False, {}, []
        if not self._open:
            self.finish()
        self._shell.reset(new_session=False)
        os.chdir(self._folder)
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(self._folder):
                del sys.modules[name]
        importlib.invalidate_caches()

    def go_on_for(self, names: list[str]) -> None:
        """Stop, unless one of the exercises that are still to come is still open."""
        if not self._open & set(names):
            self.finish()

    def finish(self) -> None:
        self._record_open()
        self._write("finished")
        os._exit(0)

    def _record_open(self) -> None:
        for name in self._trials:
            self.record(name)

    def _attempt(self, name: str, trials: Trials) -> Attempt:
        earlier = "".join(f"\nAn earlier line raised {error}" for error in self._errors[:3])
        if name not in self._shell.user_ns:
            if earlier:
                return Attempt(refused=f"It was never defined.{earlier}")
            return Attempt(unwritten=f"The notebook does not define {name}. Was it renamed?")
        attempt = attempt_of(trials, self._shell.user_ns[name])
        for outcome in attempt.outcomes:
            if "NameError" in outcome.error:
                outcome.error += earlier
        return attempt

    def _note_error(self, result: Any) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        if isinstance(error, KeyboardInterrupt):
            self._errors.append("an interrupt, since it ran out of time")
            self._write("interrupted")
        elif error:
            self._errors.append(f"{type(error).__name__}: {error}")

    def _write(self, *record: Any) -> None:
        print(json.dumps(record, default=np.ndarray.tolist), file=self._records, flush=True)


@dataclass
class Records:
    attempts: list[tuple[str, Attempt]] = field(default_factory=list)
    events: set[str] = field(default_factory=set)
    running: str = ""  # the exercise that was being tried when the kernel stopped


def read_records(path: Path) -> Records:
    """The submission could have written them, so trust nothing."""
    records = Records()
    with path.open("rb") as file:
        lines = file.read(LARGEST_RECORDS).splitlines()[:MOST_RECORDS]
    for line in lines:
        malformed = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
        with contextlib.suppress(*malformed, RecursionError):
            event, *details = json.loads(line)
            records.events.add(event)
            records.running = str(details[0]) if event == "running" else ""
            if event == "attempt":
                records.attempts.append((str(details[0]), parse_attempt(details[1])))
    return records


def parse_attempt(fields: dict[str, Any]) -> Attempt:
    outcomes = [
        Outcome({k: np.array(v, float) for k, v in outcome["parts"].items()}, str(outcome["error"]))
        for outcome in fields["outcomes"]
    ]
    changed = [str(argument) for argument in fields["changed"]]
    return Attempt(outcomes, changed, str(fields["unwritten"]), str(fields["refused"]))
