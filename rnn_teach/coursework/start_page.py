"""The page that `rnn-teach lab` opens: the lessons, what is passed, and where to go on."""

import re
from pathlib import Path

from rnn_teach.coursework.course import Entry, contents, lesson_folder
from rnn_teach.coursework.manual import START_PAGE, relinked, write_page
from rnn_teach.coursework.progress import Progress, mark, read_progress

# In the course's own copy of the page, this part is a pointer to the table of contents.
PROGRESS_PART = re.compile(r"<!-- progress -->.*<!-- end -->", re.S)
RELOAD = (
    "Each check updates this page's file. If the page was open meanwhile, choose "
    "**File ▸ Reload Markdown File from Disk**."
)
OUTDATED = (
    "**Corrected lessons are waiting: {}.** To get them, stop JupyterLab and start it again with "
    "`--update` at the end of the command. Your answers and your own cells are kept."
)


def write_start_page(folder: Path) -> None:
    source = lesson_folder() / START_PAGE
    page = relinked(source, folder)
    write_page(folder / START_PAGE, PROGRESS_PART.sub(lambda _: progress_part(folder), page))


def progress_part(folder: Path) -> str:
    present = [entry for entry in contents() if (folder / entry.file_name).exists()]
    lessons = {entry: read_progress(folder, entry.key) for entry in present}
    outdated = ", ".join(entry.key for entry, progress in lessons.items() if progress.is_outdated)
    table = [
        "| lesson | you build | builds on | minutes | exercises |",
        "| :-- | :-- | :-- | --: | :-- |",
        *(row(entry, progress) for entry, progress in lessons.items()),
    ]
    parts = [
        where_to_go_on(lessons),
        outdated and OUTDATED.format(outdated),
        "\n".join(table),
        f"✓ passed at its last check, ✗ failed, ○ still to do. {RELOAD}",
    ]
    return "\n\n".join(filter(None, parts))


def link(entry: Entry) -> str:
    return f"[{entry.title}]({entry.file_name})"


def row(entry: Entry, progress: Progress) -> str:
    marks = "".join(map(mark, progress.states.values()))
    return f"| {link(entry)} | {entry.builds} | {entry.builds_on} | {entry.minutes} | {marks} |"


def where_to_go_on(lessons: dict[Entry, Progress]) -> str:
    """The first open exercise from the furthest lesson begun, since a learner may skip some."""
    order = list(lessons.items())
    begun = [n for n, (_, p) in enumerate(order) if {"passed", "failed"} & {*p.states.values()}]
    furthest = max(begun, default=0)
    passed = sum(progress.passed for progress in lessons.values())
    total = sum(len(progress.states) for progress in lessons.values())
    for entry, progress in order[furthest:] + order[:furthest]:
        for number, (name, state) in enumerate(progress.states.items(), start=1):
            if not begun:
                return f"**Begin with {link(entry)}.**"
            if state != "passed":
                return (
                    f"**Go on with {link(entry)}**, exercise {number} (`{name}`). "
                    f"You have passed {passed} of {total} exercises."
                )
    return f"**You have passed all {total} exercises.**"
