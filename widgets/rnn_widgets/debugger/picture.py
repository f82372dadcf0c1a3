"""The debugger's picture: a map of every array and step, and the numbers at the picked one."""

import textwrap
from collections.abc import Sequence

import numpy as np

from rnn_teach.inspection.checks.comparison import Comparison
from rnn_teach.inspection.checks.error_patterns import Place, pattern
from rnn_widgets import kit
from rnn_widgets.debugger import detail
from rnn_widgets.kit import Boxes, By, Line, Mark, Panel, Text, style
from rnn_widgets.kit.style import ALARM, INK

RIGHT = style.SERIES[2]
ROW, STRIP_LEFT, STRIP_WIDTH = 21, 270, 370


def draw(
    comparison: Comparison, shown: list[Place], first: Place | None, mistakes: Sequence[str]
) -> kit.Scene:
    lines = [part for line in mistakes for part in textwrap.wrap(line, 112)]
    note = Text(2, 10 + 16 * np.arange(len(lines)), lines, ALARM, anchor="start", name="mistake")
    top = 16 * len(lines) + 8 * bool(lines)
    overview, (numbers, detail_height) = _overview(comparison, shown, first), detail.draw(shown)
    map_height = ROW * len(comparison.parts) + 44
    panels = [Panel(0, 0, kit.WIDTH, top, [note])] if lines else []
    # A long map goes underneath, so that the numbers stay in sight of the controls.
    map_top, detail_top = (
        (top, top + map_height) if map_height < 320 else (top + detail_height, top)
    )
    panels.append(Panel(0, map_top, kit.WIDTH, map_height, overview, name="map"))
    panels.append(Panel(0, detail_top, kit.WIDTH, detail_height, numbers, name="numbers"))
    cursor = kit.Cursor(
        "place",
        len(shown),
        label="look at",
        start=shown.index(first) if first in shown else 0,
        names=list(map(detail.name_of, shown)),
        control="menu",
        keys="horizontal",
    )
    caption = (
        "Your numbers beside the true ones. Click a ✓ or ✗. Mend the first ✗; the rest may follow."
        if first
        else "Every array agrees with the true one. Click any ✓ to see its numbers."
    )
    return kit.Scene(top + map_height + detail_height, panels, caption, [cursor], comparison)


def _overview(comparison: Comparison, shown: list[Place], first: Place | None) -> list[Mark]:
    parts = comparison.parts
    steps = sorted({place.step for place in shown if place.step is not None})
    pitch = min(48, STRIP_WIDTH / max(1, len(steps)))
    whole = pitch * len(steps) or 120
    x = np.array(
        [whole / 2 if p.step is None else pitch * (p.step - steps[0] + 0.5) for p in shown]
    )
    x, y = x + STRIP_LEFT, np.array([44 + ROW * parts.index(place.part) for place in shown])
    width = np.array([whole if place.step is None else pitch for place in shown]) - 2
    matches = np.array([place.matches for place in shown])
    down = 44 + ROW * np.arange(len(parts))
    verdicts = ["agrees" if part.matches else _size_of(part.error) for part in parts]
    colors = [INK if part.matches else ALARM for part in parts]
    marks: list[Mark] = [
        Text(
            STRIP_LEFT - 68,
            down,
            _labels(comparison),
            colors,
            anchor="end",
            size=11,
            mono=True,
            room=200,
        ),
        Text(
            STRIP_LEFT - 8,
            down,
            [str(part.expected.shape) for part in parts],
            anchor="end",
            size=10,
            opacity=0.7,
        ),
        Text(
            STRIP_LEFT + whole + 6, down, verdicts, colors, anchor="start", size=11, name="verdicts"
        ),
        Boxes(
            x,
            y,
            width,
            ROW - 3,
            color=np.where(matches, RIGHT, ALARM),
            opacity=np.where(matches, 0.16, 0.45),
            radius=3,
            picks="place",
            hover=[f"{detail.name_of(place)}\n{pattern(place)}" for place in shown],
            name="places",
        ),
        Text(x, y, np.where(matches, "✓", "✗"), size=min(12, pitch), name="marks"),
    ]
    around = np.stack(
        [
            x[:, None] + (width[:, None] / 2 + 1) * [-1, 1, 1, -1, -1],
            y[:, None] + (ROW / 2 - 0.5) * np.array([-1, -1, 1, 1, -1]),
        ]
    )
    marks.append(Line(By(around[0], "place"), By(around[1], "place"), width=2))
    if steps:
        labelled = steps[:: 1 if pitch > 26 else 5]
        across = STRIP_LEFT + pitch * (np.array(labelled) - steps[0] + 0.5)
        marks.append(Text(across, 26, labelled, size=11, opacity=0.75))
        marks.append(Text(STRIP_LEFT - 8, 26, "step", anchor="end", size=11, opacity=0.75))
    summary = (
        f"First difference: {first.part.name} {first.part.problem}" if first else "No differences"
    )
    marks.append(
        Text(
            2,
            6,
            summary,
            ALARM if first else RIGHT,
            anchor="start",
            size=11.5,
            bold=True,
            room=kit.WIDTH - 4,
            name="first",
        )
    )
    return marks


def _labels(comparison: Comparison) -> list[str]:
    """`rt.compare_pullback` gives the forward "value" first, then gradients under bare names."""
    names = [part.name for part in comparison.parts]
    if names[0].partition(".")[0] == "value":
        names = [name if name.partition(".")[0] == "value" else f"∂L/∂{name}" for name in names]
    return [name if len(name) <= 48 else "…" + name[-47:] for name in names]


def _size_of(error: float) -> str:
    if not np.isfinite(error):
        return "wrong"
    return "far off" if error > 100 else f"off {style.number(100 * error)}%"
