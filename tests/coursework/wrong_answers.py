"""Prints the checks' message for each wrong answer of a round: `python wrong_answers.py 2`."""

import ast
import contextlib
import io
import sys
import textwrap
import tomllib
from pathlib import Path

from lesson_cells import run_cells, run_source

from rnn_teach.coursework.notebooks.conventions import code_cells
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook

ANSWERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def definitions_before(key, name):
    """The lesson's definitions above an exercise, without its experiments."""
    for cell in code_cells(read_notebook(*lesson_files([key]))):
        for statement in ast.parse(cell.source).body:
            code = ast.get_source_segment(cell.source, statement)
            if code.startswith(f"def {name}("):
                return
            if code.startswith("def ") or "= namedtuple(" in code:
                yield code


def variables_before(key, name):
    variables = run_cells(key, ["imports"])
    for code in definitions_before(key, name):
        with contextlib.suppress(NameError):  # a default that an experiment makes
            run_source(code, variables)
    return variables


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
