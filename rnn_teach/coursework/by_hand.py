"""Noticing that a solution had autograd, the library or the reference do its work.

It watches the calls that are really made, so aliases and helpers make no difference.
"""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import Any

from rnn_teach.backend.private_names import DIFFERENTIATING_FUNCTIONS
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.planting import is_planted_from

# Every way of asking for a derivative passes through one of these (module, function) pairs.
DIFFERENTIATION = {
    ("rnn_teach.backend.autograd_tracing", "vjp"),
    *DIFFERENTIATING_FUNCTIONS,
    *(("torch.autograd", name) for name in ("backward", "grad")),
}


def code_of(functions: Iterable[Any]) -> set[CodeType]:
    return {f.__code__ for f in map(inspect.unwrap, functions) if hasattr(f, "__code__")}


def module_of(frame: FrameType | None) -> str:
    return frame.f_globals.get("__name__", "") if frame else ""


def in_library(frame: FrameType | None) -> bool:
    module = module_of(frame)
    return module.startswith("rnn_teach.") and not module.startswith("rnn_teach.coursework")


class Watch:
    """Inside `with Watch(...) as watch`, `watch.borrowed` names the first call that is not fair."""

    def __init__(self, exercise: Exercise, given: Iterable[Callable[..., Any]]) -> None:
        self.borrowed = ""
        self._exercise = exercise
        self._answers = code_of([exercise.reference, exercise.oracle])
        self._forbidden = code_of(exercise.forbid)
        self._classes = tuple(
            kind for kind in (exercise.reference, *exercise.forbid) if isinstance(kind, type)
        )
        # What the learner was given may work in any way it likes.
        self._given = code_of([*given, *exercise.builds_on])
        self._inside_given: FrameType | None = None
        self._calls: Counter[CodeType] = Counter()

    def __enter__(self) -> "Watch":
        self._previous = sys.getprofile()
        sys.setprofile(self._notice)
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        # Python itself drops the watch when a runaway recursion ends in an error.
        if error is None and sys.getprofile() != self._notice:
            self.borrowed = self.borrowed or "sys.setprofile, which hides its calls from the check"
        sys.setprofile(self._previous)

    def _notice(self, frame: FrameType, event: str, _: object) -> None:
        if self._inside_given:
            if event == "return" and frame is self._inside_given:
                self._inside_given = None
        elif event == "call" and not self.borrowed:
            allowed = in_library(frame) and frame.f_code.co_name in self._exercise.allow
            if self._called_too_often(frame):
                self.borrowed = (
                    f"so many calls of {frame.f_code.co_name} that it must be estimating"
                )
            elif allowed or frame.f_code in self._given:
                self._inside_given = frame
            else:
                self.borrowed = self._objection(frame)

    def _called_too_often(self, frame: FrameType) -> bool:
        code, limit = frame.f_code, self._exercise.most_calls
        in_notebook = module_of(frame) == "__main__" or code in self._given
        if limit is None or not in_notebook or code.co_flags & inspect.CO_GENERATOR:
            return False
        self._calls[code] += 1
        return self._calls[code] > limit

    def _objection(self, frame: FrameType) -> str:
        code, name = frame.f_code, frame.f_code.co_name
        if code in self._answers or is_planted_from(code, self._exercise.reference):
            return "the reference solution"
        if code in self._forbidden:
            return f"the ready-made {name}"
        if self._classes and isinstance(owner := frame.f_locals.get("self"), self._classes):
            ready_made = next(kind for kind in self._classes if isinstance(owner, kind))
            return f"the ready-made {ready_made.__name__}"
        if self._exercise.by_hand:
            if (module_of(frame), name) in DIFFERENTIATION:
                return "automatic differentiation"
            # What the library calls on its own, say in a forward pass, is not the learner's doing.
            called_directly = in_library(frame) and not in_library(frame.f_back)
            if called_directly and (name.endswith("pullback") or name == self._exercise.name):
                return f"the library's own {name}"
        return ""
