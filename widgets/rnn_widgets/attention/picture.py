"""The attention map's picture: the map, the gradient along the source, and the beam."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.measures.alignment import PathGradients
from rnn_widgets import kit
from rnn_widgets.attention import beam
from rnn_widgets.attention.reading import Reading
from rnn_widgets.kit import By, style

WEIGHTS, GRADIENT = "attention weights", "gradient"
LEFT, WIDTH, BESIDE = 64, 496, 572
ROW, ROWS_IN_VIEW, CURVES_HEIGHT = 16, 16, 116
WEIGHT_COLOR, STATE_COLOR = style.SERIES[1], style.SERIES[0]


class Gradients:
    """The gradients on screen: all of them, or for a large reading those of one step."""

    def __init__(self, reading: Reading, output: int, step: int) -> None:
        self.cursors: tuple[str, ...] = ("output", "step")
        titles = [
            [
                f"Gradient reaching the source from step {step}, which writes {reading.name(token)}"
                for step, token in enumerate(one.tokens)
            ]
            for one in reading.outputs
        ]
        self.titles = _held(titles, reading.steps)
        if reading.gradients is not None:
            paths = zip(*reading.gradients, strict=True)
            self.paths = PathGradients(*(_held(path, reading.steps) for path in paths))
            self.map = _filled([one.total for one in reading.gradients], reading.steps, 0)
        else:
            tokens = reading.outputs[output].tokens
            step = min(step, len(tokens) - 1)
            found = rt.path_gradients(reading.model, reading.source, tokens, [step])
            self.cursors, self.titles = (), self.titles[output, step]
            self.paths = PathGradients(*(path[0] for path in found))
            self.map = np.zeros((len(reading.outputs), reading.steps, len(reading.source)))
            self.map[output, step] = self.paths.total


def draw(reading: Reading, shows: str, positions: Mapping[str, int]) -> kit.Scene:
    is_large, best = reading.gradients is None, reading.search.best.tokens
    names = [f"{n}. {reading.text(one, 24)}" for n, one in enumerate(reading.outputs, start=1)]
    cursors = [
        kit.Cursor(
            "step",
            reading.steps,
            label="output step",
            start=max(0, len(best) - 2) if best[-1] == reading.model.end else 0,
            play=0 if is_large else 2,
            keys="horizontal",
            redraws=is_large,
        ),
        kit.Cursor(
            "output", len(names), names=names, control="menu", keys="vertical", redraws=is_large
        ),
    ]
    x = _source_axis(reading)
    if x.page:
        cursors.append(kit.Cursor("source", len(reading.source), label="source step"))
    now = kit.Scene(0, [], "", cursors).positions(positions)
    gradients = Gradients(reading, now["output"], now["step"])

    y = kit.index_axis(reading.steps, "output step", cursor="step", page=ROWS_IN_VIEW, down=True)
    source = _source_strip(reading, x)
    top, height = source.top + source.height + 2, ROW * (y.page or reading.steps)
    curves_top = top + height + 32
    beam_top = curves_top + CURVES_HEIGHT + 62
    panels = [
        source,
        *_map(reading, shows, gradients, kit.Panel(LEFT, top, WIDTH, height, x=x, y=y)),
        *_curves(reading, gradients, x, curves_top),
        *beam.panels(reading, LEFT, beam_top, WIDTH),
    ]
    caption = (
        "Each row is one output token. Its colours are where in the source the decoder looked."
        if shows == WEIGHTS
        else "Each row is one output token. Its colours are the gradient it sends to the source."
    )
    return kit.Scene(beam_top + beam.height(reading) + 36, panels, caption, cursors, reading)


def _source_axis(reading: Reading) -> kit.Axis:
    count, in_view = len(reading.source), WIDTH // (12 if _has_words(reading) else 8)
    cursor = "source" if count > in_view else None
    names = reading.source_names
    return kit.index_axis(count, "source step", names=names, cursor=cursor, page=in_view)


def _has_words(reading: Reading) -> bool:
    return max(map(len, reading.source_names)) > 1


def _source_strip(reading: Reading, x: kit.Axis) -> kit.Panel:
    """The source's tokens, above their columns. Words stand upright."""
    names, upright = (
        [style.shortened(name, 20) for name in reading.source_names],
        _has_words(reading),
    )
    height = 10 + 7 * max(map(len, names))
    at = np.arange(len(names)), height / 2
    room = height if upright else WIDTH / (x.page or len(names))
    text = kit.Text(*at, names, bold=True, mono=True, upright=upright, room=room, name="source")
    title = "The source, across, and what the decoder wrote, down"
    return kit.Panel(LEFT, 22, WIDTH, height, [text], x=x.hidden(), title=title)


def _map(reading: Reading, shows: str, gradients: Gradients, frame: kit.Panel) -> list[kit.Panel]:
    steps, (x, y) = np.arange(reading.steps), (axis.hidden() for axis in frame.axes)
    if shows == WEIGHTS:
        values = _filled([one.weights for one in reading.alignments], reading.steps, 0)
        # Weights spread over a long source would all be invisible on a scale up to 1.
        name, scale = "weight", style.Scale(0, style.magnitude_scale(values).high, WEIGHT_COLOR)
    else:
        values = gradients.map
        name, scale = "gradient norm", style.magnitude_scale(values, decades=6)
    heat = kit.Heat(By(values.swapaxes(1, 2), "output"), scale, name=name)

    def by_output(rows: Sequence[Any], fill: Any) -> By:
        return By(_filled(rows, reading.steps, fill), "output")

    tokens = by_output(
        [[style.shortened(reading.name(t), 14) for t in one.tokens] for one in reading.outputs], ""
    )
    chances = [one.probabilities for one in reading.alignments]
    bars, numbers = by_output(chances, 0), [list(map(style.number, row)) for row in chances]
    written = kit.Text(
        LEFT - 6, steps, tokens, anchor="end", bold=True, mono=True, room=LEFT - 8, name="token"
    )
    sureness = [
        kit.Boxes(
            *(By(20 * bars.values, "output"), steps, By(40 * bars.values, "output"), 0.7),
            color=beam.COLOR,
            opacity=0.55,
        ),
        kit.Text(44, steps, by_output(numbers, ""), size=10, anchor="start", name="chance"),
    ]
    top, height = frame.top, frame.height
    headings = kit.Text([0, 98], 8, ["probability", name.split()[0]], size=11, anchor="start")
    return [
        kit.Panel(LEFT, top, WIDTH, height, [heat], x=x, y=y, name="map"),
        kit.Panel(0, top, LEFT, height, [written], y=y),
        kit.Panel(BESIDE - 6, top, 88, height, sureness, y=y),
        kit.Panel(BESIDE - 6, top - 19, 150, 16, [headings]),
        kit.color_bar(BESIDE + 98, top, 10, max(height, 30), scale),
    ]


def _curves(reading: Reading, gradients: Gradients, x: kit.Axis, top: float) -> list[kit.Panel]:
    paths = {"through the state": (gradients.paths.through_state, STATE_COLOR)}
    if reading.model.attention is not None:
        paths["through attention"] = gradients.paths.through_attention, WEIGHT_COLOR
    span = style.magnitude_scale([sizes for sizes, _ in paths.values()], decades=None)
    y = kit.Axis(max(span.low, span.high * 1e-12), span.high, "norm", log=True, grid=True)
    along, marks, keys = np.arange(len(reading.source)), [], []
    for row, (name, (sizes, color)) in enumerate(paths.items()):
        marks += kit.log_curve(along, By(sizes, *gradients.cursors), y, color, name)
        keys.append(kit.legend(BESIDE, top + 20 * row, {name: color}))
    title = By(gradients.titles, *gradients.cursors)
    heading = kit.Text(0, 5, title, anchor="start", bold=True, name="gradient of")
    return [
        kit.Panel(LEFT, top, WIDTH, CURVES_HEIGHT, marks, x=x, y=y, name="gradient"),
        kit.Panel(LEFT, top - 16, WIDTH, 14, [heading]),
        *keys,
    ]


def _held(outputs: Sequence[Any], steps: int) -> np.ndarray:
    """As (outputs, steps, ...). An output that ends early keeps showing its last step."""
    return np.stack(
        [np.asarray(rows)[np.minimum(np.arange(steps), len(rows) - 1)] for rows in outputs]
    )


def _filled(outputs: Sequence[Any], steps: int, fill: Any) -> np.ndarray:
    """Like `_held`, with `fill` after an output's end."""
    table = _held(outputs, steps)
    table[np.arange(steps) >= np.c_[list(map(len, outputs))]] = fill
    return table
