"""The phase portrait's controls, and the run that they steer."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets
import numpy as np

import rnn_teach as rt
from rnn_teach.autodiff.value import time_axis
from rnn_teach.inspection.dynamics.fixed_points import checked_held_input
from rnn_teach.inspection.dynamics.system import steppable_parts
from rnn_widgets import kit
from rnn_widgets.kit.controls import LayerMenu, Menu, show
from rnn_widgets.phase import picture
from rnn_widgets.phase.landscape import Landscape
from rnn_widgets.phase.steering import Steering
from rnn_widgets.sequences import Tokens, example_for

WHOLE = "all layers"
MOST_BUTTONS = 8
QUICK_SEARCH = 128  # a larger state takes seconds to search, so that waits to be asked for
PULSE_SIZES = tuple(twentieths / 20 for twentieths in range(1, 41))


def phase_portrait(
    model: Any,
    inputs: Any,
    *,
    held_input: Any = None,
    layer: str | None = None,
    vocabulary: Tokens | None = None,
) -> kit.Explorer:
    """See where a model's state goes, where it comes to rest, and why; and push it with pulses.

    `inputs` is a batch of typical sequences, or text if `vocabulary` is given. `held_input` is what
    the model is fed between pulses, and `layer` takes one cell alone, both as in `rt.fixed_points`.
    `.numbers` holds the `fixed_points`, the `trajectories` and the `run` on screen.
    """
    inputs = inputs.inputs if isinstance(inputs, rt.data.TaskBatch) else inputs
    example = example_for(model, inputs, vocabulary=vocabulary)
    known = example.vocabulary
    given = np.swapaxes(example.inputs, 0, time_axis(model))
    if isinstance(held_input, str) and known is not None:
        held_input = known.encode([held_input])[0]
    names = list(example.outline(model).layers)
    can_step = steppable_parts(model) is not None
    options = [WHOLE] * can_step + names * (len(names) > 1 or not can_step or layer is not None)
    if layer not in (None, *options):
        raise ValueError(f"There is no layer {layer!r}. The layers: {names}.")
    layers, sequence = LayerMenu("state of"), Menu("sequence", range(example.inputs.shape[1]))
    layers.offer(options, layer)
    first_choice = layers.value

    @functools.lru_cache(maxsize=3)
    def landscape(name: str) -> Landscape:
        system = rt.Dynamics(model, given, layer=None if name == WHOLE else name)
        found = Landscape(
            system, checked_held_input(system, held_input if name == first_choice else None)
        )
        if system.size <= QUICK_SEARCH:
            found.search()
        return found

    @functools.lru_cache(maxsize=1)
    def steering(name: str, sequence: int) -> Steering:
        return Steering(landscape(name), sequence, known)

    def now() -> Steering:
        return steering(layers.value, sequence.value)

    pulse, size = (
        Menu("input"),
        ipywidgets.SelectionSlider(options=PULSE_SIZES, value=1.0, description="pulse size"),
    )
    buttons = [ipywidgets.Button() for _ in range(MOST_BUTTONS)]
    send, wait, restart, reset, more = (
        ipywidgets.Button(description=name)
        for name in (
            "Send",
            "Wait",
            "Start at the picked point",
            "Reset",
            "Search for fixed points",
        )
    )

    def draw(_: Mapping[str, int]) -> kit.Scene:
        pulses = list(now().pulses)
        pulse.offer(pulses)
        has_buttons = len(pulses) <= MOST_BUTTONS
        for number, button in enumerate(buttons):
            show(button, has_buttons and number < len(pulses))
            button.description = pulses[number] if has_buttons and number < len(pulses) else ""
        for control in (pulse, send):
            show(control, not has_buttons)
        show(size, not now().reads_tokens)
        show(restart, bool(now().landscape.points))
        return picture.draw(now().landscape, now().run(size.value))

    rows = [
        [ipywidgets.Label("pulse"), *buttons, pulse, send, wait],
        [size, layers, sequence],
        [restart, reset, more],
    ]
    explorer = kit.Explorer("phase portrait", draw, rows)

    def on_click(button: ipywidgets.Button, change: Callable[[dict[str, int]], object]) -> None:
        def clicked(_: object) -> None:
            explorer.act(lambda: change(explorer.positions))
            explorer.move(time=len(explorer.numbers["run"].states) - 1)

        button.on_click(clicked)

    def pulse_from(control: Any, field: str) -> Callable[[dict[str, int]], None]:
        return lambda at: now().send(at["time"], getattr(control, field), size.value)

    for button in buttons:
        on_click(button, pulse_from(button, "description"))
    on_click(send, pulse_from(pulse, "value"))
    on_click(wait, lambda at: now().send(at["time"], None, size.value))
    on_click(restart, lambda at: now().start_at(now().landscape.points[at["point"]]))
    on_click(reset, lambda _: steering.cache_clear())
    more.on_click(lambda _: explorer.act(now().landscape.search))
    return explorer
