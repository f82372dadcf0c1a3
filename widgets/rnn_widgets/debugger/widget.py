"""The pullback debugger: what it accepts, and its controls."""

import textwrap
from collections.abc import Mapping
from typing import Any

import ipywidgets
import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.checks.comparison import Comparison
from rnn_teach.inspection.checks.error_patterns import Place, first_parting, places
from rnn_teach.inspection.tracing.sites import has_own_loop
from rnn_widgets import kit
from rnn_widgets.debugger import picture
from rnn_widgets.kit.controls import LayerMenu, Menu
from rnn_widgets.kit.errors import explained

TITLE = "pullback debugger"
STEPS_IN_VIEW, MAX_ARRAYS = 40, 120
WHOLE, ONE_STEP = "through time", "one step"


def pullback_debugger(
    subject: Any, x: Any = None, state: Any = None, lengths: Any = None, seed: int = 0
) -> kit.Explorer:
    """Your gradients beside the true ones, array by array and step by step.

    `subject` is a cell or a layer with an input `x`, as for `rt.compare_pullback`; a cell given a
    whole sequence is checked for one step and through time. Or it is a check that has been made: a
    `Comparison`, a `CheckFailed`, or `lesson.judge(your_function)`. `.numbers` is the `Comparison`
    on screen, or None if the code could not run.
    """
    checks, notes = _checked(subject, x, state, lengths, seed)
    if not checks:
        return kit.Explorer(TITLE, lambda _: _nothing_to_compare(notes))
    if (count := max(len(comparison.parts) for comparison in checks.values())) > MAX_ARRAYS:
        raise ValueError(
            f"{count} arrays are too many to draw: the limit is {MAX_ARRAYS}. "
            "Check one layer at a time, such as model.layers[0]."
        )
    check, page = LayerMenu("check", checks), Menu("steps")
    jump = ipywidgets.Button(description="Jump to the first difference")
    found = {name: places(comparison) for name, comparison in checks.items()}
    mistakes = [line for line in notes.splitlines() if line.startswith(("Mistake", "A valid"))]

    def first_difference() -> Place | None:
        parting = first_parting(found[check.value])
        return None if parting is None else found[check.value][parting]

    def turn_to_first() -> None:
        steps = 1 + max(place.step or 0 for place in found[check.value])
        starts, first = range(0, steps, STEPS_IN_VIEW), first_difference()
        page.offer(f"{start} to {min(start + STEPS_IN_VIEW, steps) - 1}" for start in starts)
        page.index = ((first and first.step) or 0) // STEPS_IN_VIEW
        jump.disabled = first is None

    def draw(_: Mapping[str, int]) -> kit.Scene:
        shown = [
            place
            for place in found[check.value]
            if place.step is None or place.step // STEPS_IN_VIEW == page.index
        ]
        lines = mistakes + _step_to_blame(checks) * (check.value != ONE_STEP)
        return picture.draw(checks[check.value], shown, first_difference(), lines)

    def go_to_first(_: object) -> None:
        explorer.act(turn_to_first)
        explorer.move(place=explorer.scene.cursors[0].start)

    turn_to_first()
    explorer = kit.Explorer(TITLE, draw, [[jump, check, page]])
    jump.on_click(go_to_first)
    check.observe(go_to_first, "value")
    return explorer


def _checked(subject: Any, x: Any, *options: Any) -> tuple[dict[str, Comparison], str]:
    """The comparisons by name, with the one to open on first; and what is known in words."""
    if isinstance(subject, Comparison):
        return {WHOLE: subject}, ""
    if not isinstance(subject, rt.Layer) and hasattr(subject, "comparison"):
        checks = {WHOLE: subject.comparison} if subject.comparison else {}
        return checks, getattr(subject, "diagnosis", str(subject))
    if not isinstance(subject, rt.Layer) or x is None:
        raise TypeError(
            "Give a cell or layer and an input, as in pullback_debugger(cell, x), or a check's "
            "result, as in pullback_debugger(lesson.judge(your_function))."
        )
    try:
        return _compared(subject, x, *options), ""
    except Exception as error:  # A pullback that cannot run is a finding too.
        return {}, explained(error.__cause__ or error)


def _compared(layer: Any, x: Any, state: Any, lengths: Any, seed: int) -> dict[str, Comparison]:
    """Through time, one mistake spreads to every array. One step alone shows where it began."""
    is_cell = isinstance(layer, rt.Cell)
    cell = layer.cell if isinstance(layer, rt.RecurrentLayer) else layer
    if not isinstance(cell, rt.Cell) or np.ndim(x) < 3 or not (is_cell or cell.has_own_pullback()):
        return {WHOLE: rt.compare_pullback(layer, x, state, lengths, seed)}
    step = rt.compare_pullback(cell, np.asarray(x)[0], state, None, seed)
    try:
        whole = rt.compare_pullback(
            rt.RecurrentLayer(cell) if is_cell else layer, x, state, lengths, seed
        )
    except (TypeError, ValueError):
        if step.matches:
            raise
        return {ONE_STEP: step}  # The loop refuses a gradient of the wrong shape.
    if not step.matches and (is_cell or not has_own_loop(layer)):
        return {ONE_STEP: step, WHOLE: whole}
    return {WHOLE: whole, ONE_STEP: step}


def _step_to_blame(checks: Mapping[str, Comparison]) -> list[str]:
    part = checks[ONE_STEP].first_difference if ONE_STEP in checks else None
    if part is None:
        return []
    return [f"The mistake is in the cell: in one step alone, {part.name} {part.problem}."]


def _nothing_to_compare(reason: str) -> kit.Scene:
    lines = [part for line in reason.splitlines() for part in textwrap.wrap(line, 104)] or [""]
    down = 12 + 17 * np.arange(len(lines))
    text = kit.Text(4, down, lines, anchor="start", size=11, mono=True, name="reason")
    height = down[-1] + 14.0
    caption = "There are no gradients to compare yet."
    return kit.Scene(height, [kit.Panel(0, 0, kit.WIDTH, height, [text])], caption)
