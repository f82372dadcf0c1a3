import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnn_teach.inspection.experiments.elements import follow, named

AXES = ("time", "batch", "features")
X = np.random.default_rng(0).uniform(1, 2, (4, 2, 3))
ARRAYS = {"x": X, "bias": np.array([3.0, 5, 7])}
TENSORS = {"x": named("x", X, AXES), "bias": named("bias", ARRAYS["bias"], AXES[2:])}
STAGES = [
    "({})[::-1]",
    "({})[None][0]",
    "({}).T.T",
    "({}) + bias",
    "({}) * x",
    "({})[[1, 1, 0, 2]]",
]
ENDINGS = ["{}", "({}).T", "({}).reshape(2, -1)", "({}).sum(axis=1)", "({})[1:3, 0]", "({}).mean()"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(STAGES), max_size=3), st.sampled_from(ENDINGS))
def test_an_element_reaches_exactly_the_results_that_change_when_it_does(stages, ending):
    expression = "x"
    for stage in [*stages, ending]:
        expression = stage.format(expression)
    followed, by_numpy = follow(expression, TENSORS), eval(expression, dict(ARRAYS))
    np.testing.assert_allclose(followed.result.values, by_numpy)
    changed = []
    for name in followed.inputs:
        for bump in np.eye(ARRAYS[name].size):
            bumped = ARRAYS[name] + bump.reshape(ARRAYS[name].shape)
            changed.append(eval(expression, ARRAYS | {name: bumped}) != by_numpy)
    np.testing.assert_array_equal(followed.made_from, np.stack(changed, -1))


@pytest.mark.parametrize(
    ("expression", "axes"),
    [
        ("x.swapaxes(0, 1)", ("batch", "time", "features")),
        ("x.reshape(8, 3)", ("time×batch", "features")),
        ("x.reshape(2, 4, 3)", ("time", "time×batch", "features")),
        ("x.sum(0)[None] + bias", ("", "batch", "features")),
        ("x[:3, 0, 0] + bias", ("time with features",)),
    ],
)
def test_the_results_axes_are_named_for_what_changes_along_them(expression, axes):
    assert follow(expression, TENSORS).result.axes == axes


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("y + 1", "x, bias"),
        ("x.tofile('a')", "cannot be followed"),
        ("x.reshape(5, 5)", "cannot reshape"),
        ("x + x.T", "broadcast"),
        ("x[9:]", "empty"),
        ("x.reshape(x.nonsense)", "x.nonsense cannot be followed"),
        ("np.load(x)", "cannot be followed"),
        ("x.ravel()[:, None] * x.ravel()", "Use a slice"),
    ],
)
def test_an_expression_that_cannot_be_shown_says_why(expression, said):
    with pytest.raises(ValueError, match=said):
        follow(expression, TENSORS)


@pytest.mark.parametrize(
    "expression",
    [
        "x.reshape(4*2, 3)",
        "x.reshape(x.shape[0], -1)",
        "x.reshape(len(x) // 2, x.size // 2)",
        "x.reshape(x.shape[::-1])",
        "x[x > 1.5]",
        "x[(x > 1.2) & ~(x >= 1.7)]",
        "x[..., np.newaxis]",
        "x[:, :, bias != 5]",
        "x * (x > 1.5) / x.shape[-1]",
        "np.swapaxes(x, 0, 1).sum(axis=-1)",
    ],
)
def test_sizes_masks_and_new_axes_mean_what_they_do_in_numpy(expression):
    by_numpy = eval(expression, ARRAYS | {"np": np})
    np.testing.assert_array_equal(follow(expression, TENSORS).result.values, by_numpy, strict=True)
