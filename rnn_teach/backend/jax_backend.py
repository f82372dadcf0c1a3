"""The JAX backend: the same equations and pullbacks, compiled, and on a GPU if there is one."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rnn_teach.backend import jax_compilation as compilation
from rnn_teach.backend import jax_indexing, jax_scan, jax_tracing, structure  # noqa: F401
from rnn_teach.backend.interface import Backend, Function
from rnn_teach.backend.jax_constants import CopyingNumPy
from rnn_teach.backend.memory import own_copy

# Both backends must give the same numbers. Left alone, JAX turns float64 into float32 without
# a word, and a GPU rounds the operands of a float32 product to three decimal digits.
jax.config.update("jax_enable_x64", True)
if jax.default_matmul_precision.value is None:
    jax.config.update("jax_default_matmul_precision", "highest")


def _register(node_type: Any) -> None:
    """JAX sorts the keys of a dict, so each layer also remembers the order of its own."""

    def split(node: Any) -> tuple[Any, Any]:
        children, layout, _ = node._split()
        return children, layout

    def split_with_names(node: Any) -> tuple[Any, Any]:
        children, layout, names = node._split()
        return list(zip(map(jax.tree_util.GetAttrKey, names), children, strict=True)), layout

    def join(layout: Any, children: Any) -> Any:
        has_dicts = getattr(layout, "key_orders", None)
        return node_type._join(layout, layout.in_first_order(children) if has_dicts else children)

    jax.tree_util.register_pytree_with_keys(node_type, split_with_names, join, split)


structure.also_register_with(_register)


class _GateWeights:
    """The compiler does best with one product for all the gates, and then a change of shape."""

    __array_ufunc__ = None  # This makes a NumPy array leave `@` to the method below.

    def __init__(self, weight: Any, gates: int) -> None:
        self.weight, self.gates = weight, gates

    def __rmatmul__(self, x: Any) -> Any:
        return _by_gate(jnp.matmul(x, self.weight), self.gates)


def _by_gate(fused: Any, gates: int) -> Any:
    return fused.reshape(len(fused), gates, fused.shape[1] // gates).swapaxes(0, 1)


def _apply(function: Function, arguments: Any, options: Any) -> Any:
    return function(*arguments, **options)


def _is_array_or_number(leaf: Any) -> bool:
    return compilation.is_array(leaf) or type(leaf) in (int, float) or isinstance(leaf, np.number)


@jax.jit
def _end_to_end(arrays: list[Any]) -> Any:
    """Not `concatenate`: the compiler would fuse that with what made each array, and slow both."""
    vector, start = jnp.zeros(sum(array.size for array in arrays), jnp.result_type(*arrays)), 0
    for array in arrays:
        vector = jax.lax.dynamic_update_slice(vector, array.astype(vector.dtype).ravel(), [start])
        start += array.size
    return vector


class JaxBackend:
    name = "jax"
    xp: Any = CopyingNumPy()
    compiles = True
    steps_ahead = 2

    vjp = staticmethod(jax_tracing.vjp)
    attach = staticmethod(jax_tracing.attach)
    replay = staticmethod(jax_tracing.replay)
    with_pullback = staticmethod(jax_tracing.with_pullback)
    stop_gradient = staticmethod(jax.lax.stop_gradient)
    scan = staticmethod(jax_scan.scan)
    scan_with_tape = staticmethod(jax_scan.scan_with_tape)
    is_array = staticmethod(compilation.is_array)
    require = staticmethod(compilation.require)
    gate_weights = staticmethod(_GateWeights)
    end_to_end = staticmethod(_end_to_end)

    def call_compiled(self, function: Function, *arguments: Any) -> Any:
        return compilation.call_compiled(function, arguments)

    def launch(self, function: Function, *arguments: Any) -> tuple[Any, Any]:
        return compilation.launch(function, arguments, _is_array_or_number)

    def jit(self, function: Function) -> Function:
        @functools.wraps(function)
        def compiled(*arguments: Any, **options: Any) -> Any:
            call = (function, arguments, options)
            return compilation.call_compiled(_apply, call, _is_array_or_number)

        return compiled

    def concrete(self, value: Any) -> Any:
        if isinstance(value, jax.core.Tracer):
            value = value.to_concrete_value()
        return None if value is None else np.asarray(value)

    def asarray(self, value: Any) -> Any:
        return value if isinstance(value, jax.Array) else jax.device_put(np.array(value))

    def devices(self) -> Sequence[Any]:
        return jax.devices()

    def to_device(self, value: Any, device: Any) -> Any:
        if device is None or isinstance(device, str):
            try:
                device = jax.devices(device)[0]
            except RuntimeError as error:
                raise ValueError(f"JAX has no {device!r} device, only {jax.devices()}.") from error
        return jax.device_put(own_copy(value), device)

    def shard(self, value: Any, devices: Sequence[Any], axis: int | None) -> Any:
        mesh = jax.sharding.Mesh(np.array(devices), ("batch",))
        axes = () if axis is None else (*[None] * axis, "batch")
        return jax.device_put(own_copy(value), jax.NamedSharding(mesh, jax.P(*axes)))

    def sigmoid(self, x: Any) -> Any:
        return 0.5 * jnp.tanh(0.5 * x) + 0.5

    def gate_look_up(self, table: Any, gates: int) -> Function:
        return lambda ids: (
            self.rows(table, ids) if gates == 1 else _by_gate(self.rows(table, ids), gates)
        )

    def product(self, a: Any, b: Any) -> Any:
        return jnp.matmul(a, b)

    def row_max(self, matrix: Any) -> Any:
        return jnp.max(jax.lax.stop_gradient(matrix), axis=1, keepdims=True)

    def pick(self, matrix: Any, columns: Any) -> Any:
        return jnp.take_along_axis(matrix, columns[:, None], axis=1)[:, 0]

    def subtract_at(self, matrix: Any, columns: Any, amounts: Any) -> Any:
        is_chosen = columns[:, None] == np.arange(matrix.shape[1])
        return matrix - is_chosen * jnp.reshape(amounts, (-1, 1))

    def rows(self, table: Any, ids: Any) -> Any:
        return jnp.asarray(table).at[ids].get(mode="fill", wrap_negative_indices=False)

    def sum_by_id(self, rows: Any, ids: Any, count: int) -> Any:
        return jax.ops.segment_sum(rows, ids, count)

    def uniform(self, key: Any, shape: tuple[int, ...]) -> Any:
        return jax.random.uniform(jax.random.wrap_key_data(key), shape, jnp.float32)

    def normal(self, key: Any, shape: tuple[int, ...]) -> Any:
        return jax.random.normal(jax.random.wrap_key_data(key), shape, jnp.float32)


BACKEND: Backend = JaxBackend()
