"""Following the input through an ONNX graph, to find the row of layers that it passes.

Exporters put many nodes between two layers that only move numbers about. To see what they do, each
layer's output is filled with labels, every one different, and ONNX's own evaluator runs those nodes
on them. The labels that reach the next layer show whose output it reads, and in what arrangement.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from rnn_teach.converters import assembly
from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.onnx_nodes import (
    INPUTS,
    RECURRENT,
    attributes_of,
    layer_from_node,
    name_of,
)
from rnn_teach.converters.onnx_values import evaluate
from rnn_teach.layers.dense import Dense
from rnn_teach.recurrent.summary import Summary

MOST_LABELS = 100_000_000
CALLERS = -1  # the label of a state or a length that the caller gives
ONE_NODE = "To convert one recurrent node alone, pass its name or number as node=."
_MOVING = {"Concat", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"}
_MOVING |= {"Squeeze", "Transpose", "Unsqueeze"}
_ACTIVATIONS = {name.title().replace("_", ""): name for name in assembly.ACTIVATIONS}


@dataclass(frozen=True)
class Stage:
    """The output of a row of layers, as labels in the layout that our model would give it."""

    layers: tuple[Any, ...]
    labels: np.ndarray
    batch_first: bool | None = None  # not known until a recurrent layer has read the input
    final_step: int | None = None  # the step that has read the whole sequence, if there is one


class Tracer:
    """`sizes` stand in for the first two axes of the input, where the file leaves them open."""

    def __init__(self, model: Any, sizes: tuple[int, int]) -> None:
        self.model, graph = model, model.graph
        self.opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.constants = {x.name: onnx.numpy_helper.to_array(x) for x in graph.initializer}
        self.labels: dict[str, np.ndarray] = {}  # of the values that depend on the input
        self.stages: list[Stage] = []
        self.raw_outputs: list[tuple[np.ndarray, Stage | None]] = []  # of the recurrent nodes
        self.lengths_given: set[bool] = set()
        self.count = 0
        named: dict[str, int] = {}
        for number, value in enumerate(x for x in graph.input if x.name not in self.constants):
            shape = [
                axis.dim_value or named.setdefault(axis.dim_param or str(i), sizes[min(i, 1)])
                for i, axis in enumerate(value.type.tensor_type.shape.dim)
            ]
            self.labels[value.name] = np.full(shape, CALLERS) if number else self._new_labels(shape)
            if number == 0:
                self.stages.append(Stage((), self.labels[value.name]))

    def layers(self) -> tuple[Any, ...]:
        """The layers that give the first output. Any other output must be a recurrent node's."""
        for node in self.model.graph.node:
            self._follow(node)
        first, *others = (self.labels.get(x.name, np.array([])) for x in self.model.graph.output)
        states = np.concatenate([labels.ravel() for labels, _ in self.raw_outputs])
        if not all(np.isin(other, states).all() for other in others):
            raise Unsupported("This graph", "several outputs", ONE_NODE)
        if len(self.lengths_given) > 1:
            raise Unsupported("This graph", "sequence_lens for only some nodes", ONE_NODE)
        for labels, stage in [*((s.labels, s) for s in self.stages), *self.raw_outputs]:
            if (
                stage is not None
                and stage.batch_first is not None
                and np.array_equal(first, labels)
            ):
                return stage.layers
        feature = "an output that is a selection or rearrangement of its last layer's"
        raise Unsupported("This graph", feature, ONE_NODE)

    def _follow(self, node: Any) -> None:
        kind, names = node.op_type, [name for name in node.input if name]
        values = {name: self.labels.get(name, self.constants.get(name)) for name in names}
        variable = [name for name in names if name in self.labels]
        if node.domain not in ("", "ai.onnx") or any(x.HasField("g") for x in node.attribute):
            raise Unsupported(name_of(node), "a computation", ONE_NODE)
        if not variable or kind in ("Shape", "Size"):
            self.constants |= evaluate(self.model, node, values)
        elif kind in RECURRENT:
            self._recurrent(node)
        elif self._is_plain_cast(node) or (kind == "Dropout" and self._is_off(node)):
            self.labels[node.output[0]] = self.labels[names[0]]
        elif kind in _MOVING and variable == (names if kind == "Concat" else names[:1]):
            self.labels |= evaluate(self.model, node, values)
        elif len(variable) == 1:
            self._positionwise(node, self.labels[variable[0]])
        else:
            raise Unsupported(name_of(node), "two branches as its inputs", ONE_NODE)

    def _is_plain_cast(self, node: Any) -> bool:
        """A cast to a wide float, or one of the input's ids or lengths to a wide integer."""
        if node.op_type != "Cast":
            return False
        dtype = onnx.helper.tensor_dtype_to_np_dtype(attributes_of(node)["to"])
        is_input = self.labels[node.input[0]].max() < self.stages[0].labels.size
        return dtype in (np.float32, np.float64) or (is_input and dtype in (np.int32, np.int64))

    def _is_off(self, dropout: Any) -> bool:
        return not any(self.constants.get(name, True) for name in dropout.input[2:] if name)

    def _recurrent(self, node: Any) -> None:
        inputs = {role: name for role, name in zip(INPUTS, node.input, strict=False) if name}
        constants = {r: self.constants[n] for r, n in inputs.items() if n in self.constants}
        for role in inputs.keys() - constants.keys() - {"X"}:
            if role in ("W", "R", "B", "P") or (self.labels[inputs[role]] != CALLERS).any():
                raise Unsupported(name_of(node), f"its {role} computed from the input", ONE_NODE)
        options = attributes_of(node)
        is_swapped = bool(options.get("layout"))
        x = self.labels[inputs["X"]].swapaxes(0, int(is_swapped))  # (time, batch, features)
        if np.any(constants.get("sequence_lens", len(x)) != len(x)):
            raise Unsupported(name_of(node), "constant sequence_lens", ONE_NODE)
        has_lengths = "sequence_lens" in inputs.keys() - constants.keys()
        self.lengths_given.add(has_lengths)

        below, batch_first = self._sequence_in(x, node, is_swapped)
        layer = layer_from_node(node, constants, batch_first)
        directions, _, hidden = constants["R"].shape
        y = self._new_labels((len(x), x.shape[1], directions, hidden))
        direction = options.get("direction", b"forward").decode()
        steps = {"forward": [-1], "reverse": [0], "bidirectional": [-1, 0]}[direction]
        final = np.stack([y[step, :, number] for number, step in enumerate(steps)], axis=1)
        if has_lengths:  # each sequence ends at a step of its own
            final = self._new_labels(final.shape)

        sequence = y.reshape(*y.shape[:2], -1).swapaxes(0, int(batch_first))
        final_step = steps[0] if directions == 1 and not has_lengths else None
        outputs = Stage((*below.layers, layer), sequence, batch_first, final_step)
        summary = _summarised(outputs, final.reshape(len(final), -1))
        self.stages += [outputs, summary]
        raw = [y.swapaxes(0, 1) if is_swapped else y.swapaxes(1, 2)]
        raw += [h.swapaxes(0, int(not is_swapped)) for h in (final, self._new_labels(final.shape))]
        self.raw_outputs += zip(raw, [outputs, summary, None], strict=True)
        self.labels |= {name: x for name, x in zip(node.output, raw, strict=False) if name}

    def _sequence_in(self, x: np.ndarray, node: Any, is_swapped: bool) -> tuple[Stage, bool]:
        """The stage that `x` is with time first, and whether that stage has the batch first."""
        for stage in reversed(self.stages):
            layouts = (
                [is_swapped, not is_swapped] if stage.batch_first is None else [stage.batch_first]
            )
            for batch_first in layouts if stage.labels.ndim == 3 else []:
                if np.array_equal(x, stage.labels.swapaxes(0, int(batch_first))):
                    return stage, batch_first
        raise _rearranged(node)

    def _positionwise(self, node: Any, x: np.ndarray) -> None:
        """A node that treats each position alike, however the positions are arranged."""
        if node.op_type == "Gather" and node.input[0] in self.constants:
            x = x[..., None]  # an id is one position's whole input
        below, arrange = next(self._arrangements(x, node.op_type == "Gather"), (None, None))
        if below is None or arrange is None:
            raise _rearranged(node)
        layers, size = self._after(below.layers, node, x)
        positions = below.labels.shape if node.op_type == "Gather" else below.labels.shape[:-1]
        stage = replace(below, layers=layers, labels=self._new_labels((*positions, size)))
        self.stages.append(stage)
        if stage.final_step is not None:
            final = stage.labels.take(stage.final_step, axis=int(bool(stage.batch_first)))
            self.stages.append(_summarised(stage, final))
        self.labels[node.output[0]] = arrange(stage.labels).reshape(*x.shape[:-1], size)

    def _arrangements(
        self, x: np.ndarray, are_ids: bool
    ) -> Iterator[tuple[Stage, Callable[[np.ndarray], np.ndarray]]]:
        """Stages whose positions `x` holds, in their own order or with two axes swapped."""
        stages = self.stages[:1] if are_ids else self.stages
        # With a size of one, a summary and a sequence have the same labels but not the same shape.
        for stage in sorted(stages, key=lambda stage: stage.labels.ndim != x.ndim):
            labels = stage.labels[..., None] if are_ids else stage.labels
            for axis in range(min(2, labels.ndim - 1)):
                same_order = np.array_equal(labels.swapaxes(0, axis).ravel(), x.ravel())
                if same_order and labels.shape[-1] == x.shape[-1]:
                    yield stage, lambda y, axis=axis: y.swapaxes(0, axis)  # type: ignore[misc]

    def _after(
        self, layers: tuple[Any, ...], node: Any, x: np.ndarray
    ) -> tuple[tuple[Any, ...], int]:
        """The row with this node's layer added, and the size of that layer's output."""
        kind, options, size = node.op_type, attributes_of(node), x.shape[-1]
        arrays = [assembly.as_floats(self.constants[n]) for n in node.input if n in self.constants]
        is_first, has_matrix = node.input[0] in self.labels, bool(arrays) and arrays[0].ndim == 2
        old_softmax_axis = 1 if "Softmax" in kind and self.opsets.get("", 13) < 13 else -1
        if kind in _ACTIVATIONS and options.get("axis", old_softmax_axis) in (-1, x.ndim - 1):
            return (*layers, assembly.activation(_ACTIVATIONS[kind])), size
        if kind == "Gather" and has_matrix and options.get("axis", 0) == 0:
            return (assembly.embedding(arrays[0]),), arrays[0].shape[1]
        if kind in ("MatMul", "Gemm") and is_first and has_matrix and not options.get("transA"):
            weight = options.get("alpha", 1) * (arrays[0].T if options.get("transB") else arrays[0])
            size, bias = weight.shape[1], None
            if len(arrays) > 1:
                bias = options.get("beta", 1) * _as_bias(arrays[1], size, node)
            return (*layers, assembly.dense(weight, bias)), size
        if (
            kind == "LayerNormalization"
            and is_first
            and options.get("axis", -1) in (-1, x.ndim - 1)
        ):
            gain, bias = [*(_as_bias(array, size, node) for array in arrays), None][:2]
            epsilon = options.get("epsilon", 1e-5)
            return (*layers, assembly.layer_norm(size, gain, bias, epsilon)), size
        if kind == "Add" and layers and type(layers[-1]) is Dense and layers[-1].bias is None:
            bias = _as_bias(arrays[0], size, node)
            return (*layers[:-1], assembly.dense(np.asarray(layers[-1].weight), bias)), size
        raise Unsupported(name_of(node), "a computation", ONE_NODE)

    def _new_labels(self, shape: Any) -> np.ndarray:
        start, self.count = self.count, self.count + math.prod(shape)
        if self.count > MOST_LABELS:
            feature = f"fixed sizes that give over {MOST_LABELS:,} numbers"
            raise Unsupported("This graph", feature, "Export it with a smaller example input.")
        return np.arange(start, self.count).reshape(shape)


def _summarised(stage: Stage, labels: np.ndarray) -> Stage:
    """The same row, with its last recurrent layer giving only its final output."""
    top = max(i for i, layer in enumerate(stage.layers) if hasattr(layer, "summary"))
    layers = (*stage.layers[:top], Summary(stage.layers[top]), *stage.layers[top + 1 :])
    return Stage(layers, labels, stage.batch_first)


def _as_bias(array: np.ndarray, size: int, node: Any) -> np.ndarray:
    if math.prod(array.shape[:-1]) != 1:
        raise Unsupported(name_of(node), f"a bias shaped {array.shape}", ONE_NODE)
    return np.broadcast_to(array.ravel(), size).copy()


def _rearranged(node: Any) -> Unsupported:
    feature = "an input that is a selection or rearrangement of the layer before it"
    return Unsupported(name_of(node), feature, ONE_NODE)
