"""Copy the lessons into a folder, leaving any that are already there."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rnn_teach.coursework.catalogue import is_file_key
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.notebooks.conventions import lesson_key
from rnn_teach.coursework.notebooks.copies import add_missing
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook
from rnn_teach.coursework.notebooks.home import set_up
from rnn_teach.coursework.notebooks.update import update
from rnn_teach.storage.atomic import write_whole


def describe(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--solutions", action="store_true", help="keep the solutions")
    parser.add_argument(
        "--update",
        action="store_true",
        help="bring in each lesson's corrections, keeping your work and the old file",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--only", nargs="+", default=[], metavar="LESSON", help="lessons by number, such as 3 4"
    )
    which.add_argument(
        "--from",
        dest="sources",
        type=Path,
        nargs="+",
        metavar="NOTEBOOK",
        help="hand out your own notebooks, with their files of exercises",
    )


def run(options: Namespace) -> int:
    folder = options.folder.expanduser().resolve()
    lessons = options.sources or lesson_files(" ".join(options.only).replace(",", " ").split())
    added = add_missing(lessons, folder, solutions=options.solutions)
    fine = True
    for lesson in lessons:
        if folder / lesson.name in added:
            print(f"added    {lesson.name}")
        elif options.update:
            fine &= update_and_report(lesson, folder / lesson.name)
        else:
            print(f"kept     {lesson.name} (already there)")
    for source in options.sources or []:
        add_exercise_file(source, folder)
    if not options.sources and (waiting := set_up(folder, added)):
        print(corrections_waiting(waiting))
    print(f"The lessons are in {folder}")
    return 0 if fine else 1


def corrections_waiting(lessons: list[str]) -> str:
    return (
        f"Corrected lessons are waiting: {', '.join(lessons)}. To get them, run this command "
        "again with --update. Your answers and your own cells are kept."
    )


def update_and_report(lesson: Path, path: Path) -> bool:
    try:
        updated = update(lesson, path)
    except CourseworkError as error:
        print(f"kept     {error}")
        return False
    if updated is None:
        print(f"kept     {path.name} (up to date)")
        return True
    changes, old = updated
    kept = f"answers kept: {changes.answers}, other cells of yours kept: {changes.own_cells}"
    print(f"updated  {path.name} ({kept})")
    if changes.corrected:
        print(f"         New or corrected cells: {changes.corrected}. Only those have no outputs.")
    if changes.clashes:
        print(f"         Corrected cells that you had edited: {changes.clashes}. Both are there.")
    print(f"         The old file is now {old.relative_to(path.parent)}")
    return True


def add_exercise_file(source: Path, folder: Path) -> None:
    key = lesson_key(read_notebook(source)) or ""
    if not is_file_key(key):
        return
    content = (source.parent / key).read_bytes()
    if not os.path.lexists(folder / key):
        write_whole(folder / key, content)
        print(f"added    {key} (the checks need it, so students can read it)")
    elif (folder / key).read_bytes() != content:
        print(f"kept     {key} (it differs from yours: delete it to hand out the new one)")
