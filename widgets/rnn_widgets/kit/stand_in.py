"""What a notebook shows in a widget's place when it is opened again: a note and the last picture.

JupyterLab keeps no widget in a notebook, and where one was, it shows an error in place of any
fallback. So there the note and the picture are outputs of their own. A style sheet hides them while
the widget is on the page, and hides the error when it is not.
"""

import html
from collections.abc import Callable
from string import Template
from typing import Any

from IPython.display import DisplayHandle, display

from rnn_widgets.kit.assets import static
from rnn_widgets.kit.lifetime import running_cell


def is_needed() -> bool:
    """JupyterLab names a cell by its id in the file. VS Code, which needs none, gives a URL."""
    return bool(running_cell()) and ":" not in running_cell()


class StandIn:
    """It is displayed straight after the widget. `picture` makes a bundle of MIME types."""

    def __init__(self, title: str, picture: Callable[[], dict[str, Any]]) -> None:
        self.title, self.picture = title, picture
        self.handle: DisplayHandle | None = None

    def display(self) -> None:
        note = Template(static("stand_in.html")).substitute(title=html.escape(self.title))
        display({"text/html": note}, raw=True)
        self.handle = self.handle or DisplayHandle()
        self.handle.display(self.picture(), raw=True)

    def update(self) -> None:
        if self.handle:
            self.handle.update(self.picture(), raw=True)
