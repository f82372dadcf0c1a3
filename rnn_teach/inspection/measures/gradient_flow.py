"""How a loss's gradient travels back through time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rnn_teach.inspection.measures.wires import one_sequence
from rnn_teach.inspection.tracing.trace import LayerTrace, Trace


@dataclass(frozen=True)
class Flow:
    """One layer's gradient for one sequence. Each array has an entry for every step."""

    tap: str
    depth: int
    reverse: bool
    norms: np.ndarray
    """The length of ∂loss/∂tap: 0 where it underflows, infinite or NaN where it overflows."""
    reached: np.ndarray
    """False where the loss cannot depend on the step: beyond the loss, or in padding."""
    gate: str | None = None
    path_norms: np.ndarray | None = None
    """The length of the part that has come back from the loss through `gate` alone."""
    path_shares: np.ndarray | None = None
    """That part's projection on the whole gradient. It and the other paths' shares add up to 1."""


def norms(vectors: np.ndarray) -> np.ndarray:
    """The length of each row, right even where its squares would overflow or underflow."""
    with np.errstate(all="ignore"):
        lengths = np.hypot.reduce(vectors.astype(np.float64), axis=-1, initial=0)
    # Below the smallest normal float, digits are lost, and some backends give 0 already.
    return np.where(lengths < np.finfo(vectors.dtype).tiny, 0.0, lengths)


def gradient_flows(trace: Trace, sequence: int = 0, tap: str | None = None) -> dict[str, Flow]:
    """The flow through each layer of a trace.

    `tap` is the value to differentiate for. By default, and for a cell that has no such tap, it is
    the cell's memory: "cell" if it has one, otherwise its last value, which is its state.
    """
    flows = {}
    for name, reached in _reached_steps(trace, sequence).items():
        layer = trace.layers[name]
        chosen = next(
            t for t in (tap, "cell", "hidden", *reversed(layer.gradients)) if t in layer.gradients
        )
        gradient = one_sequence(layer.gradients, sequence)[chosen]
        memory, gate = layer.cell._declared("MEMORY") or (None, None)
        if gate not in layer.values or chosen != memory or not reached.any():
            flows[name] = Flow(chosen, layer.depth, layer.reverse, norms(gradient), reached)
            continue
        whole = norms(gradient)
        path = _gated_path(layer, gradient, one_sequence(layer.values, sequence)[gate], reached)
        with np.errstate(all="ignore"):
            shares = (path / whole[:, None] * (gradient / whole[:, None])).sum(axis=1)
        shares[(whole == 0) | ~np.isfinite(whole)] = np.nan
        flows[name] = Flow(
            chosen, layer.depth, layer.reverse, whole, reached, gate, norms(path), shares
        )
    return flows


def _gated_path(
    layer: LayerTrace, gradient: np.ndarray, gate: np.ndarray, reached: np.ndarray
) -> np.ndarray:
    """The gradient at the step where it enters the layer, times each gate on the way back."""
    order = np.flatnonzero(reached)[:: 1 if layer.reverse else -1]
    path = np.zeros(gradient.shape)
    with np.errstate(all="ignore"):
        path[order] = np.cumprod([gradient[order[0]], *gate[order[:-1]]], axis=0, dtype=np.float64)
    return path


def _reached_steps(trace: Trace, sequence: int) -> dict[str, np.ndarray]:
    """Going down the layers, the steps that the loss depends on. Zeros there are underflow."""
    reached: dict[str, np.ndarray] = {}
    steps = np.arange(len(trace.top.inputs))
    real = steps < trace.top.lengths[sequence]
    above = real
    if trace.step is not None:
        # Sequences of different lengths may each have a loss step of their own: the last one that
        # has any gradient in the top layer.
        gradients = np.hstack(list(one_sequence(trace.gradients, sequence).values()))
        above = real & (steps == max(steps[gradients.any(axis=1)], default=trace.step))
    for depth in sorted({layer.depth for layer in trace.layers.values()}, reverse=True):
        level = {name: layer for name, layer in trace.layers.items() if layer.depth == depth}
        for name, layer in level.items():
            back = slice(None, None, 1 if layer.reverse else -1)
            reached[name] = real & np.logical_or.accumulate(above[back])[back]
        above = np.any([reached[name] for name in level], axis=0)
    return {name: reached[name] for name in trace.layers}


def within_chunk(steps: int, loss_step: int, chunk: int) -> np.ndarray:
    """The steps that one step's loss still reaches when backpropagation is cut every `chunk` steps.

    The state is carried over a cut and the gradient is not, so inside the loss's own chunk the
    gradient is that of the whole sequence, and before it there is none.
    """
    return np.arange(steps) >= loss_step - loss_step % chunk
