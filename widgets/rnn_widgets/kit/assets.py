"""The kit's scripts, style sheet and page templates."""

from pathlib import Path


def static(*names: str) -> str:
    folder = Path(__file__).parent / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


# A widget's module cannot import its neighbours, so the files are joined into one.
SCRIPT = static("arrays.js", "marks.js", "pointer.js", "cursors.js", "notebook.js", "painter.js")
STYLE = static("style.css")
