"""States that a step leaves unchanged, and how a network behaves near them.

The method is that of Sussillo and Barak (2013): hold the input still, minimise how far one step
moves the state, and read the eigenvalues of the step's Jacobian at each minimum.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import State
from rnn_teach.inspection.dynamics.system import Dynamics
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed

FIXED = 1e-8  # the speed below which a point counts as fixed
MARGIN = 1e-6  # an eigenvalue this close to the unit circle is on it
SAME = 1e-3  # points this close, as a share of their size, are one point
ITERATIONS, SETTLING_STEPS = 40, 100


@dataclass(frozen=True, eq=False, repr=False)
class FixedPoint:
    """Near it, one step is linear: `next − vector ≈ jacobian @ (state − vector)`."""

    vector: np.ndarray
    state: State
    """The same point as the model's own kind of state, for a batch of one."""
    output: np.ndarray
    speed: float
    """How far one step moves it."""
    jacobian: np.ndarray
    eigenvalues: np.ndarray
    """Complex, the largest in modulus first."""
    eigenvectors: np.ndarray
    """Column i is the direction that a step multiplies by eigenvalue i."""

    @property
    def unstable_directions(self) -> int:
        return int(np.sum(np.abs(self.eigenvalues) > 1 + MARGIN))

    @property
    def kind(self) -> str:
        """One of "stable", "saddle", "unstable", "marginal", or "slow" if it is not quite fixed."""
        if self.speed > FIXED:
            return "slow"
        if self.unstable_directions:
            return "saddle" if self.unstable_directions < len(self.vector) else "unstable"
        return "stable" if abs(self.eigenvalues[0]) < 1 - MARGIN else "marginal"

    def __repr__(self) -> str:
        return f"FixedPoint({self.kind}, largest |eigenvalue| {abs(self.eigenvalues[0]):.3g})"


def fixed_points(
    model: Any,
    inputs: Any,
    held_input: Any = None,
    *,
    layer: str | None = None,
    starts: int | None = None,
    tolerance: float = FIXED,
    seed: Seed = 0,
) -> list[FixedPoint]:
    """Search for the states that stay put while the model is fed `held_input`; the stable first.

    The search starts at and between the states that `inputs` lead to, so it can miss points far
    from them. `held_input` is one step's input with no batch axis: by default zeros, or for token
    ids the commonest. `starts` is by default 256, and fewer for a state of over 32 numbers.
    A `tolerance` such as 0.01 also gives slow points, which a step moves by less than that.
    For `layer`, see `Dynamics`.

    >>> import rnn_teach as rt
    >>> latch = rt.BasicRNNCell(1, 1).replace(weight=[[3.0], [2.0]])
    >>> found = fixed_points(latch, [[[1.0]], [[-1.0]]])
    >>> [(point.kind, abs(point.vector.round(2).item())) for point in found]
    [('stable', 0.96), ('stable', 0.96), ('unstable', 0.0)]
    """
    system = Dynamics(model, inputs, layer=layer)
    held = checked_held_input(system, held_input)
    return search(system, system.trajectories(), held, starts, tolerance, seed)


def checked_held_input(system: Dynamics, held_input: Any) -> np.ndarray:
    shape = system.inputs.shape[2:]
    if held_input is None and not shape and not is_float(system.inputs):
        ids, counts = np.unique(system.inputs, return_counts=True)
        return np.asarray(ids[counts.argmax()])
    held = np.zeros(shape) if held_input is None else np.asarray(held_input)
    if held.shape != shape:
        raise ValueError(
            f"held_input is one step's input, shaped {shape} with no batch axis, not {held.shape}."
        )
    if not np.isfinite(held).all():
        raise ValueError(f"held_input must be finite, but got {held}.")
    return held.astype(float) if is_float(system.inputs) else held


def search(
    system: Dynamics,
    visited: np.ndarray,
    held: np.ndarray,
    starts: int | None = None,
    tolerance: float = FIXED,
    seed: Seed = 0,
) -> list[FixedPoint]:
    """`fixed_points` for a system whose trajectories are known."""
    starts = int(np.clip(2**18 // system.size**2, 4, 256)) if starts is None else starts
    check_sizes(starts=starts)
    if not tolerance > 0:
        raise ValueError(f"tolerance is a speed above 0, but got {tolerance}.")
    with np.errstate(all="ignore"):
        guesses = _guesses(system, visited, held, starts, np.random.default_rng(seed))
        points = _found_from(guesses, system, held, tolerance)
        # Two neighbouring stable points have a saddle between them, which chance may have missed.
        stable = [point.vector for point in points if point.kind == "stable"]
        pairs = sorted(
            combinations(stable, 2), key=lambda pair: float(np.linalg.norm(pair[0] - pair[1]))
        )
        if pairs:
            points += _found_from(np.mean(pairs[:starts], axis=1), system, held, tolerance)
    return in_order(points)


def _found_from(
    guesses: np.ndarray, system: Dynamics, held: np.ndarray, tolerance: float
) -> list[FixedPoint]:
    vectors, speeds, jacobians = _slow_down(system, guesses, held)
    outputs = system.run(vectors, _repeated(held, 1, len(vectors)))[1][0]
    slowest_first = [i for i in np.argsort(speeds) if speeds[i] <= tolerance]
    points = []
    for i in _distinct(vectors, speeds, slowest_first):
        values, directions = np.linalg.eig(jacobians[i])
        order = np.argsort(-np.abs(values), kind="stable")
        linear = jacobians[i].copy(), values[order].astype(complex), directions[:, order]
        state = system.state(vectors[i : i + 1])
        points.append(FixedPoint(vectors[i], state, outputs[i], float(speeds[i]), *linear))
    return points


def in_order(points: Iterable[FixedPoint]) -> list[FixedPoint]:
    """Without repeats: the stable ones, then by their unstable directions, then the slow."""
    points = sorted(points, key=lambda point: point.speed)
    vectors, speeds = np.array([p.vector for p in points]), np.array([p.speed for p in points])
    return sorted(
        (points[i] for i in _distinct(vectors, speeds, range(len(points)))),
        key=lambda p: (p.kind == "slow", p.unstable_directions, *p.output.round(1), *p.vector),
    )


def departures(
    system: Dynamics, points: list[FixedPoint], held: np.ndarray, steps: int = 120
) -> np.ndarray:
    """(points, 2, steps, size): where a nudge each way along the first eigenvector leads."""
    vectors = np.array([point.vector for point in points])
    directions = np.array([point.eigenvectors[:, 0].real for point in points])
    starts = (vectors[:, None] + [[0.03], [-0.03]] * directions[:, None]).reshape(-1, system.size)
    paths = np.concatenate(
        [starts[None], system.run(starts, _repeated(held, steps - 1, len(starts)))[0]]
    )
    return paths.swapaxes(0, 1).reshape(len(points), 2, steps, system.size)


def _repeated(held: np.ndarray, *steps_and_batch: int) -> np.ndarray:
    return np.broadcast_to(held, (*steps_and_batch, *held.shape))


def _guesses(
    system: Dynamics, visited: np.ndarray, held: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Stable points are where states end up, and saddles lie between those places."""
    visited = visited[np.isfinite(visited).all(axis=-1)]
    seen = visited[random.integers(len(visited), size=(count + 3) // 4)]
    settled = system.run(seen, _repeated(held, SETTLING_STEPS, len(seen)))[0][-1]
    # Some states never settle: an LSTM's cell can count up for ever.
    is_near = np.abs(settled).max(axis=1) <= 4 * np.abs(visited).max() + 1
    ends = np.concatenate([seen, settled[is_near]])
    mixed = [
        random.dirichlet(np.full(size, 8.0)) @ ends[random.integers(len(ends), size=size)]
        for size in random.choice([2, 2, 2, 3, 4], count)
    ]
    return np.concatenate([settled[is_near], mixed])[:count]


def _slow_down(
    system: Dynamics, vectors: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Levenberg and Marquardt's method on `step(state) − state`, from every start at once.

    It is Newton's method, damped into gradient descent wherever a full step makes things worse.
    """
    identity = np.eye(system.size)

    def measured(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        following, jacobians = system.linearised(vectors, _repeated(held, len(vectors)))
        speeds = np.linalg.norm(following - vectors, axis=1)
        is_sound = np.isfinite(speeds) & np.isfinite(jacobians).all(axis=(1, 2))
        return following - vectors, np.where(is_sound, speeds, np.inf), jacobians

    moves, speeds, jacobians = measured(vectors)
    damping, searching = np.full(len(vectors), 1e-3), np.isfinite(speeds)
    for _ in range(ITERATIONS):
        searching &= speeds > FIXED / 100
        if not (rows := np.flatnonzero(searching)).size:
            break
        transposed = (jacobians[rows] - identity).mT
        curvature = transposed @ transposed.mT
        weight = damping[rows] * (1 + np.abs(curvature).max(axis=(1, 2)))
        damped = curvature + weight[:, None, None] * identity
        tried = vectors[rows] - np.linalg.solve(damped, transposed @ moves[rows, :, None])[..., 0]
        result = measured(tried)
        gain = 1 - result[1] / speeds[rows]
        at_minimum = (np.abs(gain) < 1e-3) & (damping[rows] < 1e-5)
        for kept, new in zip((vectors, moves, speeds, jacobians), (tried, *result), strict=True):
            kept[rows[gain > 0]] = new[gain > 0]
        damping[rows] = np.maximum(damping[rows] * np.where(gain > 0, 0.1, 10), 1e-14)
        searching[rows] = ~at_minimum & (damping[rows] < 1e3)
    return vectors, speeds, jacobians


def _distinct(vectors: np.ndarray, speeds: np.ndarray, candidates: Iterable[int]) -> list[int]:
    """A slow point lies in a flat valley, so its place is known far less exactly."""
    kept: list[int] = []
    for i in candidates:
        reach = (SAME if speeds[i] <= FIXED else 100 * SAME) * (1 + np.linalg.norm(vectors[i]))
        if not np.any(np.linalg.norm(vectors[kept] - vectors[i], axis=1) < reach):
            kept.append(i)
    return kept
