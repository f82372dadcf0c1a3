"""For instructors: make an assignment in which each student differentiates a cell of their own."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.roster import read_roster
from rnn_teach.coursework.grading.uploads import as_path, as_unicode
from rnn_teach.coursework.notebooks.files import as_file_name, write_notebook
from rnn_teach.coursework.variants.handout import handout
from rnn_teach.coursework.variants.keys import plain_id


def describe(parser: ArgumentParser) -> None:
    parser.add_argument(
        "roster",
        type=Path,
        nargs="?",
        metavar="ROSTER",
        help="make a notebook for each student in it, and not one in which they enter their id",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the notebooks go")
    parser.add_argument(
        "--title",
        required=True,
        help='such as "Spring 2027". With the id it seeds the cell, so change it each term',
    )


def run(options: Namespace) -> int:
    title = as_file_name(as_unicode(options.title))
    if options.folder.is_file():
        raise CourseworkError(f"{options.folder} is a file. Name a folder for the notebooks, last.")
    students = file_names(options.roster) if options.roster else {title: ""}
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, student in students.items():
        path = options.folder / as_path(f"{name}.ipynb")
        if os.path.lexists(path):
            print(f"kept     {name}.ipynb (already there)")
        else:
            write_notebook(handout(title, student), path)
            print(f"added    {name}.ipynb")
    print(f'To grade: rnn-teach grade SUBMISSIONS --handouts "{options.folder}"')
    return 0


def file_names(roster: Path) -> dict[str, str]:
    """For each student's file, what their cell is drawn from: their id, or else their name."""
    students = read_roster(roster).students
    names = [as_file_name(student.name) for student in students]
    namesakes = Counter(map(str.casefold, names))
    files: dict[str, str] = {}
    for student, name in zip(students, names, strict=True):
        seed = as_file_name(plain_id(student.id)) if student.id else name
        name = f"{name[:30]} ({seed[:30]})" if namesakes[name.casefold()] > 1 else name
        if seed in files.values() or name.casefold() in map(str.casefold, files):
            raise CourseworkError(
                f"In {roster}, {student.name!r} would get the same file as an earlier student. "
                "Give each a short id of their own."
            )
        files[name] = seed
    return files
