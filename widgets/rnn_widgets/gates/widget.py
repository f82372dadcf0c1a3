"""The gate explorer's controls, and the traces that they ask for."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.gates import picture
from rnn_widgets.kit.controls import Menu, StepRange, StepSlider, show
from rnn_widgets.sequences import Example, Tokens, example_for

NOTHING = "nothing"


def gate_explorer(
    model: Any,
    inputs: Any,
    targets: Any = None,
    *,
    vocabulary: Tokens | None = None,
    lengths: Any = None,
    initial_state: Any = None,
    clamps: Sequence[rt.Clamp] = (),
) -> kit.Explorer:
    """Watch every gate and state of a model as it reads, and hold any of them at a value.

    `model` is a cell, a recurrent layer or a model that holds some. `inputs` is what it takes, or
    text if `vocabulary` is given. The gradient shown is that of one step's loss, as in `rt.trace`;
    a language model's targets are its next tokens. `.numbers` is the `rt.Trace` on screen.
    """
    given = example_for(model, inputs, targets, lengths, vocabulary)
    original_text = given.as_text()
    shown_text = original_text or ""
    lines = 2 if "\n" in shown_text or len(shown_text) > 70 else 1
    text = ipywidgets.Textarea(shown_text, description="input", rows=lines)
    sequence = Menu("sequence", range(given.inputs.shape[1]))
    layer, tap = Menu("layer"), Menu("gradient of")
    loss_step = StepSlider("loss at step")
    zoom = ipywidgets.Checkbox(description="zoom out", indent=False)
    clamping = ClampControls(clamps)
    show(text, original_text is not None)

    @functools.lru_cache(maxsize=1)
    def example(typed: str) -> Example:
        return given if typed == shown_text else given.typed(model, typed)

    @functools.lru_cache(maxsize=1)
    def unclamped(typed: str, step: int) -> rt.Trace:
        return example(typed).trace(model, step=step, initial_state=initial_state)

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        now = example(text.value)
        loss_step.reach(now.last_loss_step(sequence.value))
        free = unclamped(text.value, loss_step.value)
        layer.offer(
            list(free.layers),
            default=next(n for n, part in free.layers.items() if part is free.top),
        )
        taps = list(free.layers[layer.value].values)
        tap.offer(
            free.layers[layer.value].gradients,
            default=next((t for t in ("cell", "hidden") if t in taps), taps[-1]),
        )
        held = clamping.clamps(taps, layer.value, now.steps, positions.get("unit", 0))
        trace = (
            now.trace(model, step=loss_step.value, initial_state=initial_state, clamps=held)
            if held
            else free
        )
        view = picture.View(
            layer.value, sequence.value, tap.value, zoom.value, clamping.follows_unit, positions
        )
        scene = picture.draw(model, now, trace, free, held, view)
        show(zoom, zoom.value or any(axis.page for panel in scene.panels for axis in panel.axes))
        show(loss_step, trace.step is not None)
        return scene

    rows = [[text], [sequence, layer, tap, loss_step, zoom], clamping.row]
    explorer = kit.Explorer("gate explorer", draw, rows)
    clamping.keep.on_click(lambda _: explorer.act(clamping.keep_current))
    clamping.release.on_click(lambda _: explorer.act(clamping.release_all))
    return explorer


class ClampControls:
    """One clamp being adjusted, on top of those that have been kept."""

    def __init__(self, kept: Sequence[rt.Clamp]) -> None:
        self.kept = list(kept)
        self.current: list[rt.Clamp] = []
        self.tap = Menu("clamp")
        self.value = ipywidgets.FloatSlider(0, min=0, max=1, step=0.05, description="to")
        self.steps = StepRange("over steps")
        self.units = Menu("in", ["every unit", "the picked unit"])
        self.keep = ipywidgets.Button(description="Keep, add another")
        self.release = ipywidgets.Button(description="Release all")
        self.row = [self.tap, self.value, self.steps, self.units, self.keep, self.release]

    @property
    def follows_unit(self) -> bool:
        return self.tap.value != NOTHING and self.units.index == 1

    def clamps(self, taps: Sequence[str], layer: str, steps: int, unit: int) -> list[rt.Clamp]:
        self.tap.offer([NOTHING, *taps])
        self.steps.reach(steps - 1)
        self.value.min = 0 if self.tap.value in (NOTHING, *kit.style.GATES) else -1
        self.current = []
        if self.tap.value != NOTHING:
            first, last = self.steps.value
            units = slice(unit, unit + 1) if self.follows_unit else slice(None)
            self.current = [
                rt.Clamp(self.tap.value, self.value.value, slice(first, last + 1), units, layer)
            ]
        for control in (self.value, self.steps, self.units, self.keep):
            show(control, bool(self.current))
        show(self.release, bool(self.kept or self.current))
        return self.kept + self.current

    def keep_current(self) -> None:
        self.kept += self.current
        self.tap.value = NOTHING

    def release_all(self) -> None:
        self.kept = []
        self.tap.value = NOTHING
