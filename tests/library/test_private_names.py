"""If a new release of autograd or JAX drops a private name that we use, this says which."""

import importlib

import numpy as np
import pytest
from autograd.numpy.numpy_boxes import ArrayBox

IMPORTED = """
autograd.core.add_outgrads autograd.core.primitive_vjps autograd.numpy.numpy_vjps.unbroadcast_f
autograd.numpy.numpy_wrapper._astype autograd.tracer.getval autograd.tracer.notrace_primitives
autograd.tracer.trace_stack autograd.tracer.trace jax._src.api.vjp jax._src.api.jvp
jax._src.api.linearize
"""
ADVICE = "has gone. Find what replaces it, and change rnn_teach/backend/private_names.py."


@pytest.mark.parametrize("name", IMPORTED.split())
def test_a_private_name_is_still_there(name):
    module, _, attribute = name.rpartition(".")
    pytest.importorskip(module.split(".")[0])
    assert hasattr(importlib.import_module(module), attribute), f"{name} {ADVICE}"


def test_a_box_still_has_its_three_parts():
    value = np.ones(2)
    box = ArrayBox(value, 3, "node")
    found = [getattr(box, name, None) for name in ("_value", "_trace", "_node")]
    assert found[0] is value and found[1:] == [3, "node"], f"A part of autograd's box {ADVICE}"


def test_a_jax_tracer_still_names_its_trace():
    jax, traces = pytest.importorskip("jax"), []
    jax.jit(lambda x: traces.extend(getattr(y, "_trace", None) for y in (x, x + 1)))(1.0)
    assert traces[0] is not None and traces[0] is traces[1], f"Tracer._trace {ADVICE}"
