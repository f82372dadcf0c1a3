"""Handing token ids straight to a layer that can look them up, in place of one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rnn_teach.layers.tokens import OneHot, OneHotIds, checked_tokens


def is_skipped_one_hot(layers: Sequence[Any], position: int) -> bool:
    """One-hot vectors need not be made if the next layer can pick rows by id instead."""
    layer = layers[position]
    if layer._equations_from is not OneHot or position + 1 == len(layers):
        return False
    reader = layers[position + 1]
    return hasattr(reader, "_reads_ids") and reader._reads_ids(layer.depth)


def as_ids(one_hot: Any, ids: Any) -> Any:
    ids = checked_tokens(one_hot, ids, one_hot.depth)
    if ids.ndim != 2:
        raise ValueError(
            f"This model expects token ids with a time and a batch axis, but got {ids.shape}.\n"
            "For one sequence, add a batch axis: ids[:, None], or ids[None] with batch_first."
        )
    return OneHotIds(ids)
