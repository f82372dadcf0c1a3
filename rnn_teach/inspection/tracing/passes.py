"""The two passes of a trace: one that collects values, and one that collects gradients."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import count
from typing import Any

from rnn_teach.autodiff import gradients
from rnn_teach.autodiff.pullbacks import without_pullbacks
from rnn_teach.autodiff.value import map_layers
from rnn_teach.backend import context
from rnn_teach.cells import Cell
from rnn_teach.cells.cell import State
from rnn_teach.inspection.tracing.clamps import Clamp
from rnn_teach.inspection.tracing.probe import Probe
from rnn_teach.inspection.tracing.sites import Site, find_sites, has_own_loop
from rnn_teach.layers.chain import has_state
from rnn_teach.recurrent.layer import RecurrentLayer

ClampsBySite = tuple[tuple[Clamp, ...], ...]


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

    with without_pullbacks(), context.setting(context.inside_layer, True):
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
        return _run(_probed(model, clamps, nudges, _ignore), inputs, state, lengths)

    with without_pullbacks() if followed == "autodiff" else nullcontext():
        found = gradients.differentiate(lambda nudges: (outputs(nudges), None), nudges)
        return found.pullback(d_outputs)


def _probed(
    model: Any, clamps: ClampsBySite, nudges: dict[int, Any], record: Callable[..., None]
) -> Any:
    sites, numbers = find_sites(model), count()

    def with_probe(layer: RecurrentLayer) -> RecurrentLayer:
        n = next(numbers)
        probe: Cell = Probe(
            layer, sites[n].is_reversed, clamps[n], nudges.get(n), partial(record, n)
        )
        probed = RecurrentLayer(probe) if _runs_as_usual(layer) else layer._with(cell=probe)
        return probed._with_noise_key(layer._noise_key)

    return map_layers(with_probe, model, RecurrentLayer)


def _ignore(*_: Any) -> None:
    """The second pass has no values to record."""


def _runs_as_usual(layer: RecurrentLayer) -> bool:
    return has_state(layer) and type(layer).run is RecurrentLayer.run


def _run(model: Any, inputs: Any, state: State, lengths: Any) -> Any:
    if state is not None:
        return model.run(inputs, state, lengths)[0]
    return model(inputs) if lengths is None else model(inputs, lengths=lengths)
