"""The cliff explorer's controls, and the descents that they ask for."""

import functools
import math
from collections.abc import Mapping

import ipywidgets

import rnn_teach as rt
from rnn_teach.inspection.experiments.cliff import Clip, Descent, clip_by_value, descend
from rnn_widgets import kit
from rnn_widgets.cliff import picture
from rnn_widgets.cliff.terrain import BIASES, WEIGHTS
from rnn_widgets.kit.controls import Menu

RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 2)
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100)
ZOOMS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
CUTS = {"the steepest step": None} | {f"w = {w:g}": w for w in (3.8, 4.0, 4.25, 4.5, 5.0, 5.5)}
MAX_STEPS = 2000


def cliff_explorer(
    clip: Clip | None = None,
    *,
    start: tuple[float, float] = (5.0, -2.0),
    learning_rate: float = 0.3,
    clip_norm: float = 0.1,
    steps: int = 80,
) -> kit.Explorer:
    """Walk down the loss of a one-unit network that has a wall in it, with and without clipping.

    `start` is (w, b). `clip` adds a path for your own function: `clip([d_w, d_b], clip_norm)`
    returns the clipped pair, alone or followed by the norm. `.numbers[name]` is a `Descent`.
    """
    _check(clip, start, learning_rate, clip_norm, steps)
    w = _coordinate("start w", start[0], WEIGHTS)
    b = _coordinate("start b", start[1], BIASES)
    rate = _slider("learning rate", RATES, learning_rate)
    threshold = _slider("clip at", THRESHOLDS, clip_norm)
    by_value = ipywidgets.Checkbox(description="clip by value too", indent=False)
    zoom, cut = _slider("zoom ×", ZOOMS, 5), Menu("close-up of", CUTS)
    clips: dict[str, Clip | None] = {
        picture.UNCLIPPED: None,
        picture.BY_NORM: rt.clip_by_global_norm,
        picture.BY_VALUE: clip_by_value,
        picture.YOURS: clip,
    }

    @functools.lru_cache(maxsize=len(clips))  # so zooming does not walk the paths again
    def path(name: str, w: float, b: float, rate: float, threshold: float) -> Descent:
        return descend((w, b), rate, steps, clips[name], threshold)

    def start_at(new_b: float, new_w: float, digits: int) -> None:
        w.value, b.value = round(new_w, digits), round(new_b, digits)

    def draw(_: Mapping[str, int]) -> kit.Scene:
        names = [picture.UNCLIPPED, picture.BY_NORM]
        names += [picture.BY_VALUE] * by_value.value + [picture.YOURS] * (clip is not None)
        paths, failure = {}, ""
        for name in names:
            try:
                paths[name] = path(name, w.value, b.value, rate.value, threshold.value)
            except Exception as error:  # the other paths are still worth seeing
                failure = f"{name} failed. {type(error).__name__}: {error}"
        view = picture.View(threshold.value, zoom.value, CUTS[cut.value], failure, start_at)
        return picture.draw(paths, view)

    return kit.Explorer("cliff explorer", draw, [[w, b, by_value], [rate, threshold], [zoom, cut]])


def _slider(name: str, options: tuple[float, ...], value: float) -> ipywidgets.SelectionSlider:
    return ipywidgets.SelectionSlider(
        options=sorted({*options, value}), value=value, description=name
    )


def _coordinate(name: str, value: float, ends: tuple[float, float]) -> ipywidgets.BoundedFloatText:
    layout = {"flex": "0 0 150px"}
    return ipywidgets.BoundedFloatText(
        value, min=ends[0], max=ends[1], step=0.01, description=name, layout=layout
    )


def _check(
    clip: object, start: tuple[float, float], learning_rate: float, clip_norm: float, steps: int
) -> None:
    if clip is not None and not callable(clip):
        raise TypeError(
            f"clip is a function like rt.clip_by_global_norm, but got {clip!r}. "
            "To set the threshold, use clip_norm=."
        )
    w, b = start
    if not (WEIGHTS[0] <= w <= WEIGHTS[1] and BIASES[0] <= b <= BIASES[1]):
        raise ValueError(
            f"start is (w, b), with w in {list(WEIGHTS)} and b in {list(BIASES)}, but got {start}."
        )
    for name, value in {"learning_rate": learning_rate, "clip_norm": clip_norm}.items():
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be a number above 0, but got {value}.")
    if not 1 <= steps <= MAX_STEPS:
        raise ValueError(f"steps must be from 1 to {MAX_STEPS}, but got {steps}.")
