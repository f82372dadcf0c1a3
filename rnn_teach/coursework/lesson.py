"""What a learner calls in a notebook: check, hint and use."""

import html
import inspect
import os
import re
import secrets
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rnn_teach.backend.threads import use_one_thread
from rnn_teach.coursework.attempt import Trials
from rnn_teach.coursework.catalogue import find_exercises
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.verdict import Status, Verdict, judge
from rnn_teach.inspection.checks.comparison import CheckFailed

Solution = Callable[..., Any]
MARKS = {Status.PASSED: "✓", Status.FAILED: "✗", Status.NOT_ATTEMPTED: "○"}
COLOURS = {Status.PASSED: "#2e9e5b", Status.FAILED: "#d9534f", Status.NOT_ATTEMPTED: "#909090"}
HINT_COLOUR = "#3b82c4"
# nbgrader sets this while it grades. It scores a cell by whether it raised an error.
STRICT = "NBGRADER_EXECUTION"


class Lesson:
    """The exercises of one notebook: `Lesson("04")`, or `Lesson("my_exercises.py")`."""

    def __init__(self, key: str, *, folder: Path = Path()) -> None:
        self.key = key
        use_one_thread()  # The lessons' own NumPy loops are small, and may share the machine.
        self.exercises = find_exercises(key, folder)
        self._hints_shown: Counter[str] = Counter()
        self._last_seed = fresh_seed()
        self._last_status: dict[str, Status] = {}

    def check(self, solution: Solution) -> None:
        """Run your solution on fresh inputs, and say whether it is right, and if not, why."""
        exercise, verdict = self._exercise_for(solution), self.judge(solution)
        heading = f"{MARKS[verdict.status]} {exercise.name}: {verdict.status}"
        if not verdict.passed and os.environ.get(STRICT):
            raise CheckFailed(f"{heading}\n{verdict.diagnosis}")
        self._last_status[exercise.name] = verdict.status
        lines = [verdict.diagnosis]
        if verdict.status is Status.FAILED:
            lines += [
                f"It calls your {name}, which fails its own check. Mend that first."
                for name in getattr(getattr(solution, "__code__", None), "co_names", ())
                if name != exercise.name and self._last_status.get(name) is Status.FAILED
            ]
        if exercise.hints and not verdict.passed:
            lines.append(f"For a hint, run `lesson.hint({exercise.name})`.")
        show(heading, lines, COLOURS[verdict.status])

    def judge(
        self, solution: Solution, seed: int | None = None, *, watched: bool = True
    ) -> Verdict:
        """The result of `check` as a value. Unless `watched`, the solution may call anything."""
        self._last_seed = fresh_seed() if seed is None else seed
        trials = Trials(self._exercise_for(solution), self._last_seed)
        return judge(trials, trials.attempt(solution, watched=watched))

    def hint(self, solution: Solution) -> None:
        """Show one more hint each time."""
        exercise = self._exercise_for(solution)
        self._hints_shown[exercise.name] += 1
        hints = exercise.hints[: self._hints_shown[exercise.name]]
        lines = [f"{number}. {hint}" for number, hint in enumerate(hints, start=1)]
        more = len(hints) < len(exercise.hints)
        lines.append("Run this again for another." if more else "There are no more hints.")
        show(
            f"Hints for {exercise.name} ({len(hints)} of {len(exercise.hints)})", lines, HINT_COLOUR
        )

    def use(self, solution: Solution) -> Solution:
        """Your solution, right or wrong. Until it runs at all, the reference instead."""
        exercise = self._exercise_for(solution)
        # On the inputs of the check just run, whose shapes JAX has already compiled for.
        trials = Trials(exercise, self._last_seed)
        attempt = trials.attempt(solution)
        if trials.is_usable(attempt):
            warning = " It fails its check, so watch what that does below."
            print(f"Using your {exercise.name}.{'' if judge(trials, attempt).passed else warning}")
            return solution
        reason = "yours raises an error or returns the wrong shapes"
        if attempt.unwritten:
            reason = "you have not written yours yet"
        print(f"Using the reference {exercise.name}, since {reason}.")
        return exercise.reference

    def _exercise_for(self, solution: Solution) -> Exercise:
        if (name := getattr(solution, "__name__", None)) in self.exercises:
            return self.exercises[name]
        # A lambda or a decorated function has lost its name, but the notebook still knows it.
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            for name, exercise in self.exercises.items():
                if name in frame.f_globals and frame.f_globals[name] is solution:
                    return exercise
        raise ValueError(
            f"Expected one of this lesson's exercises ({', '.join(self.exercises)}), but got "
            f"{solution!r:.60}. Keep its name, and pass it without calling it."
        )


def fresh_seed() -> int:
    return secrets.randbits(63)


def show(heading: str, lines: list[str], colour: str) -> None:
    """A box with a coloured edge in a notebook, and plain text anywhere else."""
    from IPython import display, get_ipython

    body = "".join(f"\n{line}" for line in lines if line)
    if get_ipython() is None:
        print(heading + body)
        return
    marked_up = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(body))
    style = f"border-left: 4px solid {colour}; padding: 4px 12px; white-space: pre-wrap"
    box = f'<div style="{style}"><b>{html.escape(heading)}</b>{marked_up}</div>'
    display.display({"text/plain": heading + body, "text/html": box}, raw=True)
