"""The gradient flow widget's controls, and the traces that they ask for."""

import functools
from collections.abc import Mapping
from typing import Any

import ipywidgets

import rnn_teach as rt
from rnn_teach.autodiff.value import layers_in
from rnn_teach.inspection.experiments.adjustments import (
    has_forget_bias,
    scale_recurrent_weights,
    shift_forget_bias,
)
from rnn_teach.inspection.measures.gradient_flow import Flow, gradient_flows
from rnn_widgets import kit
from rnn_widgets.flow import picture
from rnn_widgets.kit.controls import Menu, StepSlider, show
from rnn_widgets.sequences import FOLLOWED, Tokens, example_for

MAX_SNAPSHOTS = 200
CHUNKS = (2, 4, 8, 16, 32, 64, 128, 256)
TAPS = {"the memory": None, "the hidden state": "hidden"}


def gradient_flow(
    models: Any,
    inputs: Any,
    targets: Any = None,
    *,
    vocabulary: Tokens | None = None,
    lengths: Any = None,
) -> kit.Explorer:
    """Follow the gradient of one step's loss back through time, for one model or several.

    `models` is a model, or a dict of up to six by name. In place of any model, a list of its
    snapshots, or a dict of them by training step, adds a slider through training. The other
    arguments are those of `gate_explorer`. `.numbers[name][snapshot][layer]` is a `Flow`.
    """
    runs, snapshots = _runs(models)
    examples = {
        name: example_for(run[0], inputs, targets, lengths, vocabulary)
        for name, run in runs.items()
    }
    given = next(iter(examples.values()))
    parts = layers_in(list(runs.values()))

    loss_step = StepSlider("loss at step")
    shortest = min(given.steps, 2)
    length = ipywidgets.IntSlider(given.steps, min=shortest, max=given.steps, description="length")
    scale = ipywidgets.FloatSlider(1, min=0, max=5, step=0.05, description="recurrent weights ×")
    shift = ipywidgets.FloatSlider(0, min=-6, max=6, step=0.25, description="forget bias +")
    tap = Menu("gradient of", TAPS)
    chunk = Menu("truncate every", ["never", *(k for k in CHUNKS if k < given.steps)])
    sequence = Menu("sequence", range(given.inputs.shape[1]))
    show(shift, any(map(has_forget_bias, parts)))
    show(tap, any((getattr(part, "MEMORY", None) or ["hidden"])[0] != "hidden" for part in parts))
    # A layer that reads backwards needs the whole sequence, so it cannot be trained in chunks.
    if any(
        isinstance(part, rt.BidirectionalRecurrentLayer | rt.ReversedRecurrentLayer)
        for part in parts
    ):
        show(chunk, False)

    @functools.lru_cache(maxsize=1)
    def adjusted(factor: float, bias: float) -> dict[str, list[Any]]:
        def adjust(model: Any) -> Any:
            model = model if factor == 1 else scale_recurrent_weights(model, factor)
            return model if bias == 0 else shift_forget_bias(model, bias)

        return {name: list(map(adjust, run)) for name, run in runs.items()}

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        now = {name: example.first(length.value) for name, example in examples.items()}
        loss_step.reach(min(example.last_loss_step(sequence.value) for example in now.values()))
        flows: dict[str, list[dict[str, Flow]]] = {name: [] for name in runs}
        described = []
        for name, run in adjusted(scale.value, shift.value).items():
            for model in run:
                trace = now[name].trace(model, step=loss_step.value)
                flows[name].append(gradient_flows(trace, sequence.value, TAPS[tap.value]))
            described.append((trace.step is not None, trace.loss_name, FOLLOWED[trace.followed]))
        per_step, loss_names, followed = map(dict.fromkeys, zip(*described, strict=True))
        show(loss_step, any(per_step))
        view = picture.View(
            sequence=sequence.value,
            loss_step=loss_step.value if any(per_step) else None,
            loss_name=" or ".join(loss_names),
            followed=" or ".join(followed).replace(" or gradient by", " or"),
            chunk=None if chunk.value == "never" else chunk.value,
            snapshots=snapshots,
            time=positions.get("time"),
        )
        return picture.draw(next(iter(now.values())), flows, view)

    return kit.Explorer(
        "gradient flow", draw, [[loss_step, length], [scale, shift], [tap, chunk, sequence]]
    )


def _runs(models: Any) -> tuple[dict[str, list[Any]], list[str]]:
    """Each model's snapshots by its name, and what to call the snapshots."""
    is_named = isinstance(models, Mapping) and all(isinstance(name, str) for name in models)
    runs, snapshots = {}, [""]
    for name, run in (models if is_named else {"": models}).items():
        if not isinstance(run, Mapping):
            run = dict(enumerate(run if isinstance(run, list | tuple) else [run]))
        if not run:
            raise ValueError("There is no model to draw: the list of snapshots is empty.")
        if len(run) > MAX_SNAPSHOTS:
            raise ValueError(
                f"{len(run)} snapshots are too many: each is traced again at every change, so the "
                f"limit is {MAX_SNAPSHOTS}. Keep fewer, with a larger snapshot_every in rt.fit."
            )
        if len(run) > 1:
            if len(snapshots) not in (1, len(run)):
                raise ValueError(
                    f"{name} has {len(run)} snapshots and another model {len(snapshots)}. "
                    "Give each the same number."
                )
            snapshots = [str(step) for step in run]
        if len({_cell_names(model) for model in run.values()}) > 1:
            raise ValueError(
                "A list is read as snapshots of one model, but these models differ. "
                'To compare them, name them: {"RNN": rnn, "LSTM": lstm}.'
            )
        runs[name or _cell_names(*list(run.values())[:1])[0]] = list(run.values())
    if not 1 <= len(runs) <= len(kit.style.SERIES):
        raise ValueError(f"Give 1 to {len(kit.style.SERIES)} models to compare, not {len(runs)}.")
    return runs, snapshots


def _cell_names(model: Any) -> tuple[str, ...]:
    cells = [part for part in layers_in(model) if isinstance(part, rt.Cell)]
    return tuple(
        type(cell).__name__.replace("BasicRNN", "RNN").removesuffix("Cell") for cell in cells
    ) or ("model",)
