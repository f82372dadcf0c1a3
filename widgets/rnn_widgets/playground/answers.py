"""What the picked run says at each step of one held-out sequence, beside what it should say."""

from collections.abc import Sequence

import numpy as np

from rnn_teach.data import SymbolTask, Task, TaskBatch
from rnn_widgets import kit
from rnn_widgets.kit import Axis, Boxes, By, Heat, Line, Mark, Panel, Points, Text, style
from rnn_widgets.kit.style import ALARM, INK, MUTED, number
from rnn_widgets.playground import curves
from rnn_widgets.playground.session import Entry

EXAMPLES = 6
LEFT, WIDTH, ROW = 92, 614, 15
MOST_LINES = 4  # outputs of a number task
PAGE = 100  # time steps in view
PROBABILITY = style.gate_scale(style.POSITIVE)


def length(rows: Sequence[Entry]) -> int:
    return len(rows[0].run.held_out.inputs)


def first_shown(rows: Sequence[Entry]) -> int:
    """The last step of the first example that counts towards the accuracy."""
    run = rows[0].run
    return int(np.flatnonzero(run.task.marks(run.outputs, run.held_out)[0][:, 0]).max(initial=0))


def panels(rows: Sequence[Entry], top: float) -> list[Panel]:
    answers = _Answers(rows, top)
    if isinstance(answers.task, SymbolTask):
        answers.symbols()
    else:
        answers.numbers()
    answers.verdicts()
    return answers.panels


class _Answers:
    """Arrays here are (run, example, time, ...), or (example, time, ...) if all runs share them."""

    def __init__(self, rows: Sequence[Entry], top: float) -> None:
        self.task: Task = rows[0].run.task
        batch = TaskBatch(*(part[:, :EXAMPLES] for part in rows[0].run.held_out))
        outputs = [row.run.outputs[:, :EXAMPLES] for row in rows]
        with np.errstate(all="ignore"):
            self.said = np.stack([self.task.predictions(y) for y in outputs]).swapaxes(1, 2)
        marks = [self.task.marks(y, batch) for y in outputs]
        self.asked, self.right = marks[0][0].T, np.stack([right.T for _, right in marks])
        self.is_number = np.isfinite(np.stack(outputs)).all(axis=-1).swapaxes(1, 2)
        self.right &= self.is_number
        self.inputs, self.targets, weights = (part.swapaxes(0, 1) for part in batch)
        self.is_scored = weights > 0
        self.color = By([curves.color(row) for row in rows], "run")
        self.steps = np.arange(length(rows))
        self.time = kit.index_axis(len(self.steps), "time step", cursor="time", page=PAGE)
        self.letter = min(12, 1.5 * WIDTH / min(len(self.steps), PAGE))
        self.top, self.panels = top, list[Panel]()
        title = Text(2, 0, "The picked run, on one held-out sequence", anchor="start", bold=True)
        self.panels.append(Panel(0, top - 13, kit.WIDTH, 1, [title]))

    def add(self, name: str, height: float, marks: Sequence[Mark], y: Axis | None = None) -> None:
        x = self.time if name == "verdicts" else self.time.hidden()
        self.panels.append(Panel(LEFT, self.top, WIDTH, height, marks, x=x, y=y, name=name))
        self.top += height + 4

    def label(self, words: str, height: float) -> None:
        text = Text(2, height / 2, words, anchor="start", opacity=0.85, room=LEFT - 6)
        self.panels.append(Panel(0, self.top, LEFT, height, [text]))

    def key(self, words: str, scale: style.Scale) -> None:
        self.panels.append(kit.color_bar(LEFT + WIDTH - 66, self.top - 17, 56, 8, scale))
        text = Text(LEFT + WIDTH - 88, 0, words, anchor="end", size=11, opacity=0.85)
        self.panels.append(Panel(0, self.top - 13, kit.WIDTH, 1, [text]))

    def symbols(self) -> None:
        names = np.array(self.task.output_names)
        self.key("□ the right answer      probability", PROBABILITY)
        read = By([self.task.labels(sequence) for sequence in self.inputs], "example")
        self.label("reads", ROW)
        self.add(
            "inputs",
            ROW,
            [Text(self.steps, ROW / 2, read, size=self.letter, mono=True, name="reads")],
        )

        shown = np.where(self.is_scored[..., None], self.said, 0)
        wanted = By(np.where(self.is_scored, self.targets, np.nan), "example")
        marks = [
            Heat(By(shown, "run", "example"), PROBABILITY, name="probability"),
            Boxes(self.steps, wanted, 0.9, 0.9, opacity=0, outline=INK),
            *self.unscored((len(names) - 1) / 2, len(names)),
        ]
        self.label("says", ROW * len(names))
        self.add(
            "answers",
            ROW * len(names),
            marks,
            kit.index_axis(len(names), names=list(names), down=True),
        )
        chances = np.char.mod(" (%.0f%%)", 100 * self.said.max(axis=-1))
        guesses = np.char.add(names[self.said.argmax(axis=-1)], chances)
        self.says = np.where(self.is_number, guesses, "NaN")
        self.should = names[self.targets]

    def numbers(self) -> None:
        task = self.task
        scale = style.signed_scale(self.inputs)
        self.key("line: what it says      ○ the right answer      input", scale)
        heat = Heat(By(self.inputs, "example"), scale, name="input")
        height = ROW * min(task.input_size, 8)
        self.label("reads", height)
        self.add(
            "inputs",
            height,
            [heat],
            kit.index_axis(task.input_size, names=task.input_names, down=True),
        )

        low, high = np.floor(self.targets.min()), np.ceil(self.targets.max())
        margin, channels = 0.35 * (high - low) or 1, min(task.output_size, MOST_LINES)
        y = Axis(low - margin, high + margin, ticks={v: number(v) for v in (low, high)}, grid=True)
        height = 44 if channels > 1 else 84
        for channel, name in enumerate(task.output_names[:channels]):
            said = self.said[..., channel]
            wanted = By(np.where(self.is_scored, self.targets[..., channel], np.nan), "example")
            marks = [
                *self.unscored((low + high) / 2, y.high - y.low),
                Line(self.steps, By(said, "run", "example"), opacity=0, name=name),
                Line(
                    self.steps, By(said.clip(y.low, y.high), "run", "example"), self.color, width=2
                ),
                Points(self.steps, wanted, shape="ring", size=self.letter / 4, opacity=0.7),
            ]
            self.label(f"says {name}" if len(name) < 7 else name, height)
            self.add(name, height, marks, y)
        self.says, self.should = (_listed(v[..., :channels]) for v in (self.said, self.targets))

    def unscored(self, middle: float, height: float) -> list[Mark]:
        """A grey band over each example's steps where nothing is asked."""
        skipped = ~self.is_scored
        count = skipped.sum(axis=1)
        centre = (skipped * self.steps).sum(axis=1) / np.maximum(count, 1)
        is_one_stretch = np.abs(np.diff(skipped.astype(int), axis=1)).sum(axis=1) <= 1
        words = np.where(
            is_one_stretch & (WIDTH * count / len(self.steps) > 110), "nothing is asked here", ""
        )
        where = By(np.where(skipped, self.steps, np.nan), "example")
        return [
            Boxes(where, middle, 1, height, color=MUTED, opacity=0.12),
            Text(
                By(centre, "example"),
                middle + 0.35 * height,
                By(words, "example"),
                size=11,
                opacity=0.6,
            ),
        ]

    def verdicts(self) -> None:
        where = [
            By(np.where(self.asked & side, self.steps, np.nan), "run", "example")
            for side in (self.right, ~self.right)
        ]
        self.label("right?", ROW)
        marks = [
            Text(where[0], ROW / 2, "✓", size=self.letter, name="right steps"),
            Text(where[1], ROW / 2, "✗", ALARM, size=self.letter, bold=True, name="wrong steps"),
        ]
        self.add("verdicts", ROW, marks)
        should = np.char.add("; the answer is ", self.should)
        sentences = np.char.add(self.says, np.where(self.is_scored, should, "; nothing is asked"))
        now = By(sentences, "run", "example", "time")
        text = Text(LEFT, 8, now, template="At the cursor it says {}", anchor="start", name="now")
        self.panels.append(Panel(0, self.top + 32, kit.WIDTH, 18, [text]))


def _listed(values: np.ndarray) -> np.ndarray:
    """The numbers along the last axis, as one string."""
    texts = np.char.replace(np.char.mod("%.2f", values), "-", "−")
    return np.array(
        [", ".join(row) for row in texts.reshape(-1, values.shape[-1]).tolist()]
    ).reshape(values.shape[:-1])
