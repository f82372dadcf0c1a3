"""The microscope's picture: the best units, the coloured text, and one prediction explained."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.measures.units import UnitRanking
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Cursor, Mark, Panel, Text, style
from rnn_widgets.kit.frame import LETTER
from rnn_widgets.kit.style import INK, MUTED, Scale
from rnn_widgets.microscope import prediction
from rnn_widgets.microscope.reading import Dependence, Reading
from rnn_widgets.microscope.typesetting import Page

SURPRISE, DEPENDENCE = "surprise", "dependence"
TYPE_SIZE, LINE, LEFT = 13, 22, 6
COLUMN = LETTER * TYPE_SIZE
BEST_UNITS, USUAL_BITS = 5, 8
STATES = ("hidden", "cell", "tanh(cell)")


class Ranked(NamedTuple):
    """`ranking` is None if the property never changes in the text."""

    name: str
    steps: int
    ranking: UnitRanking | None

    @classmethod
    def of(cls, name: str, values: np.ndarray, labels: np.ndarray) -> Self:
        varies = np.any(labels != labels[0])
        return cls(name, len(labels), rt.rank_units(values, labels) if varies else None)


@dataclass(frozen=True)
class View:
    page: Page
    layer: str
    color_by: str
    ranked: Ranked | None


def draw(reading: Reading, view: View, time: int | None) -> kit.Scene:
    page, count = view.page, len(view.page.rows)
    names = [f"{step}: {style.visible(token)}" for step, token in enumerate(reading.tokens)][
        page.steps
    ]
    start = 2 * (count - 1) // 3
    cursors, dependence = [], None
    if reading.output_names:
        dependence = reading.dependence(
            page, page.first + min(start if time is None else time, count - 1)
        )
        start = (
            prediction.furthest_reaching(reading, page, dependence) if reading.can_step else start
        )
    redraws = bool(dependence and not reading.can_step and reading.trace.step is not None)
    cursors.append(
        Cursor(
            "time",
            count,
            label="step",
            start=start,
            names=names,
            play=5,
            keys="horizontal",
            on_hover=True,
            redraws=redraws,
        )
    )

    # Every token has a box, to be pointed at even when it is not coloured.
    x = LEFT + COLUMN * (page.columns + page.widths / 2)
    y = LINE * (page.rows + 0.5)
    boxes = Boxes(
        x,
        y,
        COLUMN * page.widths,
        LINE - 5,
        hover=[f"step {name}" for name in names],
        picks="time",
        name=view.color_by,
    )
    panels: list[Panel] = []
    under: list[Mark] = []
    top, ranking = 0.0, view.ranked and view.ranked.ranking
    if view.color_by == SURPRISE:
        shown = reading.surprise[page.steps]
        most = np.ceil(shown.max(initial=USUAL_BITS, where=np.isfinite(shown)))
        scale = Scale(0, most, style.POSITIVE)
        boxes = replace(boxes, values=shown, scale=scale, name="bits of surprise")
        mean = reading.surprise[1:].mean() if len(reading.ids) > 1 else 0
        heading: Any = f"Surprise, in bits: {style.number(mean)} a token on average"
        caption = "The stronger a token's colour, the less the model expected it."
    elif view.color_by == DEPENDENCE and dependence:
        scale, shown = style.gate_scale(style.GRADIENT), prediction.shares(dependence)
        under.append(_dependence_boxes(boxes, page, dependence, shown, scale))
        boxes = replace(boxes, opacity=0)
        heading = "Dependence, as a share of the strongest"
        caption = "Colour shows the tokens that the boxed step's top guess depends on."
    else:
        values = reading.values(view.layer)[view.color_by]
        scale, shown, units = (
            style.tap_scale(view.color_by, values, view.color_by in STATES),
            values[page.steps],
            values.shape[1],
        )
        boxes = replace(boxes, values=By(shown, None, "unit"), scale=scale)
        label = view.color_by + " gate" * (view.color_by in style.GATES)
        heading = By([f"{label} of unit {unit}" for unit in range(units)], "unit")
        caption = "Colour is one unit's value just after it reads each token."
        best = int(ranking.units[0]) if ranking else 0
        cursors.append(Cursor("unit", units, start=best, keys="vertical"))
        if view.ranked:
            labels = reading.labels[view.ranked.name]
            panels.append(_best_units(view.ranked, Ranked.of(view.ranked.name, values, labels)))
            under.append(_underlines(boxes, labels[page.steps], np.abs(labels.astype(float)).max()))
            top += panels[-1].height

    title = Text(LEFT, top + 12, heading, anchor="start", bold=True, name="heading")
    beyond = bool(np.abs(shown).max() > scale.high)
    panels += [
        Panel(0, 0, kit.WIDTH, 1, [title]),
        kit.color_bar(570, top + 7, 100, 9, scale, beyond),
    ]
    picked = Boxes(
        By(x, "time"),
        By(y, "time"),
        By(boxes.width + 2, "time"),
        LINE - 2,
        opacity=0,
        outline=INK,
        radius=2,
    )
    height = LINE * page.lines
    panels.append(
        Panel(0, top + 26, kit.WIDTH, height, [*under, boxes, _letters(page), picked], name="text")
    )
    top += 26 + height + 8
    if dependence:
        panels += prediction.panels(reading, page, dependence, top)
        top += prediction.HEIGHT
        caption += " Point at a token to see the prediction made there, and click to pin it."
    numbers = {
        "logits": reading.logits,
        "surprise": reading.surprise if reading.is_language_model else None,
        "dependence": dependence,
        "ranking": ranking,
    }
    return kit.Scene(
        top, panels, caption, cursors, lambda: {"trace": reading.trace_with_gradients, **numbers}
    )


def _letters(page: Page) -> Text:
    texts, rows, columns, widths = map(np.array, zip(*page.pieces, strict=True))
    x, y = LEFT + COLUMN * (columns + widths / 2), LINE * (rows + 0.5)
    return Text(x, y, texts, size=TYPE_SIZE, mono=True, room=COLUMN * widths + 0.5, name="text")


def _dependence_boxes(
    boxes: Boxes, page: Page, dependence: Dependence, shares: np.ndarray, scale: Scale
) -> Boxes:
    on_page = dependence.steps - page.first
    places = np.where((on_page >= 0) & (on_page < len(page.rows)), on_page, -1)
    x, y, width = (
        By(np.r_[part, np.nan][places], "time") for part in (boxes.x, boxes.y, boxes.width)
    )
    return Boxes(x, y, width, boxes.height, values=By(shares, "time"), scale=scale)


def _underlines(boxes: Boxes, labels: np.ndarray, largest: float) -> Boxes:
    where = np.flatnonzero(labels)
    strength = np.abs(labels[where].astype(float)) / largest
    return Boxes(
        boxes.x[where],
        boxes.y[where] + LINE / 2 - 1,
        boxes.width[where],
        2,
        opacity=strength,
        name="property",
    )


def _best_units(ranked: Ranked, on_screen: Ranked) -> Panel:
    title = f"Units that best follow “{ranked.name}”, which is underlined"
    if ranked.ranking is None:
        note = f"“{ranked.name}” never changes in the ranked text, so no unit can follow it."
        return Panel(0, 0, kit.WIDTH, 30, [Text(LEFT, 12, note, anchor="start", name="ranked on")])
    units, correlations = ranked.ranking
    best, pitch = units[:BEST_UNITS], (kit.WIDTH - 2 * LEFT) / BEST_UNITS
    # A click moves the cursor to the box's index, so every unit has a box, most of them nowhere.
    x = np.full(len(units), np.nan)
    x[best] = LEFT + pitch * (np.arange(len(best)) + 0.5) - 3
    names = [f"unit {unit}:  r = {correlations[unit]:+.2f}".replace("-", "−") for unit in best]
    here = on_screen.ranking if ranked.steps != on_screen.steps else None
    notes = [
        f"r is the correlation over {ranked.steps:,} tokens. Unit {unit} has r = {style.number(r)}"
        + (
            f" there, and {style.number(here.correlations[unit])} on the text below."
            if here
            else "."
        )
        for unit, r in enumerate(correlations)
    ]
    marks = [
        Text(LEFT, 12, title, anchor="start", bold=True),
        Boxes(
            x,
            37,
            pitch - 6,
            24,
            color=MUTED,
            opacity=0.15,
            radius=4,
            picks="unit",
            name="best units",
        ),
        Boxes(By(x, "unit"), 37, pitch - 6, 24, opacity=0, outline=INK, radius=4),
        Text(x[best], 37, names, name="ranking"),
        Text(LEFT, 61, By(notes, "unit"), size=11, anchor="start", opacity=0.75, name="ranked on"),
    ]
    return Panel(0, 0, kit.WIDTH, 78, marks)
