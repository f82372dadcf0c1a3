"""The folder of results. It remembers what has been graded, and never loses a file."""

import importlib.metadata
import json
from pathlib import Path
from typing import Any

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.uploads import as_path
from rnn_teach.coursework.lesson import fresh_seed
from rnn_teach.coursework.notebooks.files import EARLIER_VERSIONS, unused_path
from rnn_teach.storage.atomic import write_whole

PROGRESS, RUN = ".progress", "run.json"
OURS = ("gradebook.csv", "feedback", "canvas*.*", "moodle*.*", "written.csv")


class Progress:
    """Each notebook's marks, saved as they come. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None = None, paths: list[Path] | None = None) -> None:
        self._folder = folder / PROGRESS if folder else None
        self.seed = fresh_seed()  # one for the whole class, so all face the same inputs
        self._release = importlib.metadata.version("rnn-teach") if folder else ""
        if folder is None:
            return
        if (folder / PROGRESS / RUN).exists():
            self.seed = read_run(folder)["seed"]
        elif folder.is_dir() and any(path.name != PROGRESS for path in folder.iterdir()):
            raise CourseworkError(f"{folder} is not empty. Name a new folder for the results.")
        (folder / PROGRESS).mkdir(parents=True, exist_ok=True)
        run = {"seed": self.seed, "paths": identity(paths or [])}
        write_whole(folder / PROGRESS / RUN, json.dumps(run).encode())

    def recall(self, digest: str) -> dict[str, Any] | None:
        path = self._path(digest)
        return json.loads(path.read_bytes()) if path and path.exists() else None

    def keep(self, digest: str, result: dict[str, Any]) -> None:
        if path := self._path(digest):
            write_whole(path, json.dumps(result).encode())

    def _path(self, digest: str) -> Path | None:
        return self._folder / f"{self._release}-{digest}.json" if self._folder else None


def read_run(folder: Path) -> dict[str, Any]:
    return json.loads((folder / PROGRESS / RUN).read_bytes())


def identity(paths: list[Path]) -> list[str]:
    return sorted(str(path.resolve()) for path in paths)


def is_results(folder: Path) -> bool:
    return (folder / PROGRESS / RUN).is_file()


def default_folder(paths: list[Path]) -> Path:
    """The one in which these same submissions were graded before, or else a new one."""
    earlier = filter(is_results, sorted(Path().glob("grades*")))
    same = (folder for folder in earlier if read_run(folder)["paths"] == identity(paths))
    return next(same, unused_path(Path("grades")))


def write_results(folder: Path, files: dict[str, bytes]) -> None:
    """The instructor may have edited the last run's files, so they are kept."""
    if earlier := [path for pattern in OURS for path in folder.glob(pattern)]:
        kept = unused_path(folder / EARLIER_VERSIONS / "run")
        kept.mkdir(parents=True)
        for path in earlier:
            if path.name in files and path.is_file():  # written.csv must never be absent
                write_whole(kept / path.name, path.read_bytes())
            else:
                path.rename(kept / path.name)
    for name, content in files.items():
        (folder / as_path(name)).parent.mkdir(exist_ok=True)
        write_whole(folder / as_path(name), content)
