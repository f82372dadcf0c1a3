"""The loss as a map: the whole of it, or a window onto the wall."""

import functools

import numpy as np

from rnn_teach.inspection.experiments.cliff import loss_and_gradient, steepest_bias
from rnn_widgets.kit import Heat, Line, Mark, Text, style

BIASES, WEIGHTS = (-3.4, -0.8), (3.6, 5.9)
SCALE = style.Scale(0, 0.5, style.MUTED)

Ends = tuple[float, float]


@functools.lru_cache(maxsize=4)
def surface(biases: Ends, weights: Ends, columns: int, rows: int) -> Heat:
    b, w = _centres(biases, columns)[:, None], _centres(weights, rows)
    return Heat(np.float32(loss_and_gradient(w, b)[0]), SCALE, name="loss")


def _centres(ends: Ends, count: int) -> np.ndarray:
    return np.linspace(*ends, 2 * count + 1)[1::2]


@functools.cache
def whole_map() -> tuple[Mark, ...]:
    """The surface, with the wall drawn in and each region named."""
    weights = np.linspace(4, WEIGHTS[1], 8)
    wall = Line([steepest_bias(w) for w in weights], weights, width=1.2, opacity=0.8)
    places = {
        "high ground": (-2.95, 4.0),
        "← the wall": (-2.66, 5.62),
        "valley": (-1.68, 3.72),
        "nearly flat": (-1.25, 4.55),
    }
    b, w = zip(*places.values(), strict=True)
    names = Text(b, w, list(places), size=11.5)
    return surface(BIASES, WEIGHTS, 226, 200), wall, names
