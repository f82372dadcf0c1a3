import numpy as np
import pytest

from rnn_teach.inspection.checks.comparison import compare
from rnn_teach.inspection.checks.error_patterns import first_parting, pattern, places

TRUE = np.random.default_rng(0).normal(size=(4, 4))


@pytest.mark.parametrize(
    ("yours", "said"),
    [
        (TRUE, "agree"),
        (TRUE.T, "transpose"),
        (-TRUE, "opposite sign"),
        (TRUE / 4, "times 0.25"),
        (0 * TRUE, "all zeros"),
        (TRUE * [1, 2, 3, 1], "columns 1 to 2"),
        (TRUE + np.array([[0], [0], [0], [1]]), "row 3"),
        (TRUE + np.eye(4), "4 of 16"),
        (TRUE * [1, 1, np.nan, 1], "NaN"),
        (TRUE[0], "shaped (4,)"),
        (None, "missing"),
    ],
)
def test_the_pattern_of_a_difference_is_named(yours, said):
    (place,) = places(compare({"d": yours}, {"d": TRUE}))
    assert said in pattern(place)


@pytest.mark.parametrize(("backwards", "first"), [(True, 3), (False, 1)])
def test_the_first_parting_is_the_first_step_computed_however_small(backwards, first):
    true = np.ones((5, 2, 3)) * 0.1 ** np.arange(5)[:, None, None]
    yours = true.copy()
    yours[[1, 3], 1, 2] *= 1.01
    arrays = [{"bias": TRUE, "d_x": d_x} for d_x in (yours, true)]
    found = places(compare(*arrays, timed=["d_x"], backwards=backwards))
    assert [place.matches for place in found] == [True, True, False, True, False, True]
    place = found[first_parting(found)]
    assert (place.part.name, place.step, place.worst) == ("d_x", first, (1, 2))
    assert place.wrong.sum() == 1
    assert first_parting(places(compare(true, true))) is None
