"""Reading a class list: Canvas's gradebook, Moodle's grading worksheet, a table or plain names."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.tables import Row, find_table, read_text, split_rows
from rnn_teach.coursework.variants.keys import plain_id

# Headings without case, spaces or punctuation. The ids that a student knows best come first.
IDS = (
    *("sisuserid", "studentid", "studentnumber", "studentno", "idnumber", "sid", "orgdefinedid"),
    *("id", "sisloginid", "username", "userid", "login", "loginid", "netid"),
    *("email", "emailaddress", "mail", "studentemail"),
)
NAMES = ("fullname", "name", "studentname", "student", "names", "students")
FIRST_NAMES = ("firstname", "givenname", "forename", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
LOOKS_LIKE_ID = re.compile(r"\S*[\d@]\S*")
SPOILED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
NO_HEADING = 'Give it a first row with the headings "Name", "ID" or "Email".'


@dataclass(eq=False)
class Enrolled:
    name: str
    ids: list[str] = field(default_factory=list)  # as the roster has them
    platform_id: str = ""  # the number in the platform's file names
    cells: dict[str, str] = field(default_factory=dict)  # the whole row, by heading

    @property
    def id(self) -> str:
        return next(iter(self.ids), self.platform_id)

    @property
    def known_as(self) -> set[str]:
        """Each id, and an email address's first half too."""
        return {form for id in map(plain_id, self.ids) for form in (id, id.split("@")[0])}


@dataclass
class Roster:
    students: list[Enrolled]
    platform: str = ""  # "Canvas" or "Moodle", if it is their export
    points_possible: dict[str, str] = field(default_factory=dict)  # Canvas's row, by heading


def read_roster(path: Path) -> Roster:
    text = read_text(path)
    table = find_table(text, is_heading, path)
    roster = from_table(*table) if table else Roster(from_lines(text, path))
    if not roster.students:
        raise CourseworkError(f"{path} is empty. Put one student on each line.")
    for student in roster.students:
        if spoiled := next(filter(SPOILED_ID.fullmatch, student.ids), None):
            raise CourseworkError(
                f"In {path}, a spreadsheet has rounded the id of {student.name} to {spoiled}. "
                "Export the roster again, and use it without opening it."
            )
        if re.search(r"[\r\n]", student.name + student.id):
            raise CourseworkError(
                f"In {path}, the row of {student.name!r:.30} runs over several lines. "
                "Is a quotation mark not closed?"
            )
    identities = Counter(s.platform_id or plain_id(s.id or s.name) for s in roster.students)
    identity, count = identities.most_common(1)[0]
    if count > 1:
        raise CourseworkError(
            f"{path} has {identity!r} {count} times. Give each student one row, and their own id."
        )
    return roster


def simplified(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def is_heading(row: Row) -> bool:
    known = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES} & set(map(simplified, row))
    return bool(known) and not any("@" in cell or cell.isdecimal() for cell in row[:2])


def from_table(heading: Row, *rows: Row) -> Roster:
    columns = list(map(simplified, heading))
    roster = Roster([])
    if columns[0] in ("student", "lastname") and "id" in columns[1:3] and "section" in columns:
        roster.platform = "Canvas"
    elif {"identifier", "grade", "lastmodifiedgrade"} <= set(columns):
        roster.platform = "Moodle"

    for row in rows:
        cells, own = dict(zip(heading, row, strict=True)), dict(zip(columns, row, strict=True))

        def filled(headings: tuple[str, ...], own: dict[str, str] = own) -> list[str]:
            return [own[heading] for heading in headings if own.get(heading)]

        platform_id = ""
        if roster.platform == "Canvas":
            platform_id = own.pop("id")
            if row[0] == "Points Possible":
                roster.points_possible = cells
            if not platform_id or row[0] == "Student, Test":
                continue
        elif roster.platform == "Moodle":
            platform_id = re.sub(r"\D", "", own["identifier"])
        first, last, whole = filled(FIRST_NAMES)[:1], filled(LAST_NAMES)[:1], filled(NAMES)[:1]
        name = " ".join(first + last if first and last else first + whole + last)
        # Excel keeps a leading zero in a cell written '0123 or ="0123".
        ids = [re.sub(r"""^'|^="(.*)"$""", r"\1", id) for id in filled(IDS)]
        if name or ids:
            roster.students.append(Enrolled(name or ids[0], ids, platform_id, cells))
    return roster


def from_lines(text: str, path: Path) -> list[Enrolled]:
    """A student on each line, with no heading. "Lovelace, Ada" is one name."""
    rows = split_rows(re.sub(r"[;\t]", ",", text), ",", path)
    students = []
    for row in rows:
        ids = list(filter(LOOKS_LIKE_ID.fullmatch, row))
        words = [cell for cell in row if cell and cell not in ids]
        students.append(Enrolled(", ".join(words) or ids[0], ids))
    is_table = path.suffix.lower() in (".csv", ".tsv") or re.search(r"[;\t]", text)
    if len(students) > 1 and not students[0].ids and all(s.ids for s in students[1:]):
        raise CourseworkError(f"{students[0].name!r} in {path} looks like a heading. {NO_HEADING}")
    if is_table and any(len(list(filter(None, row))) > 1 for row in rows):
        raise CourseworkError(f"{path} looks like a table. {NO_HEADING}")
    return students
