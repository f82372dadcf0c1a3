"""Tasks that need something held for many steps: two numbers, a string, a count or a few bits."""

from __future__ import annotations

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from rnn_teach.data.tasks.task import NumberTask, SymbolTask, TaskBatch
from rnn_teach.tensor.checks import check_sizes


@dataclass(frozen=True)
class Adding(NumberTask):
    """Numbers from 0 to 1, with one marked in each half (after Hochreiter and Schmidhuber, 1997).

    The baseline's expected loss is the variance of the sum, 1/6.
    """

    length: int = 100

    name = "adding"
    question = "At the last step, give the sum of the two marked numbers."
    input_names = ("number", "marker")
    output_names = ("sum",)
    baseline_name = "always guesses 1"
    accuracy_name = "sums within 0.1"
    tolerance = 0.1

    def __post_init__(self) -> None:
        check_sizes(2, length=self.length)

    def draw(self, batch_size: int, generator: np.random.Generator) -> TaskBatch:
        numbers = generator.random((self.length, batch_size), np.float32)
        markers, targets, weights = np.zeros((3, *numbers.shape), np.float32)
        half = self.length // 2
        for start, end in (0, half), (half, self.length):
            markers[generator.integers(start, end, batch_size), np.arange(batch_size)] = 1
        targets[-1], weights[-1] = (numbers * markers).sum(axis=0), 1
        return TaskBatch(np.stack([numbers, markers], axis=2), targets[..., None], weights)

    def baseline(self, inputs: np.ndarray) -> np.ndarray:
        return np.ones_like(inputs[..., :1])

    def labels(self, inputs: np.ndarray) -> list[str]:
        return [f"{number:.2f}" if marker else "·" for number, marker in inputs]


@dataclass(frozen=True)
class Copy(SymbolTask):
    """`length` letters, `delay` blanks, then a ? for each letter: CAB.....???

    Only the answers are scored, so the baseline's loss is about log(letters).
    """

    length: int = 3
    delay: int = 10
    letters: int = 4

    name = "copy"
    question = "Read the letters, wait, and at the question marks repeat them in order."
    baseline_name = "guesses the letters"
    accuracy_name = "letters right"

    def __post_init__(self) -> None:
        check_sizes(length=self.length)
        check_sizes(0, delay=self.delay)
        check_sizes(2, letters=self.letters)
        if self.letters > len(ascii_uppercase):
            raise ValueError(f"letters must be at most 26, but got {self.letters}.")

    @property
    def input_names(self) -> tuple[str, ...]:
        return (*ascii_uppercase[: self.letters], ".", "?")

    def draw(self, batch_size: int, generator: np.random.Generator) -> TaskBatch:
        blank, ask = self.letters, self.letters + 1
        ids, targets = np.full((2, 2 * self.length + self.delay, batch_size), blank)
        message = generator.integers(self.letters, size=(self.length, batch_size))
        ids[: self.length], ids[-self.length :], targets[-self.length :] = message, ask, message
        return TaskBatch(self.one_hot(ids), targets, (ids == ask).astype(np.float32))


@dataclass(frozen=True)
class Counting(SymbolTask):
    """aⁿbⁿ between full stops, such as .aaabbb. (Gers and Schmidhuber, 2001).

    n is from `smallest` to `largest`. To test one n, use `Counting(n, n)`.
    """

    smallest: int = 1
    largest: int = 20

    name = "counting"
    question = "Predict the next symbol. The full stop comes after as many b's as there were a's."
    input_names = ("a", "b", ".")
    accuracy_name = "strings ended on time"

    def __post_init__(self) -> None:
        check_sizes(smallest=self.smallest)
        check_sizes(self.smallest, largest=self.largest)

    def draw(self, batch_size: int, generator: np.random.Generator) -> TaskBatch:
        n = generator.integers(self.smallest, self.largest + 1, batch_size)
        step = np.arange(2 * self.largest + 2)[:, None]
        parts = [step == 0, step <= n, step <= 2 * n, step == 2 * n + 1]
        return self.next_symbol_batch(np.select(parts, [2, 0, 1, 2], default=-1))

    def marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        # Nobody can know when the a's will end, but after the first b everything is decided.
        return batch.inputs[..., 1] > 0, super().marks(outputs, batch)[1]

    def accuracy_of(self, outputs: np.ndarray, batch: TaskBatch) -> float:
        # By whole strings: step by step, "always b" would be right nine times in ten.
        predictions = self.predictions(self._checked(outputs, batch.weights))
        asked, right = self.strict_marks(predictions, batch)
        return float((right | ~asked).all(axis=0).mean())


@dataclass(frozen=True)
class FlipFlop(NumberTask):
    """Rare pulses of +1 or −1 on each of `bits` channels (Sussillo and Barak, 2013).

    Every channel has a pulse at the first step, so there is always a right answer.
    """

    bits: int = 3
    length: int = 50
    pulse_probability: float = 0.1

    name = "flip-flop"
    question = "On each channel, hold the sign of the latest pulse."
    baseline_name = "repeats pulses, holds nothing"
    accuracy_name = "steps with every sign right"

    def __post_init__(self) -> None:
        check_sizes(bits=self.bits, length=self.length)
        if not 0 <= self.pulse_probability <= 1:
            raise ValueError(
                f"pulse_probability must be from 0 to 1, but got {self.pulse_probability}."
            )

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(f"pulse {bit}" for bit in range(self.bits))

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(f"bit {bit}" for bit in range(self.bits))

    def draw(self, batch_size: int, generator: np.random.Generator) -> TaskBatch:
        shape = (self.length, batch_size, self.bits)
        is_pulse = generator.random(shape) < self.pulse_probability
        is_pulse[0] = True
        pulses = (generator.choice([-1, 1], shape) * is_pulse).astype(np.float32)
        latest = np.maximum.accumulate(is_pulse * np.arange(self.length)[:, None, None], axis=0)
        held = np.take_along_axis(pulses, latest, axis=0)
        return TaskBatch(pulses, held, np.ones(shape[:2], np.float32))

    def baseline(self, inputs: np.ndarray) -> np.ndarray:
        return inputs

    def marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        return batch.weights > 0, ((outputs > 0) == (batch.targets > 0)).all(axis=2)

    def labels(self, inputs: np.ndarray) -> list[str]:
        return ["".join("−·+"[int(np.sign(pulse)) + 1] for pulse in step) for step in inputs]
