"""Solutions to lesson 01, tensors and sequences."""

import numpy as np


def next_token_batch(
    ids: np.ndarray, starts: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Windows of a text, shaped (time, batch), and the token that follows each of their tokens."""
    positions = np.arange(length)[:, None] + starts
    inputs = ids[positions]
    targets = ids[positions + 1]
    return inputs, targets


def one_hot(ids: np.ndarray, size: int) -> np.ndarray:
    """Turn each id into a vector of zeros with a 1 at that id."""
    vectors = ids[..., None] == np.arange(size)
    return vectors.astype(float)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn the last axis into probabilities."""
    # Subtracting the largest logit leaves the result the same, and keeps exp from overflowing.
    largest = logits.max(axis=-1, keepdims=True)
    powers = np.exp(logits - largest)
    return powers / powers.sum(axis=-1, keepdims=True)


def cross_entropy(probabilities: np.ndarray, targets: np.ndarray) -> float:
    """The mean surprise at the targets."""
    size = probabilities.shape[-1]
    of_targets = (probabilities * one_hot(targets, size)).sum(axis=-1)
    surprises = -np.log(of_targets)
    return surprises.mean()


def bigram_gradient(weight: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy, for a model whose logits are rows of the weight."""
    probabilities = softmax(weight[inputs])
    errors = probabilities - one_hot(targets, len(weight))
    d_weight = np.zeros(weight.shape)
    # Each error is added to the row of its input token, as often as that token occurs.
    np.add.at(d_weight, inputs, errors)
    return d_weight / inputs.size
