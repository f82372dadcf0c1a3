"""Some of a scene's panels by themselves, with the labels and keys that lie beside them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rnn_widgets.kit.scene import WIDTH, Panel, Scene

ABOVE, BELOW, BESIDE = 24, 36, 56  # the room that a panel's title, ticks and labels take


class Region(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class Crop(NamedTuple):
    panels: list[Panel]
    labelled: Region
    """Where the parts of panels without a name, such as labels and keys, are kept."""
    region: Region


def crop(scene: Scene, names: Sequence[str]) -> Crop:
    known = list(dict.fromkeys(panel.name for panel in scene.panels if panel.name))
    for name in names:
        if name not in known:
            raise ValueError(f"No panel is called {name!r}. Choose from {known}.")
    asked = [panel for panel in scene.panels if panel.name in names]
    chosen = [p for p in scene.panels if p.name and any(_holds(one, p) for one in asked)]
    others = [p for p in scene.panels if p.name and p not in chosen]
    left, top = min(p.left for p in chosen), min(p.top for p in chosen)
    lowest = max(chosen, key=lambda panel: panel.top + panel.height)
    right, bottom = max(p.left + p.width for p in chosen), lowest.top + lowest.height

    # Sideways, all is theirs as far as the next panel's own labels.
    beside = [p for p in others if p.top < bottom and top < p.top + p.height]
    left = max([0, *(p.left + p.width + 4 for p in beside if p.left + p.width <= left)])
    right = min([WIDTH, *(max(right + 4, _reach(p)) for p in beside if p.left >= right)])
    ceiling = max([0, *(p.top + p.height for p in others if p.top + p.height <= top)])
    heading = max(top - ABOVE, 0) if top - ceiling >= ABOVE or not ceiling else top
    has_axis = bool(lowest.x and (lowest.x.shown or lowest.x.label))
    labelled = Region(left, heading, right, bottom + BELOW * bool(lowest.x and lowest.x.shown))

    if lowest.x and has_axis:  # Of stacked panels, only the last one shows the shared axis.
        chosen = [replace(p, x=replace(lowest.x, shown=True)) if p is lowest else p for p in chosen]
    unnamed = [p for p in scene.panels if not p.name and _belongs(p, labelled)]
    region = Region(left, top - ABOVE, right, bottom + (BELOW if has_axis else 6))
    return Crop(chosen + unnamed, labelled, region)


def _holds(outer: Panel, inner: Panel) -> bool:
    across = 0 <= inner.left - outer.left <= outer.width - inner.width
    return across and 0 <= inner.top - outer.top <= outer.height - inner.height


def _reach(panel: Panel) -> float:
    return panel.left - BESIDE * bool(panel.y and panel.y.shown)


def _belongs(panel: Panel, region: Region) -> bool:
    """A plot, or a colour bar, comes whole or not at all. A diagram is cut to the region."""
    is_inside = region.top <= panel.top < region.bottom and region.left <= panel.left < region.right
    return is_inside or not (panel.x or panel.y)
