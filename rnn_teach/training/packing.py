"""A model's parameters as one vector, so that an optimizer updates them all in a few operations."""

from __future__ import annotations

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rnn_teach.backend import Tensor, backend
from rnn_teach.backend.memory import read_only
from rnn_teach.backend.structure import flatten, key_order, map_leaves


class Packing:
    """Where each array of a model lies in the vector. Models of one form have equal packings."""

    def __init__(self, model: Any) -> None:
        leaves, self.structure = flatten(model)
        arrays = [x if hasattr(x, "shape") else np.asarray(x) for x in leaves]
        ends = pairwise(accumulate((math.prod(x.shape) for x in arrays), initial=0))
        self._places = tuple(
            (*span, x.shape, x.dtype) for span, x in zip(ends, arrays, strict=True)
        )
        # In float16, a small update would be lost in rounding, and its square would be 0.
        self.dtype = np.result_type(np.float32, *(x.dtype for x in arrays))
        self._key = self.structure, key_order(model), self._places
        self._hash = hash(self._key)
        # Compiled code has to watch the model's classes and settings, though not its numbers.
        self._outline = map_leaves(lambda _: 0, model)

    def vector(self, model: Any) -> Tensor:
        return self.joined(flatten(model)[0])

    def joined(self, arrays: list[Tensor]) -> Tensor:
        return backend.end_to_end(arrays).astype(self.dtype, copy=False)

    def arrays(self, vector: Tensor) -> list[Tensor]:
        vector = read_only(vector)  # The arrays are views of it.
        return [
            vector[start:end].reshape(shape).astype(dtype, copy=False)
            for start, end, shape, dtype in self._places
        ]

    def model(self, vector: Tensor) -> Any:
        return self.structure.unflatten(backend.call_compiled(Packing.arrays, self, vector))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packing) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash
