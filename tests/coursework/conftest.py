import random

import pytest


@pytest.fixture(autouse=True)
def repeatable_checks(request, monkeypatch):
    """Each check still draws new inputs, but the same ones whenever the test is run."""
    seeds = random.Random(request.node.nodeid)
    monkeypatch.setattr("rnn_teach.coursework.lesson.fresh_seed", lambda: seeds.getrandbits(63))
