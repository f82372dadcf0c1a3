"""What a learner calls in a notebook: check, hint, use, label and progress."""

import inspect
import os
import secrets
from collections import Counter
from pathlib import Path
from typing import Any

from rnn_teach.backend.threads import use_one_thread
from rnn_teach.coursework import stand_ins
from rnn_teach.coursework.attempt import OWN_STUB, Attempt, Trials
from rnn_teach.coursework.boxes import BLUE, GREEN, GREY, RED, show
from rnn_teach.coursework.catalogue import find_exercises
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.feedback import attempt_of, feedback_on, missing_cells
from rnn_teach.coursework.progress import (
    NOT_CHECKED,
    mark,
    read_progress,
    record_path,
    write_progress,
)
from rnn_teach.coursework.session import NotDefined, current_session
from rnn_teach.coursework.stand_ins import Solution, globals_used, learners_own, stand_in
from rnn_teach.coursework.start_page import write_start_page
from rnn_teach.coursework.verdict import Status, Verdict, judge
from rnn_teach.inspection.checks.comparison import CheckFailed

COLOURS: dict[str, str] = {Status.PASSED: GREEN, Status.FAILED: RED}
# nbgrader sets this while it grades. It scores a cell by whether it raised an error.
STRICT = "NBGRADER_EXECUTION"

AS_GRADED = "To try it as a grader will, choose Kernel ▸ Restart Kernel and Run All Cells."


class Lesson:
    """The exercises of one notebook: `Lesson("04")`, or `Lesson("my_exercises.py")`."""

    def __init__(self, key: str, *, folder: Path = Path()) -> None:
        self.key, self._folder = key, folder.resolve()
        use_one_thread()  # The lessons' own NumPy loops are small, and may share the machine.
        self.exercises = find_exercises(key, folder)
        self._hints_shown: Counter[str] = Counter()
        self._last_seed = fresh_seed()
        self._states: dict[tuple[str, str], str] = {}
        if session := current_session():
            session.key, session.folder, session.exercises = key, self._folder, self.exercises
            self._states = session.states

    def check(self, solution: Solution, seed: int | None = None) -> None:
        """Run your solution on fresh inputs, and say whether it is right, and if not, why."""
        trials = self._trials(solution, seed)
        name = trials.exercise.name
        with stand_ins.unnoticed():
            state, lines = feedback_on(solution, trials, self.exercises, self.key, self._folder)
        heading = f"{mark(state)} {name}: {state}"
        if state != Status.PASSED and os.environ.get(STRICT):
            raise CheckFailed("\n".join(filter(None, [heading, *lines])))
        if trials.exercise.hints and state in (Status.FAILED, Status.NOT_ATTEMPTED):
            lines.append(f"For a hint, run `lesson.hint({name})`.")
        if state != NOT_CHECKED:
            try:
                self._record(name, state)
            except OSError as error:
                lines.append(f"The start page could not be updated: {error}")
        show(heading, lines, COLOURS.get(state, GREY))

    def judge(
        self, solution: Solution, seed: int | None = None, *, watched: bool = True
    ) -> Verdict:
        """The result of `check` as a value. Unless `watched`, the solution may call anything."""
        trials = self._trials(solution, seed)
        return judge(trials, attempt_of(trials, solution, watched=watched))

    def hint(self, solution: Solution) -> None:
        """Show one more hint each time."""
        exercise = self._exercise_for(solution)
        self._hints_shown[exercise.name] += 1
        hints = exercise.hints[: self._hints_shown[exercise.name]]
        lines = [f"{number}. {hint}" for number, hint in enumerate(hints, start=1)]
        more = len(hints) < len(exercise.hints)
        lines.append("Run this again for another." if more else "There are no more hints.")
        show(f"Hints for {exercise.name} ({len(hints)} of {len(exercise.hints)})", lines, BLUE)

    def use(self, solution: Solution) -> Solution:
        """Your solution, right or wrong. Until it runs at all, the reference stands in for it."""
        # On the inputs of the check just run, whose shapes JAX has already compiled for.
        trials, own = self._trials(solution, self._last_seed), learners_own(solution)
        name = trials.exercise.name
        with stand_ins.unnoticed():
            attempt = attempt_of(trials, own)
        if trials.is_usable(attempt):
            warning = " It fails its check, so watch what that does below."
            print(f"Using your {name}.{'' if judge(trials, attempt).passed else warning}")
            return own
        print(f"Using the reference {name}, since {self._why_not(own, attempt, trials.exercise)}.")
        return stand_in(trials.exercise.reference, own)

    def label(self, text: str, *code: Any) -> str:
        """`text` after "your", "partly your" or "reference", by whose answers `code` would run.

        Give exercises, or functions and classes that call them: `lesson.label("loop", MyRNN)`.
        """
        are_yours = self._are_yours(code)
        if not are_yours:
            raise ValueError(f"Nothing given for {text!r} calls an exercise of this lesson.")
        whose = "your" if all(are_yours) else "partly your" if any(are_yours) else "reference"
        return f"{whose} {text}"

    def is_yours(self, *code: Any) -> bool:
        """Whether `code` would run an answer of yours, and not only the reference."""
        return any(self._are_yours(code))

    def progress(self) -> None:
        """Show what each exercise's last check said, in this session or an earlier one."""
        saved = read_progress(self._folder, self.key).states if self._has_record() else {}
        states = {
            name: self._states.get((self.key, name)) or saved.get(name, NOT_CHECKED)
            for name in self.exercises
        }
        passed = list(states.values()).count(Status.PASSED)
        show(
            f"{passed} of {len(states)} exercises passed their last check",
            [*(f"{mark(state)} `{name}`: {state}" for name, state in states.items()), AS_GRADED],
            GREEN if passed == len(states) else GREY,
        )

    def _trials(self, solution: Solution, seed: int | None) -> Trials:
        self._last_seed = fresh_seed() if seed is None else seed
        return Trials(self._exercise_for(solution), self._last_seed)

    def _why_not(self, own: Solution, attempt: Attempt, exercise: Exercise) -> str:
        if isinstance(own, NotDefined):
            return "the cell with yours stopped with an error"
        if attempt.unwritten == OWN_STUB:
            return "you have not written yours yet"
        if attempt.unwritten:
            return f"yours cannot run yet. {attempt.unwritten.removesuffix('.')}"
        if missing_cells(attempt, exercise, self.key, self._folder):
            return "yours needs cells above that have not been run"
        return "yours raises an error or returns the wrong shapes"

    def _are_yours(self, code: tuple[Any, ...]) -> list[bool]:
        """For each answer that `code` leads to, whether it is the learner's."""
        reached = [(self._name_of(piece), piece) for piece in code]
        reached += [(use.name, use.value) for piece in code for use in globals_used(piece)]
        return [
            answer is learners_own(answer) and not self.exercises[name].is_reference(answer)
            for name, answer in reached
            if name in self.exercises
        ]

    def _has_record(self) -> bool:
        """Only a folder that `rnn-teach` has set up keeps progress, and only for the course."""
        return self.key.isdigit() and record_path(self._folder, self.key).exists()

    def _record(self, name: str, state: str) -> None:
        self._states[self.key, name] = state
        if self._has_record():
            progress = read_progress(self._folder, self.key)
            states = progress.states | {name: state}
            progress.states = {each: states.get(each, NOT_CHECKED) for each in self.exercises}
            write_progress(self._folder, self.key, progress)
            write_start_page(self._folder)

    def _name_of(self, solution: Any) -> str:
        if (name := getattr(solution, "__name__", "")) in self.exercises:
            return name
        # A lambda or a decorated function has lost its name, but the notebook still knows it.
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            for name in self.exercises:
                if name in frame.f_globals and frame.f_globals[name] is solution:
                    return name
        return ""

    def _exercise_for(self, solution: Solution) -> Exercise:
        if name := self._name_of(solution):
            return self.exercises[name]
        raise ValueError(
            f"Expected one of this lesson's exercises ({', '.join(self.exercises)}), but got "
            f"{solution!r:.60}. Keep its name, and pass it without calling it."
        )


def fresh_seed() -> int:
    return secrets.randbits(63)
