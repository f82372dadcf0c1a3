"""The default backend: NumPy, differentiated by HIPS autograd."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from autograd.extend import defvjp, primitive
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend import autograd_replay, autograd_scan, autograd_tracing
from rnn_teach.backend.autograd_numpy import xp
from rnn_teach.backend.autograd_shortcuts import elementwise
from rnn_teach.backend.interface import Backend, Function
from rnn_teach.backend.memory import aligned_copy
from rnn_teach.backend.private_names import getval
from rnn_teach.backend.threads import threads_for

# NumPy converts a Python float anew in every operation, which costs as much as a small one.
_HALVES = {np.dtype(dtype): np.array(0.5, dtype) for dtype in (np.float32, np.float64)}
_SMALL = 4096  # elements
_FEW_IDS = 256  # up to here, one matrix product adds rows faster than sorting them does


@primitive
def _sigmoid(x: Any) -> Any:
    return 0.5 * np.tanh(0.5 * np.asarray(x)) + 0.5


defvjp(_sigmoid, lambda y, x: lambda g: g * y * (1 - y))


def _array_sigmoid(x: np.ndarray) -> np.ndarray:
    """Written through tanh, which is fast and cannot overflow as exp(−x) does."""
    if (half := _HALVES.get(x.dtype)) is None or not x.ndim:
        return _sigmoid(x)
    y = x * half
    np.tanh(y, y)
    y *= half
    y += half
    return y


class AutogradBackend:
    name = "autograd"
    xp = xp
    compiles = False
    steps_ahead = 0

    vjp = staticmethod(autograd_tracing.vjp)
    scan = staticmethod(autograd_scan.scan)
    scan_with_tape = staticmethod(autograd_scan.scan_with_tape)
    attach = staticmethod(autograd_tracing.attach)
    sigmoid = staticmethod(elementwise(_array_sigmoid, _sigmoid, lambda g, y: g * y * (1 - y)))
    replay = staticmethod(autograd_replay.replay)
    with_pullback = staticmethod(autograd_tracing.with_pullback)

    def stop_gradient(self, array: Any) -> Any:
        return getval(array)

    def is_array(self, value: Any) -> bool:
        return isinstance(value, np.ndarray | ArrayBox) or hasattr(value, "devices")

    def concrete(self, value: Any) -> Any:
        return value if type(value) is np.ndarray else np.asarray(getval(value))

    def jit(self, function: Function) -> Function:
        return function

    def call_compiled(self, function: Function, *arguments: Any) -> Any:
        with threads_for(arguments):
            return function(*arguments)

    def launch(self, function: Function, *arguments: Any) -> tuple[Any, Any]:
        return function(*arguments), None

    def require(self, is_valid: Any) -> None:
        """Nothing is compiled here, so every check has already raised its own error."""

    def asarray(self, value: Any) -> Any:
        return value if type(value) is np.ndarray else xp.asarray(value)

    def devices(self) -> Sequence[Any]:
        return ["cpu"]

    def to_device(self, value: Any, device: Any) -> Any:
        if device not in (None, "cpu"):
            raise ValueError(
                f"The default backend computes on the CPU and cannot use {device!r}. "
                'Call rt.use_backend("jax") first.'
            )
        return self.asarray(value)

    def shard(self, value: Any, devices: Sequence[Any], axis: int | None) -> Any:
        for device in devices:
            value = self.to_device(value, device)
        return value

    def gate_weights(self, weight: Any, gates: int) -> Any:
        # One product for each gate leaves each gate's numbers together, where NumPy is fastest.
        by_gate = weight.reshape(len(weight), gates, -1).swapaxes(0, 1)
        if type(by_gate) is not np.ndarray:
            return by_gate
        return aligned_copy(by_gate) if by_gate.size > _SMALL else by_gate.copy()

    def gate_look_up(self, table: Any, gates: int) -> Function:
        table = table if gates == 1 else self.gate_weights(table, gates)
        return partial(
            table.take if type(table) is np.ndarray else partial(xp.take, table), axis=-2
        )

    def product(self, a: Any, b: Any) -> Any:
        return a @ b

    def end_to_end(self, arrays: list[Any]) -> Any:
        return xp.concatenate(arrays, None)

    def row_max(self, matrix: Any) -> Any:
        matrix = getval(matrix)  # for short rows, argmax is several times quicker than max
        return matrix[np.arange(len(matrix)), matrix.argmax(1)][:, None]

    def pick(self, matrix: Any, columns: Any) -> Any:
        return matrix[np.arange(len(matrix)), columns]

    def subtract_at(self, matrix: Any, columns: Any, amounts: Any) -> Any:
        matrix[np.arange(len(matrix)), columns] -= amounts
        return matrix

    def rows(self, table: Any, ids: Any) -> Any:
        return table.take(ids, 0) if type(table) is np.ndarray else table[ids]

    def sum_by_id(self, rows: Any, ids: Any, count: int) -> Any:
        if count <= _FEW_IDS or type(rows) is ArrayBox:
            chosen = np.zeros((count, len(ids)), rows.dtype)
            chosen[ids, np.arange(len(ids))] = 1
            return self.product(chosen, rows)
        order = np.argsort(ids, kind="stable")
        present, starts = np.unique(ids[order], return_index=True)
        table = np.zeros((count, rows.shape[1]), rows.dtype)
        table[present] = np.add.reduceat(rows[order], starts)
        return table

    def uniform(self, key: Any, shape: tuple[int, ...]) -> Any:
        return np.random.default_rng(key).random(shape, np.float32)

    def normal(self, key: Any, shape: tuple[int, ...]) -> Any:
        return np.random.default_rng(key).standard_normal(shape, np.float32)


BACKEND: Backend = AutogradBackend()
