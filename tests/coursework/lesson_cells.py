"""Running chosen cells of a committed lesson in this process, with a learner's edits."""

import linecache

from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook


def run_cells(key, cell_ids, edits=(), **answers):
    """The notebook's variables after these cells, in which each (old, new) edit is made once.

    `answers` gives source code to run in place of the cell that defines each exercise.
    """
    (path,) = [path for path in lesson_files() if path.name.startswith(key)]
    cells = {cell.id: cell.source for cell in code_cells(read_notebook(path))}
    cells |= {name.replace("_", "-"): source for name, source in answers.items()}
    sources = {cell_id: cells[cell_id] for cell_id in cell_ids}
    for old, new in edits:
        (cell_id,) = [cell_id for cell_id, source in sources.items() if old in source]
        sources[cell_id] = sources[cell_id].replace(old, new, 1)

    variables = {"__name__": "__main__"}
    for source in sources.values():
        run_source(source, variables)
    return variables


def run_source(source, variables):
    # Like a kernel, keep the source where tracebacks and the stepper look for it.
    name = f"<cell {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), variables)
    return variables


def verdicts(variables, exercise):
    return [variables["lesson"].judge(variables[exercise], seed) for seed in range(2)]


def names_given(variables, exercise):
    return {verdict.mistakes for verdict in verdicts(variables, exercise)}


def mistakes_of(key):
    """The distinct names that a lesson's checks can give."""
    exercises = run_cells(key, ["imports"])["lesson"].exercises.values()
    return {name for exercise in exercises for name in exercise.slips}
