"""What each exercise's last check said, kept in the learner's folder between sessions."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rnn_teach.storage.atomic import write_whole

RECORDS = ".rnn-teach-progress"  # a file for each lesson, so that two open lessons cannot clash
NOT_CHECKED = "not checked"


def mark(state: str) -> str:
    return {"passed": "✓", "failed": "✗"}.get(state, "○")


@dataclass
class Progress:
    states: dict[str, str] = field(default_factory=dict)  # by exercise, in the lesson's order
    is_outdated: bool = False  # whether a corrected lesson is waiting

    @property
    def passed(self) -> int:
        return list(self.states.values()).count("passed")


def record_path(folder: Path, key: str) -> Path:
    return folder / RECORDS / f"{key}.json"


def read_progress(folder: Path, key: str) -> Progress:
    """A damaged record counts as none: the answers themselves are in the notebook."""
    try:
        saved = json.loads(record_path(folder, key).read_bytes())
        return Progress(dict(saved["states"]), bool(saved["is_outdated"]))
    except (OSError, ValueError, TypeError, KeyError):
        return Progress()


def write_progress(folder: Path, key: str, progress: Progress) -> None:
    (folder / RECORDS).mkdir(exist_ok=True)
    write_whole(record_path(folder, key), json.dumps(asdict(progress), indent=1).encode())
