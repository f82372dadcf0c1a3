"""The five things that can be drawn, and `By`, which makes any part of them follow a cursor.

Positions are in the coordinates of the panel that holds the mark. One mark draws many items: give
any field typed `Values` one value for all of them, or one for each.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from rnn_widgets.kit.style import INK, Scale

Values = Any  # a number or a string, a list or array of them, or a By


class By:
    """An array whose leading axes are indexed by cursors, in the browser, with no kernel.

    With `gate` shaped (time, units), `By(gate, "time", "unit")` is one number, `By(gate, "time")`
    is every unit now, and `By(gate, None, "unit")` is the picked unit at every step.
    """

    def __init__(self, values: Any, *cursors: str | None) -> None:
        self.values = np.asarray(values)
        self.cursors = cursors

    def at(self, positions: Mapping[str, int]) -> Any:
        return self.values[tuple(positions[name] if name else slice(None) for name in self.cursors)]


@dataclass(frozen=True, eq=False)
class Mark:
    _: KW_ONLY
    name: str = ""  # shown on hover; tests find the mark by it

    def at(self, positions: Mapping[str, int]) -> Self:
        """This mark with the cursors held still."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v.at(positions) for k, v in parts.items() if isinstance(v, By)})


@dataclass(frozen=True, eq=False)
class Heat(Mark):
    """A heat map that fills its panel, under the other marks. `values[i, j]` is the i-th cell
    along x and the j-th along y, so a (time, units) array needs no transpose."""

    values: Values
    scale: Scale


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """One line, or with `x` or `y` shaped (lines, points), many. NaN lifts the pen."""

    x: Values
    y: Values
    color: Values = INK
    _: KW_ONLY
    width: Values = 1.5
    opacity: Values = 1.0
    dashed: bool = False
    arrow: bool = False
    upto: str | None = None  # draw only as far as this cursor
    values: Values = None  # with `scale`, colours the lines instead of `color`
    scale: Scale | None = None


@dataclass(frozen=True, eq=False)
class Items(Mark):
    """What points and boxes share."""

    _: KW_ONLY
    color: Values = INK
    opacity: Values = 1.0
    values: Values = None  # with `scale`, colours the items instead of `color`
    scale: Scale | None = None
    hover: Values = None  # the tooltip's text
    picks: str | None = None  # a click on the i-th item moves this cursor to i


@dataclass(frozen=True, eq=False)
class Points(Items):
    x: Values
    y: Values
    _: KW_ONLY
    size: Values = 3.5  # the radius in pixels
    shape: Literal["dot", "ring", "cross", "up", "down"] = "dot"


@dataclass(frozen=True, eq=False)
class Boxes(Items):
    """Rectangles centred on (x, y): bars, bands, highlights, the nodes of a diagram."""

    x: Values
    y: Values
    width: Values
    height: Values
    _: KW_ONLY
    outline: Values = "none"  # a colour; `opacity` fades only the inside
    radius: float = 0.0


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """Lines of text, or numbers, vertically centred on y. Never read as markup."""

    x: Values
    y: Values
    text: Values
    color: Values = INK
    _: KW_ONLY
    size: float = 12.0
    anchor: Literal["start", "middle", "end"] = "middle"
    opacity: Values = 1.0
    template: str = "{}"
    bold: bool = False
    mono: bool = False  # every character is then 0.6 × size wide
    upright: bool = False  # reads from bottom to top
    room: Values = None  # a longer text is set narrower, to fit in so many pixels
