"""The controls that hold a tapped value fixed, and the words for what they hold."""

from collections.abc import Sequence

import ipywidgets
import numpy as np

import rnn_teach as rt
from rnn_widgets.kit import style
from rnn_widgets.kit.controls import Menu, StepRange, show

NOTHING = "nothing"


class ClampControls:
    """One clamp being adjusted, on top of those that have been kept.

    It stays on the layer that was in view when it was made, while the user looks at other layers.
    """

    def __init__(self, kept: Sequence[rt.Clamp]) -> None:
        self.kept = list(kept)
        self.current: rt.Clamp | None = None
        self.tap = Menu("clamp")
        self.value = ipywidgets.FloatSlider(0, min=0, max=1, step=0.05, description="to")
        self.steps = StepRange("over steps")
        self.units = Menu("in", ["every unit", "the picked unit"])
        self.keep = ipywidgets.Button(description="Keep, add another")
        self.release = ipywidgets.Button(description="Release all")
        self.row = [self.tap, self.value, self.steps, self.units, self.keep, self.release]
        self._unit = 0

    @property
    def follows_unit(self) -> bool:
        return self.tap.value != NOTHING and self.units.index == 1

    def clamps(self, trace: rt.Trace, in_view: str, steps: int, unit: int) -> list[rt.Clamp]:
        is_made = self.current and self.current.tap == self.tap.value
        layer = str(self.current.layer) if self.current and is_made else in_view
        self.tap.offer([NOTHING, *trace.layers[layer].values])
        self.steps.reach(steps - 1)
        self.value.min = 0 if self.tap.value in (NOTHING, *style.GATES) else -1
        self._unit = unit if layer == in_view else self._unit
        units = slice(self._unit, self._unit + 1) if self.follows_unit else slice(None)
        self.current = None
        if self.tap.value != NOTHING:
            first, last = self.steps.value
            span = self.steps.chosen if self.steps.chosen.stop is None else slice(first, last + 1)
            self.current = rt.Clamp(self.tap.value, self.value.value, span, units, layer)
        for control in (self.value, self.steps, self.units, self.keep):
            show(control, self.current is not None)
        held = [*self.kept, self.current] if self.current else self.kept
        show(self.release, bool(held))
        return held

    def keep_current(self) -> None:
        self.kept += [self.current] if self.current else []
        self.tap.value = NOTHING

    def release_all(self) -> None:
        self.kept = []
        self.tap.value = NOTHING


def layers_held(clamp: rt.Clamp, trace: rt.Trace) -> list[str]:
    return [
        name
        for number, (name, layer) in enumerate(trace.layers.items())
        if clamp.layer in (None, name, number) and clamp.tap in layer.values
    ]


def in_words(clamp: rt.Clamp, trace: rt.Trace) -> str:
    layers = layers_held(clamp, trace)
    values = trace.layers[layers[0]].values[clamp.tap]
    value = "given values" if np.ndim(clamp.value) else style.number(float(clamp.value))
    steps = _listed("step", clamp.chosen("steps", len(values)))
    units = _listed("unit", clamp.chosen("units", values[0, 0].size))
    where = " of " + ", ".join(layers) if len(trace.layers) > 1 else ""
    return f"Held: {clamp.tap} = {value} at {steps}, in {units}{where}"


def runs(chosen: np.ndarray) -> np.ndarray:
    """The start and stop of each stretch of True."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)


def _listed(name: str, chosen: np.ndarray) -> str:
    if chosen.all() or not chosen.any():
        return f"{'every' if chosen.any() else 'no'} {name}"
    stretches = [f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in runs(chosen)]
    if len(stretches) > 4:
        return f"{chosen.sum()} {name}s"
    return f"{name}{'s' * int(chosen.sum() > 1)} {', '.join(stretches)}"
