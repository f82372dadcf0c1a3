"""Saving a run as it goes, so that the same call of `fit` can go on after it was killed."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import backend, context
from rnn_teach.backend.structure import flatten
from rnn_teach.storage.files import load, save
from rnn_teach.training.batches import checked_batch
from rnn_teach.training.optimizers import OptimizerState
from rnn_teach.training.results import FitResult
from rnn_teach.training.step import TrainingStep

KIND = "rnn_teach checkpoint 1"


class Checkpoints:
    """The file holds only numbers. The call that resumes supplies the model's code and the data.

    So that an old file is never taken for this run's, it also holds the run's settings, a
    checksum of the batches, and the saved model's loss on the last one, with dropout on. All must
    come out the same again.
    """

    def __init__(
        self, path: Any, every: int, step: TrainingStep, start: FitResult, settings: dict[str, Any]
    ) -> None:
        self.path, self.every, self.step, self.start = Path(path).expanduser(), every, step, start
        self.settings, self.has_resumed, self._checksum = settings, False, 0
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"The folder for the checkpoint {self.path} does not exist.")

    def count_in(self, batch: tuple[Any, ...]) -> None:
        """Add a batch that has been trained on to the checksum."""
        for array in filter(backend.is_array, tree.leaves(batch)):
            if array.dtype.kind in "biuf":  # A batch may also hold labels or dates.
                numbers = np.asarray(array, np.float32).tobytes()
                self._checksum = zlib.crc32(numbers, self._checksum)

    def save(self, result: FitResult, last_batch: tuple[Any, ...]) -> None:
        packing = self.step.packing
        last = result.model if result.last_model is None else result.last_model
        contents = {
            "kind": KIND,
            "settings": self._settings(result.steps),
            "checksum of the batches": self._checksum,
            "loss on the last batch": self._loss_and_state(last, last_batch)[0],
            "weights": packing.vector(last),
            "best weights": None if result.best_step is None else packing.vector(result.model),
            "best step": result.best_step,
            "stopped early": result.stopped_early,
            "optimizer step": result.optimizer_state.step,
            "averages": [1 * average for average in result.optimizer_state.averages],
            "state": None if result.state is None else [*map(np.array, tree.leaves(result.state))],
            "seed": result.seed,
            "losses": result.losses,
            "gradient norms": result.gradient_norms,
            "validation losses": result.validation_losses,
            "snapshots": {step: packing.vector(m) for step, m in result.snapshots.items()},
        }
        save(contents, self.path)

    def resume(self, batches: Iterator[Any], on_step: Callable[..., Any] | None) -> FitResult:
        """The run as the file left it, with `batches` moved on to the first one not yet used."""
        if not self.path.exists():
            return self.start
        saved, packing = load(self.path), self.step.packing
        if not isinstance(saved, dict) or saved.get("kind") != KIND:
            raise self._refusal("it is not a checkpoint")
        losses, norms = (np.asarray(saved[n], float) for n in ("losses", "gradient norms"))
        for name, now in self._settings(len(losses)).items():
            if saved["settings"][name] != now:
                raise self._refusal(f"its {name} was {saved['settings'][name]}, and is now {now}")

        # The steps so far pass by again, since a loader or `on_step` may count them.
        for number in range(self.start.steps, len(losses)):
            batch = next((batch for batch in batches if batch is not None), None)
            if batch is None:
                raise self._refusal(f"it has {len(losses)} steps, which is more than the batches")
            self.count_in(checked_batch(batch))
            if on_step:
                on_step(number + 1, float(losses[number]), float(norms[number]))
        last, best = packing.model(saved["weights"]), saved["best weights"]
        loss, state = self._loss_and_state(last, checked_batch(batch))
        is_same = np.isclose(loss, saved["loss on the last batch"], rtol=1e-4, equal_nan=True)
        if not is_same or self._checksum != saved["checksum of the batches"]:
            raise self._refusal(
                "the model's code, the loss or the batches have changed. To be resumed, batches "
                "must come in the same order every time, so give a shuffle a seed"
            )
        self.has_resumed = True
        return replace(
            self.start,
            model=last if best is None else packing.model(best),
            losses=losses,
            gradient_norms=norms,
            validation_losses=saved["validation losses"],
            snapshots={step: packing.model(v) for step, v in saved["snapshots"].items()},
            optimizer_state=OptimizerState(saved["optimizer step"], tuple(saved["averages"])),
            state=None if saved["state"] is None else flatten(state)[1].unflatten(saved["state"]),
            seed=saved["seed"],
            best_step=saved["best step"],
            last_model=None if best is None else last,
            stopped_early=saved["stopped early"],
        )

    def _settings(self, steps: int) -> dict[str, Any]:
        start = self.start
        rates = [
            start.optimizer.rate_at(step - start.schedule_start) for step in (start.steps, steps)
        ]
        return {
            "first step": start.steps,
            "model": str({path: x.shape for path, x in tree.named_leaves(start.model).items()}),
            "optimizer": type(start.optimizer).__name__,
            "first and latest learning rate": [float(rate) for rate in rates],
            "clip_norm": str(self.step.clip_norm),
            **self.settings,
        } | {
            name: value
            for name, value in vars(self.step.optimizer).items()
            if isinstance(value, int | float) and name != "learning_rate"
        }

    def _loss_and_state(self, model: Any, batch: tuple[Any, ...]) -> tuple[float, Any]:
        with context.drawing_from(np.zeros(2, np.uint32)):
            if not self.step.has_state:
                return float(self.step.loss(model, *batch)), None
            loss, state = self.step.loss(model, self.start.state, *batch)
        return float(loss), state

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(
            f"Training cannot go on from {self.path}: {reason}.\n"
            "To start afresh, delete that file or give the checkpoint another name."
        )
