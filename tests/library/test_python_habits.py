"""However the user writes their Python, the numbers are right or there is a clear refusal."""

import abc
import pickle
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from specimens import (
    LENGTHS,
    ON_JAX,
    Elman,
    Leaky,
    assert_close,
    dot,
    normal,
    randomized,
    sequences,
    slope,
    thinned,
)

import rnn_teach as rt
from rnn_teach import xp

pytestmark = pytest.mark.filterwarnings("ignore:Your code")
X = sequences()
fit = partial(rt.fit, progress=False)


def squares(model, x=X):
    return xp.sum(model(x) ** 2)


def assert_has_its_slope(loss, point):
    direction = randomized(point, 5)
    assert_close(dot(rt.grad(loss)(point), direction), slope(loss, point, direction), 1e-6)


# A parameter's gradient


@pytest.mark.parametrize(
    "function",
    [
        lambda h: np.where(h > 0, h, 0.1 * h),
        lambda h: np.concatenate([h, h]),
        lambda h: np.stack([h[0], h[1]]),
        lambda h: np.array([h[0], h[1]]),
        np.asarray,
    ],
)
def test_numpy_in_place_of_xp_is_refused(function):
    model = rt.Sequential(rt.GRU(3, 4), rt.Function(function))
    with pytest.raises(TypeError, match=r"xp in place of np|__array__"):
        rt.grad(squares)(model)


def test_an_integer_zero_state_is_refused():
    class Rounded(Leaky):
        def zero_state(self, x):
            return xp.full((len(x), 4), 0)

    with pytest.raises(TypeError, match="would be rounded"):
        rt.RecurrentLayer(Rounded(3, 4))(X)


class Choosing(Elman):
    def __init__(self):
        super().__init__(3, 4)
        self.recur = self.linear

    def linear(self, state):
        return state @ self.weight

    def __call__(self, x, state):
        hidden = xp.tanh(x @ self.input_weight + self.recur(state) + self.bias)
        return rt.RNNOutput(hidden, hidden)


def test_a_stored_method_follows_its_layer_through_training_pickling_and_saving(tmp_path):
    layer, plain = (randomized(rt.RecurrentLayer(cell)) for cell in (Choosing(), Elman(3, 4)))
    assert_close(rt.grad(squares)(layer), rt.grad(squares)(plain))
    rt.save(layer, tmp_path / "layer")
    loaded = rt.load(tmp_path / "layer", like=rt.RecurrentLayer(Choosing()))
    assert_close([loaded(X), pickle.loads(pickle.dumps(layer))(X)], [plain(X)] * 2)


def test_a_function_that_remembers_the_models_own_weights_is_refused():
    class Remembering(rt.Layer):
        def __init__(self):
            self.weight = rt.ones(3)
            self.scale = lambda x: x * self.weight

    table = rt.Embedding(5, 3)
    tied = rt.Sequential(table, rt.Function(lambda h: h @ table.weight.T))
    for make in (
        Remembering,
        lambda: fit(tied, squares, [(IDS,)]),
    ):
        with pytest.raises(ValueError, match="remembers"):
            make()


def test_closing_over_a_weight_or_freezing_one_inside_the_loss_means_what_it_says():
    def closing(model):
        head = rt.Function(lambda h: h @ model[1].weight)
        return squares(rt.Sequential(model[0], head))

    model = randomized(rt.Sequential(rt.GRU(3, 4), rt.Dense(4, 2)))
    assert_has_its_slope(closing, model)
    whole = rt.grad(squares)(model)
    for freeze in (rt.fixed, rt.stop_gradient):
        found = rt.grad(lambda m, f=freeze: xp.sum(f(m[1])(m[0](X)) ** 2))(model)
        assert_close((found[0], found[1]), (whole[0], 0 * whole[1]))
    with pytest.raises(TypeError, match="stop_gradient"):
        rt.grad(lambda m: xp.sum(m[0](X) @ rt.fixed(m[1].weight)))(model)


@pytest.mark.parametrize("use", [rt.grad(squares), rt.Adam().init, lambda m: fit(m, squares, [()])])
def test_a_cell_stored_twice_is_refused_and_a_copy_is_not(use):
    cell = rt.GRUCell(3, 4)
    with pytest.raises(ValueError, match=r"forward\.cell\.\w+ and backward\.cell\.\w+ are one"):
        use(rt.BidirectionalRecurrentLayer(cell, cell))
    assert use(rt.BidirectionalRecurrentLayer(cell, 1 * cell))


def test_a_cell_used_twice_is_tied():
    assert_has_its_slope(
        lambda cell: squares(rt.BidirectionalRecurrentLayer(cell, cell)), randomized(Leaky(3, 4))
    )


OUTSIDE = rt.Dense(3, 1, seed=0)


@pytest.mark.parametrize(
    "loss",
    [
        lambda model: squares(OUTSIDE),
        lambda model: rt.scalar(squares(model)),
        lambda model: xp.mean(model(X) > 0),
    ],
)
def test_a_loss_that_ignores_its_model_is_refused(loss):
    for use in (rt.grad(loss), lambda model: fit(model, loss, [()])):
        with pytest.raises(ValueError, match="not computed from the model"):
            use(OUTSIDE)


def test_a_gradient_that_only_happens_to_be_zero_is_not_refused():
    def loss(model, x):
        return rt.mean_squared_error(model(x), x[..., :1], np.zeros(len(x), bool))

    assert fit(OUTSIDE, loss, [(X,)]).gradient_norms.tolist() == [0]


# Arrays that change after we kept them


@pytest.mark.parametrize(
    "layer",
    thinned(
        [
            rt.RNN(3, 4),
            rt.RecurrentLayer(Elman(3, 4)),
            rt.Dense(3, 4),
            rt.Function(xp.tanh),
            rt.LSTM(3, 4),
            rt.MinGRU(3, 4),
        ],
        2,
    ),
)
def test_writing_into_the_input_or_the_output_does_not_reach_the_pullback(layer):
    layer, x = randomized(layer), X.copy()
    expected = layer.value_with_pullback(X)[1](layer(X) - 1)
    y, pullback = layer.value_with_pullback(x)
    y -= 1
    x[:] = 0
    assert_close(pullback(y), expected)


def test_a_cell_may_write_into_its_state_its_input_and_its_gradients():
    class InPlace(Elman):
        def __call__(self, x, state):
            x *= 2
            state *= 0.5
            return super().__call__(x, state)

        def value_with_pullback(self, x, state):
            x *= 2
            state *= 0.5
            result, back = self.plain().value_with_pullback(x, state)

            def pullback(d):
                d_output, d_state = d
                d_output += d_state
                d_state *= 0
                d_cell, d_x, d_previous = back(rt.RNNOutput(d_output, d_state))
                return (
                    self.gradient(**{n: getattr(d_cell, n) for n in NAMES}),
                    2 * d_x,
                    d_previous / 2,
                )

            return result, pullback

        def plain(self):
            return Elman(3, 4).replace(**{name: getattr(self, name) for name in NAMES})

    layer, x = randomized(rt.RecurrentLayer(InPlace(3, 4))), X.copy()
    cell = layer.cell
    same = cell.plain().replace(input_weight=2 * cell.input_weight, weight=cell.weight / 2)
    assert_close(layer(x, LENGTHS), rt.RecurrentLayer(same)(X, LENGTHS))
    assert_has_its_slope(lambda pair: squares(*pair), (layer, x))
    assert_close(x, X)


NAMES = ("input_weight", "weight", "bias")


def test_a_constant_that_is_filled_again_inside_a_loss_counts_as_it_was():
    def loss(w):
        mask, total = np.zeros(3), 0
        for i in range(3):
            mask[:] = np.arange(3) == i
            total = total + (i + 1) * xp.sum(w * mask) + xp.dot(mask, w)
        return total

    for gradient in (rt.grad(loss), rt.jit(rt.grad(loss))):
        assert gradient(np.ones(3)).tolist() == [2, 3, 4]


def test_a_layer_keeps_its_numbers_when_the_arrays_it_was_made_from_change():
    class Holding(rt.Layer):
        def __init__(self, values):
            self.weight, self.mask = values[:2], rt.fixed(values)

    values, dense = np.ones(3, np.float32), rt.Dense(1, 3, bias=False)
    made = [
        Holding(values),
        rt.Dense(1, 3).replace(bias=values),
        rt.tree.from_vector(values, dense),
    ]
    values[:] = 0
    assert all(np.all(x == 1) for x in (made[0].weight, made[0].mask, made[1].bias, made[2].weight))


def test_a_loader_may_fill_one_buffer_again_and_again():
    data = [normal(20, 8, 3, seed=seed) for seed in range(12)]

    def refilled():
        buffer = np.empty_like(data[0])
        for buffer[:] in data:
            yield (buffer,)

    model, batches = randomized(rt.GRU(3, 16)), [(x,) for x in data]
    assert_close(fit(model, squares, refilled()).losses, fit(model, squares, batches).losses)
    assert_close(rt.evaluate(model, squares, refilled()), rt.evaluate(model, squares, batches))


# Python values that change

settings, options, table = SimpleNamespace(scale=1.0), {"scale": 1.0}, np.ones(1)
global_scale = 1.0


class Defaults:
    scale = 0.0


config, nested = Defaults(), SimpleNamespace(inner=SimpleNamespace(scales=[1.0]))


def helper():
    return global_scale


CHANGING = {
    "a helper's global": (helper, lambda value: globals().update(global_scale=value)),
    "an attribute": (lambda: settings.scale, lambda value: setattr(settings, "scale", value)),
    "a dict's item": (lambda: options["scale"], lambda value: options.update(scale=value)),
    "an array's element": (lambda: table, table.fill),
    "a class's default": (
        lambda: config.scale,
        lambda value: vars(config).update(scale=value) if value else vars(config).clear(),
    ),
    "a nested list": (lambda: nested.inner.scales[0], lambda v: nested.inner.scales.insert(0, v)),
    "a function's attribute": (lambda: helper.scale, lambda v: setattr(helper, "scale", v)),
}


def test_a_loss_may_take_values_from_an_iterator():
    scales = iter([3.0, 1.0, 2.0])
    result = fit({"w": np.ones(1)}, lambda m: xp.sum(m["w"] * next(scales)), [()] * 3, rt.SGD(0))
    assert result.losses.tolist() == [3, 1, 2]


def test_a_layer_that_writes_into_its_input_does_not_change_a_skip_connection():
    class Double(rt.Layer):
        def __call__(self, x):
            x *= 2
            return x

    x = np.ones((2, 1, 3), np.float32)
    assert (rt.Residual(Double())(x) == 3).all() and (x == 1).all()


def test_a_misspelt_pullback_is_not_covered_up_by_an_inherited_one():
    class Mine(rt.LSTMCell):
        def value_with_pulback(self, x, state):
            raise AssertionError

    with pytest.raises(rt.CheckFailed, match="value_with_pulback misspelt"):
        rt.check_pullback(Mine(3, 4), np.ones((2, 3), np.float32))


@pytest.mark.parametrize(("read", "write"), CHANGING.values(), ids=CHANGING)
def test_a_value_that_is_changed_between_steps_or_calls_takes_effect_at_once(read, write):
    def loss(model):
        return xp.sum(model["w"] * read())

    model = {"w": np.ones(1)}
    write(0.0)
    result = fit(model, loss, [()] * 6, rt.SGD(0), on_step=lambda step, *_: write(float(step)))
    assert result.losses.tolist() == [0, 1, 2, 3, 4, 5]
    assert rt.jit(loss)(model) == 6
    write(9.0)
    assert rt.jit(loss)(model) == 9


def test_a_cell_may_count_its_steps_and_branch_on_its_numbers():
    count = [0]

    class Counting(Leaky):
        def __call__(self, x, state):
            count[0] += 1
            return rt.RNNOutput(state + count[0], state)

    class Branching(Leaky):
        def __call__(self, x, state):
            return super().__call__(x if x.sum() > 0 else -x, state)

    outputs = np.asarray(rt.RecurrentLayer(Counting(3, 4))(X))
    assert np.diff(outputs[:, 0, 0]).tolist() == [1] * (len(X) - 1)
    layer, plain = (randomized(rt.RecurrentLayer(kind(3, 4))) for kind in (Branching, Leaky))
    flipped = X * np.sign(X.sum((1, 2), keepdims=True))
    assert_close(fit(layer, squares, [(X,)]).model, fit(plain, squares, [(flipped,)]).model)


def test_a_dict_of_layers_keeps_its_order():
    class Blocks(rt.Layer):
        def __init__(self, names):
            layers = {"z": rt.Dense(3, 3, seed=0), "a": rt.Dense(3, 3, seed=1)}
            self.blocks = {name: layers[name] for name in names}

        def __call__(self, x):
            return in_order(self.blocks, x)

    def in_order(blocks, x):
        return rt.Sequential(*blocks.values())(x)

    for names in ("za", "az"):
        model = Blocks(names)
        expected = float(squares(rt.Sequential(*[model.blocks[name] for name in names])))
        by_dict = rt.jit(lambda blocks: squares(partial(in_order, blocks)))(model.blocks)
        assert_close([rt.evaluate(model, squares, [(X,)]), by_dict], [expected] * 2, 1e-5)


IDS = np.arange(10).reshape(5, 2) % 5
BAD_INPUTS = {
    "mask must": (lambda m, w: rt.softmax_cross_entropy(m(IDS), IDS, w), np.full((5, 2), 0.5)),
    "lengths must": (lambda m, n: xp.sum(m(IDS)[..., 0] * rt.length_mask(n, 5)), np.array([9, 1])),
    "Token ids": (lambda m, x: xp.sum(m(IDS)) + xp.mean(m(x).argmax(-1)), IDS + 1),
    "out of bounds": (lambda m, x: xp.sum(m.weight[..., x]), IDS + 1),
    "Targets": (lambda m, y: rt.binary_cross_entropy(m(IDS)[..., 0], y), np.full((5, 2), 2.0)),
    "adds up to 1": (lambda m, y: rt.softmax_cross_entropy(rt.softmax(m(IDS)), y), IDS),
    "sigmoid's": (lambda m, y: rt.binary_cross_entropy(rt.sigmoid(m(IDS)), y), np.ones((5, 2, 5))),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_is_refused_in_compiled_code_too(message):
    (loss, bad), model = BAD_INPUTS[message], rt.Embedding(5, 5, seed=0)
    for use in (fit, rt.evaluate, lambda m, loss, batches: rt.jit(loss)(m, *batches[0])):
        with pytest.raises((IndexError, ValueError), match=message):
            use(model, loss, [(bad,)])


def test_a_bad_id_is_refused_inside_a_cell_and_probabilities_inside_a_model():
    class LookingUp(rt.Cell):
        def __init__(self):
            self.table = rt.Embedding(4, 3)

        def zero_state(self, x):
            return rt.zeros((len(x), 3))

        def __call__(self, ids, state):
            return rt.RNNOutput(self.table(ids).argmax(-1), state)

    with pytest.raises(ValueError, match="Token ids"):
        rt.RecurrentLayer(LookingUp())(IDS)
    with pytest.raises(ValueError, match="probabilities"):
        rt.sample(rt.Sequential(rt.Embedding(5, 5), rt.Function(rt.softmax)), [0], 3)
    model = rt.Sequential(rt.Dense(3, 1), rt.Function(rt.sigmoid))
    with pytest.raises(ValueError, match="probabilities"):
        fit(model, lambda m, x: rt.binary_cross_entropy(m(x)[..., 0], x[..., 0] > 0), [(X,)])


def test_a_second_derivative_is_right_while_another_thread_starts_and_ends_a_gradient():
    """The other thread's trace begins before ours and ends inside it."""
    inside, may_end = threading.Event(), threading.Event()
    waiting = rt.grad(lambda x: inside.set() or (may_end.wait(30) and xp.sum(x)))
    other = threading.Thread(target=waiting, args=[np.ones(1)])

    def outer(x):
        may_end.set()
        other.join()
        return xp.sum(x * rt.grad(lambda y: xp.sum(x * y * y))(x))

    other.start()
    inside.wait(30)
    assert rt.grad(outer)(np.array([2.0])).tolist() == [24]  # The function is 2 x³.


# Checks and traces


def test_check_pullback_refuses_when_there_is_no_pullback_to_check():
    class Misspelt(Leaky):
        def value_and_pullback(self, x, state):
            raise AssertionError

    right = rt.RecurrentLayer(Elman(4, 4))
    with pytest.raises(rt.CheckFailed, match="value_and_pullback misspelt"):
        rt.check_pullback(rt.Sequential(rt.RecurrentLayer(Misspelt(3, 4)), right), X)
    for layer, x in [
        (Leaky(3, 4), X[0]),
        (rt.RecurrentLayer(Leaky(3, 4)), X),
        (rt.Function(xp.sin), X),
    ]:
        with pytest.raises(rt.CheckFailed, match="no hand-written pullback"):
            rt.check_pullback(layer, x)


class Readout(rt.Cell):
    """Both parts of the new state are used again in the step that makes them."""

    def __init__(self, tap):
        self.weight, self.readout, self.tap = normal(7, 4), normal(4, 2), tap

    def zero_state(self, x):
        return rt.LSTMState(rt.zeros((len(x), 4)), rt.zeros((len(x), 4)))

    def __call__(self, x, state):
        cell = self.tap("cell", state.cell + xp.concatenate([x, state.hidden], 1) @ self.weight)
        hidden = self.tap("hidden", rt.relu(xp.tanh(cell)) + cell / 9)
        return rt.RNNOutput(hidden @ self.readout, rt.LSTMState(hidden, cell))


def test_an_untapped_state_gets_the_gradient_of_its_own_steps_output_too():
    untapped, tapped = (Readout(tap) for tap in (lambda name, value: value, rt.tap))
    found = rt.trace(untapped, X)
    assert_close(found.gradients["hidden"][-1, 0], untapped.readout.sum(1))
    assert_close(found.gradients, rt.trace(tapped, X).gradients)
    with pytest.raises(ValueError, match=r'rt\.tap\("cell"'):
        rt.trace(untapped, X, clamps=[rt.Clamp("cell", 0.0)])


def test_a_model_that_holds_a_function_of_xp_runs_on_the_other_backend():
    pytest.importorskip("jax")
    model, before = rt.Sequential(rt.Dense(3, 3), rt.Function(xp.tanh)), rt.backend_name()
    expected = rt.grad(squares)(model)
    try:
        rt.use_backend("autograd" if ON_JAX else "jax")
        assert_close(rt.grad(squares)(pickle.loads(pickle.dumps(model))), expected, 1e-5)
    finally:
        rt.use_backend(before)


def test_a_method_that_is_assigned_later_counts_as_if_it_was_written_in_the_class():
    class Squashed(rt.Dense, abc.ABC):
        pass

    class Child(Squashed):
        pass

    class Doubled(rt.BasicRNNCell):
        pass

    layer, cell, x = Child(3, 2, seed=0), Doubled(3, 2, seed=0), np.ones((1, 1, 3), np.float32)
    Squashed.__call__ = lambda self, x: xp.tanh(x @ self.weight + self.bias)
    Doubled.__call__ = lambda self, x, state: rt.RNNOutput(2 * x, state)
    d_bias = rt.grad(lambda model: model(x).sum())(rt.Sequential(layer))[0].bias
    np.testing.assert_allclose(d_bias, 1 - np.tanh(layer.weight.sum(0)) ** 2, rtol=1e-5)
    assert (rt.RecurrentLayer(cell)(x) == 2).all()


def test_a_layer_that_would_never_train_is_refused():
    class Helper:
        def __init__(self, dense):
            self.dense = dense

    class Model(rt.Layer):
        def __init__(self, helper=None):
            self.weight, self.helper, self.later = rt.ones(1), helper, []

    def train(model):
        return fit(model, lambda model: model.weight.sum(), [()])

    grown = Model()
    grown.later.append(rt.Dense(1, 1))
    for model, name in [(grown, "later"), (Model(Helper(rt.Dense(1, 1))), "helper")]:
        with pytest.raises(ValueError, match=f"Model.{name} holds a layer that would never train"):
            train(model)
    assert train(Model(Helper(rt.fixed(rt.Dense(1, 1))))).steps == 1
