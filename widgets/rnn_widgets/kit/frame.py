"""What surrounds the data: ticks, labels, cursors, legends, colour bars.

All of it is made of ordinary marks, so the browser and matplotlib draw the same picture, and an
axis costs so little that it can change with every move of a slider.
"""

import math
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rnn_widgets.kit.marks import Boxes, By, Heat, Line, Mark, Points, Text
from rnn_widgets.kit.scene import WIDTH, Axis, Panel, Scene
from rnn_widgets.kit.style import ALARM, INK, MUTED, Scale, columns

TICK_SIZE = 11
LETTER = 0.6  # a character's width, as a share of the font size
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def tick_label(value: float, log: bool = False) -> str:
    if log and value != 1:
        return "10" + str(round(math.log10(value))).translate(SUPERSCRIPTS)
    return f"{round(value, 12) + 0.0:.7g}".replace("-", "−")


def names_fit(axis: Axis, pixels: float, vertical: bool = False) -> bool:
    if not (axis.names and axis.count):
        return False
    needed = TICK_SIZE * (1 if vertical else LETTER * max(map(columns, axis.names)))
    return needed <= pixels / (axis.page or axis.count)


def ticks(axis: Axis, pixels: float, vertical: bool) -> Mapping[float, str]:
    if axis.ticks is not None:
        return axis.ticks
    if axis.names and names_fit(axis, pixels, vertical):
        return dict(enumerate(axis.names))
    low, high = sorted(np.log10([axis.low, axis.high]) if axis.log else [axis.low, axis.high])
    pages = (high - low) / (axis.page or high - low)
    locator = MaxNLocator(
        max(2, int(pages * pixels / (22 if vertical else 60))),
        steps=[1, 2, 5, 10],
        integer=axis.log or axis.count is not None,
        min_n_ticks=1,
    )
    slack = 1e-9 * (high - low)
    inside = [v for v in locator.tick_values(low, high) if low - slack <= v <= high + slack]
    return {v: tick_label(v, axis.log) for v in (10.0**v if axis.log else v for v in inside)}


def framed(scene: Scene) -> list[Panel]:
    """The scene's panels, with everything that goes round them."""
    panels = [part for panel in scene.panels for part in _with_axes(panel)]
    labels = [mark for panel in scene.panels for mark in _labels(panel)]
    return [*panels, Panel(0, 0, WIDTH, scene.height, labels)]


def _with_axes(panel: Panel) -> Iterator[Panel]:
    x, y = panel.axes
    under: list[Mark] = []
    over: list[Mark] = []
    if x.grid:
        at = np.array(list(ticks(x, panel.width, False)))[:, None]
        under.append(Line(at, [y.low, y.high], MUTED, width=1, opacity=0.2))
    if y.grid:
        at = np.array(list(ticks(y, panel.height, True)))[:, None]
        under.append(Line([x.low, x.high], at, MUTED, width=1, opacity=0.2))
    if x.cursor and x.count:
        over.append(_band(By(np.arange(x.count), x.cursor), y, vertical=True))
    row = By(np.arange(y.count), y.cursor) if y.cursor and y.count else None
    is_thin = panel.height < 6 * (y.page or y.count or 1)
    if row and not is_thin:
        over.append(_band(row, x, vertical=False))
    yield replace(panel, marks=[*under, *panel.marks, *over])
    if row and is_thin:  # its edges would hide the row, so point at it from both ends
        ends = [Points([0, panel.width], row, size=2.2)]
        yield Panel(
            panel.left, panel.top, panel.width, panel.height, ends, y=replace(y, shown=False)
        )

    # Tick labels lie in strips that share the axis, so they turn the page with it.
    if x.shown and (labels := ticks(x, panel.width, False)):
        text = Text(list(labels), 10, list(labels.values()), size=TICK_SIZE, opacity=0.75)
        yield Panel(panel.left, panel.top + panel.height, panel.width, 18, [text], x=x)
    if y.shown and (labels := ticks(y, panel.height, True)):
        texts = [Text(0, list(labels), list(labels.values()), size=TICK_SIZE, opacity=0.75)]
        if y.names and names_fit(y, panel.height, True):
            texts = _fitted(texts[0], max(panel.left - 6, 20), panel.height / (y.high - y.low))
        texts = [replace(text, anchor="end") for text in texts]
        yield Panel(panel.left - 5, panel.top, 1, panel.height, texts, y=y)


def _fitted(names: Text, room: float, row_height: float) -> list[Text]:
    """Long names go on two lines, if their rows are high enough. Upwards, heights are positive."""
    longest = max(map(columns, names.text))
    if abs(row_height) < 2 * TICK_SIZE + 4 or LETTER * TICK_SIZE * longest <= room:
        return [replace(names, room=room)]
    lines = [textwrap.wrap(name, longest // 2 + 3) or [""] for name in names.text]
    lift = np.array([len(name) > 1 for name in lines]) * (TICK_SIZE / 2 + 1) / row_height
    return [
        replace(names, y=names.y + lift, text=[name[0] for name in lines], room=room),
        replace(names, y=names.y - lift, text=[" ".join(name[1:]) for name in lines], room=room),
    ]


def _band(at: By, across: Axis, vertical: bool) -> Line:
    """The two edges of the row or column that a cursor is on."""
    edges = By(at.values[:, None, None] + np.array([[-0.5], [0.5]]), *at.cursors)
    ends = [across.low, across.high]
    x, y = (edges, ends) if vertical else (ends, edges)
    return Line(x, y, INK, width=0.8, opacity=0.6)


def _labels(panel: Panel) -> Iterator[Mark]:
    x, y = panel.axes
    across, down = panel.left + panel.width / 2, panel.top + panel.height / 2
    if panel.x and panel.y:
        yield Boxes(across, down, panel.width, panel.height, opacity=0, outline=MUTED + "66")
    if panel.title:
        yield Text(panel.left, panel.top - 11, panel.title, anchor="start", bold=True)
    if x.shown and x.label:
        yield Text(across, panel.top + panel.height + 26, x.label, opacity=0.85)
    if y.shown and y.label:
        longest = max(map(len, ticks(y, panel.height, True).values()), default=0)
        left = max(8, panel.left - 16 - LETTER * TICK_SIZE * longest)
        yield Text(left, down, y.label, opacity=0.85, upright=True)


def color_bar(
    left: float, top: float, width: float, height: float, scale: Scale, beyond: bool = False
) -> Panel:
    """A key to a scale, along its longer side. `beyond` says that some values lie past its ends."""
    ramp = (np.geomspace if scale.log else np.linspace)(scale.low, scale.high, 48)
    ends = [tick_label(end, scale.log) for end in (scale.low, scale.high)]
    if beyond:
        ends = [f"≤{ends[0]}", f"≥{ends[1]}"]
    if height > width:
        heat = Heat(ramp[None, ::-1], scale)
        labels = [Text(width + 3, [height - 5, 5], ends, size=10, anchor="start", opacity=0.75)]
    else:
        heat = Heat(ramp[:, None], scale)
        labels = [
            Text(-4, height / 2, ends[0], size=10, anchor="end", opacity=0.75),
            Text(width + 4, height / 2, ends[1], size=10, anchor="start", opacity=0.75),
        ]
    border = Boxes(width / 2, height / 2, width, height, opacity=0, outline=MUTED + "66")
    return Panel(left, top, width, height, [heat, border, *labels])


def legend(left: float, top: float, colors: Mapping[str, str], dashed: str = "") -> Panel:
    """A row of named lines. The one called `dashed` is drawn so."""
    marks: list[Mark] = []
    x = 0.0
    for name, color in colors.items():
        marks.append(Line([x, x + 18], [7, 7], color, width=2.5, dashed=name == dashed))
        marks.append(Text(x + 23, 7, name, anchor="start"))
        x += 38 + 6.2 * len(name)
    return Panel(left, top, max(x, 1), 14, marks)


def log_curve(x: ArrayLike, y: ArrayLike | By, axis: Axis, color: str, name: str) -> list[Mark]:
    """A line of sizes on a logarithmic y axis that leaves no value out.

    What is too small for the axis, zero included, sits on its floor as ▼. What is too large sits on
    its ceiling as ▲, in the alarm colour if it is infinite or NaN. Hovering gives the true value.
    """
    sizes, cursors = (y.values, y.cursors) if isinstance(y, By) else (np.asarray(y, float), ())
    broken = ~np.isfinite(sizes)

    def pinned(where: np.ndarray, level: float) -> By:
        return By(np.where(where, level, np.nan), *cursors)

    drawn = np.where(broken, axis.high, np.clip(sizes, axis.low, axis.high))
    too_large = pinned(~broken & (sizes > axis.high), axis.high)
    return [
        Line(x, By(sizes, *cursors), opacity=0, name=name),
        Line(x, By(drawn, *cursors), color, width=2),
        Points(x, pinned(sizes < axis.low, axis.low), color=color, shape="down", name="below"),
        Points(x, too_large, color=color, shape="up", name="above"),
        Points(x, pinned(broken, axis.high), color=ALARM, shape="up", size=4.5, name="overflow"),
    ]
