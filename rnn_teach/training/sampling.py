"""Writing with a language model: each token drawn is the next input."""

from __future__ import annotations

from typing import Any

import numpy as np

from rnn_teach import tree
from rnn_teach.autodiff.value import layers_in
from rnn_teach.backend import Tensor, backend
from rnn_teach.cells.cell import State
from rnn_teach.layers.sequence import SequenceLayer
from rnn_teach.recurrent.bidirectional import BidirectionalRecurrentLayer
from rnn_teach.recurrent.fast.single_steps import one_step
from rnn_teach.recurrent.reversed import ReversedRecurrentLayer
from rnn_teach.tensor import as_tensor, to_host
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.probabilities import refuse_softmax
from rnn_teach.tensor.random import Seed

_STEPS_AT_ONCE = 256  # bounds the noise held in memory


def sample(
    model: SequenceLayer, prompt: Any, length: int, temperature: float = 1.0, seed: Seed = None
) -> np.ndarray:
    """The `length` token ids that the model writes after reading `prompt`.

    `prompt` is one sequence of ids, or a batch laid out as the model takes it. A temperature below
    1 favours the likelier tokens, and 0 always takes the likeliest.
    """
    prompt = _checked(model, as_tensor(prompt), length, temperature)
    batch = model._time_first(prompt[:, None]) if prompt.ndim == 1 else prompt
    outputs, state = model.run(batch)
    if outputs.ndim != 3:
        raise ValueError(
            f"Sampling needs a logit for each token at each step, not {outputs.shape}."
        )
    logits = model._time_first(outputs)[-1]
    refuse_softmax(logits, "sample")
    # Steps are not checked, so see once that the model can read all that it can write.
    model.run(np.full_like(to_host(batch), logits.shape[-1] - 1, int), state)

    generator, written = np.random.default_rng(seed), [np.zeros((0, len(logits)), int)]
    for done in range(0, length, _STEPS_AT_ONCE):
        # The largest of the logits plus Gumbel noise is a draw from their softmax.
        noise = generator.gumbel(size=(min(_STEPS_AT_ONCE, length - done), *logits.shape))
        arguments = (model, logits, state, (temperature * noise).astype(logits.dtype))
        (logits, state), ids = backend.call_compiled(_write, *arguments)
        written.append(to_host(ids))
    if np.isnan(to_host(logits)).any():
        raise ValueError("The model's outputs are NaN, so there is nothing to draw from.")
    ids = np.concatenate(written)
    return ids[:, 0] if prompt.ndim == 1 else to_host(model._time_first(ids))


def _write(model: SequenceLayer, logits: Tensor, state: State, noise: Tensor) -> Any:
    step = one_step(model, model.batch_first)

    def draw(carry: Any, noise: Tensor) -> tuple[Any, Tensor]:
        logits, state = carry
        ids = (logits + noise).argmax(-1)
        return step(ids, state), ids

    return backend.scan(draw, (logits, state), noise)


def _checked(model: Any, prompt: Tensor, length: int, temperature: float) -> Tensor:
    check_sizes(smallest=0, length=length)
    if not isinstance(model, SequenceLayer):
        raise TypeError("sample needs an rt.Sequential or an rt.SequenceLayer, to carry its state.")
    backwards = BidirectionalRecurrentLayer | ReversedRecurrentLayer
    if any(isinstance(layer, backwards) for layer in layers_in(model)):
        raise ValueError(
            "A bidirectional or reversed layer reads tokens not yet written, so it cannot sample."
        )
    if not 0 <= temperature < np.inf:
        raise ValueError(f"temperature must be 0 or more, but got {temperature}.")
    if prompt.ndim not in (1, 2) or prompt.size == 0:
        raise ValueError(f"The prompt needs at least one token id, but got {tree.outline(prompt)}.")
    return prompt
