"""Copying the manual into a learner's folder, where JupyterLab can show it offline."""

import os
import re
from pathlib import Path

from rnn_teach.coursework.course import lesson_folder
from rnn_teach.storage.atomic import write_whole

START_PAGE, MANUAL = "START_HERE.md", "course-manual"
OURS = "<!-- rnn-teach writes this page again. To keep your changes to it, delete this line. -->\n"
CODE_OR_LINK = re.compile(r"```.*?```|(!?\[([^\]]*)\])\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)", re.S)


def places_in(folder: Path) -> dict[Path, Path]:
    """Where each of the course's files belongs in a learner's folder."""
    lessons = lesson_folder().resolve()
    docs = lessons.parent / "docs"
    files = [*docs.glob("*.md"), *docs.glob("pictures/*")]
    return (
        {path: folder / MANUAL / path.relative_to(docs) for path in files}
        | {path: folder / MANUAL / path.name for path in lessons.glob("*.md")}
        | {path: folder / path.name for path in [*lessons.glob("*.ipynb"), lessons / START_PAGE]}
    )


def copy_manual(folder: Path) -> None:
    for source, target in places_in(folder).items():
        if target.parent == folder:
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".md":
            write_page(target, relinked(source, folder))
        elif not target.exists() or target.read_bytes() != source.read_bytes():
            write_whole(target, source.read_bytes())


def relinked(page: Path, folder: Path) -> str:
    """A page's text with links that work from its new place. A link to source code becomes text."""
    page, places = page.resolve(), places_in(folder)

    def relink(match: re.Match[str]) -> str:
        label, text, address, section = match.groups()
        if label is None:
            return match[0]
        source = (page.parent / address).resolve() if address else page
        if source not in places:
            return text
        path = Path(os.path.relpath(places[source], places[page].parent)).as_posix()
        return f"{label}({path if address else ''}{anchor(source, section) if section else ''})"

    return CODE_OR_LINK.sub(relink, page.read_text(encoding="utf-8"))


def anchor(page: Path, section: str) -> str:
    """GitHub writes a heading's anchor in lower case, and JupyterLab keeps it as it is."""
    for heading in re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M):
        kept = heading.replace("`", "").replace(" ", "-")
        if re.sub(r"[^\w-]", "", kept.lower()) == section:
            return f"#{kept}"
    return f"#{section}"


def write_page(path: Path, text: str) -> None:
    """A file that we did not write is left alone."""
    old = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else OURS
    if old.startswith(OURS) and old != OURS + text:
        write_whole(path, (OURS + text).encode())
