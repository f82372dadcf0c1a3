"""The BPTT stepper's controls, and the page that its three parts share."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.stepper.isolation import IsolatedLayer, as_model, isolate
from rnn_teach.inspection.stepper.walk import Walk, walk_through
from rnn_teach.inspection.tracing.sites import find_sites
from rnn_widgets import kit
from rnn_widgets.kit.controls import LayerMenu, Menu, StepSlider, show
from rnn_widgets.sequences import Example, Tokens, example_for
from rnn_widgets.stepper import graph, listing, numbers, words
from rnn_widgets.stepper.story import LIT, Story

STEPS_IN_VIEW = 4


def bptt_stepper(
    model: Any,
    inputs: Any,
    targets: Any = None,
    *,
    vocabulary: Tokens | None = None,
    lengths: Any = None,
    initial_state: Any = None,
) -> kit.Explorer:
    """Step through the forward and backward pass of one layer, one line of its code at a time.

    `model` is a cell, a recurrent layer or a model that holds some; your own cell's or loop's code
    is what runs and what is shown. `inputs` is what it takes, or text if `vocabulary` is given.
    Four steps of one sequence are in view. `.numbers` is the `Walk` on screen.
    """
    example = example_for(model, inputs, targets, lengths, vocabulary)
    sites = find_sites(as_model(model))
    layer = LayerMenu("layer")
    layer.offer([s.name for s in sites], [s.name for s in sites if not s.is_reversed][-1])
    sequence = Menu("sequence", filter(example.length, range(example.inputs.shape[1])))
    loss = Menu("loss at", ["every step", "the last step"])
    parameter, skipped = Menu("gradient of"), StepSlider("steps before these")

    @functools.lru_cache(maxsize=1)
    def isolated(layer: int, sequence: int, every_step: bool) -> IsolatedLayer:
        state = rt.tree.map(lambda part: part[sequence : sequence + 1], initial_state)
        one = _one_sequence(example, sequence)
        return isolate(model, *one, layer=layer, every_step=every_step, initial_state=state)

    @functools.lru_cache(maxsize=1)
    def walk(alone: IsolatedLayer, first: int) -> Walk:
        return walk_through(alone, first, STEPS_IN_VIEW)

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        with np.errstate(all="ignore"):  # an overflow is drawn, not warned of
            alone = isolated(layer.index, sequence.value, loss.index == 0)
            skipped.reach(max(0, len(alone.inputs) - STEPS_IN_VIEW))
            show(skipped, skipped.max > 0)
            parameter.offer(rt.tree.paths(alone.layer.cell))
            story = Story(
                walk(alone, skipped.value), parameter.value, example.tokens(sequence.value)
            )
            return _scene(story, positions.get("unit", 0))

    return kit.Explorer("BPTT stepper", draw, [[layer, sequence, loss, parameter, skipped]])


def _one_sequence(example: Example, sequence: int) -> tuple[np.ndarray, np.ndarray | None]:
    steps, targets = example.last_loss_step(sequence) + 1, example.targets
    if targets is not None:
        per_step = targets.shape[:2] == example.inputs.shape[:2]
        targets = targets[:steps, sequence] if per_step else targets[sequence]
    return example.inputs[:steps, sequence], targets


def _scene(story: Story, unit: int) -> kit.Scene:
    panels, top = graph.draw(story)
    told = [words.tell(story, operation) for operation in story.operations]
    panels.append(_narration(told, top))
    table = numbers.draw(story, min(unit, story.units - 1), top + 84)
    code = listing.draw([op.statement.source for op in story.operations], table.top + table.height)
    cursors = [
        kit.Cursor("operation", len(told), play=0.8, keys="horizontal"),
        kit.Cursor("unit", story.units, keys="vertical", redraws=story.units > numbers.ROWS),
    ]
    caption = (
        "Press › to run one line. Yellow marks the same operation in the graph, the equation, "
        "the numbers and the code."
    )
    return kit.Scene(code.top + code.height, [*panels, table, code], caption, cursors, story.walk)


def _narration(told: list[words.Words], top: float) -> kit.Panel:
    def now(values: list[Any]) -> kit.By:
        return kit.By(values, "operation")

    colors = [w.color for w in told]
    marks = [
        kit.Text(
            8,
            8,
            now([w.heading for w in told]),
            now(colors),
            anchor="start",
            bold=True,
            size=13,
            name="heading",
        ),
        kit.Boxes(360, 34, 716, 26, color=LIT, opacity=0.25, radius=4),
        kit.Text(
            8,
            34,
            now([w.equation for w in told]),
            anchor="start",
            size=14,
            room=704,
            name="equation",
        ),
        kit.Text(8, [58, 73], now([w.sentence for w in told]), anchor="start", name="sentence"),
    ]
    return kit.Panel(0, top, kit.WIDTH, 84, marks, name="words")
