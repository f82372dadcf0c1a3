"""Judging a hand-written pullback against automatic differentiation of the forward code."""

from __future__ import annotations

import difflib
from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.layer import Layer
from rnn_teach.autodiff.noise import with_dropout
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import backend
from rnn_teach.backend.structure import is_float
from rnn_teach.cells.cell import Cell, RNNOutput, in_dtype
from rnn_teach.inspection.checks.comparison import CheckFailed, Comparison, compare
from rnn_teach.layers.chain import has_state
from rnn_teach.layers.sequence import SequenceLayer
from rnn_teach.tensor import as_tensor
from rnn_teach.tensor.random import Seed


def check_pullback(
    layer: Any, x: Any, state: Any = None, lengths: Any = None, seed: Seed = 0
) -> None:
    """Raise `CheckFailed`, naming what differs, unless the layer's or cell's pullback is right.

    `x` is an input for it: one step for a cell. See `compare_pullback` for the method.
    """
    try:
        comparison = compare_pullback(layer, x, state, lengths, seed)
    except _PullbackFailed as failure:
        raise CheckFailed(str(failure)) from failure.__cause__
    if not comparison.matches:
        message = f"The pullback of {type(layer).__name__} is wrong.\n{comparison.describe()}"
        raise CheckFailed(message, comparison)


class _PullbackFailed(ValueError):
    pass


def compare_pullback(
    layer: Any, x: Any, state: Any = None, lengths: Any = None, seed: Seed = 0
) -> Comparison:
    """A pullback's results beside the true gradients: of "input", "state" and each parameter.

    It works in float64, with dropout on and a random gradient coming in. Zeros hide mistakes, so
    a state that is not given is random, and so is any parameter that is all zeros.
    """
    if not isinstance(layer, Layer):
        raise TypeError(f"Only a layer or a cell has a pullback to check, but got {layer!r}.")
    _refuse_nothing_to_check(layer)
    generator = np.random.default_rng(seed)

    def random_like(values: Any) -> Any:
        def draw(leaf: Any) -> Any:
            return as_tensor(generator.normal(0, 0.5, leaf.shape)) if is_float(leaf) else leaf

        return tree.map(draw, values)

    layer = tree.map(lambda p: p if p.any() else random_like(p), layer.astype(np.float64))
    layer = with_dropout(layer, generator)
    x = in_dtype(as_tensor(x) if isinstance(x, list) else x, np.float64)
    options = {} if lengths is None else {"lengths": lengths}
    forward, with_pullback, example_state = _entry_points(layer, x, options)
    arguments = [x]
    if example_state is not None:
        arguments.append(
            random_like(example_state) if state is None else in_dtype(state, np.float64)
        )

    with without_pullbacks():
        true_value, true_pullback = gradients.value_with_pullback(forward, layer, *arguments)
        d_value = random_like(true_value)
        truth = true_value, true_pullback(d_value)
    try:
        # Copies, so that code which changes its arguments cannot change the expected answer too.
        layer_copy, arguments, d_value = tree.map(_copy, (layer, arguments, d_value))
        value, pullback = with_pullback(layer_copy, *arguments, **options)
        actual = _named(*_like((value, pullback(d_value)), truth))
    except (TypeError, ValueError) as error:
        raise _PullbackFailed(f"The pullback of {type(layer).__name__} failed: {error}") from error
    is_time_first = has_state(layer) and example_state is not None and not layer.batch_first
    return compare(actual, _named(*truth), timed=["input"] if is_time_first else [])


def _refuse_nothing_to_check(model: Layer) -> None:
    """With no hand-written pullback, automatic differentiation would be compared with itself."""
    layers = layers_in(model)
    users = [layer for layer in layers if author_of(layer._equations_from) == "user"]
    lacking = [layer for layer in users or layers if not _has_pullback(layer)]
    for layer in layers:
        kind, is_lacking = type(layer), any(layer is other for other in lacking)
        near = _misspelt_pullbacks(kind, cutoff=0.6 if is_lacking else 0.85)
        if near or (is_lacking and len(lacking) == len(users or layers)):
            hint = f" Is {near[0]} misspelt?" if near else ""
            raise _PullbackFailed(
                f"{kind.__name__} has no hand-written pullback, so there is nothing to check.\n"
                f"Write a method called value_with_pullback.{hint} A subclass that changes the "
                "forward code does not inherit one."
            )


def _misspelt_pullbacks(kind: type, cutoff: float) -> list[str]:
    """A class's new names that are close to a pullback method's, if it does not define that one."""
    new_names = set(vars(kind)) - set(dir(kind.__base__)) if author_of(kind) == "user" else ()
    return [
        near
        for name in ("value_with_pullback", "step_pullback")
        if hasattr(kind, name) and author_of(getattr(kind, name)) != "user"
        for near in difflib.get_close_matches(name, new_names, cutoff=cutoff)
    ]


def _has_pullback(layer: Layer) -> bool:
    attached = any(hasattr(setting, "has_pullback") for setting in vars(layer).values())
    if isinstance(layer, SequenceLayer) and has_state(layer):
        return attached or layer.has_own_pullback("run_with_pullback")
    return attached or layer.has_own_pullback()


def _entry_points(layer: Any, x: Any, options: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The forward function, the one with a pullback, and an example of the state if it has one."""
    kind = type(layer)
    if isinstance(layer, Cell):
        state = layer.zero_state(x)
        return lambda cell, *step: RNNOutput(*cell(*step)), kind.value_with_pullback, state
    if has_state(layer) and tree.leaves(state := layer.run(x, **options)[1]):  # type: ignore[attr-defined]
        return lambda *call: RNNOutput(*kind.run(*call, **options)), kind.run_with_pullback, state
    return lambda layer, x: layer(x, **options), kind.value_with_pullback, None


def _copy(leaf: Any) -> Any:
    return backend.asarray(np.array(leaf))


def _named(value: Any, gradients: tuple[Any, ...]) -> dict[str, Any]:
    if not isinstance(gradients, tuple):
        raise TypeError(f"it must give a tuple of gradients, but gave {tree.outline(gradients)}.")
    d_layer, d_x, *d_state = gradients
    named = {"value": value, "input": d_x, "state": d_state[0] if d_state else None}
    for path, gradient in tree.named_leaves(d_layer).items():
        named[f"parameter {path}" if path in named else path] = gradient
    return named


def _like(values: Any, example: Any) -> Any:
    """A plain tuple may stand for a named one, as it may in training."""
    if not (isinstance(values, tuple) and isinstance(example, tuple)):
        return values
    if len(values) != len(example):
        raise TypeError(f"it gave a tuple of {len(values)} where one of {len(example)} belongs.")
    parts = map(_like, values, example)
    return type(example)(*parts) if hasattr(example, "_fields") else tuple(parts)
