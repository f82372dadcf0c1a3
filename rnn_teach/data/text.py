"""Some real text that every Python installation has."""

from __future__ import annotations

import sysconfig
from pathlib import Path

from rnn_teach.tensor.checks import check_sizes


def python_source(characters: int = 2_000_000) -> str:
    """Modules of Python's standard library, end to end. The text varies a little by release.

    It is the Python Software Foundation's, read from your own installation.
    """
    check_sizes(characters=characters)
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    return text.encode("ascii", "ignore").decode()[:characters]
