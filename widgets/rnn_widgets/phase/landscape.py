"""The parts of a phase portrait that pulses do not change: the view, and the fixed points."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.dynamics.fixed_points import departures, in_order, search

SLOW = 0.02  # the speed below which a point is worth showing
MOST_POINTS = 60
TURNS, TILT = (
    24,
    0.42,
)  # a solid portrait is seen from this many sides, and from above by this angle
LARGEST = 1e30  # past this a state counts as having overflowed: float32 ends soon after


@dataclass(frozen=True)
class Projection:
    """States as places on the page: their principal components, or themselves if they fit.

    A unit whose standard deviation is above 1 is first shrunk to that. Otherwise one LSTM cell
    that counts up to 300 would be the whole picture.
    """

    centre: np.ndarray
    scales: np.ndarray
    directions: np.ndarray  # (2 or 3, size)
    names: list[str]
    variance: float  # the share that the picture keeps

    @classmethod
    def of(cls, states: np.ndarray) -> Self:
        size = states.shape[1]
        if size <= 2:
            names = ["unit 0", "unit 1" if size == 2 else ""]
            return cls(np.zeros(size), np.ones(size), np.eye(2, size), names, 1.0)
        centre, scales = states.mean(axis=0), np.maximum(1, states.std(axis=0))
        spread = (states - centre) / scales
        variances, directions = (part[..., ::-1] for part in np.linalg.eigh(spread.T @ spread))
        shares = variances / variances.sum() if variances.any() else np.eye(size)[0]
        kept = directions.T[: 3 if shares[2] > 0.04 or shares[:2].sum() < 0.8 else 2]
        # An eigenvector's sign is arbitrary, and the picture should be the same on every machine.
        kept = kept * np.sign(np.take_along_axis(kept, np.abs(kept).argmax(1)[:, None], 1))
        names = [f"PC {i + 1}" for i in range(len(kept))]
        return cls(centre, scales, kept, names, float(shares[: len(kept)].sum()))

    @property
    def is_solid(self) -> bool:
        return len(self.directions) == 3

    def coordinates(self, states: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (states - self.centre) / self.scales @ self.directions.T

    def cameras(self) -> np.ndarray:
        """(turns, 2, coordinates): what is across and what is up, from each side."""
        if not self.is_solid:
            return np.eye(2)[None]
        angles = 2 * np.pi * np.arange(TURNS) / TURNS
        cos, sin = np.cos(angles), np.sin(angles)
        across = [cos, -sin, 0 * cos]
        up = [np.sin(TILT) * sin, np.sin(TILT) * cos, np.full(TURNS, np.cos(TILT))]
        return np.array([across, up]).transpose(2, 0, 1)


class Landscape:
    def __init__(self, system: rt.Dynamics, held: np.ndarray) -> None:
        self.system, self.held = system, held
        self.trajectories = system.trajectories()
        self.visited = self.trajectories[(np.abs(self.trajectories) < LARGEST).all(axis=-1)]
        self.projection = Projection.of(self.visited)
        self.points: list[rt.FixedPoint] = []
        self.departures = np.zeros((0, 2, 1, system.size))
        self.searches = 0

    @property
    def vectors(self) -> np.ndarray:
        return np.reshape([point.vector for point in self.points], (-1, self.system.size))

    def search(self) -> None:
        """Each call starts from new places, and keeps what was found before."""
        found = search(self.system, self.trajectories, self.held, None, SLOW, self.searches)
        self.points, self.searches = in_order(self.points + found)[:MOST_POINTS], self.searches + 1
        if self.points:
            self.departures = departures(self.system, self.points, self.held)

    def clearest_turn(self) -> int:
        """The side from which the fixed points hide each other least."""
        places = self.projection.cameras() @ self.projection.coordinates(self.vectors).T
        gaps = np.linalg.norm(places[..., None] - places[:, :, None], axis=1)
        return int(np.argmin(np.sum(1 / (gaps + 0.01), axis=(1, 2)))) if self.points else 2

    def flow(self, places: np.ndarray) -> np.ndarray:
        """Where one step takes the states at these places in the picture's plane."""
        states = (
            self.projection.centre + places @ self.projection.directions * self.projection.scales
        )
        inputs = np.broadcast_to(self.held, (1, len(states), *self.held.shape))
        return self.projection.coordinates(self.system.run(states, inputs)[0][0])
