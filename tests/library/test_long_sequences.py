"""Work and memory grow in proportion to the length. Nothing here is timed."""

import cProfile
import tracemalloc

import numpy as np
import pytest
from specimens import ON_JAX, Elman, cell_of, normal, thinned

import rnn_teach as rt
from rnn_teach import xp


def peak_memory(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def function_calls(function, *arguments):
    with cProfile.Profile() as profile:
        function(*arguments)
    return sum(entry.callcount for entry in profile.getstats())


def gradient(layer, x):
    return rt.grad(lambda pair: xp.sum(pair[0](pair[1], [len(x), 3])))((layer, x))


@pytest.mark.parametrize("kind", thinned(["no_pullback", "lstm", "own_pullback", "min_gru"], 2))
@pytest.mark.parametrize("task", [gradient, rt.trace])
def test_memory_and_function_calls_are_linear(task, kind):
    layer = rt.RecurrentLayer(cell_of(kind))
    task(layer, normal(3, 2, 3))
    short, long = (peak_memory(task, layer, normal(steps, 2, 3)) for steps in (30, 120))
    assert long < 4.5 * short
    # Counts are exact, so even a small quadratic term shows. JAX's caches make its own vary.
    a, b, c = (function_calls(task, layer, normal(steps, 2, 3)) for steps in (20, 60, 100))
    assert (c - b) - (b - a) < a * (2 if ON_JAX else 0.05)


def test_a_learners_cell_runs_over_ten_thousand_steps():
    d_layer, d_x = gradient(rt.RecurrentLayer(Elman(3, 4, seed=0)), normal(10_000, 2, 3))
    assert np.isfinite(rt.global_norm(d_layer)) and np.all(d_x[:, 0] != 0)


def test_tracing_the_forward_code_makes_no_array_of_the_whole_sequence_at_each_step(monkeypatch):
    """That is how stacking or indexing a traced sequence comes to cost the square of its length."""
    made, zeros = [], np.zeros
    monkeypatch.setattr(np, "zeros", lambda *a, **k: made.append((x := zeros(*a, **k)).size) or x)

    def elements_made(steps):
        made.clear()
        with rt.without_pullbacks():
            gradient(rt.RecurrentLayer(cell_of("no_pullback")), normal(steps, 2, 3))
        return sum(made)

    assert elements_made(200) <= 5 * elements_made(50)


def test_running_a_layer_keeps_nothing_for_a_backward_pass():
    layer, x = rt.LSTM(3, 32, seed=0), normal(1000, 16, 3, dtype=np.float32)
    layer(x)
    outputs = 1000 * 16 * 32 * 4  # bytes; the projected inputs are four times this
    assert peak_memory(layer, x) < 6 * outputs
