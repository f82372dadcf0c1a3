"""Telling a derived pullback from an estimated one by its numbers, however its code is written."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach.coursework.attempt import Attempt, Trials
from rnn_teach.coursework.parts import Parts
from rnn_teach.inspection.checks.comparison import TOLERANCE, largest

ESTIMATE = "It uses finite differences or another estimate: {}. Here, derive the formulas by hand."
# Formulas round to about 1e-15 in float64 and 1e-7 in float32. Central differences fall between.
BETWEEN_PRECISIONS = (1e-12, 3e-9)
UNITS = 2.0**100  # a power of two, so that it changes no digit


class InOtherUnits(Trials):
    """The same trials with x far larger and its weights as much smaller.

    The cell computes just what it did before, and so does a formula for its gradient. But a small
    nudge is now lost in x, and is enormous for the weights.
    """

    def inputs(self, trial: int) -> dict[str, Any]:
        inputs = super().inputs(trial)
        inputs["x"] *= UNITS
        for name, array in inputs["parameters"].items():
            if name.endswith("_weight"):
                array[: inputs["x"].shape[1]] /= UNITS
        return inputs


def objection_to_estimate(solution: Callable[..., Any], trials: Trials, attempt: Attempt) -> str:
    """Looks only at the arrays that are right, so a wrong formula is never called an estimate."""
    each = [errors(o.parts, trials.expected(t)) for t, o in enumerate(attempt.outcomes)]
    worst = {name: max(trial[name] for trial in each) for name in each[0]}
    right = {name: error for name, error in worst.items() if error < TOLERANCE}
    if not right:
        return ""
    roughest = max(right, key=right.__getitem__)
    if BETWEEN_PRECISIONS[0] < right[roughest] < BETWEEN_PRECISIONS[1]:
        digits = int(-np.log10(right[roughest]))
        return ESTIMATE.format(f"{roughest} is right to {digits} digits, and a formula gives 15")

    rescaled = InOtherUnits(trials.exercise, trials.seed)
    outcome = rescaled.outcome(solution, 0, Attempt())
    if not outcome.error:
        now = errors(outcome.parts, rescaled.expected(0))
        if broken := [name for name in right if now[name] > 1000 * TOLERANCE]:
            return ESTIMATE.format(f"{broken[0]} is right only while the inputs are of usual size")
    return ""


def errors(actual: Parts, expected: Parts) -> dict[str, float]:
    """Each array's largest error, relative to its own largest entry."""

    def error(given: np.ndarray, wanted: np.ndarray) -> float:
        if given.shape != wanted.shape or not np.isfinite(given).all():
            return np.inf
        return float(largest(given - wanted) / largest(wanted))

    return {name: error(actual[name], wanted) for name, wanted in expected.items()}
