"""Where the course's own files are, and its table of contents."""

import re
from pathlib import Path
from typing import NamedTuple

import rnn_teach

ROW = re.compile(r"^\| \[((\d\d) .+?)\]\((.+?)\) \| (.+?) \|(.*?)\| (\d+) \|$", re.M)


class Entry(NamedTuple):
    title: str
    key: str
    file_name: str
    builds: str
    builds_on: str
    minutes: str


def lesson_folder() -> Path:
    """The lessons are inside the installed package, and beside the package in a clone."""
    package = Path(rnn_teach.__file__).parent
    return package / "lessons" if (package / "lessons").is_dir() else package.parent / "lessons"


def contents() -> list[Entry]:
    """The lessons in order, from the table that the course's README shows."""
    table = (lesson_folder() / "README.md").read_text(encoding="utf-8")
    return [Entry(*map(str.strip, row)) for row in ROW.findall(table)]
