"""Recording a function's operations with autograd's boxes, to run some of them again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd.extend import VJPNode
from autograd.numpy.numpy_boxes import ArrayBox

from rnn_teach.backend import private_names
from rnn_teach.backend.autograd_graph import new_trace
from rnn_teach.backend.private_names import node_of, trace_of, value_of
from rnn_teach.backend.structure import is_float

Function = Callable[..., Any]


def replay(function: Function, arrays: list[Any], changes: dict[int, Function]) -> list[Any]:
    trace, record = new_trace(), list[Any]()
    roots = [_Operation.root(record) for _ in arrays]
    results = function(
        [
            ArrayBox(x, trace, root) if is_float(x) else x
            for x, root in zip(arrays, roots, strict=True)
        ]
    )
    nodes = [node_of(result) if trace_of(result) == trace else None for result in results]
    change_of = {nodes[position]: change for position, change in changes.items()}

    changed: dict[Any, Any] = {}
    for operation in record:
        value, arguments = operation.value, list(operation.arguments)
        if not changed.keys().isdisjoint(operation.parents):
            for position, parent in zip(operation.traced, operation.parents, strict=True):
                arguments[position] = changed.get(parent, arguments[position])
            value = changed[operation] = operation.function(*arguments, **operation.options)
        if operation in change_of:
            changed[operation] = change_of[operation](value)
    record.clear()  # Each operation refers to the record, so this lets both be freed at once.
    return [
        result if node is None else changed.get(node, value_of(result))
        for result, node in zip(results, nodes, strict=True)
    ]


class _Operation:
    """autograd makes one of these for each call of one of its functions on a box."""

    def __init__(
        self, value: Any, function: Function, args: Any, kwargs: Any, traced: Any, parents: Any
    ) -> None:
        self.value, self.function, self.arguments, self.options = value, function, args, kwargs
        self.traced, self.parents = traced, parents
        self.record: list[_Operation] = parents[0].record
        self.record.append(self)

    @classmethod
    def root(cls, record: list[_Operation]) -> _Operation:
        root = cls.__new__(cls)
        root.record = record
        return root


private_names.notrace_primitives[_Operation] = private_names.notrace_primitives[VJPNode]
