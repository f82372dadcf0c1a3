"""The gradient flow picture: size against time, the gated path's share, and a grid of layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rnn_widgets import kit
from rnn_widgets.flow.curves import (
    Flows,
    curves_of,
    heights_for_names,
    size_axis,
    snapshot,
    steps_where,
)
from rnn_widgets.kit import Axis, Boxes, By, Cursor, Heat, Line, Mark, Panel, Points, Text, style
from rnn_widgets.kit.frame import names_fit
from rnn_widgets.kit.style import GRADIENT, MUTED
from rnn_widgets.sequences import Example

LEFT, WIDTH, SIDE = 92, 480, 584
SIZES, SHARES, ROW, GAP = 200, 64, 18, 30  # heights
SYMBOLS = {"cell": "c", "hidden": "h"}
CAPTION = (
    "Follow a line back from the loss. Falling is a vanishing gradient, climbing an exploding one."
)


@dataclass(frozen=True)
class View:
    sequence: int
    loss_step: int | None
    loss_name: str
    followed: str
    chunk: int | None
    snapshots: Sequence[str]
    time: int | None


def draw(example: Example, flows: Flows, view: View) -> kit.Scene:
    picture = _Picture(example, flows, view)
    picture.sizes()
    picture.shares()
    picture.grid()
    picture.footer()
    start = (picture.length - 1) // 2 if view.time is None else view.time
    cursors = [Cursor("time", example.steps, label="step", start=start, keys="horizontal")]
    if (count := len(view.snapshots)) > 1:
        cursors.append(
            Cursor(
                "training", count, names=view.snapshots, start=count - 1, play=3, keys="vertical"
            )
        )
    return kit.Scene(picture.top, picture.panels, CAPTION, cursors, numbers=flows)


class _Picture:
    def __init__(self, example: Example, flows: Flows, view: View) -> None:
        self.view, self.length = view, example.length(view.sequence)
        self.steps, self.tokens = np.arange(example.steps), example.tokens(view.sequence)
        self.curves = list(curves_of(flows, view.chunk))
        self.tops = [curve for curve in self.curves if curve.is_top]
        self.time = kit.index_axis(example.steps, "step", cursor="time", names=self.tokens).hidden()
        self.size = size_axis(self.curves)
        self.panels: list[Panel] = []
        self.top = -4.0

    def add(
        self,
        name: str,
        title: str,
        height: float,
        y: Axis,
        marks: Sequence[Mark],
        side: Sequence[Mark],
    ) -> None:
        self.top += GAP
        self.panels += [
            Panel(LEFT, self.top, WIDTH, height, marks, x=self.time, y=y, title=title, name=name),
            Panel(SIDE, self.top, kit.WIDTH - SIDE, height, side),
        ]
        self.top += height

    def up(self, share: float) -> float:
        """The size that lies this far up the axis."""
        return float(self.size.low ** (1 - share) * self.size.high**share)

    def caption(self, reason: str, steps: int) -> str:
        return reason if WIDTH * steps / len(self.steps) > 6.2 * len(reason) else ""

    def sizes(self) -> None:
        marks, side = self.landmarks()
        name_heights = heights_for_names(self.tops, self.size)
        for i, curve in enumerate(self.tops):
            flow, color, norms = curve.flow, curve.color, curve.norms
            if self.view.chunk:  # what truncation throws away
                lost = snapshot(curve.through_training("norms"))
                marks.append(Line(steps_where(flow.reached), lost, color, width=1, opacity=0.35))
            marks += kit.log_curve(curve.steps, snapshot(norms), self.size, color, curve.name)
            if flow.gate:
                path = snapshot(curve.through_training("path_norms"))
                name = f"{curve.name}, {flow.gate} gates alone"
                marks.append(Line(curve.steps, path, color, width=1.2, dashed=True, name=name))
            here = (
                By(curve.steps, "time"),
                snapshot(norms.clip(self.size.low, self.size.high), "time"),
            )
            marks.append(Points(*here, color=color))
            if len(self.tops) > 1:  # so that colour is not all that tells the lines apart
                above = snapshot(name_heights[i], "time")
                marks.append(Text(here[0], above, f"{curve.name} ", color, size=11, anchor="end"))
            down = 8 + min(38, SIZES / len(self.tops)) * i
            size = f"‖∂loss/∂{SYMBOLS.get(flow.tap, flow.tap)}‖ = {{}}"
            side += [
                Text(0, down, curve.name, color, anchor="start", bold=True, room=kit.WIDTH - SIDE),
                Text(
                    0,
                    down + 15,
                    snapshot(norms, "time"),
                    template=size,
                    anchor="start",
                    size=11,
                    name=f"{curve.name} now",
                ),
            ]
        self.add("sizes", "How much the loss depends on each step", SIZES, self.size, marks, side)
        if self.tokens and names_fit(self.time, WIDTH):
            letters = Text(self.steps, 9, self.tokens, size=11, mono=True, name="tokens")
            self.panels.append(Panel(LEFT, self.top, WIDTH, 18, [letters], x=self.time))
            self.top += 14

    def landmarks(self) -> tuple[list[Mark], list[Mark]]:
        """The loss, and the stretches where no line is drawn. Then the cursor's lag."""
        marks: list[Mark] = []
        ends, loss_step = [self.size.low, self.size.high], self.view.loss_step
        zones = set.intersection(*(set(curve.dead_zones(self.length)) for curve in self.tops))
        for reason, middle, steps in sorted(zones):
            marks.append(
                Line(middle, ends, MUTED, width=WIDTH * steps / len(self.steps), opacity=0.15)
            )
            marks.append(Text(middle, self.up(0.5), self.caption(reason, steps), opacity=0.7))
        if loss_step is None:
            return marks, []
        word = Text(loss_step, self.up(0.96), " loss ", GRADIENT, anchor="end", bold=True)
        marks.append(Line(loss_step, ends, GRADIENT, width=1))
        marks.append(word if loss_step > len(self.steps) / 8 else replace(word, anchor="start"))
        lags = [
            f"{abs(lag)} {'before' if lag > 0 else 'after'} the loss" if lag else "at the loss"
            for lag in loss_step - self.steps
        ]
        return marks, [
            Text(0, -11, By(lags, "time"), anchor="start", size=11, opacity=0.75, name="lag")
        ]

    def shares(self) -> None:
        gated = [curve for curve in self.tops if curve.flow.gate]
        if not gated:
            return
        marks: list[Mark] = []
        side: list[Mark] = []
        every = np.array([curve.through_training("path_shares") for curve in gated])
        for i, (curve, shares) in enumerate(zip(gated, every, strict=True)):
            name = f"{curve.name} share"
            marks.append(Line(curve.steps, snapshot(shares), curve.color, dashed=True, name=name))
            percents = np.char.mod("%.0f%%", np.rint(100 * shares) + 0.0)  # + 0.0: never "-0%"
            percents = np.where(curve.kept & np.isfinite(shares), percents, "none")
            down, template = 6 + min(16, SHARES / len(gated)) * i, f"{curve.name}: {{}}"
            side.append(
                Text(
                    0,
                    down,
                    snapshot(percents, "time"),
                    curve.color,
                    template=template,
                    anchor="start",
                    size=11,
                    room=kit.WIDTH - SIDE,
                    name=f"{name} now",
                )
            )
        # The other paths can push against this one, so a share may be below 0 or above 100%.
        finite = every[np.isfinite(every)]
        low, high = finite.min(initial=0) - 0.1, finite.max(initial=1) + 0.1
        y = Axis(
            low, high, "share", ticks={0: "0", 1: "100%"} if high - low < 5 else None, grid=True
        )
        gates = " or ".join(dict.fromkeys(str(curve.flow.gate) for curve in gated))
        self.add(
            "shares",
            f"Dashed: the part that came back through {gates} gates alone",
            SHARES,
            y,
            marks,
            side,
        )

    def grid(self) -> None:
        scale = style.Scale(self.size.low, self.size.high, GRADIENT, log=True)
        norms = np.stack([curve.norms for curve in self.curves], axis=-1)
        marks: list[Mark] = [Heat(snapshot(norms), scale, name="gradient norm")]
        for i, curve in enumerate(self.curves):
            for reason, middle, steps in curve.dead_zones(self.length):
                opacity = 0.35 if reason == "padding" else 0.15
                marks.append(
                    Boxes(
                        middle, i, steps, 1, color=MUTED, opacity=opacity, hover=reason, name=reason
                    )
                )
                marks.append(Text(middle, i, self.caption(reason, steps), size=10.5, opacity=0.7))
            spaced = self.steps % (1 + len(self.steps) // 70) == 0  # or they would fuse into a bar
            vanished = snapshot(steps_where(curve.kept & spaced & (curve.norms == 0)))
            marks.append(Points(vanished, i, color=GRADIENT, shape="down", size=2.5))
        names = [curve.name for curve in self.curves]
        row = ROW if max(map(len, names)) <= 16 else 30  # room for a name on two lines
        height, y = row * len(names), kit.index_axis(len(names), names=names, down=True)
        self.time = replace(self.time, shown=True, names=None)
        self.add("grid", "The same norm, layer by layer", height, y, marks, [])
        self.panels.append(kit.color_bar(SIDE + 30, self.top - height / 2 - 4, 70, 8, scale))

    def footer(self) -> None:
        sizes = np.concatenate([curve.norms[:, curve.kept].ravel() for curve in self.curves])
        notes = ["▼ zero, or too small for a float"] * bool((sizes == 0).any())
        notes += ["▲ overflowed"] * (not np.isfinite(sizes).all())
        marks = [
            Text(2, 8, f"loss = {self.view.loss_name}", GRADIENT, anchor="start", name="loss"),
            Text(kit.WIDTH - 2, 8, self.view.followed, anchor="end", size=10, opacity=0.7),
            Text(kit.WIDTH - 2, -10, "    ".join(notes), anchor="end", size=11, name="notes"),
        ]
        self.panels.append(Panel(0, self.top + 38, kit.WIDTH, 16, marks))
        self.top += 58
