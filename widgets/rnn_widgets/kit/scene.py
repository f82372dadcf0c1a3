"""A scene is a picture as plain data: panels of marks, and the cursors that move through it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from rnn_widgets.kit.marks import Mark

WIDTH = 720  # of every scene, in pixels; the browser scales it to fit


@dataclass(frozen=True)
class Axis:
    """Runs from `low` at the left or bottom to `high`. Swap the two to turn it round."""

    low: float
    high: float
    label: str = ""
    _: KW_ONLY
    log: bool = False
    ticks: Mapping[float, str] | None = None  # None chooses round numbers
    shown: bool = True  # False leaves out ticks and label, as on all but one of stacked panels
    grid: bool = False
    # The rest is set by index_axis.
    count: int | None = None
    names: Sequence[str] | None = None
    cursor: str | None = None
    page: int | None = None

    def hidden(self) -> "Axis":
        return replace(self, shown=False)

    def limits(self, positions: Mapping[str, int]) -> tuple[float, float]:
        """The part in view: all of it, or the page that holds the cursor."""
        if not (self.page and self.cursor):
            return self.low, self.high
        start = positions[self.cursor] // self.page * self.page - 0.5
        return (start, start + self.page) if self.low < self.high else (start + self.page, start)


def index_axis(
    count: int,
    label: str = "",
    *,
    cursor: str | None = None,
    names: Sequence[str] | None = None,
    page: int | None = None,
    down: bool = False,
) -> Axis:
    """An axis over 0, 1, ..., count − 1: steps, units, layers.

    `cursor` is drawn across the panel and moved by a click or drag. `names` label the ticks if
    they fit, and the tooltip. With `page`, at most that many are in view, around the cursor.
    """
    ends = (count - 0.5, -0.5) if down else (-0.5, count - 0.5)
    even_page = math.ceil(count / math.ceil(count / page)) if page and count > page else None
    return Axis(*ends, label, count=count, names=names, cursor=cursor, page=even_page)


@dataclass(frozen=True, eq=False)
class Panel:
    """A rectangle of the scene, in pixels from its top left. Ticks and labels lie outside it:
    leave 56 pixels to the left, 36 below, and 22 above for a title.

    Without an axis, that coordinate is in pixels from the panel's top left: a diagram.
    """

    left: float
    top: float
    width: float
    height: float
    marks: Sequence[Mark] = ()
    _: KW_ONLY
    x: Axis | None = None
    y: Axis | None = None
    title: str = ""
    name: str = ""  # `figure` and tests find the panel by it
    on_click: Callable[[float, float], object] | None = None  # runs in Python, then redraws

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return (
            self.x or Axis(0, self.width, shown=False),
            self.y or Axis(self.height, 0, shown=False),
        )


@dataclass(frozen=True)
class Cursor:
    """A whole number from 0 to size − 1 that the browser moves on its own, with its control."""

    name: str
    size: int
    _: KW_ONLY
    label: str = ""  # the name, if empty
    start: int = 0
    names: Sequence[str] | None = None  # what the control shows for each position
    control: Literal["slider", "menu"] = "slider"
    play: float = 0  # steps a second; above 0 adds buttons to play and to step
    keys: Literal["horizontal", "vertical"] | None = None  # the arrow keys that move it
    on_hover: bool = False  # pointing is enough to move it
    redraws: bool = False  # moving it also calls `draw` again, in Python


@dataclass(frozen=True)
class Scene:
    height: float
    panels: Sequence[Panel]
    caption: str  # one line that says what to look at
    cursors: Sequence[Cursor] = ()
    numbers: Any = None  # what was drawn, for the user's own analysis: a Trace, say
    # If they are slow to make, `numbers` may be a function, which is called when they are wanted.

    def positions(self, moved: Mapping[str, int]) -> dict[str, int]:
        """Where every cursor is, given those that have been moved."""
        return {c.name: max(0, min(moved.get(c.name, c.start), c.size - 1)) for c in self.cursors}
