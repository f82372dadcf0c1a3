"""The visual language: one colour for each name, three colour scales, one way to write a number.

Every colour is a mid-tone that stands out on white and on black, and every scale fades to
transparent, so one picture serves both themes. Colour never carries a meaning alone: whatever is
coloured is also named.
"""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

INK = "currentColor"
PAPER = "var(--paper)"
MUTED = "#858585"
NEGATIVE, POSITIVE = "#2f86d6", "#e2622b"
GRADIENT = "#9067ea"
ALARM = "#e8273c"  # overflow, or a mismatch

GATES = ("forget", "input", "output", "update", "reset")
TAP_COLORS = {
    "input": "#009e73",
    "forget": "#cf5fa4",
    "output": "#c48500",
    "update": "#0f9bb0",
    "reset": "#8d9422",
    "candidate": "#d9622b",
    "cell": "#2f86d6",
    "hidden": INK,
}
SERIES = ("#2f86d6", "#e2622b", "#009e73", "#cf5fa4", "#c48500", "#9067ea")  # for models or runs


def tap_color(name: str) -> str:
    """The colour of a tapped value. A learner's own names get one that depends only on the name."""
    return TAP_COLORS.get(name, SERIES[2 + sum(name.encode()) % 4])


@dataclass(frozen=True)
class Scale:
    """Turns numbers into colours. Infinity and NaN get the ALARM colour."""

    low: float
    high: float
    color: str
    negative_color: str | None = None  # makes the scale diverge from its middle
    log: bool = False

    def palette(self) -> np.ndarray:
        """256 rows of red, green, blue and opacity from 0 to 255. The last is the alarm."""
        strength = np.linspace(-1 if self.negative_color else 0, 1, 255)[:, None]
        below = to_rgb(self.negative_color or self.color)
        ramp = np.hstack([np.where(strength < 0, below, to_rgb(self.color)), np.abs(strength)])
        return np.rint(255 * np.vstack([ramp, (*to_rgb(ALARM), 1)]))

    def rgba(self, values: ArrayLike) -> np.ndarray:
        share = fraction(values, self.low, self.high, self.log)
        rows = np.rint(254 * np.clip(np.nan_to_num(share), 0, 1)).astype(int)
        return self.palette()[np.where(np.isfinite(values), rows, 255)] / 255


def gate_scale(color: str) -> Scale:
    """From shut (0, clear) to open (1, full colour). Also right for probabilities."""
    return Scale(0, 1, color)


def signed_scale(values: ArrayLike = 1.0) -> Scale:
    """Blue below zero and orange above, wide enough for every finite value."""
    sizes = np.abs(np.asarray(values))
    largest = float(sizes.max(initial=0, where=np.isfinite(sizes))) or 1.0
    power = 10.0 ** math.floor(math.log10(largest))
    limit = math.ceil(largest / power - 1e-6) * power
    return Scale(-limit, limit, POSITIVE, NEGATIVE)


def tap_scale(name: str, values: np.ndarray, is_state: bool) -> Scale:
    """The scale for a tapped value: 0 to 1 if it behaves like a gate, otherwise diverging."""
    if not is_state and name != "candidate" and values.min() >= 0 and values.max() <= 1:
        return gate_scale(tap_color(name))
    # A few units of an LSTM's cell count far up, and would leave all the others pale.
    sizes = np.abs(values[np.isfinite(values)])
    return signed_scale([1, np.quantile(sizes, 0.9) if sizes.size else 1])


def magnitude_scale(values: ArrayLike, color: str = GRADIENT, decades: int | None = 8) -> Scale:
    """A logarithmic scale down from the largest finite value. `decades=None` reaches the least."""
    sizes = np.asarray(values, float)
    powers = np.log10(sizes[(sizes > 0) & np.isfinite(sizes)])
    top = min(max(math.ceil(powers.max()), -280), 280) if powers.size else 0
    bottom = top - decades if decades else math.floor(powers.min(initial=top - 2)) - 2
    return Scale(10.0 ** max(bottom, top - 300, -290), 10.0**top, color, log=True)


def fraction(values: ArrayLike, low: float, high: float, log: bool) -> np.ndarray:
    """How far each value is along the way from `low` to `high`."""
    warp = np.log10 if log else np.positive
    with np.errstate(all="ignore"):
        return (warp(np.asarray(values, float)) - warp(low)) / (warp(high) - warp(low))


def number(value: float) -> str:
    """Three significant digits, as the browser writes them."""
    if not math.isfinite(value):
        return {"inf": "∞", "-inf": "−∞"}.get(str(float(value)), "NaN")
    if value == round(value) and abs(value) < 1e6:
        text = str(round(value))
    elif 0.001 <= abs(value) < 999.5:
        text = f"{value:#.3g}".rstrip(".")
    else:
        digits, exponent = f"{value:.2e}".split("e")
        text = f"{digits}e{int(exponent):+d}"
    return text.replace("-", "−")


def columns(text: str) -> int:
    """Its width in fixed-width type: a Chinese character takes two columns, and an accent none."""
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else unicodedata.category(letter) != "Mn"
        for letter in text
    )


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def visible(token: object) -> str:
    """A token with its white space made visible."""
    return str(token).translate({ord(" "): "␣", ord("\n"): "↵", ord("\t"): "⇥", ord("\r"): "↤"})
