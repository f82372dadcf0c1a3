"""A score is the same however the data is split into batches, and in every float type."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from specimens import assert_close, examples, randomized, thinned

import rnn_teach as rt
from rnn_teach import xp

generator = np.random.default_rng(0)
SEQUENCES = [generator.integers(1, 5, size=n) for n in [2, 9, 3, 1, 8, 2, 2]]
TAGS, LABELS = [ids % 3 for ids in SEQUENCES], np.array([0, 1, 2, 2, 1, 0, 0])
TAGGER = randomized(rt.Sequential(rt.OneHot(5), rt.GRU(5, 4), rt.Dense(4, 3)))


def by_step(model, x, y, n):
    return rt.softmax_cross_entropy(model(x, n), y, rt.length_mask(n, len(x)))


def by_hand(model, x, y, n):
    mask = rt.length_mask(n, len(x))
    return xp.sum((model(x, n).argmax(-1) == y) * mask) / xp.sum(mask)


def two_terms(model, x, y, n):
    return by_step(model, x, y, n) + 2 * rt.softmax_cross_entropy(model.summary(x, None, n), y[0])


LOSSES = {
    "a mean over real steps": (by_step, True),
    "two means with different counts": (two_terms, True),
    "an accuracy written by hand": (by_hand, True),
    "perplexity": (lambda *batch: xp.exp(by_step(*batch)), True),
    "a mask made from the data": (lambda m, x, y, n: rt.accuracy(m(x), y, x > 0), True),
    "a label for each sequence": (
        lambda m, x, y, n: xp.mean(m.summary(x, None, n).argmax(-1) == y),
        False,
    ),
}


@pytest.mark.parametrize("name", thinned(LOSSES, 2))
@examples(5)
@given(batch_size=st.integers(1, 6))
def test_evaluate_equals_the_loss_on_one_batch_of_everything(name, batch_size):
    loss, per_step = LOSSES[name]

    def batches(size):
        return rt.data.padded_batches(
            SEQUENCES, TAGS if per_step else LABELS, size, per_step=per_step
        )

    (everything,) = batches(len(SEQUENCES))
    assert_close(rt.evaluate(TAGGER, loss, batches(batch_size)), loss(TAGGER, *everything), 1e-6)


def test_a_tasks_score_does_not_depend_on_the_batch_size():
    task = rt.data.EmbeddedReber()
    model, whole = rt.Dense(task.input_size, task.output_size, seed=0), task.held_out(5)
    parts = [tuple(part[:, span] for part in whole) for span in (slice(1), slice(1, None))]
    assert_close(rt.evaluate(model, task.loss, parts), task.loss(model, *whole), 1e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_means_hold_in_every_float_type(dtype):
    large, labels = np.full((100_000, 2), 300, dtype), np.zeros(100_000, int)
    found = [
        rt.mean_squared_error(large, 0 * large),
        rt.masked_mean(large, labels == 0),
        rt.softmax_cross_entropy(large, labels),
        rt.binary_cross_entropy(large, 0 * large),
    ]
    np.testing.assert_allclose(found, [90_000, 300, np.log(2), 300], rtol=1e-3)
    gradient = rt.grad(lambda scale: 1000 * xp.mean(large[:, 0] * 0 + scale))(
        np.ones(100_000, dtype)
    )
    np.testing.assert_allclose(np.asarray(gradient, float), 0.01, rtol=1e-2)


def test_a_float16_model_learns_with_updates_too_small_for_float16():
    model, optimizer = {"w": np.ones(1, np.float16)}, rt.Adam(1e-4)
    result = rt.fit(model, lambda m: xp.sum(m["w"]) * 1e-4, [()] * 100, optimizer, progress=False)
    assert result.model["w"].dtype == np.float16
    assert float(result.model["w"][0]) == pytest.approx(0.99, abs=1e-3)


def test_a_mean_that_depends_on_another_is_that_of_all_the_data():
    def variance(_, x):
        return rt.masked_mean((x - rt.masked_mean(x)) ** 2)

    x = np.arange(10, dtype=np.float32) ** 2
    batches = [(part,) for part in np.split(x, [1, 4])]
    assert rt.evaluate({}, variance, batches) == pytest.approx(x.var(), rel=1e-5)
