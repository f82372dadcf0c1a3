"""One prediction explained: on the left what it depended on, on the right what was guessed."""

import numpy as np

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Line, Mark, Panel, Points, Text, style
from rnn_widgets.kit.style import ALARM, GRADIENT, INK, MUTED
from rnn_widgets.microscope.reading import REACH, Dependence, Reading
from rnn_widgets.microscope.typesetting import Page

HEIGHT, GUESSES = 186, 5
LEFT, WIDTH, BARS = 44, 475, 84  # of the dependence chart
GUESSES_LEFT, GUESSES_WIDTH = 545, 168


def shares(dependence: Dependence) -> np.ndarray:
    """Each size as a share of its prediction's largest. What overflowed stays infinite or NaN."""
    sizes = dependence.sizes
    largest = sizes.max(axis=1, keepdims=True, initial=0, where=np.isfinite(sizes))
    return sizes / np.where(largest > 0, largest, 1)


def furthest_reaching(reading: Reading, page: Page, dependence: Dependence) -> int:
    """A confident prediction that leans on old tokens, which makes the best first example."""
    chances = np.asarray(rt.softmax(reading.logits[page.steps]))
    is_blank = np.array([name == style.visible(" ") for name in reading.output_names])
    confidence = np.where(is_blank, 0, chances).max(axis=1)
    reach = np.nan_to_num(shares(dependence), posinf=0) @ np.arange(REACH, 0, -1)
    return int(np.argmax(np.nan_to_num(confidence) * reach))


def panels(reading: Reading, page: Page, dependence: Dependence, top: float) -> list[Panel]:
    chances = np.asarray(rt.softmax(reading.logits[page.steps]))
    best = np.argsort(-chances, axis=1, kind="stable")[:, :GUESSES]
    names = np.array([style.shortened(name, 22) for name in reading.output_names])[best]
    titles = [f"What the top guess, “{name}”, depended on" for name in names[:, 0]]
    frame = [
        Line([6, kit.WIDTH - 6], [0, 0], MUTED, width=1, opacity=0.4),
        Text(6, 18, By(titles, "time"), anchor="start", bold=True),
        Text(
            GUESSES_LEFT,
            18,
            "Expects next" if reading.is_language_model else "Top guesses",
            anchor="start",
            bold=True,
        ),
    ]
    guesses = _guesses(names, np.take_along_axis(chances, best, axis=1))
    if reading.is_language_model:
        guesses += _outcomes(reading, page, best)
    return [
        Panel(0, top, kit.WIDTH, HEIGHT, frame),
        Panel(LEFT, top + 38, WIDTH, BARS, _bars(reading, page, dependence), name="dependence"),
        Panel(GUESSES_LEFT, top + 32, GUESSES_WIDTH, HEIGHT - 32, guesses, name="guesses"),
    ]


def _bars(reading: Reading, page: Page, dependence: Dependence) -> list[Mark]:
    steps, sizes = dependence
    exists = (steps >= 0) & (steps < len(reading.ids))
    names = np.array([*(style.shortened(style.visible(token), 11) for token in reading.tokens), ""])
    tokens = names[np.where(exists, steps, -1)]
    pitch = WIDTH / REACH
    x = pitch * (np.arange(REACH) + 0.5)
    is_broken = ~np.isfinite(sizes)
    heights = BARS * np.where(is_broken, 1, shares(dependence))
    are_words = bool(reading.separator)
    now = np.arange(len(reading.ids))[page.steps] - steps[:, 0]
    where = (
        "tokens read so far, the newest on the right"
        if reading.can_step
        else "tokens around the picked one"
    )
    if not reading.has_gradient:
        where = "Not known: this cell reads token ids, which have no gradient."
    size = 10 if are_words else 13

    def marked(where: np.ndarray) -> By:
        return By(np.where(where & exists, x, np.nan), "time")

    marks: list[Mark] = [
        Line([0, 0, WIDTH], [0, BARS, BARS], MUTED, width=1, opacity=0.6),
        Text(-4, [0, BARS], ["max", "0"], size=10, anchor="end", opacity=0.75),
        Text(-34, BARS / 2, "gradient size", size=11, opacity=0.85, upright=True),
        Boxes(x, By(BARS - heights / 2, "time"), pitch - 2, By(heights, "time"), color=GRADIENT),
        Points(
            marked((sizes == 0) & reading.has_gradient),
            BARS - 4,
            color=GRADIENT,
            shape="down",
            size=2.5,
            name="underflow",
        ),
        Points(marked(is_broken), -4, color=ALARM, shape="up", name="overflow"),
        Text(
            x,
            BARS + (4 if are_words else 12),
            By(tokens, "time"),
            size=size,
            anchor="end" if are_words else "middle",
            mono=not are_words,
            upright=are_words,
            room=44 if are_words else pitch,
            name="context",
        ),
        Text(WIDTH / 2, BARS + (54 if are_words else 36), where, size=11, opacity=0.85),
        Boxes(
            marked(exists),
            BARS / 2 + 10,
            pitch,
            BARS + 20,
            opacity=0,
            values=By(sizes, "time"),
            scale=style.gate_scale(GRADIENT),
            name="gradient size",
        ),
    ]
    if not are_words:
        marks.append(
            Boxes(By(x[now], "time"), BARS + 12, pitch + 1, 19, opacity=0, outline=INK, radius=2)
        )
    return marks


def _guesses(names: np.ndarray, chances: np.ndarray) -> list[Mark]:
    y, widths = 11 + 22 * np.arange(names.shape[1]), GUESSES_WIDTH * chances
    return [
        Boxes(GUESSES_WIDTH / 2, y, GUESSES_WIDTH, 18, color=MUTED, opacity=0.1, radius=2),
        Boxes(
            By(widths / 2, "time"),
            y,
            By(widths, "time"),
            18,
            color=style.SERIES[0],
            opacity=0.45,
            radius=2,
        ),
        Text(5, y, By(names, "time"), size=13, anchor="start", mono=True, room=115, name="guesses"),
        Text(
            GUESSES_WIDTH - 4,
            y,
            By(np.char.mod("%.1f%%", 100 * chances), "time"),
            anchor="end",
            size=11,
            name="chances",
        ),
    ]


def _outcomes(reading: Reading, page: Page, best: np.ndarray) -> list[Mark]:
    """The token that really came next, ticked if it is among the guesses."""
    following = np.r_[reading.ids[1:], -1][page.steps]
    lines = [
        f"next came “{style.shortened(style.visible(token), 16)}”: {bits:.1f} bits"
        for token, bits in zip(reading.tokens[1:], reading.surprise[1:], strict=True)
    ]
    is_right = best == following[:, None]
    y = np.where(is_right.any(axis=1), 11 + 22 * is_right.argmax(axis=1), np.nan)
    return [
        Text(-9, By(y, "time"), "✓"),
        Text(
            0,
            126,
            By([*lines, "the text ends here"][page.steps], "time"),
            anchor="start",
            room=GUESSES_WIDTH,
            name="outcome",
        ),
    ]
