"""Running a solution on fresh inputs, and noting what it did.

An attempt holds only numbers and text, and no opinion. The grader collects attempts in a
submission's kernel and judges them outside it, where the submission has no say.
"""

import contextlib
import linecache
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rnn_teach.coursework.by_hand import Watch
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.draw import Draw
from rnn_teach.coursework.parts import Parts, WrongForm, is_unchanged, name_parts
from rnn_teach.shape_errors import in_plain_words

OWN_STUB = "Replace the line `raise NotImplementedError()` with your code, and run both cells."


@dataclass
class Outcome:
    """What came of one set of inputs: named arrays, or an error."""

    parts: Parts = field(default_factory=dict)
    error: str = ""


@dataclass
class Attempt:
    outcomes: list[Outcome] = field(default_factory=list)  # in the order of `Trials.outcome`
    changed: list[str] = field(default_factory=list)  # arguments that it changed in place
    unwritten: str = ""  # why it counts as not attempted
    refused: str = ""  # why it fails whatever its numbers are


class Trials:
    """The inputs that one seed gives for an exercise, and the right result for each.

    The first `exercise.cases` trials decide the check. As many again have equal sizes; they are
    run only to find out why a solution raised an error.
    """

    def __init__(self, exercise: Exercise, seed: int) -> None:
        self.exercise, self.seed = exercise, seed
        self._right: dict[int, Any] = {}

    def inputs(self, trial: int) -> dict[str, Any]:
        equal_sizes, case = divmod(trial, self.exercise.cases)
        return self.exercise.inputs(Draw(self.seed, case, equal_sizes=bool(equal_sizes)))

    def parts(self, result: Any, trial: int) -> Parts:
        return name_parts(result, self._right_result(trial), self.exercise.returns)

    def expected(self, trial: int) -> Parts:
        return self.parts(self._right_result(trial), trial)

    def _right_result(self, trial: int) -> Any:
        if trial not in self._right:
            self._right[trial] = self.exercise.right_result(self.inputs(trial))
        return self._right[trial]

    def outcome(
        self, solution: Callable[..., Any], trial: int, attempt: Attempt, *, watched: bool = False
    ) -> Outcome:
        """Run one trial, and note in `attempt` anything that matters besides its result."""
        self._right_result(trial)  # An error in the oracle must not pass for the learner's.
        inputs = self.inputs(trial)
        watch = Watch(self.exercise, filter(callable, inputs.values()))
        try:
            with watch if watched else contextlib.nullcontext(), np.errstate(all="ignore"):
                result = self.exercise.result_of(solution, inputs)
            outcome = Outcome(self.parts(result, trial))
        except WrongForm as error:
            outcome = Outcome(error=str(error))
        except (Exception, SystemExit) as error:
            function, line = last_own_line(error, solution)
            # A library's own "not implemented" comes with a message, and not from a `raise` here.
            is_stub = not str(error) or line.startswith("raise")
            if isinstance(error, NotImplementedError) and is_stub:
                attempt.unwritten = describe_stub(function, self.exercise.name)
            where = f"\nin {function}, at the line\n    {line}" if line else ""
            told = (line and in_plain_words(error)) or f"{error}{where}"
            outcome = Outcome(error=f"It raised {type(error).__name__}: {told}")
        for name, original in self.inputs(trial).items():
            if name not in attempt.changed and not is_unchanged(inputs[name], original):
                attempt.changed.append(name)
        if watch.borrowed:
            attempt.refused = f"It uses {watch.borrowed}. Here, the work is yours to do by hand."
        return outcome

    def attempt(self, solution: Callable[..., Any], *, watched: bool = True) -> Attempt:
        if watched and self.exercise.is_reference(solution):
            return Attempt(
                unwritten="The reference is standing in. Run the cell with yours, then this one."
            )
        attempt = Attempt()
        for trial in range(2 * self.exercise.cases):
            if trial == self.exercise.cases and not any(o.error for o in attempt.outcomes):
                break
            attempt.outcomes.append(self.outcome(solution, trial, attempt, watched=watched))
            if attempt.unwritten or attempt.refused:
                break
        has_results = not attempt.refused and not any(o.error for o in attempt.outcomes)
        if watched and has_results and self.exercise.objection:
            attempt.refused = self.exercise.objection(solution, self, attempt)
        return attempt

    def is_usable(self, attempt: Attempt) -> bool:
        """Whether other code can run on the solution: wrong numbers will do, wrong shapes not."""

        def shapes(parts: Parts) -> dict[str, tuple[int, ...]]:
            return {name: array.shape for name, array in parts.items()}

        return bool(attempt.outcomes) and all(
            not outcome.error and shapes(outcome.parts) == shapes(self.expected(trial))
            for trial, outcome in enumerate(attempt.outcomes)
        )


def last_own_line(error: BaseException, solution: Callable[..., Any]) -> tuple[str, str]:
    """The function and line at which the error left the learner's own code."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") in ("__main__", getattr(solution, "__module__", None)):
            return frame.f_code.co_qualname, linecache.getline(
                frame.f_code.co_filename, number
            ).strip()
    return "", ""


def describe_stub(function: str, exercise: str) -> str:
    if function.split(".")[0] == exercise:
        return OWN_STUB
    return f"It calls {function}, which still has its line `raise NotImplementedError()`."
