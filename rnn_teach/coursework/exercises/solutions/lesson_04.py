"""Solutions to lesson 04, backpropagation through time."""

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp

Gradients = tuple[Tensor, Tensor, Tensor, Tensor]


def total_derivatives(w: float, immediate: np.ndarray) -> np.ndarray:
    """How much each state changes the loss, both directly and through all the later states."""
    totals = np.zeros(len(immediate))
    carry = 0.0  # what arrives from the future
    for t in reversed(range(len(immediate))):
        totals[t] = immediate[t] + carry
        carry = w * totals[t]
    return totals


def step_pullback(
    x: Tensor, previous: Tensor, weight: Tensor, hidden: Tensor, d_hidden: Tensor
) -> Gradients:
    """Send the gradient of one step's new state back to all that the step used."""
    features = x.shape[1]
    input_weight, recurrent = weight[:features], weight[features:]
    slope = 1 - hidden**2  # tanh's derivative
    d_total = d_hidden * slope
    d_x = d_total @ input_weight.T
    d_previous = d_total @ recurrent.T
    d_weight = xp.concatenate([x, previous], axis=1).T @ d_total
    d_bias = d_total.sum(axis=0)
    return d_x, d_previous, d_weight, d_bias


def backpropagate(
    inputs: Tensor, initial: Tensor, weight: Tensor, hiddens: Tensor, d_outputs: Tensor
) -> Gradients:
    """The gradients for the inputs, the initial state, the weight and the bias."""
    steps = len(inputs)
    d_inputs = [None] * steps
    carry, d_weight, d_bias = 0, 0, 0
    for t in reversed(range(steps)):
        previous = hiddens[t - 1] if t > 0 else initial
        # A state is used twice, as an output and by the next step, so two gradients add.
        d_hidden = d_outputs[t] + carry
        d_inputs[t], d_previous, d_weight_now, d_bias_now = step_pullback(
            inputs[t], previous, weight, hiddens[t], d_hidden
        )
        carry = d_previous
        # Every step uses the same parameters, so the steps' shares add up.
        d_weight += d_weight_now
        d_bias += d_bias_now
    return xp.stack(d_inputs), carry, d_weight, d_bias


def language_model_gradients(
    parameters: dict[str, np.ndarray], tokens: np.ndarray, targets: np.ndarray, initial: np.ndarray
) -> tuple[float, dict[str, np.ndarray], np.ndarray]:
    """A character model's loss, the gradient for each parameter, and the final state."""
    embedding, recurrent = parameters["embedding"], parameters["recurrent"]
    readout = parameters["readout"]
    one_hot = np.eye(len(embedding))

    states = [initial]
    for ids in tokens:
        states.append(np.tanh(embedding[ids] + states[-1] @ recurrent + parameters["bias"]))
    logits = np.stack(states[1:]) @ readout + parameters["readout_bias"]
    probabilities = np.asarray(rt.softmax(logits))
    loss = -np.log((probabilities * one_hot[targets]).sum(axis=2)).mean()

    d_logits = (probabilities - one_hot[targets]) / targets.size
    gradients = {name: np.zeros_like(value) for name, value in parameters.items()}
    carry = 0
    for t in reversed(range(len(tokens))):
        previous, hidden = states[t], states[t + 1]
        d_hidden = d_logits[t] @ readout.T + carry
        d_total = d_hidden * (1 - hidden**2)
        carry = d_total @ recurrent.T
        gradients["readout"] += hidden.T @ d_logits[t]
        gradients["readout_bias"] += d_logits[t].sum(axis=0)
        gradients["recurrent"] += previous.T @ d_total
        gradients["bias"] += d_total.sum(axis=0)
        # Looking up a row of the embedding is the same as multiplying by a one-hot vector.
        gradients["embedding"] += one_hot[tokens[t]].T @ d_total
    return loss, gradients, states[-1]
