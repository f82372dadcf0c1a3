"""The input that a widget runs its model on: given as text or an array, or typed in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import rnn_teach as rt
from rnn_teach.autodiff.value import time_axis
from rnn_widgets.kit import style

MAX_STEPS = 10_000
MAX_STATES = 2**21  # steps × sequences × units
FOLLOWED = {
    "pullback": "gradient by hand-written pullbacks",
    "autodiff": "gradient by automatic differentiation",
}
UNKNOWN_TOKENS = ("<unk>", "[unk]", "<unknown>", "<oov>")

Tokens = rt.Vocabulary | Sequence[Any] | Mapping[Any, Any]
"""A vocabulary, or a model's own list of tokens in order of id, or its dict of them."""


@dataclass(frozen=True)
class Example:
    """Inputs and targets with time first, whatever the model's own layout."""

    inputs: np.ndarray
    targets: np.ndarray | None = None
    lengths: np.ndarray | None = None
    vocabulary: rt.Vocabulary | None = None
    predicts_next: bool = False  # each step's target is the next step's token

    @property
    def steps(self) -> int:
        return len(self.inputs)

    def length(self, sequence: int) -> int:
        return self.steps if self.lengths is None else int(self.lengths[sequence])

    def last_loss_step(self, sequence: int) -> int:
        return max(0, self.length(sequence) - 1 - self.predicts_next)

    def first(self, steps: int) -> Self:
        """The same example, cut short."""
        targets = self.targets
        if targets is not None and targets.shape[:2] == self.inputs.shape[:2]:
            targets = targets[:steps]
        lengths = None if self.lengths is None else np.minimum(self.lengths, steps)
        return replace(self, inputs=self.inputs[:steps], targets=targets, lengths=lengths)

    def tokens(self, sequence: int) -> list[str] | None:
        """A short name for each step's input, unless it is a vector."""
        values = self.inputs[:, sequence].reshape(self.steps, -1)[: self.length(sequence)]
        if self.vocabulary is not None:
            names = [style.visible(self.vocabulary.tokens[i]) for i in values[:, 0]]
        elif values.shape[1] == 1:
            names = [style.number(float(value)) for value in values[:, 0]]
        else:
            return None
        return names + [""] * (self.steps - len(names))

    def as_text(self) -> str | None:
        """The input as it could be typed, unless that would be unwieldy."""
        if self.inputs.shape[1] > 1:
            return None
        values = self.inputs[: self.length(0), 0]
        if self.vocabulary is not None:
            tokens = self.vocabulary.decode(values)
            return (" " if self.vocabulary.holds_words else "").join(map(str, tokens))
        if values.size > 400 or values[0].size > 4:
            return None
        return " ".join(
            ",".join(f"{round(float(value), 3):.12g}" for value in np.ravel(step))
            for step in values
        )

    def typed(self, model: Any, text: str) -> "Example":
        """An example like this one from typed text. The old targets do not go with it."""
        if self.vocabulary is not None:
            return example_for(model, text, vocabulary=self.vocabulary)
        steps = [step.split(",") for step in text.replace("−", "-").split()]
        try:
            inputs = np.array(steps, self.inputs.dtype).reshape(len(steps), *self.inputs.shape[1:])
        except (ValueError, OverflowError):
            step = ",".join("1" * self.inputs[0].size)
            raise ValueError(
                f"Type numbers with a space between steps, like: {step} {step}"
            ) from None
        return example_for(model, _laid_out(model, inputs))

    def trace(self, model: Any, **options: Any) -> rt.Trace:
        per_step = self.targets is not None and self.targets.shape[:2] == self.inputs.shape[:2]
        targets = _laid_out(model, self.targets) if per_step else self.targets
        return rt.trace(
            model, _laid_out(model, self.inputs), targets, lengths=self.lengths, **options
        )

    def outline(self, model: Any) -> rt.Trace:
        """A trace of one step, which is enough to learn the model's layers, taps and sizes."""
        return rt.trace(model, _laid_out(model, self.inputs[:1]), gradients=False)

    def outputs(self, model: Any, trace: rt.Trace, sequence: int) -> np.ndarray | None:
        """One sequence's outputs as (time, outputs), unless the model sums the sequence up."""
        if trace.step is None:
            return None
        return _laid_out(model, rt.tree.leaves(trace.outputs)[0])[:, sequence].reshape(
            self.steps, -1
        )


def as_vocabulary(tokens: Tokens) -> rt.Vocabulary:
    """A model's own list or dict keeps its ids. Its "<unk>", if any, stands for other tokens."""
    if isinstance(tokens, rt.Vocabulary):
        return tokens
    ordered = rt.Vocabulary(tokens, keep_order=True).tokens
    unknown = next((token for token in ordered if str(token).lower() in UNKNOWN_TOKENS), None)
    return rt.Vocabulary(ordered, unknown, keep_order=True)


def _laid_out(model: Any, array: Any) -> np.ndarray:
    """From time first to the model's layout, or back."""
    return np.swapaxes(array, 0, 1) if time_axis(model) else array


def example_for(
    model: Any,
    inputs: Any,
    targets: Any = None,
    lengths: Any = None,
    vocabulary: Tokens | None = None,
) -> Example:
    """Check and complete what a user gave. A language model's targets are its next tokens."""
    vocabulary = None if vocabulary is None else as_vocabulary(vocabulary)
    if isinstance(inputs, str):
        if vocabulary is None:
            raise TypeError("To read text, the widget needs the model's vocabulary=...")
        inputs = vocabulary.encode(vocabulary.split(inputs))
    inputs = np.atleast_1d(inputs)
    if inputs.dtype.kind == "U" and inputs.ndim == 1 and vocabulary is not None:  # a list of words
        inputs = vocabulary.encode(inputs.tolist())
    are_ids = inputs.dtype.kind in "iu"
    if inputs.ndim < 3 - are_ids:  # one sequence, without its batch axis
        if targets is not None:
            per_step = np.shape(targets)[:1] == inputs.shape[:1]
            targets = np.expand_dims(targets, int(per_step))
        inputs = inputs[:, None] if are_ids or inputs.ndim == 2 else inputs[:, None, None]
    else:
        if targets is not None and np.shape(targets)[:2] == inputs.shape[:2]:
            targets = _laid_out(model, targets)
        inputs = _laid_out(model, inputs)
    if not inputs.size:
        raise ValueError("The input is empty. Give the model at least one step to read.")
    if are_ids and vocabulary is not None and inputs.max() >= len(vocabulary):
        raise ValueError(
            f"The input has the id {inputs.max()}, but the vocabulary has only {len(vocabulary)} "
            "tokens. Give the one that the model was trained with."
        )

    probe = Example(inputs).outline(model)
    units = sum(
        max(value[0, 0].size for value in layer.values.values()) for layer in probe.layers.values()
    )
    check_size(len(inputs), inputs.shape[1], units)

    predicts_next = (
        targets is None
        and vocabulary is not None
        and len(inputs) > 1
        and rt.tree.leaves(probe.outputs)[0].shape[2:] == (len(vocabulary),)
    )
    if predicts_next:
        targets = np.roll(inputs, -1, axis=0)  # the last step has no next token, and takes no loss
    targets, lengths = (None if part is None else np.asarray(part) for part in (targets, lengths))
    return Example(inputs, targets, lengths, vocabulary, predicts_next)


def check_size(steps: int, sequences: int, units: int) -> None:
    if steps > MAX_STEPS or steps * sequences * units > MAX_STATES:
        fits = min(MAX_STEPS, MAX_STATES // units)
        raise ValueError(
            f"{steps:,} steps × {sequences} sequences × {units} units is too much to draw: "
            f"the limits are {MAX_STEPS:,} steps and {MAX_STATES:,} numbers in all. "
            f"Pass a slice, such as text[:{fits}] or inputs[:{fits}, :1]."
        )
