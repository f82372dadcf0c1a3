"""All that the microscope knows about one text. Each part is worked out when first asked for."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import rnn_teach as rt
from rnn_teach.autodiff.value import time_axis
from rnn_teach.inspection.dynamics.system import steppable_parts
from rnn_teach.inspection.measures.wires import one_sequence
from rnn_widgets.kit import style
from rnn_widgets.microscope.typesetting import Page, paginate
from rnn_widgets.sequences import example_for

Properties = Callable[[str], Mapping[str, Any]]
REACH = 50  # how many tokens a prediction's dependence is shown for


class Dependence(NamedTuple):
    """For each prediction on a page, a window of steps and the connectivity from each."""

    steps: np.ndarray
    sizes: np.ndarray


class Reading:
    def __init__(
        self,
        model: Any,
        text: Any,
        vocabulary: rt.Vocabulary,
        classes: Sequence[str] | None,
        properties: Properties,
    ) -> None:
        self.model, self.classes, self._properties = model, classes, properties
        self.example = example_for(model, text, vocabulary=vocabulary)
        if self.example.inputs.shape[1:] != (1,):
            raise ValueError(
                "The microscope reads one text, or its token ids, but got an array shaped "
                f"{np.shape(text)}. Pick one sequence: ids[:, 0]."
            )
        self.ids = self.example.inputs[:, 0]
        self.tokens = [str(vocabulary.tokens[i]) for i in self.ids]
        self.text = self.example.as_text() or ""
        self.separator = " " * (self.text != "".join(self.tokens))
        self.trace = self.example.trace(model, gradients=False)
        self.pages = paginate(self.tokens, self.separator)
        self.has_gradient = next(iter(self.trace.layers.values())).inputs.dtype.kind == "f"
        self.can_step = steppable_parts(model) is not None and self.trace.step is not None

        # A model with one output for the whole text is shown with that output at every step.
        scores = self.example.outputs(model, self.trace, 0)
        scores = rt.tree.leaves(self.trace.outputs)[0].reshape(1, -1) if scores is None else scores
        self.logits = np.broadcast_to(scores, (len(self.ids), scores.shape[1]))
        self.is_language_model = (
            classes is None and self.trace.step is not None and scores.shape[1] == len(vocabulary)
        )
        names = vocabulary.tokens if self.is_language_model else () if classes is None else classes
        self.output_names = [style.visible(name) for name in names]
        if classes is not None and len(classes) != scores.shape[1]:
            raise ValueError(
                f"The model has {scores.shape[1]} outputs, but {len(classes)} classes are named."
            )
        self._dependence: tuple[Any, Dependence] | None = None

    def values(self, layer: str) -> dict[str, np.ndarray]:
        """A layer's taps as (time, units). A cell has no bound, so it also comes squashed."""
        found = one_sequence(self.trace.layers[layer].values, 0)
        return found | ({"tanh(cell)": np.tanh(found["cell"])} if "cell" in found else {})

    @cached_property
    def trace_with_gradients(self) -> rt.Trace:
        """For the user's own analysis. The picture needs none of them."""
        return self.example.trace(self.model)

    @cached_property
    def surprise(self) -> np.ndarray:
        """In bits, at each token. Nothing predicted the first, which is given 0."""
        return np.concatenate([[0], rt.surprise(self.logits[:-1], self.ids[1:])])

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """The properties of each token: those of its last character."""
        ends = np.cumsum([len(token + self.separator) for token in self.tokens])
        found = {name: np.asarray(labels) for name, labels in self._properties(self.text).items()}
        for name, labels in found.items():
            if labels.shape != (len(self.text),):
                raise ValueError(
                    f"The property {name!r} needs a label for each of {len(self.text)} characters, "
                    f"but is shaped {labels.shape}."
                )
        return {name: labels[ends - 1 - len(self.separator)] for name, labels in found.items()}

    def dependence(self, page: Page, step: int) -> Dependence:
        """A model that cannot be stepped has only the row of `step`, with a window around it."""
        key = page.first, None if self.can_step or self.trace.step is None else step
        if self._dependence is None or self._dependence[0] != key:
            self._dependence = key, self._find_dependence(page, step)
        return self._dependence[1]

    def _find_dependence(self, page: Page, step: int) -> Dependence:
        inputs = np.swapaxes(self.example.inputs, 0, time_axis(self.model))
        predictions = np.arange(len(self.ids))[page.steps, None]
        behind = predictions + np.arange(1 - REACH, 1)
        if not self.has_gradient:
            return Dependence(behind, np.zeros(behind.shape))
        if self.can_step:
            by_lag = rt.connectivity_by_lag(self.model, inputs, REACH, page.steps)[:, 0]
            return Dependence(behind, by_lag[:, ::-1])
        sizes = rt.input_connectivity(self.model, inputs, step)[:, 0]
        first = np.clip(predictions - REACH // 2, 0, max(0, len(self.ids) - REACH))
        window = first + np.arange(REACH)
        return Dependence(window, np.pad(sizes, (0, REACH))[window])
