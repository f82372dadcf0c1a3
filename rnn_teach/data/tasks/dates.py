"""A small translation task: a date as people write it goes in, and year-month-day comes out."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rnn_teach.backend import Tensor, xp
from rnn_teach.data.batching import Batches, pad
from rnn_teach.data.vocabulary import Vocabulary
from rnn_teach.tensor import log_softmax, to_host
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed
from rnn_teach.training.means import masked_mean

Model = Callable[..., Tensor]

END = "$"
DAYS = np.arange(datetime.date(1900, 1, 1).toordinal(), datetime.date(2100, 1, 1).toordinal())
HELD_OUT_DAYS, TRAINING_DAYS = DAYS[DAYS % 10 == 0], DAYS[DAYS % 10 != 0]
# Spelled out here, since the calendar module's names follow the computer's language.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
# Each format and its share. The last two make 03/04/1987 truly ambiguous.
FORMATS = {
    "{day} {name} {year}": 0.16,
    "{day} {name:.3} {year}": 0.16,
    "{name} {day}, {year}": 0.16,
    "{name:.3} {day}{suffix} {year}": 0.16,
    "{day}{suffix} of {name} {year}": 0.16,
    "{month:02}/{day:02}/{year}": 0.13,
    "{day:02}/{month:02}/{year}": 0.07,
}
SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
LONGEST = len("22nd of September 1999")
CHATTER = "abcdefghijklmnopqrstuvwxyz    "


class DateBatch(NamedTuple):
    sources: np.ndarray
    """(time, batch) ids. Every batch of a task is padded to the same length."""
    targets: np.ndarray
    """(11, batch) ids, such as those of "1987-03-14$"."""
    lengths: np.ndarray
    """(batch,): the sources' real steps."""


@dataclass(frozen=True)
class Dates:
    """From "14th of March 1987" and six other formats to "1987-03-14$", a character at a time.

    A model for it maps (sources, targets, lengths) to logits, as `rt.EncoderDecoder` does.
    `chatter` random letters and spaces follow each date, to put it further from the source's end.

    >>> task = Dates()
    >>> sources, targets, lengths = task.batch(1)
    >>> task.vocabulary.decode(sources[: lengths[0], 0]), task.vocabulary.decode(targets[:, 0])
    ('15 Feb 2070', '2070-02-15$')
    """

    chatter: int = 0
    vocabulary: ClassVar = Vocabulary(END + "0123456789,-/" + CHATTER + "".join(MONTHS))
    end: ClassVar = vocabulary.tokens.index(END)

    def __post_init__(self) -> None:
        check_sizes(smallest=0, chatter=self.chatter)

    def batch(self, batch_size: int = 32, seed: Seed = 0) -> DateBatch:
        return self._draw(TRAINING_DAYS, batch_size, np.random.default_rng(seed))

    def batches(self, steps: int, batch_size: int = 32, seed: Seed = 0) -> Batches:
        """A fresh batch for each of `steps` steps, for `rt.fit`."""
        check_sizes(steps=steps, batch_size=batch_size)
        seeds = np.random.default_rng(seed).integers(2**63, size=steps)

        def make() -> Iterator[DateBatch]:
            return (self.batch(batch_size, one) for one in seeds)

        return Batches(make, steps)

    def held_out(self, batch_size: int = 1000) -> DateBatch:
        """A fixed batch from every tenth day. Training never shows those days, in any format."""
        return self._draw(HELD_OUT_DAYS, batch_size, np.random.default_rng(0))

    def loss(self, model: Model, sources: Any, targets: Any, lengths: Any) -> Tensor:
        """The mean cross-entropy of a target character, given the true ones before it."""
        log_probabilities = log_softmax(model(sources, targets, lengths))
        return masked_mean(-xp.take_along_axis(log_probabilities, targets[..., None], axis=2))

    def accuracy(self, model: Model, sources: Any, targets: Any, lengths: Any) -> float:
        """The share of dates that greedy decoding gets wholly right.

        Until its first mistake a greedy decoder reads the true targets, so one pass is enough.
        """
        guesses = to_host(model(sources, targets, lengths)).argmax(axis=2)
        return float((guesses == targets).all(axis=0).mean())

    def _draw(self, days: np.ndarray, size: int, generator: np.random.Generator) -> DateBatch:
        check_sizes(batch_size=size)
        dates = [datetime.date.fromordinal(day) for day in generator.choice(days, size)]
        formats = generator.choice(list(FORMATS), size, p=list(FORMATS.values()))
        chatter = generator.choice(list(CHATTER), (size, self.chatter))
        chatter[:, :1] = " "
        texts = [
            _written(date, form) + "".join(rest)
            for date, form, rest in zip(dates, formats, chatter.tolist(), strict=True)
        ]
        sources, lengths = pad(list(map(self.vocabulary.encode, texts)), LONGEST + self.chatter)
        targets = self.vocabulary.encode("".join(date.isoformat() + END for date in dates))
        return DateBatch(sources, targets.reshape(size, -1).T, lengths)


def _written(date: datetime.date, form: str) -> str:
    name, suffix = MONTHS[date.month - 1], SUFFIXES.get(date.day, "th")
    return form.format(day=date.day, suffix=suffix, month=date.month, name=name, year=date.year)
