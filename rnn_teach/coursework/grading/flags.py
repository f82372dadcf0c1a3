"""Noting what a person should look at. A note costs no points, and no student sees it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from rnn_teach.coursework.grading.grader import Grade
from rnn_teach.coursework.grading.results import Result
from rnn_teach.coursework.grading.students import Student, words
from rnn_teach.coursework.grading.tables import as_number
from rnn_teach.coursework.notebooks.files import as_file_name
from rnn_teach.coursework.variants.keys import VariantKey, plain_id
from rnn_teach.coursework.verdict import Status

# Shorter answers are often the same by chance.
LEAST_LINES, LEAST_WORDS = 5, 12
MOST_NAMED = 5
# The check sees the calls that are made in its own thread. This finds those made in another.
SHORTCUT = re.compile(
    r"\.reference\b|\.oracle\b|\.planted\b|exercises\.solutions|variants\.(cell|exercises)"
    r"|(import|from) (autograd|jax|torch)\b"
)


def add_notes(results: list[Result]) -> None:
    sharing: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        result.notes += [*result.student.notes, *about_handing_in(result)]
        for grade in result.counted.values():
            result.notes += about_exercises(grade)
            if len(results) > 1:
                result.notes += about_variant(grade, result)
        for fingerprint in set(fingerprints(result)):
            sharing[fingerprint].append(result)
    for (what, _), group in sorted(sharing.items()):
        for result in group if len(group) > 1 else []:
            others = [str(other.student) for other in group if other is not result]
            more = f" and {len(others) - MOST_NAMED} more" * (len(others) > MOST_NAMED)
            result.notes.append(
                f"The same {what} was handed in by {', '.join(others[:MOST_NAMED])}{more}."
            )


def about_handing_in(result: Result) -> Iterator[str]:
    student = result.student
    status = student.enrolled.cells.get("Status", "") if student.enrolled else ""
    if any(submission.is_late for submission in student.submissions):
        yield "Late."
    elif late := re.search(r"[^-]*\d[^-]*\blate\b", status):  # Moodle's "1 day 2 hours late"
        yield f"Late: {late[0].removesuffix('late').strip()}."
    if not student.submissions:
        yield "Nothing was handed in."
    elif result.counted and result.missing and student.name:
        yield f"Missing: {', '.join(part.name for part in result.missing)}."
    for part, counted in result.counted.items():
        if len(versions := [grade for grade in result.grades if grade.part is part]) > 1:
            each = ", ".join(f"{g.submission.label} ({as_number(g.points)})" for g in versions)
            yield f"Handed in {len(versions)} times: {each}. {counted.submission.label} counts."
    yield from (grade.problem for grade in result.grades if grade.problem)
    if result.unmarked:
        yield f"Written answers still to mark: {result.unmarked}."


def about_exercises(grade: Grade) -> Iterator[str]:
    for name, mark in grade.marks.items():
        if mark.refusal:
            yield f"{name}: {mark.refusal.split('. ')[0].rstrip('.')}."
        elif name in grade.shown_as_passed and mark.status != Status.PASSED:
            yield f"{name} is shown as passed in the saved notebook, but fails when it is run."
    if not any(mark.refusal for mark in grade.marks.values()):
        found = (SHORTCUT.search(statement.code) for statement in grade.own_code)
        if shortcut := next(filter(None, found), None):
            yield f"Code that the answers depend on has `{shortcut[0]}`."
    if grade.submission.upload.path.is_symlink():
        yield f"{grade.submission.label} is a link to another file."


def about_variant(grade: Grade, result: Result) -> Iterator[str]:
    variant = VariantKey.parse(grade.key or "")
    if not (variant and grade.part):
        return
    if not may_be(result.student, variant.student):
        yield f"This variant was made for {variant.student}."
    if not result.assignment.is_fixed:
        yield "Without --handouts, nothing shows that this is the variant set."
    elif variant.family != grade.part.made_for.get(variant.student, grade.part.made_for.get("")):
        yield "This variant is from another release than the handouts."


def may_be(student: Student, made_for: str) -> bool:
    known = student.enrolled.known_as if student.enrolled else set()
    if plain_id(made_for) in {plain_id(as_file_name(id)) for id in [*known, student.id]} | known:
        return True
    if re.search(r"[\d@]", made_for) and not known:
        return True  # Only a roster with ids could tell.
    return all(word in "".join(words(student.name)) for word in words(made_for))


def fingerprints(result: Result) -> Iterator[tuple[str, str]]:
    """What no two students should have alike, and what to call it. Comments make no difference."""
    for part, grade in result.counted.items():
        if VariantKey.parse(grade.key or ""):
            yield "variant", str(grade.key)
            continue
        given = {line for code in part.code for line in code.split("\n")}
        for statement in grade.own_code:
            node = statement.node
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in grade.marks:
                body = node.body[bool(ast.get_docstring(node)) :]
                lines = [f"    {line}" for s in body for line in ast.unparse(s).split("\n")]
                if len(set(lines) - given) >= LEAST_LINES:
                    yield f"answer to {node.name}", "\n".join(lines)
    for answer in result.answers:
        if len(text := words(answer.text or "")) >= LEAST_WORDS:
            yield f"answer to {answer.question}", " ".join(text)
