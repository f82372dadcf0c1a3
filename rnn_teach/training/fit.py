"""Training a model on batches, with or without a state carried from one to the next."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.sharing import refuse_shared_weights
from rnn_teach.backend.memory import kept
from rnn_teach.backend.structure import is_float
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed
from rnn_teach.training.checkpoints import Checkpoints
from rnn_teach.training.clipping import check_clip_norm
from rnn_teach.training.evaluation import evaluator
from rnn_teach.training.loop import Loop
from rnn_teach.training.optimizers import Adam, Optimizer
from rnn_teach.training.packing import Packing
from rnn_teach.training.records import Records
from rnn_teach.training.results import FitResult
from rnn_teach.training.step import TrainingStep

Loss = Callable[..., Any]


def fit(
    model: Any,
    loss: Loss | _Carrying,
    batches: Iterable[Any],
    optimizer: Optimizer | None = None,
    *,
    clip_norm: float | None = None,
    validation: Iterable[Any] | Callable[[Any], float] | None = None,
    validate_every: int = 100,
    patience: int | None = None,
    snapshot_every: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int = 100,
    on_step: Callable[[int, float, float], Any] | None = None,
    seed: Seed = 0,
    devices: Sequence[Any] | None = None,
    progress: bool = True,
) -> FitResult:
    """Take one step down `loss(model, *batch)` for each batch, reading them lazily.

    To go on later, pass the result in place of `model`. After an interrupt, which stops the whole
    cell, `rt.interrupted_result()` has the result so far.

    optimizer: by default Adam at 0.001, or the one that a continued result was using.
    clip_norm: the longest gradient to step along.
    validation: held-out batches, or a function from a model to a number. It is measured before the
        first step, every `validate_every` steps and after the last, with dropout off.
    patience: stop after this many validations in a row without a new lowest loss. The result's
        model is then the one with the lowest.
    snapshot_every: keep the model this often, and at both ends.
    checkpoint: a file that is written every `checkpoint_every` steps and at the end. If it is
        already there, the same call goes on from it, exactly as if it had never stopped.
    on_step: called with the number of steps taken, the loss and the gradient's norm.
    seed: decides the draws of dropout, `rt.chance` and `rt.noise`.
    devices: JAX devices to split each batch over.
    """
    check_sizes(validate_every=validate_every, checkpoint_every=checkpoint_every)
    check_sizes(snapshot_every=snapshot_every or 1, patience=1 if patience is None else patience)
    if clip_norm is not None:
        check_clip_norm(clip_norm)
    if patience and validation is None:
        raise ValueError("patience needs validation: held-out batches, or a function of the model.")
    start, has_state = _starting_point(model, optimizer, seed), isinstance(loss, _Carrying)
    if isinstance(loss, _Carrying):
        if loss.initial_state is not None:
            start = replace(start, state=tree.map(kept, loss.initial_state))
        loss = loss.loss
    if validation is not None and not callable(validation):
        validation = evaluator(loss, has_state, validation)
    packing = Packing(start.model)
    step = TrainingStep(packing, loss, has_state, start.optimizer, clip_norm)
    records = Records(start, packing, validation, validate_every, snapshot_every, patience)
    settings = {"patience": patience, "validate_every": validation and validate_every}
    settings["seed"] = None if seed is None else start.seed
    checkpoints = checkpoint and Checkpoints(checkpoint, checkpoint_every, step, start, settings)
    return Loop(step, records, checkpoints or None, on_step, devices).run(batches, progress)


def fit_truncated(
    model: Any,
    loss: Loss,
    chunks: Iterable[Any],
    optimizer: Optimizer | None = None,
    *,
    initial_state: Any = None,
    **options: Any,
) -> FitResult:
    """Truncated backpropagation through time: the state is carried on, and its gradient is not.

    `loss(model, state, *chunk)` returns `(loss, next_state)`. The state starts as `initial_state`,
    and goes back to None wherever `chunks` holds a None. The options are those of `fit`.
    """
    return fit(model, _Carrying(loss, initial_state), chunks, optimizer, **options)


class _Carrying(NamedTuple):
    """A loss that takes a state and returns the next."""

    loss: Loss
    initial_state: Any = None


def _starting_point(model: Any, optimizer: Optimizer | None, seed: Seed) -> FitResult:
    if optimizer is not None and not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be one such as rt.Adam(0.001), but got {optimizer!r}.")
    if isinstance(model, FitResult):
        optimizer = optimizer or model.optimizer
        if optimizer.learning_rate != model.optimizer.learning_rate:
            # A new schedule starts at its start.
            model = replace(model, schedule_start=model.steps)
        if type(optimizer) is type(model.optimizer):
            return replace(model, optimizer=optimizer)
        return replace(model, optimizer=optimizer, optimizer_state=optimizer.init(model.model))
    if not tree.leaves(model) or not all(map(is_float, tree.leaves(model))):
        raise TypeError(
            f"fit trains a layer, or a tree of float arrays, but got {tree.outline(model)}."
        )
    refuse_shared_weights(model)
    optimizer = optimizer or Adam()
    return FitResult(
        model=model,
        losses=np.zeros(0),
        gradient_norms=np.zeros(0),
        validation_losses={},
        snapshots={},
        optimizer=optimizer,
        optimizer_state=optimizer.init(model),
        state=None,
        seed=int(np.random.default_rng(seed).integers(2**63)),
    )
