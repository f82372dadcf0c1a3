"""The lower half of the gate explorer: rows down the page, all on one time axis."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.gates.clamping import runs
from rnn_widgets.kit import Axis, Boxes, By, Heat, Line, Mark, Panel, Points, Text, style
from rnn_widgets.kit.frame import LETTER
from rnn_widgets.kit.style import INK, MUTED, PAPER, Scale

LEFT, WIDTH = 124, 546  # of the heat maps
GAP = 7  # between two rows
UNITS_IN_VIEW, LONGEST_TOKEN = 16, 8


class Rows:
    def __init__(
        self,
        top: float,
        steps: int,
        units: int,
        tokens: Sequence[str] | None,
        zoomed_out: bool,
        is_roomy: bool,
    ) -> None:
        self.heat_height, self.line_height = (48, 30) if is_roomy else (32, 17)
        self.first = self.top = top
        self.steps, self.units = np.arange(steps), units
        # A long input is shown a page at a time, so that its tokens stay readable.
        letters = min(LONGEST_TOKEN, max(map(style.columns, tokens or [""])))
        self.token_width = max(5, 11 * LETTER * letters + (4 if letters > 2 else 0.2))
        pages = (None, None) if zoomed_out else (int(WIDTH / self.token_width), UNITS_IN_VIEW)
        self.time = kit.index_axis(
            steps, "step", cursor="time", names=tokens, page=pages[0]
        ).hidden()
        self.unit = kit.index_axis(units, "unit", cursor="unit", page=pages[1], down=True).hidden()
        page = self.unit.page or units
        first = np.arange(units) // page * page
        self.units_in_view = np.stack([first, np.minimum(first + page, units) - 1], axis=1)
        self.panels: list[Panel] = []
        self.labels: list[Mark] = []

    def label(self, down: Any, text: Any, color: str = INK, **options: Any) -> None:
        self.labels.append(
            Text(LEFT - 26, self.top + down, text, color, anchor="end", room=LEFT - 26, **options)
        )

    def line(self, text: str, room: float = kit.WIDTH - 4, **options: Any) -> None:
        """A line of its own, across the page."""
        self.labels.append(Text(2, self.top + 8, text, anchor="start", room=room, **options))
        self.top += 18

    def note(self, x: float, y: Any, text: Any, **options: Any) -> None:
        self.labels.append(Text(x, y, text, size=10, opacity=0.7, **options))

    def strip(self, height: float, marks: Sequence[Mark], y: Axis | None, name: str) -> None:
        self.panels.append(Panel(LEFT, self.top, WIDTH, height, marks, x=self.time, y=y, name=name))
        self.top += height

    def tokens(self, tokens: Sequence[str], name: str, opacity: Any = 1.0) -> None:
        room = WIDTH / (self.time.page or len(tokens))
        if room < self.token_width:
            self.note(LEFT + WIDTH / 2, self.top + 8, "too many to show: hover, or zoom in")
            return self.strip(16, [], None, name)
        short = [style.shortened(token, max(1, int(room / 4.5))) for token in tokens]
        letters = Text(self.steps, 8, short, size=11, mono=True, opacity=opacity, name=name)
        letters = replace(letters, room=room - 2) if self.token_width > 7 else letters
        return self.strip(16, [letters], None, name)

    def heat(
        self, name: str, values: np.ndarray, scale: Scale, y: Axis | str, over: Sequence[Mark] = ()
    ) -> None:
        """`y` is the axis of units, or the name for the rows of something that has no units."""
        if isinstance(y, str):
            y = kit.index_axis(values.shape[1], y, down=True).hidden()
        beyond = not scale.log and bool(np.abs(values).max() > scale.high)
        self.panels.append(
            kit.color_bar(LEFT + WIDTH + 6, self.top, 6, self.heat_height, scale, beyond)
        )
        self.strip(self.heat_height, [Heat(values, scale, name=name), *over], y, name)

    def tap(
        self,
        name: str,
        label: str,
        values: np.ndarray,
        free: np.ndarray | None,
        scale: Scale,
        clamps: Sequence[rt.Clamp] = (),
    ) -> None:
        """Every unit as a heat map, and the picked one as a line. `free` is the same unclamped."""
        color = INK if scale.negative_color else scale.color
        lines = textwrap.wrap(label.replace("_", "_ "), 14 if len(label) < 24 else 22, max_lines=3)
        down = self.heat_height / 2 + 13 * (np.arange(len(lines)) - (len(lines) - 1) / 2)
        self.label(down, [line.replace("_ ", "_") for line in lines], color, bold=True)
        over = [self._outline(clamp, values.shape[1]) for clamp in clamps]
        if values.shape[1] == self.units:
            ends = [self.top + 4, self.top + self.heat_height - 4]
            self.note(LEFT - 3, ends, By(self.units_in_view, "unit"), anchor="end")
            self.heat(name, values, scale, self.unit, over)
            self.label(self.line_height / 2, By(values, "time", "unit"), name=f"{name} value")
            self._picked_unit(name, values, free, scale, color)
        else:
            self.heat(name, values, scale, "column", over)
        self.top += GAP

    def _picked_unit(
        self, name: str, values: np.ndarray, free: np.ndarray | None, scale: Scale, color: str
    ) -> None:
        drawn = [values] if free is None else [free, values]
        if scale.log:
            margin = (scale.high / scale.low) ** 0.1
            y = Axis(scale.low / margin, scale.high * margin, log=True, shown=False)
            drawn = [np.fmin(np.maximum(part, scale.low), scale.high) for part in drawn]
        else:
            margin = 0.1 * (scale.high - scale.low)
            y = Axis(scale.low - margin, scale.high + margin, shown=False)
            reach = np.abs(drawn).max((0, 1), initial=1, where=np.isfinite(drawn))
            if reach.max() > scale.high:  # each unit's line then gets a range of its own
                drawn = [part * (scale.high / reach) for part in drawn]
                middle = self.top + self.line_height / 2 + 2
                self.note(
                    LEFT + WIDTH + 6, middle, By(reach, "unit"), template="±{}", anchor="start"
                )
        marks: list[Mark] = [
            Line(
                self.steps, By(values, None, "unit"), opacity=0, name=f"{name} of the picked unit"
            ),
            *(
                Line(self.steps, By(part, None, "unit"), MUTED, width=1, dashed=True)
                for part in drawn[:-1]
            ),
            Line(self.steps, By(drawn[-1], None, "unit"), color, width=1.3),
            Points(By(self.steps, "time"), By(drawn[-1], "time", "unit"), color=color, size=2.5),
        ]
        self.strip(self.line_height, marks, y, f"{name} line")

    def _outline(self, clamp: rt.Clamp, units: int) -> Mark:
        across, down = (
            runs(clamp.chosen("steps", len(self.steps))) - 0.5,
            runs(clamp.chosen("units", units)) - 0.5,
        )
        x = np.repeat(across, len(down), axis=0)[:, [0, 1, 1, 0, 0]]
        y = np.tile(down, (len(across), 1))[:, [0, 0, 1, 1, 0]]
        return Line(x, y, width=2, dashed=True, name="clamp")

    def cover_padding(self, length: int) -> None:
        steps, height = len(self.steps), self.top - self.first
        if length < steps:
            middle = (length + steps - 1) / 2
            cover = Boxes(middle, height / 2, steps - length, height, color=PAPER, hover="padding")
            word = Text(middle, height / 2, "padding", upright=True, name="padding")
            marks = [cover, replace(cover, color=MUTED, opacity=0.2), word]
            self.panels.append(Panel(LEFT, self.first, WIDTH, height, marks, x=self.time))

    def axis(self, loss_step: int | None) -> None:
        marks = (
            []
            if loss_step is None
            else [Points(loss_step, 4, color=style.GRADIENT, shape="up", size=4)]
        )
        x = replace(self.time, shown=True, names=None, label="")
        self.panels.append(Panel(LEFT, self.top, WIDTH, 8, marks, x=x))
        self.label(18, "step", opacity=0.85)
        self.top += 28
