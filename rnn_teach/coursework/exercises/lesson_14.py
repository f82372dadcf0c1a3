"""Lesson 14: greedy decoding, attention and its pullback, and beam search."""

import functools
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_14 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_14 as solutions
from rnn_teach.coursework.exercises.solutions.lesson_14 import Output, Predict

TOKENS, MAX_STEPS = 4, 5


def random_model(seed: int, end: int, ends_at: int | None = None) -> Predict:
    """Predictions that depend on the whole prefix. `ends_at` sets when `end` is likeliest."""

    def predict(prefix: Sequence[int]) -> np.ndarray:
        logits = np.random.default_rng([seed, len(prefix), *prefix]).normal(size=TOKENS)
        if ends_at is not None:
            logits[end] = logits.max() + 0.5 if len(prefix) == ends_at else np.median(logits) - 1
        return logits - np.logaddexp.reduce(logits)

    return predict


def as_row(tokens: Sequence[int]) -> list[int]:
    """Outputs of any length in one shape, so that the first wrong step can be found."""
    return [*tokens, *[-1] * (MAX_STEPS + 1 - len(tokens))]


def greedy_inputs(draw: Draw) -> dict[str, Any]:
    seed, end = int(draw.random.integers(2**32)), draw.case + 1
    predict = random_model(seed, end, ends_at=(3, 99, 2)[draw.case % 3])
    return {"predict": predict, "end": end, "max_steps": MAX_STEPS}


def run_greedy(solution: Callable[..., Output], **inputs: Any) -> Any:
    match solution(*inputs.values()):
        case ([*tokens], log_probability):
            return np.array(as_row(tokens)), log_probability
        case (np.ndarray() as tokens, log_probability):
            return np.array(as_row(tokens.tolist())), log_probability
        case other:
            return other


greedy_decode = Exercise(
    solutions.greedy_decode,
    greedy_inputs,
    returns=("tokens", "log_probability"),
    run=run_greedy,
    timed=["tokens"],
    backwards=False,
    mistakes=mistakes.GREEDY_DECODE,
    conventions=mistakes.GREEDY_DECODE_CONVENTIONS,
    hints=[
        "Keep two things: the list of tokens so far, and their total log-probability.",
        "Each round, call `predict(tokens)`, take its `argmax`, and update both. Then see whether "
        "that token was `end`.",
    ],
)


def attention_inputs(draw: Draw) -> dict[str, Any]:
    queries, memory = (draw.normal("batch", axis, "hidden", scale=1) for axis in ("steps", "time"))
    mask = np.arange(draw.size("time")) < draw.lengths()[:, None]
    return {"queries": queries, "memory": memory, "mask": mask}


def by_the_library(queries: Tensor, memory: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
    size = memory.shape[2]
    layer = rt.Attention(size, size).replace(weight=np.eye(size))
    with rt.without_pullbacks():
        result = layer(xp.swapaxes(queries, 0, 1), xp.swapaxes(memory, 0, 1), mask.sum(axis=1))
    return tuple(xp.swapaxes(part, 0, 1) for part in result)


attend = Exercise(
    solutions.attend,
    attention_inputs,
    returns=("context", "weights"),
    oracle=by_the_library,
    forbid=[rt.Attention],
    mistakes=mistakes.ATTEND,
    conventions=mistakes.ATTEND_CONVENTIONS,
    hints=[
        "There are four lines: the scores, the mask, the softmax, the average. Write down the "
        "shape of each first.",
        "The scores are (batch, steps, time). The mask has no `steps` axis, so give it one with "
        "`mask[:, None, :]`.",
        "`xp.where(mask[:, None, :], scores, -np.inf)` masks, and `rt.softmax` works along the "
        "last axis. The context is one more `@`.",
    ],
    points=2,
)


def pullback_inputs(draw: Draw) -> dict[str, Any]:
    queries, memory, mask = attention_inputs(draw).values()
    weights = np.array(attend(queries, memory, mask)[1])
    given = {"queries": queries, "memory": memory, "weights": weights}
    return given | {"d_context": draw.normal("batch", "steps", "hidden")}


def by_autodiff(queries: Tensor, memory: Tensor, weights: Tensor, d_context: Tensor) -> Any:
    def context(queries: Tensor, memory: Tensor) -> Tensor:
        return by_the_library(queries, memory, weights[:, 0] > 0)[0]

    return rt.value_with_pullback(context, queries, memory)[1](d_context)


attend_pullback = Exercise(
    solutions.attend_pullback,
    pullback_inputs,
    returns=("d_queries", "d_memory"),
    oracle=by_autodiff,
    forbid=[rt.Attention],
    mistakes=mistakes.ATTEND_PULLBACK,
    hints=[
        "Go back through the average, then the softmax, then the scores. The mask needs no line: "
        "where the weight is zero, so is the score's gradient.",
        "Both products have the pullback from lesson 03, with `xp.swapaxes(x, 1, 2)` for `.T`. "
        "Each gives a gradient for `memory`.",
        "The weighted average is `(weights * d_weights).sum(axis=2, keepdims=True)`.",
    ],
    points=3,
)


@functools.lru_cache(maxsize=32)
def telling_seed(first: int, end: int, width: int) -> int:
    """The seed of a model on which each known mistake gives a beam of its own."""

    def is_telling(seed: int) -> bool:
        arguments = random_model(seed, end), end, MAX_STEPS, width
        versions = [beam_search.reference, *map(beam_search.planted, beam_search.slips)]
        return len({repr(version(*arguments)) for version in versions}) == len(versions)

    return next(filter(is_telling, count(first)))


def beam_inputs(draw: Draw) -> dict[str, Any]:
    end, width = draw.case, 2 + draw.case
    predict = random_model(telling_seed(int(draw.random.integers(2**32)), end, width), end)
    return {"predict": predict, "end": end, "max_steps": MAX_STEPS, "width": width}


def run_beam(solution: Callable[..., Any], **inputs: Any) -> Any:
    if (beam := solution(*inputs.values())) is None:
        return None
    if not all(np.shape(one[0]) for one in beam):
        raise TypeError("each entry of the beam should be a pair (tokens, log_probability)")
    rows = np.reshape([as_row(tokens) for tokens, _ in beam], (len(beam), MAX_STEPS + 1))
    return rows, np.array([score for _, score in beam])


def by_library_search(predict: Predict, end: int, max_steps: int, width: int) -> Any:
    def step(tokens: np.ndarray, read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        read = np.c_[read, tokens]  # the state is all that has been read, the start token first
        return np.array([predict(row[1:].tolist()) for row in read]), read

    limits = {"start": end, "end": end, "width": width, "max_steps": max_steps}
    return run_beam(lambda: rt.beam_search(step, np.zeros((1, 0), int), **limits).beams[-1])


beam_search = Exercise(
    solutions.beam_search,
    beam_inputs,
    returns=("tokens", "log_probabilities"),
    run=run_beam,
    oracle=by_library_search,
    mistakes=mistakes.BEAM_SEARCH,
    conventions=mistakes.BEAM_SEARCH_CONVENTIONS,
    hints=[
        "Start with a beam of one hypothesis, `([], 0.0)`. Each round makes a list of candidates "
        "from the beam, and a new beam from the candidates.",
        "A hypothesis that has ended gives one candidate, itself. Any other gives one for every "
        "token. Make each list with `tokens + [token]`, since `append` would change the parent.",
        "`sorted(candidates, key=lambda pair: pair[1], reverse=True)[:width]` is the new beam.",
    ],
    points=3,
)
