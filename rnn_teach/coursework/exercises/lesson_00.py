"""Lesson 00, a first look: the bigram baseline, and an LSTM's memory replayed from its gates."""

import math
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_00 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_00 as solutions


def text_inputs(draw: Draw) -> dict[str, Any]:
    # Long enough for pairs to repeat, and for their counts to differ from the reversed pairs'.
    return {"ids": draw.integers("vocabulary", 60), "size": draw.size("vocabulary") + draw.case}


def pairs_by_counter(ids: np.ndarray, size: int) -> np.ndarray:
    seen = Counter(pairwise(ids.tolist()))
    return np.array([[seen[a, b] for b in range(size)] for a in range(size)], float)


count_pairs = Exercise(
    solutions.count_pairs,
    text_inputs,
    returns="counts",
    oracle=pairs_by_counter,
    mistakes=mistakes.COUNT_PAIRS,
    hints=[
        "Start from `np.zeros((size, size))`, walk along the text, and add 1 for each pair.",
        "`zip(ids[:-1], ids[1:])` gives each character together with the one after it.",
    ],
)


def count_inputs(draw: Draw) -> dict[str, Any]:
    counts = draw.integers(9, "vocabulary", "vocabulary").astype(float)
    return {"counts": counts, "extra": draw.random.uniform(0.1, 0.9)}


def shares_by_row(counts: np.ndarray, extra: float) -> np.ndarray:
    return np.array([[(n + extra) / (sum(row) + len(row) * extra) for n in row] for row in counts])


to_probabilities = Exercise(
    solutions.to_probabilities,
    count_inputs,
    returns="table",
    oracle=shares_by_row,
    mistakes=mistakes.TO_PROBABILITIES,
    hints=[
        "Add `extra` to every count first. Then divide each row by its own total.",
        "`a.sum(axis=1, keepdims=True)` is a column that holds the total of each row of `a`.",
    ],
)


def table_inputs(draw: Draw) -> dict[str, Any]:
    size = draw.size("vocabulary")
    return {"table": draw.random.dirichlet([2] * size, size), "ids": draw.integers(size, 24)}


def bits_of_the_whole_text(table: np.ndarray, ids: np.ndarray) -> float:
    return math.log2(1 / math.prod(table[a][b] for a, b in pairwise(ids))) / (len(ids) - 1)


average_surprise = Exercise(
    solutions.average_surprise,
    table_inputs,
    returns="bits",
    oracle=bits_of_the_whole_text,
    mistakes=mistakes.AVERAGE_SURPRISE,
    hints=[
        "For each pair (a, b) in the text, the model gave `table[a, b]` to what really came next.",
        "`table[ids[:-1], ids[1:]]` picks all those probabilities at once. Then use `np.log2`.",
    ],
)


def gate_inputs(draw: Draw) -> dict[str, Any]:
    forget, input = draw.random.uniform(0.2, 0.9, (2, draw.size("time") + 2))
    return {"forget": forget, "input": input, "candidate": np.tanh(draw.normal(len(forget)))}


def memory_unrolled(forget: np.ndarray, input: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    """Everything written so far, each shrunk by all the forget gates that came after it."""
    kept = np.cumprod(forget)
    return kept * np.cumsum(input * candidate / kept)


replay_memory = Exercise(
    solutions.replay_memory,
    gate_inputs,
    returns="cells",
    oracle=memory_unrolled,
    timed=["cells"],
    backwards=False,
    mistakes=mistakes.REPLAY_MEMORY,
    hints=[
        "Keep one number, `cell`, that starts at 0, and a list of the values that it has had.",
        "Loop over `zip(forget, input, candidate)`. Update `cell` by the formula, then append it.",
    ],
)
