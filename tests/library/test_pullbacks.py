"""Every hand-written pullback equals automatic differentiation and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from specimens import (
    BUILT_IN,
    CELLS,
    HIDDEN,
    INPUT,
    LENGTHS,
    MERGES,
    TOKENS,
    Elman,
    Nested,
    assert_close,
    both_ways,
    cell_of,
    dot,
    examples,
    language_model,
    normal,
    randomized,
    sequences,
    slope,
    thinned,
    token_ids,
)

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.recurrent import wrappers
from rnn_teach.recurrent.fast import parallel_scan, traced_loop
from rnn_teach.recurrent.fast.choice import loop_for


def assert_right(forward, with_pullback, *arguments):
    """The written pullback, what `rt.grad` runs, the traced forward code and its slope agree."""
    floats = [x.dtype.kind == "f" for x in rt.tree.leaves(arguments)]

    def measure(arguments, direction):
        value, pullback = with_pullback(*arguments)
        d_value = randomized(value, 1)
        attached = rt.value_with_pullback(forward, *arguments)[1](d_value)
        with rt.without_pullbacks():
            true_value, true_pullback = rt.value_with_pullback(forward, *arguments)
            traced = true_pullback(d_value)

        def loss(moving):
            parts = iter(moving)
            leaves = iter(
                [next(parts) if f else x for x, f in zip(all_leaves, floats, strict=True)]
            )
            return dot(forward(*rt.tree.map(lambda _: next(leaves), arguments)), d_value)

        all_leaves = rt.tree.leaves(arguments)
        point = [x for x, is_float in zip(all_leaves, floats, strict=True) if is_float]
        written = pullback(d_value)[: len(arguments)]
        return value, true_value, written, attached, traced, slope(loss, point, direction)

    direction = randomized([x for x in rt.tree.leaves(arguments) if x.dtype.kind == "f"], 2)
    value, true_value, *found, traced, measured = rt.jit(measure)(arguments, direction)
    assert_close(value, true_value)
    for gradients in found:
        assert_close(rt.tree.map(lambda x: x if x.dtype.kind == "f" else None, gradients), traced)
    assert_close(dot(traced, direction), measured, 1e-6)


def assert_runs_right(layer, x, lengths=None, gives_state=True):
    arguments = [layer, x]
    if gives_state:
        arguments.append(randomized(layer.run(x)[1]))
    assert_right(
        lambda layer, *rest: layer.run(*rest, lengths=lengths),
        lambda layer, *rest: layer.run_with_pullback(*rest, lengths=lengths),
        *arguments,
    )


@pytest.mark.parametrize("kind", BUILT_IN)
def test_cell(kind):
    cell, x = cell_of(kind), sequences()[0]
    state = randomized(cell.zero_state(x))
    assert_right(lambda cell, *step: cell(*step), type(cell).value_with_pullback, cell, x, state)


@pytest.mark.parametrize("kind", CELLS)
def test_recurrent_layer(kind):
    assert_runs_right(rt.RecurrentLayer(cell_of(kind)), sequences(), LENGTHS)


@examples(40)
@given(st.data(), st.sampled_from(list(CELLS)), st.integers(0, 6), st.integers(1, 3), st.booleans())
def test_any_number_of_steps_and_any_lengths(data, kind, steps, batch, is_bidirectional):
    layer = both_ways(kind) if is_bidirectional else rt.RecurrentLayer(cell_of(kind))
    lengths = data.draw(st.none() | st.tuples(*[st.integers(0, steps)] * batch).map(np.array))
    assert_runs_right(layer, normal(steps, batch, INPUT), lengths, data.draw(st.booleans()))


@pytest.mark.parametrize("merge", [*MERGES, lambda a, b: a * xp.tanh(b)])
def test_merge(merge):
    assert_runs_right(both_ways("tanh", merge), sequences())


def test_a_learned_first_state_gets_its_gradient():
    layer = rt.RecurrentLayer(cell_of("nested"))
    assert_runs_right(layer, sequences(), LENGTHS, gives_state=False)
    assert np.all(rt.grad(lambda layer: xp.sum(layer(sequences())))(layer).cell.start != 0)


def classifier(reader):
    return rt.Sequential(rt.OneHot(TOKENS), rt.Summary(reader), rt.Function(rt.tanh))


X, IDS = sequences(), token_ids()
STACK = {"num_layers": 2, "bidirectional": True, "dropout": 0.5}
LAYERS = {
    "stacked": (rt.GRU(INPUT, HIDDEN, batch_first=True, **STACK), X.swapaxes(0, 1), LENGTHS),
    "dense": (rt.Dense(INPUT, HIDDEN), X, None),
    "language model": (language_model(), IDS, LENGTHS),
    "dense without bias": (rt.Dense(INPUT, HIDDEN, bias=False), X[0, 0], None),
    "embedding": (rt.Embedding(TOKENS, HIDDEN), IDS, None),
    "large embedding": (rt.Embedding(300, HIDDEN), IDS * 40, None),
    "classifier": (classifier(rt.RNN(TOKENS, HIDDEN, **STACK)), IDS, LENGTHS),
    "one-hot into minGRU": (language_model(rt.MinGRU, bias=False), IDS, None),
    "dropout": (rt.Dropout(0.5), X, None),
    "one-hot into GRU": (language_model(rt.GRU, bias=False), IDS, None),
    "flatten": (rt.Flatten(), X, None),
    "reshape": (rt.Reshape((-1, 6)), X, None),
    "summary": (rt.Summary(rt.LSTM(INPUT, HIDDEN, batch_first=True)), X.swapaxes(0, 1), LENGTHS),
    "summary of a row": (rt.Summary(rt.Sequential(both_ways("gru"), rt.Dense(8, 2))), X, LENGTHS),
    "dropout in a cell": (rt.RecurrentLayer(Nested(INPUT, HIDDEN)), X, LENGTHS),
    "summary of a stack merge": (rt.Summary(both_ways("min_gru", "stack")), X, LENGTHS),
    "fixed layers": (
        rt.Sequential(rt.Dense(3, 3), rt.fixed(rt.GRU(3, 4, 2)), rt.fixed(rt.Dense(4, 2))),
        X,
        LENGTHS,
    ),
    "rows within rows": (
        rt.Sequential(rt.Embedding(TOKENS, 3), rt.Sequential(rt.RNN(3, 4), rt.Flatten(keep=2))),
        IDS,
        LENGTHS,
    ),
    "an empty row": (rt.Sequential(), X, None),
}


@pytest.mark.parametrize("name", thinned(LAYERS, 2))
def test_layer(name):
    layer, x, lengths = LAYERS[name]
    layer = rt.with_dropout(randomized(layer.astype(np.float64)), seed=0)
    options = {} if lengths is None else {"lengths": lengths}
    assert_right(
        lambda layer, x: layer(x, **options),
        lambda layer, x: layer.value_with_pullback(x, **options),
        layer,
        x,
    )


@pytest.mark.parametrize("active", thinned([rt.length_mask(LENGTHS, 5), None], 2))
@pytest.mark.parametrize("kind", CELLS)
def test_each_faster_loop_equals_the_textbook_one(kind, active):
    cell = cell_of(kind)
    special = loop_for(cell) if kind in BUILT_IN else traced_loop
    assert special is not wrappers
    d_final = randomized(rt.tree.zero_gradient(cell.zero_state(X[0])), 1)
    state = randomized(cell.zero_state(X[0]))

    def through(loop):
        def real(sequences):  # the layer, not the loop, blanks the padded steps
            return sequences if active is None else sequences * active[..., None]

        (outputs, final), pullback = loop.unroll_with_pullback(cell, X, state, active)
        d_cell, d_x, d_state = pullback(rt.RNNOutput(real(normal(5, 2, 4)), d_final))
        plain_outputs = loop.unroll(cell, X, state, active).output
        return real(outputs), real(plain_outputs), final, d_cell, real(d_x), d_state

    assert_close(*rt.jit(lambda: (through(special), through(wrappers)))())


@examples(20)
@given(st.integers(1, 40))
def test_the_parallel_scan_equals_a_loop_at_any_length(steps):
    keep, add, expected = normal(steps, 2), normal(steps, 2, seed=1), [normal(2)]
    for t in range(steps):
        expected.append(keep[t] * expected[-1] + add[t])
    assert_close(rt.jit(parallel_scan.linear_scan)(keep, add, normal(2)), np.array(expected[1:]))


def test_second_derivatives_are_right():
    layer = rt.Sequential(rt.RecurrentLayer(cell_of("lstm")), randomized(rt.Dense(HIDDEN, TOKENS)))

    def penalty(layer):
        d_x = rt.grad(lambda x: rt.softmax_cross_entropy(layer(x), IDS))(X)
        return xp.sum(d_x**2)

    direction = randomized(layer, 3)
    expected = slope(rt.jit(penalty), layer, direction)
    assert_close(dot(rt.jit(rt.grad(penalty))(layer), direction), expected, 1e-7)


def test_a_pullback_can_be_called_twice():
    _, pullback = rt.RecurrentLayer(cell_of("lstm")).value_with_pullback(X)
    first = rt.tree.map(np.array, pullback(normal(5, 2, 4)))
    pullback(normal(5, 2, 4, seed=1))
    assert_close(pullback(normal(5, 2, 4)), first)


def test_a_layer_used_twice_gets_both_gradients():
    def loss(dense):
        return xp.sum(dense(xp.tanh(dense(X))) ** 2)

    dense = randomized(rt.Dense(INPUT, INPUT))
    direction = randomized(dense, 1)
    assert_close(dot(rt.grad(loss)(dense), direction), slope(loss, dense, direction), 1e-6)


def test_arguments_given_by_keyword_get_their_gradients():
    layer, state = rt.RecurrentLayer(Elman(INPUT, HIDDEN)).astype(np.float64), normal(2, HIDDEN)
    by_name = rt.grad(lambda p: xp.sum(layer.run(initial_state=p[1], x=p[0]).output))((X, state))
    assert_close(by_name, rt.grad(lambda p: xp.sum(layer.run(*p).output))((X, state)))
    assert np.all(by_name[1] != 0)
