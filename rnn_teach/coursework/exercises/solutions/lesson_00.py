"""Solutions to lesson 00, a first look."""

import numpy as np


def count_pairs(ids: np.ndarray, size: int) -> np.ndarray:
    """Entry [a, b] is how often character b comes straight after character a."""
    counts = np.zeros((size, size))
    for t in range(len(ids) - 1):
        first, second = ids[t], ids[t + 1]
        counts[first, second] += 1
    return counts


def to_probabilities(counts: np.ndarray, extra: float) -> np.ndarray:
    """Scale each row to add up to 1. The extra count gives a pair never seen some probability."""
    padded = counts + extra
    totals = padded.sum(axis=1, keepdims=True)
    return padded / totals


def average_surprise(table: np.ndarray, ids: np.ndarray) -> float:
    """The mean surprise, in bits, at each character of a text after the first."""
    probabilities = table[ids[:-1], ids[1:]]
    surprises = -np.log2(probabilities)
    return surprises.sum() / len(surprises)


def replay_memory(forget: np.ndarray, input: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    """The value of one LSTM unit's cell after each step, given its gates."""
    cell, cells = 0.0, []
    for t in range(len(forget)):
        written = input[t] * candidate[t]
        cell = forget[t] * cell + written
        cells.append(cell)
    return np.array(cells)
