"""What the library asks of a backend. No cell or layer knows which one answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

Function = Callable[..., Any]


class Differentiated(NamedTuple):
    results: Any
    pullback: Function
    aux: Any
    is_connected: bool
    """Whether any result was computed from the arguments by steps that have a gradient."""


class Backend(Protocol):
    name: str
    xp: Any
    compiles: bool
    """Whether it compiles programs. If so, a Python `for` is copied out once for every step."""
    steps_ahead: int
    """How many training steps may be launched before the oldest one's loss is read."""

    # Differentiation

    def vjp(self, function: Function, arrays: list[Any]) -> Differentiated:
        """Run `function(arrays) -> (arrays, aux)`, and record how to differentiate it."""

    def attach(self, forward: Function, with_pullback: Function, arguments: Any) -> Any:
        """Return `forward(*arguments)`, to be differentiated by `with_pullback(*arguments)`."""

    def with_pullback(self, function: Function, arguments: Any) -> tuple[Any, Function]:
        """`function(*arguments) -> (value, pullback)`, with both halves compiled."""

    def replay(self, function: Function, arrays: list[Any], changes: dict[int, Function]) -> Any:
        """The list `function(arrays)`, with some of its results changed where they were made.

        Whatever was computed from result `i` is computed from `changes[i](result)` instead.
        """

    def stop_gradient(self, array: Any) -> Any:
        """The same numbers, as a constant."""

    def is_array(self, value: Any) -> bool:
        """Whether `value` is an array of either backend, traced or not."""

    def concrete(self, value: Any) -> Any:
        """`value` as a NumPy array, or None while compiling, when it has no numbers yet."""

    # Loops

    def scan(self, step: Function, carry: Any, xs: Any, reverse: bool = False) -> tuple[Any, Any]:
        """Call `step(carry, x) -> (carry, y)` along the first axis of `xs`, and stack the ys."""

    def scan_with_tape(self, step: Function, carry: Any, xs: Any) -> tuple[Any, Any, Any]:
        """Like `scan`, for `step -> (carry, y, note)`. Only another scan can read the tape."""

    # Compilation and devices

    def call_compiled(self, function: Function, *arguments: Any) -> Any:
        """`function(*arguments)`, compiled for these shapes. What is not an array is a constant."""

    def launch(self, function: Function, *arguments: Any) -> tuple[Any, Any]:
        """Like `jit(function)(*arguments)`, without waiting for the result.

        It also gives None, or an array that is True if an input was bad.
        """

    def jit(self, function: Function) -> Function:
        """`function`, compiled. Unlike in `call_compiled`, its Python numbers may vary."""

    def require(self, is_valid: Any) -> None:
        """In compiled code, report that an input is bad. The call then runs again uncompiled."""

    def asarray(self, value: Any) -> Any:
        """`value` as this backend's array."""

    def to_device(self, value: Any, device: Any) -> Any:
        """Move an array to a device; None is the best one there is."""

    def devices(self) -> Sequence[Any]:
        """The devices that can compute."""

    def shard(self, value: Any, devices: Sequence[Any], axis: int | None) -> Any:
        """Split an array over devices along `axis`, or copy it to each if `axis` is None."""

    # Arithmetic that NumPy has no one spelling for

    def sigmoid(self, x: Any) -> Any: ...

    def gate_weights(self, weight: Any, gates: int) -> Any:
        """A (size, gates × hidden) matrix, arranged so that `x @ it` is (gates, batch, hidden)."""

    def gate_look_up(self, table: Any, gates: int) -> Function:
        """A function from ids to their rows, as (gates, batch, hidden) if there are several."""

    def product(self, a: Any, b: Any) -> Any:
        """`a @ b` for matrices that may be large."""

    def end_to_end(self, arrays: list[Any]) -> Any:
        """One vector with the numbers of all the arrays."""

    def row_max(self, matrix: Any) -> Any:
        """The largest element of each row, as a column. No gradient flows through it."""

    def pick(self, matrix: Any, columns: Any) -> Any:
        """From each row, the element in its own column. A column past the end gives NaN."""

    def subtract_at(self, matrix: Any, columns: Any, amounts: Any) -> Any:
        """`matrix`, less an amount in one column of each row. It may overwrite `matrix`."""

    def rows(self, table: Any, ids: Any) -> Any:
        """`table[ids]`. An id past the end is an error, or NaN in compiled code."""

    def sum_by_id(self, rows: Any, ids: Any, count: int) -> Any:
        """The pullback of `rows`: a table whose row i is the sum of the rows with id i."""

    def uniform(self, key: Any, shape: tuple[int, ...]) -> Any:
        """Draws from [0, 1) that depend only on `key`, two 32-bit integers."""

    def normal(self, key: Any, shape: tuple[int, ...]) -> Any:
        """Like `uniform`, from the standard normal distribution."""
