"""The notebooks that make up an assignment, and which of them a submission is."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from rnn_teach.coursework.catalogue import find_exercises, is_file_key
from rnn_teach.coursework.declaring import Exercise
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.reading import key_of
from rnn_teach.coursework.grading.statements import parse
from rnn_teach.coursework.grading.uploads import as_unicode, files_in, is_inside, is_notebook_name
from rnn_teach.coursework.grading.written import Question, questions_in
from rnn_teach.coursework.notebooks import conventions
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook
from rnn_teach.coursework.variants.handout import handout
from rnn_teach.coursework.variants.keys import VariantKey


@dataclass(eq=False)
class Part:
    """One notebook of the assignment. All the variants with one title are one part."""

    name: str
    key: str | None  # None if it has only written questions
    notebook: NotebookNode
    folder: Path = Path()  # where its file of exercises is
    made_for: dict[str, int] = field(default_factory=dict)  # each variant's family, by student

    @functools.cached_property
    def points(self) -> dict[str, float]:
        return {name: exercise.points for name, exercise in self.exercises(self.key).items()}

    @functools.cached_property
    def questions(self) -> list[Question]:
        return questions_in(self.notebook)

    @functools.cached_property
    def code(self) -> set[str]:
        """Each statement as it was handed out."""
        cells = conventions.code_cells(self.notebook)
        return {s.code for c in cells for s in parse(conventions.without_solutions(c.source))}

    @property
    def possible(self) -> float:
        return sum(self.points.values()) + sum(question.points for question in self.questions)

    def exercises(self, key: str | None) -> dict[str, Exercise]:
        return find_exercises(key, self.folder) if key else {}


class Assignment:
    """The notebooks in `handouts`, or else whichever lessons and variants are handed in."""

    def __init__(self, handouts: Path | None = None, submissions: Sequence[Path] = ()) -> None:
        self.is_fixed = handouts is not None
        self.parts: list[Part] = []
        # What students' files may be named after. A variant made for one student has their name.
        self.file_names = {path.stem for path in lesson_files()}
        # Submissions that are kept inside the folder of handouts are not handouts.
        inner = [s for s in submissions if handouts and s.is_dir() and is_inside(s, handouts)]
        for path in files_in(handouts) if handouts else []:
            if is_notebook_name(path.name) and not any(is_inside(path, s) for s in inner):
                self._add_handout(path)
        if handouts and not self.parts:
            raise CourseworkError(f"There are no lessons in {handouts}, which --handouts names.")

    @property
    def possible(self) -> float:
        return sum(part.possible for part in self.parts)

    def part_for(self, notebook: NotebookNode, file_name: str) -> tuple[Part, str | None]:
        """The part and the key. Exercises never come from a file of the submission's choosing."""
        key = key_of(notebook)
        variant = VariantKey.parse(key or "")
        if variant and not variant.student:
            raise CourseworkError(f"{file_name} has no student id between the quotation marks.")
        fitting = [part for part in self.parts if family_of(part.key) == family_of(key)]
        if key is None:
            fitting = [part for part in fitting if likeness(part.notebook, notebook)]
        if not fitting:
            fitting = [self._add_unlisted(key, file_name)]
        part = max(fitting, key=lambda part: likeness(part.notebook, notebook))
        if variant and self.is_fixed and not {"", variant.student} & part.made_for.keys():
            raise CourseworkError(f"{file_name} is a variant that is not among the handouts.")
        return part, key

    def _add_handout(self, path: Path) -> None:
        notebook, name = read_notebook(path), as_unicode(path.stem)
        key = key_of(notebook)
        if variant := VariantKey.parse(key or ""):
            part = next((p for p in self.parts if family_of(p.key) == family_of(key)), None)
            if part is None:
                self.parts.append(part := Part(variant.title, key, notebook))
            part.made_for[variant.student] = variant.family
        elif key or questions_in(notebook):
            short = (key or name).removesuffix(".py")
            is_taken = any(part.name == short for part in self.parts)
            self.parts.append(Part(name if is_taken else short, key, notebook, path.parent))
        if not (variant and variant.student):
            self.file_names.add(name)

    def _add_unlisted(self, key: str | None, file_name: str) -> Part:
        if key is None:
            raise CourseworkError(
                f"{file_name} is not a lesson: none of its cells has the line "
                '`lesson = Lesson("...")` that every lesson starts with.'
            )
        if self.is_fixed:
            raise CourseworkError(
                f"{file_name} is {family_of(key)!r}, which is not among the handouts."
            )
        if is_file_key(key):
            raise CourseworkError(
                f"Its exercises are in {key}. Name the folder that was handed out with --handouts."
            )
        find_exercises(key, Path())  # refuses a lesson that does not exist
        if variant := VariantKey.parse(key):
            part = Part(variant.title, key, handout("any"))
        else:
            part = Part(key, key, read_notebook(lesson_files([key])[0]))
        self.parts = sorted([*self.parts, part], key=lambda part: part.name)
        return part


def family_of(key: str | None) -> str | None:
    """A key without the student, whom no other student's feedback may name."""
    variant = VariantKey.parse(key or "")
    return f"variant: {variant.title}" if variant else key


def likeness(handed_out: NotebookNode, submitted: NotebookNode) -> int:
    """How many lines of text the two share, other than those that every question has."""

    def lines(notebook: NotebookNode) -> set[str]:
        text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type != "code")
        return set(conventions.ANSWER_HEADING.sub("", text).split("\n")) - {
            "",
            conventions.ANSWER_STUB,
        }

    return len(lines(handed_out) & lines(submitted))
