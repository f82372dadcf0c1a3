"""Solutions to lesson 15, the parallel scan. A step turns a state h into keep * h + add."""

from rnn_teach import Tensor, xp

Step = tuple[Tensor, Tensor]  # keep, add


def combine(first: Step, second: Step) -> Step:
    """The one step that does the same as two in a row."""
    (first_keep, first_add), (second_keep, second_add) = first, second
    return second_keep * first_keep, second_keep * first_add + second_add


def doubling_round(keep: Tensor, add: Tensor, span: int) -> Step:
    """Join each entry to the one `span` places before it. The first few have no such partner."""
    earlier = keep[:-span], add[:-span]
    later = keep[span:], add[span:]
    new_keep, new_add = combine(earlier, later)
    return xp.concatenate([keep[:span], new_keep]), xp.concatenate([add[:span], new_add])


def parallel_scan(keep: Tensor, add: Tensor, initial: Tensor) -> Tensor:
    """The lesson's scan: the state after every step, in about log₂(time) rounds."""
    span = 1
    while span < len(keep):
        keep, add = doubling_round(keep, add, span)
        span *= 2
    return keep * initial + add


def scan_pullback(
    keep: Tensor, initial: Tensor, hiddens: Tensor, d_outputs: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients follow a recurrence of the same form, from the last step to the first."""
    # The gradient comes back to each state through the gate of the step after it.
    next_keep = xp.concatenate([keep[1:], xp.zeros_like(keep[:1])])
    d_hiddens = parallel_scan(next_keep[::-1], d_outputs[::-1], xp.zeros_like(initial))[::-1]
    previous = xp.concatenate([initial[None], hiddens[:-1]])
    d_keep = d_hiddens * previous
    d_add = d_hiddens
    d_initial = keep[0] * d_hiddens[0]
    return d_keep, d_add, d_initial


def signed_pullback(total: Tensor, candidate: Tensor, d_keep: Tensor, d_add: Tensor) -> Step:
    """The pullback of the step with keep = tanh(total) and add = (1 − keep) × candidate."""
    keep = xp.tanh(total)
    # The gate is used twice, as a result and inside `add`, so two gradients meet.
    d_gate = d_keep - d_add * candidate
    d_total = d_gate * (1 - keep**2)
    d_candidate = d_add * (1 - keep)
    return d_total, d_candidate
