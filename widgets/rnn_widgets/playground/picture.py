"""The playground's picture: learning curves, the table of runs, and one run's answers."""

from collections.abc import Sequence

import numpy as np

from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Cursor, Line, Mark, Panel, Text, style
from rnn_widgets.playground import answers, curves
from rnn_widgets.playground.session import Entry

ROW = 19
# Where each column is anchored, and by which end.
COLUMNS = {
    "run": (34, "start"),
    "units": (296, "end"),
    "rate": (374, "end"),
    "clip at": (420, "end"),
    "seed": (456, "end"),
    "steps": (502, "end"),
    "loss": (570, "end"),
    "right": (618, "end"),
    "status": (636, "start"),
}
ROOM = {"run": 232, "rate": 72}


def draw(rows: Sequence[Entry], steps: int) -> kit.Scene:
    task = rows[0].run.task
    table = _table(rows, top=curves.BOTTOM + 42)
    panels = answers.panels(rows, top=table.top + table.height + 32)
    cursors = [
        Cursor(
            "run", len(rows), names=[_name(row) for row in rows], control="menu", keys="vertical"
        ),
        Cursor("example", answers.EXAMPLES, control="menu"),
        Cursor(
            "time",
            answers.length(rows),
            label="time step",
            start=answers.first_shown(rows),
            keys="horizontal",
        ),
    ]
    return kit.Scene(
        panels[-1].top + panels[-1].height,
        [*curves.panels(rows, steps), table, *panels],
        f"{task.question} Can a run beat the baseline?",
        cursors,
        numbers=[row.run for row in rows],
    )


def _name(row: Entry) -> str:
    return f"{row.number or 'new'} · {row.settings.cell}"


def _table(rows: Sequence[Entry], top: float) -> Panel:
    task, baseline = rows[0].run.task, rows[0].run.baseline
    cells = [
        {"run": f"baseline: {task.baseline_name}", **_scored(*baseline)},
        *map(_cells, rows),
    ]
    down = 8 + ROW * np.arange(1, len(cells) + 1)
    colors = [curves.color(row) for row in rows]
    marks: list[Mark] = [
        Boxes(360, By(down[1:], "run"), 716, ROW - 1, color=style.MUTED, opacity=0.18, radius=3),
        Line([8, 28], [down[0]], dashed=True),
        Line([8, 28], down[1:, None], colors, width=3),
    ]
    for heading, (across, anchor) in COLUMNS.items():
        column = [row.get(heading, "") for row in cells]
        title = "" if heading == "status" else heading
        marks += [
            Text(across, 8, title, anchor=anchor, size=11, opacity=0.7),  # type: ignore[arg-type]
            Text(across, down, column, anchor=anchor, room=ROOM.get(heading), name=heading),  # type: ignore[arg-type]
        ]
    marks.append(Boxes(360, down[1:], 716, ROW, opacity=0, picks="run", name="rows"))
    return Panel(0, top, kit.WIDTH, down[-1] + ROW / 2, marks, name="table")


def _cells(row: Entry) -> dict[str, str]:
    settings, scores = row.settings, row.run.scores
    rates = [settings.learning_rate, *row.later_rates.values()][-2:]
    return {
        "run": _name(row),
        "units": str(settings.units or "own"),
        "rate": "→".join(f"{rate:g}" for rate in rates),
        "clip at": f"{settings.clip_norm:g}" if settings.clip_norm else "never",
        "seed": str(settings.seed),
        "steps": str(row.run.steps),
        **_scored(*scores[max(scores)]),
        "status": row.status,
    }


def _scored(loss: float, accuracy: float) -> dict[str, str]:
    # Rounded down, so that 100% means no mistakes.
    right = "none" if np.isnan(accuracy) else f"{int(100 * accuracy + 1e-9)}%"
    return {"loss": style.number(loss), "right": right}
