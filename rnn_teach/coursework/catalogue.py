"""Finding the exercises that a notebook's `Lesson(...)` names."""

import dataclasses
import importlib
import pkgutil
import runpy
from pathlib import Path
from typing import Any

from rnn_teach.coursework import exercises
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.variants.cell import Variant
from rnn_teach.coursework.variants.exercises import variant_exercises
from rnn_teach.coursework.variants.keys import is_variant_key


def course_keys() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(exercises.__path__))
    return sorted(name.removeprefix("lesson_") for name in modules if name.startswith("lesson_"))


def is_file_key(key: str) -> bool:
    return key.endswith(".py") and not is_variant_key(key)


def find_exercises(key: str, folder: Path) -> dict[str, Exercise]:
    """The exercises of a lesson number, a variant assignment, or a Python file in `folder`."""
    if is_variant_key(key):
        found = variant_exercises(Variant.for_key(key))
    elif is_file_key(key):
        if Path(key).name != key:
            raise CourseworkError(f"Name the file of exercises without a folder, not as {key}.")
        if not (folder / key).is_file():
            raise CourseworkError(
                f"{key} has this notebook's exercises. Put it beside the notebook."
            )
        module = Path(key).stem
        declared = exercises_in(runpy.run_path(str(folder / key), run_name=module))
        # An exercise that the file only imports is not one of its own.
        found = [exercise for exercise in declared if exercise.reference.__module__ == module]
    elif key in course_keys():
        found = exercises_in(vars(importlib.import_module(f"{exercises.__name__}.lesson_{key}")))
    else:
        known = ", ".join(course_keys())
        raise CourseworkError(f"There is no lesson {key!r}. Those with exercises are {known}.")

    if not found:
        raise CourseworkError(f"{key} declares no exercise. Put @exercise(...) on a reference.")
    references = [exercise.reference for exercise in found]
    found = [
        dataclasses.replace(exercise, builds_on=references[:index])
        for index, exercise in enumerate(found)
    ]
    # An edit that does not fit stops its author here, and not a learner in the middle of a check.
    for exercise in found:
        for slip in exercise.slips:
            exercise.planted(slip)
    return {exercise.name: exercise for exercise in found}


def exercises_in(variables: dict[str, Any]) -> list[Exercise]:
    return [value for value in variables.values() if isinstance(value, Exercise)]
