"""The gate explorer's controls, and the traces that they ask for."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.gates import picture
from rnn_widgets.gates.clamping import ClampControls
from rnn_widgets.gates.row_choice import RowChoice
from rnn_widgets.kit import controls
from rnn_widgets.kit.controls import LayerMenu, Menu, StepSlider
from rnn_widgets.sequences import Example, Tokens, example_for


def gate_explorer(
    model: Any,
    inputs: Any,
    targets: Any = None,
    *,
    vocabulary: Tokens | None = None,
    lengths: Any = None,
    initial_state: Any = None,
    clamps: Sequence[rt.Clamp] = (),
    show: str | Sequence[str] | None = None,
) -> kit.Explorer:
    """Watch every gate and state of a model as it reads, and hold any of them at a value.

    `model` is a cell, a recurrent layer or a model that holds some. `inputs` is what it takes, or
    text if `vocabulary` is given. `show` names the rows to open on: taps, "gradient" or "all".
    The gradient is that of one step's loss, as in `rt.trace`; a language model's targets are its
    next tokens. `.numbers` is the `rt.Trace` on screen.
    """
    given = example_for(model, inputs, targets, lengths, vocabulary)
    outline = given.outline(model)
    shown_rows = RowChoice(outline, show, writes=given.predicts_next)
    original_text = given.as_text()
    shown_text = original_text or ""
    lines = 2 if "\n" in shown_text or len(shown_text) > 70 else 1
    text = ipywidgets.Textarea(shown_text, description="input", rows=lines)
    sequence = Menu("sequence", range(given.inputs.shape[1]))
    layer, tap = LayerMenu("layer"), Menu("gradient of")
    layer.offer(outline.layers, next(n for n, one in outline.layers.items() if one is outline.top))
    loss_step = StepSlider("loss at step")
    zoom = ipywidgets.Checkbox(description="zoom out", indent=False)
    clamping = ClampControls(clamps)
    controls.show(text, original_text is not None)

    @functools.lru_cache(maxsize=1)
    def example(typed: str) -> Example:
        return given if typed == shown_text else given.typed(model, typed)

    def traced(typed: str, step: int, gradients: bool, held: Sequence[rt.Clamp] = ()) -> rt.Trace:
        options = {"initial_state": initial_state, "clamps": held, "gradients": gradients}
        return example(typed).trace(model, step=step, **options)

    unclamped = functools.lru_cache(maxsize=1)(traced)

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        now, has_gradient = example(text.value), shown_rows.has_gradient
        loss_step.reach(now.last_loss_step(sequence.value))
        asked = text.value, loss_step.value
        free = unclamped(*asked, has_gradient)
        in_view = free.layers[layer.value]
        taps = [name for name, values in in_view.values.items() if values.dtype.kind == "f"]
        tap.offer(taps, default=next((t for t in ("cell", "hidden") if t in taps), taps[-1]))
        held = clamping.clamps(free, layer.value, now.steps, positions.get("unit", 0))
        trace = traced(*asked, has_gradient, held) if held else free
        view = picture.View(
            layer=layer.value,
            sequence=sequence.value,
            taps=shown_rows.taps(in_view),
            gradient_of=tap.value if has_gradient else None,
            zoomed_out=zoom.value,
            clamp_follows_unit=clamping.follows_unit,
            positions=positions,
        )
        scene = picture.draw(model, now, trace, free, held, view)
        is_paged = any(axis.page for panel in scene.panels for axis in panel.axes)
        controls.show(zoom, zoom.value or is_paged)
        controls.show(tap, has_gradient and len(taps) > 1)
        controls.show(loss_step, has_gradient and trace.step is not None)
        if has_gradient:
            return scene
        # Gradients are most of the work, so those that are out of sight wait until they are wanted.
        return replace(scene, numbers=functools.cache(lambda: traced(*asked, True, held)))

    rows = [[text], shown_rows.row, [sequence, layer, tap, loss_step], [*clamping.row, zoom]]
    unlisted = [*shown_rows.row, *clamping.row]
    explorer = kit.Explorer("gate explorer", draw, rows, unlisted=unlisted)
    clamping.keep.on_click(lambda _: explorer.act(clamping.keep_current))
    clamping.release.on_click(lambda _: explorer.act(clamping.release_all))
    return explorer
