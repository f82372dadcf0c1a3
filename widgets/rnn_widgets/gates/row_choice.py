"""Which rows the gate explorer shows: a button for each, and those that it opens on."""

from collections.abc import Sequence

import ipywidgets

import rnn_teach as rt
from rnn_teach.inspection.tracing.trace import LayerTrace
from rnn_widgets.kit import style
from rnn_widgets.kit.controls import show

GRADIENT = "gradient"
# A gated cell's memory, and the gate that decides how long that lasts.
ABOUT_MEMORY = {"lstm": ["forget", "cell"], "gru": ["update", "hidden"]}


def taps_of(layer: LayerTrace) -> list[str]:
    return sorted(layer.values, key=lambda name: name != "forget")  # as in the circuit


def label(tap: str) -> str:
    return f"{tap} gate" if tap in style.GATES else tap


class RowChoice:
    def __init__(self, trace: rt.Trace, wanted: str | Sequence[str] | None, writes: bool) -> None:
        """A model that `writes` text opens on its guesses, and any other on its gradient."""
        layers = trace.layers.values()
        names = [*dict.fromkeys(tap for layer in layers for tap in taps_of(layer)), GRADIENT]
        if wanted is None:
            wanted = [tap for layer in layers for tap in _first_taps(layer)]
            wanted = wanted if writes else [*wanted, GRADIENT]
        elif isinstance(wanted, str):
            wanted = names if wanted == "all" else [wanted]
        if unknown := [name for name in wanted if name not in names]:
            raise ValueError(
                f'There is no row {unknown[0]!r} to show. Give "all", or any of {names}.'
            )
        self.buttons = {
            name: ipywidgets.ToggleButton(name in wanted, description=label(name)) for name in names
        }
        self.row = [ipywidgets.Label("show"), *self.buttons.values()]

    @property
    def has_gradient(self) -> bool:
        return bool(self.buttons[GRADIENT].value)

    def taps(self, layer: LayerTrace) -> list[str]:
        for name, button in self.buttons.items():
            show(button, name in (*layer.values, GRADIENT))
        return [name for name in taps_of(layer) if self.buttons[name].value]


def _first_taps(layer: LayerTrace) -> list[str]:
    """A user's own cell shows all that it taps."""
    return ABOUT_MEMORY.get(layer.cell._declared("CIRCUIT")) or list(layer.values)
