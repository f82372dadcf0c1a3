import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.inspection.experiments import adjustments
from rnn_teach.inspection.measures import gradient_flow as flow
from rnn_teach.inspection.measures.wires import wires

STEPS, BATCH, FEATURES, UNITS = 9, 2, 3, 4
GATED = [rt.LSTMCell, rt.GRUCell, rt.MinGRUCell]
X = np.random.default_rng(0).normal(size=(STEPS, BATCH, FEATURES)).astype(np.float32)


def jiggled(model):
    """With non-zero biases."""
    random = np.random.default_rng(1)
    return rt.tree.map(lambda w: w + random.normal(0, 0.2, w.shape).astype(np.float32), model)


def only(trace, **options):
    (found,) = flow.gradient_flows(trace, **options).values()
    return found


def linear_cell(radius):
    """With no input its state stays at zero, where tanh is the identity."""
    rotation = np.linalg.qr(np.random.default_rng(2).normal(size=(UNITS, UNITS)))[0]
    weight = np.vstack([np.zeros((FEATURES, UNITS)), radius * rotation])
    return rt.BasicRNNCell(FEATURES, UNITS).replace(weight=weight)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(0.1, 5))
def test_a_scaled_rotation_gives_its_radius_to_the_power_of_the_lag(radius):
    cell = adjustments.scale_recurrent_weights(linear_cell(1), radius)
    expected = np.sqrt(UNITS) * radius ** np.arange(STEPS)[::-1]
    np.testing.assert_allclose(only(rt.trace(cell, X)).norms, expected, rtol=1e-4)


def test_norms_hold_where_squares_would_not():
    vectors = np.float32([[3e30, 4e30], [3e-30, -4e-30], [1e-42, 0], [np.inf, 1]])
    np.testing.assert_allclose(flow.norms(vectors), [5e30, 5e-30, 0, np.inf], rtol=1e-6)
    np.testing.assert_allclose(flow.norms(np.array([[-3e200, 4e200]])), [5e200])


@pytest.mark.parametrize("kind", GATED)
def test_with_no_recurrent_weights_the_gated_path_is_the_whole_gradient(kind):
    cell = adjustments.scale_recurrent_weights(jiggled(kind(FEATURES, UNITS, seed=0)), 0)
    layer = rt.BidirectionalRecurrentLayer(cell, cell)
    for found in flow.gradient_flows(rt.trace(layer, X, step=3, lengths=[9, 7]), 1).values():
        np.testing.assert_allclose(found.path_norms, found.norms, rtol=1e-4)
        np.testing.assert_allclose(found.path_shares[found.reached], 1, rtol=1e-4)


def test_share_is_the_projection_of_the_product_of_forget_gates():
    trace = rt.trace(jiggled(rt.LSTMCell(FEATURES, UNITS, seed=0)), X, step=6)
    whole, forget = trace.gradients["cell"][:, 1], trace.values["forget"][:, 1]
    path = whole[6] * forget[6] * forget[5] * forget[4]
    found = only(trace, sequence=1)
    assert found.path_shares[3] == pytest.approx(path @ whole[3] / (whole[3] @ whole[3]), rel=1e-4)
    assert found.path_shares[3] != pytest.approx(1, abs=0.05)
    assert only(trace, tap="hidden").gate is None


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize(("summary", "step"), [(False, 3), (False, -1), (False, -4), (True, -1)])
def test_reached_steps_are_those_with_a_gradient(bidirectional, summary, step):
    model = jiggled(rt.GRU(FEATURES, UNITS, num_layers=2, bidirectional=bidirectional, seed=0))
    trace = rt.trace(rt.Summary(model) if summary else model, X, step=step, lengths=[9, 6])
    for found in flow.gradient_flows(trace, sequence=1).values():
        np.testing.assert_array_equal(found.reached, found.norms > 0)


def test_a_sequence_that_ends_before_the_loss_is_not_reached():
    trace = rt.trace(rt.LSTM(FEATURES, UNITS, seed=0), X, step=7, lengths=[9, 4])
    assert not only(trace, sequence=1).reached.any()


def test_underflow_is_reached_but_zero():
    found = only(rt.trace(linear_cell(1e-6), X))
    assert found.reached.all()
    assert list(found.norms == 0) == [True] * 2 + [False] * 7


def test_truncation_matches_running_the_last_chunk_from_a_carried_state():
    layer = jiggled(rt.LSTM(FEATURES, UNITS, num_layers=2, seed=0))
    chunk = rt.trace(layer, X[4:8], step=2, initial_state=layer.run(X[:4]).state)
    kept = flow.within_chunk(STEPS, loss_step=6, chunk=4)
    for name, whole in flow.gradient_flows(rt.trace(layer, X, step=6)).items():
        expected = np.pad(flow.gradient_flows(chunk)[name].norms, (4, 1))
        np.testing.assert_allclose(whole.norms * kept, expected, rtol=1e-4)


@pytest.mark.parametrize("kind", GATED)
def test_forget_bias_moves_only_the_gate_that_keeps(kind):
    cell = jiggled(kind(FEATURES, UNITS, seed=0))
    before, after = (
        rt.trace(c, X[:1]).values for c in (cell, adjustments.shift_forget_bias(cell, 1.5))
    )
    gate = "forget" if kind is rt.LSTMCell else "update"
    odds = [values[gate] / (1 - values[gate]) for values in (before, after)]
    np.testing.assert_allclose(np.log(odds[1] / odds[0]), 1.5, rtol=1e-4)
    for other in before.keys() - {gate, "hidden"}:
        np.testing.assert_allclose(after[other], before[other], atol=1e-6)
    assert not adjustments.has_forget_bias(kind(FEATURES, UNITS, bias=False))


@pytest.mark.parametrize("kind", [*GATED, rt.BasicRNNCell])
def test_scaling_leaves_what_the_input_does(kind):
    cell = jiggled(kind(FEATURES, UNITS, seed=0))
    scaled = adjustments.scale_recurrent_weights(cell, 3)
    first_step = [c(X[0], c.zero_state(X[0])).output for c in (cell, scaled)]
    np.testing.assert_allclose(*first_step, atol=1e-6)


@pytest.mark.parametrize("kind", GATED)
def test_wires_add_up_in_both_directions_from_any_initial_state(kind):
    cell = jiggled(kind(FEATURES, UNITS, seed=0))
    start = rt.tree.map(lambda zeros: zeros + xp.asarray(X[0, :, :1]), cell.zero_state(X[0]))
    layer = rt.BidirectionalRecurrentLayer(cell, cell)
    trace = rt.trace(layer, X, lengths=[9, 6], initial_state=rt.BidirectionalState(start, start))
    for part in trace.layers.values():
        found = wires(part, sequence=1)
        memory = found["cell" if kind is rt.LSTMCell else "hidden"]
        np.testing.assert_allclose(found["kept"] + found["written"], memory, atol=1e-6)
        assert (found["previous hidden"][5 if part.reverse else 0] == X[0, 1, 0]).all()
