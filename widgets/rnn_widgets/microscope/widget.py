"""The text microscope's controls."""

import functools
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import ipywidgets

import rnn_teach as rt
from rnn_widgets import kit
from rnn_widgets.kit.controls import LayerMenu, Menu, show
from rnn_widgets.microscope import picture
from rnn_widgets.microscope.picture import DEPENDENCE, SURPRISE
from rnn_widgets.microscope.reading import Properties, Reading
from rnn_widgets.sequences import Tokens, as_vocabulary

NOTHING = "nothing"


def text_microscope(
    model: Any,
    text: Any,
    *,
    vocabulary: Tokens,
    color_by: str | None = None,
    rank_by: str | None = None,
    rank_on: Any = None,
    properties: Properties = rt.data.text_properties,
    classes: Tokens | None = None,
) -> kit.Explorer:
    """Colour a text by a unit, a gate or surprise, and see what each prediction depended on.

    `model` reads the ids of `vocabulary`. Its guesses are shown if it predicts the next token, or
    if `classes` names its outputs. `color_by` is a tap's name, "surprise" or "dependence".

    `rank_by` finds the units that follow a property such as "inside brackets". They are ranked on
    the text on screen, or better on a longer one, `rank_on`. `properties` is a function from a text
    to {name: a label for each character}. `.numbers` holds the `trace`, `logits`, `surprise`,
    `dependence` and `ranking` on screen.
    """
    if isinstance(classes, Mapping | rt.Vocabulary):
        classes = as_vocabulary(classes).tokens
    read = functools.partial(
        Reading, model, vocabulary=as_vocabulary(vocabulary), classes=classes, properties=properties
    )
    given = read(text)
    ranked_text = functools.cache(lambda: read(rank_on))
    reading = functools.lru_cache(maxsize=1)(lambda now: given if now == given.text else read(now))

    box = ipywidgets.Textarea(given.text, description="text", rows=min(3, given.pages[0].lines))
    layer, color, page = LayerMenu("layer"), Menu("colour by"), Menu("page")
    ranked_by = Menu("rank units by")
    layer.offer(
        given.trace.layers,
        next(n for n, one in given.trace.layers.items() if one is given.trace.top),
    )
    usual = "tanh(cell)" if "tanh(cell)" in given.values(layer.value) else "hidden"
    if rank_by is None and given.is_language_model:
        usual = SURPRISE
    for menu, options, wanted, default in [
        (color, _colorings(given, layer.value), color_by, usual),
        (ranked_by, [NOTHING, *given.labels], rank_by, NOTHING),
    ]:
        if wanted not in (None, *options):
            raise ValueError(f"Cannot {menu.description} {wanted!r}. Choose from {options}.")
        menu.offer(options, wanted or default)

    @functools.lru_cache(maxsize=1)
    def rank(source: Reading, layer: str, tap: str, name: str) -> picture.Ranked:
        return picture.Ranked.of(name, source.values(layer)[tap], source.labels[name])

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        now = reading(box.value)
        color.offer(_colorings(now, layer.value), "hidden")
        page.offer(range(1, len(now.pages) + 1))
        has_units = color.value not in (SURPRISE, DEPENDENCE)
        show(layer, has_units and len(layer.options) > 1)
        ranked = None
        if has_units and ranked_by.value != NOTHING:
            source = now if rank_on is None else ranked_text()
            ranked = rank(source, layer.value, color.value, ranked_by.value)
        view = picture.View(now.pages[page.value - 1], layer.value, color.value, ranked)
        return picture.draw(now, view, positions.get("time"))

    def show_units_to_rank(_: object) -> None:
        if ranked_by.value != NOTHING and color.value in (SURPRISE, DEPENDENCE):
            color.value = "tanh(cell)" if "tanh(cell)" in color.options else color.options[-1]

    def pick_best_unit(_: object) -> None:
        if (ranking := explorer.numbers["ranking"]) is not None:
            explorer.move(unit=ranking.units[0])

    def follow_typing(change: Any) -> None:
        """Go to the token just typed, so that the guesses are for what to type next."""
        if explorer.error:
            return
        now, typed = reading(box.value), _up_to_the_edit(change.old, change.new)
        step = max(0, len(typed.split() if now.separator else typed) - 1)
        page.value = sum(one.first <= step for one in now.pages)
        explorer.move(time=step - now.pages[page.value - 1].first)

    ranked_by.observe(show_units_to_rank, "value")
    explorer = kit.Explorer("text microscope", draw, [[box], [color, layer, ranked_by, page]])
    box.observe(follow_typing, "value")
    for menu in (ranked_by, color, layer):
        menu.observe(pick_best_unit, "value")
    return explorer


def _colorings(reading: Reading, layer: str) -> list[str]:
    of_predictions = [SURPRISE] * reading.is_language_model + [DEPENDENCE] * bool(
        reading.output_names
    )
    return [*of_predictions, *reading.values(layer)]


def _up_to_the_edit(old: str, new: str) -> str:
    def shared(first: str, second: str) -> int:
        return sum(takewhile(bool, map(str.__eq__, first, second)))

    start = shared(old, new)
    return new[: len(new) - shared(old[start:][::-1], new[start:][::-1])]
