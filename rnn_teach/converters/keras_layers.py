"""`from_keras`: a Keras 3 layer, or a model that is a row of layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rnn_teach.autodiff.fields import fixed
from rnn_teach.converters import assembly
from rnn_teach.converters.assembly import Unsupported
from rnn_teach.converters.gates import CellWeights, make_cell
from rnn_teach.layers.dropout import Dropout
from rnn_teach.layers.parameterless import Flatten
from rnn_teach.layers.sequential import Sequential
from rnn_teach.recurrent.reversed import ReversedRecurrentLayer
from rnn_teach.recurrent.summary import Summary

_HARMLESS = {"get_config", "from_config", "build", "compute_output_shape"}  # to override
_HARMLESS |= {"train_step", "test_step", "compile", "compute_loss", "metrics"}
_MERGES = {"concat": "concatenate", "sum": "sum", "ave": "average", "mul": "multiply"}
_CELLS = {"SimpleRNNCell": "RNN", "LSTMCell": "LSTM", "GRUCell": "GRU"}
_ONE_BY_ONE = "Convert its layers one by one, with model.get_layer(name)."


def from_keras(model: Any, *, masks_as_lengths: bool = False) -> Any:
    """A built Keras layer or model as ours. Like Keras, it takes (batch, time, ...).

    We have no masks. To convert a model with `mask_zero` or `Masking`, pass `masks_as_lengths`,
    put the padding at the end of each sequence, and call the result with `lengths=`.
    """
    if not any(kind.__module__.startswith("keras.") for kind in type(model).__mro__):
        raise TypeError(
            f"Expected a Keras 3 layer or model, but got {model!r:.80}. "
            "Open a file with keras.models.load_model(path)."
        )
    row = _row_of(model)
    layers = [ours for layer in row for ours in _convert(layer)]
    _refuse_ties(row)
    _check_masks(row, masks_as_lengths)
    return layers[0] if len(layers) == 1 else Sequential(*layers)


def _refuse_ties(row: list[Any]) -> None:
    first_owners: dict[int, str] = {}
    for layer in row:
        for weight in layer.trainable_weights:
            if id(weight) in first_owners:
                feature = f"weights tied to those of {first_owners[id(weight)]}"
                raise Unsupported(_name(layer), feature, _ONE_BY_ONE)
            first_owners[id(weight)] = _name(layer)


def _check_masks(row: list[Any], masks_as_lengths: bool) -> None:
    """Lengths reach every layer. They stand for a mask only if no layer reads padding in Keras."""
    makers = [x for x in row if _kind(x) == "Masking" or getattr(x, "mask_zero", False)]
    if not makers:
        return
    if not masks_as_lengths:
        advice = "Pass masks_as_lengths=True, pad at the end, and call the model with lengths=."
        raise Unsupported(_name(makers[0]), "a mask", advice)
    has_mask = False
    for layer in row:
        kind, is_backward = _kind(layer), getattr(layer, "go_backwards", False)
        is_summary = not getattr(layer, "return_sequences", True)
        needs_mask = is_summary or is_backward or kind == "Bidirectional"
        if (needs_mask and not has_mask) or (is_backward and not is_summary) or kind == "Flatten":
            advice = "Keras does not hide it there. If no input has padding, turn the mask off."
            raise Unsupported(_name(layer), "an output that depends on the padding", advice)
        if is_summary:
            return
        has_mask = layer in makers or (has_mask and layer.supports_masking)


def _name(layer: Any) -> str:
    return f"{type(layer).__name__} {layer.name!r}"


def _kind(layer: Any) -> str:
    """The name of the class of Keras's own whose computation `layer` has."""
    parent = next(kind for kind in type(layer).__mro__ if kind.__module__.startswith("keras."))
    changed = assembly.changed_methods(type(layer), parent, _HARMLESS)
    if changed := changed + ["call"] * ("call" in vars(layer)):
        advice = _ONE_BY_ONE * hasattr(layer, "get_layer")
        raise Unsupported(_name(layer), f"its own {' and '.join(changed)}", advice)
    return parent.__name__


def _row_of(model: Any) -> list[Any]:
    """The layers from the input to the output, with models inside models opened."""
    if (kind := _kind(model)) == "Sequential":
        return [part for layer in model.layers for part in _row_of(layer)]
    if kind != "Functional":
        return [model]
    if len(model.inputs) != 1 or len(model.outputs) != 1:
        raise Unsupported(_name(model), "several inputs or outputs", _ONE_BY_ONE)
    row: list[Any] = []
    tensor = model.outputs[0]
    while tensor is not model.inputs[0]:
        layer, call_number, output_number = tensor._keras_history
        call = layer._inbound_nodes[call_number].arguments
        arguments = [*call.args, *(x for name, x in call.kwargs.items() if name != "mask")]
        tensor, others = arguments[0], arguments[1:]
        if output_number or not hasattr(tensor, "_keras_history") or not hasattr(layer, "weights"):
            raise Unsupported(
                _name(model), f"a branch or an operation at {_name(layer)}", _ONE_BY_ONE
            )
        if any(other is not None and other is not False for other in others):
            raise Unsupported(_name(layer), "more arguments than its input", _ONE_BY_ONE)
        mask = call.kwargs.get("mask")
        if mask is not None and mask is not getattr(tensor, "_keras_mask", None):
            raise Unsupported(_name(layer), "a mask of its own", _ONE_BY_ONE)
        row = _row_of(layer) + row
    return row


def _convert(layer: Any) -> list[Any]:
    """None, one or two of our layers."""
    if (kind := _kind(layer)) not in _CONVERTERS:
        raise Unsupported(_name(layer), "a computation")
    if not layer.built and kind in _HAVE_WEIGHTS:
        raise ValueError(f"{_name(layer)} has no weights yet. Call the model once, or build it.")
    _require(layer, quantization_mode=None)
    layers = _CONVERTERS[kind](layer)
    frozen = [w.path for w in layer.non_trainable_weights]
    if frozen and layer.trainable_weights:
        advice = "Set trainable on the layer, to train all of them or none."
        raise Unsupported(_name(layer), f"only some weights frozen, {frozen}", advice)
    return [fixed(ours) for ours in layers] if frozen else layers


def _require(layer: Any, **settings: Any) -> None:
    for name, usual in settings.items():
        if (value := getattr(layer, name, usual)) != usual:
            raise Unsupported(_name(layer), f"{name}={value!r}")


def _array(variable: Any) -> Any:
    import keras

    return None if variable is None else assembly.as_floats(keras.ops.convert_to_numpy(variable))


def _activation_name(layer: Any, option: str, choices: Any) -> str:
    import keras

    function = getattr(layer, option)
    for name in choices:
        if function is keras.activations.get(name):
            return name
    raise Unsupported(_name(layer), f"{option}={getattr(function, '__name__', function)}")


def _activation(layer: Any) -> list[Any]:
    name = _activation_name(layer, "activation", ["linear", *assembly.ACTIVATIONS])
    return [] if name == "linear" else [assembly.activation(name)]


def _cell(cell: Any) -> Any:
    if (kind := _CELLS.get(_kind(cell))) is None:
        raise Unsupported(_name(cell), "a computation")
    nonlinearity = _activation_name(cell, "activation", ["tanh", "relu"][: 1 + (kind == "RNN")])
    if kind != "RNN":
        _activation_name(cell, "recurrent_activation", ["sigmoid"])
    bias = _array(cell.bias)
    biases = bias if np.ndim(bias) == 2 else (bias, None)  # only the usual GRU has two
    weights = CellWeights(_array(cell.kernel), _array(cell.recurrent_kernel), *biases)
    resets_first = kind == "GRU" and not cell.reset_after
    return make_cell(kind, weights, "Keras", nonlinearity=nonlinearity, resets_first=resets_first)


def _cell_in(layer: Any) -> Any:
    if _CONVERTERS.get(_kind(layer)) is not _recurrent:
        raise Unsupported(_name(layer), "a computation")
    if layer.stateful:
        advice = "Set stateful to False, and hand the state on yourself with run(x, state)."
        raise Unsupported(_name(layer), "stateful=True", advice)
    return _cell(layer.cell)


def _recurrent(layer: Any) -> list[Any]:
    if layer.go_backwards:  # Keras leaves the outputs in the order in which they were computed
        reverse = ReversedRecurrentLayer(_cell_in(layer), line_up=not layer.return_sequences)
        ours = assembly.laid_out(reverse, batch_first=True)
    else:
        ours = assembly.recurrent_layer([_cell_in(layer)], batch_first=True)
    return [ours if layer.return_sequences else Summary(ours)]


def _bidirectional(layer: Any) -> list[Any]:
    if layer.merge_mode not in _MERGES:
        raise Unsupported(_name(layer), f"merge_mode={layer.merge_mode}")
    _require(layer.forward_layer, go_backwards=False)
    cells = [_cell_in(layer.forward_layer), _cell_in(layer.backward_layer)]
    ours = assembly.recurrent_layer(cells, True, _MERGES[layer.merge_mode])
    return [ours if layer.return_sequences else Summary(ours)]


def _time_distributed(layer: Any) -> list[Any]:
    if _kind(layer.layer) not in ("Dense", "Activation", "Dropout"):  # these treat each step alike
        raise Unsupported(_name(layer), f"a {type(layer.layer).__name__} inside")
    return _convert(layer.layer)


def _layer_norm(layer: Any) -> list[Any]:
    _require(layer, rms_scaling=False)
    gain, bias = _array(layer.gamma), _array(layer.beta)
    last = len(layer.get_build_config()["input_shape"]) - 1
    if np.ravel(layer.axis).tolist() not in ([-1], [last]) or (gain is None and bias is None):
        raise Unsupported(_name(layer), f"axis={layer.axis}, or neither a scale nor a center")
    return [assembly.layer_norm(len(bias if gain is None else gain), gain, bias, layer.epsilon)]


def _provided(make: Callable[[Any], Any], **settings: Any) -> Callable[[Any], list[Any]]:
    """A converter for layers that have the given settings."""

    def convert(layer: Any) -> list[Any]:
        _require(layer, **settings)
        return [make(layer)]

    return convert


_CONVERTERS: dict[str, Callable[[Any], list[Any]]] = {
    **dict.fromkeys(["SimpleRNN", "LSTM", "GRU", "RNN"], _recurrent),
    **dict.fromkeys(_CELLS, _provided(_cell)),
    "Bidirectional": _bidirectional,
    "TimeDistributed": _time_distributed,
    "LayerNormalization": _layer_norm,
    "Embedding": lambda layer: [assembly.embedding(_array(layer.embeddings))],
    "Dense": lambda layer: [
        assembly.dense(_array(layer.kernel), _array(layer.bias)),
        *_activation(layer),
    ],
}
_HAVE_WEIGHTS = set(_CONVERTERS)
_CONVERTERS |= {
    **dict.fromkeys(["InputLayer", "Identity", "Masking"], lambda layer: []),
    "Activation": _activation,
    "Dropout": _provided(lambda layer: Dropout(layer.rate), noise_shape=None),
    "Flatten": _provided(lambda layer: Flatten(), data_format="channels_last"),
    "Softmax": _provided(lambda layer: assembly.activation("softmax"), axis=-1),
    "ReLU": _provided(
        lambda layer: assembly.activation("relu"), max_value=None, negative_slope=0, threshold=0
    ),
}
