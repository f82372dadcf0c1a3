"""Results as text for students, and as a gradebook for their instructor."""

import textwrap
from collections.abc import Iterator

from rnn_teach.coursework.grading.assignment import Assignment, Part
from rnn_teach.coursework.grading.grader import Grade
from rnn_teach.coursework.grading.marks import Mark
from rnn_teach.coursework.grading.results import Result
from rnn_teach.coursework.grading.tables import as_csv, as_number, as_text, printable
from rnn_teach.coursework.notebooks.files import as_file_name
from rnn_teach.coursework.variants.keys import is_variant_key


def feedback(result: Result) -> str:
    """What the student may read. The notes are not in it, since they name classmates."""
    lines = []
    for grade in result.grades:
        lines += [*about_file(grade, result), ""]
    for answer in result.answers:
        points = (
            "not marked yet" if answer.points is None else score(answer.points, answer.possible)
        )
        lines += [f"{answer.question}: {points}", *([f"  {answer.comment}"] * bool(answer.comment))]
    if result.student.name:
        lines += [f"{part.name}: no notebook was graded" for part in result.missing]
    if result.total is not None and (len(result.grades) != 1 or result.answers or result.missing):
        lines.append(f"Total: {score(result.total, result.assignment.possible)}")
    return "\n".join(map(printable, "\n".join(lines).strip().split("\n"))) + "\n"


def about_file(grade: Grade, result: Result) -> Iterator[str]:
    if grade.part is None:
        yield f"{grade.submission.label}: not graded"
    else:
        possible = sum(grade.part.points.values())
        unused = "" if result.counted[grade.part] is grade else " (another version counts)"
        yield f"{grade.submission.label}: {score(grade.points, possible)}{unused}"
    if grade.problem:
        yield f"  {grade.problem}"
    for name, mark in grade.marks.items() if grade.part else ():
        assert grade.part
        is_partial = 0 < mark.points < grade.part.points[name]
        share = f" ({score(mark.points, grade.part.points[name])})" if is_partial else ""
        yield f"  {mark.status:<14} {name}{share}"
        if advice(mark):
            yield textwrap.indent(advice(mark), " " * 19)


def advice(mark: Mark) -> str:
    return "" if mark.diagnosis.startswith("Replace the line") else mark.diagnosis


def score(points: float, possible: float) -> str:
    return f"{as_number(points)} of {as_number(possible)} points"


def feedback_files(results: list[Result]) -> dict[str, bytes]:
    files, taken = {}, set()
    for result in results:
        student = result.student
        # The id is kept whole, however long the name is.
        id = f" ({as_file_name(student.id)[:30]})" if str(student) != student.name else ""
        stem = name = as_file_name(printable(student.name[:50]) or "unnamed") + id
        number = 1
        while name.casefold() in taken:  # Some file systems take Ada and ada for one name.
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name.casefold())
        files[f"feedback/{name}.txt"] = feedback(result).encode()
    return files


def gradebook(results: list[Result], assignment: Assignment) -> bytes:
    """One row a student, with a column for each exercise and written question."""

    def column(part: Part, exercise: str) -> str:
        is_only_variant = sum(is_variant_key(p.key or "") for p in assignment.parts) == 1
        is_plain = is_only_variant and is_variant_key(part.key or "")
        return exercise if is_plain else f"{part.name} {exercise}"

    parts = assignment.parts
    columns = [column(part, name) for part in parts for name in part.points]
    columns += [f"{part.name} question {q.number}" for part in parts for q in part.questions]
    rows = [["student", "id", "points", "possible", "notes", *map(as_text, columns), "file"]]
    for result in results:
        points = {answer.question: answer.points for answer in result.answers}
        for part, grade in result.counted.items():
            points |= {column(part, name): mark.points for name, mark in grade.marks.items()}
        student, files = result.student, result.counted.values() or result.grades
        rows.append(
            [
                as_text(student.name if student.enrolled else str(student)),
                as_text(student.id),
                *map(cell, (result.total, assignment.possible)),
                as_text(" ".join(result.notes)),
                *(cell(points.get(name)) for name in columns),
                as_text(", ".join(grade.submission.label for grade in files)),
            ]
        )
    return as_csv(rows)


def cell(points: float | None) -> str:
    return "" if points is None else as_number(points)


def summary(results: list[Result], assignment: Assignment) -> str:
    parts = ", ".join(f"{part.name} ({as_number(part.possible)})" for part in assignment.parts)
    passed = sum(result.passed and not result.missing for result in results)
    noted, unmarked = sum(bool(r.notes) for r in results), sum(r.unmarked for r in results)
    lines = [
        f"The total is out of {as_number(assignment.possible)} points: {printable(parts)}.",
        f"{passed} of {len(results)} students passed every exercise.",
    ]
    if noted:
        lines.append(f"Read the gradebook's notes on {noted} of them.")
    if unmarked:
        lines.append(f"Mark the {unmarked} answers in written.csv, then run this command again.")
    return "\n".join(lines)
