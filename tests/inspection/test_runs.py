import numpy as np
import pytest

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.inspection.experiments.runs import Run, model_for

TASK = rt.data.FlipFlop(bits=2, length=6)


class Plain(rt.Cell):
    def __init__(self, input_size, hidden_size):
        self.weight = rt.glorot_uniform((input_size + hidden_size, hidden_size), seed=3)

    def zero_state(self, x):
        return rt.zeros((x.shape[0], self.weight.shape[1]))

    def __call__(self, x, state):
        state = xp.tanh(xp.concatenate([x, state], axis=1) @ self.weight)
        return rt.RNNOutput(state, state)


def new_run(source=rt.RNN, rate=0.03):
    return Run(TASK, model_for(TASK, source, 5), rate, clip_norm=0.5)


def test_a_run_matches_a_plain_training_loop():
    run = new_run()
    model, optimizer = run.model, rt.Adam(0.03)
    state, losses, norms, scores = optimizer.init(model), [], [], {}
    for step in range(26):
        scores[step] = float(TASK.loss(model, *run.held_out))
        batch = TASK.batch(32, np.random.default_rng([0, 1, step]))
        loss, gradients = rt.value_and_grad(TASK.loss)(model, *batch)
        gradients, norm = rt.clip_by_global_norm(gradients, 0.5)
        model, state = optimizer.update(model, gradients, state)
        losses, norms = [*losses, float(loss)], [*norms, float(norm)]
    run.train(25)
    assert run.losses == pytest.approx(losses[:25], rel=1e-3)
    assert run.gradient_norms == pytest.approx(norms[:25], rel=1e-3)
    expected = {step: scores[step] for step in (0, 20, 25)}
    assert {step: s.loss for step, s in run.scores.items()} == pytest.approx(expected, rel=1e-3)
    assert run.scores[25].accuracy == TASK.accuracy(run.model, *run.held_out)


@pytest.mark.parametrize("stop_at", [1, 20])
def test_it_stops_at_once_and_goes_on_as_if_it_had_not(stop_at):
    whole, parts = new_run(), new_run()
    whole.train(45)
    parts.train(45, lambda: parts.steps < stop_at)
    assert parts.steps == max(parts.scores) == stop_at
    parts.train(45 - stop_at)
    assert rt.equal(parts.model, whole.model)


@pytest.mark.parametrize(
    "source",
    [
        Plain,
        Plain(2, 7),
        lambda inputs, units, seed: rt.GRU(inputs, units, 2, bidirectional=True, seed=seed),
        rt.Sequential(rt.LSTM(2, 3, seed=0), rt.Dense(3, 2, seed=0)),
    ],
)
def test_any_cell_or_layer_learns(source):
    run = new_run(source)
    run.train(10)
    assert run.scores[10].loss < 0.9 * run.scores[0].loss


def test_a_batch_first_layer_is_not_fed_time_as_its_batch():
    inputs = TASK.batch(3).inputs
    models = [model_for(TASK, rt.LSTM(2, 4, batch_first=b, seed=0), 0) for b in (True, False)]
    np.testing.assert_array_equal(models[0](inputs), models[1](inputs))
    with pytest.raises(ValueError, match="batch_first=False"):
        model_for(TASK, rt.Sequential(rt.LSTM(2, 2, batch_first=True)), 0)


def test_a_run_that_diverges_keeps_its_last_good_model():
    run = new_run(lambda *sizes: rt.RNN(*sizes, nonlinearity="relu", seed=0), rate=1e6)
    with pytest.raises(rt.NonFiniteError):
        run.train(30)
    assert 0 < run.steps == max(run.scores) < 30
    assert np.isfinite(rt.tree.to_vector(run.model)).all()


def test_a_run_goes_on_at_another_rate():
    run, batches = new_run(), [TASK.batch(32, np.random.default_rng([0, 1, n])) for n in range(6)]
    model, state = run.model, rt.Adam(0.03).init(run.model)
    for rate, batch in zip([0.03] * 3 + [0.001] * 3, batches, strict=True):
        gradients, _ = rt.clip_by_global_norm(rt.grad(TASK.loss)(model, *batch), 0.5)
        model, state = rt.Adam(rate).update(model, gradients, state)
    run.train(3)
    run.learning_rate = 0.001
    run.train(3)
    np.testing.assert_allclose(rt.tree.to_vector(run.model), rt.tree.to_vector(model), atol=1e-5)
    assert list(run.scores) == [0, 6]
