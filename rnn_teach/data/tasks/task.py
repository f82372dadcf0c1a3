"""What every task offers: batches of one shape, a loss, an accuracy and a baseline to beat."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rnn_teach.backend import Tensor, xp
from rnn_teach.data.batching import Batches
from rnn_teach.tensor import as_tensor, log_softmax, to_host
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed
from rnn_teach.training.means import counted

Model = Callable[[Any], Any]


class TaskBatch(NamedTuple):
    inputs: np.ndarray
    """(time, batch, input_size) floats. Symbols are one-hot, and padding is all zeros."""
    targets: np.ndarray
    """(time, batch) symbol ids, or (time, batch, output_size) numbers."""
    weights: np.ndarray
    """(time, batch): how much each step counts in the loss. Zero where nothing is asked."""


class Task:
    """A model for it maps (time, batch, input_size) to (time, batch, output_size).

    >>> import rnn_teach as rt
    >>> task = rt.data.Delay(delay=2)
    >>> model = rt.Sequential(rt.RNN(task.input_size, 8, seed=0), rt.Dense(8, 1, seed=1))
    >>> result = rt.fit(model, task.loss, task.batches(60), rt.Adam(0.03), progress=False)
    >>> task.accuracy(result.model, *task.held_out()), task.baseline_loss
    (1.0, 0.25)
    """

    name: ClassVar[str]
    question: ClassVar[str]
    """What the network is asked to do, in one line."""
    loss_name: ClassVar[str]
    baseline_name: ClassVar[str]
    accuracy_name: ClassVar[str]

    @property
    def input_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def output_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def draw(self, batch_size: int, generator: np.random.Generator) -> TaskBatch:
        raise NotImplementedError

    def baseline(self, inputs: np.ndarray) -> np.ndarray:
        """A model that lacks the memory being tested. Use it wherever a model goes."""
        raise NotImplementedError

    def step_losses(self, outputs: Tensor, targets: Any) -> Tensor:
        """The loss of each step of each sequence, before weighting."""
        raise NotImplementedError

    def marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        """Which steps count towards the accuracy, and which were right: both (time, batch)."""
        raise NotImplementedError

    def strict_marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        """`marks`, except that NaN is never right. `argmax` takes it for the first symbol."""
        asked, right = self.marks(outputs, batch)
        return asked, right & ~np.isnan(outputs).any(axis=2)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        """Outputs in the targets' terms: probabilities of symbols, or the numbers themselves."""
        return to_host(outputs)

    def labels(self, inputs: np.ndarray) -> list[str]:
        """A short label for each step of one sequence, such as `batch.inputs[:, 0]`."""
        return [" ".join(f"{value:.2g}" for value in step) for step in inputs]

    @property
    def input_size(self) -> int:
        return len(self.input_names)

    @property
    def output_size(self) -> int:
        return len(self.output_names)

    def batch(self, batch_size: int = 32, seed: Seed = 0) -> TaskBatch:
        check_sizes(batch_size=batch_size)
        return self.draw(batch_size, np.random.default_rng(seed))

    def batches(self, steps: int, batch_size: int = 32, seed: Seed = 0) -> Batches:
        """A fresh batch for each of `steps` steps, for `rt.fit`."""
        check_sizes(steps=steps, batch_size=batch_size)
        stream_seed = np.random.default_rng(seed).integers(2**63)

        def make() -> Iterator[TaskBatch]:
            generator = np.random.default_rng(stream_seed)
            while True:
                yield self.draw(batch_size, generator)

        return Batches(make, steps)

    def held_out(self, batch_size: int = 1000) -> TaskBatch:
        """A fixed batch, drawn independently of every training seed.

        A task with few possible sequences will have shown some of them in training too. To test
        generalisation there, hold out a longer version of the task.
        """
        stream = np.random.SeedSequence(0, spawn_key=[1])
        return self.batch(batch_size, np.random.default_rng(stream))

    def loss(self, model: Model, inputs: Any, targets: Any, weights: Any) -> Tensor:
        """The weighted mean of the steps' losses."""
        return self.loss_of(model(inputs), targets, weights)

    def loss_of(self, outputs: Tensor, targets: Any, weights: Any) -> Tensor:
        losses = self.step_losses(self._checked(outputs, weights), targets)
        return counted(xp.sum(losses * weights) / xp.sum(weights), xp.sum(weights))

    def accuracy(self, model: Model, inputs: Any, targets: Any, weights: Any) -> float:
        """From 0 to 1: the share of what `accuracy_name` says."""
        return self.accuracy_of(model(inputs), TaskBatch(inputs, targets, weights))

    def accuracy_of(self, outputs: Tensor, batch: TaskBatch) -> float:
        asked, right = self.strict_marks(to_host(self._checked(outputs, batch.weights)), batch)
        return float(right[asked].mean())

    @cached_property
    def baseline_loss(self) -> float:
        """The baseline's loss on `held_out()`."""
        return float(self.loss(self.baseline, *self.held_out()))

    def _checked(self, outputs: Tensor, weights: Any) -> Tensor:
        outputs, wanted = as_tensor(outputs), (*weights.shape, self.output_size)
        if outputs.shape != wanted:
            raise ValueError(
                f"The {self.name} task needs outputs shaped {wanted}, but got {outputs.shape}.\n"
                "Keep every step, and end the model with rt.Dense(hidden_size, task.output_size)."
            )
        return outputs


class NumberTask(Task):
    """The outputs are numbers. One is right if it is within `tolerance` of its target."""

    loss_name = "squared error"
    tolerance: ClassVar[float]

    def step_losses(self, outputs: Tensor, targets: Any) -> Tensor:
        return xp.sum((outputs - targets) ** 2, axis=2) / self.output_size

    def marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        # The interval is half open, so that a guess midway between two answers is one of them.
        error = outputs - batch.targets
        is_close = (-self.tolerance <= error) & (error < self.tolerance)
        return batch.weights > 0, is_close.all(axis=2)


class SymbolTask(Task):
    """The inputs are one-hot symbols, and the outputs are logits over the same symbols."""

    loss_name = "cross-entropy"
    baseline_name = "sees only the current symbol"

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.input_names

    def encode(self, text: str) -> np.ndarray:
        """A string as inputs for a batch of one: (time, 1, input_size)."""
        if unknown := [symbol for symbol in text if symbol not in self.input_names]:
            raise ValueError(
                f"{unknown[0]!r} is not a symbol of the {self.name} task. "
                f"Use only {' '.join(self.input_names)}."
            )
        ids = np.array([self.input_names.index(symbol) for symbol in text], int)
        return self.one_hot(ids[:, None])

    def one_hot(self, ids: np.ndarray) -> np.ndarray:
        """An id of −1 is padding."""
        return (ids[..., None] == np.arange(self.input_size)).astype(np.float32)

    def next_symbol_batch(self, ids: np.ndarray) -> TaskBatch:
        """Each symbol asks for the next, in strings that are padded with −1."""
        is_real = ids[1:] >= 0
        inputs = self.one_hot(np.where(is_real, ids[:-1], -1))
        return TaskBatch(inputs, np.maximum(ids[1:], 0), is_real.astype(np.float32))

    def labels(self, inputs: np.ndarray) -> list[str]:
        return [self.input_names[step.argmax()] if step.any() else "" for step in inputs]

    def step_losses(self, outputs: Tensor, targets: Any) -> Tensor:
        is_right = targets[..., None] == np.arange(self.output_size)
        return -xp.sum(log_softmax(outputs) * is_right, axis=2)

    def predictions(self, outputs: Tensor) -> np.ndarray:
        return np.exp(to_host(log_softmax(outputs)))

    def marks(self, outputs: np.ndarray, batch: TaskBatch) -> tuple[np.ndarray, np.ndarray]:
        return batch.weights > 0, outputs.argmax(axis=2) == batch.targets

    def baseline(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self._log_counts

    @cached_property
    def _log_counts(self) -> np.ndarray:
        """How often each input symbol asks for each output symbol."""
        inputs, targets, weights = self.batch(2048)
        counts = np.einsum("tbi,tbo->io", inputs * weights[..., None], self.one_hot(targets))
        return np.log(counts + 0.01)
