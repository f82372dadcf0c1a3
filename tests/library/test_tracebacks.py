"""What a learner sees in a notebook when their own cell fails."""

import re

import nbclient
import nbformat
import pytest

SET_UP = """
import numpy as np, rnn_teach as rt
from rnn_teach import xp

class Mine(rt.Cell):
    def __init__(self, slip):
        self.weight, self.slip = rt.glorot_uniform((7, 4)), slip

    def zero_state(self, x):
        return rt.zeros((len(x), 4))

    def __call__(self, x, state):
        joined = xp.concatenate([x, state], axis=1)
        if self.slip == "transpose":
            state = xp.tanh(joined @ self.weight.T)
        if self.slip == "add":
            state = x + state
        if self.slip == "name":
            state = stat
        return rt.RNNOutput(state, state)

def train(slip):
    model = rt.Sequential(rt.OneHot(3), rt.RecurrentLayer(Mine(slip)))
    rt.fit(model, lambda model, ids: model(ids).sum(), [(np.zeros((5, 2), int),)], progress=False)
"""
CELLS = ["train('transpose')", "%tb", "train('add')", "train('name')", "{}['plain']"]


@pytest.fixture(scope="module")
def shown():
    cells = [nbformat.v4.new_code_cell(code) for code in (SET_UP, *CELLS)]
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells), allow_errors=True)
    texts = ("\n".join(cell.outputs[-1].traceback) for cell in notebook.cells[1:])
    return dict(zip(CELLS, (re.sub(r"\x1b\[[\d;]*m", "", text) for text in texts), strict=True))


def frames(text):
    return re.findall(r"^(?:Cell In|File ).*", text, re.M)


@pytest.mark.parametrize("cell", ["train('transpose')", "train('add')", "train('name')"])
def test_at_most_six_frames_are_shown_and_the_last_is_the_learners(shown, cell):
    assert len(frames(shown[cell])) <= 6
    assert "Mine.__call__" in frames(shown[cell])[-1]


def test_a_shape_error_gives_the_line_and_the_shapes_in_plain_words(shown):
    message = shown["train('transpose')"].rpartition("Error: ")[2]
    assert "state = xp.tanh(joined @ self.weight.T)" in message
    assert "joined is shaped (2, 7)" in message and "self.weight.T is shaped (4, 7)" in message
    assert "transpose" in message and "gufunc" not in message
    assert "x is shaped (2, 3).\nstate is shaped (2, 4)." in shown["train('add')"]


def test_other_errors_keep_their_words_and_the_whole_traceback_is_one_command_away(shown):
    assert "NameError: name 'stat' is not defined" in shown["train('name')"]
    assert "%tb" in shown["train('name')"] and "%tb" not in shown["{}['plain']"]
    assert any("fit.py" in frame for frame in frames(shown["%tb"]))
