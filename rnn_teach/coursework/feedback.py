"""What a check says in a notebook, where the learner's source and other answers are at hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rnn_teach.coursework.attempt import Attempt, Trials
from rnn_teach.coursework.cells_to_run import cells_to_run
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.locating import locate
from rnn_teach.coursework.progress import NOT_CHECKED
from rnn_teach.coursework.session import NotDefined
from rnn_teach.coursework.stand_ins import Solution, calling, globals_used, learners_own
from rnn_teach.coursework.verdict import Status, judge


class Feedback(NamedTuple):
    state: str  # a `Status`, or words for an answer that is not at fault but cannot pass yet
    lines: list[str]


def attempt_of(trials: Trials, solution: Solution, *, watched: bool = True) -> Attempt:
    """Runs the learner's own solution, even if a stand-in has taken its name."""
    own = learners_own(solution)
    if isinstance(own, NotDefined):
        return Attempt(refused=own.reason)
    with calling(own, {trials.exercise.name: own}):  # for a solution that calls itself
        return trials.attempt(own, watched=watched)


def missing_cells(attempt: Attempt, exercise: Exercise, key: str, folder: Path) -> str:
    errors = "\n".join(outcome.error for outcome in attempt.outcomes)
    return cells_to_run(errors, key, folder, here=f"lesson.check({exercise.name})")


def feedback_on(
    solution: Solution, trials: Trials, exercises: Mapping[str, Exercise], key: str, folder: Path
) -> Feedback:
    own, name = learners_own(solution), trials.exercise.name
    attempt = attempt_of(trials, own)
    if advice := missing_cells(attempt, trials.exercise, key, folder):
        return Feedback(NOT_CHECKED, [advice])
    verdict = judge(trials, attempt)
    if verdict.status is not Status.FAILED or attempt.refused:
        return Feedback(verdict.status, [verdict.diagnosis])

    # An answer is not blamed for the faults of the earlier answers that it calls.
    faulty = faulty_helpers(own, trials, exercises)
    blame = [f"It calls your {helper}, which fails its own check." for helper in faulty]
    with calling(own, {**faulty, name: own}):
        if faulty:
            attempt = attempt_of(trials, own)
            verdict = judge(trials, attempt)
        if verdict.passed:
            names = " and ".join(faulty)
            cure = f"With the reference {names} it passes. Correct yours, then check this again."
            return Feedback(f"right, but waiting for {names}", [*blame, cure])
        is_open = verdict.status is Status.FAILED and not (verdict.mistakes or attempt.refused)
        place = locate(trials, attempt, own, search=is_open)
    if faulty:
        blame.append("It also has a fault of its own:")
    return Feedback(Status.FAILED, [*blame, place, verdict.diagnosis])


def faulty_helpers(
    solution: Solution, trials: Trials, exercises: Mapping[str, Exercise]
) -> dict[str, Solution]:
    """The references of the earlier answers that this one calls, where those fail by themselves."""
    used = {use.name: use.value for use in globals_used(solution)}
    faulty: dict[str, Solution] = {}
    for name, exercise in exercises.items():
        if name == trials.exercise.name:
            break
        helper, theirs = used.get(name), Trials(exercise, trials.seed)
        if callable(helper) and helper is learners_own(helper):
            with calling(helper, faulty):
                if judge(theirs, attempt_of(theirs, helper, watched=False)).status is Status.FAILED:
                    faulty[name] = exercise.reference
    return faulty
