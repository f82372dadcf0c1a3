"""Sequences of cells in a real kernel, as a learner runs them, for every lesson."""

import ast
import re
import textwrap

import pytest
from jupyter_client.manager import KernelManager
from wrong_answers import ANSWERS, definitions_before

from rnn_teach.coursework.catalogue import course_keys
from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook
from rnn_teach.coursework.notebooks.kernel import ENCRYPTION, OwnKernelOnly


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, *cells):
        """What the last cell shows. A cell that prints "looping" is interrupted."""
        for source in cells:
            shown = []

            def collect(message, shown=shown):
                content = message["content"]
                text = content.get("text") or content.get("data", {}).get("text/plain", "")
                shown.extend([text, *content.get("traceback", [])])
                if "looping" in text:
                    self.manager.interrupt_kernel()

            reply = self.client.execute_interactive(
                source, output_hook=collect, stop_on_error=False, timeout=120
            )
        self.status = reply["content"]["status"]
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(filter(None, shown))).strip()

    def open(self, key):
        """As after a restart, with only the lesson's first cell run."""
        self.opening = code_cells(read_notebook(*lesson_files([key])))[0].source
        self.run("get_ipython().reset(new_session=False)", self.opening)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(
        kernel_spec_manager=OwnKernelOnly(),
        transport_encryption=ENCRYPTION,
        connection_file=str(folder / "kernel.json"),
    )
    manager.start_kernel(cwd=folder)
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(60)
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def answer(name, old="", new=""):
    body = textwrap.indent(ANSWERS[name]["body"].replace(old, new, 1), "    ")
    return f"def {ANSWERS[name]['signature']}:\n{body}"


def use(name):
    return f"{name} = lesson.use({name})"


def check(name):
    return f"lesson.check({name})"


def label(name):
    return f"print(lesson.label('code', {name}))"


@pytest.mark.parametrize("key", course_keys())
def test_every_exercise_is_told_the_truth(kernel, key):
    kernel.open(key)
    for name in [name for name in ANSWERS if ANSWERS[name]["lesson"] == key]:
        kernel.run(
            *(code for code in definitions_before(key, name) if not is_an_answer(code, key)), ""
        )
        header = f"def {ANSWERS[name]['signature']}:\n    "
        assert "not written yours" in kernel.run(header + "raise NotImplementedError()", use(name))

        # An answer that raises an error. Any of its cells, and the first one, may run again.
        assert "yours raises an error" in kernel.run(header + "return {}[0]", use(name))
        assert "yours raises an error" in kernel.run(use(name))
        assert kernel.run(label(name)) == "reference code"
        assert re.match(rf"✗ {name}: failed\n(?s:.*)KeyError", kernel.run(check(name)))

        assert kernel.run(answer(name), check(name)) == f"✓ {name}: passed"
        said = kernel.run(answer(name) + " +", check(name))
        assert said.startswith(
            f"✗ {name}: failed\nIts cell did not run. It stopped with SyntaxError"
        )
        assert "the cell with yours stopped with an error" in kernel.run(use(name))

        assert kernel.run(answer(name), use(name), use(name)) == f"Using your {name}."
        assert kernel.run(label(name)) == "your code"
    assert kernel.run(kernel.opening, "lesson.progress()").startswith("0 of")


def is_an_answer(code, key):
    return ANSWERS.get(getattr(ast.parse(code).body[0], "name", ""), {}).get("lesson") == key


def test_a_cell_says_when_the_reference_ran_in_it(kernel):
    kernel.open("04")
    kernel.run("def step_pullback(*_): raise NotImplementedError()", use("step_pullback"))
    assert kernel.run(answer("backpropagate"), check("backpropagate")).endswith(": passed")
    assert kernel.run(label("backpropagate")) == "partly your code"
    call = "a = np.ones((1, 1, 1)); _ = backpropagate(a, a[0], np.ones((2, 1)), a, a)"
    assert kernel.run(call) == "This cell ran the reference step_pullback, not yours."
    assert kernel.run(answer("step_pullback"), call) == ""


def test_a_stand_in_keeps_the_answer_when_the_first_cell_is_run_again(kernel):
    kernel.open("04")
    kernel.run(answer("step_pullback", "weight.T", "weight"), use("step_pullback"), kernel.opening)
    said = kernel.run(check("step_pullback"))
    assert "They would fit with the transpose of weight" in said
    assert "gufunc" not in said


def test_an_answer_is_not_blamed_for_a_helper_that_an_inner_function_calls(kernel):
    name = "network_with_pullback"
    kernel.open("03")
    kernel.run(*definitions_before("03", name), answer("tanh_pullback", "y**2", "y"))
    said = kernel.run(answer(name), check(name))
    assert said.startswith(f"○ {name}: right, but waiting for tanh_pullback")
    said = kernel.run(answer(name, "d_hidden + d_features", "d_hidden"), check(name))
    assert said.startswith(f"✗ {name}: failed\nIt calls your tanh_pullback")
    assert "Mistake: = for +=" in said
    assert "tanh_pullback: failed" in kernel.run(check("tanh_pullback")), "it is put back"


def test_after_a_restart_the_missing_cell_is_named_but_a_typo_is_still_a_fault(kernel):
    kernel.open("08")
    said = kernel.run(answer("update_pullback"), check("update_pullback"))
    assert said.startswith("○ update_pullback: not checked")
    assert "\n    Gates = namedtuple(" in said and "Run All Above Selected Cell" in said
    assert "cells above that have not been run" in kernel.run(use("update_pullback"))
    assert "class MyLSTMCell" in kernel.run("MyLSTMCell(2, 3)")
    kernel.run(*definitions_before("08", "update_pullback"))
    assert kernel.run(check("update_pullback")).endswith(": passed")
    said = kernel.run(answer("update_pullback", "Gates(", "Gaets("), check("update_pullback"))
    assert said.startswith("✗") and "NameError" in said


@pytest.mark.parametrize("cell", [check, use, "{}(1, 1)".format])
def test_an_interrupted_loop_gets_a_few_lines_and_stops_run_all(kernel, cell):
    kernel.open("04")
    endless = """def total_derivatives(w, immediate):
    t = 0
    while t >= 0:
        t += 1
        t == 1000 and (print("looping"), sys.stdout.flush())"""
    said = kernel.run("import sys", endless, cell("total_derivatives"))
    assert kernel.status == "error"
    assert "you stopped total_derivatives" in said and "while t >= 0:" in said
    assert len(said.splitlines()) < 8
