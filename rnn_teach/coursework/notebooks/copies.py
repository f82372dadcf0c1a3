"""Learner copies of lessons. Nothing here replaces a file that already exists."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.notebooks import conventions
from rnn_teach.coursework.notebooks.annotate import annotate, nbgrader_metadata
from rnn_teach.coursework.notebooks.files import read_notebook, write_notebook


def digest(cell: NotebookNode) -> str:
    return hashlib.sha256(cell.source.strip().encode()).hexdigest()[:12]


def learner_copy(
    lesson: NotebookNode, folder: Path = Path(), *, solutions: bool = False
) -> NotebookNode:
    """The lesson without outputs, assertions about its results and, unless asked, solutions.

    `folder` is where the lesson's file of exercises is, if it names one.
    """
    notebook = annotate(lesson, folder)
    notebook.cells = [cell for cell in notebook.cells if not conventions.is_source_only(cell)]
    for cell in conventions.code_cells(notebook):
        cell.outputs, cell.execution_count = [], None
    if not solutions:
        remove_solutions(notebook, lesson)
    # What was handed out, so that an update can tell the learner's writing from ours.
    notebook.metadata.rnn_teach = {
        "solutions": solutions,
        "cells": {cell.id: digest(cell) for cell in notebook.cells},
    }
    return notebook


def remove_solutions(notebook: NotebookNode, source: NotebookNode) -> None:
    """From cells of every kind. Refuses a notebook in which one might be left."""
    numbers = itertools.count(1)

    def answer_space(model_answer: re.Match[str]) -> str:
        points = model_answer[1] or "1"
        worth = f"{points} {'point' if points == '1' else 'points'}"
        heading = f"**Your answer to question {next(numbers)} ({worth}):**"
        return f"\n{heading}\n\n{conventions.ANSWER_STUB}"

    for cell in source.cells:
        # To nbgrader, such a cell is a model answer from its first line to its last.
        is_answer = cell.metadata.get("nbgrader", {}).get("solution")
        if (
            is_answer
            and cell.cell_type != "code"
            and not conventions.ANY_MARKER.search(cell.source)
        ):
            raise would_leak(cell)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.source = conventions.without_solutions(cell.source)
        elif conventions.MODEL_ANSWER.search(cell.source):
            cell.source = conventions.MODEL_ANSWER.sub(answer_space, cell.source)
            cell.metadata.nbgrader = nbgrader_metadata(f"written_{cell.id}", solution=True)
            for picture in list(cell.get("attachments", {})):
                if f"attachment:{picture}" not in unquote(cell.source):
                    del cell.attachments[picture]
        if conventions.ANY_MARKER.search(cell.source):
            raise would_leak(cell)


def would_leak(cell: NotebookNode) -> CourseworkError:
    return CourseworkError(
        "A solution would be handed out. Put it between a line ### BEGIN SOLUTION "
        f"and a line ### END SOLUTION in this cell:\n\n{cell.source}"
    )


def hand_out(lesson: Path, *, solutions: bool = False) -> NotebookNode:
    """A learner's copy of the lesson in a file. It records its order too, for later updates."""
    notebook = learner_copy(read_notebook(lesson), lesson.parent, solutions=solutions)
    notebook.metadata.rnn_teach["order"] = [cell.id for cell in notebook.cells]
    return notebook


def add_missing(lessons: Iterable[Path], folder: Path, *, solutions: bool = False) -> list[Path]:
    """Copy into `folder` each lesson that is not there yet, and return the new files."""
    folder.mkdir(parents=True, exist_ok=True)
    added = []
    for lesson in lessons:
        target = folder / lesson.name
        if target.resolve() == lesson.resolve():
            raise CourseworkError(
                f"{folder} holds the source of {lesson.name}, with its solutions. "
                "Name another folder for the copies."
            )
        if not os.path.lexists(target):
            write_notebook(hand_out(lesson, solutions=solutions), target)
            added.append(target)
    return added
