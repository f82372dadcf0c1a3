"""The cliff explorer's picture: the map, a close-up from above and the side, and the record."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rnn_teach.inspection.experiments.cliff import Descent, loss_and_gradient, steepest_bias
from rnn_widgets import kit
from rnn_widgets.cliff.terrain import BIASES, SCALE, WEIGHTS, Ends, surface, whole_map
from rnn_widgets.kit import Axis, Boxes, By, Cursor, Line, Mark, Panel, Points, Text, style
from rnn_widgets.kit.style import INK, SERIES, number

UNCLIPPED, BY_NORM, BY_VALUE, YOURS = "no clipping", "clip by norm", "clip by value", "your clip"
# Paths often coincide, so each is thinner than the one beneath, and has a marker of its own.
PENS = {
    UNCLIPPED: (SERIES[1], 3.0, "dot", 5.0),
    BY_NORM: (SERIES[0], 1.8, "ring", 6.0),
    BY_VALUE: (SERIES[2], 1.2, "up", 4.0),
    YOURS: (SERIES[3], 1.0, "cross", 4.0),
}
LEFT, RIGHT, TOP, MAP, SIDE = 48, 446, 26, (316, 280), (264, 124)
LOSS = Axis(-0.02, 0.52, "loss", ticks={0: "0", 0.25: "0.25", 0.5: "0.5"}, grid=True)
CAPTION = (
    "Follow the paths downhill to the wall. There an unclipped step can be a huge leap; "
    "a clipped one stays short."
)
NETWORK = (
    "The network is one unit, run for 50 steps: x ← w σ(x) + b, from x = 0.5. "
    "Its loss is (σ(x) − 0.7)² at the end."
)

Paths = Mapping[str, Descent]


@dataclass(frozen=True)
class View:
    threshold: float
    zoom: float
    cut: float | None  # the w of the close-up; None follows the unclipped path's steepest step
    failure: str
    start_at: Callable[[float, float, int], None]  # b, w, and how many decimals to keep


def draw(paths: Paths, view: View) -> kit.Scene:
    unclipped = paths[UNCLIPPED]
    steps, hit = len(unclipped.w), int(unclipped.gradient_norms[:-1].argmax())
    w = float(np.clip(unclipped.w[hit], *WEIGHTS)) if view.cut is None else view.cut
    b, reach = steepest_bias(w), (BIASES[1] - BIASES[0]) / 2 / view.zoom
    biases = b - reach, b + reach
    weights = w - reach * SIDE[1] / SIDE[0], w + reach * SIDE[1] / SIDE[0]
    table = _table(paths, view.failure, top=520)
    panels = [
        *_map(paths, view, biases, weights),
        _from_above(paths, view, biases, weights),
        _from_the_side(unclipped, hit, w, biases),
        *_record(paths, view.threshold, steps, top=378),
        table,
    ]
    cursor = Cursor("step", steps, label="descent step", start=steps - 1, play=8, keys="horizontal")
    return kit.Scene(table.top + table.height, panels, CAPTION, [cursor], numbers=dict(paths))


def _trails(paths: Paths) -> list[Mark]:
    marks: list[Mark] = []
    for name, path in paths.items():
        color, width, _, _ = PENS[name]
        marks.append(Line(path.b, path.w, color, width=width, upto="step"))
    for name, path in paths.items():
        marks.append(_marker(name, By(path.b, "step"), By(path.w, "step")))
    start = paths[UNCLIPPED].b[0], paths[UNCLIPPED].w[0]
    return [*marks, Points(*start, size=3), Text(*start, "start  ", anchor="end", size=11)]


def _marker(name: str, x: object, y: object) -> Points:
    color, _, shape, size = PENS[name]
    return Points(x, y, color=color, shape=shape, size=size)  # type: ignore[arg-type]


def _map(paths: Paths, view: View, biases: Ends, weights: Ends) -> list[Panel]:
    width, height = (max(np.ptp(ends), 0.04) for ends in (biases, weights))
    window = Boxes(np.mean(biases), np.mean(weights), width, height, opacity=0, outline=INK)
    return [
        Panel(
            LEFT,
            TOP,
            *MAP,
            [*whole_map(), window, *_trails(paths), *_lost(paths)],
            x=Axis(*BIASES, "bias b"),
            y=Axis(*WEIGHTS, "weight w"),
            title="The loss from above. Click to start there",
            name="map",
            on_click=lambda b, w: view.start_at(b, w, 2),
        ),
        kit.color_bar(LEFT + MAP[0] - 80, TOP + MAP[1] + 22, 60, 8, SCALE),
        Panel(LEFT + MAP[0] - 108, TOP + MAP[1] + 26, 1, 1, [Text(0, 0, "loss", size=10)]),
    ]


def _lost(paths: Paths) -> list[Mark]:
    """Name the paths that have left the map, which would otherwise just vanish."""
    marks: list[Mark] = []
    for row, (name, path) in enumerate(paths.items()):
        is_lost = (path.b != path.b.clip(*BIASES)) | (path.w != path.w.clip(*WEIGHTS))
        words = By(np.where(is_lost, f"{name}: off the map", ""), "step")
        at = BIASES[1] - 0.04, WEIGHTS[1] - 0.1 - 0.13 * row
        marks.append(Text(*at, words, PENS[name][0], anchor="end", bold=True, name=f"{name} lost"))
    return marks


def _from_above(paths: Paths, view: View, biases: Ends, weights: Ends) -> Panel:
    cut = Line(biases, [np.mean(weights)] * 2, width=1, dashed=True, opacity=0.7)
    return Panel(
        RIGHT,
        TOP,
        *SIDE,
        [surface(biases, weights, 132, 62), cut, *_trails(paths)],
        x=Axis(*biases, "bias b", shown=False),
        y=Axis(*weights, "w" if view.zoom < 200 else ""),
        title=f"The box, {view.zoom:,} times closer",
        name="close-up",
        on_click=lambda b, w: view.start_at(b, w, 3 + len(str(view.zoom))),
    )


def _from_the_side(unclipped: Descent, hit: int, w: float, biases: Ends) -> Panel:
    # Cubing crowds the samples into the middle, where the wall may be far thinner than a pixel.
    wall = float(np.mean(biases))
    b = wall + (biases[1] - wall) * np.linspace(-1, 1, 301) ** 3
    losses, _, slopes = loss_and_gradient(w, b)
    ground = Line(b, losses, width=2, name="loss")
    facts = [f"wall at b = {wall:.5f}".replace("-", "−"), f"its slope: {number(slopes[150])}"]
    marks = [ground, Text(b[-3], [0.46, 0.39], facts, size=11, anchor="end", name="wall")]
    if unclipped.w[hit] == w:
        at = unclipped.b[hit], unclipped.losses[hit]
        words = f"   step {hit}   "
        color = PENS[UNCLIPPED][0]
        label = Text(
            at[0],
            np.clip(at[1], 0.1, 0.3),
            words,
            color,
            anchor="start" if at[0] < b[-30] else "end",
            size=11,
            name="hit",
        )
        marks += [_marker(UNCLIPPED, *at), label]
    return Panel(
        RIGHT,
        TOP + MAP[1] - SIDE[1],
        *SIDE,
        marks,
        x=Axis(*biases, "bias b"),
        y=LOSS,
        title=f"From the side, along w = {w:.3g} (dashes)",
        name="side",
    )


def _record(paths: Paths, threshold: float, steps: int, top: float) -> list[Panel]:
    x, step = kit.index_axis(steps, "descent step", cursor="step"), np.arange(steps)
    largest = max(path.gradient_norms.max() for path in paths.values())
    size = Axis(1e-3, 10 ** np.ceil(np.log10(max(largest, threshold, 1) * 1.5)), "norm", log=True)
    losses: list[Mark] = []
    norms: list[Mark] = []
    for name, path in paths.items():
        color, width, _, _ = PENS[name]
        losses.append(Line(step, path.losses, color, width=min(width, 2), name=name))
        norms += kit.log_curve(step, path.gradient_norms, size, color, name)
    norms.append(Line([x.low, x.high], [threshold], width=1, dashed=True))
    title = f"Gradient, and the limit of {threshold:g} (dashes)"
    return [
        Panel(LEFT, top, MAP[0], 96, losses, x=x, y=LOSS, title="Loss at each step", name="losses"),
        Panel(RIGHT, top, SIDE[0], 96, norms, x=x, y=size, title=title, name="norms"),
    ]


def _table(paths: Paths, failure: str, top: float) -> Panel:
    headings = ["w", "b", "loss", "gradient norm", "last step", "longest step"]
    columns = 130 + 97 * np.arange(1, 7) - 4
    marks: list[Mark] = [Text(columns, 8, headings, anchor="end", size=11, opacity=0.7)]
    down = 8
    for name, path in paths.items():
        down += 18
        lengths = [0, *path.step_lengths]
        values = [path.w, path.b, path.losses, path.gradient_norms, lengths]
        cells = [*(By(column, "step") for column in values), path.step_lengths.max()]
        marks += [
            _marker(name, LEFT + 6, down),
            Text(LEFT + 20, down, name, PENS[name][0], anchor="start", bold=True),
        ]
        for across, heading, cell in zip(columns, headings, cells, strict=True):
            marks.append(Text(across, down, cell, anchor="end", name=f"{name} {heading}"))
    lines = textwrap.wrap(failure, 108, max_lines=4)
    if lines:
        rows = down + 20 + 16 * np.arange(len(lines))
        marks.append(Text(LEFT, rows, lines, style.ALARM, anchor="start", name="failure"))
    down += 24 + 18 * len(lines)
    marks.append(Text(LEFT, down, NETWORK, anchor="start", size=11, opacity=0.7))
    return Panel(0, top, kit.WIDTH, down + 10, marks)
