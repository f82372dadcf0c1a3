"""Opening a submitted notebook and finding its lesson, or saying what the file is instead."""

import ast
import re

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.statements import parse
from rnn_teach.coursework.grading.uploads import Upload
from rnn_teach.coursework.notebooks import conventions
from rnn_teach.coursework.notebooks.files import LARGEST_NOTEBOOK, read_notebook
from rnn_teach.coursework.variants.keys import VariantKey, plain_id

# How a file starts, and what it is then.
OTHER_FILES = {
    rb"\s*\Z": "is empty",
    rb"%PDF": "is a PDF",
    rb"PK\x03\x04": "is a zip or an office document",
    rb"Rar!|7z\xbc\xaf|\x1f\x8b": "is an archive of another kind than zip",
    rb"(?i)\s*<(!doctype|html)": "is a web page",
    rb"\xff\xfe|\xfe\xff": "was saved as UTF-16 text",
    rb"version https://git-lfs": "is only a Git LFS pointer to the file",
    rb"(?s).*\n<<<<<<< ": "has an unresolved Git merge conflict",
    rb"(?s)\s*\{.*[^\s}]\s*\Z": "is cut short",
    rb"\s*\{": "is damaged",
}


def open_notebook(upload: Upload) -> NotebookNode:
    name = upload.label.name
    if upload.problem:
        raise CourseworkError(upload.problem)
    if upload.path.stat().st_size > LARGEST_NOTEBOOK:
        limit = LARGEST_NOTEBOOK // 10**6
        raise CourseworkError(f"{name} is over {limit} MB. Clear its outputs and save it.")
    if upload.is_notebook and name.endswith(".py"):
        code = upload.path.read_text(encoding="utf-8-sig", errors="replace")
        return new_notebook(cells=[new_code_cell(code)])
    try:
        return read_notebook(upload.path)
    except CourseworkError:
        content = upload.path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    kinds = (f": it {kind}" for start, kind in OTHER_FILES.items() if re.match(start, content))
    script = ": it is a script that opens no lesson" if name.endswith(".py") else ""
    raise CourseworkError(
        f"{name} is not a Jupyter notebook{next(kinds, script)}. Hand in the .ipynb file itself."
    )


def key_of(notebook: NotebookNode) -> str | None:
    """The key of the lesson that the notebook opens, also if variables spell it out."""
    constants: dict[str, str] = {}

    def value(node: ast.expr) -> str | None:
        if isinstance(node, ast.Constant):
            return str(node.value)
        return constants.get(node.id) if isinstance(node, ast.Name) else None

    for cell in conventions.code_cells(notebook):
        for statement in parse(cell.source):
            match statement.node:
                case ast.Assign(value=ast.Call(function, positional, keywords)):
                    arguments = [value(a) for a in positional + [k.value for k in keywords]]
                    match ast.unparse(function).rpartition(".")[2], arguments:
                        case "Lesson", [str(key), *_]:
                            return key
                        case "own_cell", [str(title), student]:
                            return str(VariantKey(title, plain_id(student or "")))
                case ast.Assign([ast.Name(name)], assigned) if (
                    text := value(assigned)
                ) is not None:
                    constants[name] = text
    return conventions.lesson_key(notebook)
