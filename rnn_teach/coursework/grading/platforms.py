"""The files that Canvas and Moodle import. docs/grading.md says where each format is from."""

import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass

import nbformat
from nbformat.v4 import new_notebook, new_raw_cell

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.reports import feedback
from rnn_teach.coursework.grading.results import Result
from rnn_teach.coursework.grading.roster import Roster
from rnn_teach.coursework.grading.tables import as_csv, as_number, as_text
from rnn_teach.coursework.grading.uploads import is_notebook_name, is_zip_name
from rnn_teach.coursework.notebooks.files import as_file_name

CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")
MOODLE_COLUMNS = ["Identifier", "Full name", "Grade", "Last modified (grade)"]


@dataclass
class MarkSheet:
    """The platform's own export, cut down to the students and the one column of marks."""

    roster: Roster
    column: str
    maximum: float | None  # what the assignment is worth on the platform

    @classmethod
    def for_roster(cls, roster: Roster, wanted: str | None) -> "MarkSheet":
        cells = roster.students[0].cells
        if roster.platform == "Moodle":
            column, maximum = "Grade", {k.lower(): v for k, v in cells.items()}.get("maximum grade")
            if missing := [heading for heading in MOODLE_COLUMNS if heading not in cells]:
                raise CourseworkError(f"The worksheet has no column {missing[0]!r}.")
        else:
            column = canvas_column(list(cells), wanted)
            maximum = roster.points_possible.get(column)
        is_number = maximum and re.fullmatch(r"\d+([.,]\d{1,2}|[.,]\d{5})?", maximum)
        return cls(
            roster, column, float(maximum.replace(",", ".")) if maximum and is_number else None
        )

    def fill(self, results: list[Result], possible: float) -> bytes:
        headings = list(self.roster.students[0].cells)
        if self.roster.platform == "Moodle":
            headings, rows = MOODLE_COLUMNS, []
        else:
            headings = [*headings[: headings.index("Section") + 1], self.column]
            worth = as_number(self.maximum or possible)
            rows = [["Points Possible", *[""] * (len(headings) - 2), worth]]
        for result in results:
            if enrolled := result.student.enrolled:
                cells = enrolled.cells | {self.column: self._mark(result, possible)}
                # Moodle writes "-" for a date that is not set.
                rows.append([cells[h] if cells[h] == "-" else as_text(cells[h]) for h in headings])
        return as_csv([headings, *rows], encoding="utf-8")

    def _mark(self, result: Result, possible: float) -> str:
        assert result.student.enrolled
        present = result.student.enrolled.cells[self.column]
        is_excused = present.upper() == "EX" or (present and not result.student.submissions)
        if result.total is None or not result.is_final or is_excused:
            return present
        return as_number(result.total * (self.maximum or possible) / (possible or 1))


def canvas_column(headings: list[str], wanted: str | None) -> str:
    titles = {h: match[1] for h in headings if (match := CANVAS_ASSIGNMENT.fullmatch(h))}
    fitting = [heading for heading, title in titles.items() if wanted in (None, heading, title)]
    if len(fitting) != 1:
        listed = "".join(f"\n  {heading}" for heading in titles) or " none"
        raise CourseworkError(
            f"Say with --column which of Canvas's assignments this is. The export has:{listed}"
        )
    return fitting[0]


def feedback_zips(results: list[Result]) -> dict[str, bytes]:
    """Both platforms find the student from the numbers in a file's name."""
    canvas, moodle = {}, {}
    for result in results:
        text = feedback(result)
        submissions = result.student.submissions
        for sender in {s.sender for s in submissions if s.sender.platform == "Moodle"}:
            name = as_file_name(sender.name).replace("_", " ").lstrip("~")
            moodle[f"{name}_{sender.id}_assignsubmission_file_feedback.txt"] = text.encode()
        if names := [s.canvas_name for s in submissions if s.canvas_name]:
            name = max(names, key=is_notebook_name)
            canvas[name] = in_the_form_of(name, text)
    found = {"canvas-feedback.zip": canvas, "moodle-feedback.zip": moodle}
    return {name: as_zip(files) for name, files in found.items() if files}


def in_the_form_of(name: str, text: str) -> bytes:
    """Canvas hands feedback back under the name of the student's file, so it must open as that."""
    if name.lower().endswith(".ipynb"):
        return nbformat.writes(new_notebook(cells=[new_raw_cell(text)])).encode()
    return as_zip({"feedback.txt": text.encode()}) if is_zip_name(name) else text.encode()


def as_zip(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
