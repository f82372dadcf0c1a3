"""Written questions: finding the answers, and the sheet on which the instructor marks them."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading import tables
from rnn_teach.coursework.notebooks.conventions import ANSWER_HEADING, ANSWER_STUB

SHEET = "written.csv"
COLUMNS = ["question", "student", "answer", "possible", "points", "comment", "file", "row"]
LONGEST_ANSWER = 30_000  # A spreadsheet's cell holds little more.


@dataclass(frozen=True)
class Question:
    number: str
    points: float
    cell_id: str


@dataclass
class Answer:
    question: str  # as the gradebook names it
    student: str
    sender: str
    file: str
    text: str | None  # None if it is not in its place, but may be elsewhere
    possible: float
    points: float | None = None  # None until it is marked
    comment: str = ""

    @property
    def row(self) -> str:
        """Finds the mark again however the sheet is sorted, but not for an answer that changed."""
        identity = ascii((self.question, self.sender, self.text))
        return "r" + hashlib.sha256(identity.encode()).hexdigest()[:12]


def questions_in(handout: NotebookNode) -> list[Question]:
    return [
        Question(number, float(points), cell.get("id", ""))
        for cell in handout.cells
        if cell.cell_type != "code"
        for number, points in ANSWER_HEADING.findall(cell.source)
    ]


def answer_to(question: Question, notebook: NotebookNode, handout: NotebookNode) -> str | None:
    """What the student wrote from the question's heading on, in that cell and in new ones below."""
    given = {line.strip() for cell in handout.cells for line in cell.source.split("\n")}
    given_cells = {cell.source.strip() for cell in handout.cells}
    given_ids = {cell.get("id") for cell in handout.cells} - {None}
    heading = re.compile(rf"Your answer to question {question.number} \(.*?\):\**")
    cells = notebook.cells
    with_heading = [n for n, cell in enumerate(cells) if heading.search(cell.source)]
    with_id = [n for n, cell in enumerate(cells) if cell.get("id") == question.cell_id]
    if not (with_heading or with_id):
        return None
    start = (with_heading or with_id)[0]
    texts = [heading.split(cells[start].source)[-1]]
    for cell in cells[start + 1 :]:
        if cell.source.strip() in given_cells or cell.get("id") in given_ids:
            break
        texts.append(cell.source)
    text = ANSWER_HEADING.split("\n".join(texts))[0]
    own = [line.replace(ANSWER_STUB, "") for line in text.split("\n") if line.strip() not in given]
    answer = "\n".join(own).strip()
    # Nothing where it belongs counts as unanswered only if there is nothing just above either.
    above = [
        cell.source for cell in cells[max(start - 1, 0) : start + 1] if cell.cell_type != "code"
    ]
    is_untouched = all(line.strip() in given for line in "\n".join(above).split("\n"))
    return answer if answer or is_untouched else None


def as_sheet(answers: list[Answer]) -> bytes:
    """Sorted by question, which is the order in which to mark fairly."""
    rows = [
        [
            *map(tables.as_text, (a.question, a.student)),
            tables.as_text((a.text or "(none was found: look in the file)")[:LONGEST_ANSWER]),
            tables.as_number(a.possible),
            "" if a.points is None else tables.as_number(a.points),
            *map(tables.as_text, (a.comment, a.file, a.row)),
        ]
        for a in sorted(answers, key=lambda answer: answer.question)
    ]
    return tables.as_csv([COLUMNS, *rows])


def read_marks(path: Path, answers: list[Answer]) -> int:
    """Give each answer its points and comment, and count the marks whose answers are gone."""
    needed = {"points", "comment", "row"}
    table = tables.find_table(tables.read_text(path), lambda row: needed <= set(row), path)
    if table is None:
        raise CourseworkError(f'{path} has lost one of the headings "points", "comment" and "row".')
    rows = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    marked = {row["row"]: row for row in rows}
    for answer in answers:
        row = marked.get(answer.row, {})
        answer.comment = re.sub(r"^'(?=[-=+@])", "", row.get("comment", ""))
        if points := row.get("points"):
            is_number = re.fullmatch(r"\d*[.,]?\d{1,2}|\d*\.\d+", points)
            if not is_number or float(points.replace(",", ".")) > answer.possible:
                raise CourseworkError(
                    f"{path} gives {answer.student} {points!r} points for {answer.question}. "
                    f"Write a number from 0 to {answer.possible:g}."
                )
            answer.points = float(points.replace(",", "."))
    present = {answer.row for answer in answers}
    return sum(bool(row["points"]) and row["row"] not in present for row in rows)
