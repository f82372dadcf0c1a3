"""Finding a model's recurrent layers, and naming them."""

from __future__ import annotations

from typing import Any, NamedTuple

from rnn_teach.backend.structure import flatten
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer
from rnn_teach.recurrent.reversed import ReversedRecurrentLayer


class Site(NamedTuple):
    name: str
    layer: RecurrentLayer
    depth: int
    is_reversed: bool


def find_sites(model: Any) -> list[Site]:
    """Named "layer 0", or "layer 0 forward" and "layer 0 backward", and so on."""
    kinds = (RecurrentLayer, ReversedRecurrentLayer, BidirectionalRecurrentLayer)
    parts = flatten(model, is_leaf=lambda part: isinstance(part, kinds))[0]
    sites = []
    for depth, layer in enumerate(part for part in parts if isinstance(part, kinds)):
        if isinstance(layer, RecurrentLayer):
            sites.append(Site(f"layer {depth}", layer, depth, False))
        elif isinstance(layer, ReversedRecurrentLayer):
            sites.append(Site(f"layer {depth}", layer.backward, depth, True))
        else:
            sites.append(Site(f"layer {depth} forward", layer.forward, depth, False))
            sites.append(Site(f"layer {depth} backward", layer.backward, depth, True))
    if not sites:
        raise TypeError(
            "There is no recurrent layer to trace. Give a cell, a recurrent layer, or a model "
            f"that holds one; this is a {type(model).__name__}."
        )
    return sites


def has_own_loop(layer: RecurrentLayer) -> bool:
    is_changed = type(layer).run_with_pullback is not RecurrentLayer.run_with_pullback
    return is_changed and layer.has_own_pullback("run_with_pullback")
