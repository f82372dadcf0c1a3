"""The gate explorer's picture: the circuit, the input, a row for each tapped value, the output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.measures.wires import one_sequence, wires
from rnn_widgets import kit
from rnn_widgets.gates import circuits
from rnn_widgets.gates.clamping import in_words, layers_held
from rnn_widgets.gates.row_choice import label, taps_of
from rnn_widgets.gates.rows import LEFT, WIDTH, Rows
from rnn_widgets.kit import Axis, Boxes, By, Cursor, Line, Mark, Panel, Text, style
from rnn_widgets.kit.frame import tick_label
from rnn_widgets.kit.style import MUTED
from rnn_widgets.sequences import FOLLOWED, Example

GUESSES, NUMBERS_IN_VIEW = 5, 9
# Past this many steps × units, the browser is sent the circuit's numbers for one unit at a time.
ALL_UNITS_AT_ONCE = 2**18


@dataclass(frozen=True)
class View:
    layer: str
    sequence: int
    taps: Sequence[str]
    gradient_of: str | None
    zoomed_out: bool
    clamp_follows_unit: bool
    positions: Mapping[str, int]


def draw(
    model: Any,
    example: Example,
    trace: rt.Trace,
    free: rt.Trace,
    clamps: Sequence[rt.Clamp],
    view: View,
) -> kit.Scene:
    """`free` is the trace without the clamps. It sets the colour scales, so they hold still."""
    layer, free_layer, sequence = trace.layers[view.layer], free.layers[view.layer], view.sequence
    values, free_values = wires(layer, sequence), one_sequence(free_layer.values, sequence)
    taps = taps_of(layer)
    states = [name for name in taps if f"previous {name}" in values]
    units = max(values[name].shape[1] for name in states or taps)
    scales = {
        name: style.tap_scale(name, free_values[name], f"previous {name}" in values)
        for name in taps
    }
    names, length = example.tokens(sequence), example.length(sequence)
    # The shape of a series of measurements says more than the digits of a few of them.
    is_series = length > NUMBERS_IN_VIEW and np.mean(example.inputs % 1 != 0) > 0.5
    tokens = None if is_series else names
    held = {
        name: [c for c in clamps if c.tap == name and view.layer in layers_held(c, trace)]
        for name in taps
    }
    in_view = [name for name in taps if name in view.taps or held[name]]
    is_roomy = len(in_view) + bool(view.gradient_of) <= 4
    rows = Rows(circuits.HEIGHT + 46, example.steps, units, tokens, view.zoomed_out, is_roomy)

    rows.label(8 if tokens else rows.heat_height / 2, "model input", bold=True)
    if tokens:
        rows.tokens(tokens, "tokens")
    else:
        inputs = example.inputs[:, sequence].reshape(example.steps, -1)
        rows.heat("x", inputs, style.signed_scale(inputs[:length]), "feature")
    rows.top += 4 if tokens else 7

    for name in in_view:
        unclamped = free_values[name] if clamps else None
        rows.tap(name, label(name), values[name], unclamped, scales[name], held[name])

    if view.gradient_of:
        gradient, free_gradient = (
            np.abs(one_sequence(part.gradients, sequence)[view.gradient_of])
            for part in (layer, free_layer)
        )
        peaks = [gradient.max(axis=1), free_gradient.max(axis=1)]
        scale, words = style.magnitude_scale(peaks, decades=None), f"of {view.gradient_of}"
        rows.tap(
            "gradient", f"|gradient| {words}", gradient, free_gradient if clamps else None, scale
        )
        # The unit that most gradient passes through is the likeliest to be remembering something.
        interest = np.nan_to_num(free_gradient).sum(axis=0, dtype=float)
    else:
        interest = _steadiness(free_values["cell" if "cell" in states else (states or taps)[-1]])

    outputs, vocabulary = example.outputs(model, trace, sequence), example.vocabulary
    has_guesses = False
    if outputs is not None and vocabulary and (has_guesses := outputs.shape[1] == len(vocabulary)):
        _guesses(rows, outputs, vocabulary, example.inputs[:, sequence])
    elif outputs is not None:
        _outputs(rows, outputs, example.outputs(model, free, sequence) if clamps else None)
    rows.cover_padding(length)
    rows.axis(trace.step if view.gradient_of else None)
    for clamp in clamps:
        rows.line(in_words(clamp, trace), bold=True, name="held")
    if view.gradient_of or clamps:
        _loss(rows, trace, free if clamps else None, bool(view.gradient_of))

    in_circuit = {name: scales[name] for name in taps if values[name].shape[1] in (1, units)}
    reads = names if names and not layer.depth else f"{layer.inputs[0, 0].size} numbers"
    start = {"time": (length - 1) // 2, "unit": int(np.argmax(interest)), **view.positions}
    unit: Any = By(np.arange(units), "unit")
    if is_large := example.steps * units > ALL_UNITS_AT_ONCE:
        unit = min(start["unit"], units - 1)
        values = {name: wire[:, [min(unit, wire.shape[1] - 1)]] for name, wire in values.items()}
    _headings(rows, unit, layer.reverse)
    diagram = circuits.circuit(layer.cell, values, in_circuit, reads)
    panels = [
        Panel(
            2 if has_guesses else 65, 24, circuits.WIDTH, circuits.HEIGHT, diagram, name="circuit"
        ),
        *rows.panels,
        Panel(0, 0, kit.WIDTH, rows.top, rows.labels),
    ]
    hint = "Dashes: unclamped." if clamps else "Click to pick."
    cursors = [
        Cursor("time", example.steps, label="step", start=start["time"], play=5, keys="horizontal"),
        Cursor(
            "unit",
            units,
            start=start["unit"],
            keys="vertical",
            redraws=is_large or view.clamp_follows_unit,
        ),
    ]
    caption = f"Each stripe is one unit through time; each line is the picked unit. {hint}"
    return kit.Scene(rows.top, panels, caption, cursors, numbers=trace)


def _headings(rows: Rows, unit: int | By, reverse: bool) -> None:
    through = "Through time" + ", read from right to left" * reverse
    rows.labels += [
        Text(2, 8, unit, template="Inside unit {}, at this step", anchor="start", bold=True),
        Text(2, rows.first - 11, through, anchor="start", bold=True),
    ]
    if rows.unit.page:
        pages = [f"units {first} to {last} of {rows.units}" for first, last in rows.units_in_view]
        rows.note(LEFT + WIDTH, rows.first - 11, By(pages, "unit"), anchor="end")


def _outputs(rows: Rows, outputs: np.ndarray, free: np.ndarray | None) -> None:
    height = rows.heat_height
    rows.label(height / 2, "model output", bold=True)
    if outputs.shape[1] > 4:
        return rows.heat("outputs", outputs, style.signed_scale(outputs), "output")
    limit = style.signed_scale([outputs] if free is None else [outputs, free]).high
    lines: list[Mark] = (
        [] if free is None else [Line(rows.steps, free.T, MUTED, width=1, dashed=True)]
    )
    for i, column in enumerate(outputs.T):
        lines.append(Line(rows.steps, column, style.SERIES[i], name=f"output {i}"))
    ends = [tick_label(limit), tick_label(-limit)]
    rows.note(LEFT + WIDTH + 6, [rows.top + 4, rows.top + height + 4], ends, anchor="start")
    return rows.strip(height + 8, lines, Axis(-1.15 * limit, 1.15 * limit, shown=False), "outputs")


def _guesses(rows: Rows, logits: np.ndarray, vocabulary: rt.Vocabulary, ids: np.ndarray) -> None:
    """What a language model expects next: at this step beside the circuit, and at every step."""
    names = np.array([style.visible(token) for token in vocabulary.tokens])
    short = np.array([style.shortened(name, 12) for name in names])
    chances = np.asarray(rt.softmax(logits))
    best = np.argsort(-chances, axis=1)[:, :GUESSES]
    top = np.take_along_axis(chances, best, axis=1)
    down = 14 + 22 * np.arange(best.shape[1])
    bars = [
        Text(0, -16, "Expects next", anchor="start", bold=True),
        Boxes(
            By(52 * top, "time"),
            down,
            By(104 * top, "time"),
            18,
            color=style.SERIES[0],
            opacity=0.35,
            radius=2,
        ),
        Text(4, down, By(short[best], "time"), anchor="start", mono=True, room=56, name="guesses"),
        Text(100, down, By(top, "time"), anchor="end", size=11, name="chances"),
    ]
    rows.panels.append(Panel(612, 24, 104, circuits.HEIGHT, bars, name="guesses"))
    rows.label(8, "expects next", bold=True)
    rows.note(LEFT + WIDTH + 6, [rows.top + 2, rows.top + 15], ["pale if", "wrong"], anchor="start")
    right = np.append(ids[1:] == best[:-1, 0], True)
    rows.tokens(names[best[:, 0]].tolist(), "best guess", opacity=np.where(right, 1, 0.45))


def _loss(rows: Rows, trace: rt.Trace, free: rt.Trace | None, has_gradient: bool) -> None:
    marker = "▲ " * (has_gradient and trace.step is not None)
    words = f"{marker}loss = {trace.loss_name} = {style.number(trace.loss)}"
    words += f" (unclamped: {style.number(free.loss)})" if free else ""
    if has_gradient:
        rows.note(kit.WIDTH - 2, rows.top + 8, FOLLOWED[trace.followed], anchor="end")
    rows.line(words, color=style.GRADIENT, room=500, name="loss")


def _steadiness(states: np.ndarray) -> np.ndarray:
    """For each unit, how far it ranges beyond its usual step: a unit that remembers scores high."""
    bounded = np.tanh(np.nan_to_num(states[:200]))
    return bounded.std(axis=0) - np.abs(np.diff(bounded, axis=0)).sum(axis=0) / len(bounded)
