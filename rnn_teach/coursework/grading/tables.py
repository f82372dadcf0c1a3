"""Reading and writing the CSV files that pass through spreadsheets."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from rnn_teach.coursework.errors import CourseworkError

LARGEST_TABLE = 50_000_000  # bytes
Row = list[str]
JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_TABLE:
        raise CourseworkError(f"{path} is over {LARGEST_TABLE // 10**6} MB. Is it the right file?")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise CourseworkError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def split_rows(text: str, delimiter: str, path: Path) -> list[Row]:
    """The rows that have a letter or digit, with no space around any cell."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[cell.strip().strip("\u200b\ufeff") for cell in row] for row in reader]
    except csv.Error as error:
        raise CourseworkError(f"Line {reader.line_num} of {path} is not CSV: {error}.") from None
    return [row for row in rows if any(c.isalnum() for c in "".join(row))]


def find_table(text: str, is_heading: Callable[[Row], bool], path: Path) -> list[Row] | None:
    """The heading and the rows below it, all as wide as the heading. Titles above it are left."""
    tables = []
    for delimiter in ",;\t|":
        rows = split_rows(text, delimiter, path)
        if (
            start := next((n for n, row in enumerate(rows[:20]) if is_heading(row)), None)
        ) is not None:
            tables.append(rows[start:])
    if not tables:
        return None
    heading, *rows = max(tables, key=lambda table: len(table[0]))
    for row in rows:
        if len(heading) > 1 and any(row[len(heading) :]):
            raise CourseworkError(
                f"In {path}, the row of {row[0]!r} has more cells than the heading. "
                "Put quotation marks around a cell that has a comma in it."
            )
    rows = rows if len(heading) > 1 else [[", ".join(filter(None, row))] for row in rows]
    return [
        heading,
        *((row + [""] * len(heading))[: len(heading)] for row in rows if row != heading),
    ]


def as_csv(rows: Iterable[Iterable[str]], encoding: str = "utf-8-sig") -> bytes:
    """With the byte order mark, Excel reads every script rightly."""
    table = io.StringIO()
    csv.writer(table).writerows(rows)
    return table.getvalue().encode(encoding)


def printable(text: str) -> str:
    """Error messages and file names come from students, and must not command the terminal."""
    return "".join(c if c.isprintable() or c in JOINERS else " " for c in text)


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. Some split cells at `;` too."""
    cell = printable(cell).replace(";", ",").strip()
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def as_number(points: float) -> str:
    return f"{round(points, 2):g}"
