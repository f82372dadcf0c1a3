"""The attention map's controls."""

import functools
from collections.abc import Mapping

import ipywidgets

import rnn_teach as rt
from rnn_teach.tensor.checks import check_sizes
from rnn_widgets import kit
from rnn_widgets.attention import picture
from rnn_widgets.attention.reading import Reading, read
from rnn_widgets.kit.controls import Menu
from rnn_widgets.sequences import Tokens, as_vocabulary

MAX_WIDTH, MAX_STEPS = 8, 200


def attention_map(
    model: rt.EncoderDecoder,
    text: str,
    *,
    vocabulary: Tokens,
    target_vocabulary: Tokens | None = None,
    width: int = 3,
    max_steps: int = 32,
) -> kit.Explorer:
    """Translate `text` by beam search. See where each step looked, and where its gradient goes.

    `vocabulary` is the source's, and the target's too unless `target_vocabulary` is given. A model
    without attention shows its gradient. `.numbers` has the `search`, and for each of its outputs
    the `alignments` and `gradients`.
    """
    source = as_vocabulary(vocabulary)
    vocabularies = source, source if target_vocabulary is None else as_vocabulary(target_vocabulary)
    _check(model, text, vocabularies, width, max_steps)
    box = ipywidgets.Text(text, description="source")
    widths = ipywidgets.SelectionSlider(
        options=range(1, MAX_WIDTH + 1), value=width, description="beam width"
    )
    shows = Menu("map of", [picture.WEIGHTS] * (model.attention is not None) + [picture.GRADIENT])

    @functools.lru_cache(maxsize=1)
    def reading(text: str, width: int) -> Reading:
        return read(model, text, vocabularies, width, max_steps)

    def draw(positions: Mapping[str, int]) -> kit.Scene:
        return picture.draw(reading(box.value, widths.value), shows.value, positions)

    explorer = kit.Explorer("attention map", draw, [[box], [widths, shows]])
    # A new search has new outputs, and the model's answer is the likeliest of them.
    for control in (box, widths):
        control.observe(lambda _: explorer.move(output=0), "value")
    return explorer


def _check(
    model: object, text: object, vocabularies: tuple[rt.Vocabulary, ...], width: int, steps: int
) -> None:
    if not isinstance(model, rt.EncoderDecoder):
        raise TypeError(
            f"The attention map needs an rt.EncoderDecoder, but got {type(model).__name__}. "
            "To see what a language model depends on, use text_microscope."
        )
    if not isinstance(text, str):
        raise TypeError("Give the source as text. From ids, that is vocabulary.decode(ids).")
    sizes = tuple(map(len, vocabularies))
    if sizes != (model.source_size, model.target_size):
        raise ValueError(
            f"The model reads {model.source_size} tokens and writes {model.target_size}, but "
            f"vocabulary has {sizes[0]} and target_vocabulary {sizes[1]}. Give the two that it "
            "was trained with."
        )
    check_sizes(width=width, max_steps=steps)
    if width > MAX_WIDTH or steps > MAX_STEPS:
        raise ValueError(
            f"The picture has room for a width of {MAX_WIDTH} and {MAX_STEPS} output steps. "
            "For more, call rt.translate."
        )
