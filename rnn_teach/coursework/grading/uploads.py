"""Listing the files that were handed in, in folders, in zips and in zips inside those."""

import contextlib
import os
import re
import shutil
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.platform_names import platform_match
from rnn_teach.coursework.notebooks.conventions import OPENS_LESSON
from rnn_teach.coursework.notebooks.files import EARLIER_VERSIONS

# Limits once unzipped: for a zip named in the command, and for a zip in it with all that it holds.
LARGEST_EXPORT, LARGEST_UPLOAD = 20 * 10**9, 500 * 10**6  # bytes
MOST_FILES, DEEPEST_ZIP, LARGEST_SCRIPT = 50_000, 4, 10**6
# The by-products of editors, archivers, environments and `init --update`.
LITTER = re.compile(
    rf"\..*|__MACOSX|__pycache__|venv|site-packages|Thumbs\.db|desktop\.ini|{EARLIER_VERSIONS}"
)


@dataclass(frozen=True)
class Upload:
    label: PurePosixPath  # the path as it is shown, in which a zip counts as a folder
    path: Path  # where its content is
    is_notebook: bool = False
    problem: str = ""  # why a zip could not be opened


@dataclass
class Allowance:
    bytes: int
    files: int = MOST_FILES


def as_unicode(name: str) -> str:
    """A file name or argument as the same text in every locale, and however a Mac spelled it."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def as_path(name: str) -> Path:
    """The reverse of `as_unicode`."""
    return Path(os.fsdecode(name.encode()))


def files_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not is_litter(path.relative_to(folder).parts)
    )


def is_inside(path: Path, folder: Path) -> bool:
    return folder.resolve() in path.resolve().parents


def is_litter(parts: tuple[str, ...]) -> bool:
    return any(LITTER.fullmatch(part) for part in parts)


def is_notebook_name(name: str) -> bool:
    # A browser may add .txt or .json to a notebook that it downloads.
    return ".ipynb" in name.lower()[-11:] and not is_zip_name(name)


def is_zip_name(name: str) -> bool:
    return name.lower().endswith(".zip")


def find_uploads(
    paths: list[Path], scratch: Path, leave_out: Callable[[Path], bool] = lambda path: False
) -> list[Upload]:
    """Zips are unpacked into `scratch`, under names of our own, so no entry can land elsewhere."""
    for path in paths:
        if not path.exists():
            raise CourseworkError(f"There is no file or folder {path}.")
    given = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    top = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given]))
    unpacker, found = Unpacker(scratch), []
    for file in dict.fromkeys(f for p in given for f in (files_in(p) if p.is_dir() else [p])):
        if leave_out(file):
            continue
        label = PurePosixPath(as_unicode(file.relative_to(top).as_posix()))
        if is_zip_name(file.name) and (file in given or not file.is_symlink()):
            found += unpacker.unpack(label, file, is_export=file in given or len(label.parts) == 1)
        else:
            found.append(upload(label, file, is_named=file in given))
    if not any(entry.is_notebook for entry in found):
        problems = "".join(f" {entry.problem}" for entry in found if entry.problem)
        where = ", ".join(map(str, paths))
        raise CourseworkError(f"There are no notebooks (.ipynb) in {where}.{problems}")
    return found


def upload(label: PurePosixPath, path: Path, *, is_named: bool = False) -> Upload:
    is_notebook = is_named or is_notebook_name(label.name)
    if not is_notebook and label.suffix == ".py" and path.stat().st_size < LARGEST_SCRIPT:
        # Colab and VS Code can save a notebook as a script.
        code = path.read_text(encoding="utf-8", errors="replace")
        is_notebook = bool(OPENS_LESSON.search(code)) or "= own_cell(" in code
    return Upload(label, path, is_notebook)


class Unpacker:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._count = scratch, 0

    def unpack(self, label: PurePosixPath, path: Path, *, is_export: bool) -> list[Upload]:
        is_export = is_export and not platform_match(label.name)
        allowance = Allowance(LARGEST_EXPORT if is_export else LARGEST_UPLOAD)
        return self._unpack(label, path, allowance, depth=0 if is_export else 1)

    def _unpack(
        self, label: PurePosixPath, path: Path, allowance: Allowance, depth: int
    ) -> list[Upload]:
        try:
            found = list(self._entries(label, path, allowance, depth))
            problem = "" if found else "is empty"
        except CourseworkError as error:
            problem = str(error)
        except NotImplementedError:
            problem = "is compressed in a way that Python cannot read"
        except OSError:
            raise  # a full disk is not the student's fault
        except Exception:  # each compression library has errors of its own
            problem = "is not a zip file, or is damaged"
        return [Upload(label, path, problem=f"{label.name} {problem}.")] if problem else found

    def _entries(
        self, label: PurePosixPath, path: Path, allowance: Allowance, depth: int
    ) -> Iterator[Upload]:
        if depth > DEEPEST_ZIP:
            raise CourseworkError(f"is inside more than {DEEPEST_ZIP} other zips")
        with zipfile.ZipFile(path) as archive:
            named = [(parts_of(entry), entry) for entry in archive.infolist() if not entry.is_dir()]
            entries = [(parts, entry) for parts, entry in named if parts and not is_litter(parts)]
            allowance.bytes -= sum(entry.file_size for _, entry in entries)
            allowance.files -= len(entries)
            if allowance.bytes < 0 or allowance.files < 0:
                raise CourseworkError("is too large once it is unzipped")
            for parts, entry in entries:
                if entry.flag_bits & 1:
                    raise CourseworkError("is locked with a password")
                self._count += 1
                content = self._scratch / str(self._count)
                with archive.open(entry) as source, content.open("wb") as target:
                    shutil.copyfileobj(source, target)
                if is_zip_name(parts[-1]):
                    shared = allowance if depth else Allowance(LARGEST_UPLOAD)
                    yield from self._unpack(label.joinpath(*parts), content, shared, depth + 1)
                else:
                    yield upload(label.joinpath(*parts), content)


def parts_of(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    name = entry.filename
    # Many archivers write UTF-8 and do not say so. Python then reads it as code page 437.
    with contextlib.suppress(UnicodeError):
        name = name if entry.flag_bits & 0x800 else name.encode("cp437").decode()
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return tuple(part for part in parts if part.strip("."))
