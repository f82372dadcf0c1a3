"""Declaring an exercise: its inputs, its right answer, its hints and its known mistakes."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rnn_teach.coursework.draw import Draw
from rnn_teach.coursework.planting import CannotPlant, Mistake, Planter

Slips = Collection[str]
"""The names of the mistakes that a reference should make on purpose, if it makes them itself."""


@dataclass(frozen=True, eq=False)
class Exercise:
    """A function or class for the learner to write. `exercise` makes one from its reference.

    Attributes:
        reference: A right solution, with the exercise's name. It stands in while the learner has
            none.
        inputs: Draws the arguments, as a dict in the order in which they are passed.
        returns: A name for the result, or for each entry of a tuple result.
        oracle: The right result by another route, such as autograd, given the inputs by keyword.
            Without one, the reference is the oracle.
        mistakes: The known mistakes, by name. A learner's mistake is recognised by planting each
            in the reference and comparing the results. Each is a `Mistake`: advice that does not
            give the answer, and edits to the reference. Or it is the advice alone, and the
            reference makes the mistake when its name is in `slips`, a keyword argument (for a
            class, an attribute).
        conventions: Like `mistakes`, for choices that are valid but not this exercise's.
        hints: From gentle to explicit.
        timed: The results whose first axis is time.
        backwards: Whether those are computed from the last step to the first, as gradients are.
        run: `run(solution, **inputs)` gets the result, if one call does not: for a class, or
            a function that returns a pullback.
        symptoms: The result is only a code for how the solution behaves, so once a mistake is
            named, where the numbers differ is not worth telling.
        by_hand: Refuse automatic differentiation, the library's pullbacks, and its function of
            the exercise's name.
        forbid: Other functions and classes that would do the work for the learner.
        allow: Names of library functions that a by-hand solution may call all the same.
        most_calls: Refuse a solution that calls one of the notebook's functions more often than
            this, as an estimate by finite differences has to.
        objection: `objection(solution, trials, attempt)` says why a solution that ran without
            errors is refused all the same, or returns "".
        cases: How many sets of inputs a check draws.
        builds_on: Earlier exercises' references, which may be standing in for the learner's.
    """

    reference: Callable[..., Any]
    inputs: Callable[[Draw], dict[str, Any]]
    returns: str | Sequence[str] = "result"
    oracle: Callable[..., Any] | None = None
    mistakes: Mapping[str, Mistake | str] = field(default_factory=dict)
    conventions: Mapping[str, Mistake | str] = field(default_factory=dict)
    hints: Sequence[str] = ()
    points: float = 1
    timed: Collection[str] = ()
    backwards: bool = True
    run: Callable[..., Any] | None = None
    symptoms: bool = False
    by_hand: bool = True
    forbid: Sequence[Callable[..., Any]] = ()
    allow: Collection[str] = ()
    most_calls: int | None = None
    objection: Callable[..., str] | None = None
    cases: int = 3
    builds_on: Sequence[Callable[..., Any]] = ()

    @property
    def name(self) -> str:
        return self.reference.__name__

    @property
    def slips(self) -> list[str]:
        """The names of the mistakes and the conventions."""
        return list(self._known)

    @property
    def _known(self) -> dict[str, Mistake | str]:
        return {**self.mistakes, **self.conventions}

    @functools.cached_property
    def _planter(self) -> Planter:
        return Planter(self.reference)

    def advice(self, slip: str) -> str:
        mistake = self._known[slip]
        return mistake.advice if isinstance(mistake, Mistake) else mistake

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the reference, so that one exercise's can be written with another's."""
        return self.reference(*arguments, **keywords)

    def is_reference(self, solution: Any) -> bool:
        # Opening a lesson again can make a new function of the same code.
        code = getattr(solution, "__code__", solution)
        return code == getattr(self.reference, "__code__", self.reference)

    def planted(self, *slips: str) -> Callable[..., Any]:
        """The reference, making the named mistakes. Raises `CannotPlant` if their edits clash."""
        if unknown := set(slips) - set(self.slips):
            raise ValueError(f"{self.name} has no mistake {min(unknown)!r}, only {self.slips}.")
        mistakes = [self._known[slip] for slip in slips]
        by_editing = [mistake for mistake in mistakes if isinstance(mistake, Mistake)]
        by_name = tuple(slip for slip in slips if self._known[slip] not in by_editing)
        solution = self.reference
        if by_editing:
            try:
                solution = self._planter.plant(by_editing)
            except CannotPlant as error:
                names = " together with ".join(map(repr, slips))
                raise CannotPlant(f"Cannot plant {names} in {self.name}: {error}.") from None
        return with_slips(solution, by_name) if by_name else solution

    def result_of(self, solution: Callable[..., Any], inputs: dict[str, Any]) -> Any:
        # By position, since the learner may rename the parameters.
        return self.run(solution, **inputs) if self.run else solution(*inputs.values())

    def right_result(self, inputs: dict[str, Any]) -> Any:
        return self.oracle(**inputs) if self.oracle else self.result_of(self.reference, inputs)


def with_slips(reference: Callable[..., Any], slips: Slips) -> Callable[..., Any]:
    if isinstance(reference, type):
        return type(reference.__name__, (reference,), {"slips": slips})
    return functools.update_wrapper(functools.partial(reference, slips=slips), reference)


def exercise(
    inputs: Callable[[Draw], dict[str, Any]], **details: Any
) -> Callable[[Callable[..., Any]], Exercise]:
    """Declare the decorated function or class to be an exercise's reference. See `Exercise`."""
    return lambda reference: Exercise(reference, inputs, **details)
