"""The graph of a traced computation, and the pass that goes back through it.

autograd wraps each traced array in a box, and makes a node for each operation on boxes.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from autograd.extend import VJPNode

from rnn_teach.backend import private_names
from rnn_teach.backend.autograd_numpy import rule_for
from rnn_teach.backend.memory import kept

Function = Callable[..., Any]

_numbers = count(1)


def new_trace() -> float:
    """A later trace must have a larger id. autograd's own counter is shared between threads."""
    return private_names.trace_stack.top + next(_numbers) / 2**48


class Node:
    """One operation. `vjp` maps its result's gradient to a gradient for each of its `parents`."""

    __slots__ = ("number", "parents", "vjp")

    def __init__(
        self, value: Any, function: Function, args: Any, kwargs: Any, traced: Any, parents: Any
    ) -> None:
        if len(args) > len(traced):  # The caller could overwrite a constant before we read it.
            args = tuple([arg if i in traced else kept(arg) for i, arg in enumerate(args)])
        self.vjp = rule_for(function)(traced, value, args, kwargs)
        self.parents, self.number = parents, next(_numbers)


private_names.notrace_primitives[Node] = private_names.notrace_primitives[VJPNode]


def new_node(parents: Sequence[Node], vjp: Function) -> Node:
    node = object.__new__(Node)
    node.parents, node.vjp, node.number = parents, vjp, next(_numbers)
    return node


class Piece(NamedTuple):
    """The gradient of a slice. It is zero in the rest of the array, which is never written out."""

    gradient: np.ndarray
    place: Any
    whole: np.ndarray


def backward_pass(last: Node) -> dict[Node, Any]:
    """The gradient at each root. Going from new nodes to old ones, each has all its terms."""
    # With each sum goes whether it is our own array, which the next term may be added into.
    sums: dict[Node, tuple[Any, bool]] = {last: (None, False)}
    waiting, at_roots = [(-last.number, last)], {}
    while waiting:
        node = heapq.heappop(waiting)[1]
        gradient = sums.pop(node)[0]
        if not node.parents:
            at_roots[node] = gradient
            continue
        for parent, term in zip(node.parents, node.vjp(gradient), strict=False):
            so_far = sums.get(parent)
            if so_far is None:
                heapq.heappush(waiting, (-parent.number, parent))
            is_first_array = so_far is None and type(term) is np.ndarray
            sums[parent] = (term, False) if is_first_array else _added(so_far, term)
    return at_roots


def _added(so_far: tuple[Any, bool] | None, term: Any) -> tuple[Any, bool]:
    total, is_ours = so_far or (None, False)
    if type(term) is dict:  # These are the gradients of a pullback's several results, by position.
        return (total or {}) | term, False
    if type(term) is Piece:
        can_add_in_place = is_ours and type(total) is np.ndarray
        dense: Any = total if can_add_in_place else np.zeros(term.whole.shape, term.gradient.dtype)
        dense[term.place] += term.gradient
        return (dense, True) if can_add_in_place or so_far is None else _added(so_far, dense)
    if type(term) is type(total) is np.ndarray and total.ndim:
        return np.add(total, term, total if is_ours else None), True
    return private_names.add_outgrads(so_far, term)
