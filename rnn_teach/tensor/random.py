"""Seeded draws. NumPy makes them all, so one seed gives the same numbers on every backend."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach.backend import Tensor, xp
from rnn_teach.tensor.creation import Shape, as_tensor

Seed = int | np.random.Generator | None


def random_integers(
    shape: Shape, low: int = 0, high: int = 2**31, seed: Seed = None, dtype: Any = np.int32
) -> Tensor:
    """Integers from `low` up to, but not including, `high`."""
    return as_tensor(np.random.default_rng(seed).integers(low, high, shape, dtype))


def random_uniform(
    shape: Shape, low: float = 0, high: float = 1, seed: Seed = None, dtype: Any = np.float32
) -> Tensor:
    """Numbers from `low` up to, but not including, `high`."""
    draws = np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)
    top = np.nextafter(np.asarray(high, dtype), np.asarray(low, dtype))  # rounding can reach high
    return as_tensor(np.minimum(draws, top))


def random_normal(
    shape: Shape, mean: float = 0, stddev: float = 1, seed: Seed = None, dtype: Any = np.float32
) -> Tensor:
    return as_tensor(np.random.default_rng(seed).normal(mean, stddev, shape), dtype)


def glorot_uniform(shape: Shape, seed: Seed = None, dtype: Any = np.float32) -> Tensor:
    """Weights scaled so that signals and gradients keep their size (Glorot and Bengio, 2010)."""
    sizes = np.broadcast_shapes(shape) or (1,)
    fan_in, fan_out = sizes[-2:] if len(sizes) > 1 else sizes * 2
    limit = math.sqrt(6 / max(math.prod(sizes[:-2]) * (fan_in + fan_out), 1))
    return random_uniform(shape, -limit, limit, seed, dtype)


def orthogonal(shape: Shape, gain: float = 1, seed: Seed = None, dtype: Any = np.float32) -> Tensor:
    """A random matrix whose singular values all equal `gain`."""
    if isinstance(shape, int) or len(shape) < 2:
        raise ValueError(f"An orthogonal matrix needs at least two axes, but got shape {shape}.")
    rows, columns = math.prod(shape[:-1]), shape[-1]
    draws = np.random.default_rng(seed).normal(size=(max(rows, columns), min(rows, columns)))
    q, r = np.linalg.qr(draws)
    q = q * np.sign(np.diag(r))  # QR's own choice of signs favours some directions
    return as_tensor(gain * (q if rows >= columns else q.T).reshape(shape), dtype)


def initialized(
    initializer: Callable[..., Tensor], shape: tuple[int, ...], generator: np.random.Generator
) -> Tensor:
    """A parameter from `initializer(shape)`, which is given the generator if it takes a seed."""
    takes_seed = "seed" in inspect.signature(initializer).parameters
    values = as_tensor(initializer(shape, **{"seed": generator} if takes_seed else {}), np.float32)
    if values.shape != shape:
        raise ValueError(f"An initializer was asked for shape {shape}, but gave {values.shape}.")
    return xp.copy(values)  # It may give the same array for every gate.
