"""Small jobs get one BLAS thread and large ones all, and the caller's own setting is put back."""

import json
import os
import subprocess
import sys

PROGRAM = """
import json, numpy as np, threadpoolctl
threadpoolctl.threadpool_limits(2)
import rnn_teach as rt, rnn_widgets
from rnn_teach.coursework import Lesson

def threads():
    return min(p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas")

def during(call, size):
    seen = set()
    def note(x):
        seen.add(threads())
        return x
    model = rt.Sequential(rt.Function(note), rt.RNN(size, size))
    call(model, np.ones((8, size // 2, size), np.float32))
    return sorted(seen)

def fit(model, x):
    rt.fit(model, lambda model, x: model(x).sum(), [(x,)], progress=False)

calls = [fit, lambda model, x: model(x), rt.grad(lambda model, x: model(x).sum())]
found = {"small": [during(call, 8) for call in [*calls, rt.trace, rnn_widgets.gate_explorer]]}
found |= {"large": [during(call, 400) for call in calls], "after": threads()}
Lesson("04")
print(json.dumps(found | {"in a lesson": threads(), "large in a lesson": during(fit, 400)}))
"""


def test_the_number_of_threads_suits_the_job():
    variables = os.environ | {"RNN_TEACH_BACKEND": "autograd"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=variables)
    assert json.loads(printed) == {
        "small": [[1]] * 5,
        "large": [[2]] * 3,
        "after": 2,
        "in a lesson": 1,
        "large in a lesson": [2],
    }
