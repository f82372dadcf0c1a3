"""A comparison taken apart by array and step, and the pattern that each difference has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rnn_teach.inspection.checks.comparison import TOLERANCE, Comparison, Part, largest


@dataclass(frozen=True, eq=False)
class Place:
    """One array of a comparison, or one step of it, as matrices with the last axis across."""

    part: Part
    step: int | None
    matches: bool
    actual: np.ndarray | None
    """None if it is missing."""
    expected: np.ndarray

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Of the whole array, as it was given."""
        return getattr(self.part.actual, "shape", None)

    @property
    def gaps(self) -> np.ndarray | None:
        """actual − expected, if they have the same shape."""
        if self.actual is None or self.shape != self.part.expected.shape:
            return None
        with np.errstate(all="ignore"):
            return np.where(self.actual == self.expected, 0, self.actual - self.expected)

    @property
    def wrong(self) -> np.ndarray:
        """Which elements differ."""
        if self.matches or (gaps := self.gaps) is None:
            return np.full(self.expected.shape, not self.matches)
        return ~(np.abs(gaps) <= TOLERANCE * largest(self.expected))

    @property
    def worst(self) -> tuple[int, int]:
        """The row and column that differ most."""
        if (gaps := self.gaps) is None or not gaps.size:
            return 0, 0
        row, column = np.unravel_index(np.argmax(np.abs(gaps)), gaps.shape)  # NaN counts as most
        return int(row), int(column)


def places(comparison: Comparison) -> list[Place]:
    found = []
    for part in comparison.parts:
        if part.step_errors is None or part.actual is None:
            actual = None if part.actual is None else _matrix(part.actual)
            found.append(Place(part, None, part.matches, actual, _matrix(part.expected)))
            continue
        for step, error in enumerate(part.step_errors):
            matches = part.matches or bool(error <= TOLERANCE)
            pair = _matrix(part.actual[step]), _matrix(part.expected[step])
            found.append(Place(part, step, matches, *pair))
    return found


def first_parting(found: list[Place]) -> int | None:
    """The index of the first array that differs, at the first step computed that does."""
    return next((i for i, p in enumerate(found) if not p.matches and p.step == p.part.step), None)


def pattern(place: Place) -> str:
    """What can be said of a difference from the numbers alone."""
    actual, expected = place.actual, place.expected
    if place.matches:
        return "They agree."
    if actual is not None and actual.shape == expected.T.shape and _close(actual.T, expected):
        is_shaped_right = place.gaps is not None
        if is_shaped_right or place.shape == place.part.expected.shape[::-1]:
            return "Yours is the transpose of the true one."
    if actual is None or place.gaps is None:
        return f"Yours {place.part.problem}."
    if not np.isfinite(actual).all():
        return "Yours holds NaN or infinity."
    if not actual.any():
        return "Yours is all zeros: nothing reached it."
    if not expected.any():
        return "The true one is all zeros: nothing should reach it."
    peak = np.argmax(np.abs(expected))
    factor = actual.flat[peak] / expected.flat[peak]
    if np.count_nonzero(expected) > 1 and _close(actual, factor * expected):
        if np.isclose(factor, -1):
            return "Yours has the opposite sign throughout."
        return f"Yours is the true one times {factor:.4g} throughout."
    for axis, name in ((0, "column"), (1, "row")):
        wrong = np.flatnonzero(place.wrong.any(axis))
        if 0 < len(wrong) < expected.shape[1 - axis] and np.ptp(wrong) == len(wrong) - 1:
            if len(wrong) == 1:
                return f"Only {name} {wrong[0]} differs."
            return f"Only {name}s {wrong[0]} to {wrong[-1]} differ."
    return f"{place.wrong.sum()} of {expected.size} elements differ."


def _matrix(array: np.ndarray) -> np.ndarray:
    array = np.atleast_2d(np.asarray(array, float))
    return array.reshape(np.prod(array.shape[:-1]), array.shape[-1])


def _close(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.allclose(a, b, rtol=0, atol=TOLERANCE * largest(b)))
