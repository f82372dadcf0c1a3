"""Tensors as blocks of numbers: the inputs above, the result below, one element lit in both."""

from typing import Any, NamedTuple

import numpy as np

from rnn_teach.inspection.experiments.elements import Followed, Named
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Line, Mark, Panel, Text, style
from rnn_widgets.kit.style import INK, MUTED

LEFT, HEAD, CELL_WIDTH, CELL_HEIGHT, BETWEEN = 44, 58, 44, 22, 0.8
MAX_THREADS = 12


class Grid(NamedTuple):
    """Where each element of a tensor lies, in its own order, and the labels round them."""

    x: np.ndarray
    y: np.ndarray
    width: float
    labels: list[Mark]
    bottom: float


def draw(expression: str, followed: Followed) -> kit.Scene:
    inputs, result = followed.inputs, followed.result
    grids, top = [], 0.0
    for name, tensor in inputs.items():
        grids.append(_grid(name, tensor, top))
        top = grids[-1].bottom + 14
    below = _grid(expression, result, top)

    made_from = followed.made_from.reshape(result.values.size, -1)
    names = [
        f"{name}{_index(at)}" for name, t in inputs.items() for at in np.ndindex(t.values.shape)
    ]
    targets = [f"result{_index(at)}" for at in np.ndindex(result.values.shape)]
    x, y = (np.concatenate([grid[i] for grid in grids]) for i in (0, 1))
    widths = np.concatenate([np.full(len(grid.x), grid.width) for grid in grids])

    # Each slice along the first tensor's first axis has a colour, which its elements take along.
    first = next(iter(inputs.values())).values
    slices = np.arange(first.size) // (first.size // len(np.atleast_1d(first)))
    colors = np.full(len(names), MUTED)
    colors[: first.size] = np.take(style.SERIES, slices, mode="wrap")
    inherited = [set(colors[: first.size][row[: first.size]]) for row in made_from]
    result_colors = [own.pop() if len(own) == 1 else MUTED for own in inherited]

    reached = made_from.T
    ends = np.argsort(~reached, axis=1, kind="stable")[:, :MAX_THREADS]
    end_x = np.where(np.take_along_axis(reached, ends, 1), below.x[ends], np.nan)
    threads = (
        By(np.stack(np.broadcast_arrays(start[:, None], end), -1), "element")
        for start, end in ((x, end_x), (y + CELL_HEIGHT / 2, below.y[ends] - CELL_HEIGHT / 2))
    )
    origins = [
        f"{target} comes from {_listed(names, row)}"
        for target, row in zip(targets, made_from, strict=True)
    ]
    fates = [
        f"{name} goes to {_listed(targets, row)}" if row.any() else f"{name} is left out"
        for name, row in zip(names, reached, strict=True)
    ]
    picked = By(x, "element"), By(y, "element"), By(widths, "element")
    lit = By(np.where(reached, below.x, np.nan), "element"), below.y, below.width
    marks: list[Mark] = [
        Boxes(
            x,
            y,
            widths - 2,
            CELL_HEIGHT - 2,
            color=colors,
            opacity=np.where(reached.any(1), 0.3, 0.06),
            radius=3,
            picks="element",
            hover=names,
            name="elements",
        ),
        Boxes(
            below.x,
            below.y,
            below.width - 2,
            CELL_HEIGHT - 2,
            color=result_colors,
            opacity=0.3,
            radius=3,
            hover=origins,
            name="results",
        ),
        Line(
            *threads,
            width=1.2,
            opacity=By(np.where(reached.sum(1) > 2, 0.2, 0.5), "element"),
            arrow=True,
        ),
        Boxes(*picked, CELL_HEIGHT, opacity=0.1, outline=INK, radius=4),
        Boxes(*lit, CELL_HEIGHT, opacity=0.1, outline=INK, radius=4, name="reached"),
        *(label for grid in (*grids, below) for label in grid.labels),
        Text(2, below.bottom + 16, By(fates, "element"), anchor="start", bold=True, name="fate"),
        Text(2, below.bottom + 36, _warning(result), style.ALARM, anchor="start", name="warning"),
    ]
    height = below.bottom + 48
    start = int(np.argmax(reached.any(1) & (np.arange(len(names)) >= first.size // 3)))
    cursor = kit.Cursor(
        "element", len(names), start=start, names=names, play=3, keys="horizontal", on_hover=True
    )
    caption = "Point at an element to see where it goes. Elements keep their colour as they move."
    return kit.Scene(height, [Panel(0, 0, kit.WIDTH, height, marks)], caption, [cursor], followed)


def _index(at: tuple[int, ...]) -> str:
    return str(list(at)) if at else ""


def _listed(names: list[str], chosen: np.ndarray) -> str:
    found = [names[i] for i in np.flatnonzero(chosen)]
    return ", ".join(found[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")


def _warning(result: Named) -> str:
    """The two mistakes that NumPy allows without a word."""
    if paired := [name for name in result.axes if " with " in name]:
        return f"Broadcasting has lined up {paired[0]}. Only their sizes agree."
    groups = [name.split("×") for name in result.axes if name]
    for group in groups:
        if len(group) > 1 and any(
            set(group) & set(other) for other in groups if other is not group
        ):
            return f"This mixes {' and '.join(group)} up. To swap two axes, use swapaxes."
    return ""


def _axis_label(axes: tuple[str, ...], axis: int) -> str:
    is_split = sum(axes[axis] in other.split("×") for other in axes) > 1
    return ("part of " * is_split + axes[axis]) if axes[axis] else f"axis {axis}"


def _grid(title: str, tensor: Named, top: float) -> Grid:
    """The last axis runs across, and the one before it down. Earlier ones make blocks."""
    values, rank = tensor.values, tensor.values.ndim
    shape = (1,) * (4 - rank) + values.shape
    names = [""] * (4 - rank) + [_axis_label(tensor.axes, axis) for axis in range(rank)]
    _, blocks, rows, columns = shape

    room = kit.WIDTH - LEFT - 2
    width = float(np.clip(room / (blocks * (columns + BETWEEN) - BETWEEN), 26, CELL_WIDTH))
    per_line = min(columns, int(room / width))  # a row that is too long wraps, and so do blocks
    wraps = -(-columns // per_line)
    per_band = min(blocks, max(1, int((room / width + BETWEEN + 1e-6) / (per_line + BETWEEN))))
    bands = -(-blocks // per_band)
    band_height = rows * wraps * CELL_HEIGHT + 14 + 18 * (rank > 2)

    stack, block, row, column = np.indices(shape).reshape(4, -1)
    x = LEFT + width * (block % per_band * (per_line + BETWEEN) + column % per_line + 0.5)
    y = top + HEAD - 18 * (rank < 3) + band_height * (stack * bands + block // per_band)
    y = y + CELL_HEIGHT * (row * wraps + column // per_line + 0.5)

    sizes = ", ".join(
        f"{name}: {size}" for name, size in list(zip(names, shape, strict=True))[4 - rank :]
    )
    digits = [style.number(float(value)) for value in values.flat]
    size = min(12, (width - 4) / 0.6 / max(map(len, digits)))
    labels: list[Mark] = [
        Text(2, top + 10, title[:50], anchor="start", bold=True, mono=True, size=13),
        Text(
            16 + 7.8 * len(title[:50]),
            top + 10,
            f"({sizes})",
            anchor="start",
            name=f"shape of {title}",
        ),
        Text(x, y, digits, size=size, name=title),
    ]

    def ticks(
        where: np.ndarray,
        across: np.ndarray,
        down: np.ndarray,
        text: np.ndarray,
        anchor: Any = "middle",
    ) -> None:
        labels.append(
            Text(across[where], down[where], text[where], size=10, opacity=0.75, anchor=anchor)
        )

    if rank > 0:
        ticks((row == 0) & (column < per_line), x, y - 17, column)
    if rank > 1:
        ticks((column == 0) & (block % per_band == 0), x - width / 2 - 4, y, row, "end")
        labels.append(
            Text(12, y[0] + (rows * wraps - 1) * CELL_HEIGHT / 2, names[2], upright=True, size=11)
        )
    if rank > 2:
        headings = np.array(
            [
                f"{names[0]} = {s}, " * (rank > 3) + f"{names[1]} = {b}"
                for s, b in zip(stack, block, strict=True)
            ]
        )
        ticks((row == 0) & (column == 0), x - width / 2 + 1, y - 31, headings, "start")
    bottom = y.max() + CELL_HEIGHT / 2 + 16 * (rank > 0)
    if rank > 0:
        labels.append(Text(LEFT + 1, bottom - 7, f"{names[3]} →", size=11, anchor="start"))
    return Grid(x, y, width, labels, bottom)
