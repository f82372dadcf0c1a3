"""Random numbers for training: fresh at every call, every time step and every training step.

They come from a stream that `rt.fit` opens for each training step. Outside training there is no
stream and no noise, so a trained model gives one answer.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from itertools import count
from typing import Any

import numpy as np

from rnn_teach.autodiff.value import with_noise_keys
from rnn_teach.backend import Tensor, backend, context, xp
from rnn_teach.tensor.creation import Shape
from rnn_teach.tensor.random import Seed


def chance(probability: float | Tensor, shape: Shape = ()) -> Tensor:
    """Booleans that are each True with this probability in training, and all False outside it.

    >>> with training_noise(seed=0):
    ...     print(chance(1.0, 2), chance(0.0, 2))
    [ True  True] [False False]
    """
    known = backend.concrete(probability)
    if known is None:
        backend.require((probability >= 0) & (probability <= 1))
    elif not ((known >= 0) & (known <= 1)).all():
        raise ValueError(f"A probability must be from 0 to 1, but got {known}.")
    shape, key = np.broadcast_shapes(shape, np.shape(probability)), _next_key()
    return xp.zeros(shape, bool) if key is None else backend.uniform(key, shape) < probability


def noise(shape: Shape = ()) -> Tensor:
    """Draws from the standard normal distribution in training, and zeros outside it."""
    shape, key = np.broadcast_shapes(shape), _next_key()
    return xp.zeros(shape, np.float32) if key is None else xp.asarray(backend.normal(key, shape))


def is_training() -> bool:
    """Whether noise is on, as it is in the steps of `rt.fit`."""
    return context.noise.get() is not None


def training_noise(seed: Seed = None) -> AbstractContextManager[None]:
    """A block with dropout, `rt.chance` and `rt.noise` on, for a training loop of your own."""
    return context.drawing_from(_key_from(seed))


def with_dropout(model: Any, seed: Seed = None) -> Any:
    """A copy of `model` with its noise on. Every call of the copy makes the same draws."""
    key, numbers = _key_from(seed), count()
    return with_noise_keys(model, lambda: key + np.array([next(numbers), 0], np.uint32))


def _key_from(seed: Seed) -> np.ndarray:
    return np.random.default_rng(seed).integers(2**32, size=2, dtype=np.uint32)


def _next_key() -> Tensor | None:
    key = context.noise_key()
    context.set_noise_draws(context.noise_draws() + 1)
    return key
