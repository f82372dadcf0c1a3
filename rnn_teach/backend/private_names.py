"""Every name that we take from autograd and JAX although they do not promise to keep it.

`tests/library/test_private_names.py` says which one has gone, if a new release drops one.
"""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from autograd.core import add_outgrads, primitive_vjps
from autograd.numpy.numpy_vjps import unbroadcast_f
from autograd.numpy.numpy_wrapper import _astype as astype
from autograd.tracer import getval, notrace_primitives, trace_stack

__all__ = [
    "add_outgrads",
    "astype",
    "getval",
    "notrace_primitives",
    "primitive_vjps",
    "trace_stack",
    "unbroadcast_f",
]

value_of = attrgetter("_value")
"""The array inside one of autograd's boxes."""

node_of = attrgetter("_node")
"""The operation that made a box."""

parts_of = attrgetter("_value", "_trace", "_node")
"""The three arguments that a box was made with."""

# A derivative that is asked of either library passes through one of these (module, function) pairs.
DIFFERENTIATING_FUNCTIONS = {
    ("autograd.tracer", "trace"),
    *(("jax._src.api", name) for name in ("vjp", "jvp", "linearize")),
}


def trace_of(value: Any) -> Any:
    """The derivative or compilation that is following `value`, or None. Both libraries say so."""
    return getattr(value, "_trace", None)
