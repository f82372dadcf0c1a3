"""Generated models and losses give the same numbers on both backends, and have their slopes."""

import numpy as np
import pytest

import rnn_teach as rt
from rnn_teach import xp

SIZE, TOKENS = 3, 5
PROGRAMS = 24

UNARY = [
    "xp.tanh(a)",
    "rt.sigmoid(a)",
    "rt.relu(a)",
    "rt.softmax(a)",
    "xp.roll(a, 1, -1)",
    "a[..., ::-1]",
    "xp.cumsum(a, -1) / 3",
    "a - xp.max(a, -1, keepdims=True)",
    "xp.clip(a, -0.3, 0.4)",
    "xp.sqrt(1 + a * a)",
    "a @ self.weight",
    "self.blocks['z'](a)",
    "self.frozen * a",
    "self.method(a)",
]
BINARY = [
    "a + b",
    "a * b",
    "a - 0.5 * b",
    "a / (2 + xp.sin(b))",
    "xp.where(a > b, a, 0.1 * b)",
    "xp.concatenate([a, b], -1)[..., 1:-2]",
    "xp.stack([a, b], -1).mean(-1)",
]


def formula(dice, depth=3):
    """A random function of `self`, `x` and `h`, as Python."""
    if depth == 0:
        return dice.choice(["x", "h"])
    outer = dice.choice(UNARY if dice.random() < 0.5 else BINARY)
    return f"(lambda a, b: {outer})({formula(dice, depth - 1)}, {formula(dice, depth - 1)})"


class Generated(rt.Cell):
    def __init__(self, dice):
        self.weight, self.start = rt.zeros((SIZE, SIZE)), rt.zeros(SIZE)
        self.blocks = {"z": rt.Dense(SIZE, SIZE), "a": rt.LayerNorm(SIZE, 0.1)}
        self.frozen, self.method = rt.fixed(dice.normal(size=SIZE)), self.through_blocks
        self.update, self.readout = (eval(f"lambda self, x, h: {formula(dice, d)}") for d in (3, 1))

    def through_blocks(self, x):
        return rt.Sequential(*self.blocks.values())(x)

    def zero_state(self, x):
        return {"slow": self.start + 0 * x, "fast": xp.zeros_like(x)}

    def __call__(self, x, state):
        fast = xp.tanh(x + self.update(self, x, state["fast"] + state["slow"]))
        output = fast + self.readout(self, x, fast)
        return rt.RNNOutput(output, {"slow": 0.9 * state["slow"] + 0.1 * fast, "fast": fast})


def cell(dice):
    kinds = [rt.BasicRNNCell, rt.LSTMCell, rt.GRUCell, rt.MinGRUCell, rt.ResetFirstGRUCell]
    return Generated(dice) if dice.random() < 0.5 else dice.choice(kinds)(SIZE, SIZE, seed=0)


def layer(dice):
    merge = str(dice.choice(["sum", "multiply"]))
    makers = [
        lambda: rt.RecurrentLayer(cell(dice)),
        lambda: rt.BidirectionalRecurrentLayer(cell(dice), cell(dice), merge),
        lambda: rt.Residual(rt.RecurrentLayer(cell(dice)), rt.LayerNorm(SIZE, 0.1)),
        lambda: rt.fixed(rt.GRU(SIZE, SIZE, seed=1).astype(np.float64)),
        lambda: rt.Function(eval(f"lambda a: {dice.choice(UNARY[:10])}")),
    ]
    return dice.choice(makers)()


def program(seed):
    dice = np.random.default_rng(seed)
    body = [layer(dice) for _ in range(dice.integers(1, 3))]
    model = rt.Sequential(rt.Embedding(TOKENS, SIZE), *body, rt.Dense(SIZE, TOKENS))
    model = rt.tree.map(lambda x: dice.normal(0, 0.6, x.shape), model)
    steps, batch = dice.integers(1, 6), dice.integers(1, 4)
    ids, labels = dice.integers(TOKENS, size=(2, steps, batch))
    lengths = dice.integers(1, steps + 1, batch) if dice.random() < 0.5 else None
    score = dice.choice(
        [
            rt.softmax_cross_entropy,
            lambda y, labels, mask: rt.mean_squared_error(y[..., 0], labels, mask),
            lambda y, labels, mask: rt.binary_cross_entropy(y[..., 1], labels > 1, mask),
        ]
    )

    def loss(model, ids, labels, lengths):
        mask = None if lengths is None else rt.length_mask(lengths, len(ids))
        return score(model(ids, lengths), labels, mask)

    return model, loss, (ids, labels, lengths)


def one_step(model, loss, batch):
    """The loss and, from a step of SGD with a rate of 1, the gradient."""
    result = rt.fit(model, loss, [batch], rt.SGD(1.0), progress=False)
    return result.losses[0], np.asarray(rt.tree.to_vector(model - result.model))


@pytest.mark.filterwarnings("error:Your code")
@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_both_backends_agree(seed):
    on_jax = one_step(*program(seed))
    rt.use_backend("autograd")
    for found, expected in zip(on_jax, one_step(*program(seed)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(8 * PROGRAMS))
def test_the_gradient_is_the_slope(seed):
    rt.use_backend("autograd")
    model, loss, batch = program(seed)
    value, gradient = one_step(model, loss, batch)
    nudge = np.random.default_rng(0).normal(0, 1e-7, len(gradient))
    ahead, behind = (loss(model + rt.tree.from_vector(d, model), *batch) for d in (nudge, -nudge))
    assert rt.evaluate(model, loss, [batch]) == pytest.approx(value)
    assert gradient @ nudge == pytest.approx((ahead - behind) / 2, rel=1e-4, abs=1e-13)
