"""What `fit` and `evaluate` take as a batch."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.backend import backend
from rnn_teach.backend.memory import own_copy
from rnn_teach.tensor import as_tensor


def checked_batch(batch: Any) -> tuple[Any, ...]:
    """The loss's arguments, as copies: the loader may fill its arrays again for the next batch."""
    if not isinstance(batch, tuple | list):
        raise TypeError(
            f"Each batch must be a tuple of the loss's arguments, such as (x, y), but got "
            f"{tree.outline(batch)}.\nTo train on one batch for 100 steps, pass [(x, y)] * 100."
        )
    return tuple([part.copy() if type(part) is np.ndarray else _copied(part) for part in batch])


def _copied(part: Any) -> Any:
    # Each number of a list would otherwise be a separate argument of the compiled step.
    if isinstance(part, list) and all(isinstance(x, int | float) for x in tree.leaves(part)):
        return as_tensor(part)
    return tree.map(_copied_array, part)


def _copied_array(leaf: Any) -> Any:
    """A PyTorch tensor or a pandas column becomes an array, which both backends can read."""
    is_foreign = hasattr(leaf, "__array__") and not backend.is_array(leaf)
    return np.asarray(leaf).copy() if is_foreign and np.ndim(leaf) else own_copy(leaf)
