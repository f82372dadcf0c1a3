"""Jacobians, fixed points and connectivity, against finite differences and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt
from rnn_teach import xp

STEPS, BATCH, FEATURES, UNITS = 5, 2, 3, 4
quick = settings(max_examples=8, deadline=None, derandomize=True)


class Nested(rt.Cell):
    """A state that is a dict of a matrix, a vector and a count, and a pullback that is wrong."""

    def __init__(self):
        self.weight = rt.glorot_uniform((FEATURES + 5, 5), seed=3)
        self.start = rt.random_normal((1, 1), seed=4)

    def zero_state(self, x):
        zeros = rt.zeros((len(x), 2, 2))
        return {"board": zeros, "parts": (zeros[:, 0, :1] + self.start, np.zeros(len(x), np.int32))}

    def __call__(self, x, state):
        level, count = state["parts"]
        joined = xp.concatenate([x, state["board"].reshape(-1, 4), level], axis=1)
        new = xp.tanh(joined @ self.weight) * (1 + count[:, None] % 2).astype(joined.dtype)
        state = {"board": new[:, :4].reshape(-1, 2, 2), "parts": (new[:, 4:], count + 1)}
        return rt.RNNOutput(new[:, :4], state)


class WrongPullback(rt.BasicRNNCell):
    def step_pullback(self, saved, d_output, d_state, transposed):
        *d_products, d_previous = super().step_pullback(saved, d_output, d_state, transposed)
        return *d_products, 2 * d_previous


class Linear(rt.Cell):
    def __init__(self, matrix):
        self.matrix = np.asarray(matrix, float)

    def zero_state(self, x):
        return rt.zeros((len(x), len(self.matrix)))

    def __call__(self, x, state):
        state = state @ self.matrix.T + x
        return rt.RNNOutput(state, state)


FORWARD = {
    "rnn": lambda: rt.RNN(FEATURES, UNITS, seed=0),
    "gru": lambda: rt.GRU(FEATURES, UNITS, seed=0),
    "min gru": lambda: rt.MinGRU(FEATURES, UNITS, seed=0),
    "stack with a readout": lambda: rt.Sequential(
        rt.LSTM(FEATURES, UNITS, 2, forget_bias=1, seed=0), rt.Dense(UNITS, 6, seed=1)
    ),
    "nested state": lambda: rt.RecurrentLayer(Nested()),
    "wrong pullback": lambda: rt.RecurrentLayer(WrongPullback(FEATURES, UNITS, seed=0)),
}
OTHERS = {
    "bidirectional": lambda: rt.GRU(FEATURES, UNITS, 2, bidirectional=True, seed=0),
    "classifier": lambda: rt.Sequential(
        rt.Summary(rt.LSTM(FEATURES, UNITS, seed=0)), rt.Dense(UNITS, 6, seed=1)
    ),
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def differences(function, vector):
    nudges = 1e-6 * np.eye(vector.size).reshape(-1, *vector.shape)
    return np.stack([(function(vector + h) - function(vector - h)) / 2e-6 for h in nudges], -1)


@pytest.mark.parametrize("name", FORWARD)
def test_jacobians_match_finite_differences(name):
    model, x = FORWARD[name]().astype(float), normal(STEPS, BATCH, FEATURES)
    found = rt.step_jacobians(model, x)
    for t in (0, 3):
        state = rt.to_host(model.run(x[:t, 1:])[1])

        def step(vector, t=t, state=state):
            nudged = rt.tree.from_vector(vector, state)
            return np.asarray(rt.tree.to_vector(model.run(x[t : t + 1, 1:], nudged)[1]))

        vector = np.array(rt.tree.to_vector(state), float)
        vector[-1] += 0.5 * (name == "nested state")  # a nudge must not change the count
        np.testing.assert_allclose(found[t, 1], differences(step, vector), atol=1e-7)


def test_jacobians_carry_a_traces_gradient_back_in_either_direction():
    model, x = rt.GRU(FEATURES, UNITS, bidirectional=True, seed=0), normal(STEPS, BATCH, FEATURES)
    layers = rt.trace(model.astype(float), x, step=2).layers
    for name, earlier in [("layer 0 forward", 1), ("layer 0 backward", 3)]:
        d = layers[name].gradients["hidden"][:, 0]
        jacobian = rt.step_jacobians(model, x, layer=name)[2, 0]
        np.testing.assert_allclose(d[2] @ jacobian, d[earlier], rtol=1e-9)


def test_jacobians_follow_an_initial_state_and_batch_first():
    model = rt.RNN(FEATURES, UNITS, batch_first=True, seed=0).astype(float)
    x, state = normal(BATCH, STEPS, FEATURES), (normal(BATCH, UNITS, seed=1),)
    slopes = 1 - np.asarray(model.run(x, state)[0]).swapaxes(0, 1) ** 2
    expected = slopes[..., None] * np.asarray(model.cells[0].weight)[FEATURES:].T
    np.testing.assert_allclose(rt.step_jacobians(model, x, initial_state=state), expected)


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.3, 1.0, 4.0]))
def test_a_linear_cell_has_the_one_fixed_point_that_algebra_gives(seed, scale):
    matrix, held = scale * normal(3, 3, seed=seed), normal(3, seed=seed + 1)
    (point,) = rt.fixed_points(Linear(matrix), normal(STEPS, BATCH, 3), held, starts=8)
    np.testing.assert_allclose(point.vector, np.linalg.solve(np.eye(3) - matrix, held), atol=1e-6)
    np.testing.assert_allclose(
        matrix @ point.eigenvectors, point.eigenvectors * point.eigenvalues, atol=1e-9
    )
    assert point.unstable_directions == np.sum(np.abs(np.linalg.eigvals(matrix)) > 1)


def test_three_latches_have_the_corners_edges_faces_and_centre_of_a_cube():
    cell = rt.BasicRNNCell(3, 3).replace(weight=np.vstack([3 * np.eye(3), 2 * np.eye(3)]))
    points = rt.fixed_points(cell, np.sign(normal(30, 4, 3)))
    level = 0.9575040240772688  # solves h = tanh(2h)
    assert [p.kind for p in points] == ["stable"] * 8 + ["saddle"] * 18 + ["unstable"]
    assert len({tuple(np.rint(p.vector)) for p in points}) == 27
    for point in points:
        np.testing.assert_allclose(point.vector, level * np.rint(point.vector), atol=1e-7)
        np.testing.assert_allclose(
            point.eigenvalues, np.sort(2 * (1 - point.vector**2))[::-1], atol=1e-6
        )


def test_a_fixed_points_state_and_output_are_the_models_own():
    model = rt.Sequential(
        rt.Embedding(7, 3, seed=0), rt.LSTM(3, 4, 2, seed=0), rt.Dense(4, 7, seed=0)
    )
    point = rt.fixed_points(model, [[5], [2], [5]], starts=8)[0]
    outputs, state = model.run(np.full((9, 1), 5), point.state)  # 5 is the commonest token
    np.testing.assert_allclose(rt.tree.to_vector(state), point.vector, atol=1e-6)
    np.testing.assert_allclose(outputs[-1, 0], point.output, atol=1e-6)


def test_the_ghost_of_a_fixed_point_is_slow_and_not_fixed():
    # h = tanh(2h + b) loses its lower two solutions at b = 0.5328, where h = −1/√2.
    cell, x = rt.BasicRNNCell(1, 1).replace(weight=[[1.0], [2.0]]), [[[-3.0]], [[3.0]]]
    assert [point.kind for point in rt.fixed_points(cell, x, [0.54])] == ["stable"]
    _, ghost = rt.fixed_points(cell, x, [0.54], tolerance=0.01)
    assert ghost.kind == "slow"
    assert ghost.vector[0] == pytest.approx(-0.707, abs=0.01)


def test_an_integrator_is_marginal_at_rest_and_has_no_fixed_point_when_driven():
    x = normal(STEPS, BATCH, 1)
    assert {p.kind for p in rt.fixed_points(Linear([[1.0]]), x, starts=8)} == {"marginal"}
    assert rt.fixed_points(Linear([[1.0]]), x, [1.0], starts=8) == []


@pytest.mark.parametrize("name", FORWARD | OTHERS)
def test_connectivity_matches_finite_differences(name):
    model, x = (FORWARD | OTHERS)[name]().astype(float), normal(STEPS, BATCH, FEATURES)

    def scores(x):
        outputs = np.asarray(model(x))
        return (outputs if name == "classifier" else outputs[3])[1]

    sizes = np.linalg.norm(differences(scores, x).reshape(-1, *x.shape)[:, :, 1], axis=-1)
    top_guess = sizes[scores(x).argmax()]
    np.testing.assert_allclose(rt.input_connectivity(model, x, 3)[:, 1], top_guess, atol=1e-7)
    np.testing.assert_allclose(rt.input_connectivity(model, x, 3, 2)[:, 1], sizes[2], atol=1e-7)
    if name in FORWARD:
        by_lag = rt.connectivity_by_lag(model, x, lags=6)[3, 1]
        np.testing.assert_allclose(by_lag, [*top_guess[3::-1], 0, 0], atol=1e-7)


@quick
@given(st.integers(0, 8), st.integers(1, 12), st.booleans())
def test_connectivity_by_lag_agrees_for_any_window(step, lags, batch_first):
    reader = rt.GRU(7, UNITS, batch_first=batch_first, seed=0)
    model = rt.Sequential(rt.OneHot(7), reader, rt.Dense(UNITS, 7, seed=1))
    ids = np.random.default_rng(0).integers(7, size=(BATCH, 9) if batch_first else (9, BATCH))
    expected = np.pad(rt.input_connectivity(model, ids, step)[step::-1], [(0, lags), (0, 0)])
    found = rt.connectivity_by_lag(model, ids, lags, slice(step, None))[0]
    np.testing.assert_allclose(found.T, expected[:lags], rtol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, x: rt.step_jacobians(m, x, layer="top"), "The layers: .*layer 0"),
        (lambda m, x: rt.step_jacobians(m, x[:, 0]), "add a batch axis"),
        (lambda m, x: rt.step_jacobians(rt.GRU(3, 700), np.tile(x, (30, 1, 1))), "Pass a slice"),
        (lambda m, x: rt.fixed_points(m, x, x[0]), r"shaped \(3,\) with no batch axis"),
        (lambda m, x: rt.fixed_points(m, x, starts=0), "at least 1"),
        (lambda m, x: rt.fixed_points(m, x, [np.nan, 0, 0]), "finite"),
        (lambda m, x: rt.input_connectivity(m, x, STEPS), "from -5 to 4"),
        (lambda m, x: rt.input_connectivity(m, x, output=UNITS), "from 0 to 3"),
        (lambda m, x: rt.connectivity_by_lag(OTHERS["bidirectional"](), x), "input_connectivity"),
    ],
)
def test_bad_arguments_say_what_to_do(call, message):
    with pytest.raises(ValueError, match=message):
        call(FORWARD["gru"](), normal(STEPS, BATCH, FEATURES))
