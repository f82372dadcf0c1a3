"""Prints the checks' message for each wrong answer of a round: `python wrong_answers.py 2`."""

import ast
import contextlib
import io
import sys
import textwrap
import tomllib
from pathlib import Path

from lesson_cells import run_source

from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook

ANSWERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def variables_before(key, name):
    """The lesson's imports and definitions above an exercise, without its experiments."""
    opening, *cells = code_cells(read_notebook(*lesson_files([key])))
    variables = run_source(opening.source, {"__name__": "__main__"})
    for cell in cells:
        for statement in ast.parse(cell.source).body:
            code = ast.get_source_segment(cell.source, statement)
            if code.startswith(f"def {name}("):
                return variables
            if code.startswith("def ") or "= namedtuple(" in code:
                with contextlib.suppress(NameError):  # a default that an experiment makes
                    run_source(code, variables)
    raise LookupError(name)


def message_for(name, edit=("", ""), seed=0):
    answer = ANSWERS[name]
    body = textwrap.indent(answer["body"].replace(*edit, 1), "    ")
    variables = variables_before(answer["lesson"], name)
    run_source(f"def {answer['signature']}:\n{body}", variables)
    with contextlib.redirect_stdout(io.StringIO()) as said:
        variables["lesson"].check(variables[name], seed)
    return said.getvalue()


if __name__ == "__main__":
    every = [(name, wrong) for name, answer in ANSWERS.items() for wrong in answer["wrong"]]
    for number, (name, wrong) in enumerate(every, start=1):
        if wrong["round"] == int(sys.argv[1]):
            print(f"## {number}: {wrong['fault']}\n{message_for(name, wrong['edit'])}")
