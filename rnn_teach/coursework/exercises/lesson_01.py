"""Lesson 01, tensors and sequences: from token ids to a bigram model learned by descent."""

import math
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_01 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_01 as solutions


def window_inputs(draw: Draw) -> dict[str, Any]:
    starts = draw.random.choice(40, draw.size("batch"), replace=False)
    return {"ids": draw.random.permutation(60), "starts": starts, "length": draw.size("time")}


def windows_one_by_one(ids: np.ndarray, starts: np.ndarray, length: int) -> tuple[Any, Any]:
    rows = np.array([[ids[start + t] for start in starts] for t in range(length + 1)])
    return rows[:-1], rows[1:]


next_token_batch = Exercise(
    solutions.next_token_batch,
    window_inputs,
    returns=("inputs", "targets"),
    oracle=windows_one_by_one,
    mistakes=mistakes.NEXT_TOKEN_BATCH,
    conventions=mistakes.NEXT_TOKEN_BATCH_CONVENTIONS,
    hints=[
        "First build `positions`, shaped (length, batch): where in `ids` each input comes from.",
        "`positions[t, b]` is `t + starts[b]`: a column plus a row. Then use `ids[positions]`.",
    ],
)


def id_inputs(draw: Draw) -> dict[str, Any]:
    # The last id of the vocabulary never comes up.
    return {"ids": draw.integers("ids", "time", "batch"), "size": draw.size("ids") + 1}


one_hot = Exercise(
    solutions.one_hot,
    id_inputs,
    returns="vectors",
    oracle=lambda ids, size: np.asarray(rt.one_hot(ids, size)),
    mistakes=mistakes.ONE_HOT,
    hints=[
        "`vectors[t, b, k]` answers the question: is `ids[t, b]` equal to k?",
        "Compare `ids[:, :, None]` with `np.arange(size)`, and turn the result into floats.",
    ],
)


def logit_inputs(draw: Draw) -> dict[str, Any]:
    logits = draw.normal("time", "batch", "vocabulary", scale=1.5)
    if draw.case == 2:  # too large for exp, and too far apart for one shift to serve them all
        logits[0] += 1000
    return {"logits": logits}


softmax = Exercise(
    solutions.softmax,
    logit_inputs,
    returns="probabilities",
    oracle=lambda logits: np.exp(logits - np.logaddexp.reduce(logits, -1, keepdims=True)),
    mistakes=mistakes.SOFTMAX,
    hints=[
        "Three lines: subtract the maximum, take `np.exp`, divide by the sum.",
        "Both the maximum and the sum need `axis=-1, keepdims=True`.",
    ],
)


def guess_inputs(draw: Draw) -> dict[str, Any]:
    targets = draw.integers("vocabulary", "time", "batch")
    probabilities = draw.random.dirichlet([2] * draw.size("vocabulary"), targets.shape)
    return {"probabilities": probabilities, "targets": targets}


def mean_surprise(probabilities: np.ndarray, targets: np.ndarray) -> float:
    logs = [math.log(probabilities[*place, target]) for place, target in np.ndenumerate(targets)]
    return -sum(logs) / len(logs)


cross_entropy = Exercise(
    solutions.cross_entropy,
    guess_inputs,
    returns="loss",
    oracle=mean_surprise,
    mistakes=mistakes.CROSS_ENTROPY,
    conventions=mistakes.CROSS_ENTROPY_CONVENTIONS,
    hints=[
        "First get an array shaped (time, batch): the probability given to each target.",
        "Multiply by `one_hot(targets, size)` and sum over the last axis. Then log, mean, minus.",
    ],
    forbid=[rt.softmax_cross_entropy],
)


def bigram_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "weight": draw.normal("vocabulary", "vocabulary"),
        "inputs": draw.integers("vocabulary", "time", "batch"),
        "targets": draw.integers("vocabulary", "time", "batch"),
    }


def gradient_by_autograd(weight: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> Any:
    return rt.grad(lambda weight: rt.softmax_cross_entropy(weight[inputs], targets))(weight)


bigram_gradient = Exercise(
    solutions.bigram_gradient,
    bigram_inputs,
    returns="d_weight",
    oracle=gradient_by_autograd,
    mistakes=mistakes.BIGRAM_GRADIENT,
    hints=[
        "Compute the errors p − one-hot(target), shaped (time, batch, V). Each belongs in the row "
        "of its input token.",
        "Merge time and batch with `reshape(-1, V)`, in the errors and in the one-hot inputs. "
        "Then one matrix product adds every error to its row.",
    ],
    points=2,
)
