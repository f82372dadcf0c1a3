"""One training run on a task, which can be taken further a few steps at a time."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rnn_teach.autodiff.gradients import jit
from rnn_teach.autodiff.layer import Layer
from rnn_teach.cells import Cell
from rnn_teach.data import Task
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.sequential import Sequential
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.stacked import Stacked
from rnn_teach.tensor import to_host
from rnn_teach.training.fit import fit
from rnn_teach.training.optimizers import Adam
from rnn_teach.training.results import FitResult

BATCH_SIZE, CHECK_EVERY = 32, 20


def model_for(task: Task, source: Any, hidden_size: int, seed: int = 0) -> Sequential:
    """A model for the task, with a dense layer after `source` unless that is a `Sequential`.

    `source` is a cell or layer, or a class or function that makes one from
    `(input_size, hidden_size)`, and from `seed=` if it takes that.
    """
    made = source
    if not isinstance(source, Layer):
        takes_seed = "seed" in inspect.signature(source).parameters
        made = source(task.input_size, hidden_size, **{"seed": seed} if takes_seed else {})
    if isinstance(made, Cell):
        made = RecurrentLayer(made)
    if not isinstance(made, Layer):
        raise TypeError(f"Expected a cell or a layer, such as rt.GRUCell(3, 4), but got {made!r}.")
    if isinstance(made, Stacked):
        made = made.replace(batch_first=False)  # the weights are the same either way
    if getattr(made, "batch_first", False):
        raise ValueError("Tasks put time first, so make this model with batch_first=False.")
    if isinstance(made, Sequential):
        return made
    width = made(task.batch(1).inputs[:2]).shape[-1]
    return Sequential(made, Dense(width, task.output_size, seed=seed + 1))


class Score(NamedTuple):
    """On the held-out sequences."""

    loss: float
    accuracy: float
    """NaN if any output has overflowed."""


class _Stopped(Exception):
    pass


class Run:
    """Adam on fresh batches. Stopping and going on gives the same model as never stopping."""

    def __init__(
        self, task: Task, model: Any, learning_rate: float, clip_norm: float | None, seed: int = 0
    ) -> None:
        self.task, self.clip_norm, self.seed = task, clip_norm, seed
        self.learning_rate = learning_rate
        """It may be changed between two calls of `train`. Adam keeps its averages."""
        # 200 sequences, or fewer long ones: checking should cost less than the training between.
        self.held_out = task.held_out(int(np.clip(20_000 // len(task.batch(1).inputs), 16, 200)))
        self.baseline = self._score(task.baseline(self.held_out.inputs))
        self.losses: list[float] = []
        """Each step's, on its own batch."""
        self.gradient_norms: list[float] = []
        """Each step's, before clipping."""
        self.scores: dict[int, Score] = {}
        """By the number of steps taken. `model` and its held-out `outputs` go with the last."""
        self._result = model
        self._forward = jit(lambda model, inputs: model(inputs))
        self._check(0, model)

    @property
    def steps(self) -> int:
        return len(self.gradient_norms)

    def train(self, steps: int, go_on: Callable[[], bool] = lambda: True) -> None:
        """Take `steps` more steps, or fewer if `go_on()`, asked after each, says no."""
        numbers = range(self.steps, self.steps + steps)
        seeds = (np.random.default_rng([self.seed, 1, number]) for number in numbers)
        due: list[Any] = []

        def note(model: Any) -> float:
            # `fit` shows its model only to its validation, and says which step it was just after.
            due[:] = [model]
            return 0.0

        def record(step: int, loss: float, gradient_norm: float) -> None:
            self.losses.append(loss)
            self.gradient_norms.append(gradient_norm)
            if step % CHECK_EVERY == 0:
                self._check(step, due.pop())
            if not go_on():
                raise _Stopped

        try:
            self._result = fit(
                self._result,
                self.task.loss,
                (self.task.batch(BATCH_SIZE, seed) for seed in seeds),
                Adam(self.learning_rate),
                clip_norm=self.clip_norm,
                validation=note,
                validate_every=CHECK_EVERY,
                on_step=record,
                seed=self.seed,
                progress=False,
            )
        except BaseException as error:  # An interrupt, too, carries the steps taken so far.
            self._result = getattr(error, "result", self._result)
            if not isinstance(error, _Stopped):
                raise
        finally:
            if isinstance(self._result, FitResult) and self.steps not in self.scores:
                self._check(self.steps, self._result.model)

    def _check(self, step: int, model: Any) -> None:
        with np.errstate(all="ignore"):  # a diverged model's score is reported, as inf or NaN
            outputs = to_host(self._forward(model, self.held_out.inputs))
            score = self._score(outputs)
        self.model, self.outputs = model, outputs
        # The score at a pause is kept only until the next, so pauses leave no mark on the curve.
        regular = {at: kept for at, kept in self.scores.items() if at % CHECK_EVERY == 0}
        self.scores = regular | {step: score}

    def _score(self, outputs: np.ndarray) -> Score:
        _, targets, weights = self.held_out
        loss = float(self.task.loss_of(outputs, targets, weights))
        if not np.isfinite(outputs).all():  # The largest of several NaNs could pass for a guess.
            return Score(loss, np.nan)
        return Score(loss, self.task.accuracy_of(outputs, self.held_out))
