"""Adding up one student's notebooks."""

from dataclasses import dataclass, field

from rnn_teach.coursework.grading.assignment import Assignment, Part
from rnn_teach.coursework.grading.grader import Grade
from rnn_teach.coursework.grading.students import Student
from rnn_teach.coursework.grading.written import Answer
from rnn_teach.coursework.verdict import Status


@dataclass(eq=False)
class Result:
    student: Student
    assignment: Assignment
    grades: list[Grade]  # of every file
    counted: dict[Part, Grade]
    answers: list[Answer]
    notes: list[str] = field(default_factory=list)  # for the instructor alone

    @property
    def missing(self) -> list[Part]:
        return [part for part in self.assignment.parts if part not in self.counted]

    @property
    def total(self) -> float | None:
        """None if something was handed in, but nothing that could be graded."""
        if self.grades and not self.counted:
            return None
        written = sum(answer.points or 0 for answer in self.answers)
        return sum(grade.points for grade in self.counted.values()) + written

    @property
    def unmarked(self) -> int:
        return sum(answer.points is None for answer in self.answers)

    @property
    def is_final(self) -> bool:
        """Not while an answer waits for its mark, or an unreadable file may be a missing part."""
        return not (self.unmarked or (self.missing and any(not g.part for g in self.grades)))

    @property
    def passed(self) -> bool:
        marks = (mark for grade in self.counted.values() for mark in grade.marks.values())
        return bool(self.counted) and all(mark.status == Status.PASSED for mark in marks)


def add_up(student: Student, grades: list[Grade], assignment: Assignment) -> Result:
    """Of a notebook that was handed in more than once, the best counts."""

    def merit(grade: Grade) -> tuple[float, int]:
        return grade.points, sum(map(bool, grade.written.values()))

    counted = {
        part: max(reversed(versions), key=merit)
        for part in assignment.parts
        if (versions := [grade for grade in grades if grade.part is part])
    }
    answers = [
        Answer(
            f"{part.name} question {question.number}",
            str(student),
            str(grade.submission.sender),
            grade.submission.label,
            text,
            question.points,
            points=0 if text == "" else None,
        )
        for part, grade in counted.items()
        for question, text in grade.written.items()
    ]
    return Result(student, assignment, grades, counted, answers)
