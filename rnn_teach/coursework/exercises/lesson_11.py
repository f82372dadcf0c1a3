"""Lesson 11, a character language model: an n-gram baseline, truncated training, and writing."""

import math
from collections import Counter
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_11 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_11 as solutions


def ngram_inputs(draw: Draw) -> dict[str, Any]:
    # Some characters are commoner than others, or the empty context would say nothing new.
    text = "".join(draw.random.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])) + "abcab" * 3
    return {
        "counts": Counter(text[i : i + n] for n in range(6) for i in range(len(text) - n + 1)),
        "context": ["abc", "zcab", ""][draw.case],  # seen, never seen, and none
        "character": "acb"[draw.case],
        "size": draw.size("vocabulary") + 4,
        "strength": draw.random.uniform(2, 6),
    }


def as_a_mixture(
    counts: Counter[str], context: str, character: str, size: int, strength: float
) -> float:
    """Each context, longest first, takes its share of the trust and passes the rest on."""
    probability, trust = 0.0, 1.0
    for suffix in (context[start:] for start in range(len(context) + 1)):
        share = counts[suffix] / (counts[suffix] + strength)
        probability += trust * share * counts[suffix + character] / max(counts[suffix], 1)
        trust *= 1 - share
    return probability + trust / size


ngram_probability = Exercise(
    solutions.ngram_probability,
    ngram_inputs,
    returns="probability",
    oracle=as_a_mixture,
    mistakes=mistakes.NGRAM_PROBABILITY,
    hints=[
        "Start with `probability = 1 / size`, and refine it once for each length of context: "
        "0, 1, ..., `len(context)`.",
        "The last k characters are `context[len(context) - k :]`. Or recurse on `context[1:]`.",
    ],
)


def stream_inputs(draw: Draw) -> dict[str, Any]:
    length, batch_size, count = (draw.size(axis) for axis in ("time", "batch", "chunks"))
    spare = [1, 0, length * batch_size - 1][draw.case]  # with none, the last chunk lacks a target
    ids = draw.random.permutation(count * length * batch_size + spare)
    return {"ids": ids, "length": length, "batch_size": batch_size}


def chunks_by_position(ids: np.ndarray, length: int, batch_size: int) -> tuple[Any, Any]:
    count = (len(ids) - 1) // (length * batch_size)
    chunk, step, stream = np.indices((count, length, batch_size))
    positions = (stream * count + chunk) * length + step
    return ids[positions], ids[positions + 1]


make_chunks = Exercise(
    solutions.make_chunks,
    stream_inputs,
    returns=("inputs", "targets"),
    oracle=chunks_by_position,
    mistakes=mistakes.MAKE_CHUNKS,
    conventions=mistakes.MAKE_CHUNKS_CONVENTIONS,
    hints=[
        "Work out `count`, and keep `count * length * batch_size` tokens. For the targets, keep "
        "as many, starting one later. Then do the same to both.",
        "Reshape to (batch_size, count * length), one stream in each row. Transpose, so that time "
        "runs down. Reshape again to split time into (count, length).",
    ],
    forbid=[rt.data.text_chunks],
)


def tiny_loss(model: dict[str, Any], state: Any, inputs: Any, targets: Any) -> tuple[Any, Any]:
    """The least that has weights and a state, so that a check compiles next to nothing."""
    hidden = xp.tanh(inputs * model["weight"] + (0 if state is None else state))
    return xp.mean((hidden - targets) ** 2), hidden


def training_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "model": {"weight": draw.normal(3)},
        "optimizer": rt.Adam(0.1),
        "differentiate": rt.value_and_grad(tiny_loss, has_aux=True),
        "chunks": [(draw.normal(3), draw.normal(3)) for _ in range(draw.size("chunks") + 2)],
    }


def by_fit_truncated(model: Any, optimizer: rt.Optimizer, differentiate: Any, chunks: Any) -> Any:
    result = rt.fit_truncated(model, tiny_loss, chunks, optimizer, progress=False)
    return result.model, result.losses


train = Exercise(
    solutions.train,
    training_inputs,
    returns=("model", "losses"),
    oracle=by_fit_truncated,
    timed=["losses"],
    backwards=False,
    mistakes=mistakes.TRAIN,
    hints=[
        "Three things are carried round the loop: the model, its state, and the optimizer's state. "
        "Give each a value before the loop.",
        "Inside: `(value, state), gradients = differentiate(...)`, then one `optimizer.update`.",
    ],
    by_hand=False,
    forbid=[rt.fit_truncated],
    points=2,
)


def temperature_inputs(draw: Draw) -> dict[str, Any]:
    logits = 5 + draw.normal("vocabulary")
    return {"logits": logits, "temperature": [0.6, 1.7, 0.002][draw.case]}


def by_odds(logits: np.ndarray, temperature: float) -> np.ndarray:
    """Each token's probability is one over the sum of everyone's odds against it."""
    gaps = (logits - logits[:, None]) / temperature
    return np.array([1 / sum(math.exp(min(gap, 700)) for gap in row) for row in gaps])


with_temperature = Exercise(
    solutions.with_temperature,
    temperature_inputs,
    returns="probabilities",
    oracle=by_odds,
    mistakes=mistakes.WITH_TEMPERATURE,
    hints=[
        "Scale the logits, then take their softmax.",
        "Subtract the largest scaled logit before `np.exp`.",
    ],
)


def writing_inputs(draw: Draw) -> dict[str, Any]:
    table = draw.normal(1009, 50)

    def step(token: int, state: int | None) -> tuple[np.ndarray, int]:
        """A model whose every guess depends on all that it has read."""
        state = (31 * (state or 0) + int(token) + 1) % len(table)
        return table[state], state

    return {
        "step": step,
        "prompt": draw.integers(50, "prompt"),
        "length": draw.size("time"),
        "choose": lambda logits: int(np.argsort(logits)[-2]),  # so that argmax will not do
    }


def by_reading_it_all_again(step: Any, prompt: np.ndarray, length: int, choose: Any) -> np.ndarray:
    text = list(prompt)
    while len(text) < len(prompt) + length:
        state = None
        for token in text:
            logits, state = step(token, state)
        text.append(choose(logits))
    return np.array(text[len(prompt) :])


generate = Exercise(
    solutions.generate,
    writing_inputs,
    returns="written",
    oracle=by_reading_it_all_again,
    timed=["written"],
    backwards=False,
    mistakes=mistakes.GENERATE,
    conventions=mistakes.GENERATE_CONVENTIONS,
    hints=[
        "Write two loops: one reads the prompt, and the other writes.",
        "The second does three things each time: choose from the latest logits, record the token, "
        "and step on that token.",
    ],
    forbid=[rt.sample],
    points=2,
)
