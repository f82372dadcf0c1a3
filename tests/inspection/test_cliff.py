import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt
from rnn_teach.inspection.experiments.cliff import (
    clip_by_value,
    descend,
    loss_and_gradient,
    steepest_bias,
)


def plain_loss(parameters):
    x = 0.5
    for _ in range(50):
        x = parameters[0] / (1 + anp.exp(-x)) + parameters[1]
    return (1 / (1 + anp.exp(-x)) - 0.7) ** 2


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(3, 6), st.floats(-3.5, -0.5))
def test_loss_and_gradient_agree_with_autograd(w, b):
    loss, gradient = autograd.value_and_grad(plain_loss)(np.array([w, b]))
    expected = pytest.approx([loss, *gradient], rel=1e-6, abs=1e-12)
    assert list(loss_and_gradient(w, b)) == expected
    assert np.ravel(loss_and_gradient(np.array([w]), b)) == expected


def test_the_wall_is_where_the_start_is_an_unstable_resting_place():
    wall = steepest_bias(5)
    assert wall == pytest.approx(0.5 - 5 / (1 + np.exp(-0.5)), abs=1e-4)
    assert plain_loss([5, wall - 0.00025]) - plain_loss([5, wall + 0.00025]) > 0.3


def test_descent_leaps_off_the_wall_unless_it_is_clipped():
    free = descend((5, -2), 0.3, 80)
    clipped = descend((5, -2), 0.3, 80, rt.clip_by_global_norm, 0.1)
    for step in (0, 20, 50):
        here = np.array([free.w[step], free.b[step]])
        after = here - 0.3 * autograd.grad(plain_loss)(here)
        assert [free.w[step + 1], free.b[step + 1]] == pytest.approx(after)
    assert clipped.step_lengths == pytest.approx(0.3 * np.minimum(clipped.gradient_norms[:-1], 0.1))
    assert free.step_lengths.max() > 1
    assert free.losses[-1] > free.losses[0] > 10 * clipped.losses[-10:].min()


def test_clipping_by_value_turns_the_step_to_the_diagonal():
    path = descend((5, steepest_bias(5)), 0.5, 1, clip_by_value, 0.1)
    assert [*np.diff(path.w), *np.diff(path.b)] == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize("form", [list, tuple, np.array, lambda pair: (pair, 7.0)])
def test_a_clipping_function_may_return_the_pair_in_any_usual_form(form):
    halved = descend((5, -2), 0.2, 5, lambda pair, _: form([part / 2 for part in pair]))
    assert halved.b == pytest.approx(descend((5, -2), 0.1, 5).b)


def test_a_broken_clipping_function_is_explained():
    with pytest.raises(TypeError, match="must return the clipped pair"):
        descend((5, -2), 0.1, 5, lambda pair, limit: None)
    with pytest.raises(ValueError, match=r"into \[nan"):
        descend((5, -2), 0.1, 5, lambda pair, limit: [np.nan, 0])
