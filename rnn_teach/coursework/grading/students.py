"""Sorting the submissions by student. When in doubt, two senders stay two rows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from rnn_teach.coursework.grading.roster import Enrolled, Roster
from rnn_teach.coursework.grading.senders import Sender, Submission
from rnn_teach.coursework.variants.keys import plain_id


@dataclass(eq=False)
class Student:
    name: str
    id: str = ""
    enrolled: Enrolled | None = None
    submissions: list[Submission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the instructor

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id and self.id != self.name else self.name


def sort_by_student(
    submissions: list[Submission], roster: Roster | None, typed_id: Callable[[Submission], str]
) -> list[Student]:
    """Everyone on the roster in its order, then the senders who are not on it.

    `typed_id` reads the id that a student entered in their notebook.
    """
    is_class = bool(roster) or len({s.sender for s in submissions if s.sender.name}) > 1
    submissions = [with_a_name(s, typed_id, is_class=is_class) for s in submissions]
    enrolled = {e: Student(e.name, e.id, e) for e in (roster.students if roster else [])}
    found = match_all(submissions, roster, typed_id) if roster else {}
    others: dict[object, Student] = {}
    for submission in submissions:
        sender = submission.sender
        if submission in found:
            who, note = found[submission]
            student = enrolled[who]
        else:
            # A platform's id outlasts a change of name.
            identity = (sender.platform, sender.id) if sender.platform != "Canvas" else None
            student = others.setdefault((sender.id and identity) or sender, Student(str(sender)))
            student.id, note = sender.id, "Not matched with anyone on the roster." * bool(roster)
            student.name = sender.name
        student.submissions.append(submission)
        student.notes += [note] if note and note not in student.notes else []
    return [*enrolled.values(), *sorted(others.values(), key=lambda s: (str(s).casefold(), str(s)))]


def with_a_name(
    submission: Submission, typed_id: Callable[[Submission], str], *, is_class: bool
) -> Submission:
    """Files that still have the handout's name may each be from another student."""
    if submission.sender.name or submission.sender.id:
        return submission
    name = typed_id(submission) or (submission.label if is_class else "")
    return replace(submission, sender=Sender(name))


def match_all(
    submissions: list[Submission], roster: Roster, typed_id: Callable[[Submission], str]
) -> dict[Submission, tuple[Enrolled, str]]:
    """Each submission's student, and a note if the match rests on less than an id."""
    index, found = Index(roster), {}
    guesses: dict[Enrolled, dict[str, list[tuple[Submission, str]]]] = defaultdict(dict)
    by_sender: dict[Sender, list[Submission]] = defaultdict(list)
    for submission in submissions:
        by_sender[submission.sender].append(submission)

    for files in by_sender.values():
        for submission in files:
            if index.is_stranger(submission):
                continue
            if who := index.by_id(submission):
                found[submission] = (who, "")
            elif guess := index.guess(submission, map(typed_id, files)):
                who, identity, note = guess
                guesses[who].setdefault(identity, []).append((submission, note))

    taken = {who for who, _ in found.values()}
    for who, claims in guesses.items():
        if len(claims) == 1 and who not in taken:
            found |= {submission: (who, note) for submission, note in claims.popitem()[1]}
    return found


class Index:
    def __init__(self, roster: Roster) -> None:
        self._platform = roster.platform
        self._platform_ids = {student.platform_id: student for student in roster.students}
        self._ids: dict[str, set[Enrolled]] = defaultdict(set)
        self._names: dict[tuple[bool, str], set[Enrolled]] = defaultdict(set)
        for student in roster.students:
            for id in student.known_as:
                self._ids[id].add(student)
            for spelling in spellings(student.name):
                self._names[spelling].add(student)
        self._shapes = set(map(shape, self._ids))

    def by_id(self, submission: Submission) -> Enrolled | None:
        sender = submission.sender
        if sender.id:  # One platform's numbers mean nothing in another's roster.
            return self._platform_ids.get(sender.id) if sender.platform == self._platform else None
        for name in map(plain_id, submission.names):
            named = self._ids.get(name) or {s for id in ids_in(name) for s in self._ids.get(id, ())}
            if len(named) == 1:
                return next(iter(named))
        return None

    def is_stranger(self, submission: Submission) -> bool:
        """Whether the sender has an id of the roster's own kind, which is not on the roster."""
        sender = submission.sender
        if sender.id:
            return sender.platform == self._platform and sender.id not in self._platform_ids
        ids = ids_in(plain_id(sender.name))
        return not self._ids.keys() & ids and any(shape(id) in self._shapes for id in ids)

    def guess(
        self, submission: Submission, typed_ids: Iterator[str]
    ) -> tuple[Enrolled, str, str] | None:
        """The student, what tells this sender from others who may claim them, and a note."""
        sender, namesakes = submission.sender, set()
        for name in submission.names:
            # Accents are ignored only if no name on the roster is spelled just like this one.
            exact, loose = ((keep, "".join(words(name, accents=keep))) for keep in (True, False))
            namesakes = self._names.get(exact) or self._names.get(loose, set())
            if len(namesakes) == 1:
                (who,) = namesakes
                note = (
                    f"Matched by the name {name}, not by id." if who.ids and not sender.id else ""
                )
                return who, sender.id or name, note
            if namesakes:
                break
        typed = {student for id in typed_ids for student in self._ids.get(plain_id(id), ())}
        if len(typed) == 1 and (typed <= namesakes or not namesakes):
            return typed.pop(), str(sender), f"{sender} was matched by the id in the notebook."
        return None


def ids_in(name: str) -> list[str]:
    """Within a longer name, only what has a digit or an @ is surely an id."""
    pieces = re.split(r"[\s_()/]+", name) + re.split(r"[\W_]+", name)
    return [piece for piece in pieces if len(piece) > 3 and re.search(r"[\d@]", piece)]


def shape(id: str) -> str:
    return re.sub(r"\d", "0", id)


def words(name: str, *, accents: bool = False) -> list[str]:
    """In any script. The vowel signs of Indic scripts are marks too, but they are always kept."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    letters = letters if accents else re.sub("[\u0300-\u036f]", "", letters)
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split()


def spellings(name: str) -> Iterator[tuple[bool, str]]:
    """With accents and without, as one word, starting from each word: Canvas writes "kingada"."""
    for accents in (True, False):
        parts = words(name, accents=accents)
        yield from ((accents, "".join(parts[n:] + parts[:n])) for n in range(len(parts)))
