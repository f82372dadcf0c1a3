"""Each case through the calls that a user of this library makes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from cases import SAMPLED_TOKENS, Case, is_enough, median_interval, seconds_per_call

import rnn_teach as rt
from rnn_teach import xp


class Leaky(rt.Cell):
    """A learner's cell, with no pullback of its own."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        self.weight = rt.glorot_uniform((input_size + hidden_size, 2 * hidden_size), seed=0)

    def zero_state(self, x: rt.Tensor) -> rt.Tensor:
        return rt.zeros((x.shape[0], self.weight.shape[1] // 2))

    def __call__(self, x: rt.Tensor, state: rt.Tensor) -> rt.RNNOutput:
        gate, candidate = xp.split(xp.concatenate([x, state], axis=1) @ self.weight, 2, axis=1)
        keep = rt.sigmoid(gate)
        state = keep * state + (1 - keep) * xp.tanh(candidate)
        return rt.RNNOutput(state, state)


class LeakyWithPullback(Leaky):
    """The same cell, with a pullback as a learner would write it."""

    def value_with_pullback(self, x: rt.Tensor, state: rt.Tensor) -> tuple[rt.RNNOutput, Any]:
        joined = xp.concatenate([x, state], axis=1)
        gate, total = xp.split(joined @ self.weight, 2, axis=1)
        keep, candidate = rt.sigmoid(gate), xp.tanh(total)
        hidden = keep * state + (1 - keep) * candidate

        def pullback(d: rt.RNNOutput) -> tuple[Any, rt.Tensor, rt.Tensor]:
            d_hidden = d.output + d.state
            d_gate = d_hidden * (state - candidate) * keep * (1 - keep)
            d_total = d_hidden * (1 - keep) * (1 - candidate**2)
            d_both = xp.concatenate([d_gate, d_total], axis=1)
            d_x, d_state = xp.split(d_both @ self.weight.T, [x.shape[1]], axis=1)
            return self.gradient(weight=joined.T @ d_both), d_x, d_state + d_hidden * keep

        return rt.RNNOutput(hidden, hidden), pullback


def make_model(case: Case) -> rt.Sequential:
    _, _, vocabulary, hidden = case.size
    if case.cell == "learner's":
        kind = LeakyWithPullback if case.variant == "own pullback" else Leaky
        layer = rt.RecurrentLayer(kind(vocabulary, hidden))
    else:
        layer = getattr(rt, case.cell)(vocabulary, hidden, seed=0, **case.layer_options())
    return rt.Sequential(
        rt.OneHot(vocabulary), layer, rt.Dense(case.output_size(), vocabulary, seed=1)
    )


def loss(model: rt.Sequential, x: rt.Tensor, y: rt.Tensor, lengths: Any) -> rt.Tensor:
    mask = None if lengths is None else rt.length_mask(lengths, len(x))
    return rt.softmax_cross_entropy(model(x, lengths), y, mask)


def seconds(case: Case, backend: str) -> float:
    rt.use_backend(backend)
    model, (x, y) = make_model(case), case.ids()
    if case.job == "infer":
        return seconds_per_call(lambda: rt.to_host(model(x)))
    if case.job == "sample":
        return seconds_per_call(lambda: rt.sample(model, [0], SAMPLED_TOKENS)) / SAMPLED_TOKENS
    if case.job == "trace":
        return seconds_per_call(lambda: rt.trace(model, x, y))

    ticks: list[float] = []

    def batches() -> Iterator[Any]:
        while not ticks or (case.job == "train" and not is_enough(ticks[2:])):
            ticks.append(time.perf_counter())
            yield x, y, case.lengths()

    rt.fit(model, loss, batches(), rt.Adam(1e-3), clip_norm=1.0, progress=False)
    if case.job == "compile":
        return time.perf_counter() - ticks[0]
    return median_interval(ticks[2:])  # JAX asks for the first batches before any step has ended.
