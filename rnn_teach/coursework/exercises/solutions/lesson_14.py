"""Solutions to lesson 14: greedy decoding, attention and its pullback, and beam search."""

from collections.abc import Callable, Sequence

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp

# From the tokens written so far, to the log-probability of each possible next token.
Predict = Callable[[Sequence[int]], np.ndarray]
# Some tokens, and the log-probability of all of them together.
Output = tuple[list[int], float]


def greedy_decode(predict: Predict, end: int, max_steps: int) -> Output:
    """Write the likeliest token at every step."""
    tokens: list[int] = []
    total = 0.0
    for _ in range(max_steps):
        log_probabilities = predict(tokens)
        best = int(log_probabilities.argmax())
        tokens.append(best)
        total += log_probabilities[best]
        if best == end:
            break
    return tokens, total


def attend(queries: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """For each query, an average of the memory that favours the steps that match it."""
    scale = memory.shape[2] ** 0.5
    scores = queries @ xp.swapaxes(memory, 1, 2) / scale  # (batch, queries, source steps)
    # The softmax gives a score of −∞ no weight at all.
    masked = xp.where(mask[:, None, :], scores, -np.inf)
    weights = rt.softmax(masked, axis=2)
    context = weights @ memory
    return context, weights


def attend_pullback(
    queries: Tensor, memory: Tensor, weights: Tensor, d_context: Tensor
) -> tuple[Tensor, Tensor]:
    """Go back through the average, then the softmax, then the scores."""
    scale = memory.shape[2] ** 0.5
    d_weights = d_context @ xp.swapaxes(memory, 1, 2)
    # The weights add up to 1, so only a gradient's difference from the row's average counts.
    average = xp.sum(weights * d_weights, axis=2, keepdims=True)
    d_scores = weights * (d_weights - average)
    d_products = d_scores / scale
    d_queries = d_products @ memory
    # The memory is used twice, in the context and in the scores, so two gradients add.
    through_context = xp.swapaxes(weights, 1, 2) @ d_context
    through_scores = xp.swapaxes(d_products, 1, 2) @ queries
    return d_queries, through_context + through_scores


def beam_search(predict: Predict, end: int, max_steps: int, width: int) -> list[Output]:
    """Keep the `width` likeliest outputs after every step. The best comes first."""
    beam: list[Output] = [([], 0.0)]
    for _ in range(max_steps):
        candidates = []
        for tokens, total in beam:
            if tokens and tokens[-1] == end:
                # An output that has ended still competes, as it is.
                candidates.append((tokens, total))
            else:
                for token, log_probability in enumerate(predict(tokens)):
                    candidates.append(([*tokens, token], total + log_probability))
        candidates.sort(key=lambda output: output[1], reverse=True)
        beam = candidates[:width]
    return beam
