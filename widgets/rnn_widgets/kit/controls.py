"""ipywidgets whose choices depend on what is being drawn. Call their methods inside `draw`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import ipywidgets

from rnn_widgets.kit.private_names import forget_click_handlers


def show(control: ipywidgets.DOMWidget, visible: bool) -> None:
    control.layout.display = None if visible else "none"


def within(widgets: Sequence[ipywidgets.Widget]) -> Iterator[ipywidgets.Widget]:
    for widget in widgets:
        yield widget
        yield from within(getattr(widget, "children", ()))


def close_all(widgets: Sequence[ipywidgets.Widget]) -> None:
    for widget in within(widgets):
        widget.unobserve_all()
        if isinstance(widget, ipywidgets.Button):
            forget_click_handlers(widget)
        for part in (widget, widget.layout, getattr(widget, "style", None)):
            if part is not None:
                part.close()


class Menu(ipywidgets.Dropdown):
    """A menu that is out of sight while there is nothing to choose between."""

    value: Any
    options: Any

    def __init__(self, description: str, options: Iterable[Any] = ()) -> None:
        super().__init__(description=description)
        self.offer(options)

    def offer(self, options: Iterable[Any], default: Any = None) -> None:
        """Change the options, keeping the choice if it is still among them."""
        choices, chosen = tuple(options), self.value
        if choices != self.options:
            self.options = choices
            self.value = next(c for c in (chosen, default, *choices) if c in choices)
        show(self, len(choices) > 1)


class LayerMenu(Menu):
    """Picks a layer or a direction. A saved page has a picture for each choice."""


class StepSlider(ipywidgets.IntSlider):
    """Picks a step: the last one, however long the input, until the user picks another.

    That choice outlasts an input too short for it, as when the text is typed again.
    """

    value: int
    max: int

    def __init__(self, description: str) -> None:
        super().__init__(description=description, max=0)
        self._chosen: int | None = None
        self._offered = 0

    def reach(self, last: int) -> None:
        if self.value != self._offered:
            self._chosen = None if self.value == self.max else self.value
        self.max = last
        self.value = self._offered = last if self._chosen is None else min(self._chosen, last)


class StepRange(ipywidgets.IntRangeSlider):
    """Picks a first and a last step: all of them, until the user picks fewer.

    That choice outlasts an input too short for it, as when the text is typed again.
    """

    value: tuple[int, int]
    max: int

    def __init__(self, description: str) -> None:
        super().__init__(description=description, max=0, value=(0, 0))
        self.chosen = slice(None)
        self._offered = self.value

    def reach(self, last: int) -> None:
        if self.value != self._offered:
            first, end = self.value
            self.chosen = slice(None) if self.value == (0, self.max) else slice(first, end + 1)
        self.max = last
        steps = range(last + 1)[self.chosen] or [last]
        self.value = self._offered = steps[0], steps[-1]
