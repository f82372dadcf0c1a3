"""minGRU (Feng and others, 2024): a GRU whose gate and candidate do not look at the state."""

from __future__ import annotations

from rnn_teach.autodiff.layer import Pullback
from rnn_teach.autodiff.taps import tap
from rnn_teach.backend import Tensor, xp
from rnn_teach.cells.affine import Affine
from rnn_teach.cells.cell import Memory
from rnn_teach.cells.linear import LinearCell
from rnn_teach.tensor import glorot_uniform, sigmoid, zeros
from rnn_teach.tensor.checks import check_sizes
from rnn_teach.tensor.random import Seed


class MinGRUCell(LinearCell):
    """hidden = update * hidden + (1 − update) * candidate, where both come from the input alone.

    As in `GRUCell`, `update` is the share that is kept. The paper's z is 1 − update.
    """

    GATES = ("update", "candidate")
    MEMORY = Memory(state="hidden", gate="update")
    CIRCUIT = "min_gru"

    weight: Tensor
    bias: Tensor | None

    def coefficients(self, x: Tensor) -> tuple[Tensor, Tensor, Pullback]:
        totals = self._affine(x)
        # This is how much of the old state to keep.
        update = tap("update", sigmoid(totals[:, : self.hidden_size]))
        # This is what could be written. It needs no tanh, since no state is fed back into it.
        candidate = tap("candidate", totals[:, self.hidden_size :])
        add = (1 - update) * candidate

        def pullback(d_coefficients: tuple[Tensor, Tensor]) -> tuple[MinGRUCell, Tensor]:
            d_keep, d_add = d_coefficients
            # The update gate is used twice, to keep and to add, so two gradients add.
            d_update = d_keep - d_add * candidate
            d_candidate = d_add * (1 - update)
            # The derivative of a sigmoid with value y is y (1 − y).
            d_update_total = d_update * update * (1 - update)
            d_totals = xp.concatenate([d_update_total, d_candidate], axis=1)
            d_weight, d_bias = self._affine.gradient(x, d_totals)
            d_x = d_totals @ self.weight.T
            return self.gradient(weight=d_weight, bias=d_bias), d_x

        return update, add, pullback

    # The rest makes the parameters, and says where they are.

    def __init__(
        self, input_size: int, hidden_size: int, *, bias: bool = True, seed: Seed = None
    ) -> None:
        check_sizes(input_size=input_size, hidden_size=hidden_size)
        self.weight = glorot_uniform((input_size, 2 * hidden_size), seed)
        self.bias = zeros(2 * hidden_size) if bias else None

    @property
    def _affine(self) -> Affine:
        return Affine(self.weight, self.bias)

    @property
    def input_size(self) -> int:
        return self.weight.shape[0]

    @property
    def hidden_size(self) -> int:
        return self.weight.shape[1] // 2
