"""Loss, accuracy and gradient norm against training step, for every run."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rnn_widgets import kit
from rnn_widgets.kit import Axis, By, Line, Mark, Panel, Points, Text, style
from rnn_widgets.playground.session import Entry

TOP, BOTTOM, SMALL = 26, 226, 84
MOST_POINTS = 250


def color(row: Entry) -> str:
    return style.SERIES[row.number - 1] if row.number else style.MUTED


def panels(rows: Sequence[Entry], steps: int) -> list[Panel]:
    task, baseline = rows[0].run.task, rows[0].run.baseline
    last = max(row.goal for row in rows) or steps
    x, ends = Axis(0, max(last, 10), "training step"), [0, max(last, 10)]
    scores = [
        np.array([(step, *score) for step, score in row.run.scores.items()]).T for row in rows
    ]
    norms = [_peaks(row.run.gradient_norms) for row in rows]
    loss = _log_axis([[baseline.loss], *(s[1] for s in scores)], task.loss_name)
    limits = [[row.settings.clip_norm or 1] for row in rows]
    norm = _log_axis([*limits, *(peaks for _, peaks in norms)], "norm", most_ticks=4)

    above = baseline.loss * (loss.high / loss.low) ** 0.04
    losses: list[Mark] = [
        Line(ends, [baseline.loss] * 2, dashed=True, width=1.2),
        Text(0.99 * x.high, above, "baseline", anchor="end", size=11),
    ]
    rights: list[Mark] = [Line(ends, [baseline.accuracy] * 2, dashed=True, width=1.2)]
    sizes: list[Mark] = []
    for index, (row, (at, held_out, right), (when, peaks)) in enumerate(
        zip(rows, scores, norms, strict=True)
    ):
        name, pen = f"run {row.number or 'new'}", color(row)
        is_picked = np.arange(len(rows)) == index
        tip = at[-1], np.nan_to_num(held_out[-1], nan=np.inf).clip(loss.low, loss.high)
        losses += kit.log_curve(at, held_out, loss, pen, name)
        losses += [
            Points(*tip, color=pen),
            Text(*tip, f"  {row.number or ''}", pen, anchor="start", bold=True),
        ]
        rights += [
            Line(at, right, pen, width=2, name=name),
            Points(at[-1], right[-1], color=pen, size=2.5),
        ]
        for step, rate in row.later_rates.items():
            here = step, np.interp(step, at, np.nan_to_num(held_out)).clip(loss.low, loss.high)
            words = f"{name}: rate {rate:g} from step {step}"
            losses.append(Points(*here, color=pen, shape="ring", size=5, hover=words))
        if len(when):
            strength = By(np.where(is_picked, 1, 0.3), "run")
            true, drawn, *pins = kit.log_curve(when, peaks, norm, pen, name)
            sizes += [true, replace(drawn, width=1.2, opacity=strength), *pins]  # type: ignore[call-arg]
            sizes.append(Points(when[-1], peaks[-1], color=pen, size=2))
    clip = By([[row.settings.clip_norm or np.nan] * 2 for row in rows], "run")
    sizes.append(Line(ends, clip, dashed=True, width=1))
    clipped = By([_clipped(row) for row in rows], "run")

    share = Axis(-0.06, 1.06, "right", ticks={0: "0", 0.5: "50%", 1: "100%"}, grid=True)
    title = task.accuracy_name[0].upper() + task.accuracy_name[1:]
    return [
        Panel(
            62,
            TOP,
            330,
            BOTTOM - TOP,
            losses,
            x=x,
            y=loss,
            title=f"Loss on {rows[0].run.held_out.inputs.shape[1]} held-out sequences",
            name="losses",
        ),
        Panel(470, TOP, 236, SMALL, rights, x=x.hidden(), y=share, title=title, name="accuracy"),
        Panel(470, BOTTOM - SMALL, 236, SMALL, sizes, x=x, y=norm, title="Gradient", name="norms"),
        Panel(
            706,
            BOTTOM - SMALL - 11,
            1,
            1,
            [Text(0, 0, clipped, anchor="end", size=11, name="clipped")],
        ),
    ]


def _clipped(row: Entry) -> str:
    norms, limit = np.array(row.run.gradient_norms), row.settings.clip_norm
    if limit is None:
        return "no clipping"
    return f"{np.sum(norms > limit)} clipped at the dashes"


def _peaks(values: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """A few hundred (step, value) pairs: the largest of each stretch, so that no spike is lost."""
    every = np.array(values)
    stretch = math.ceil(len(every) / MOST_POINTS) or 1
    blocks = np.pad(every, (0, -len(every) % stretch)).reshape(-1, stretch)
    steps = stretch * np.arange(len(blocks)) + blocks.argmax(axis=1)
    return steps + 1, every[steps]


def _log_axis(series: Sequence[ArrayLike], label: str, most_ticks: int = 8) -> Axis:
    """Its ends are round numbers, so it holds still from one frame to the next."""
    values = np.concatenate(series)
    values = values[np.isfinite(values) & (values > 0)].clip(1e-7, 1e7)
    low, high = values.min(initial=1) / 1.3, values.max(initial=0.1) * 1.15
    marks = np.outer(10.0 ** np.arange(-8, 9), [1, 2, 5]).ravel()
    marks = marks[np.searchsorted(marks, low) - 1 : np.searchsorted(marks, high) + 1]
    if len(marks) <= most_ticks:
        ticks = {mark: f"{mark:g}" for mark in marks}
        return Axis(marks[0], marks[-1], label, log=True, ticks=ticks, grid=True)
    return Axis(marks[0], marks[-1], label, log=True, grid=True)
