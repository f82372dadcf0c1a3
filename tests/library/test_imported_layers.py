"""The pullbacks of the layers that other frameworks' models need, against finite differences."""

import numpy as np
import pytest
from specimens import (
    LENGTHS,
    assert_close,
    both_ways,
    cell_of,
    dot,
    randomized,
    sequences,
    slope,
    token_ids,
)

import rnn_teach as rt

LAYERS = {
    "reset first": rt.RecurrentLayer(rt.ResetFirstGRUCell(3, 4)),
    "reset first, no bias": rt.RecurrentLayer(rt.ResetFirstGRUCell(3, 4, bias=False)),
    "reversed": rt.ReversedRecurrentLayer(cell_of("lstm")),
    "reversed, as read": rt.ReversedRecurrentLayer(cell_of("gru"), line_up=False),
    "batch first": rt.BatchFirst(both_ways("gru", "multiply")),
}


def assert_right_gradient(function, point):
    direction = randomized(point, seed=1)
    assert_close(dot(rt.grad(function)(point), direction), slope(function, point, direction), 1e-6)


@pytest.mark.parametrize("lengths", [None, LENGTHS])
@pytest.mark.parametrize("name", LAYERS)
def test_gradients_of_outputs_states_and_summaries(name, lengths):
    layer = randomized(LAYERS[name])
    x = sequences().swapaxes(0, int(layer.batch_first))

    def loss(point):
        layer, x, state = point
        results = layer.run(x, state, lengths), rt.Summary(layer)(x, lengths)
        return dot(results, randomized(results, seed=2))

    assert_right_gradient(loss, (layer, x, randomized(layer.run(x).state)))


def test_reading_backwards_is_the_backward_half_of_both_directions():
    both = both_ways("lstm")
    layer = rt.ReversedRecurrentLayer(both.backward.cell)
    assert_close(layer(sequences(), LENGTHS), both(sequences(), LENGTHS)[..., 4:])
    summaries = [rt.Sequential(x).summary(sequences(), None, LENGTHS) for x in (layer, both)]
    assert_close(summaries[0], summaries[1][:, 4:])


def test_the_padding_vector_is_zero_and_never_trains():
    ids = token_ids()
    layer = rt.PaddedEmbedding(7, 3, padding_id=int(ids[0, 0])).astype(np.float64)
    assert_right_gradient(lambda layer: rt.xp.sum(rt.xp.sin(layer(ids))), layer)
    assert not (layer + randomized(layer))(ids)[0, 0].any()


def test_a_reversed_layer_is_traced_at_its_inputs_steps_and_cannot_sample():
    layer = rt.ReversedRecurrentLayer(cell_of("gru"))
    (traced,) = rt.trace(layer, sequences()).layers.values()
    assert_close(traced.values["hidden"], layer(sequences()))
    with pytest.raises(ValueError, match="not yet written"):
        rt.sample(rt.Sequential(rt.OneHot(3), layer, rt.Dense(4, 3)), np.array([0]), 2)
