"""Random draws are fresh wherever they are made, and the gradient follows the draws made."""

import random

import numpy as np
import pytest
from specimens import Elman, assert_close, dot, normal, randomized, slope, thinned

import rnn_teach as rt
from rnn_teach import xp

pytestmark = pytest.mark.filterwarnings("ignore:Your code")
X = normal(6, 2, 3)
generator = np.random.default_rng(0)


def fit(model, loss, batches, **options):
    return rt.fit(model, loss, batches, rt.SGD(0), progress=False, **options)


class Drawing(rt.Cell):
    """Its output is the draw of that step."""

    def __init__(self, draw):
        self.weight, self.draw = rt.ones(1), draw

    def zero_state(self, x):
        return xp.zeros_like(x)

    def __call__(self, x, state):
        return rt.RNNOutput(self.weight * self.draw(x.shape) + 0 * x, state)


class Zoneout(rt.Cell):
    def __init__(self):
        self.inner, self.dropout = Elman(3, 4), rt.Dropout(0.3)

    def zero_state(self, x):
        return self.inner.zero_state(x)

    def __call__(self, x, state):
        new = self.inner(self.dropout(x) + 0.1 * rt.noise(x.shape), state).state
        new = xp.where(rt.chance(0.4, state.shape), state, new)
        return rt.RNNOutput(new, new)


class NoisyWithPullback(Elman):
    def __call__(self, x, state):
        return super().__call__(x + rt.noise(x.shape), state)

    def value_with_pullback(self, x, state):
        x = x + rt.noise(x.shape)
        hidden = Elman.__call__(self, x, state).state

        def pullback(d):
            d_total = (d.output + d.state) * (1 - hidden**2)
            weights = {"input_weight": x.T @ d_total, "weight": state.T @ d_total}
            d_cell = self.gradient(**weights, bias=d_total.sum(0))
            return d_cell, d_total @ self.input_weight.T, d_total @ self.weight.T

        return rt.RNNOutput(hidden, hidden), pullback


def test_draws_have_their_distribution_in_training_and_are_off_outside():
    with rt.training_noise(0):
        coins, numbers = rt.chance(0.3, (200, 100)), rt.noise((200, 100))
    assert_close([np.mean(coins), np.mean(numbers), np.std(numbers)], [0.3, 0, 1], 0.02)
    assert not np.any(rt.chance(1.0, 5)) and not np.any(rt.noise(5)) and not rt.is_training()
    with pytest.raises(ValueError, match="from 0 to 1"):
        rt.chance(30)


def test_each_use_of_one_dropout_has_its_own_mask():
    class Twice(rt.Layer):
        def __init__(self):
            self.dropout = rt.Dropout(0.5)

        def __call__(self, x):
            return self.dropout(x), self.dropout(x), rt.Dropout(0.5)(x)

    masks = np.reshape(rt.with_dropout(Twice(), 0)(rt.ones((100, 100))), (3, -1))
    assert_close(np.corrcoef(masks), np.eye(3), 0.04)
    assert_close(masks.mean(1), np.ones(3), 0.04)


DRAWS = {
    "rt.noise": rt.noise,
    "a generator": lambda shape: generator.random(),
    "NumPy's global": lambda shape: np.random.rand(),
    "Python's": lambda shape: random.random(),
    "a new generator": lambda shape: np.random.default_rng().random(),
    "the library's unseeded": rt.random_uniform,
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_draw_is_fresh_at_every_time_step_every_call_and_every_training_step(draw):
    layer, x = rt.RecurrentLayer(Drawing(draw)), rt.zeros((3, 1, 1))
    with rt.training_noise(0):
        assert len(np.unique([layer(x), layer(x)])) == 6
    assert len(set(fit(layer, lambda layer, x: layer(x).sum(), [(x,)] * 3).losses)) == 3


@pytest.mark.parametrize("coin", [lambda: random.random() < 0.8, lambda: rt.chance(0.8)])
def test_a_coin_in_the_loss_is_tossed_at_every_step(coin):
    def loss(model, x):
        return model(x).sum() * 0 + xp.where(coin(), 1.0, 0.0)

    random.seed(1)
    assert 0.6 < fit(rt.Dense(3, 1), loss, [(X,)] * 60).losses.mean() < 0.95


@pytest.mark.parametrize("cell", [Zoneout(), NoisyWithPullback(3, 4)], ids=["traced", "by hand"])
def test_the_gradient_and_the_trace_follow_the_draws_that_were_made(cell):
    layer = randomized(rt.RecurrentLayer(cell))

    def loss(layer, x=X):
        return xp.sum(rt.with_dropout(layer, 7)(x)[-1])

    direction = randomized(layer, 1)
    assert_close(dot(rt.grad(loss)(layer), direction), slope(loss, layer, direction), 1e-6)
    assert abs(loss(layer) - xp.sum(layer(X)[-1])) > 1e-3
    found = rt.trace(rt.with_dropout(layer, 7), X)
    assert_close(found.top.input_gradients, rt.grad(lambda x: loss(layer, x))(X))


@pytest.mark.parametrize("kind", thinned([Elman, rt.BasicRNNCell], 2))
def test_a_cell_that_now_and_then_draws_with_numpy_gets_the_gradient_of_what_it_drew(kind):
    class Skipping(kind):
        def __call__(self, x, state):
            is_skipped = np.random.rand() < 0.3
            return rt.RNNOutput(state, state) if is_skipped else super().__call__(x, state)

    def loss(layer):
        np.random.seed(3)
        return xp.sum(layer(X) ** 2)

    layer = randomized(rt.RecurrentLayer(Skipping(3, 4)))
    direction = randomized(layer, 1)
    assert_close(dot(rt.grad(loss)(layer), direction), slope(loss, layer, direction), 1e-6)
    with pytest.raises(ValueError, match=r"rt\.chance"):
        rt.trace(layer, X)


def test_a_mask_drawn_in_the_zero_state_lasts_for_the_sequence():
    class OneMask(Drawing):
        def zero_state(self, x):
            return rt.Dropout(0.5)(xp.ones_like(x))

        def __call__(self, x, mask):
            return rt.RNNOutput(self.weight * mask, mask)

    outputs = np.asarray(rt.with_dropout(rt.RecurrentLayer(OneMask(None)), 0)(rt.ones((4, 5, 9))))
    assert (outputs == outputs[0]).all() and set(outputs.flat) == {0, 2}
