import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learner_cells import Elman, Leaky, OwnLoop

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.inspection.stepper.isolation import isolate
from rnn_teach.inspection.stepper.operations import operations, state_parts
from rnn_teach.inspection.stepper.statements import record
from rnn_teach.inspection.stepper.walk import walk_through

STEPS, INPUT, HIDDEN = 5, 2, 3
GENERATOR = np.random.default_rng(0)
X, Y = GENERATOR.normal(size=(STEPS, INPUT)), GENERATOR.normal(size=(STEPS, HIDDEN))
CELLS = [rt.BasicRNNCell, rt.LSTMCell, rt.GRUCell, rt.MinGRUCell, Elman, Leaky]


def randomised(layer):
    return rt.tree.map(lambda p: rt.as_tensor(GENERATOR.normal(0, 0.6, p.shape)), layer)


def assert_close(actual, expected):
    for a, b in zip(rt.tree.leaves(actual), rt.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-9)


def untied_gradients(cell):
    """By autodiff, with a copy of the cell at each step and a nudge on each state."""

    def loss(arguments):
        state, total = cell.zero_state(X[:1]), 0
        for copy, nudge, x, y in zip(*arguments, X, Y, strict=True):
            output, state = copy(x[None], rt.tree.add(state, nudge))
            total += xp.mean((output - y) ** 2)
        return total

    zeros = rt.tree.map(lambda part: np.zeros(part.shape), cell.zero_state(X[:1]))
    with rt.without_pullbacks():
        return rt.value_and_grad(loss)(([cell] * STEPS, [zeros] * STEPS))


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize(("first", "count"), [(0, None), (1, 2)])
def test_shares_sums_and_carries_are_those_of_untied_weights(kind, first, count):
    cell = randomised(kind(INPUT, HIDDEN))
    loss, (shares, d_states) = untied_gradients(cell)
    walk = walk_through(isolate(cell, X, Y), first, count)
    assert [step.index for step in walk.steps] == list(range(STEPS))[first:][:count]
    assert walk.isolated.loss == pytest.approx(float(loss))
    assert sum(map(walk.isolated.step_loss, range(STEPS))) == pytest.approx(float(loss))
    for step in walk.steps:
        assert_close(step.returned[0], shares[step.index])
        assert_close(step.total, sum(shares[step.index + 1 :], shares[step.index]))
        assert_close(step.handed_back, d_states[step.index])
        assert not step.corrections


@pytest.mark.parametrize("kind", CELLS)
def test_every_operation_has_a_real_line_and_every_step_tells_the_whole_story(kind):
    cell = randomised(kind(INPUT, HIDDEN))
    found = operations(walk_through(isolate(cell, X, Y)))
    for operation in found:
        source = operation.statement.source
        assert source.code and source.code in Path(source.file).read_text(encoding="utf-8")
    backward = [op for op in found if op.kind not in ("forward", "fork", "start")]
    assert [op.step for op in backward] == sorted((op.step for op in backward), reverse=True)
    for t in range(STEPS):
        kinds = [op.kind for op in found if op.step == t]
        assert kinds[0] == "forward" and kinds[-2:] == ["accumulate", "hand back"]
        assert kinds.count("add") == (kind is not Leaky)
        given_shares = [name for op in found if op.step == t for name in op.parameters]
        assert sorted(given_shares) == sorted(rt.tree.paths(cell))


@pytest.mark.parametrize("kind", CELLS[:-1])
def test_the_adding_line_gives_the_total_derivative_that_trace_finds(kind):
    cell = randomised(kind(INPUT, HIDDEN))
    traced = rt.trace(cell, X[:, None], Y[:, None], follow="autodiff")
    walk = walk_through(isolate(cell, X, Y, every_step=False))
    for operation in (op for op in operations(walk) if op.kind == "add"):
        assert not operation.is_in_loop
        assert_close(operation.statement.results, [traced.gradients["hidden"][operation.step]])
    hidden = [state_parts(step.result.state)["hidden"] for step in walk.steps]
    assert_close(np.stack(hidden), traced.values["hidden"])


@pytest.mark.parametrize("number", range(4))
@pytest.mark.parametrize("summarises", [False, True])
def test_any_layer_of_a_model_gets_the_gradient_that_training_would(number, summarises):
    stack = rt.LSTM(4, HIDDEN, num_layers=2, bidirectional=True, batch_first=True)
    body = rt.Summary(stack) if summarises else stack
    model = randomised(rt.Sequential(rt.OneHot(4), body, rt.Dense(2 * HIDDEN, 4)))
    ids, labels = np.array([1, 3, 0, 2, 2]), np.array(2 if summarises else [3, 0, 2, 2, 1])
    expected = rt.grad(lambda m: labels.size * rt.softmax_cross_entropy(m(ids[None]), labels[None]))
    with rt.without_pullbacks():
        arrays = rt.tree.leaves(expected(model))
    walk = walk_through(isolate(model, ids, labels, layer=number))
    assert walk.isolated.reverse == bool(number % 2)
    assert_close(walk.steps[0].total, arrays[2 * number : 2 * number + 2])


def test_a_wrong_pullback_is_followed_and_marked_with_the_right_numbers():
    cell = randomised(Elman(INPUT, HIDDEN, drops_carry=True))
    walk = walk_through(isolate(cell, X, Y))
    trained = rt.grad(
        lambda c: STEPS * rt.mean_squared_error(rt.RecurrentLayer(c)(X[:, None]), Y[:, None])
    )
    assert_close(walk.steps[0].total, trained(cell))
    marked = [op for op in operations(walk) if op.should_be]
    # Nothing is carried into the last step, so dropping it there does no harm.
    assert (marked[0].step, marked[0].statement.source.code) == (3, "d_weight = both.T @ d_total")
    assert_close(marked[0].should_be["d_weight"], untied_gradients(cell)[1][0][3].weight)


@pytest.mark.parametrize("overwrites", [False, True])
def test_a_learners_loop_supplies_the_sums_and_the_line(overwrites):
    cell = randomised(rt.LSTMCell(INPUT, HIDDEN))
    shares = untied_gradients(cell)[1][0]
    walk = walk_through(isolate(OwnLoop(cell, overwrites), X, Y))
    assert_close(walk.steps[0].total, shares[0] if overwrites else sum(shares[1:], shares[0]))
    adding = [op for op in operations(walk) if op.kind == "accumulate"]
    assert all(op.statement.source.code.startswith("d_cell = d_now") for op in adding)
    assert [bool(op.should_be) for op in adding] == [False] + [overwrites] * (STEPS - 1)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-9, 9), min_size=1, max_size=5))
def test_a_recording_keeps_what_each_line_saw_even_if_it_is_changed_in_place(terms):
    def add_up():
        total = np.zeros(1)
        for term in np.array(terms)[:, None]:
            total += term
        return total

    before = sys.gettrace()
    _, (_, *additions) = record(add_up, lambda code: code.co_name == "add_up")
    assert sys.gettrace() is before
    assert [s.results["total"][0] for s in additions] == list(np.cumsum(terms))
    assert [s.operands["total"][0] for s in additions] == [0, *np.cumsum(terms)[:-1]]
