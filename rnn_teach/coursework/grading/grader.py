"""Grading notebooks side by side."""

import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from rnn_teach.coursework.attempt import Trials
from rnn_teach.coursework.catalogue import is_file_key
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.assignment import Assignment, Part
from rnn_teach.coursework.grading.job import Job, Run
from rnn_teach.coursework.grading.marks import Mark, best_mark
from rnn_teach.coursework.grading.output import Progress
from rnn_teach.coursework.grading.reading import open_notebook
from rnn_teach.coursework.grading.sandbox import Sandbox
from rnn_teach.coursework.grading.selection import Selection
from rnn_teach.coursework.grading.senders import Submission
from rnn_teach.coursework.grading.statements import Statement
from rnn_teach.coursework.grading.students import Student
from rnn_teach.coursework.grading.written import Question, answer_to
from rnn_teach.coursework.verdict import Status

MOST_OTHER_FILES = 200_000_000  # bytes, of a student's other files, to put beside their notebook
NEVER_STARTED = (
    "Not the submission's fault: the grader's own kernel did not start. Try a longer --timeout."
)


@dataclass(eq=False)
class Grade:
    """Of one file."""

    submission: Submission
    part: Part | None = None  # None if it could not be graded; `problem` says why
    key: str | None = None
    marks: dict[str, Mark] = field(default_factory=dict)
    problem: str = ""  # The student reads this too, so it never names anyone.
    written: dict[Question, str | None] = field(default_factory=dict)
    own_code: list[Statement] = field(default_factory=list)
    shown_as_passed: list[str] = field(default_factory=list)

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks.values())


class Grader:
    def __init__(
        self, assignment: Assignment, sandbox: Sandbox | None, progress: Progress, seconds: float
    ) -> None:
        self._assignment, self._sandbox, self._progress = assignment, sandbox, progress
        self._seconds = seconds
        self._trials: dict[str, dict[str, Trials]] = {}

    def grade(self, students: list[Student], *, jobs: int = 1) -> dict[Student, list[Grade]]:
        grades = {student: list(map(Grade, to_grade(student))) for student in students}
        # Threads only wait for processes. Reading and judging stay in this one.
        pool, stop, running, earlier = ThreadPoolExecutor(jobs), threading.Event(), {}, 0
        try:
            for student, grade in ((s, grade) for s in students for grade in grades[s]):
                try:
                    job = self._prepare(grade, student)
                except (CourseworkError, OSError) as error:
                    grade.part, grade.problem = None, str(error)
                    continue
                if job and self._recall(grade, digest := job.digest()):
                    earlier += 1
                elif job:
                    running[pool.submit(job.run, self._sandbox, stop)] = grade, digest
            total = earlier + len(running)
            finished = as_completed(running)
            for future in tqdm(finished, "Grading", total, initial=earlier, disable=total < 2):
                self._judge(*running[future], future.result())
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
        return grades

    def _prepare(self, grade: Grade, student: Student) -> Job | None:
        upload = grade.submission.upload
        notebook = open_notebook(upload)
        part, key = grade.part, grade.key = self._assignment.part_for(notebook, upload.label.name)
        grade.written = {q: answer_to(q, notebook, part.notebook) for q in part.questions}
        if key is None:
            return None
        selection = Selection(notebook, part.points, part.code)
        grade.own_code, grade.shown_as_passed = selection.own_code(), selection.shown_as_passed()
        grade.marks = {n: Mark(Status.FAILED, 0, e) for n, e in selection.syntax_errors().items()}
        files = files_beside(grade.submission, student)
        if is_file_key(key):
            files[key] = part.folder / key
        return Job(
            key,
            list(part.points),
            selection.first_run(),
            selection.second_run(),
            selection.run_all(),
            grade.shown_as_passed,
            files,
            self._progress.seed,
            self._seconds,
        )

    def _recall(self, grade: Grade, digest: str) -> bool:
        if saved := self._progress.recall(digest):
            grade.marks = {name: Mark(**mark) for name, mark in saved["marks"].items()}
            grade.problem = saved["problem"]
        return bool(saved)

    def _judge(self, grade: Grade, digest: str, run: Run) -> None:
        assert grade.part and grade.key
        if not run.started:
            grade.part, grade.marks, grade.problem = None, {}, NEVER_STARTED
            return
        if grade.key not in self._trials:
            exercises = grade.part.exercises(grade.key).items()
            self._trials[grade.key] = {n: Trials(e, self._progress.seed) for n, e in exercises}
        unreached, syntax_errors = Mark(Status.FAILED, 0, "It was not reached."), grade.marks
        grade.marks = {}
        for name, trials in self._trials[grade.key].items():
            attempts = [attempt for by, attempt in run.attempts if by == name]
            syntax_error = syntax_errors[name].diagnosis if name in syntax_errors else ""
            grade.marks[name] = best_mark(trials, attempts, syntax_error) or unreached
        if unreached in grade.marks.values():
            grade.problem = f"Not every exercise was reached: {run.problem}."
        elif run.problem:
            grade.problem = f"Outside the exercises, {run.problem}."
        marks = {name: dataclasses.asdict(mark) for name, mark in grade.marks.items()}
        self._progress.keep(digest, {"marks": marks, "problem": grade.problem})


def to_grade(student: Student) -> list[Submission]:
    """The notebooks. From a student who has none, a few other files, to say what they are."""
    files = student.submissions
    return [s for s in files if s.upload.is_notebook or s.upload.problem] or files[:3]


def files_beside(notebook: Submission, student: Student) -> dict[str, Path]:
    """The student's other files, which their code may import or read."""
    files, size, folder = {}, 0, notebook.own_path.parent
    for other in student.submissions:
        path, name = other.upload.path, other.own_path
        # A link could lead to any of the instructor's files. So could a folder with no name on it.
        is_theirs = not path.is_symlink() and (other.sender.name or name.suffix == ".py")
        if is_theirs and not other.upload.is_notebook and folder in name.parents:
            size += path.stat().st_size
            if size < MOST_OTHER_FILES:
                files[str(name.relative_to(folder))] = path
    return files
