"""Judging an attempt: where it first goes wrong, what is right, and which mistake it is."""

import enum
import itertools
from dataclasses import dataclass

import numpy as np

from rnn_teach.coursework.attempt import Attempt, Outcome, Trials
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.parts import Parts
from rnn_teach.coursework.planting import CannotPlant
from rnn_teach.inspection.checks.comparison import Comparison, Part, compare

CHANGED_IN_PLACE = "argument changed in place"
MOST_MISTAKES_AT_ONCE = 2


class Status(enum.StrEnum):
    # In order of merit.
    NOT_ATTEMPTED = "not attempted"
    FAILED = "failed"
    PASSED = "passed"


@dataclass(frozen=True)
class Verdict:
    status: Status
    diagnosis: str = ""
    mistakes: tuple[str, ...] = ()
    comparison: Comparison | None = None  # on the first inputs that the solution got wrong

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED


def judge(trials: Trials, attempt: Attempt) -> Verdict:
    exercise = trials.exercise
    if attempt.unwritten:
        return Verdict(Status.NOT_ATTEMPTED, attempt.unwritten)
    if attempt.refused:
        return Verdict(Status.FAILED, attempt.refused)

    deciding = [attempt.outcomes[trial] for trial in range(exercise.cases)]
    comparisons = [
        compare_parts(exercise, outcome.parts, trials.expected(trial))
        for trial, outcome in enumerate(deciding)
        if not outcome.error
    ]
    errors = [outcome.error for outcome in deciding if outcome.error]
    wrong = [comparison for comparison in comparisons if not comparison.matches]
    if not (errors or wrong or attempt.changed):
        return Verdict(Status.PASSED, comparison=comparisons[0])

    mistakes = recognise(trials, attempt.outcomes) if errors or wrong else ()
    lines = [explain(exercise, name) for name in mistakes]
    if attempt.changed:
        mistakes += (CHANGED_IN_PLACE,)
        lines.append(
            f"Mistake: {CHANGED_IN_PLACE}. After the call, the caller's "
            f"{' and '.join(attempt.changed)} had changed. Operators such as `+=` and `*=`, and "
            "assigning to `a[i]`, write into the array itself, under every name that it has."
        )
    if errors:
        lines += [errors[0], describe_inputs(trials, deciding)]
        if all(
            is_right(trials, attempt.outcomes, t)
            for t in range(exercise.cases, len(attempt.outcomes))
        ):
            lines.append("It is right when all sizes are equal, so two axes are being mixed up.")
    elif not (exercise.symptoms and mistakes):
        lines += localise(comparisons)
    return Verdict(Status.FAILED, "\n".join(lines), mistakes, next(iter(wrong + comparisons), None))


def compare_parts(exercise: Exercise, actual: Parts, expected: Parts) -> Comparison:
    return compare(actual, expected, timed=exercise.timed, backwards=exercise.backwards)


def is_right(trials: Trials, outcomes: list[Outcome], trial: int) -> bool:
    outcome = outcomes[trial]
    return (
        not outcome.error
        and compare_parts(trials.exercise, outcome.parts, trials.expected(trial)).matches
    )


def is_same(exercise: Exercise, one: Outcome, other: Outcome) -> bool:
    """Whether two outcomes are alike. Here, unlike in a check, a NaN matches a NaN."""
    if one.error or other.error:
        return bool(one.error and other.error)

    def infinite_for_nan(parts: Parts) -> Parts:
        return {name: np.where(np.isfinite(a), a, np.inf) for name, a in parts.items()}

    return compare_parts(
        exercise, infinite_for_nan(one.parts), infinite_for_nan(other.parts)
    ).matches


def recognise(trials: Trials, outcomes: list[Outcome]) -> tuple[str, ...]:
    """The mistakes that make the reference do just what the learner's code did, on every trial.

    A wrong name is worse than none. So nothing but errors, or nothing but NaN, is not evidence
    enough, since any typo does that. And when two explanations fit, neither is given.
    """
    exercise = trials.exercise
    if all(o.error or is_right(trials, outcomes, trial) for trial, o in enumerate(outcomes)):
        return ()
    if not any(np.isfinite(a).any() for outcome in outcomes for a in outcome.parts.values()):
        return ()

    def explains(slips: tuple[str, ...], *, partly: bool = False) -> bool:
        try:
            planted = exercise.planted(*slips)
        except CannotPlant:  # two mistakes that rewrite the same code
            return False
        for trial, outcome in enumerate(outcomes):
            theirs = trials.outcome(planted, trial, Attempt())
            if partly and not (outcome.error or theirs.error):
                theirs.parts |= right_parts(trials, outcome, trial)
            if not is_same(exercise, outcome, theirs):
                return False
        return True

    for count in range(1, MOST_MISTAKES_AT_ONCE + 1):
        if fitting := list(filter(explains, itertools.combinations(exercise.slips, count))):
            return fitting[0] if len(fitting) == 1 else ()
    # A mistake may be made in only some of the results, such as `=` for `+=` on the bias alone.
    fitting = [(slip,) for slip in exercise.slips if explains((slip,), partly=True)]
    return fitting[0] if len(fitting) == 1 and not exercise.symptoms else ()


def right_parts(trials: Trials, outcome: Outcome, trial: int) -> Parts:
    expected = trials.expected(trial)
    return {
        name: part
        for name, part in outcome.parts.items()
        if compare_parts(trials.exercise, {name: part}, {name: expected[name]}).matches
    }


def explain(exercise: Exercise, slip: str) -> str:
    if slip in exercise.conventions:
        return f"A valid convention, but not this exercise's: {slip}. {exercise.advice(slip)}"
    return f"Mistake: {slip}. {exercise.advice(slip)}"


def localise(comparisons: list[Comparison]) -> list[str]:
    wrong = {part.name for c in comparisons for part in c.parts if not part.matches}
    names = [part.name for part in comparisons[0].parts]
    lines = []
    if first := next((c.first_difference for c in comparisons if not c.matches), None):
        lines.append(f"First difference: {first.name} {difference(first)}.")
        if others := [name for name in names if name in wrong and name != first.name]:
            lines.append(f"Also different: {', '.join(others)}.")
    if right := [name for name in names if name not in wrong]:
        lines.append(f"Already right: {', '.join(right)}.")
    return lines


def difference(part: Part) -> str:
    """Two numbers side by side say more than a percentage."""
    actual, expected = part.actual, part.expected
    if actual is None or actual.shape != expected.shape or not np.isfinite(actual).all():
        return part.problem
    when = ""
    if part.step is not None:
        when = " at step " + part.problem.partition(" at step ")[2]
        actual, expected = actual[part.step], expected[part.step]
    worst = np.argmax(np.abs(actual - expected))
    yours, right = (float(np.ravel(array)[worst]) for array in (actual, expected))
    digits = next((n for n in range(3, 17) if f"{yours:.{n}g}" != f"{right:.{n}g}"), 17)
    return f"has {yours:,.{digits + 1}g} in place of {right:,.{digits + 1}g}{when}"


def describe_inputs(trials: Trials, outcomes: list[Outcome]) -> str:
    inputs = trials.inputs(next(trial for trial, o in enumerate(outcomes) if o.error))
    shapes = [f"{name} {x.shape}" for name, x in inputs.items() if hasattr(x, "shape")]
    return f"The arguments' shapes were: {', '.join(shapes)}." if shapes else ""
