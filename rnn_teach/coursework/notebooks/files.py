"""Finding, reading and writing notebooks."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from rnn_teach.coursework.course import lesson_folder
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.storage.atomic import write_whole

LARGEST_NOTEBOOK = 100_000_000  # bytes
EARLIER_VERSIONS = "earlier versions"  # the folder in which an update keeps the old copy


def lesson_files(only: Sequence[str] = ()) -> list[Path]:
    """The course's notebooks in order, or those picked by number ("4", "04") or file name."""
    lessons = sorted(lesson_folder().glob("[0-9][0-9]_*.ipynb"))
    picked = set()
    for wanted in only:
        found = [
            path for path in lessons if wanted.zfill(2) in (path.name[:2], path.stem, path.name)
        ]
        if not found:
            names = "\n  ".join(path.stem for path in lessons)
            raise CourseworkError(f"There is no lesson {wanted}. The lessons are:\n  {names}")
        picked.update(found)
    return sorted(picked) or lessons


def read_notebook(path: Path) -> NotebookNode:
    if path.stat().st_size > LARGEST_NOTEBOOK:
        raise CourseworkError(
            f"{path.name} is over {LARGEST_NOTEBOOK // 10**6} MB. Clear its outputs and save it."
        )
    try:
        # Editors bend the schema in harmless ways, so only what we rely on is insisted on.
        with warnings.catch_warnings(action="ignore"):
            notebook = nbformat.convert(nbformat.reader.reads(path.read_bytes()), 4)
        for cell in notebook.cells:
            cell.source = cell.source.replace("\r\n", "\n")
            cell.cell_type, cell.metadata = str(cell.cell_type), NotebookNode(cell.metadata)
    except Exception as error:
        raise CourseworkError(
            f"{path.name} is not a Jupyter notebook, or is cut short. "
            "Save or download it again as an .ipynb file."
        ) from error
    return notebook


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    write_whole(path, (nbformat.writes(notebook) + "\n").encode())


def unused_path(path: Path) -> Path:
    """`path` itself if it is free, or else the first free one of name-2, name-3 and so on."""
    candidate, number = path, 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def as_file_name(text: str) -> str:
    """`text` without what a file system, a Python string or Markdown would take for syntax."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*$`#\[\]]', "_", text)[:60].strip(" .")
    is_device = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name, re.I)  # on Windows
    return f"{name}_" if is_device or not name else name
