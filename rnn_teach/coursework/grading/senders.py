"""Reading from a file's path who handed it in."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from rnn_teach.coursework.grading.platform_names import platform_match
from rnn_teach.coursework.grading.uploads import Upload

PLATFORMS_OWN_FILES = {"index.html", "submission_metadata.yml"}
EXTENSION = re.compile(
    r"\.ipynb.*|\.(py|zip|pdf|html?|docx?|txt|md|rar|7z|png|jpe?g|tar\.gz)$", re.I
)


@dataclass(frozen=True)
class Sender:
    name: str  # empty for a learner's own copy of a lesson
    id: str = ""  # the platform's
    platform: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name


@dataclass(frozen=True)
class Submission:
    """One file, and what its path says."""

    upload: Upload
    sender: Sender
    own_path: PurePosixPath  # as it was on the student's machine, as far as that is known
    names: tuple[str, ...] = ()  # what a roster may know the sender by, the likeliest first
    is_late: bool = False
    canvas_name: str = ""  # the file in Canvas's export, after which feedback has to be named

    @property
    def label(self) -> str:
        return str(self.upload.label)


def read_senders(uploads: list[Upload], handouts: Collection[str]) -> list[Submission]:
    """`handouts` has the names, without extension, that students' files started out with."""
    notebooks = [upload.label for upload in uploads if upload.is_notebook]
    root = class_folder([upload.label for upload in uploads], notebooks)
    exports = export_folders(uploads, root)
    depth = len(root.parts) + is_in_sections(notebooks, root)

    def submission(upload: Upload) -> Submission:
        parts = upload.label.parts
        for at, part in enumerate(parts):
            found = platform_match(part)
            # Canvas's pattern is loose enough to fit a student's own "draft_2027_0104_b.ipynb".
            if found and (found[0] != "Canvas" or parts[:at] in exports):
                platform, match = found
                return Submission(
                    upload,
                    Sender(match["name"], match["id"], platform),
                    PurePosixPath(part[match.end() :].lstrip("."), *parts[at + 1 :]),
                    names=(match["name"],),
                    is_late=bool(match.groupdict().get("late")),
                    canvas_name=part if match.groupdict().get("attachment") else "",
                )
        names = [own_name(part, handouts) for part in parts]
        at = min(depth, len(parts) - 1) if upload.label.is_relative_to(root) else 0
        name = "/".join(filter(None, names[min(len(root.parts), at) : at + 1]))
        likeliest_first = (names[at], *names[at + 1 :], *names[:at])
        return Submission(upload, Sender(name), upload.label, tuple(filter(None, likeliest_first)))

    found = list(map(submission, uploads))
    # Beside a learner's own lessons, a data file or a helper is not a student.
    is_own_folder = any(s.upload.is_notebook and not s.sender.name for s in found)

    def is_loose(entry: Submission) -> bool:
        is_plain_file = not entry.upload.is_notebook and not entry.sender.platform
        return is_plain_file and entry.upload.label.parent in (root, *root.parents)

    return [
        Submission(entry.upload, Sender(""), entry.own_path)
        if is_loose(entry) and is_own_folder and not any(h in entry.label for h in handouts)
        else entry
        for entry in found
        if not (is_loose(entry) and entry.upload.label.name in PLATFORMS_OWN_FILES)
    ]


def class_folder(files: list[PurePosixPath], notebooks: list[PurePosixPath]) -> PurePosixPath:
    """The folder whose entries are students: below any that only wrap the whole class."""
    root = PurePosixPath()
    while not any(notebook.parent == root for notebook in notebooks):
        inside = [file.relative_to(root) for file in files if file.is_relative_to(root)]
        folders = {file.parts[0] for file in inside if len(file.parts) > 1}
        if len(folders) != 1:
            break
        folder = root / folders.pop()
        entries = {n.relative_to(folder).parts[0] for n in notebooks}
        if len(entries) == 1 and any(len(file.parts) == 1 for file in inside):
            break  # one student's folder, beside other students' files
        root = folder
    return root


def export_folders(uploads: list[Upload], root: PurePosixPath) -> set[tuple[str, ...]]:
    """The class's folder and those above it, and any other with files of several platform ids."""
    ids = defaultdict(set)
    for parts in (upload.label.parts for upload in uploads):
        for at, part in enumerate(parts):
            if found := platform_match(part):
                ids[parts[:at]].add(found[1]["id"])
    return {folder.parts for folder in (root, *root.parents)} | {f for f in ids if len(ids[f]) > 1}


def is_in_sections(notebooks: list[PurePosixPath], root: PurePosixPath) -> bool:
    """Whether each folder of the class has the same notebook in several folders of its own."""
    holders = defaultdict(set)
    paths = [notebook.relative_to(root).parts for notebook in notebooks]
    for parts in paths:
        if len(parts) > 2:
            holders[parts[0], parts[-1]].add(parts[1])
    return {top for (top, _), found in holders.items() if len(found) > 1} == {p[0] for p in paths}


def own_name(part: str, handouts: Collection[str]) -> str:
    """What a file's or folder's name has besides the handout's name and an extension."""
    name = EXTENSION.sub("", part)
    for handout in sorted(handouts, key=len, reverse=True):
        whole = rf"(?<![^\W_])(Copy.of.)?{re.escape(handout)}(-Copy\d+| \(\d+\))?(?![^\W_])"
        name = re.sub(rf"^{whole}[ _-]*|[ _-]*{whole}", "", name)
    return name.strip()
