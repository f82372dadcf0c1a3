"""What marks a cell of a lesson as an answer, a check, or for the source notebook only.

Authors write the marks in the code. nbgrader's and nbval's metadata is derived from them.
"""

import re

from nbformat import NotebookNode

# nbgrader's markers and stub, so that its copies and ours are the same.
SOLUTION = re.compile(r"^([ \t]*)### BEGIN SOLUTION\n.*?### END SOLUTION[^\n]*", re.M | re.S)
STUB = r"\1# YOUR CODE HERE\n\1raise NotImplementedError()"
# In a text cell, the same markers make a written question: ### BEGIN SOLUTION (3 points)
MODEL_ANSWER = re.compile(
    r"^[ \t]*### BEGIN SOLUTION(?: \((\d+(?:\.\d+)?) points?\))? *\n.*?### END SOLUTION[^\n]*",
    re.M | re.S,
)
ANSWER_HEADING = re.compile(r"\*\*Your answer to question (\d+) \((\d+(?:\.\d+)?) points?\):\*\*")
ANSWER_STUB = "YOUR ANSWER HERE"
# What an author meant as a marker, however it is spelled. nbgrader hides all three kinds.
ANY_MARKER = re.compile(
    r"(BEGIN|END) SOLUTION|(?i:^\W*(begin|end)[ _-]*(solution|hidden.tests|mark.scheme)\b)", re.M
)
SOURCE_ONLY = re.compile(r"\s*#\s*source only", re.I)
OPENS_LESSON = re.compile(r"""^[^#\n]*\bLesson\(\s*(["'])(.+?)\1\s*,?\s*\)""", re.M)
DEFINES = re.compile(r"^(?:def|class)\s+(\w+)", re.M)
COMPARE_OUTPUT = "nbval-check-output"


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def lesson_key(notebook: NotebookNode) -> str | None:
    """The "04" of `Lesson("04")`. Code survives renaming and every editor; metadata may not."""
    found = (OPENS_LESSON.search(cell.source) for cell in code_cells(notebook))
    return next((match[2] for match in found if match), None)


def is_source_only(cell: NotebookNode) -> bool:
    return bool(SOURCE_ONLY.match(cell.source))


def without_solutions(source: str) -> str:
    return SOLUTION.sub(STUB, source)
