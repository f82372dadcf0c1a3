"""Noticing probabilities where logits belong. Squashed again, they give wrong numbers."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from rnn_teach.backend import Tensor, backend, xp
from rnn_teach.backend.private_names import trace_of

latest_sigmoid: ContextVar[Any] = ContextVar("the latest sigmoid's result", default=None)
"""Nothing in their values gives a sigmoid's results away, so the latest ones are remembered."""

_ROWS_READ = 16


def refuse_sigmoid(logits: Tensor, user: str) -> None:
    latest = latest_sigmoid.get()
    if getattr(latest, "size", None) != logits.size or trace_of(latest) != trace_of(logits):
        return
    is_same = (xp.ravel(latest) == xp.ravel(logits)).all() & (logits.size > 0)
    _refuse(is_same, f"{user} takes logits, but these are a sigmoid's probabilities", "sigmoid")


def refuse_softmax(logits: Tensor, user: str) -> None:
    if logits.size == 0 or logits.shape[-1] < 2:
        return
    known = backend.concrete(logits)
    if known is not None and known[(0,) * (known.ndim - 1)].min() < 0:
        return  # The first row usually settles it.
    rows = backend.stop_gradient(logits) if known is None else known
    rows = rows.reshape(-1, rows.shape[-1])[:_ROWS_READ]
    add_up_to_one = (rows >= 0).all() & (abs(rows.sum(-1) - 1) < 1e-3).all()
    # Logits written by hand can be one-hot or all alike, and are taken as they are.
    are_plain = ((rows == 0) | (rows == 1)).all() | (rows == rows[..., :1]).all()
    problem = f"{user} takes logits, but these are probabilities: every row adds up to 1"
    _refuse(add_up_to_one & ~are_plain, problem, "softmax")


def _refuse(is_wrong: Tensor, problem: str, squashing: str) -> None:
    known = backend.concrete(is_wrong)
    if known is None:
        backend.require(~is_wrong)
    elif known:
        raise ValueError(
            f"{problem}.\nIt applies the {squashing} itself, so leave that out of the model."
        )
