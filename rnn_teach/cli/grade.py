"""Grade notebooks with the official checks, each in a sandbox."""

import contextlib
import os
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading import output, platforms, reports, written
from rnn_teach.coursework.grading.assignment import Assignment
from rnn_teach.coursework.grading.flags import add_notes
from rnn_teach.coursework.grading.grader import Grader
from rnn_teach.coursework.grading.reading import key_of, open_notebook
from rnn_teach.coursework.grading.results import Result, add_up
from rnn_teach.coursework.grading.roster import Roster, read_roster
from rnn_teach.coursework.grading.sandbox import find_sandbox
from rnn_teach.coursework.grading.senders import Submission, read_senders
from rnn_teach.coursework.grading.students import Student, sort_by_student
from rnn_teach.coursework.grading.tables import printable
from rnn_teach.coursework.grading.uploads import as_unicode, find_uploads, is_inside
from rnn_teach.coursework.notebooks.files import EARLIER_VERSIONS
from rnn_teach.coursework.variants.keys import VariantKey


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def add_timeout(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=positive,
        default=60,
        metavar="SECONDS",
        help="for a notebook; one exercise gets a sixth of it (default: %(default)s)",
    )


def describe(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="NOTEBOOK_FOLDER_OR_ZIP")
    parser.add_argument(
        "--handouts",
        type=Path,
        metavar="FOLDER",
        help="the assignment is the notebooks that `assign` or `init` wrote in this folder",
    )
    parser.add_argument(
        "--roster",
        type=Path,
        metavar="FILE",
        help="Canvas's gradebook export, Moodle's grading worksheet, or your own list",
    )
    parser.add_argument(
        "--column", type=as_unicode, metavar="TITLE", help="the assignment's name in Canvas"
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="for the gradebook and feedback: a new folder, or one to go on in (default: grades)",
    )
    add_timeout(parser)
    parser.add_argument(
        "--jobs",
        type=positive,
        default=min((os.cpu_count() or 1) + 1, 8),  # A kernel that starts spends some time waiting.
        help="how many notebooks to run at once (default: %(default)s)",
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="where there is no sandbox, run the notebooks' code with your own rights",
    )


def run(options: Namespace) -> int:
    # Whatever can be wrong with the command is found out before the first notebook runs.
    assignment = Assignment(options.handouts, options.paths)
    roster = read_roster(options.roster) if options.roster else None
    sheet = mark_sheet(roster, options)
    with tempfile.TemporaryDirectory() as scratch:
        students = find_students(options, assignment, roster, Path(scratch))
        is_class = bool(roster) or sum(bool(student.name) for student in students) > 1
        folder = options.output or (output.default_folder(options.paths) if is_class else None)
        if sandbox := find_sandbox(Path(scratch), trust=options.trust):
            private = [*options.paths, options.handouts, options.roster, folder]
            sandbox.refuse_to_show(path for path in private if path and is_class)
        progress = output.Progress(folder, options.paths)
        try:
            grader = Grader(assignment, sandbox, progress, options.timeout)
            grades = grader.grade(students, jobs=options.jobs)
        except KeyboardInterrupt:
            if folder:
                print("\nRun the same command again to go on from here.", file=sys.stderr)
            raise
    results = [add_up(student, grades[student], assignment) for student in students]
    files = [grade for result in results for grade in result.grades]
    if len(files) == 1 and files[0].part is None and not folder:
        raise CourseworkError(printable(files[0].problem))

    report = write_all(results, assignment, sheet, folder) if folder else ""
    for result in results:
        heading = f"== {printable(str(result.student))}\n" if is_class else ""
        print(heading + reports.feedback(result))
    print(report, end="")
    is_complete = not (is_class and any(result.missing for result in results))
    return 0 if is_complete and all(r.passed for r in results) and all(g.part for g in files) else 1


def mark_sheet(roster: Roster | None, options: Namespace) -> platforms.MarkSheet | None:
    if not (roster and roster.platform):
        if options.column:
            raise CourseworkError("--column needs Canvas's gradebook export as the --roster.")
        return None
    if not options.handouts:
        raise CourseworkError(
            f"Marks for {roster.platform} need --handouts, which says what the total is out of. "
            "For lessons 3 and 4, first run: rnn-teach init handouts --only 3 4"
        )
    return platforms.MarkSheet.for_roster(roster, options.column)


def find_students(
    options: Namespace, assignment: Assignment, roster: Roster | None, scratch: Path
) -> list[Student]:
    handouts, listed = options.handouts, options.roster and options.roster.resolve()
    holds_handouts = handouts and any(is_inside(handouts, path) for path in options.paths)

    def is_instructors(path: Path) -> bool:
        is_result = any(map(output.is_results, path.parents))
        return (
            is_result
            or path.resolve() == listed
            or bool(holds_handouts and is_inside(path, handouts))
        )

    uploads = find_uploads(options.paths, scratch, leave_out=is_instructors)
    return sort_by_student(read_senders(uploads, assignment.file_names), roster, typed_id)


def typed_id(submission: Submission) -> str:
    with contextlib.suppress(CourseworkError):
        key = submission.upload.is_notebook and key_of(open_notebook(submission.upload))
        if variant := VariantKey.parse(key or ""):
            return variant.student
    return ""


def write_all(
    results: list[Result], assignment: Assignment, sheet: platforms.MarkSheet | None, folder: Path
) -> str:
    """Write the folder of results, and return what to tell the instructor."""
    answers = [answer for result in results for answer in result.answers if answer.text != ""]
    marked = folder / written.SHEET
    outdated = written.read_marks(marked, answers) if marked.exists() else 0
    add_notes(results)
    files = {"gradebook.csv": reports.gradebook(results, assignment)}
    files |= reports.feedback_files(results) | platforms.feedback_zips(results)
    if answers:
        files[written.SHEET] = written.as_sheet(answers)
    lines = [reports.summary(results, assignment)]
    if outdated:
        lines.append(
            f"{outdated} marked answers have changed. See {EARLIER_VERSIONS}/ for their marks."
        )
    if sheet:
        name = f"{sheet.roster.platform.lower()}.csv"
        files[name] = sheet.fill(results, assignment.possible)
        if sheet.maximum and sheet.maximum != assignment.possible:
            lines.append(f"In {name}, marks are scaled to the platform's {sheet.maximum:g} points.")
        if waiting := sum(not r.is_final for r in results if r.student.enrolled):
            lines.append(f"{name} has no new mark for {waiting} students: the notes say why.")
    output.write_results(folder, files)
    return "\n".join([*lines, f"The gradebook and feedback are in {folder.resolve()}\n"])
