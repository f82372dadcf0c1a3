"""The widget itself: controls above a painted scene."""

import base64
import html
import json
import linecache
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

import anywidget
import ipywidgets
import traitlets

from rnn_teach.backend.threads import Threads
from rnn_widgets.kit.figure import SceneFigure, to_figure
from rnn_widgets.kit.lifetime import when_cell_runs_again
from rnn_widgets.kit.packing import pack
from rnn_widgets.kit.scene import Scene


def _static(*names: str) -> str:
    folder = Path(__file__).parent / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


# A widget's module cannot import its neighbours, so the files are joined into one.
SCRIPT = _static("arrays.js", "marks.js", "pointer.js", "cursors.js", "painter.js")
STYLE = _static("style.css")


class Painter(anywidget.AnyWidget):
    _esm = SCRIPT
    _css = STYLE
    scene: Any = traitlets.Dict().tag(sync=True)
    drawings = traitlets.Int().tag(sync=True)
    moved: Any = traitlets.Dict().tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)


class Explorer(ipywidgets.VBox):
    """Shows the scene that `draw` returns, and calls it again whenever a control changes.

    `draw` is given the cursors' positions (none yet, the first time). `controls` are rows of
    ipywidgets. If the first drawing fails, that is raised; any later error is shown in the widget,
    above the last good picture.

    A fast drag builds no backlog, because drawing happens inside the control's message: the browser
    sends a control's next value only once the kernel has dealt with the last.
    """

    def __init__(
        self,
        title: str,
        draw: Callable[[Mapping[str, int]], Scene],
        controls: Sequence[Sequence[ipywidgets.Widget]] = (),
        on_close: Callable[[], object] | None = None,
    ) -> None:
        self.comm = None  # so that a widget whose first drawing fails can be collected quietly
        rows = [ipywidgets.HBox(list(row)).add_class("rnn-row") for row in controls]
        for control in _within(rows):
            if isinstance(control, ipywidgets.SelectionSlider):
                control.add_class("rnn-choice")
        try:
            with Threads():
                scene = draw({})
            painter = Painter(scene=pack(scene), drawings=1)
        except Exception:
            _close_all(rows)
            raise
        super().__init__([*rows, painter])
        self.add_class("rnn-widget")
        self.title, self.painter = title, painter
        self._live: tuple[Callable[..., Scene], Scene] | None = draw, scene
        self._on_close = on_close
        self._lock, self._busy = threading.RLock(), False
        self.controls = {w.description: w for w in _within(rows) if getattr(w, "description", "")}
        for control in _within(rows):
            if isinstance(control, ipywidgets.ValueWidget) and not isinstance(control, _READOUTS):
                control.observe(self.refresh, "value")
        painter.observe(self._cursor_moved, "moved")
        painter.on_msg(self._clicked)
        when_cell_runs_again(self.close)

    @property
    def scene(self) -> Scene:
        if self._live is None:
            raise ValueError(f"This {self.title} was closed when its cell ran again. Make another.")
        return self._live[1]

    @property
    def numbers(self) -> Any:
        """The numbers behind the picture."""
        return self.scene.numbers

    @property
    def positions(self) -> dict[str, int]:
        return self.scene.positions(self.painter.moved)

    @property
    def error(self) -> str:
        return self.painter.error

    def move(self, **positions: int) -> None:
        """Move cursors by name: `widget.move(time=12, unit=3)`."""
        if unknown := positions.keys() - self.positions.keys():
            raise ValueError(f"No cursor is called {min(unknown)!r}. Try {list(self.positions)}.")
        self.painter.moved = {**self.painter.moved, **{k: int(v) for k, v in positions.items()}}

    def refresh(self, *_: object) -> None:
        """Draw again. Any thread may call this."""
        self.act(lambda: None)

    def act(self, change: Callable[[], object]) -> None:
        """Make a change, which may set several controls, then draw once. Errors are shown."""
        with self._lock:
            if self._busy or self._live is None:
                change()
                return
            self._busy, draw = True, self._live[0]
            try:
                change()
                with Threads():
                    scene = draw(self.positions)
                with self.painter.hold_sync():
                    self.painter.scene, self.painter.error = pack(scene), ""
                    self.painter.drawings += 1
                self._live = draw, scene
            except Exception as error:
                self.show_error(error)
            finally:
                self._busy = False

    def show_error(self, error: BaseException) -> None:
        """Show an error, and the last line of the notebook's own code that it passed through."""
        where = ""
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") == "__main__":
                line = linecache.getline(frame.f_code.co_filename, number).strip()
                where = f"\nIn your {frame.f_code.co_qualname}: {line}"
        self.painter.error = f"{type(error).__name__}: {error}{where}"

    def figure(self) -> SceneFigure:
        """The picture as it stands, as a matplotlib figure: `widget.figure().savefig("a.pdf")`."""
        return to_figure(self.scene, self.positions)

    def save_html(self, path: str | Path) -> None:
        """Write a page that needs no kernel or network. Cursors and hovering still work."""
        packed = pack(self.scene)
        packed["arrays"] = base64.b64encode(packed["arrays"]).decode()
        settings = [
            f"{name}: {getattr(control, 'label', control.value)}"
            for name, control in self.controls.items()
            if hasattr(control, "value") and not getattr(control, "disabled", False)
        ]
        page = Template(_static("page.html")).substitute(
            title=html.escape(self.title),
            settings=html.escape(" · ".join(settings)),
            style=STYLE,
            script=SCRIPT,
            # With no "<" in it, no text of the user's can end the script element.
            state=json.dumps({"scene": packed, "moved": self.positions}).replace("<", "\\u003c"),
        )
        Path(path).write_text(page, encoding="utf-8")

    def close(self) -> None:
        """Stop, and let go of the model and the arrays."""
        if getattr(self, "_live", None):
            if self._on_close:
                self._on_close()
            with self._lock:
                self._live = self._on_close = None
                _close_all(self.children)
                self.painter.scene = {}
            self.layout.close()
        super().close()

    def _cursor_moved(self, change: Any) -> None:
        before, now = self.scene.positions(change.old), self.positions
        if any(c.redraws and before[c.name] != now[c.name] for c in self.scene.cursors):
            self.refresh()

    def _clicked(self, _: object, click: dict[str, Any], buffers: object) -> None:
        handlers = [panel.on_click for panel in self.scene.panels if panel.on_click]
        self.act(lambda: handlers[click["panel"]](click["x"], click["y"]))

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        png = base64.b64encode(self.figure()._repr_png_()).decode()
        return {**super()._repr_mimebundle_(**options), "image/png": png}


_READOUTS = ipywidgets.Label | ipywidgets.HTML | ipywidgets.FloatProgress | ipywidgets.IntProgress


def _within(widgets: Sequence[ipywidgets.Widget]) -> Iterator[ipywidgets.Widget]:
    for widget in widgets:
        yield widget
        yield from _within(getattr(widget, "children", ()))


def _close_all(widgets: Sequence[ipywidgets.Widget]) -> None:
    for widget in _within(widgets):
        widget.unobserve_all()
        if isinstance(widget, ipywidgets.Button):
            widget._click_handlers.callbacks.clear()
        for part in (widget, widget.layout, getattr(widget, "style", None)):
            if part is not None:
                part.close()
