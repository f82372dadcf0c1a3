"""What the attempts at one exercise are worth."""

from dataclasses import dataclass

from rnn_teach.coursework.attempt import Attempt, Trials
from rnn_teach.coursework.verdict import Status, compare_parts, judge

OUT_OF_TIME = "It ran out of time. Does it have a loop that never ends?"
LONGEST_DIAGNOSIS = 2000


@dataclass(frozen=True)
class Mark:
    status: str
    points: float = 0
    diagnosis: str = ""
    refusal: str = ""  # of any attempt: for borrowed work, or for a limit of time or memory


def share_earned(trials: Trials, attempt: Attempt) -> float:
    """The share of the results that are right on every set of inputs."""
    exercise, deciding = trials.exercise, attempt.outcomes[: trials.exercise.cases]
    if attempt.unwritten or attempt.refused or any(outcome.error for outcome in deciding):
        return 0
    parts = [
        part
        for trial, outcome in enumerate(deciding)
        for part in compare_parts(exercise, outcome.parts, trials.expected(trial)).parts
    ]
    names, wrong = {p.name for p in parts}, {p.name for p in parts if not p.matches}
    # Changing an argument in place counts as one more result, and a wrong one.
    share = len(names - wrong) / (len(names) + bool(attempt.changed))
    # Symptoms are codes for how a solution behaves, and not steps towards the answer.
    return 0 if exercise.symptoms and share < 1 else share


def best_mark(trials: Trials, attempts: list[Attempt], syntax_error: str = "") -> Mark | None:
    """A notebook may define an exercise several times. The best counts, then the latest."""
    attempts = [attempt if is_whole(trials, attempt) else FORGED for attempt in attempts]

    def merit(attempt: Attempt) -> tuple[float, bool, bool]:
        never_defined = attempt.refused.startswith("It was never defined")
        return share_earned(trials, attempt), not attempt.unwritten, not never_defined

    best = max(reversed(attempts), key=merit, default=None)
    share = share_earned(trials, best) if best else 0
    if syntax_error and not share:
        return Mark(Status.FAILED, 0, syntax_error[:LONGEST_DIAGNOSIS])
    if best is None:
        return None
    verdict = judge(trials, best)
    refusals = (a.refused for a in attempts if not a.refused.startswith("It was never defined"))
    return Mark(
        verdict.status,
        round(trials.exercise.points * share, 2) if share < 1 else trials.exercise.points,
        verdict.diagnosis[:LONGEST_DIAGNOSIS],
        next(filter(None, refusals), "")[:200],
    )


FORGED = Attempt(refused="Its results did not come from the official check.")


def is_whole(trials: Trials, attempt: Attempt) -> bool:
    cases = trials.exercise.cases
    has_every_result = len(attempt.outcomes) in (cases, 2 * cases) and all(
        outcome.error or outcome.parts.keys() == trials.expected(trial).keys()
        for trial, outcome in enumerate(attempt.outcomes)
    )
    return has_every_result or bool(attempt.unwritten or attempt.refused)
