"""The loop that `fit` and `fit_truncated` share: it feeds batches, and checks each step."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.value import time_axis
from rnn_teach.backend import backend, context
from rnn_teach.backend.memory import reusing_the_largest_blocks
from rnn_teach.backend.threads import threads_for
from rnn_teach.training.batches import checked_batch
from rnn_teach.training.checkpoints import Checkpoints
from rnn_teach.training.records import Records
from rnn_teach.training.results import FitResult, Interrupted, NonFiniteError
from rnn_teach.training.step import Position, TrainingStep


class _Launched(NamedTuple):
    batch: tuple[Any, ...]
    before: Position
    after: Position
    report: Any
    is_bad: Any


@dataclass
class Loop:
    step: TrainingStep
    records: Records
    checkpoints: Checkpoints | None
    on_step: Callable[[int, float, float], Any] | None
    devices: Sequence[Any] | None

    _position: Position = field(init=False)
    _reached: tuple[Position, int] = field(init=False)
    _is_over: bool = field(init=False)

    def run(self, batches: Iterable[Any], progress: bool) -> FitResult:
        first_step, remaining = self.records.start.steps, iter(batches)
        if self.checkpoints:
            self.records.begin_at(self.checkpoints.resume(remaining, self.on_step))
        self._begin_at(self.records.start)
        optimizer = self.records.start.optimizer
        self._bar = _progress_bar(batches, self.steps - first_step) if progress else None
        try:
            with reusing_the_largest_blocks(), ExitStack() as threads:
                self.records.keep(*self._reached)
                for batch in () if self._is_over else remaining:
                    if batch is None:  # A new stream begins.
                        self._position = self._position._replace(state=None)
                        continue
                    batch, before = self._ready(batch, threads), self._position
                    number = self.steps + len(self._unchecked)
                    rate = float(optimizer.rate_at(number - self.records.start.schedule_start))
                    # The loss may write into its batch, and a checkpoint needs it as it came.
                    given = checked_batch(batch) if self.checkpoints else batch
                    with context.drawing_from(self._key(number)):
                        (after, report), is_bad = backend.launch(self.step, before, given, rate)
                    self._position = after
                    self._unchecked.append(_Launched(batch, before, after, report, is_bad))
                    self._check_all_but(self._steps_ahead_of(number + 1))
                    if self._is_over:
                        break
                self._check_all_but(0)
                if self.steps == first_step:
                    raise ValueError(
                        "There were no batches to train on. A generator can be read only once, "
                        "so make it again."
                    )
                self._save_checkpoint()
                self.records.keep(*self._reached, is_last=True)
        except KeyboardInterrupt:
            raise Interrupted(replace(self._result(), interrupted=True)) from None
        except Exception as error:
            if not isinstance(error, NonFiniteError) and self.steps > first_step:
                error.result = self._result()  # type: ignore[attr-defined]
                error.add_note(f"The {self.steps} steps before it are in this error's .result.")
            raise
        finally:
            if self._bar is not None:
                self._bar.close()
        return self._result()

    @property
    def steps(self) -> int:
        return self._reached[1]

    def _begin_at(self, start: FitResult) -> None:
        model = start.model if start.last_model is None else start.last_model
        position = Position(self.step.packing.vector(model), start.optimizer_state, start.state)
        self._position = tree.map(lambda leaf: self._placed(leaf, None), position)
        # The last position known to be sound, and its number of steps. They are one attribute, so
        # that an interruption cannot come between them.
        self._reached = self._position, start.steps
        # Steps that are launched but not yet checked, so that a GPU need not wait for Python.
        self._unchecked: deque[_Launched] = deque()
        self._last_batch: tuple[Any, ...] | None = None
        self._is_over = bool(
            self.checkpoints and self.checkpoints.has_resumed and start.stopped_early
        )
        self._has_threads = False
        self._batch_axis = 1 - time_axis(model) if self.devices else 0

    def _ready(self, batch: Any, threads: ExitStack) -> tuple[Any, ...]:
        batch = checked_batch(batch)
        if not self._has_threads:
            threads.enter_context(threads_for((self._position.weights, batch)))
            self._has_threads = True
        return batch if self.devices is None else tree.map(self._split_over_devices, batch)

    def _key(self, number: int) -> np.ndarray:
        """Each step's noise depends only on the seed and its number, so a run can be resumed."""
        high, low = divmod(self.records.start.seed, 2**32)
        return np.array([(high + number * 0x9E3779B9) % 2**32, low], np.uint32)

    def _steps_ahead_of(self, steps: int) -> int:
        """A callback may change what the next step reads, so that step has to wait for it."""
        validates = self.records.validate and steps % self.records.validate_every == 0
        return 0 if self.on_step or validates else backend.steps_ahead

    def _check_all_but(self, count: int) -> None:
        while len(self._unchecked) > count and not self._is_over:
            self._check(self._unchecked.popleft())

    def _check(self, launched: _Launched) -> None:
        number, (loss, norm, sum_of_weights) = self.steps, np.asarray(launched.report).tolist()
        is_bad = launched.is_bad is not None and np.asarray(launched.is_bad)
        if is_bad or not math.isfinite(loss + norm + sum_of_weights):
            found = self.step.diagnose(
                launched.before, launched.batch, self._key(number), not number
            )
            raise NonFiniteError(number, *found, self._result())
        self.records.history.append((loss, norm))
        self._reached, self._last_batch = (launched.after, number + 1), launched.batch
        if self.checkpoints:
            self.checkpoints.count_in(launched.batch)
        self.records.keep(*self._reached)
        self._is_over = self.records.has_lost_patience(number + 1)
        if self._bar is not None:
            self._bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
            self._bar.update()
        if self.on_step:
            self.on_step(number + 1, loss, norm)
        if self.checkpoints and (number + 1) % self.checkpoints.every == 0:
            self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        if self.checkpoints and self._last_batch is not None:
            self.checkpoints.save(self._result(), self._last_batch)
            self._last_batch = None

    def _split_over_devices(self, array: Any) -> Any:
        """The choice of axis affects only speed: the result is that of the whole batch."""
        if not backend.is_array(array):
            return array
        axis = self._batch_axis if array.ndim > 1 else 0
        divides = array.ndim > 0 and array.shape[axis] % len(self.devices or ()) == 0
        return self._placed(array, axis if divides else None)

    def _placed(self, leaf: Any, axis: int | None) -> Any:
        return leaf if self.devices is None else backend.shard(leaf, self.devices, axis)

    def _result(self) -> FitResult:
        return self.records.result(*self._reached)


def _progress_bar(batches: Iterable[Any], done: int) -> Any:
    from tqdm.auto import tqdm  # In a notebook it loads the widgets, so it is imported late.

    return tqdm(
        total=len(batches) if isinstance(batches, Sized) else None, initial=done, unit="step"
    )
