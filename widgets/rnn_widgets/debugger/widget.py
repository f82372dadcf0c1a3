"""The pullback debugger: what it accepts, and its controls."""

import textwrap
from collections.abc import Mapping
from typing import Any

import ipywidgets
import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.checks.comparison import Comparison
from rnn_teach.inspection.checks.error_patterns import first_parting, places
from rnn_widgets import kit
from rnn_widgets.debugger import picture
from rnn_widgets.kit.controls import Menu

TITLE = "pullback debugger"
STEPS_IN_VIEW, MAX_ARRAYS = 40, 120


def pullback_debugger(
    subject: Any, x: Any = None, state: Any = None, lengths: Any = None, seed: int = 0
) -> kit.Explorer:
    """Your gradients beside the true ones, array by array and step by step.

    `subject` is a cell or a layer with an input `x`, as for `rt.compare_pullback`; a cell given a
    whole sequence is checked through time. Or it is a check that has been made: a `Comparison`, a
    `CheckFailed`, or `lesson.judge(your_function)`. `.numbers` is the `Comparison`.
    """
    comparison, diagnosis = _checked(subject, x, state, lengths, seed)
    if comparison is None:
        return kit.Explorer(TITLE, lambda _: _nothing_to_compare(diagnosis))
    if len(comparison.parts) > MAX_ARRAYS:
        raise ValueError(
            f"{len(comparison.parts)} arrays are too many to draw: the limit is {MAX_ARRAYS}. "
            "Check one layer at a time, such as model.layers[0]."
        )
    everywhere = places(comparison)
    parting = first_parting(everywhere)
    first = everywhere[parting or 0]
    steps = 1 + max(place.step or 0 for place in everywhere)
    pages = [
        f"{start} to {min(start + STEPS_IN_VIEW, steps) - 1}"
        for start in range(0, steps, STEPS_IN_VIEW)
    ]
    page = Menu("steps", pages)
    page.index = first_page = (first.step or 0) // STEPS_IN_VIEW
    jump = ipywidgets.Button(description="Jump to the first difference", disabled=parting is None)
    mistakes = [line for line in diagnosis.splitlines() if line.startswith(("Mistake", "A valid"))]

    def draw(_: Mapping[str, int]) -> kit.Scene:
        shown = [p for p in everywhere if p.step is None or p.step // STEPS_IN_VIEW == page.index]
        return picture.draw(comparison, shown, None if parting is None else first, mistakes)

    def go_to_first(_: object) -> None:
        page.index = first_page
        explorer.move(place=explorer.scene.cursors[0].start)

    explorer = kit.Explorer(TITLE, draw, [[jump, page]])
    jump.on_click(go_to_first)
    return explorer


def _checked(subject: Any, x: Any, *options: Any) -> tuple[Comparison | None, str]:
    if isinstance(subject, Comparison):
        return subject, ""
    if not isinstance(subject, rt.Layer) and hasattr(subject, "comparison"):
        return subject.comparison, getattr(subject, "diagnosis", str(subject))
    if not isinstance(subject, rt.Layer) or x is None:
        raise TypeError(
            "Give a cell or layer and an input, as in pullback_debugger(cell, x), or a check's "
            "result, as in pullback_debugger(lesson.judge(your_function))."
        )
    if isinstance(subject, rt.Cell) and np.ndim(x) > 2:
        subject = rt.RecurrentLayer(subject)
    return rt.compare_pullback(subject, x, *options), ""


def _nothing_to_compare(reason: str) -> kit.Scene:
    lines = [part for line in reason.splitlines() for part in textwrap.wrap(line, 104)] or [""]
    down = 12 + 17 * np.arange(len(lines))
    text = kit.Text(4, down, lines, anchor="start", size=11, mono=True, name="reason")
    height = down[-1] + 14.0
    caption = "There are no gradients to compare yet."
    return kit.Scene(height, [kit.Panel(0, 0, kit.WIDTH, height, [text])], caption)
