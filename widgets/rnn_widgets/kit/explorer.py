"""The widget itself: controls above a painted scene."""

import base64
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import display

from rnn_teach.backend.threads import Threads
from rnn_teach.storage.atomic import write_whole
from rnn_widgets.kit import stand_in
from rnn_widgets.kit.animation import MAX_FRAMES, gif
from rnn_widgets.kit.assets import SCRIPT, STYLE
from rnn_widgets.kit.controls import LayerMenu, close_all, within
from rnn_widgets.kit.errors import explained
from rnn_widgets.kit.figure import Panels, SceneFigure, Size, to_figure
from rnn_widgets.kit.lifetime import when_cell_runs_again
from rnn_widgets.kit.packing import pack
from rnn_widgets.kit.page import View, page
from rnn_widgets.kit.scene import Scene

_READOUTS = ipywidgets.Label | ipywidgets.HTML | ipywidgets.FloatProgress | ipywidgets.IntProgress


class Painter(anywidget.AnyWidget):
    _esm = SCRIPT
    _css = STYLE
    scene: Any = traitlets.Dict().tag(sync=True)
    drawings = traitlets.Int().tag(sync=True)
    moved: Any = traitlets.Dict().tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    turn = traitlets.Int().tag(sync=True)  # The browser sends each new number back: see `work`.


class Explorer(ipywidgets.VBox):
    """Shows the scene that `draw` returns, and calls it again whenever a control changes.

    `draw` is given the cursors' positions (none yet, the first time). `controls` are rows of
    ipywidgets. If the first drawing fails, that is raised; any later error is shown in the widget,
    above the last good picture. `unlisted` are controls whose values a saved page does not list,
    because the picture says it better.

    A fast drag builds no backlog, because drawing happens inside the control's message: the browser
    sends a control's next value only once the kernel has dealt with the last.
    """

    def __init__(
        self,
        title: str,
        draw: Callable[[Mapping[str, int]], Scene],
        controls: Sequence[Sequence[ipywidgets.Widget]] = (),
        on_close: Callable[[], object] | None = None,
        unlisted: Sequence[ipywidgets.Widget] = (),
    ) -> None:
        self.comm = None  # so that a widget whose first drawing fails can be collected quietly
        rows = [ipywidgets.HBox(list(row)).add_class("rnn-row") for row in controls]
        for control in within(rows):
            if isinstance(control, ipywidgets.SelectionSlider):
                control.add_class("rnn-choice")
        try:
            with Threads():
                scene = draw({})
            painter = Painter(scene=pack(scene), drawings=1)
        except BaseException:
            close_all(rows)
            raise
        super().__init__([*rows, painter])
        self.add_class("rnn-widget")
        self.title, self.painter = title, painter
        self._live: tuple[Callable[..., Scene], Scene] | None = draw, scene
        self._on_close, self._unlisted = on_close, unlisted
        self._job: Callable[[], bool] | None = None
        self._stand_in = stand_in.StandIn(title, self._picture)
        # JupyterLab has the kernel deal with a widget's messages beside a running cell.
        self._lock, self._busy = threading.RLock(), False
        self.controls = {w.description: w for w in within(rows) if getattr(w, "description", "")}
        self._inputs = [
            control
            for control in within(rows)
            if isinstance(control, ipywidgets.ValueWidget) and not isinstance(control, _READOUTS)
        ]
        for control in self._inputs:
            control.observe(self.refresh, "value")
        painter.observe(self._cursor_moved, "moved")
        painter.on_msg(self._told)
        when_cell_runs_again(self.close)

    @property
    def scene(self) -> Scene:
        return self._open()[1]

    @property
    def numbers(self) -> Any:
        """The numbers behind the picture."""
        numbers = self.scene.numbers
        return numbers() if callable(numbers) else numbers

    @property
    def positions(self) -> dict[str, int]:
        return self.scene.positions(self.painter.moved)

    @property
    def error(self) -> str:
        return self.painter.error

    def move(self, **positions: int) -> None:
        """Move cursors by name: `widget.move(time=12, unit=3)`."""
        self._check_cursors(positions)
        self.painter.moved = {**self.painter.moved, **{k: int(v) for k, v in positions.items()}}

    def refresh(self, *_: object) -> None:
        """Draw again."""
        self.act(lambda: None)

    def act(self, change: Callable[[], object], keep_error: bool = False) -> None:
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
                    self.painter.scene = pack(scene)
                    self.painter.error = self.error if keep_error else ""
                    self.painter.drawings += 1
                self._live = draw, scene
            except Exception as error:
                self.show_error(error)
            finally:
                self._busy = False

    def work(self, job: Callable[[], bool]) -> None:
        """Call `job`, which does a little of a long task, and draw, until it returns False.

        The browser asks for each turn when it has the last one's picture. So no thread is needed,
        buttons and cells get their turns in between, and a page that is reloading is sent nothing.
        """
        self._job = job
        self.painter.turn += 1

    def show_error(self, error: BaseException) -> None:
        self.painter.error = explained(error)

    def figure(self, panel: Panels = (), size: Size = None) -> SceneFigure:
        """The picture as it stands, as a matplotlib figure: `widget.figure().savefig("a.pdf")`.

        `panel` names one panel, or several, to draw alone. `size` is "slide", or a width and a
        height in inches: the picture and its text are scaled to fit that.
        """
        return to_figure(self.scene, self.positions, panel, size)

    def save_animation(
        self,
        path: str | Path,
        cursor: str | None = None,
        *,
        positions: Iterable[int] | None = None,
        speed: float | None = None,
        panel: Panels = (),
        size: Size = None,
    ) -> None:
        """Write a GIF in which a cursor, by default the first, goes through all its `positions`.

        `speed` is in frames a second. `panel` and `size` are as for `figure`.
        """
        draw, scene = self._open()
        name = cursor or next(iter(self.positions), "")
        self._check_cursors([name])
        moving = next(c for c in scene.cursors if c.name == name)
        frames = range(moving.size) if positions is None else list(positions)
        speed = (moving.play or 4) if speed is None else speed
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"An animation is saved as a GIF, so end its name in .gif: {path}")
        if not 0 < len(frames) <= MAX_FRAMES or not all(0 <= at < moving.size for at in frames):
            raise ValueError(
                f"An animation takes 1 to {MAX_FRAMES} positions, each from 0 to "
                f"{moving.size - 1}. Choose them: positions=range({min(moving.size, 100)})."
            )
        if not 0.01 <= speed <= 50:
            raise ValueError(f"speed must be 0.01 to 50 frames a second, but is {speed}.")

        def frame(position: int) -> SceneFigure:
            at = {**self.positions, name: position}
            return to_figure(draw(at) if moving.redraws else scene, at, panel, size)

        content = self._aside(lambda: gif(map(frame, frames), speed))
        write_whole(Path(path), content)

    def save_html(self, path: str | Path, title: str | None = None) -> None:
        """Write a page that needs no kernel or network, with every layer and direction in it.

        Cursors and hovering still work.
        """
        draw, scene = self._open()
        menu = next((control for control in self._inputs if isinstance(control, LayerMenu)), None)

        def view(option: Any) -> View:
            if menu is None:
                return View("", scene, self._control_values())
            menu.value = option
            return View(str(option), draw(self.positions), self._control_values())

        views = self._aside(lambda: list(map(view, menu.options if menu else [""])))
        label, first = (menu.description, menu.index) if menu else ("", 0)
        content = page(title or self.title, label, views, first, self.positions)
        write_whole(Path(path), content.encode())

    def close(self) -> None:
        """Stop, and let go of the model and the arrays."""
        if getattr(self, "_live", None):
            with self._lock:
                if self._on_close:
                    self._on_close()
                self._live = self._on_close = self._job = None
                close_all(self.children)
                self.painter.scene = {}
            self.layout.close()
        super().close()

    def _open(self) -> tuple[Callable[..., Scene], Scene]:
        if self._live is None:
            raise ValueError(f"This {self.title} was closed when its cell ran again. Make another.")
        return self._live

    def _check_cursors(self, names: Iterable[str]) -> None:
        if unknown := set(names) - self.positions.keys():
            raise ValueError(f"No cursor is called {min(unknown)!r}. Try {list(self.positions)}.")

    def _aside(self, task: Callable[[], Any]) -> Any:
        """Run a task that draws other pictures, then put the controls and cursors back."""
        with self._lock:
            values, moved = [control.value for control in self._inputs], self.painter.moved
            self._busy = True
            try:
                return task()
            finally:
                for control, value in zip(self._inputs, values, strict=True):
                    if control.value != value:
                        control.value = value
                        self._open()[0](self.positions)  # A drawing sets the next menu's options.
                self.painter.moved, self._busy = moved, False

    def _control_values(self) -> str:
        return " · ".join(
            f"{control.description}: {getattr(control, 'label', control.value)}"
            for control in self._inputs
            if control.layout.display != "none"
            and not (control.disabled or control in self._unlisted or type(control) is LayerMenu)
        )

    def _cursor_moved(self, change: Any) -> None:
        before, now = self.scene.positions(change.old), self.positions
        if any(c.redraws and before[c.name] != now[c.name] for c in self.scene.cursors):
            self.refresh()

    def _told(self, _: object, message: dict[str, Any], buffers: object) -> None:
        with self._lock:
            match message:
                case _ if self._live is None:
                    return
                case {"kind": "click", "panel": panel, "x": x, "y": y}:
                    handlers = [one.on_click for one in self.scene.panels if one.on_click]
                    self.act(lambda: handlers[panel](x, y))
                case {"kind": "turn", "turn": turn} if turn == self.painter.turn and self._job:
                    with self.painter.hold_sync():
                        self.act(self._take_turn, keep_error=True)
                case {"kind": "pause"}:
                    self._stand_in.update()

    def _take_turn(self) -> None:
        job, self._job = self._job, None
        if job and job():
            self.work(job)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def _picture(self) -> dict[str, Any]:
        png = base64.b64encode(self.figure()._repr_png_()).decode()
        return {"text/plain": repr(self), "image/png": png}

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | self._picture()

    @property
    def _ipython_display_(self) -> Callable[[], None] | None:
        """With None, IPython displays the one bundle above."""
        return self._display_with_stand_in if stand_in.is_needed() else None

    def _display_with_stand_in(self) -> None:
        display(super()._repr_mimebundle_(), raw=True)
        self._stand_in.display()
