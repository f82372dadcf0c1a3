"""Comparing computed arrays with expected ones: which differ, by how much, and from which step."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnn_teach import tree

TOLERANCE = 1e-5
"""Far above float32's rounding, in case a right answer passed through it, and far below 0.1%."""

NOISE = 1e-12
"""Relative to the largest array compared, anything smaller is taken for rounding error."""


class CheckFailed(AssertionError):
    """A check found a wrong answer. `.comparison`, if there is one, has the details."""

    def __init__(self, message: str, comparison: Comparison | None = None) -> None:
        super().__init__(message)
        self.comparison = comparison


@dataclass(frozen=True, eq=False)
class Part:
    """One array beside its expected value."""

    name: str
    actual: np.ndarray | None
    expected: np.ndarray
    matches: bool
    error: float
    """The largest difference, relative to the largest expected value (at the same step)."""
    step: int | None = None
    """For an array with a time axis, the first step computed that differs."""
    problem: str = ""
    step_errors: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    parts: tuple[Part, ...]

    @property
    def matches(self) -> bool:
        return self.first_difference is None

    @property
    def first_difference(self) -> Part | None:
        return next((part for part in self.parts if not part.matches), None)

    def describe(self) -> str:
        lines = [f"{part.name} {part.problem}." for part in self.parts if not part.matches]
        if right := [part.name for part in self.parts if part.matches]:
            lines.append(f"{'Already right' if lines else 'All right'}: {', '.join(right)}.")
        return "\n".join(lines)


def compare(
    actual: Any,
    expected: Any,
    timed: Iterable[str] = (),
    backwards: bool = True,
    tolerance: float = TOLERANCE,
) -> Comparison:
    """Compare two trees array by array, matching them by key path, in `expected`'s own order.

    `timed` names the arrays, or branches, whose first axis is time. Each step of those is judged on
    its own scale, since gradients shrink by orders of magnitude along a sequence; `backwards` says
    that the last step was computed first.
    """
    wanted, found, timed = _by_name(expected), _by_name(actual), tuple(timed)
    wanted = {name: np.asarray(value) for name, value in wanted.items()}
    noise = NOISE * max((largest(value) for value in wanted.values()), default=0)
    parts = []
    for name, value in wanted.items():
        has_time = value.ndim > 0 and any(_is_within(name, branch) for branch in timed)
        given = found.get(name)
        parts.append(
            _compare(name or "the result", given, value, has_time, backwards, tolerance, noise)
        )
    return Comparison(tuple(parts))


def _by_name(values: Any) -> dict[str, Any]:
    if not isinstance(values, dict):
        return tree.named_leaves(values)
    return {  # a tree's own order would be alphabetical
        f"{key}{'' if path[:1] in ('', '[') else '.'}{path}": leaf
        for key, branch in values.items()
        for path, leaf in tree.named_leaves(branch).items()
    }


def _is_within(name: str, branch: str) -> bool:
    return name == branch or name.startswith((f"{branch}.", f"{branch}["))


def largest(values: np.ndarray, axis: Any = None) -> Any:
    """The size of the largest finite value."""
    return np.where(np.isfinite(values), np.abs(values.astype(float)), 0).max(axis, initial=0)


def _compare(
    name: str,
    given: Any,
    expected: np.ndarray,
    has_time: bool,
    backwards: bool,
    tolerance: float,
    noise: float,
) -> Part:
    actual = None if given is None else np.asarray(given)
    if actual is None or actual.dtype.kind not in "biuf":
        return Part(name, None, expected, False, np.inf, problem="is missing, or is not an array")
    if actual.shape != expected.shape:
        problem = f"is shaped {actual.shape}, but should be {expected.shape}"
        return Part(name, actual, expected, False, np.inf, problem=problem)

    within_a_step = tuple(range(1 if has_time else 0, expected.ndim))
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.where(actual == expected, 0, np.abs(actual.astype(float) - expected))
        gaps = np.where(np.isnan(gaps), np.inf, gaps).max(within_a_step, initial=0)
        scale = np.maximum(largest(expected, within_a_step), noise / tolerance)
        errors = np.atleast_1d(gaps / np.maximum(scale, np.finfo(float).tiny))
    step_errors, wrong = errors if has_time else None, np.flatnonzero(errors > tolerance)
    if not wrong.size:
        return Part(
            name, actual, expected, True, float(errors.max(initial=0)), None, "", step_errors
        )

    first = int(wrong[-1 if backwards else 0])
    if not np.isfinite(actual).all():
        problem = "holds NaN or infinity"
    elif errors[first] > 9:
        problem = "is far too large"
    else:
        problem = f"is off by {100 * errors[first]:.3g}%"
    if has_time:
        order = "going backwards, " if backwards else ""
        problem += (
            f" at step {first} ({order}the first that differs; steps are 0 to {len(errors) - 1})"
        )
    step = first if has_time else None
    return Part(name, actual, expected, False, float(errors.max()), step, problem, step_errors)
