"""A small widget that uses most of the kit, with numbers that tests can work out for themselves."""

import time

import ipywidgets
import numpy as np
from rnn_widgets import kit
from rnn_widgets.kit import Axis, By, Cursor, Panel, style

STEPS, UNITS = 100, 7
SIZES = np.array([0, 1e-30, 1e-3, 1, 1e30, np.inf, np.nan])


def wave(speed):
    return np.sin(speed / 10 * np.arange(STEPS)[:, None] + np.arange(UNITS))


def waves(delay=0.0):
    speed = ipywidgets.IntSlider(3, min=1, max=200, description="speed")
    note = ipywidgets.Text("hello", description="note")
    log = {"speeds": [], "clicks": []}

    def draw(positions):
        if note.value == "break":
            raise ValueError("<b>broken</b>")
        time.sleep(delay)
        log["speeds"].append(speed.value)
        values = wave(speed.value)
        steps = kit.index_axis(STEPS, "step", cursor="time", page=50)
        units = kit.index_axis(UNITS, "unit", cursor="unit", down=True)
        sizes = Axis(1e-6, 1e2, "size", log=True)
        heat = kit.Heat(values, style.signed_scale(), name="wave")
        curve = kit.log_curve(np.arange(len(SIZES)), SIZES, sizes, style.GRADIENT, "size")
        diagram = [
            kit.Text(0, 10, By(values, "time", "unit"), template="now {}", name="now"),
            kit.Text(0, 30, note.value, name="note"),
            kit.Text(0, 50, speed.value, name="speed"),
            kit.Boxes(
                20 * np.arange(UNITS), 80, 16, 16, hover=list("abcdefg"), picks="unit", name="box"
            ),
        ]
        panels = [
            Panel(60, 20, 600, 140, [heat], x=steps, y=units, name="wave"),
            Panel(
                60,
                220,
                280,
                120,
                curve,
                x=kit.index_axis(len(SIZES), "lag"),
                y=sizes,
                name="sizes",
                on_click=lambda x, y: log["clicks"].append((x, y)),
            ),
            Panel(500, 220, 200, 120, diagram, name="diagram"),
        ]
        cursors = [
            Cursor("time", STEPS, play=20, keys="horizontal"),
            Cursor("unit", UNITS, keys="vertical"),
        ]
        return kit.Scene(380, panels, f"Waves: {note.value}", cursors, numbers=log)

    return kit.Explorer("waves", draw, [[speed, note]])
