"""A scene as a matplotlib figure, for a report or wherever widgets cannot run."""

import io
import re
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.image import BboxImage
from matplotlib.markers import MarkerStyle
from matplotlib.patches import BoxStyle
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from rnn_widgets.kit.cropping import Region, crop
from rnn_widgets.kit.frame import LETTER, framed
from rnn_widgets.kit.marks import Boxes, Heat, Items, Line, Points, Text
from rnn_widgets.kit.scene import WIDTH, Panel, Scene
from rnn_widgets.kit.style import INK, PAPER, columns, fraction, number

Panels = str | Sequence[str]
Size = Literal["slide"] | tuple[float, float] | None

SLIDE = (12.5, 6.0)  # inches: a wide slide, less its margins and its title
ON_PAPER = {INK: "#1a1a1a", PAPER: "white"}
ASIAN = "[\u0900-\u11ff\u2e80-\ud7ff\uff00-\uffef]"
ASIAN_FONTS = {"Arial Unicode MS", "Microsoft YaHei", "Nirmala UI", "Noto Sans CJK JP"}
MARKERS = {"dot": "o", "ring": "o", "cross": "X", "up": "^", "down": "v"}
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


class SceneFigure(Figure):
    def draw(self, renderer: Any) -> None:
        # Hinting rounds each letter's width, so a long line would drift off the boxes behind it.
        with matplotlib.rc_context({"text.hinting": "no_hinting"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=80)
        return picture.getvalue()


def to_figure(
    scene: Scene, positions: Mapping[str, int], panels: Panels = (), size: Size = None
) -> SceneFigure:
    """Without a size, one pixel of the scene is one point of the figure."""
    caption = [] if panels else textwrap.wrap(scene.caption, 118)
    region, labelled = Region(0, -15 * len(caption) - 10, WIDTH, scene.height), None
    if panels:
        chosen, labelled, region = crop(scene, [panels] if isinstance(panels, str) else panels)
        scene = replace(scene, panels=chosen)
    width, height = region.right - region.left, region.bottom - region.top
    zoom = 1.0 if size is None else 72 * min(_inches(size) / (width, height))
    figure = SceneFigure(
        figsize=(zoom * width / 72, zoom * height / 72), dpi=100, facecolor="white"
    )
    page = figure.add_axes(
        (0, 0, 1, 1), xlim=(region.left, region.right), ylim=(region.bottom, region.top)
    )
    page.set_axis_off()
    page.text(4, 5 + region.top, "\n".join(caption), size=11 * zoom, va="top", parse_math=False)
    diagrams = [panel for panel in scene.panels if not (panel.name or panel.x or panel.y)]
    for panel in framed(scene):
        is_cut = any(panel.marks == diagram.marks for diagram in diagrams)
        painter = _PanelPainter(page, panel, positions, zoom, labelled if is_cut else None)
        for mark in panel.marks:
            getattr(painter, type(mark).__name__.lower())(mark.at(positions))
    return figure


def _inches(size: Any) -> np.ndarray:
    inches = np.asarray(SLIDE if isinstance(size, str) and size == "slide" else size)
    if (
        inches.shape != (2,)
        or inches.dtype.kind not in "iuf"
        or not all(inches.clip(1, 60) == inches)
    ):
        raise ValueError(
            f'size must be "slide", or a width and a height of 1 to 60 inches, but is {size!r}.'
        )
    return inches


def _fonts(mono: bool, text: str) -> list[str]:
    """Each letter comes from the first font that has it. DejaVu has no Asian scripts."""
    fonts = ["DejaVu Sans Mono"] * mono + ["DejaVu Sans"]
    return fonts + sorted(ASIAN_FONTS & set(get_font_names())) if re.search(ASIAN, text) else fonts


def _colors(color: Any, opacity: Any = 1.0) -> np.ndarray:
    rgba = [to_rgba(ON_PAPER.get(name, name)) for name in np.ravel(color).tolist()]
    return _faded(np.reshape(rgba, (-1, 4)), opacity)


def _faded(rgba: np.ndarray, opacity: Any) -> np.ndarray:
    return rgba * np.where(np.arange(4) == 3, np.reshape(opacity, (-1, 1)), 1.0)


def _fills(mark: Items | Line) -> np.ndarray:
    if mark.scale:
        return _faded(mark.scale.rgba(np.ravel(mark.values)), mark.opacity)
    return _colors(mark.color, mark.opacity)


class _PanelPainter:
    """`zoom` is the points to a pixel of the scene. Nothing is drawn outside `region`."""

    def __init__(
        self,
        page: Axes,
        panel: Panel,
        positions: Mapping[str, int],
        zoom: float,
        region: Region | None,
    ) -> None:
        self.page, self.panel, self.positions = page, panel, positions
        self.zoom, self.region = zoom, region
        box = Bbox.from_bounds(panel.left, panel.top, panel.width, panel.height)
        box = Bbox.from_extents(*region) if region else box
        self.clip = TransformedBbox(box, page.transData) if panel.x or panel.y or region else None

    def pixels(self, x: Any, y: Any) -> np.ndarray:
        panel = self.panel
        across, up = (
            fraction(values, *axis.limits(self.positions), axis.log)
            for values, axis in zip(np.broadcast_arrays(x, y), panel.axes, strict=True)
        )
        return np.stack(
            [panel.left + across * panel.width, panel.top + (1 - up) * panel.height], -1
        )

    def in_view(self, points: np.ndarray) -> np.ndarray:
        if self.region:
            return np.asarray(((self.region[:2] <= points) & (points < self.region[2:])).all(-1))
        panel = self.panel
        half = np.array([panel.width, panel.height]) / 2
        reach = np.where([bool(panel.x), bool(panel.y)], half + 0.01, np.inf)
        return (np.abs(points - (panel.left, panel.top) - half) < reach).all(-1)

    def add(self, artist: Any, clip: bool = True, order: int = 1) -> None:
        self.page.add_artist(artist)
        artist.set(clip_on=bool(clip and self.clip), zorder=order)
        artist.set_clip_box(self.clip)

    def heat(self, mark: Heat) -> None:
        values = np.asarray(mark.values)
        edges = []
        for along, axis in enumerate(self.panel.axes):
            cells = np.arange(values.shape[along])
            if axis.page:
                cells = cells[int(min(axis.limits(self.positions)) + 0.5) :][: axis.page]
                values = values.take(cells, along)
            edges.append(
                (cells[0] - 0.5, cells[-1] + 0.5) if axis.count else _cell_order(self.panel, along)
            )
        (left, first), (right, last) = self.pixels(*edges)
        rgba = mark.scale.rgba(values.T if first < last else values.T[::-1])
        box = Bbox([[left, min(first, last)], [right, max(first, last)]])
        image = BboxImage(
            TransformedBbox(box, self.page.transData),
            interpolation="nearest",
            origin="upper",
            label=mark.name,
        )
        image.set_data((255 * rgba).astype(np.uint8))
        self.add(image, order=0)

    def line(self, mark: Line) -> None:
        lines = self.pixels(np.atleast_2d(mark.x), np.atleast_2d(mark.y))
        if mark.upto:
            lines = lines[:, : self.positions[mark.upto] + 1]
        style = {"colors": _fills(mark), "linewidths": self.zoom * np.asarray(mark.width)}
        dashes: Any = (0, (3, 2.5)) if mark.dashed else "solid"
        self.add(LineCollection(list(lines), linestyles=[dashes], label=mark.name, **style))
        if mark.arrow and lines.shape[1] > 1:
            tips, before = lines[:, -1] @ (1, 1j), lines[:, -2] @ (1, 1j)
            barbs = 6 * np.exp(1j * (np.angle(tips - before)[:, None] + (0.45, 0, -0.45)))
            heads = tips[:, None] - barbs * (1, 0, 1)
            self.add(LineCollection(list(np.stack([heads.real, heads.imag], -1)), **style))

    def points(self, mark: Points) -> None:
        x, y, _ = np.broadcast_arrays(np.ravel(mark.x), np.ravel(mark.y), np.ravel(mark.size))
        centres = self.pixels(x, y)
        marker, fills = MarkerStyle(MARKERS[mark.shape]), _fills(mark)
        points = PathCollection(
            [marker.get_path().transformed(marker.get_transform())],
            sizes=(2.0 * self.zoom * np.ravel(mark.size)) ** 2,
            offsets=np.where(self.in_view(centres)[:, None], centres, np.nan),
            offset_transform=self.page.transData,
            transform=Affine2D(),
            facecolors="none" if mark.shape == "ring" else fills,
            edgecolors=fills if mark.shape == "ring" else "none",
            linewidths=1.5 * self.zoom,
        )
        self.add(points, clip=False)

    def boxes(self, mark: Boxes) -> None:
        x, y, w, h = np.broadcast_arrays(*map(np.ravel, (mark.x, mark.y, mark.width, mark.height)))
        corners = self.pixels(x - w / 2, y - h / 2), self.pixels(x + w / 2, y + h / 2)
        starts, sizes = np.minimum(*corners), np.abs(corners[1] - corners[0])
        starts, sizes = np.where(np.isfinite(sizes), starts, -1e4), np.nan_to_num(sizes, posinf=0)
        paths = [
            BoxStyle.Round(0, min(mark.radius, *size / 2))(left, top, size[0], size[1], 1)
            for (left, top), size in zip(starts, sizes, strict=True)
        ]
        outlines = _colors(mark.outline)
        paint: Any = {"facecolors": _fills(mark), "edgecolors": outlines, "linewidths": self.zoom}
        self.add(PathCollection(paths, **paint))

    def text(self, mark: Text) -> None:
        room = np.inf if mark.room is None else mark.room
        x, y, texts, room = np.broadcast_arrays(*map(np.ravel, (mark.x, mark.y, mark.text, room)))
        places = self.pixels(x, y)
        colors = np.broadcast_to(_colors(mark.color, mark.opacity), (len(texts), 4))
        for i in np.flatnonzero(self.in_view(places) & (colors[:, 3] > 0)):
            content = texts[i] if isinstance(texts[i], str) else number(texts[i])
            content = mark.template.replace("{}", content)
            # DejaVu Sans, which matplotlib brings, runs wider than a browser's font.
            size = mark.size * (0.9966 if mark.mono else 0.88)
            size = min(size, room[i] / LETTER / max(1, columns(content)))
            self.page.text(
                places[i, 0],
                places[i, 1] + (0 if mark.upright else 0.35 * mark.size),
                content,
                color=colors[i],
                size=self.zoom * size,
                family=_fonts(mark.mono, content),
                weight="bold" if mark.bold else "normal",
                ha=ALIGNMENTS[mark.anchor],
                va="center" if mark.upright else "baseline",
                rotation=90 * mark.upright,
                rotation_mode="anchor",
                parse_math=False,
                zorder=1,
            )


def _cell_order(panel: Panel, along: int) -> tuple[float, float]:
    """Where a heat map's first and last cells lie: from low to high, or down a diagram."""
    axis = panel.axes[along]
    return (0, panel.height) if along == 1 and not panel.y else (axis.low, axis.high)
