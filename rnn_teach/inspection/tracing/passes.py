"""Finding a model's recurrent layers, and running it with a probe in each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import map_layers
from rnn_teach.backend.structure import flatten
from rnn_teach.cells import Cell
from rnn_teach.cells.cell import State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.probe import Probe, has_own_loop
from rnn_teach.layers.chain import has_state
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.layer import RecurrentLayer

ClampsBySite = tuple[tuple[Clamp, ...], ...]


class Site(NamedTuple):
    name: str
    layer: RecurrentLayer
    depth: int
    is_reversed: bool


def find_sites(model: Any) -> list[Site]:
    """Named "layer 0", or "layer 0 forward" and "layer 0 backward", and so on."""
    kinds = (RecurrentLayer, BidirectionalRecurrentLayer)
    parts = flatten(model, is_leaf=lambda part: isinstance(part, kinds))[0]
    sites = []
    for depth, layer in enumerate(part for part in parts if isinstance(part, kinds)):
        if isinstance(layer, RecurrentLayer):
            sites.append(Site(f"layer {depth}", layer, depth, False))
        else:
            sites.append(Site(f"layer {depth} forward", layer.forward, depth, False))
            sites.append(Site(f"layer {depth} backward", layer.backward, depth, True))
    if not sites:
        raise TypeError(
            "There is no recurrent layer to trace. Give a cell, a recurrent layer, or a model "
            f"that holds one; this is a {type(model).__name__}."
        )
    return sites


def what_to_follow(follow: str | None, sites: list[Site], clamps: tuple[Clamp, ...]) -> str:
    if follow not in (None, "pullback", "autodiff"):
        raise ValueError(f'follow must be "pullback" or "autodiff", but got {follow!r}.')
    can_follow = not clamps and all(_runs_as_usual(site.layer) for site in sites)
    if follow == "pullback" and not can_follow:
        raise ValueError(
            "A hand-written pullback cannot be followed through a clamp, or through a layer with "
            'forward code of its own. Use follow="autodiff".'
        )
    has_one = any(site.layer.cell.has_own_pullback() or has_own_loop(site.layer) for site in sites)
    return "pullback" if follow != "autodiff" and can_follow and has_one else "autodiff"


def clamps_by_site(clamps: tuple[Clamp, ...], sites: list[Site]) -> ClampsBySite:
    names = [site.name for site in sites]
    for clamp in clamps:
        if clamp.layer not in (None, *names, *range(len(names))):
            raise ValueError(f"There is no layer {clamp.layer!r} to clamp. The layers: {names}.")
    return tuple(
        tuple(clamp for clamp in clamps if clamp.layer in (None, name, number))
        for number, name in enumerate(names)
    )


def check_records(
    records: dict[int, list[Any]],
    sites: list[Site],
    by_site: ClampsBySite,
    clamps: tuple[Clamp, ...],
) -> None:
    if not records:
        raise ValueError("No recurrent layer took a step, so there is nothing to trace.")
    for number, runs in records.items():
        if len(runs) > 1:
            raise ValueError(
                f"The model ran {sites[number].name} {len(runs)} times, and a trace has room for "
                "one. Trace that layer by itself."
            )
    for clamp in clamps:
        taps = [
            name for n, runs in records.items() if clamp in by_site[n] for _, name in runs[0][0]
        ]
        if clamp.tap not in taps:
            raise ValueError(
                f"There is no tap {clamp.tap!r} to clamp. The taps: {list(dict.fromkeys(taps))}."
            )


def values_pass(model: Any, inputs: Any, state: State, lengths: Any, clamps: ClampsBySite) -> Any:
    """The outputs, and what each probe saw."""
    records: dict[int, list[Any]] = {}

    def record(number: int, *seen: Any) -> None:
        records.setdefault(number, []).append(seen)

    with without_pullbacks():
        return _run(_probed(model, clamps, {}, record), inputs, state, lengths), records


def gradients_pass(
    nudges: dict[int, Any],
    d_outputs: Any,
    followed: str,
    model: Any,
    inputs: Any,
    state: State,
    lengths: Any,
    clamps: ClampsBySite,
) -> dict[int, Any]:
    """The gradient at each nudge."""

    def outputs(nudges: dict[int, Any]) -> Any:
        return _run(_probed(model, clamps, nudges, lambda *_: None), inputs, state, lengths)

    with without_pullbacks() if followed == "autodiff" else nullcontext():
        return gradients.value_with_pullback(outputs, nudges)[1](d_outputs)[0]


def _probed(
    model: Any, clamps: ClampsBySite, nudges: dict[int, Any], record: Callable[..., None]
) -> Any:
    sites, numbers = find_sites(model), count()

    def with_probe(layer: RecurrentLayer) -> RecurrentLayer:
        n = next(numbers)
        probe: Cell = Probe(
            layer, sites[n].is_reversed, clamps[n], nudges.get(n), partial(record, n)
        )
        return RecurrentLayer(probe) if _runs_as_usual(layer) else layer.replace(cell=probe)

    return map_layers(with_probe, model, RecurrentLayer)


def _runs_as_usual(layer: RecurrentLayer) -> bool:
    return has_state(layer) and type(layer).run is RecurrentLayer.run


def _run(model: Any, inputs: Any, state: State, lengths: Any) -> Any:
    if state is not None:
        return model.run(inputs, state, lengths)[0]
    return model(inputs) if lengths is None else model(inputs, lengths=lengths)
