"""The curves of the gradient flow picture, and the stretches of time that they do not reach."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rnn_teach.inspection.measures.gradient_flow import Flow, within_chunk
from rnn_widgets.kit import Axis, By, style

Flows = Mapping[str, Sequence[Mapping[str, Flow]]]  # by model, snapshot and layer


@dataclass(frozen=True)
class Curve:
    """One direction of one layer of one model, through training."""

    name: str
    color: str
    is_top: bool
    snapshots: Sequence[Flow]
    kept: np.ndarray  # the steps that the gradient gets to, after truncation

    @property
    def flow(self) -> Flow:
        return self.snapshots[0]

    @property
    def steps(self) -> np.ndarray:
        return steps_where(self.kept)

    def through_training(self, field: str) -> np.ndarray:
        """One of a flow's arrays, as (snapshots, time), before truncation."""
        return np.stack([getattr(flow, field) for flow in self.snapshots])

    @property
    def norms(self) -> np.ndarray:
        return np.where(self.kept, self.through_training("norms"), 0)

    def dead_zones(self, length: int) -> Iterator[tuple[str, float, int]]:
        """Each stretch of steps that gets no gradient: why not, its middle and its width."""
        steps, reached = np.arange(len(self.kept)), self.flow.reached
        reasons = {
            "padding": steps >= length,
            "past the loss": ~reached & (steps < length),
            "truncated": reached & ~self.kept,
        }
        for reason, where in reasons.items():
            if where.any():
                yield reason, steps[where].mean(), int(where.sum())


def steps_where(where: np.ndarray) -> np.ndarray:
    """Each step's number, or NaN, which is not drawn."""
    return np.where(where, np.arange(where.shape[-1]), np.nan)


def snapshot(values: np.ndarray, *cursors: str) -> By:
    """Make the first axis follow the slider through training, if there is one."""
    return By(values, "training", *cursors) if len(values) > 1 else By(values[0], *cursors)


def curves_of(flows: Flows, chunk: int | None) -> Iterator[Curve]:
    """Top layers first."""
    count = max(map(len, flows.values()))
    for color, (model, run) in zip(style.SERIES, flows.items(), strict=False):
        top = max(flow.depth for flow in run[0].values())
        both_ways = any(flow.reverse for flow in run[0].values())
        for layer, flow in sorted(run[0].items(), key=lambda item: -item[1].depth):
            name = f"{model if len(flows) > 1 else 'layer'} {flow.depth}" if top else model
            name += (" ←" if flow.reverse else " →") * both_ways
            kept = flow.reached
            if chunk:
                kept = kept & within_chunk(len(kept), np.flatnonzero(kept).max(initial=0), chunk)
            # A model with no snapshots of its own stands still beside those that have them.
            snapshots = [run[i % len(run)][layer] for i in range(count)]
            yield Curve(name, color, flow.depth == top, snapshots, kept)


def size_axis(curves: Sequence[Curve]) -> Axis:
    """Wide enough for every size, in strides that keep it still under a small change."""
    sizes = np.array([curve.through_training("norms") for curve in curves])
    powers = np.log10(sizes[(sizes > 0) & np.isfinite(sizes)])
    high = min(2 * math.ceil(powers.max() / 2 + 0.1), 308) if powers.size else 0
    low = min(4 * math.floor(powers.min(initial=high) / 4), high - 4)
    return Axis(10.0**low, 10.0**high, "gradient norm", log=True, grid=True)


def heights_for_names(curves: Sequence[Curve], axis: Axis, line: float = 0.06) -> np.ndarray:
    """Just above each curve at each step, moved apart where names would lie on each other."""
    wanted = style.fraction([curve.norms for curve in curves], axis.low, axis.high, log=True)
    wanted = np.nan_to_num(wanted, nan=1).clip(0, 1) + 0.8 * line
    order = np.argsort(wanted, axis=0)
    room = line * np.arange(len(curves))[:, None, None]
    lifted = np.maximum.accumulate(np.take_along_axis(wanted, order, 0) - room)
    shares = np.take_along_axis(lifted.clip(0, 1 - line * len(curves)) + room, order.argsort(0), 0)
    return axis.low ** (1 - shares) * axis.high**shares
