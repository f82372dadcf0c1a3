"""The notebook that students are given."""

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rnn_teach.coursework.notebooks.copies import digest, learner_copy
from rnn_teach.coursework.variants.keys import VariantKey
from rnn_teach.coursework.variants.statement import statement

INTRODUCTION = """# {title}: differentiate your own cell

{whose} Your cell is a relative of the LSTM, and your classmates have other ones."""

FOR_ONE = """import numpy as np

from rnn_teach.coursework import Lesson

lesson = Lesson("{key}")"""

FOR_ALL = """import numpy as np

from rnn_teach.coursework.variants.statement import own_cell

STUDENT_ID = ""  # Type your id between the quotation marks, and run this cell.

lesson = own_cell("{title}", STUDENT_ID)"""

STEP = '''def cell_step(parameters, x, hidden, cell):
    """Return (new_hidden, new_cell)."""
    ### BEGIN SOLUTION
    ### END SOLUTION'''

PULLBACK_TASK = """## 2. Its pullback (8 points)

You are given the gradient of some loss with respect to $h'$ and $c'$. Return its gradient with
respect to everything that the step was given. Derive it by hand, on paper first: automatic
differentiation and finite differences are good for testing your answer, but the check refuses
them in it."""

PULLBACK = '''def cell_pullback(parameters, x, hidden, cell, d_new_hidden, d_new_cell):
    """Return (d_parameters, d_x, d_hidden, d_cell). d_parameters has the keys of parameters."""
    ### BEGIN SOLUTION
    ### END SOLUTION'''

BEFORE_YOU_SUBMIT = """## Before you hand it in

Choose **Kernel ▸ Restart Kernel and Run All Cells**, and read both checks. What passes then will
pass when it is marked. An exercise that fails still earns a share of its points for each array
that the check calls "already right". Then save this notebook, and hand in its `.ipynb` file."""


def handout(title: str, student: str = "") -> NotebookNode:
    """One student's notebook or, without `student`, the one in which each enters their id."""
    key = str(VariantKey(title, student))
    whose = f"This assignment was made for **{student}**."
    introduction = INTRODUCTION.format(title=title, whose=whose)
    cells = [
        new_markdown_cell(f"{introduction}\n\n{statement(key)}"),
        new_code_cell(FOR_ONE.format(key=key)),
        new_markdown_cell("## 1. The step (2 points)\n\nWrite the equations in NumPy."),
        new_code_cell(STEP),
        new_code_cell("lesson.check(cell_step)"),
        new_markdown_cell(PULLBACK_TASK),
        new_code_cell(PULLBACK),
        new_code_cell("lesson.check(cell_pullback)"),
        new_markdown_cell(BEFORE_YOU_SUBMIT),
    ]
    notebook = learner_copy(new_notebook(cells=cells))
    if not student:
        whose = "Enter your student id below to see your equations."
        notebook.cells[0].source = INTRODUCTION.format(title=title, whose=whose)
        notebook.cells[1].source = FOR_ALL.format(title=title)
        notebook.metadata.rnn_teach.cells = {cell.id: digest(cell) for cell in notebook.cells}
    return notebook
