"""The source code round the line that is running, as read from its file or notebook cell."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rnn_teach.inspection.stepper.statements import Source
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Mark, Panel, Text
from rnn_widgets.kit.style import INK, MUTED
from rnn_widgets.stepper.story import LIT

LINES, LINE_HEIGHT, SIZE, TOP, LONGEST = 7, 15, 11, 24, 102


def draw(sources: Sequence[Source], top: float) -> Panel:
    titles, numbers, code, lit = zip(*map(_excerpt, sources), strict=True)
    is_comment = np.char.startswith(np.char.lstrip(code), "#")
    down, height = TOP + LINE_HEIGHT * (np.arange(LINES) + 0.5), TOP + LINES * LINE_HEIGHT + 4
    opacity = np.where(lit, 1, np.where(is_comment, 0.85, 0.6))
    marks: list[Mark] = [
        Boxes(360, height / 2, 716, height, color=MUTED, opacity=0.08, radius=4),
        Boxes(
            360, down, 716, LINE_HEIGHT, color=LIT, opacity=By(0.25 * np.array(lit), "operation")
        ),
        Text(8, 12, By(titles, "operation"), anchor="start", size=11, bold=True, name="file"),
        Text(30, down, By(numbers, "operation"), anchor="end", size=10, opacity=0.6),
    ]
    for name, chosen in (("running", np.array(lit)), ("around", ~np.array(lit))):
        marks.append(
            Text(
                By(np.where(chosen, 40, np.nan), "operation"),
                down,
                By(code, "operation"),
                By(np.where(is_comment, "#2a9d6f", INK), "operation"),
                anchor="start",
                size=SIZE,
                mono=True,
                opacity=By(opacity, "operation"),
                name=name,
            )
        )
    return Panel(0, top, kit.WIDTH, height + 2, marks, name="code")


def _excerpt(source: Source) -> tuple[str, list[str], list[str], list[bool]]:
    before = min(3, max(0, LINES - len(source.lines))) if source.lines else 0
    first = max(1, source.lines.start - before)
    lines = [line.rstrip() for line in source.text[first - 1 :][:LINES]]
    numbers = range(first, first + len(lines))
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    lines = [line if len(line) <= LONGEST else line[: LONGEST - 1] + "…" for line in lines]
    place = "your code" if source.is_users else "/".join(Path(source.file).parts[-2:])
    return (
        f"{place} › {re.sub(r'[.]<locals>[.]', ' › ', source.function)}",
        ([*map(str, numbers)] + [""] * LINES)[:LINES],
        (lines + [""] * LINES)[:LINES],
        [number in source.lines for number in range(first, first + LINES)],
    )
