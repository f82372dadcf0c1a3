"""Gradients through `xp`, above all where autograd alone is silently wrong or has none."""

from contextlib import suppress

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from specimens import assert_close, examples, normal, slope, thinned

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.backend.autograd_numpy.checked import CHECKED

CUBE, MATRIX, ROW = normal(3, 3, 3), normal(2, 3), normal(3)

# In each, x is a cube, so that a gradient on the wrong axes still has the right shape.
EXPRESSIONS = """
x * x - x + x
x[0] * x - x[0, :, :1] + x[0, 0]
x[0] @ x[1]
x[0, :2] @ x + x[0, 0] @ x[1]
xp.where(CUBE > 0, x[0, 0], 0)
xp.where(ROW > 0, 1.0, x[0, :, :1])
xp.transpose(x, (-1, 0, 1))
x.transpose((1, -1, 0))
xp.permute_dims(x, (2, 0, -2))
xp.moveaxis(x, -1, 0)
xp.rollaxis(x, -1)
xp.matrix_transpose(x)
xp.repeat(x, 2, axis=-1)
x.repeat(2, -1)
xp.tile(x, 2)
xp.tile(x[0], (2, 1, 2))
xp.flip(x, -1)
xp.roll(x, (1, 2), (0, -1))
xp.rot90(x, 1, (1, 2))
xp.take(x, np.array([0, 0, 2]), axis=-1)
xp.take_along_axis(x, np.zeros((3, 3, 2), int), -1)
xp.broadcast_to(x[0], (2, 3, 3))
xp.diag(x[0, :2])
xp.diag(x[0, 0], -1)
xp.diagonal(x, 1, -1, 0)
xp.trace(x, 0, 1, 2)
xp.tril(x[0, 0])
xp.triu(x, 1)
xp.pad(x, 1, constant_values=3)
xp.pad(x[0], ((2, 0), (0, 1)), "edge")
xp.delete(x, 1, 1)
xp.sort(x)
xp.sort(x, axis=0)
x[np.array([0, 0]), :, np.array([1, 1])]
x[..., None, ::-2]
xp.split(x, [1], -1)[1]
xp.unstack(x, axis=1)[2]
xp.stack([x, 2 * x], -2)
xp.concatenate([x, CUBE, x], axis=-1)
xp.asarray([x[0], 2 * x[1]])
xp.full((2, 3), x[0, 0])
xp.full_like(MATRIX, x[0, 0, 0])
xp.clip(x[0, 0], MATRIX - 1, MATRIX + 1)
xp.clip(x, min=0)
xp.maximum(x[0, 0], MATRIX)
xp.max(x, axis=(0, -1), keepdims=True)
x.mean(axis=-2)
xp.std(x, axis=-1, ddof=1)
xp.average(x, axis=1, weights=xp.abs(x[0, 0]))
xp.cumsum(x, axis=-1)
xp.cumprod(x, axis=-2)
xp.cumprod(x - CUBE * (CUBE > 1))
xp.prod(x - CUBE * (CUBE > 0.5), axis=-1)
(x - CUBE * (CUBE > 0.5)).prod(0)
x.astype(int) * x
xp.astype(x, int) * x
xp.outer(x[0], x[1, 1])
xp.vdot(x, x)
xp.kron(x, x[:2, :1])
xp.kron(x[0, 0], MATRIX)
xp.einsum("...k,...k->...", x, x[0])
xp.tensordot(x, x, ([-1, 0], [0, 1]))
x[0] @ x
xp.linalg.norm(x, axis=(0, -1), keepdims=True)
xp.linalg.norm(x[0, 0], np.inf)
xp.linalg.norm(x, 1, axis=-1)
xp.linalg.norm(x, 3, axis=0, keepdims=True)
xp.linalg.norm(x[0], 2)
xp.linalg.norm(x[0], np.inf)
xp.linalg.norm(x, "nuc", axis=(0, -1))
xp.linalg.solve(x, ROW)
xp.linalg.solve(x[0], x)
xp.linalg.matrix_power(x[0], 5)
xp.linalg.matrix_power(x, -2)
""".strip().splitlines()


def assert_gradient(function, reference, x):
    """`function` gives the values of `reference`, which is plain NumPy, and has its slope."""
    weights, direction = normal(*np.shape(reference(x))), normal(*x.shape, seed=1)

    def loss(x):
        return xp.sum((y := function(x)) * weights), y

    gradient, value = rt.jit(rt.grad(loss, has_aux=True))(x)
    assert_close(value, reference(x))
    assert gradient.shape == x.shape
    expected = slope(lambda x: np.sum(reference(x) * weights), x, direction)
    assert_close(np.sum(gradient * direction), expected, 1e-6)


@pytest.mark.parametrize("expression", thinned(EXPRESSIONS, 6))
def test_expression(expression):
    function, reference = (eval(f"lambda x: {expression}", globals() | {"xp": m}) for m in (xp, np))
    assert_gradient(function, reference, CUBE)


@examples(60)
@given(st.data(), arrays.array_shapes(max_dims=3, max_side=3))
def test_moving_and_reducing_along_any_axis(data, shape):
    name, *arguments = data.draw(
        st.sampled_from(
            [("repeat", 2), ("roll", 1), ("take", np.array([0, 0])), ("swapaxes", 0), ("flip",)]
            + [(name,) for name in ("cumsum", "cumprod", "sort", "sum", "prod", "max", "var")]
        )
    )
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    function, reference = (lambda x, m=m: getattr(m, name)(x, *arguments, axis) for m in (xp, np))
    assert_gradient(function, reference, normal(*shape))


@examples(40)
@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=3, max_side=3))
def test_where_with_any_broadcasting(shapes):
    condition, x, other = (normal(*shape, seed=i) for i, shape in enumerate(shapes.input_shapes))
    function, reference = (lambda x, m=m: m.where(condition > 0, x, other) for m in (xp, np))
    assert_gradient(function, reference, x)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.sum(x, where=ROW > 0),
        lambda m, x: x.mean(where=ROW > 0),
        lambda m, x: m.max(x, initial=9.0),
        lambda m, x: m.var(x, correction=1),
    ],
)
def test_an_option_that_has_no_rule_is_refused_and_never_ignored(function):
    try:
        assert_gradient(lambda x: function(xp, x), lambda x: function(np, x), ROW)
    except NotImplementedError as error:
        assert "no gradient with" in str(error)


@pytest.mark.parametrize(
    "function",
    [xp.mean, xp.max, xp.std, lambda x: xp.maximum(x, 0), lambda x: xp.where(x > 0, x, 0)],
)
def test_a_float32_gradient_stays_float32_on_its_way_back(function):
    seen = []
    spy = rt.attach_pullback(lambda x: x, lambda x: (x, lambda d: (seen.append(d.dtype) or d,)))
    gradient = rt.grad(lambda x: xp.sum(function(spy(x))))(ROW.astype(np.float32))
    assert {gradient.dtype, *seen} == {np.dtype(np.float32)}


@pytest.mark.filterwarnings("error")
def test_extreme_inputs_have_finite_gradients_and_no_warnings():
    large = np.array([-1e4, -100, 100, 1e4], np.float32)
    for function in (xp.tanh, rt.sigmoid, rt.softmax):
        assert_close(rt.grad(lambda x, f=function: xp.sum(f(x)))(large), np.zeros(4), 1e-30)
    assert rt.grad(lambda x: xp.sum(rt.relu(x)))(np.array([-1.0, 0, 1])).tolist() == [0, 0, 1]
    assert_close(rt.grad(rt.global_norm)(np.zeros(3)), np.zeros(3))


def test_other_users_of_autograd_see_no_change():
    rt.grad(lambda x: xp.sum(xp.flip(x)))(ROW)
    with pytest.raises(NotImplementedError):
        autograd.grad(lambda x: anp.sum(anp.take(x, [0])))(ROW)


def test_trees_go_in_and_come_out_of_a_differentiated_function():
    def function(tree, scale):
        return tree["a"] * scale, (tree["a"] + tree["b"].cell, tree["b"].cell ** 2), tree["ids"]

    tree = {"a": ROW, "b": rt.LSTMState(ROW, 2 * ROW), "ids": np.arange(2)}
    _, pullback = rt.value_with_pullback(function, tree, 3.0)
    ones = np.ones(3)
    expected = {"a": 13 * ones, "b": rt.LSTMState(0 * ones, 10 + 400 * ROW), "ids": None}
    assert_close(pullback((ones, (10 * ones, 100 * ones), None)), (expected, ROW.sum()))


def test_aux_comes_back_as_plain_values():
    (loss, aux), gradient = rt.value_and_grad(lambda x: (x @ x, [2 * x, "note"]), True)(ROW)
    assert_close((loss, np.asarray(aux[0]), gradient), (ROW @ ROW, 2 * ROW, 2 * ROW))
    assert aux[1] == "note"


def test_an_order_that_depends_on_memory_layout_is_refused():
    x = np.arange(6.0).reshape(2, 3)
    for flattened in (lambda x: xp.reshape(x.T, -1, order="A"), lambda x: x.T.ravel(order="K")):
        with pytest.raises(NotImplementedError, match="order"):
            rt.grad(lambda x, flattened=flattened: flattened(x)[1])(x)


POSITIVE = np.random.default_rng(0).uniform(0.2, 0.8, (3, 3, 3))
BORROWED = {
    "arccosh": ["xp.arccosh(x + 1)"],
    "angle": ["xp.angle(x + 1j * x[0])"],
    "conjugate": ["xp.imag(xp.conjugate(x * (1 + 2j)) * x)"],
    "real": ["xp.real(xp.exp(1j * x) * x)", "xp.abs(x + 1j * x[0])"],
    "imag": ["xp.imag(xp.exp(1j * x))"],
    "atleast_3d": ["xp.atleast_3d(x[0])", "xp.atleast_3d(x[0, 0])"],
    "cumsum": ["xp.cumsum(x)", "xp.cumsum(x, 0)", "x.cumsum(axis=-2)"],
    "diff": ["xp.diff(x)", "xp.diff(x, 2, 0)", "xp.diff(x, axis=-2)", "xp.diff(x, 3)"],
    "dot": ["xp.dot(x, x)", "xp.dot(x[0, 0], x)", "xp.dot(x, x[0, 0])", "xp.dot(x[0, 0, 0], x)"],
    "inner": ["xp.inner(x, x[0])", "xp.inner(x[0, 0], x[1, 1])"],
    "matmul": ["x[:1] @ x", "x[0, 0] @ x", "x @ x[0, 0]", "x[0, 0] @ x[1, 1]"],
    "einsum": [
        "xp.einsum('ijk,kl', x, x[0])",
        "xp.einsum('ijk,ij->k', x, x[0, :1])",
        "xp.einsum('ijk->j', x)",
    ],
    "tensordot": ["xp.tensordot(x, x)", "xp.tensordot(x, x[0], 0)", "xp.tensordot(x, x, (0, -1))"],
    "expand_dims": ["xp.expand_dims(x, (0, -1))"],
    "squeeze": ["xp.squeeze(x[:1, :, :1])", "xp.squeeze(x[:1, :, :1], -1)"],
    "moveaxis": ["xp.moveaxis(x, (0, 1), (-1, 0))"],
    "swapaxes": ["xp.swapaxes(x, -1, 0)"],
    "det": ["xp.linalg.det(x)"],
    "slogdet": ["xp.linalg.slogdet(x)[1]"],
    "inv": ["xp.linalg.inv(x + 2 * np.eye(3))"],
    "solve": ["xp.linalg.solve(x + 2 * np.eye(3), x)"],
    "svd": [
        "xp.linalg.svd(x[:, :2], compute_uv=False)",
        "xp.linalg.svd(x[0], full_matrices=False)[0] ** 2",
    ],
}


def uses_of(name):
    if name in BORROWED:
        return BORROWED[name]
    if getattr(getattr(np, name), "nin", 1) == 2:
        return [
            f"xp.{name}(x, 2 * x[0, :, :1])",
            f"xp.{name}(0.55, x)",
            f"xp.{name}(x[0, 0], 2 * x)",
        ]
    return [f"xp.{name}(x)"]


@pytest.mark.parametrize("name", thinned(CHECKED.split(), 12))
def test_every_rule_that_we_take_from_autograd_is_right(name):
    for use in uses_of(name):
        function, reference = (eval(f"lambda x: {use}", {"xp": m, "np": np}) for m in (xp, np))
        assert_gradient(function, reference, POSITIVE)


@pytest.mark.parametrize(
    "use",
    thinned(
        [
            "xp.abs(xp.fft.rfft(x, 4, norm='forward'))",
            "xp.array(x, dtype=int) + xp.array([x, x], ndmin=5)",
            "xp.array_split(x, [2, 1])[2]",
            "xp.hsplit(x, [1])[1] + xp.vsplit(x, 3)[1][:, 1:]",
            "xp.hstack([x, x]) + xp.append(x, x, 1) + xp.vstack([x[:1], x[1:]]).sum()",
            "xp.einsum('iij->j', x)",
            "xp.einsum('ii->i', x[0])",
            "xp.diff(x, prepend=0)",
            "xp.diff(x, append=x)",
            "xp.nan_to_num(x, nan=1.0)",
            "xp.sum(x, dtype=int) * x",
            "xp.add(x, 1, where=x > 0.5, out=np.zeros(x.shape))",
            "xp.cumsum(x, dtype=int) * x.ravel()",
            "xp.linalg.cholesky(x[0] + 3 * np.eye(3))",
            "xp.gradient(x, 2.0, axis=0)",
            "xp.partition(x, 1, axis=0)",
            "xp.cross(x, x[0], axis=0)",
            "xp.linspace(x[0, 0, 0], 1, 4, endpoint=False)",
            "xp.linalg.svd(x[0] + x[0].T, compute_uv=False, hermitian=True)",
        ],
        100,
    ),
)
def test_a_rarer_use_is_right_or_refused(use):
    function, reference = (eval(f"lambda x: {use}", {"xp": m, "np": np}) for m in (xp, np))
    with suppress(NotImplementedError, TypeError):
        assert_gradient(function, reference, POSITIVE)
