"""Splitting data and cutting it into batches of few shapes, since JAX compiles each shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from rnn_teach.data.columns import as_array, column_names, in_column_order
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed

Batch = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Batches:
    """Batches made when they are needed. They have a length, and can be read more than once."""

    make: Callable[[], Iterator[Batch]]
    length: int

    def __iter__(self) -> Iterator[Batch]:
        return islice(self.make(), self.length)

    def __len__(self) -> int:
        return self.length


def split(data: Any, held_out: float = 0.1) -> tuple[Any, Any]:
    """The start of `data` for training, and its last `held_out` share for testing.

    Nothing is shuffled: in text or a series, neighbours would give each other away.
    """
    if not 0 < held_out < 1:
        raise ValueError(f"held_out is a share between 0 and 1, but got {held_out}.")
    cut = len(data) - round(len(data) * held_out)
    if not 0 < cut < len(data):
        raise ValueError(f"{len(data)} items are too few to hold out {held_out:.0%} of them.")
    return data[:cut], data[cut:]


def text_chunks(ids: Any, length: int, batch_size: int, steps: int | None = None) -> Batches:
    """(inputs, next tokens), each (length, batch_size), for `fit_truncated`.

    The text is read from `batch_size` evenly spaced places at once, and each column goes on where
    it stopped in the chunk before. With `steps` it is read round and round for that many chunks;
    without, once, leaving out fewer than `batch_size` tokens at the end.
    """
    check_sizes(length=length, batch_size=batch_size, steps=1 if steps is None else steps)
    ids = as_array(ids)
    if ids.ndim == 0 or ids.dtype.kind not in "biuf":
        raise TypeError("text_chunks takes token ids: vocabulary.encode(text).")
    _check_finite("Sequence", [ids])
    stride = (len(ids) - 1) // batch_size
    if stride < 1 or (steps is not None and len(ids) <= length):
        raise ValueError(
            f"{len(ids)} tokens are too few for {batch_size} sequences of {length} steps. "
            "Use more text, or a smaller length and batch_size."
        )

    def make() -> Iterator[Batch]:
        for start in count(0, length):
            end = min(start + length, stride) if steps is None else start + length
            positions = np.arange(start, end + 1)[:, None] + stride * np.arange(batch_size)
            window = ids[positions % len(ids)]
            yield window[:-1], window[1:]

    return Batches(make, steps or math.ceil(stride / length))


def pad(sequences: Sequence[Any], steps: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Sequences of different lengths as one (time, batch, ...) array, and their lengths.

    >>> padded, lengths = pad([[1, 2, 3], [4]])
    >>> padded.T.tolist(), lengths.tolist()
    ([[1, 2, 3], [4, 0, 0]], [3, 1])
    """
    arrays = _as_sequences(sequences)
    lengths = np.array([len(array) for array in arrays])
    steps = lengths.max() if steps is None else steps
    if steps < lengths.max():
        raise ValueError(
            f"Sequence {lengths.argmax()} has {lengths.max()} steps, more than {steps}."
        )
    values = np.concatenate(arrays)
    padded = np.zeros((steps, len(arrays), *values.shape[1:]), values.dtype)
    padded.swapaxes(0, 1)[np.arange(steps) < lengths[:, None]] = values
    return padded, lengths


def padded_batches(
    sequences: Sequence[Any],
    targets: Sequence[Any],
    batch_size: int,
    *,
    per_step: bool = False,
    epochs: int = 1,
    shuffle: bool = True,
    seed: Seed = 0,
) -> Batches:
    """(inputs, targets, lengths) from sequences of any lengths.

    There is one target for each sequence, or with `per_step` one for each step, padded likewise.
    Each batch is padded to the next of a few sizes (8, 12, 16, 24, 32, 48, ...), and never past the
    longest sequence.
    """
    check_sizes(batch_size=batch_size, epochs=epochs)
    _check_same_rows(sequences, targets)
    inputs = _as_sequences(sequences)
    wanted: Any = _as_sequences(targets) if per_step else _one_each(targets)
    if len(wanted) != len(inputs):
        raise ValueError(f"There are {len(inputs)} sequences but {len(wanted)} targets.")
    _check_finite("Sequence", inputs)
    _check_finite("Target", wanted)
    lengths = np.array([len(sequence) for sequence in inputs])
    for number, tags in enumerate(wanted if per_step else ()):
        if len(tags) != lengths[number]:
            raise ValueError(
                f"Sequence {number} has {lengths[number]} steps but {len(tags)} targets."
            )
    order_seed = np.random.default_rng(seed).integers(2**63)

    def make() -> Iterator[Batch]:
        generator = np.random.default_rng(order_seed)
        while True:
            order = generator.permutation(len(inputs)) if shuffle else np.arange(len(inputs))
            for chosen in np.split(order, range(batch_size, len(order), batch_size)):
                steps = min(_bucket(lengths[chosen].max()), lengths.max())
                x, real = pad([inputs[i] for i in chosen], steps)
                yield (
                    x,
                    pad([wanted[i] for i in chosen], steps)[0] if per_step else wanted[chosen],
                    real,
                )

    return Batches(make, epochs * math.ceil(len(inputs) / batch_size))


def _check_finite(name: str, arrays: Sequence[np.ndarray]) -> None:
    """Otherwise training would stop at some later batch, far from the row that is to blame."""
    for number, array in enumerate(arrays):
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            where = f" at step {np.argwhere(~np.isfinite(array))[0, 0]}" if array.ndim else ""
            raise ValueError(f"{name} {number} is missing or infinite{where}. Drop or fill it.")


def _check_same_rows(sequences: Any, targets: Any) -> None:
    """Pandas pairs two columns by their index, and a batch pairs them by position."""
    if not (hasattr(sequences, "iloc") and hasattr(targets, "iloc")):
        return
    if not sequences.index.equals(targets.index) and set(sequences.index) == set(targets.index):
        raise ValueError(
            "The sequences and the targets have the same index in different orders, so they would "
            "be paired wrongly. Pass targets.loc[sequences.index]."
        )


def _one_each(targets: Sequence[Any]) -> np.ndarray:
    try:
        array = as_array(targets)
    except ValueError as error:
        raise ValueError("The targets differ in length. For tags, pass per_step=True.") from error
    if array.dtype.kind not in "biuf":
        raise TypeError("Targets must be numbers. Turn labels into ids with rt.Vocabulary.")
    return array


def _bucket(length: int) -> int:
    power = max(8, 1 << int(length - 1).bit_length())
    return power * 3 // 4 if 8 < length <= power * 3 // 4 else power


def _as_sequences(sequences: Sequence[Any]) -> list[np.ndarray]:
    if isinstance(sequences, Mapping) or hasattr(sequences, "columns"):
        raise TypeError(
            f"Expected a list of sequences, but got a whole {type(sequences).__name__}. "
            "Pass its values, or one of its columns."
        )
    if not (given := list(sequences)):
        raise ValueError("There are no sequences.")
    names = column_names(given[0])
    arrays = [
        # A table with more columns than the first is left as it is, to be refused below.
        as_array(in_column_order(x, names) if len(column_names(x) or ()) <= len(names or ()) else x)
        for x in given
    ]
    for number, array in enumerate(arrays):
        if array.ndim == 0 or array.dtype.kind not in "biuf":
            raise TypeError(
                f"Sequence {number} is not a sequence of numbers: {str(array)[:40]}.\n"
                "Turn text into token ids with rt.Vocabulary."
            )
    # An empty list says nothing of its kind, and NumPy would make it floats.
    example = next((array for array in arrays if len(array)), arrays[0])
    for number, array in enumerate(arrays):
        if len(array) and array.shape[1:] != example.shape[1:]:
            raise ValueError(
                f"Sequence {number} has steps shaped {array.shape[1:]}, but those before it have "
                f"{example.shape[1:]}. Only the number of steps may differ."
            )
    return [array if len(array) else example[:0] for array in arrays]
