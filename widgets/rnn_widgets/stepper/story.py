"""What the parts of the stepper's picture have in common."""

import numpy as np

from rnn_teach.inspection.stepper.operations import Operation, forked_part, operations, state_parts
from rnn_teach.inspection.stepper.walk import Step, Walk

LIT = "#f2b705"
SUBSCRIPTS = str.maketrans("-0123456789", "₋₀₁₂₃₄₅₆₇₈₉")


class Story:
    """A walk, told about one parameter."""

    def __init__(self, walk: Walk, parameter: str | None, tokens: list[str] | None) -> None:
        self.walk, self.parameter, self.tokens = walk, parameter, tokens
        self.operations = operations(walk)
        self.length = len(walk.isolated.inputs)
        self.forked = forked_part(walk.steps[-1])
        parts = state_parts(walk.steps[0].state)
        self.parts = sorted(parts, key=lambda name: name != self.forked)
        self.units = parts[self.parts[0]].size

    def step(self, operation: Operation) -> Step:
        return self.walk.steps[operation.step - self.walk.steps[0].index]

    def position(self, t: int) -> int:
        """Where the t-th step that the layer reads lies in the input."""
        return self.length - 1 - t if self.walk.isolated.reverse else t

    def subscript(self, t: int) -> str:
        return str(self.position(t)).translate(SUBSCRIPTS)

    def about_the_parameter(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Of a whole cell's gradient, keep the one array that was asked for."""
        chosen = f".{self.parameter}"
        wholes = tuple(
            name.removesuffix(chosen) + "."
            for name in arrays
            if name.endswith(chosen) and name.startswith("d_")
        )
        return {k: v for k, v in arrays.items() if k.endswith(chosen) or not k.startswith(wholes)}

    def first(self, t: int, *kinds: str) -> int:
        """The first operation of step t that is of one of these kinds."""
        return next(i for i, op in enumerate(self.operations) if op.step == t and op.kind in kinds)

    def since(self, moments: list[int], before: float = 0.0) -> np.ndarray:
        """Opacities shaped (operations, items), for items that each appear at some operation."""
        return np.where(np.arange(len(self.operations))[:, None] >= moments, 1.0, before)
