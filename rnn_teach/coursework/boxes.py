"""Showing a short message under a cell."""

import html
import re
from collections.abc import Sequence

GREEN, RED, GREY, BLUE = "#2e9e5b", "#d9534f", "#909090", "#3b82c4"
CODE_LINE = "font-family: monospace; white-space: pre"


def show(heading: str, lines: Sequence[str], colour: str) -> None:
    """A box with a coloured edge in a notebook, and plain text anywhere else."""
    from IPython import display, get_ipython

    body = "".join(f"\n{line}" for line in lines if line)
    if get_ipython() is None:
        print(heading + body)
        return
    marked_up = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(body))
    marked_up = re.sub(r"(?m)^    .+$", rf'<span style="{CODE_LINE}">\g<0></span>', marked_up)
    style = f"border-left: 4px solid {colour}; padding: 4px 12px; white-space: pre-wrap"
    box = f'<div style="{style}"><b>{html.escape(heading)}</b>{marked_up}</div>'
    display.display({"text/plain": heading + body, "text/html": box}, raw=True)
