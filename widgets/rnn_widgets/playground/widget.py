"""The playground's controls, and what its buttons do."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any, Self

import ipywidgets
from IPython.core.getipython import get_ipython

import rnn_teach as rt
from rnn_teach.inspection.experiments.runs import Run
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.training.clipping import check_clip_norm
from rnn_widgets import kit
from rnn_widgets.kit.controls import show
from rnn_widgets.playground import choices, picture
from rnn_widgets.playground.session import Entry, Session, Settings

TURN = 0.2  # seconds of training between two pictures
SAME_RATE = "the same rate"


def playground(
    cells: Any = None,
    task: rt.data.Task | str | None = None,
    *,
    hidden_size: int = 16,
    learning_rate: float = 0.01,
    clip_norm: float | None = 1.0,
    steps: int = 500,
) -> "Playground":
    """Train a cell on a task with Adam, watch it learn, and compare runs. The notebook stays free.

    `cells` puts your own in the menu, alone or in a dict by name. Each is a class or function that
    makes a cell or layer from `(input_size, hidden_size)`, and from `seed=` if it takes that; or
    it is a ready-made cell, layer or `rt.Sequential` to train further. `task` is one from
    `rt.data`. For either, the name of a built-in choice starts the menu there.
    """
    check_sizes(hidden_size=hidden_size, steps=steps)
    if hidden_size > choices.MAX_UNITS:
        raise ValueError(f"hidden_size must be at most {choices.MAX_UNITS}. For more, use rt.fit.")
    if clip_norm is not None:
        check_clip_norm(clip_norm)
    session = Session(choices.tasks_with(task), choices.cells_with(cells))
    clips = {f"{limit:g}": limit for limit in sorted({*choices.CLIPS, clip_norm or 1})}
    menus = [
        ipywidgets.Dropdown(description="task", options=list(session.tasks)),
        ipywidgets.Dropdown(description="cell", options=list(session.cells)),
        _menu("units", choices.UNITS, hidden_size),
        _menu("learning rate", choices.RATES, learning_rate),
        # To a menu, None means that nothing is chosen, so 0 stands for no clipping.
        ipywidgets.Dropdown(
            description="clip at", options={**clips, "never": 0}, value=clip_norm or 0
        ),
        _menu("seed", choices.SEEDS, 0),
    ]
    return Playground(session, menus, _menu("steps", choices.STEPS, steps))


def _menu(name: str, options: Iterable[float], value: float) -> ipywidgets.Dropdown:
    return ipywidgets.Dropdown(description=name, options=sorted({*options, value}), value=value)


class Playground(kit.Explorer):
    """`.numbers` lists each row's `Run`, and `.model` is the picked row's model."""

    def __init__(
        self, session: Session, menus: list[ipywidgets.Dropdown], steps: ipywidgets.Dropdown
    ) -> None:
        self._session, self._menus, self._steps = session, menus, steps
        self._rows: list[Entry] = []
        self._note = ipywidgets.Label()
        rates = [SAME_RATE, *menus[3].options]
        self._rate = ipywidgets.Dropdown(description="at", options=rates)
        self._start = self._button("Start", self.start, "Train a new run with these settings")
        self._start.button_style = "primary"
        self._undo = self._button("Undo remove", self.restore, "Bring back the last run removed")
        self._for_picked = [
            ipywidgets.Label("picked run:"),
            self._button("Continue", self.resume, "Train the picked run further"),
            self._rate,
            self._button("Keep model", self.keep, "Put the picked run's model in a variable"),
            self._button("Remove run", self.remove, "Take the picked run out of the table"),
        ]
        rows = [
            menus[:3],
            menus[3:],
            [self._start, steps, self._button("Stop", self.stop, "Stop training"), self._undo],
            [*self._for_picked, self._note],
        ]
        super().__init__("playground", self._draw, rows, self._let_go, unlisted=[self._rate])
        for menu in menus:
            menu.observe(self._follow_settings, "value")
        menus[0].observe(lambda _: self.stop(), "value")  # the run would train out of sight

    def start(self) -> None:
        """Train with the menus' settings, going on from any such run, while the page is open."""
        self._open()
        self._begin(self._session.entry(self._settings()))
        self._follow_settings()

    def resume(self) -> None:
        """Train the picked run further, at the rate in the menu beside *Continue*."""
        self._begin(self._picked(), self._rate.value if self._rate.index else None)
        self._rate.index = 0

    def stop(self) -> None:
        self.act(self._session.stop)

    def train(self, **settings: Any) -> Self:
        """Set menus, start, and wait: `widget.train(cell="GRU", learning_rate=0.03)`."""
        for name, value in settings.items():
            menu = self.controls.get(name.replace("_", " "))
            if not isinstance(menu, ipywidgets.Dropdown):
                names = [m.description.replace(" ", "_") for m in [*self._menus, self._steps]]
                raise TypeError(f"No menu is called {name!r}. Try {names}.")
            labels = [*map(str, menu.options)]
            label = f"{value:g}" if isinstance(value, float) else str(value)
            if label not in labels:
                raise ValueError(f"{name} must be one of {labels}, but got {value!r}.")
            menu.label = label
        with self._lock:
            self.start()
            try:
                while self._train_for(5 * TURN):
                    self.act(lambda: None, keep_error=True)
            finally:  # so that interrupting the kernel stops the run too
                self.act(self._session.stop, keep_error=True)
        return self

    @property
    def run(self) -> Run:
        """The picked run: its `.task`, `.model`, `.losses`, `.gradient_norms` and `.scores`."""
        return self.numbers[self.positions["run"]]

    @property
    def model(self) -> Any:
        return self.run.model

    def keep(self) -> str:
        """Put the picked model in a new notebook variable, which outlives the widget. Its name."""
        shell, entry = get_ipython(), self._picked()
        if shell is None:
            raise RuntimeError("There is no notebook to keep the model in. Use widget.model.")
        name = next(name for n in count(1) if (name := f"model_{n}") not in shell.user_ns)
        shell.user_ns[name] = entry.run.model
        self._note.value = f"Kept {entry.settings.task} run {entry.number} in the variable {name}"
        return name

    def remove(self) -> None:
        """Take the picked run out of the table."""
        self._session.remove(self._picked())
        self.refresh()

    def restore(self) -> None:
        """Bring back the run that was removed last, and pick it."""
        if self._session.removed:
            entry = self._session.restore()
            self._menus[0].value = entry.settings.task
            self._list_rows()
            self.refresh()
            self.move(run=self._rows.index(entry))

    def _begin(self, entry: Entry, learning_rate: float | None = None) -> None:
        self._session.start(entry, self._steps.value, learning_rate)
        self._list_rows()
        self.refresh()
        self.work(lambda: self._train_for(TURN))

    def _train_for(self, seconds: float) -> bool:
        """Is there more to do afterwards?"""
        try:
            self._session.train(seconds)
        except rt.NonFiniteError as error:  # Its last line is advice for a caller of `fit`.
            self.show_error(FloatingPointError(str(error).rpartition("\n")[0]))
        except Exception as error:
            self.show_error(error)
        return self._session.training is not None

    def _picked(self) -> Entry:
        entry = self._rows[self.positions["run"]]
        if not entry.number:
            raise ValueError("This run has not been trained yet. Press Start, or pick another.")
        return entry

    def _settings(self) -> Settings:
        task, cell, units, rate, clip, seed = (menu.value for menu in self._menus)
        is_ready_made = isinstance(self._session.cells[cell], rt.Layer)
        return Settings(task, cell, None if is_ready_made else units, rate, clip or None, seed)

    def _list_rows(self) -> None:
        settings = self._settings()
        chosen, rows = self._session.entry(settings), self._session.started(settings.task)
        self._rows = rows if chosen in rows else [*rows, chosen]
        self._start.disabled = chosen in rows

    def _draw(self, _: Mapping[str, int]) -> kit.Scene:
        self._list_rows()
        self._menus[2].disabled = self._settings().units is None
        show(self._undo, bool(self._session.removed))
        for control in self._for_picked:
            show(control, bool(self._rows[0].number))
        return picture.draw(self._rows, self._steps.value)

    def _follow_settings(self, *_: object) -> None:
        for row, entry in enumerate(self._rows):
            if entry.settings == self._settings():
                self.move(run=row)

    def _button(self, name: str, action: Callable[[], object], tooltip: str) -> ipywidgets.Button:
        button = ipywidgets.Button(description=name, tooltip=tooltip).add_class("rnn-once")
        button.layout.min_width = "80px"
        button.on_click(lambda _: self.act(action))
        return button

    def _let_go(self) -> None:
        self._session, self._rows = Session({}, {}), []
