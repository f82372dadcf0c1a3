"""Whose code a file holds: the library's, an installed package's, or the user's own."""

from __future__ import annotations

import functools
import inspect
import sysconfig
from pathlib import Path
from typing import Any, Literal

Author = Literal["library", "package", "user"]

_LIBRARY = Path(__file__).parent
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


@functools.lru_cache(maxsize=4096)
def author_of_file(filename: str) -> Author:
    path = Path(filename)
    if path.is_relative_to(_LIBRARY) or "rnn_widgets" in path.parts:
        return "library"
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    if is_installed or path.is_relative_to(_STANDARD_LIBRARY) or filename.startswith("<frozen"):
        return "package"
    return "user"


def author_of(definition: Any) -> Author:
    """Who wrote a function, a class or a module."""
    if inspect.isfunction(definition):
        return author_of_file(definition.__code__.co_filename)
    module = inspect.getmodule(definition)
    if filename := getattr(module, "__file__", None):
        return author_of_file(filename)
    # A notebook has no file, and neither has a module that is compiled into Python.
    return "package" if getattr(module, "__spec__", None) else "user"
