"""Named columns from a CSV or TSV file, as people and spreadsheets save them. It needs pandas."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rnn_teach.data.outliers import is_code_apart, ordinary_range

File = str | os.PathLike[str]

SEPARATORS = "\t,;|"
LINES_BEFORE_HEADER = 200
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")  # in a column of numbers
_QUOTED = re.compile(r'"(?! )((?:[^"]|"")*)(?<! )"')


def read_table(path: File, columns: Sequence[str], *, encoding: str = "utf-8-sig") -> Any:
    """The named columns as a pandas table of text, with no blank in it.

    The header is the first line that has all the names, in any case. It shows the separator: a
    tab, comma, semicolon or bar. Lines above it and empty lines are left out.
    """
    table = _read(path, columns, encoding)
    for name in table:
        _refuse(path, table[name], table[name] == "", "is blank. Fill it in, or delete the line.")
    return table.reset_index(drop=True)


def read_series(
    path: File,
    date: str,
    value: str,
    *,
    date_format: str = "ISO8601",
    decimal: str | None = None,
    missing: Any = None,
    encoding: str = "utf-8-sig",
) -> Any:
    """One column of numbers as a pandas series by date, oldest first, with NaN for each blank.

    The columns are found as in `read_table`. `date_format` is such as "%d/%m/%Y", `decimal` is "."
    or ",", and `missing` is the file's code for a missing value, or a list of none or more codes.
    """
    import pandas as pd

    table = _read(path, [date, value], encoding)
    # Times that name their zone are put in UTC. Those that do not are left as they are.
    dates = pd.to_datetime(table[date], format=date_format, errors="coerce", utc=True)
    advice = 'Correct it, or say how dates are written, such as date_format="%d/%m/%Y".'
    _refuse(path, table[date], dates.isna(), f"is not a date in the form {date_format}. {advice}")
    _refuse(path, table[date], dates.duplicated(), "came before. Give each date one line.")

    codes = [] if missing is None else np.ravel(np.array(missing, object)).tolist()
    is_blank = table[value].str.lower().isin([*BLANKS, *(str(code).lower() for code in codes)])
    numbers = _numbers(path, table[value][~is_blank], decimal).reindex(table.index)
    numbers = numbers.mask(numbers.isin(codes))
    if missing is None:
        is_code = is_code_apart(numbers.to_numpy(), ordinary_range(numbers.to_numpy()))
        advice = "If it is, pass it as missing=. If it is a measurement, pass missing=[]."
        _refuse(path, table[value], is_code, f"looks like a code for a missing value. {advice}")
    return numbers.set_axis(dates.dt.tz_localize(None)).sort_index()


def _numbers(path: File, texts: Any, decimal: str | None) -> Any:
    """A decimal comma is taken as one only where it cannot be marking thousands."""
    import pandas as pd

    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", but got {decimal!r}.')
    plain = texts.str.replace("−", "-")
    if decimal is None:
        has_comma = plain.str.contains(",")
        if not (has_comma & ~plain.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")).any():
            _refuse(path, texts, has_comma, 'has two readings. Pass decimal="." or decimal=",".')
        decimal = "," if has_comma.any() else "."
    thousands = "," if decimal == "." else "."
    is_grouped = plain.str.fullmatch(
        rf"[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?"
    )
    plain = plain.mask(is_grouped, plain.str.replace(thousands, ""))
    numbers = pd.to_numeric(plain.str.replace(",", "."), errors="coerce").astype(float)
    advice = "Correct it, or if it marks a missing value, pass it as missing=."
    is_wrong = ~np.isfinite(numbers) | plain.str.contains(thousands, regex=False)
    _refuse(
        path, texts, is_wrong, f"is not a number with {decimal!r} as its decimal mark. {advice}"
    )
    return numbers


def _refuse(path: File, column: Any, is_wrong: Any, problem: str) -> None:
    if is_wrong.any():
        line = column.index[is_wrong][0]
        raise ValueError(
            f"{path}, line {line}, column {column.name}: {column[line]!r:.60} {problem}"
        )


def _read(path: File, columns: Sequence[str], encoding: str) -> Any:
    """The columns as text, indexed by line number."""
    import pandas as pd

    if isinstance(columns, str):
        raise TypeError(f"columns is a list of names, such as [{columns!r}].")
    try:
        lines = Path(path).expanduser().read_text(encoding).split("\n")
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not text in {encoding}. Save it as CSV in UTF-8, or pass its encoding=."
        ) from error
    start, separator, header = _find_header(path, lines, columns)
    positions = [header.index(_plain(name)) for name in columns]
    rows = {}
    for line, fields in _records(path, lines, start + 1, separator):
        if not any(fields) or list(map(_plain, fields)) == header:
            continue
        if any(fields[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: there are {len(fields)} fields, but the header has "
                f"{len(header)}. Look for a value that has {separator!r} in it."
            )
        rows[line] = [fields[i] if i < len(fields) else "" for i in positions]
    if not rows:
        raise ValueError(f"{path} has nothing below its header.")
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(columns))


def _find_header(
    path: File, lines: list[str], columns: Sequence[str]
) -> tuple[int, str, list[str]]:
    wanted = {_plain(name) for name in columns}
    candidates = [
        (start, separator, [_plain(field.strip(' "')) for field in line.split(separator)])
        for start, line in enumerate(lines[:LINES_BEFORE_HEADER])
        for separator in sorted(SEPARATORS, key=line.count, reverse=True)
    ]
    start, separator, header = max(candidates, key=lambda found: len(wanted & set(found[2])))
    if absent := [name for name in columns if _plain(name) not in header]:
        raise ValueError(
            f"{path} has no header with the columns {absent}. Line {start + 1} is "
            f"{lines[start]!r:.120}.\nUse the file's own names, or add a header line."
        )
    # Read again, with quotes: another column's name may hold the separator.
    header = list(map(_plain, next(_records(path, lines, start, separator))[1]))
    while header and not header[-1]:
        header.pop()
    if unclear := [name for name in columns if header.count(_plain(name)) != 1]:
        raise ValueError(f"{path}, line {start + 1}: give {unclear} exactly one column each.")
    return start, separator, header


def _records(
    path: File, lines: list[str], start: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """Each record's line number and fields."""
    if separator == "\t":  # in a TSV file of sentences, a quotation mark may be a word
        for number, line in enumerate(lines[start:], start + 1):
            yield number, [_unquoted(field.strip()) for field in line.split("\t")]
        return
    ended = (line + "\n" for line in lines[start:])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for fields in reader:
            yield number, [field.strip() for field in fields]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {number}: check the quotation marks ({error}).") from error


def _unquoted(field: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(field)) else field


def _plain(name: str) -> str:
    """So that "CO2 ppm" is the column "co2_ppm"."""
    return re.sub(r"[\s_]+", "_", name.strip().casefold())
