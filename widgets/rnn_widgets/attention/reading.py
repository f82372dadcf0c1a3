"""One source, searched and aligned: the numbers that the attention map draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import rnn_teach as rt
from rnn_teach.inspection.measures.alignment import Alignment, PathGradients
from rnn_teach.training.beam_search import Hypothesis, Search
from rnn_widgets.kit import style
from rnn_widgets.sequences import check_size

# Each step of each output needs a backward pass of its own. Past this many states in all, only
# the one on screen is worked out.
AT_ONCE = 2**21


@dataclass(frozen=True)
class Reading:
    """A source and the outputs found for it, likeliest first."""

    model: rt.EncoderDecoder
    source: np.ndarray
    search: Search
    source_vocabulary: rt.Vocabulary
    target_vocabulary: rt.Vocabulary

    @property
    def outputs(self) -> list[Hypothesis]:
        return self.search.beams[-1]

    @property
    def steps(self) -> int:
        return len(self.search.beams)

    @cached_property
    def alignments(self) -> list[Alignment]:
        return [rt.align(self.model, self.source, one.tokens) for one in self.outputs]

    @cached_property
    def gradients(self) -> list[PathGradients] | None:
        """For every output, or None if that is too much to work out at once."""
        if len(self.outputs) * self.steps * len(self.source) * _units(self.model) > AT_ONCE:
            return None
        return [rt.path_gradients(self.model, self.source, one.tokens) for one in self.outputs]

    @property
    def source_names(self) -> list[str]:
        return [style.visible(self.source_vocabulary.tokens[i]) for i in self.source]

    def name(self, token: int) -> str:
        return style.visible(self.target_vocabulary.tokens[token])

    def text(self, hypothesis: Hypothesis, most: int) -> str:
        """What has been written, or its last `most` characters."""
        separator = " " if self.target_vocabulary.holds_words else ""
        text = separator.join(map(self.name, hypothesis.tokens))
        return text if len(text) <= most else "…" + text[1 - most :]


def read(
    model: rt.EncoderDecoder,
    text: str,
    vocabularies: tuple[rt.Vocabulary, rt.Vocabulary],
    width: int,
    max_steps: int,
) -> Reading:
    source = vocabularies[0].encode(vocabularies[0].split(text))
    if not len(source):
        raise ValueError("The source is empty. Give the model at least one token to read.")
    check_size(len(source), 1, _units(model))
    return Reading(model, source, rt.translate(model, source, width, max_steps), *vocabularies)


def _units(model: rt.EncoderDecoder) -> int:
    """How many numbers the encoder's state holds."""
    return len(model.bridge[0])
