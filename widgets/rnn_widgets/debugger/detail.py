"""The picked place three times over: yours, the true one, and their difference."""

from typing import Any

import numpy as np

from rnn_teach.inspection.checks.error_patterns import Place, pattern
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Line, Mark, Text, style
from rnn_widgets.kit.style import ALARM, INK, MUTED, NEGATIVE, POSITIVE
from rnn_widgets.tables import padded

GRID_WIDTH, GRID_HEIGHT, GRID_TOP, GRID_LEFTS = 216, 132, 88, (22, 262, 502)
MAX_ROWS, MAX_COLUMNS, CELL_HEIGHT = 12, 24, 26


def name_of(place: Place) -> str:
    return place.part.name + ("" if place.step is None else f" at step {place.step}")


def draw(shown: list[Place]) -> tuple[list[Mark], float]:
    """The marks, and the height that they take."""
    windows = list(map(_window, shown))
    foot = GRID_TOP + min(GRID_HEIGHT, CELL_HEIGHT * max(len(rows) for rows, _ in windows))

    def now(values: Any) -> By:
        return By(values, "place")

    colors = now([INK if place.matches else ALARM for place in shown])
    limits = [style.signed_scale(_numbers(place)).high for place in shown]
    depth = np.minimum([CELL_HEIGHT * len(rows) for rows, _ in windows], GRID_HEIGHT)
    middle, under = By(GRID_TOP + depth / 2, "place"), By(GRID_TOP + depth + 10, "place")
    marks: list[Mark] = [
        Line([0, kit.WIDTH], [0, 0], MUTED, width=1, opacity=0.4),
        Text(
            2, 14, now(list(map(name_of, shown))), anchor="start", bold=True, size=13, name="place"
        ),
        Text(2, 32, now(list(map(pattern, shown))), colors, anchor="start", name="pattern"),
        Text(2, 50, now(list(map(_worst, shown))), anchor="start", name="worst"),
        Boxes(
            70 + 8 * np.arange(11),
            foot + 31,
            8,
            8,
            values=np.linspace(-1, 1, 11),
            scale=style.signed_scale(),
            opacity=0.7,
        ),
        Text(62, foot + 31, now(limits), template="−{}", anchor="end", size=10),
        Text(158, foot + 31, now(limits), anchor="start", size=10),
        Text(
            716,
            foot + 31,
            "A red outline marks an element that differs.",
            anchor="end",
            size=11,
            opacity=0.75,
        ),
        Text([250, 490], GRID_TOP - 12, ["−", "="], size=16),
        Text(
            10,
            middle,
            now([_span("rows", rows) for rows, _ in windows]),
            upright=True,
            size=11,
            opacity=0.75,
        ),
    ]
    titles = {"yours": "actual", "true": "expected", "difference": "gaps"}
    for left, (title, field) in zip(GRID_LEFTS, titles.items(), strict=True):
        cells = [
            _cells(getattr(place, field), place.wrong if field == "gaps" else None, window, limit)
            for place, window, limit in zip(shown, windows, limits, strict=True)
        ]
        x, y, width, height, value, color, strength, outline, text = (
            padded(cells, i, fill)
            for i, fill in enumerate((np.nan, 0, 0, 0, 0, INK, 0, "none", ""))
        )
        at = now(left + x), now(GRID_TOP + y)
        marks += [
            Text(left, GRID_TOP - 12, title, anchor="start", bold=True),
            Boxes(
                *at,
                now(width),
                now(height),
                color=now(color),
                opacity=now(strength),
                outline=now(outline),
                hover=now(value),
            ),
            Text(
                now(np.where(text == "", np.nan, left + x)), at[1], now(text), size=10, name=title
            ),
            Text(
                left,
                under,
                now([_span("columns", columns) for _, columns in windows]),
                anchor="start",
                size=11,
                opacity=0.75,
            ),
        ]
    return marks, foot + 42


def _numbers(place: Place) -> np.ndarray:
    return np.append(place.expected, [] if place.actual is None else place.actual)


def _window(place: Place) -> tuple[range, range]:
    """All of a small array; of a large one, the block that holds the worst element."""
    shape = np.maximum(place.expected.shape, getattr(place.actual, "shape", 0))
    rows, columns = (
        range(size)[at // most * most :][:most]
        for size, at, most in zip(shape, place.worst, (MAX_ROWS, MAX_COLUMNS), strict=True)
    )
    return rows, columns


def _span(name: str, indices: range) -> str:
    return (
        f"{name} {indices[0]} to {indices[-1]}"
        if len(indices) > 1
        else f"{name[:-1]} {indices.start}"
    )


def _cells(
    values: np.ndarray | None, wrong: np.ndarray | None, window: tuple[range, range], limit: float
) -> list[tuple]:
    if values is None or not values.size:
        return []
    rows, columns = window
    width, height = min(54, GRID_WIDTH / len(columns)), min(CELL_HEIGHT, GRID_HEIGHT / len(rows))
    cells = []
    for (i, j), value in np.ndenumerate(
        values[rows.start : rows.stop, columns.start : columns.stop]
    ):
        is_wrong = wrong is not None and wrong[rows[i], columns[j]]
        color, strength = POSITIVE if value > 0 else NEGATIVE, 0.7 * min(1, abs(value) / limit)
        if not np.isfinite(value):
            color, strength = ALARM, 0.7
        text = "" if width < 30 else style.number(value) if width > 50 else _brief(value)
        place = width * (j + 0.5), height * (i + 0.5), width - 1.5, height - 1.5
        cells.append((*place, value, color, strength, ALARM if is_wrong else MUTED + "55", text))
    return cells


def _brief(value: float) -> str:
    return (
        (f"{value:.2f}" if 0.01 <= abs(value) < 10 else f"{value:.1g}")
        .replace("-", "−")
        .replace("e−0", "e−")
    )


def _worst(place: Place) -> str:
    if place.matches or place.actual is None or place.gaps is None:
        return ""
    row, column = place.worst
    yours, true = (style.number(values[row, column]) for values in (place.actual, place.expected))
    return f"Furthest apart at row {row}, column {column}: yours is {yours}, the true one {true}"
