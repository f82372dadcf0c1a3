"""Getting the attempts out of one submission, however badly it behaves."""

import contextlib
import hashlib
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nbformat.v4 import new_code_cell, new_notebook

from rnn_teach.coursework.attempt import Attempt
from rnn_teach.coursework.grading.recorder import Recorder, read_records
from rnn_teach.coursework.grading.sandbox import Sandbox
from rnn_teach.coursework.grading.selection import Step
from rnn_teach.coursework.grading.supervision import run_through_nbval
from rnn_teach.coursework.grading.uploads import as_path
from rnn_teach.coursework.notebooks.files import write_notebook

CELLS_SHARE_OF_TIME = 1 / 6
STARTS = 3  # Outside a sandbox, kernels that start together now and then pick the same port.
RECORDER = "get_ipython().recorder"  # out of the way of the notebook's variables, and of %reset


@dataclass
class Run:
    attempts: list[tuple[str, Attempt]] = field(default_factory=list)
    started: bool = False
    problem: str = ""  # a limit that was met outside any exercise


@dataclass
class Job:
    key: str
    exercises: list[str]
    first_run: list[Step]
    second_run: list[Step]
    run_all: list[Step]
    shown_as_passed: list[str]
    files: dict[str, Path]  # to put beside the notebook, by name
    seed: int
    seconds: float

    def digest(self) -> str:
        """The same for jobs that must have the same result."""
        files = {name: hashlib.sha256(p.read_bytes()).digest() for name, p in self.files.items()}
        return hashlib.sha256(ascii(vars(self) | {"files": files}).encode()).hexdigest()

    def run(self, sandbox: Sandbox | None, stop: threading.Event) -> Run:
        """An exercise that kills the kernel fails, and the notebook is run again without it."""
        deadline = time.monotonic() + self.seconds
        remaining, run, starts = list(self.exercises), Run(), 0
        while not stop.is_set() and time.monotonic() < deadline:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
                # The file of records is outside the folders that the submission can change.
                own, ours, path = (Path(name).resolve() / x for x in ("own", "ours", "records"))
                path.touch()
                self._copy_files(own)
                ours.mkdir()
                cells = map(new_code_cell, self._cells(remaining, own, path))
                write_notebook(new_notebook(cells=list(cells)), ours / "submission.ipynb")
                cell_seconds = self.seconds * CELLS_SHARE_OF_TIME
                problem = run_through_nbval(
                    ours / "submission.ipynb",
                    [own, ours, path],
                    sandbox,
                    cell_seconds,
                    deadline,
                    stop,
                )
                records = read_records(path)
            run.attempts += records.attempts
            run.started |= "started" in records.events
            run.problem = problem or "the kernel died, or could not be interrupted"
            if "finished" in records.events:
                run.problem = "a cell ran out of time" if "interrupted" in records.events else ""
            if records.running in remaining:
                remaining.remove(records.running)
                refusal = Attempt(refused=f"While it ran, {run.problem}.")
                run.attempts.append((records.running, refusal))
            elif "started" in records.events or (starts := starts + 1) == STARTS:
                break
        return run

    def _copy_files(self, folder: Path) -> None:
        folder.mkdir()
        for name, source in self.files.items():
            # A zip can hold a name that this file system does not allow.
            with contextlib.suppress(OSError, ValueError):
                (folder / as_path(name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, folder / as_path(name))

    def _cells(self, exercises: list[str], folder: Path, records: Path) -> list[str]:
        def cells_of(step: Step) -> list[str]:
            return [step.code, *(f"{RECORDER}.record({name!a})" for name in step.record)]

        def later_run(steps: list[Step], then: list[str]) -> Iterator[str]:
            for number, step in enumerate(steps):
                yield from cells_of(step)
                if step.record:
                    ahead = {name for later in steps[number + 1 :] for name in later.record}
                    yield f"{RECORDER}.go_on_for({sorted({*ahead, *then})!a})"

        arguments = self.key, exercises, self.seed, str(folder), str(records)
        cells = [
            f"from {Recorder.__module__} import Recorder as _Recorder\n"
            f"{RECORDER} = _Recorder(get_ipython(), *{arguments!a})"
        ]
        cells += [cell for step in self.first_run for cell in cells_of(step)]
        # The recorder ends the kernel as soon as there is nothing left to gain.
        cells.append(f"{RECORDER}.start_again({self.shown_as_passed!a})")
        cells += later_run(self.second_run, then=self.shown_as_passed)
        cells.append(f"{RECORDER}.start_again({self.shown_as_passed!a}, only_these=True)")
        cells += later_run(self.run_all, then=[])
        return [*cells, f"{RECORDER}.finish()"]
