"""The unrolled graph. Each forward wire has a twin that carries its gradient the other way."""

import math
from typing import Any

import numpy as np

from rnn_teach.inspection.stepper.operations import Operation, state_parts
from rnn_teach.inspection.stepper.statements import named_arrays
from rnn_teach.inspection.stepper.walk import Step
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Heat, Mark, Panel, Points, Text, style
from rnn_widgets.kit.style import ALARM, GRADIENT, INK, MUTED, PAPER
from rnn_widgets.stepper.sketch import FAINT, Point, Sketch
from rnn_widgets.stepper.story import LIT, Story

FIRST, PITCH = 102, 160  # the first cell's centre, and the distance to the next
HALF, FORK, RADIUS, TWIN = 22, 80, 11, 5  # half a cell's width; its fork; between twin wires
KEY, LOSS, LANE, BETWEEN_LANES, MAX_LANES = 27, 54, 128, 52, 3
MATRIX_WIDTH, MATRIX_HEIGHT, MAX_ENTRIES = 64, 44, 16


def draw(story: Story) -> tuple[list[Panel], float]:
    """The panels, and the height that they take."""
    graph = _Graph(story)
    graph.edges()
    for step in story.walk.steps:
        graph.forward(step)
        graph.backward(step)
    sums = graph.sum_of_shares() if story.parameter else []
    height = graph.sums + (MATRIX_HEIGHT + 46) * bool(sums)
    return [Panel(0, 0, kit.WIDTH, height, graph.marks(), name="graph"), *sums], height


class _Graph(Sketch):
    def __init__(self, story: Story) -> None:
        super().__init__(story)
        self.steps = story.walk.steps
        self.lanes = {
            name: LANE + BETWEEN_LANES * i for i, name in enumerate(story.parts[:MAX_LANES])
        }
        self.top, self.bottom = LANE - 28, max(self.lanes.values()) + 28
        self.sums = self.bottom + 50
        self.start = story.first(self.steps[-1].index, "start")

    def centre(self, t: int) -> float:
        return FIRST + PITCH * (t - self.steps[0].index)

    def edges(self) -> None:
        """The key, and the state that the first step in view is given."""
        first, isolated = self.steps[0], self.story.walk.isolated
        loss = f"L = {isolated.loss_name} = {style.number(isolated.loss)}"
        self.nodes.append(Text(2, 10, loss, anchor="start", name="loss"))
        units = [f"numbers on wires: unit {unit}" for unit in range(self.story.units)]
        self.nodes.append(Text(716, KEY, By(units, "unit"), anchor="end", opacity=0.75, size=11))
        self.nodes.append(Text(2, KEY, "value →", anchor="start", bold=True, size=11))
        self.nodes.append(Text(66, KEY, "← gradient", GRADIENT, anchor="start", bold=True, size=11))
        done = self.story.first(first.index, "hand back")
        for name, y in self.lanes.items():
            color, left, right = style.tap_color(name), 4, FIRST - HALF
            self.nodes.append(Text(left, y - 30, name, color, anchor="start", bold=True))
            self.wire(INK, (left, y - TWIN), (right, y - TWIN), 0)
            self.reading(f"first {name}", INK, (40, y - 16), state_parts(first.state)[name], 0)
            self.wire(GRADIENT, (right, y + TWIN), (left, y + TWIN), done)
            self.gradient(f"first d_{name}", (40, y + 17), first, name)

    def gradient(self, label: str, at: Point, step: Step, part: str) -> None:
        """What a step hands back, in red if that is wrong."""
        paths = dict(zip(state_parts(step.state), named_arrays("", step.state), strict=True))
        wrong = [*step.corrections.get("state", ()), *step.corrections.get("handed back", ())]
        values, done = (
            state_parts(step.handed_back)[part],
            self.story.first(step.index, "hand back"),
        )
        self.reading(label, ALARM if paths[part] in wrong else GRADIENT, at, values, done)

    def forward(self, step: Step) -> None:
        story, t, x = self.story, step.index, self.centre(step.index)
        begun, done = story.first(t, "forward", "fork"), story.first(t, "fork")
        middle, fork = (self.top + self.bottom) / 2, x + FORK
        self.nodes.append(
            Boxes(
                x,
                middle,
                2 * HALF,
                self.bottom - self.top,
                color=MUTED,
                opacity=0.12,
                outline=MUTED,
                radius=7,
            )
        )
        self.nodes.append(
            Text(
                x,
                [middle - 8, middle + 8],
                ["step", str(story.position(t))],
                bold=True,
                opacity=self.when(begun, 0.4),
            )
        )
        token = f" = {story.tokens[story.position(t)][:6]}" if story.tokens else ""
        label = f"x{story.subscript(t)}{token}"
        width = 16 + 6 * len(label)
        self.node((x + 2 - width / 2, self.bottom + 28), width, label, begun)
        self.wire(INK, (x - 10, self.bottom + 17), (x - 10, self.bottom), begun)

        values = state_parts(step.result.state)
        for name, y in self.lanes.items():
            start = x + HALF
            if name == story.forked:
                self.wire(INK, (start, y - TWIN), (fork - RADIUS, y - TWIN), done)
                start = fork + RADIUS
            self.wire(INK, (start, y - TWIN), (self.right_end(t), y - TWIN), done)
            self.reading(name, INK, (x + 46, y - 16), values[name], done)

        step_loss, label = story.walk.isolated.step_loss, "rest of model"
        if step_loss:
            loss = step_loss(t)
            label = "no loss" if loss is None else f"L{story.subscript(t)} = {style.number(loss)}"
        self.node((self.output(t)[0], LOSS), 88, label, done)
        across, foot = self.output(t)
        self.wire(INK, (across - TWIN, foot), (across - TWIN, LOSS + 11), done)

    def output(self, t: int) -> Point:
        """Where the output sets off for the loss: from the fork, or else from the cell itself."""
        x = self.centre(t)
        return (x + FORK, LANE - RADIUS) if self.story.forked else (x, self.top)

    def right_end(self, t: int) -> float:
        return min(self.centre(t + 1) - HALF, kit.WIDTH - 4)

    def backward(self, step: Step) -> None:
        story, t, x = self.story, step.index, self.centre(step.index)
        is_last, arrived = step is self.steps[-1], story.first(t, "arrive")
        carried = self.start if is_last else story.first(t + 1, "hand back")
        across, foot = self.output(t)
        d_output = next(iter(named_arrays("", step.d_result.output).values()))
        self.wire(GRADIENT, (across + TWIN, LOSS + 11), (across + TWIN, foot), arrived)
        self.reading("d_output", GRADIENT, (across + 11, LOSS + 32), d_output, arrived, "start")

        d_next = state_parts(step.d_result.state)
        for name, y in self.lanes.items():
            end, at = x + HALF, (x + FORK + 33, y + 17)
            if is_last:
                self.reading(
                    f"d_{name} carried", GRADIENT, (min(at[0], 694), at[1]), d_next[name], carried
                )
            else:
                self.gradient(
                    f"d_{name} carried", at, self.steps[t + 1 - self.steps[0].index], name
                )
            if name == story.forked:
                added, end = story.first(t, "add"), across + RADIUS
                self.nodes.append(Boxes(across, y, 22, 22, color=PAPER, outline=MUTED, radius=11))
                plus = self.when(arrived)
                self.nodes.append(
                    Text(across, y - 1, "+", GRADIENT, size=18, bold=True, opacity=plus)
                )
                self.nodes.append(
                    Points(across, y, size=2.5, opacity=By(0.6 - 0.6 * plus.values, "operation"))
                )
                self.wire(GRADIENT, (across - RADIUS, y + TWIN), (x + HALF, y + TWIN), added)
                self.reading("sum", GRADIENT, (x + 46, y + 17), d_output + d_next[name], added)
            self.wire(GRADIENT, (self.right_end(t), y + TWIN), (end, y + TWIN), carried)

    def sum_of_shares(self) -> list[Panel]:
        """Under each step its share of one parameter's gradient, and at the left their total."""
        story, name = self.story, self.story.parameter or ""
        shares = [_matrix(step.returned[0], name) for step in self.steps]
        totals = [_matrix(step.total, name) for step in self.steps]
        totals.append(_matrix(self.steps[-1].total_before, name))
        # A few large entries would leave all the others pale.
        sizes = np.abs(np.nan_to_num(shares + totals, posinf=0, neginf=0))
        scale = style.signed_scale(np.quantile(sizes[sizes > 0], 0.9) if sizes.any() else 1)
        y = self.sums + MATRIX_HEIGHT / 2
        added = [story.first(step.index, "accumulate") for step in self.steps]
        so_far = np.array(totals)[len(added) - story.since(added).sum(1).astype(int)]
        so_far[: self.start] = 0
        panels = [self.matrix(4, so_far, scale, "sum so far")]

        for step, share, moment in zip(self.steps, shares, added, strict=True):
            t, x = step.index, self.centre(step.index)
            giving = [
                i for i, op in enumerate(story.operations) if op.step == t and name in op.parameters
            ]
            frames = np.where(story.since(giving[:1])[..., None] > 0, share, 0)
            panels.append(self.matrix(x, frames, scale, f"step {story.position(t)}'s share"))
            self.wire(GRADIENT, (x + 14, self.bottom), (x + 14, self.sums), giving[0])
            sign, at = ("=", x - 17) if step is self.steps[0] else ("+", x - 48)
            self.nodes.append(
                Text(at, y, sign, GRADIENT, size=20, opacity=self.when(moment, FAINT))
            )
            self.label(x, f"step {story.position(t)}'s share", giving[0])
        if self.steps[-1].index < story.length - 1:
            self.nodes.append(Text(716, y, "+ later steps", GRADIENT, anchor="end", size=11))
        is_sampled = shares[0].size < named_arrays("", self.steps[0].total)[name].size
        self.label(4, "sum so far", self.start)
        title = f"∂L/∂{name}" + " (evenly spaced entries)" * is_sampled
        self.nodes.append(
            Text(4, self.sums + MATRIX_HEIGHT + 26, title, GRADIENT, anchor="start", bold=True)
        )
        return [
            *panels,
            kit.color_bar(
                624, self.sums + MATRIX_HEIGHT + 24, 46, 6, scale, sizes.max() > scale.high
            ),
        ]

    def label(self, x: float, text: str, moment: int) -> None:
        y = self.sums + MATRIX_HEIGHT + 12
        self.nodes.append(Text(x, y, text, anchor="start", size=11, opacity=self.when(moment, 0.4)))

    def matrix(self, left: float, frames: np.ndarray, scale: style.Scale, name: str) -> Panel:
        heat = Heat(By(frames, "operation"), scale, name=name)
        x, y = (
            kit.index_axis(frames.shape[1]).hidden(),
            kit.index_axis(frames.shape[2], down=True).hidden(),
        )
        return Panel(left, self.sums, MATRIX_WIDTH, MATRIX_HEIGHT, [heat], x=x, y=y, name=name)

    def lit(self, operation: Operation) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of where an operation happens."""
        x, (across, foot) = self.centre(operation.step), self.output(operation.step)
        sums, end = self.sums + MATRIX_HEIGHT + 4, self.right_end(operation.step)
        if operation.kind == "share" and self.story.parameter in operation.parameters:
            return x - HALF - 5, self.top - 5, x + MATRIX_WIDTH + 4, sums
        return {
            "fork": (x + HALF + 1, LOSS - 15, min(x + FORK + 48, 719), self.bottom),
            "start": (x + FORK + RADIUS, self.top, end + 3, self.bottom),
            "arrive": (across - 48, LOSS - 15, min(across + 56, 719), foot),
            "add": (x + HALF + 1, LOSS + 20, end, LANE + 27),
            "accumulate": (1, self.sums - 4, x + MATRIX_WIDTH + 4, sums),
            "hand back": (max(1, x - PITCH + FORK + RADIUS), self.top, x - HALF, self.bottom),
        }.get(operation.kind, (x - HALF - 5, self.top - 5, x + HALF + 5, self.bottom + 5))

    def marks(self) -> list[Mark]:
        left, top, right, bottom = np.array([self.lit(op) for op in self.story.operations]).T
        box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        x, y, width, height = (By(part, "operation") for part in box)
        fill = By(np.where(bottom > self.sums, 0.07, 0.25), "operation")  # faint over a heat map
        marks: list[Mark] = [
            Boxes(x, y, width, height, color=LIT, opacity=fill, outline=LIT, radius=8, name="lit")
        ]
        return marks + super().marks()


def _matrix(gradient: Any, parameter: str) -> np.ndarray:
    """One parameter's gradient as (columns, rows), with evenly spaced entries of a large one."""
    values = np.atleast_2d(named_arrays("", gradient)[parameter])
    values = values.reshape(-1, values.shape[-1])
    down, across = (math.ceil(size / MAX_ENTRIES) for size in values.shape)
    return values[::down, ::across].T
