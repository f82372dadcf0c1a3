"""Which pullback training runs, and `check_pullback`'s judgement of it."""

import numpy as np
import pytest
from specimens import (
    BUILT_IN,
    HIDDEN,
    INPUT,
    LENGTHS,
    TOKENS,
    Elman,
    assert_close,
    both_ways,
    cell_of,
    language_model,
    randomized,
    sequences,
    thinned,
    token_ids,
)

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.inspection.checks.comparison import compare

X = sequences()


def gradient(model, x=X):
    return rt.jit(rt.grad(lambda model: xp.sum(model(x) ** 2)))(model)


def true_gradient(model, x=X):
    with rt.without_pullbacks():
        return gradient(model, x)


def doubled(pullback):
    def wrong(d):
        d_layer, *others = pullback(d)
        return 2 * d_layer, *others

    return wrong


def as_layer(kind, *sizes):
    layer = randomized(kind(*sizes))
    return rt.RecurrentLayer(layer) if isinstance(layer, rt.Cell) else layer


def test_a_wrong_pullback_changes_the_gradient():
    layer = rt.RecurrentLayer(randomized(Elman(INPUT, HIDDEN, wrong="bias", factor=3)))
    found, truth = gradient(layer).cell, true_gradient(layer).cell
    assert_close((found.bias, found.weight), (3 * truth.bias, truth.weight))


def test_training_runs_the_lstms_own_pullback(monkeypatch):
    def blocked(self, *arguments, right=rt.LSTMCell.step_pullback):
        return rt.tree.zeros_like(right(self, *arguments))

    monkeypatch.setattr(rt.LSTMCell, "step_pullback", blocked)
    found = gradient(language_model(), token_ids())
    assert not np.any(rt.tree.to_vector(found[1]))
    assert np.all(rt.tree.to_vector(found[2]))


@pytest.mark.parametrize("parent", thinned([rt.LSTMCell, rt.Dense, rt.MinGRUCell, rt.GRU], 2))
def test_a_subclass_that_overrides_only_the_pullback_gets_it_run(parent):
    class Wrong(parent):
        def value_with_pullback(self, *arguments, **options):
            value, pullback = super().value_with_pullback(*arguments, **options)
            return value, doubled(pullback)

    for wrap in (lambda layer: layer, rt.Sequential):
        model = wrap(as_layer(Wrong, INPUT, HIDDEN))
        assert_close(gradient(model), 2 * true_gradient(model))


def test_a_subclass_that_overrides_only_the_loops_pullback_gets_it_run():
    class Wrong(rt.RecurrentLayer):
        def run_with_pullback(self, x, initial_state=None, lengths=None):
            result, pullback = super().run_with_pullback(x, initial_state, lengths)
            return result, doubled(pullback)

    model = rt.Sequential(rt.OneHot(TOKENS), rt.Summary(Wrong(randomized(rt.GRUCell(TOKENS, 4)))))
    assert_close(gradient(model, token_ids()), 2 * true_gradient(model, token_ids()))


class NewCall(rt.LSTMCell):
    def __call__(self, x, state):
        output, state = super().__call__(x, state)
        return rt.RNNOutput(3 * output, state)


class NewStep(rt.BasicRNNCell):
    def step(self, from_input, state, recurrent):
        output, state, saved = super().step(from_input, state, recurrent)
        return 3 * output, state, saved


class NewCallBelowAPullback(Elman):
    def __call__(self, x, state):
        output, state = super().__call__(x, state)
        return rt.RNNOutput(3 * output, state)


class Tripling:
    def __call__(self, x, **options):
        return 3 * super().__call__(x, **options)


class MixedIn(Tripling, rt.Dense):
    pass


class NewLayerCall(Tripling, rt.GRU):
    pass


class NewRun(rt.LSTM):
    def run(self, x, initial_state=None, lengths=None):
        outputs, state = super().run(x, initial_state, lengths)
        return rt.RNNOutput(3 * outputs, state)


class Grandchild(NewCall):
    pass


@pytest.mark.parametrize(
    ("kind", "parent"),
    [
        (NewCall, rt.LSTMCell),
        (NewStep, rt.BasicRNNCell),
        (NewCallBelowAPullback, Elman),
        (MixedIn, rt.Dense),
        (NewLayerCall, rt.GRU),
        (NewRun, rt.LSTM),
        (Grandchild, rt.LSTMCell),
    ],
)
def test_a_subclass_with_new_forward_code_is_neither_bypassed_nor_given_a_stale_pullback(
    kind, parent
):
    # Each triples its parent's output, so the gradient of the squares is nine times the parent's.
    models = [rt.Sequential(rt.OneHot(TOKENS), as_layer(k, TOKENS, HIDDEN)) for k in (kind, parent)]
    found, parents = (rt.tree.to_vector(gradient(model, token_ids())) for model in models)
    assert_close(found, 9 * parents)


def test_a_subclass_of_min_gru_with_new_coefficients_is_not_given_a_stale_pullback():
    class Slower(rt.MinGRUCell):
        def coefficients(self, x):
            keep, add, pullback = super().coefficients(x)
            return keep**2, add, pullback

    layer = as_layer(Slower, INPUT, HIDDEN)
    assert_close(gradient(layer), true_gradient(layer))


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("kind", [NewRun, NewLayerCall])
def test_a_summary_never_bypasses_a_subclass(kind, bidirectional):
    layer = randomized(kind(INPUT, HIDDEN, bidirectional=bidirectional))
    parent = randomized(kind.__bases__[-1](INPUT, HIDDEN, bidirectional=bidirectional))
    assert_close(layer.last_output(X), 3 * parent.last_output(X))
    if bidirectional:
        with pytest.raises(TypeError, match="Give it a summary method"):
            rt.Summary(layer)(X)
    else:
        assert_close(rt.Summary(layer)(X, LENGTHS), 3 * parent.summary(X, None, LENGTHS))


def test_a_gradient_must_name_every_parameter_in_its_shape():
    dense = rt.Dense(INPUT, HIDDEN)
    with pytest.raises(ValueError, match=r"needs exactly \['weight', 'bias'\]"):
        dense.gradient(weight=dense.weight)
    with pytest.raises(ValueError, match=r"Dense\.bias should be .*\(4,\)"):
        dense.gradient(weight=dense.weight, bias=dense.weight)


@pytest.mark.parametrize("gradients", [lambda d: d, lambda d: (d[0],), lambda d: (d, d[:1])])
def test_a_gradient_of_the_wrong_form_is_never_broadcast(gradients):
    add = rt.attach_pullback(lambda a, b: a + b, lambda a, b: (a + b, gradients))
    with pytest.raises((TypeError, ValueError), match=r"must return a tuple|should be"):
        rt.grad(lambda pair: xp.sum(add(*pair)))((X, X))


@pytest.mark.parametrize("kind", thinned([*BUILT_IN, "own_pullback"], 5))
def test_check_pullback_passes_what_is_right_even_in_float32(kind):
    cell, x = cell_of(kind).astype(np.float32), sequences(np.float32)
    assert rt.compare_pullback(cell, x[0]).matches
    assert rt.compare_pullback(rt.RecurrentLayer(cell), x, lengths=LENGTHS).matches


@pytest.mark.parametrize(
    ("layer", "x"),
    thinned([(language_model(), token_ids()), (rt.Dropout(0.5), X), (both_ways("gru"), X)], 3),
)
def test_check_pullback_takes_any_layer(layer, x):
    assert rt.check_pullback(layer, x) is None


@pytest.mark.parametrize("wrong", ["input_weight", "weight", "bias", "input", "state"])
def test_check_pullback_names_an_error_of_a_tenth_of_a_percent(wrong):
    with pytest.raises(rt.CheckFailed, match=rf"\n{wrong} is off by 0\.1%") as caught:
        rt.check_pullback(Elman(INPUT, HIDDEN, wrong), X[0])
    assert [part.name for part in caught.value.comparison.parts if not part.matches] == [wrong]


def test_check_pullback_finds_a_wrong_cell_deep_in_a_model_and_the_first_wrong_step():
    layer = rt.RecurrentLayer(Elman(INPUT, HIDDEN, "state"))
    with pytest.raises(rt.CheckFailed, match=r"input is off by .* at step 3 \(going backwards"):
        rt.check_pullback(layer, X)
    with pytest.raises(rt.CheckFailed, match=r"layers\[0\]\.layer\.cell\.weight is off"):
        rt.check_pullback(rt.Sequential(rt.Summary(layer)), X)


def test_check_pullback_is_not_fooled_by_a_zero_bias():
    class Scale(rt.Layer):
        def __init__(self):
            self.gain = rt.zeros(INPUT)

        def __call__(self, x):
            return x * (1 + self.gain)

        def value_with_pullback(self, x):
            return self(x), lambda d: (self.gradient(gain=(d * x).sum((0, 1))), d)

    with pytest.raises(rt.CheckFailed, match="input is off"):
        rt.check_pullback(Scale(), X)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda self, d: (self.gradient(weight=self.weight), d), "needs exactly"),
        (lambda self, d: (self, None), "input is missing"),
        (lambda self, d: self, "tuple"),
        (lambda self, d: (self, d * np.nan), "NaN"),
    ],
)
def test_check_pullback_explains_a_broken_pullback(result, message):
    class Broken(rt.Dense):
        def value_with_pullback(self, x):
            return self(x), lambda d: result(self, d)

    with pytest.raises(rt.CheckFailed, match=message):
        rt.check_pullback(Broken(INPUT, INPUT), X)


def test_a_comparison_judges_each_step_on_its_own_scale():
    fading = np.array([[1e-6], [1e-3], [1.0]])
    wrong = fading * [[1.001], [1], [1]]
    assert compare({"d": wrong}, {"d": fading}).matches
    assert compare({"d": wrong}, {"d": fading}, timed=["d"]).first_difference.step == 0
    assert compare({"d": fading.astype(np.float32)}, {"d": fading}, timed=["d"]).matches
    assert "shaped (3,)" in compare(fading[:, 0], fading).describe()
