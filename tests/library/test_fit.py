"""`fit` and `fit_truncated`, against loops written out here."""

from functools import partial

import numpy as np
import pytest
from specimens import TOKENS, assert_close, language_model, normal, randomized, token_ids

import rnn_teach as rt
from rnn_teach import xp

fit, fit_truncated = (partial(entry, progress=False) for entry in (rt.fit, rt.fit_truncated))
TEXT = [(token_ids(seed), token_ids(seed + 1)) for seed in range(4)]
LINE = randomized(rt.Dense(3, 1))
POINTS = [(normal(4, 3, seed=seed), normal(4, 1, seed=seed)) for seed in range(6)]


def text_loss(model, x, y):
    return rt.softmax_cross_entropy(model(x), y)


def chunk_loss(model, state, x, y):
    logits, state = model.run(x, state)
    return rt.softmax_cross_entropy(logits, y), state


def line_loss(model, x, y):
    return rt.mean_squared_error(model(x), y)


def then_raise(batches, error):
    yield from batches
    raise error


def test_fit_equals_a_loop_of_gradient_clipping_and_update():
    model, optimizer, losses, norms = language_model(), rt.Adam(0.01), [], []
    result = fit(model, text_loss, iter(TEXT), optimizer, clip_norm=0.1)
    state, loss_and_gradient = optimizer.init(model), rt.jit(rt.value_and_grad(text_loss))
    for batch in TEXT:
        loss, gradient = loss_and_gradient(model, *batch)
        gradient, norm = rt.clip_by_global_norm(gradient, 0.1)
        model, state = optimizer.update(model, gradient, state)
        losses.append(loss)
        norms.append(norm)
    assert min(norms) > 0.1
    assert_close(result.model, model)
    assert_close((result.losses, result.gradient_norms), (np.array(losses), np.array(norms)))


def test_truncation_carries_the_state_but_not_its_gradient_and_none_resets_it():
    model, state, chunks = language_model(rt.GRU), None, [*TEXT[:2], None, *TEXT[2:]]
    result = fit_truncated(model, chunk_loss, chunks, rt.SGD(0.5))
    gradient_and_state = rt.jit(rt.grad(chunk_loss, has_aux=True))
    for chunk in chunks:
        if chunk is None:
            state = None
        else:
            gradient, state = gradient_and_state(model, state, *chunk)
            model -= 0.5 * gradient
    assert_close((result.model, result.state), (model, state))


def test_evaluating_in_chunks_equals_evaluating_the_whole():
    model, (x, y) = language_model(), TEXT[0]
    chunks = [(x[:2], y[:2]), (x[2:], y[2:])]
    assert_close(rt.evaluate_truncated(model, chunk_loss, chunks), text_loss(model, x, y))


def test_a_model_learns_a_sequence_that_needs_memory_and_stays_float32():
    vocabulary = rt.Vocabulary("abc")
    chunks = rt.data.text_chunks(vocabulary.encode("abac" * 50), 8, 4, steps=60)
    model = rt.Sequential(rt.OneHot(3), rt.LSTM(3, 8, seed=0), rt.Dense(8, 3, seed=1))
    trained = fit_truncated(model, chunk_loss, chunks, rt.Adam(0.05)).model
    assert vocabulary.decode(rt.sample(trained, vocabulary.encode("cab"), 8, 0)) == "acabacab"
    assert trained.dtype == np.float32


def test_going_on_equals_never_stopping_with_dropout_a_schedule_and_a_state():
    model = language_model(rt.GRU, num_layers=2, dropout=0.5)
    optimizer = rt.Adam(rt.cosine_decay(0.1, 4))
    whole = fit_truncated(model, chunk_loss, TEXT, optimizer, seed=3)
    half = fit_truncated(model, chunk_loss, TEXT[:2], optimizer, seed=3)
    rest = fit_truncated(half, chunk_loss, TEXT[2:])
    assert_close((rest.model, rest.losses), (whole.model, whole.losses))
    assert half.steps == 2


def test_an_interruption_stops_the_caller_too_and_keeps_the_model_so_far():
    with pytest.raises(KeyboardInterrupt, match="interrupted_result") as caught:
        fit(LINE, line_loss, then_raise(POINTS[:4], KeyboardInterrupt))
    stopped = rt.interrupted_result()
    assert stopped is caught.value.result
    assert stopped.interrupted and 2 <= stopped.steps <= 4  # JAX has steps under way
    finished = fit(stopped, line_loss, POINTS[stopped.steps :])
    assert not finished.interrupted
    assert_close(finished.model, fit(LINE, line_loss, POINTS).model)


def test_an_error_in_the_data_keeps_the_work_done():
    with pytest.raises(OSError, match="disk") as caught:
        fit(LINE, line_loss, then_raise(POINTS, OSError("disk")))
    result = caught.value.result
    assert_close(result.model, fit(LINE, line_loss, POINTS[: result.steps]).model)


def test_a_nan_in_the_data_stops_with_the_step_the_cause_and_the_last_good_model():
    batches = [*POINTS[:3], (POINTS[3][0] * np.nan, POINTS[3][1]), *POINTS[4:]]
    with pytest.raises(rt.NonFiniteError, match=r"(?s)step 3.*loss is nan.*data holds") as caught:
        fit(LINE, line_loss, batches)
    assert caught.value.step == 3
    assert_close(caught.value.model, fit(LINE, line_loss, POINTS[:3]).model)


def test_a_non_finite_gradient_or_an_explosion_is_explained():
    with pytest.raises(rt.NonFiniteError, match=r"(?s)step 0.*gradient of w.*square root"):
        fit({"w": np.zeros(1)}, lambda model: xp.sum(xp.sqrt(model["w"])), [()], clip_norm=1.0)
    with pytest.raises(rt.NonFiniteError, match="clip_norm") as caught:
        fit(LINE.astype(np.float32), line_loss, POINTS * 20, rt.SGD(100))
    assert np.isfinite(rt.tree.to_vector(caught.value.model)).all()


def test_a_bad_token_id_is_an_error_and_not_a_nan():
    with pytest.raises(ValueError, match="Token ids must be from 0 to 6"):
        fit(language_model(), text_loss, [TEXT[0], (token_ids() + TOKENS, token_ids())])


def test_validation_snapshots_and_the_callback_come_at_their_steps():
    steps, held_out = (
        [],
        [(x[:size], y[:size]) for size, (x, y) in zip((1, 4), POINTS, strict=False)],
    )
    result = fit(
        LINE,
        line_loss,
        POINTS[:5],
        validation=iter(held_out),
        validate_every=2,
        snapshot_every=2,
        on_step=lambda step, loss, norm: steps.append((step, loss)),
    )
    assert steps == list(enumerate(result.losses, 1))
    assert list(result.snapshots) == list(result.validation_losses) == [0, 2, 4, 5]
    assert (result.snapshots[0], result.snapshots[5]) == (LINE, result.model)
    assert_close(result.snapshots[2], fit(LINE, line_loss, POINTS[:2]).model)
    x, y = map(np.concatenate, zip(*held_out, strict=True))
    for step, model in rt.to_host(result.snapshots).items():
        errors = x @ model.weight + model.bias - y
        assert_close(result.validation_losses[step], np.mean(errors**2))


def test_dropout_is_on_only_in_the_steps_and_differs_between_them():
    model, batch = rt.Sequential(rt.Dropout(0.5), LINE), POINTS[0]
    result = fit(model, line_loss, [batch] * 4, rt.SGD(0), validation=[batch], snapshot_every=1)
    plain = float(line_loss(LINE, *batch))
    assert len({plain, *result.losses}) == 5
    assert_close(list(result.validation_losses.values()), [plain, plain])
    assert result.model == result.snapshots[2] == model
    assert not rt.equal(fit(model, line_loss, [batch] * 4, rt.SGD(0), seed=1).losses, result.losses)


def test_reused_memory_never_overwrites_what_training_hands_out():
    model = randomized(rt.Sequential(rt.OneHot(TOKENS), rt.GRU(TOKENS, 64), rt.Dense(64, TOKENS)))
    chunks = [tuple(np.tile(ids, (1, 80)) for ids in chunk) for chunk in TEXT]
    kept = []
    result = fit_truncated(
        model,
        chunk_loss,
        chunks,
        snapshot_every=1,
        validation=lambda model: kept.append(model[:2](chunks[0][0])) or 0,
        validate_every=1,
    )
    for step, outputs in enumerate(kept):
        assert_close(outputs, result.snapshots[step][:2](chunks[0][0]))


def test_the_progress_bar_counts_steps_and_shows_the_loss(capsys):
    result = rt.fit(LINE, line_loss, POINTS)
    shown = capsys.readouterr().err
    assert "6/6" in shown and f"loss {result.losses[-1]:.3f}" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LINE, line_loss, []), "no batches"),
        ((LINE, line_loss, POINTS[0]), r"\[\(x, y\)\]"),
        ((LINE, line_loss, POINTS, 0.01), r"rt\.Adam"),
        ((rt.Flatten(), line_loss, POINTS), "float arrays"),
        ((LINE, lambda model, x, y: model(x), POINTS), "one float"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(*arguments)
