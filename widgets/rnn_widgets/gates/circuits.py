"""A cell's circuit, with the picked unit's number at the picked step on every wire."""

from collections.abc import Mapping, Sequence

import numpy as np

import rnn_teach as rt
from rnn_widgets.kit import Boxes, By, Line, Mark, Text, style
from rnn_widgets.kit.style import INK, MUTED, PAPER, Scale

WIDTH, HEIGHT = 590, 172
TOP, MIDDLE, GATES, BUS = 20, 62, 106, 148  # the heights at which things lie
LEFT, RIGHT = 46, 546
BOX_WIDTH, BOX_HEIGHT, RADIUS = 76, 34, 9
Point = tuple[float, float]


class Circuit:
    """Collects a diagram's parts, with the wires under everything else."""

    def __init__(self, wires: Mapping[str, np.ndarray], scales: Mapping[str, Scale]) -> None:
        self.wires, self.scales = wires, scales
        self.under: list[Mark] = []
        self.over: list[Mark] = []

    def now(self, name: str) -> By:
        values = self.wires[name]
        return By(values[:, 0], "time") if values.shape[1] == 1 else By(values, "time", "unit")

    def scale(self, name: str) -> Scale:
        return self.scales.get(name.removeprefix("previous "), style.signed_scale())

    def wire(self, *path: Point, carries: str = "", arrow: bool = True) -> None:
        """A wire glows with the colour that its value has in the heat maps."""
        x, y = zip(*path, strict=True)
        if carries:
            now, scale = self.now(carries), self.scale(carries)
            self.under.append(Line(x, y, width=7, opacity=0.55, values=now, scale=scale))
        self.under.append(Line(x, y, INK if carries else MUTED, width=1.1, arrow=arrow))

    def box(self, x: float, y: float, label: str, outline: str, width: float = BOX_WIDTH) -> None:
        self.under.append(Boxes(x, y, width, BOX_HEIGHT, color=PAPER, outline=outline, radius=6))
        self.over.append(Text(x, y - 8, style.shortened(label, 28), size=10, room=width - 4))

    def value(
        self, x: float, y: float, name: str, gate: bool = False, width: float = BOX_WIDTH
    ) -> None:
        now, scale = self.now(name), self.scale(name)
        color = INK if scale.negative_color else scale.color
        self.box(x, y, f"{name} gate" if gate else name, color, width)
        self.under.append(
            Boxes(x, y, width, BOX_HEIGHT, opacity=0.55, radius=6, values=now, scale=scale)
        )
        self.over.append(Text(x, y + 7, now, size=13, bold=True, name=f"{name} now"))

    def operation(self, x: float, y: float, symbol: str) -> None:
        width = max(2 * RADIUS, 7 * len(symbol) + 8)
        self.over.append(Boxes(x, y, width, 2 * RADIUS, color=PAPER, outline=INK, radius=RADIUS))
        self.over.append(Text(x, y - 0.5, symbol, size=14 if len(symbol) == 1 else 11))

    def reading(self, x: float, y: float, name: str, label: str) -> None:
        now, template = self.now(name), label + " {}"
        self.over.append(
            Text(x, y, now, template=template, size=11, anchor="start", name=f"{name} now")
        )

    def note(self, x: float, y: float, text: str) -> None:
        self.over.append(Text(x, y, text, size=10.5, opacity=0.7))

    def bus(self, *readers: float, note: str = "") -> None:
        """The wire that brings the input and the previous hidden state to each gate."""
        self.wire((LEFT + 44, BUS), (max(readers), BUS), arrow=False)
        for x in readers:
            self.wire((x, BUS), (x, GATES + 18))
        self.note(
            290,
            BUS + 12,
            note or "each of these reads x and every unit of the previous hidden state",
        )


def _lstm(c: Circuit) -> None:
    forget, gate, candidate, output, squash = 148, 234, 320, 406, 476
    c.wire((LEFT + 44, TOP), (forget - RADIUS, TOP), carries="previous cell")
    c.wire((forget, GATES - 17), (forget, TOP + RADIUS), carries="forget")
    c.wire((forget + RADIUS, TOP), (candidate - RADIUS, TOP), carries="kept")
    c.wire((gate, GATES - 17), (gate, MIDDLE), (candidate - RADIUS, MIDDLE), carries="input")
    c.wire((candidate, GATES - 17), (candidate, MIDDLE + RADIUS), carries="candidate")
    c.wire((candidate, MIDDLE - RADIUS), (candidate, TOP + RADIUS), carries="written")
    c.wire((candidate + RADIUS, TOP), (RIGHT - 39, TOP), carries="cell")
    c.wire((squash, TOP + 3), (squash, MIDDLE - RADIUS - 8), carries="cell")
    c.wire((squash, MIDDLE), (squash, GATES - RADIUS), carries="squashed")
    c.wire((output + 38, GATES), (squash - RADIUS, GATES), carries="output")
    c.wire((squash + RADIUS, GATES), (RIGHT - 39, GATES), carries="hidden")
    c.wire((LEFT + 44, GATES), (100, GATES), (100, BUS), arrow=False)
    c.bus(forget, gate, candidate, output)
    for x, y, symbol in [(forget, TOP, "×"), (candidate, TOP, "+"), (candidate, MIDDLE, "×")]:
        c.operation(x, y, symbol)
    c.operation(squash, MIDDLE - 8, "tanh")
    c.operation(squash, GATES, "×")
    c.value(LEFT, TOP, "previous cell", width=88)
    c.value(LEFT, GATES, "previous hidden", width=88)
    for x, name in [(forget, "forget"), (gate, "input"), (output, "output")]:
        c.value(x, GATES, name, gate=True)
    c.value(candidate, GATES, "candidate")
    c.value(RIGHT, TOP, "cell")
    c.value(RIGHT, GATES, "hidden")
    c.reading(200, TOP - 12, "kept", "kept")
    c.reading(candidate + 9, 42, "written", "written")
    c.reading(squash + 6, 78, "squashed", "")


def _gru(c: Circuit, minimal: bool) -> None:
    update, reset, candidate = 166, 290, 440
    c.wire((LEFT + 44, TOP), (update - RADIUS, TOP), carries="previous hidden")
    c.wire((update, GATES - 17), (update, TOP + RADIUS), carries="update")
    c.wire((update + RADIUS, TOP), (candidate - RADIUS, TOP), carries="kept")
    c.wire((update + 3, MIDDLE), (reset - 35, MIDDLE), carries="update")
    c.wire((reset, MIDDLE), (candidate - RADIUS, MIDDLE))
    c.wire((candidate, GATES - 17), (candidate, MIDDLE + RADIUS), carries="candidate")
    c.wire((candidate, MIDDLE - RADIUS), (candidate, TOP + RADIUS), carries="written")
    c.wire((candidate + RADIUS, TOP), (RIGHT - 39, TOP), carries="hidden")
    if minimal:
        c.bus(update, candidate, note="these read x alone, so all steps can be worked out at once")
    else:
        c.wire((106, TOP), (106, BUS), arrow=False)
        c.bus(update, reset, candidate)
        c.wire((reset + 38, GATES), (candidate - 39, GATES), carries="reset")
        c.note(365, GATES + 14, "scales h's")
        c.note(365, GATES + 27, "part in it")
        c.value(reset, GATES, "reset", gate=True)
    for x, y, symbol in [(update, TOP, "×"), (candidate, TOP, "+"), (candidate, MIDDLE, "×")]:
        c.operation(x, y, symbol)
    c.operation(reset, MIDDLE, "1 − update")
    c.value(LEFT, TOP, "previous hidden", width=88)
    c.value(update, GATES, "update", gate=True)
    c.value(candidate, GATES, "candidate")
    c.value(RIGHT, TOP, "hidden")
    c.reading(260, TOP - 12, "kept", "kept")
    c.reading(candidate + 9, 46, "written", "written")


def _basic(c: Circuit, nonlinearity: str) -> None:
    weights, squash = 250, 400
    c.wire((LEFT + 44, MIDDLE), (weights - 74, MIDDLE), carries="previous hidden")
    c.wire((LEFT + 44, BUS), (weights, BUS), (weights, MIDDLE + RADIUS))
    c.wire((weights, MIDDLE), (squash - 18, MIDDLE))
    c.wire((squash, MIDDLE), (RIGHT - 39, MIDDLE), carries="hidden")
    c.operation(weights, MIDDLE, "[x, h] @ weight + bias")
    c.operation(squash, MIDDLE, nonlinearity)
    c.note(
        295, TOP, "no gates: the whole state is rewritten at every step, from x and all its units"
    )
    c.value(LEFT, MIDDLE, "previous hidden", width=88)
    c.value(RIGHT, MIDDLE, "hidden")


def _generic(c: Circuit, title: str, taps: Sequence[str]) -> None:
    """What goes in, what the cell taps on the way, and what comes out."""
    states = [name for name in taps if f"previous {name}" in c.wires][:2]
    left, right = 116, 484
    c.under.append(
        Boxes(300, 84, right - left, 164, color=MUTED, opacity=0.08, outline=MUTED, radius=10)
    )
    c.over.append(Text(300, 15, title, bold=True, room=right - left - 8))
    c.wire((LEFT + 44, BUS), (left, BUS))
    for y, name in zip([MIDDLE - 14, GATES - 8], states, strict=False):
        c.wire((LEFT + 44, y), (left, y), carries=f"previous {name}")
        c.wire((right, y), (RIGHT - 39, y), carries=name)
        c.value(LEFT, y, f"previous {name}", width=88)
        c.value(RIGHT, y, name)
    inside = [name for name in taps if name not in states][:12]
    rows = [inside[start : start + 4] for start in range(0, len(inside), 4)]
    for down, row in enumerate(rows):
        for across, name in enumerate(row):
            x = 300 + 88 * (across - (len(row) - 1) / 2)
            c.value(x, 94 + 44 * (down - (len(rows) - 1) / 2), name, width=82)
    if not inside:
        c.note(300, 88, 'Name a value with rt.tap("name", value) to see it here.')


def circuit(
    cell: rt.Cell,
    wires: Mapping[str, np.ndarray],
    scales: Mapping[str, Scale],
    reads: Sequence[str] | str,
) -> list[Mark]:
    """`scales` has an entry for each tap to show; `reads` says what x is, or is at each step."""
    c = Circuit(wires, scales)
    declared = cell._declared("CIRCUIT")
    if declared == "lstm":
        _lstm(c)
    elif declared in ("gru", "min_gru"):
        _gru(c, minimal=declared == "min_gru")
    elif declared == "basic":
        _basic(c, getattr(cell, "nonlinearity", "tanh"))
    else:
        _generic(c, type(cell).__name__, list(scales))
    c.box(LEFT, BUS, "x", MUTED, width=88)
    x = reads if isinstance(reads, str) else By([style.shortened(r, 18) for r in reads], "time")
    c.over.append(Text(LEFT, BUS + 7, x, bold=x is not reads, room=84, name="x now"))
    return c.under + c.over
