"""Solutions to lesson 11, a character language model."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import rnn_teach as rt


def ngram_probability(
    counts: Counter[str], context: str, character: str, size: int, strength: float
) -> float:
    """Start from a uniform guess, and refine it with each longer piece of the context."""
    probability = 1 / size
    for k in range(len(context) + 1):
        suffix = context[len(context) - k :]
        seen = counts[suffix + character]
        probability = (seen + strength * probability) / (counts[suffix] + strength)
    return probability


def make_chunks(ids: np.ndarray, length: int, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and targets shaped (chunk, time, batch). Each column goes on in the next chunk."""
    count = (len(ids) - 1) // (length * batch_size)  # the last input needs a token after it
    used = count * length * batch_size

    def cut(tokens: np.ndarray) -> np.ndarray:
        streams = tokens.reshape(batch_size, count * length)
        return streams.T.reshape(count, length, batch_size)

    return cut(ids[:used]), cut(ids[1 : used + 1])


def train(
    model: Any, optimizer: rt.Optimizer, differentiate: Callable[..., Any], chunks: Iterable[Any]
) -> tuple[Any, np.ndarray]:
    """Truncated backpropagation: the state goes on to the next chunk, but no gradient returns."""
    state, losses = None, []
    optimizer_state = optimizer.init(model)
    for inputs, targets in chunks:
        (loss, state), gradients = differentiate(model, state, inputs, targets)
        model, optimizer_state = optimizer.update(model, gradients, optimizer_state)
        losses.append(float(loss))
    return model, np.array(losses)


def with_temperature(logits: np.ndarray, temperature: float) -> np.ndarray:
    """A softmax that is sharper at a low temperature, and flatter at a high one."""
    scaled = logits / temperature
    powers = np.exp(scaled - scaled.max())
    return powers / powers.sum()


def generate(
    step: Callable[..., Any], prompt: Sequence[int], length: int, choose: Callable[[Any], int]
) -> list[int]:
    """Read the prompt, and then write by giving the model its own choices as input."""
    state, written = None, []
    for token in prompt:
        logits, state = step(token, state)
    for _ in range(length):
        chosen = choose(logits)
        written.append(chosen)
        logits, state = step(chosen, state)
    return written
