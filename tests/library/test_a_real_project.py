"""Weight decay, schedules, early stopping, checkpoints, and the layers of a deeper model."""

import pickle
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from specimens import (
    LENGTHS,
    Elman,
    Leaky,
    assert_close,
    examples,
    language_model,
    normal,
    randomized,
    sequences,
    token_ids,
)

import rnn_teach as rt
from rnn_teach import xp

fit = partial(rt.fit, progress=False)
X = sequences()


def descending(model):
    """With plain SGD, each step lowers the weight by the learning rate."""
    return xp.sum(model["w"])


def text_loss(model, state, x, y):
    logits, state = model.run(x, state)
    return rt.softmax_cross_entropy(logits, y), state


def test_weight_decay_is_apart_from_the_gradient():
    w, mean, square = np.array([2.0, -3.0]), 0, 0
    found = fit({"w": w}, lambda m: xp.sum(m["w"] ** 3), [()] * 3, rt.Adam(0.1, weight_decay=0.5))
    for step in (1, 2, 3):
        gradient = 3 * w**2
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        w = w * (1 - 0.1 * 0.5) - 0.1 * direction
    assert_close(found.model["w"], w)


def rates_of(result):
    return -np.diff([*result.losses, float(result.model["w"][0])])


def test_a_warm_up_leads_into_its_schedule_and_a_new_schedule_starts_at_its_start():
    optimizer = rt.SGD(rt.warm_up(rt.cosine_decay(1.0, 2), 2))
    half = fit({"w": np.zeros(1)}, descending, [()] * 3, optimizer)
    whole = fit(half, descending, [()] * 2, optimizer)
    assert_close(rates_of(whole), np.array([0.5, 1, 1, 0.525, 0.05]))
    again = fit(fit(whole, descending, [()], rt.SGD(rt.cosine_decay(2.0, 2))), descending, [()])
    assert_close(rates_of(again)[5:], np.array([2, 1.05]))


def test_early_stopping_keeps_the_best_model_and_can_go_on_from_the_last():
    def validation(model):
        return abs(float(model["w"][0]) + 4)

    options = {"validation": validation, "validate_every": 2, "patience": 3}
    result = fit({"w": np.zeros(1)}, descending, [()] * 50, rt.SGD(1.0), **options)
    assert (result.steps, result.best_step, result.stopped_early) == (10, 4, True)
    assert (result.model["w"].tolist(), result.last_model["w"].tolist()) == ([-4], [-10])
    assert fit(result, descending, [()]).model["w"].tolist() == [-11]
    with pytest.raises(ValueError, match="patience needs validation"):
        fit({"w": np.zeros(1)}, descending, [()], patience=3)


class Killed(BaseException):
    """Nothing in `fit` catches it, so nothing gets saved on the way out."""


MODEL = language_model(rt.LSTM, num_layers=2, dropout=0.3)


def run(
    path, killed_at=None, rate=0.05, data_seed=0, loss=text_loss, model=MODEL, shift=0, **options
):
    def chunks():
        generator = np.random.default_rng(data_seed)
        for number in range(11):
            if number == killed_at:
                raise Killed
            ids = (generator.integers(7, size=(2, 5, 2)) + shift * (number == 0)) % 7
            yield None if number == 6 else tuple(ids)

    return rt.fit_truncated(
        model,
        loss,
        chunks(),
        rt.Adam(rt.warm_up(rate, 4), weight_decay=0.1),
        validation=[(token_ids(), token_ids(1))],
        validate_every=2,
        snapshot_every=4,
        checkpoint=path,
        checkpoint_every=3,
        progress=False,
        **{"patience": 4} | options,
    )


@examples(8)
@given(kills=st.lists(st.integers(0, 10), min_size=1, max_size=3))
def test_a_run_that_is_killed_and_started_again_ends_exactly_as_if_it_never_was(
    tmp_path_factory, kills
):
    path, whole = tmp_path_factory.mktemp("run") / "checkpoint", run(None)
    for killed_at in sorted(kills):
        with suppress(Killed):
            run(path, killed_at)
    for _ in range(2):  # The second time, it is already finished.
        found = run(path)
        for name in ("model", "last_model", "losses", "state", "snapshots", "optimizer_state"):
            assert rt.equal(getattr(found, name), getattr(whole, name)), name
        assert (found.validation_losses, found.best_step) == (
            whole.validation_losses,
            whole.best_step,
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": 0.01}, "learning rate was"),
        ({"data_seed": 1}, "batches have changed"),
        ({"shift": 1}, "batches have changed"),
        ({"seed": 1}, "seed was"),
        ({"patience": 1}, "patience was 4"),
        ({"model": language_model(rt.LSTM, num_layers=2, dropout=0.7)}, "the model's code"),
        ({"loss": lambda m, s, x, y: text_loss(m, s, y, x)}, "the loss or"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left_as_it_is(tmp_path, change, message):
    run(path := tmp_path / "checkpoint")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        run(path, **change)
    assert path.read_bytes() == before


def test_a_saved_model_is_never_overwritten_by_a_checkpoint(tmp_path):
    rt.save(MODEL, tmp_path / "model")
    with pytest.raises(ValueError, match="not a checkpoint"):
        run(tmp_path / "model")
    assert rt.load(tmp_path / "model") == MODEL


def test_results_and_errors_survive_pickling():
    optimizer = rt.Adam(rt.warm_up(rt.cosine_decay(0.1, 5), 2))
    result = fit({"w": np.ones(1)}, descending, [()] * 2, optimizer)
    copy = pickle.loads(pickle.dumps(result))
    assert rt.equal(*(fit(start, descending, [()] * 2).model for start in (result, copy)))
    with pytest.raises(rt.NonFiniteError) as diverged:
        fit(result, lambda model: descending(model) * np.nan, [()])
    with pytest.raises(rt.CheckFailed) as wrong:
        rt.check_pullback(Elman(3, 4, "bias"), X[0])
    for error in (diverged.value, wrong.value, rt.Interrupted(result)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy).keys()) == (
            type(error),
            str(error),
            vars(error).keys(),
        )
    found = rt.trace(MODEL, token_ids())
    assert rt.equal(pickle.loads(pickle.dumps(found)).gradients, found.gradients)


def test_layer_norm_is_its_formula():
    norm = randomized(rt.LayerNorm(3, epsilon=0.1))
    standard = (X - X.mean(-1, keepdims=True)) / np.sqrt(X.var(-1, keepdims=True) + 0.1)
    assert_close(norm(X), standard * norm.gain + norm.bias)
    assert rt.compare_pullback(norm, X).matches


def test_a_residual_adds_its_input_and_carries_a_state_and_lengths():
    inner = randomized(rt.Sequential(rt.LayerNorm(3), rt.GRU(3, 3)))
    block = rt.Residual(*inner.layers)
    assert_close(block(X), X + inner(X))
    assert_close(block.run(X[2:], block.run(X[:2]).state).output, block(X)[2:])
    padded = np.where(rt.length_mask(LENGTHS, 5)[..., None], X, np.nan)
    assert_close(block(padded, LENGTHS)[:3, :1], block(X[:3, :1]))
    assert rt.compare_pullback(
        rt.Sequential(block, rt.Residual(rt.Dense(3, 3))), padded, lengths=LENGTHS
    ).matches
    with pytest.raises(ValueError, match="Make the sizes equal"):
        rt.Residual(rt.GRU(3, 4))(X)


def test_a_cell_of_ones_own_stacks(tmp_path):
    stack = rt.Stacked(Leaky, 3, 4, 2, bidirectional=True, seed=0)
    below, above = (rt.BidirectionalRecurrentLayer(*stack.cells[i : i + 2]) for i in (0, 2))
    assert_close(stack(X, LENGTHS), above(below(X, LENGTHS), LENGTHS), 1e-6)
    assert stack.cells[0] != stack.cells[1]
    assert rt.compare_pullback(rt.Stacked(Elman, 3, 4, 2, dropout=0.5), normal(3, 2, 3)).matches
    rt.save(stack, tmp_path / "stack")
    assert rt.load(tmp_path / "stack", like=rt.Stacked(Leaky, 3, 4, 2, bidirectional=True)) == stack
    with pytest.raises(TypeError, match="needs the class"):
        rt.Stacked(Leaky(3, 4), 3, 4)


def test_a_checkpoint_resumes_when_the_loss_writes_into_its_batch(tmp_path):
    def loss(model, x):
        x -= 1
        return (model["w"] * x).sum()

    def train(steps, path=None):
        batches = [(np.full(2, 3.0, np.float32),)] * steps
        return rt.fit({"w": rt.ones(2)}, loss, batches, checkpoint=path, progress=False)

    train(2, path := tmp_path / "checkpoint")
    assert rt.equal(train(4, path).model, train(4).model)
