"""A wrong rank, size, state, length or id gets an error that says what to do."""

import pytest
from specimens import Leaky, both_ways, cell_of, language_model, normal, sequences, token_ids

import rnn_teach as rt
from rnn_teach import xp

X, IDS, H = sequences(), token_ids(), normal(2, 4)
LSTM, GRU, MODEL = rt.LSTM(3, 4), rt.RecurrentLayer(cell_of("gru")), language_model()


class Returning(Leaky):
    def __init__(self, result):
        super().__init__(3, 4)
        self.result = result

    def __call__(self, x, state):
        return self.result(state)


def pull_back(d):
    return GRU.run_with_pullback(X)[1](d)


MISTAKES = {
    "no batch axis": (
        lambda: rt.LSTM(8, 4)(normal(20, 8)),
        r"^LSTM expects inputs shaped \(time, batch, 8\), but got \(20, 8\)\.\n"
        r"For one sequence, add a batch axis: inputs\[:, None\]\.",
    ),
    "no batch axis, batch first": (lambda: rt.GRU(3, 4, batch_first=True)(X[0]), r"\[None\]"),
    "a bare series": (lambda: rt.GRU(1, 4)(normal(9)), r"\[\.\.\., None, None\]"),
    "one feature too few": (lambda: GRU(X[..., :1]), "input_size"),
    "four axes": (lambda: both_ways("gru")(X[None]), r"\(time, batch, 3\)"),
    "ids into a recurrent layer": (lambda: LSTM(IDS), "rt.OneHot"),
    "ids of one sequence": (lambda: MODEL(IDS[:, 0]), "add a batch axis"),
    "embedded ids of one sequence": (
        lambda: rt.Sequential(rt.Embedding(7, 3), LSTM)(IDS[:, 0]),
        "add a batch axis",
    ),
    "a sequence into a cell": (lambda: GRU.cell(X, H), "RecurrentLayer"),
    "one example into a cell": (lambda: GRU.cell(X[0, 0], H), r"x\[None\]"),
    "text": (lambda: MODEL("hello"), "rt.Vocabulary"),
    "ragged lists": (lambda: MODEL([[1, 2], [3]]), "rt.data.pad"),
    "a state for one sequence": (lambda: GRU.run(X, H[:1]), r"\(2, 4\), but is .*\(1, 4\)"),
    "a state with no batch axis": (lambda: GRU.cell(X[0], H[0]), r"\(2, 4\)"),
    "an array for an LSTM's state": (lambda: cell_of("lstm")(X[0], H), "LSTMState"),
    "an LSTM's state for a GRU": (lambda: GRU.run(X, rt.LSTMState(H, H)), "LSTMState"),
    "a cell's state for a stack": (lambda: LSTM.run(X, rt.LSTMState(H, H)), "one for each layer"),
    "a pair for two GRU layers": (lambda: rt.GRU(3, 4, 2).run(X, rt.LSTMState(H, H)), "each layer"),
    "two directions for two layers": (
        lambda: rt.GRU(3, 4, 2).run(X, rt.BidirectionalState(H, H)),
        "each layer",
    ),
    "one state for two directions": (lambda: both_ways("gru").run(X, H), "each direction"),
    "a state for a dense layer": (lambda: MODEL.run(IDS, (None, None, H)), "Dense has no state"),
    "a state in place of lengths": (lambda: GRU(X, H), r"layer\.run\(x, state\)"),
    "the last output of a classifier": (
        lambda: rt.Sequential(rt.Summary(GRU)).last_output(X[:2]),
        "not an output for each step",
    ),
    "too long a length": (lambda: GRU(X, [5, 6]), "from 0 to 5, but got 6"),
    "a negative length": (lambda: both_ways("gru")(X, [5, -1]), "but got -1"),
    "one length for two": (lambda: MODEL(IDS, [5]), r"shaped \(2,\)"),
    "a single length": (lambda: LSTM(X, 3), r"shaped \(2,\)"),
    "a mask for lengths": (lambda: GRU(X, [True, False]), "integers"),
    "a negative id": (lambda: MODEL(IDS - 9), r"from 0 to 6, but got -\d at position \(0, 0\)"),
    "too large an id": (lambda: rt.Embedding(7, 3)([1, 7]), r"got 7 at position \(1,\)"),
    "too large an id in a gradient": (
        lambda: rt.grad(lambda model: xp.sum(model(IDS + 7)))(MODEL),
        "from 0 to 6",
    ),
    "a float id": (lambda: rt.OneHot(7)([1.0]), "must be integers"),
    "a vocabulary of the wrong size": (lambda: rt.Sequential(rt.OneHot(7), LSTM)(IDS), "3"),
    "a dense layer of the wrong size": (lambda: rt.Dense(4, 2)(X), r"\(\.\.\., 4\)"),
    "an impossible reshape": (lambda: rt.Reshape((7, -1))(X), "30 scalars"),
    "too few output gradients": (
        lambda: pull_back((normal(4, 2, 4), H)),
        "should be RNNOutput.output: .5, 2, 4.",
    ),
    "one output gradient": (lambda: pull_back((H, H)), "should be RNNOutput.output: .5, 2, 4."),
    "no state gradient": (lambda: pull_back(normal(5, 2, 4)), "d_output, d_state"),
    "a gradient to broadcast": (
        lambda: rt.Dense(3, 4).value_with_pullback(X)[1](H),
        "pullback of Dense takes a gradient",
    ),
    "merging unequal sizes": (lambda: rt.merge.sum(H, H[:, :1]), r"\(2, 4\)"),
    "an unknown merge": (lambda: both_ways("gru", "add"), "'sum'"),
    "dropout with one layer": (lambda: rt.LSTM(3, 4, dropout=0.1), "would do nothing"),
    "a dropout rate of 1": (lambda: rt.Dropout(1), "share to drop"),
    "a size of 0": (lambda: rt.GRU(3, 0), "hidden_size must be at least 1"),
    "a float size": (lambda: rt.Dense(3.0, 2), "whole number"),
    "an unknown nonlinearity": (lambda: rt.RNN(3, 4, nonlinearity="gelu"), '"relu"'),
    "a projection": (lambda: rt.LSTM(3, 4, proj_size=2), "proj_size"),
    "a class for a cell": (lambda: rt.RecurrentLayer(rt.GRUCell), "needs a cell"),
    "a cell in a row": (lambda: rt.Sequential(GRU.cell), "RecurrentLayer"),
    "a function in a row": (lambda: rt.Sequential(rt.relu), "rt.Function"),
    "mixed layouts": (
        lambda: rt.Sequential(LSTM, rt.Summary(rt.GRU(4, 4, batch_first=True))),
        "batch_first",
    ),
    "a cell that returns one array": (
        lambda: rt.RecurrentLayer(Returning(lambda state: state))(X),
        r"must return rt\.RNNOutput",
    ),
    "a cell whose state changes shape": (
        lambda: rt.RecurrentLayer(Returning(lambda state: (state, state[:1])))(X),
        "after a step",
    ),
    "a loss that is not one number": (lambda: rt.grad(lambda x: x)(X), "xp.sum"),
    "a gradient for integers": (lambda: rt.grad(xp.sum)(IDS), "must hold floats"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake(name):
    call, message = MISTAKES[name]
    with pytest.raises((TypeError, ValueError), match=message):
        call()
