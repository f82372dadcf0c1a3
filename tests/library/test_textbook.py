"""The code that a learner reads is the code that runs, and nothing much stands in between."""

import ast
import cProfile
import inspect
import sys

import numpy as np
import pytest
from specimens import (
    HIDDEN,
    INPUT,
    LENGTHS,
    ON_JAX,
    TOKENS,
    Elman,
    assert_close,
    language_model,
    randomized,
    sequences,
    token_ids,
)

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.cells import basic, gru, lstm
from rnn_teach.cells.staged import Step, StepGradients, join_rows, split_rows
from rnn_teach.inspection.experiments.adjustments import shift_forget_bias
from rnn_teach.inspection.measures.gradient_flow import gradient_flows
from rnn_teach.layers import dense
from rnn_teach.recurrent import bptt, wrappers
from rnn_teach.recurrent.fast import staged_loop, traced_loop
from rnn_teach.recurrent.fast.choice import loop_for

X, IDS = sequences(), token_ids()


def loss(model, ids):
    return rt.softmax_cross_entropy(model(ids), ids)


def true_gradient(model):
    with rt.without_pullbacks():
        return rt.jit(rt.grad(loss))(model, IDS)


@pytest.fixture
def default_backend():
    before = rt.backend_name()
    rt.use_backend("autograd")
    yield
    rt.use_backend(before)


def test_at_most_twenty_frames_lie_between_fit_and_the_lstms_step(default_backend):
    stacks = []

    def note(frame, event, _):
        if event == "call" and frame.f_code is rt.LSTMCell.step.__code__:
            stacks.append([info.frame.f_code for info in inspect.getouterframes(frame, 0)])

    sys.setprofile(note)
    try:
        rt.fit(language_model(), loss, [(IDS,)], progress=False)
    finally:
        sys.setprofile(None)
    assert stacks[0].index(rt.fit.__code__) - 1 <= 20


@pytest.mark.parametrize("module", [dense, basic, lstm, gru, bptt])
def test_the_files_to_read_first_never_say_any(module):
    names = (node for node in ast.walk(ast.parse(inspect.getsource(module))))
    assert "Any" not in {node.id for node in names if isinstance(node, ast.Name)}


def test_a_cell_with_a_pullback_trains_in_the_textbook_loop_and_no_step_runs_twice(
    default_backend, monkeypatch
):
    steps, forward = [], Elman.__call__
    monkeypatch.setattr(Elman, "__call__", lambda *step: steps.append(1) or forward(*step))
    with cProfile.Profile() as profile:
        rt.grad(lambda layer: xp.sum(layer(X)))(rt.RecurrentLayer(Elman(INPUT, HIDDEN)))
    assert bptt.unroll_with_pullback.__code__ in {entry.code for entry in profile.getstats()}
    assert len(steps) == len(X)


class SameStart(rt.LSTMCell):
    def zero_state(self, x):
        return super().zero_state(x)

    def describe(self):
        return "It has a method of its own."


class LearnedStart(rt.LSTMCell):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.start = rt.zeros(HIDDEN)

    def zero_state(self, x):
        hidden, cell = super().zero_state(x)
        return rt.LSTMState(hidden + self.start, cell + xp.sum(x * np.arange(TOKENS), 1)[:, None])


class Named(rt.LSTM):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.name = "mine"


def model_around(layer):
    layer = rt.RecurrentLayer(layer) if isinstance(layer, rt.Cell) else layer
    return randomized(rt.Sequential(rt.OneHot(TOKENS), layer, rt.Dense(HIDDEN, TOKENS)))


@pytest.mark.parametrize("kind", [SameStart, LearnedStart, Named])
def test_a_subclass_that_leaves_the_equations_alone_keeps_its_pullback(kind):
    model = model_around(kind(TOKENS, HIDDEN))
    assert kind.has_own_pullback()
    assert_close(rt.jit(rt.grad(loss))(model, IDS), true_gradient(model))


@pytest.mark.parametrize(("kind", "parent"), [(SameStart, rt.LSTMCell), (Named, rt.LSTM)])
def test_it_keeps_its_speed_too(kind, parent, default_backend):
    def calls(kind):
        model, ids = model_around(kind(TOKENS, HIDDEN)), np.tile(IDS, (20, 1))
        with cProfile.Profile() as profile:
            rt.grad(loss)(model, ids)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(kind) < 1.2 * calls(parent)


class Gated(rt.StagedCell):
    """A whole new fast cell, in one place."""

    GATES = ("keep", "candidate")
    MEMORY = rt.Memory(state="hidden", gate="keep")

    def __init__(self, input_size, hidden_size):
        self.input_size, self.hidden_size = input_size, hidden_size
        self.weight = rt.glorot_uniform((input_size + hidden_size, 2 * hidden_size), seed=0)
        self.bias = rt.zeros(2 * hidden_size)

    def step(self, from_input, state, recurrent):
        totals = from_input + state @ recurrent.weight
        keep, candidate = rt.tap("keep", rt.sigmoid(totals[0])), xp.tanh(totals[1])
        hidden = rt.tap("hidden", keep * state + (1 - keep) * candidate)
        return Step(hidden, hidden, (keep, candidate, state))

    def step_pullback(self, saved, d_output, d_state, transposed):
        (keep, candidate, state), d = saved, d_output + d_state
        d_keep, d_candidate = d * (state - candidate), d * (1 - keep)
        d_totals = xp.concatenate([d_keep * keep * (1 - keep), d_candidate * (1 - candidate**2)], 1)
        return StepGradients(d_totals, d_totals, d * keep + d_totals @ transposed)

    def weights(self):
        return split_rows(self.weight, self.bias, self.input_size)

    def fields_from(self, weights):
        return {"weight": join_rows(weights), "bias": weights.input.bias}


def test_a_new_staged_cell_needs_nothing_outside_its_own_class():
    cell = randomized(Gated(INPUT, HIDDEN))
    assert loop_for(cell) is staged_loop
    assert rt.compare_pullback(rt.RecurrentLayer(cell), X, lengths=LENGTHS).matches
    assert gradient_flows(rt.trace(cell, X))["layer 0"].gate == "keep"
    assert_close(shift_forget_bias(cell, 2).bias - cell.bias, np.repeat([2, 0], HIDDEN))


def test_changed_equations_lose_the_fast_loop_and_the_parents_circuit():
    class Doubled(rt.LSTMCell):
        def step(self, *arguments):
            return super().step(*arguments)._replace(output=0)

    assert loop_for(Doubled(2, 3)) is traced_loop
    assert loop_for(Elman(2, 3)) is (traced_loop if ON_JAX else wrappers)
    assert [kind(2, 3)._declared("CIRCUIT") for kind in (Doubled, SameStart)] == [None, "lstm"]
