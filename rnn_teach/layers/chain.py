"""Layers one after another: forwards in order, and then their pullbacks in reverse."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from rnn_teach.autodiff.entry_points import direct
from rnn_teach.autodiff.layer import Layer, Pullback
from rnn_teach.cells.cell import RNNOutput, State
from rnn_teach.layers.sequence import SequenceLayer
from rnn_teach.recurrent.fast.token_ids import as_ids, is_skipped_one_hot


def run_chain(layers: Sequence[Layer], x: Any, states: Sequence[State], lengths: Any) -> RNNOutput:
    final_states = []
    for position, (layer, state) in enumerate(zip(layers, states, strict=True)):
        if has_state(layer):
            x, state = layer.run(x, state, lengths)  # type: ignore[attr-defined]
        elif is_skipped_one_hot(layers, position):
            x = as_ids(layer, x)
        else:
            x = layer(x, **_lengths_for(layer, lengths))
        final_states.append(state)
    return RNNOutput(x, tuple(final_states))


def run_chain_with_pullback(
    layers: Sequence[Any], x: Any, states: Sequence[State], lengths: Any
) -> tuple[RNNOutput, Pullback]:
    final_states, pullbacks = [], []
    for position, (layer, state) in enumerate(zip(layers, states, strict=True)):
        if has_state(layer):
            (x, state), layer_pullback = direct(layer, "run_with_pullback")(
                layer, x, state, lengths
            )
        elif is_skipped_one_hot(layers, position):
            x, layer_pullback = as_ids(layer, x), lambda _, layer=layer: (layer.gradient(), None)
        else:
            x, layer_pullback = direct(layer)(layer, x, **_lengths_for(layer, lengths))
        final_states.append(state)
        pullbacks.append(layer_pullback)

    def pullback(d_result: RNNOutput) -> tuple[Any, ...]:
        d_x, d_states = d_result.output, list(d_result.state)
        d_layers = list(layers)
        for i in reversed(range(len(layers))):
            if has_state(layers[i]):
                d_layers[i], d_x, d_states[i] = pullbacks[i](RNNOutput(d_x, d_states[i]))
            else:
                d_layers[i], d_x = pullbacks[i](d_x)
        return tuple(d_layers), d_x, tuple(d_states)

    return RNNOutput(x, tuple(final_states)), pullback


def has_state(layer: Layer) -> bool:
    """Whether `run` is the way to call it. A subclass that changed `__call__` would be bypassed."""
    kind = type(layer)
    return kind.__call__ is SequenceLayer.__call__ and (
        kind.value_with_pullback is SequenceLayer.value_with_pullback or not kind.has_own_pullback()
    )


def _lengths_for(layer: Layer, lengths: Any) -> dict[str, Any]:
    return (
        {"lengths": lengths} if lengths is not None and _takes_lengths(type(layer).__call__) else {}
    )


@functools.lru_cache(maxsize=256)
def _takes_lengths(call: Any) -> bool:
    parameters = inspect.signature(call).parameters.values()
    return any(p.name == "lengths" or p.kind is p.VAR_KEYWORD for p in parameters)
