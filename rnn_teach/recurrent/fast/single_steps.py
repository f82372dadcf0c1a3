"""A model as a function of one step, for loops in which each input depends on the last output."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rnn_teach import tree
from rnn_teach.backend import Tensor
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import State
from rnn_teach.layers.chain import has_state
from rnn_teach.layers.dense import Dense
from rnn_teach.layers.sequential import Sequential
from rnn_teach.recurrent.fast import input_products
from rnn_teach.recurrent.fast.choice import is_staged
from rnn_teach.recurrent.fast.token_ids import is_skipped_one_hot
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.stacked import Stacked

Step = Callable[[Tensor, State], tuple[Tensor, State]]


def one_step(layer: Any, batch_first: bool, given_ids: bool = False) -> Step:
    """`step(x, state) -> (y, state)`, the same as running `layer` on a sequence of length 1.

    Weights are arranged once and nothing is checked, so run the model the usual way first.
    """
    if layer._equations_from is Sequential:
        skipped = [is_skipped_one_hot(layer.layers, i) for i in range(len(layer.layers))]
        parts = zip(layer.layers, skipped, [False, *skipped], strict=False)
        return _in_a_row(
            [_unchanged if skip else one_step(part, batch_first, ids) for part, skip, ids in parts]
        )
    if layer._equations_from is Stacked:
        first, *others = layer.layers
        return _in_a_row([one_step(first, False, given_ids), *[one_step(o, False) for o in others]])
    if layer._equations_from is RecurrentLayer and is_staged(layer.cell):
        return _staged(layer.cell, given_ids)
    if layer._equations_from is Dense:
        affine = Affine(layer.weight, layer.bias)
        return lambda x, _: (affine(x), None)

    def as_short_sequence(x: Tensor, state: State) -> tuple[Tensor, State]:
        step = (slice(None), 0) if batch_first else 0
        x = tree.map(lambda x: x[:, None] if batch_first else x[None], x)
        y, state = layer.run(x, state) if has_state(layer) else (layer(x), None)
        return tree.map(lambda y: y[step], y), state

    return as_short_sequence


def _unchanged(x: Tensor, state: State) -> tuple[Tensor, State]:
    return x, state


def _staged(cell: Any, given_ids: bool) -> Step:
    (affine, _), recurrent = cell._arranged()
    look_up = input_products.look_up(cell, affine)

    def step(x: Tensor, state: State) -> tuple[Tensor, State]:
        from_input = (
            look_up(x) if given_ids else cell.by_gate(affine(x.astype(affine.weight.dtype)))
        )
        return cell.step(from_input, state, recurrent)[:2]

    return step


def _in_a_row(steps: list[Step]) -> Step:
    def step(x: Tensor, states: State) -> tuple[Tensor, State]:
        next_states = []
        for layer_step, state in zip(steps, states, strict=True):
            x, state = layer_step(x, state)
            next_states.append(state)
        return x, tuple(next_states)

    return step
