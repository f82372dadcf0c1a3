"""Models under JAX's own transformations, and what compiling must not change."""

import os
import subprocess
import sys

import numpy as np
import pytest

import rnn_teach as rt

jax = pytest.importorskip("jax", reason="these tests need the jax extra")

IDS = np.random.default_rng(0).integers(5, size=(6, 4))
LABELS = np.roll(IDS, -1, axis=0)


def language_model(first=None):
    return rt.Sequential(first or rt.OneHot(5), rt.GRU(5, 3, seed=0), rt.Dense(3, 5, seed=1))


def loss(model, ids, labels, lengths=None):
    return rt.softmax_cross_entropy(model(ids, lengths), labels)


def test_plain_jax_grad_runs_the_hand_written_pullback():
    class Doubled(rt.Dense):
        def value_with_pullback(self, x):
            y, pullback = super().value_with_pullback(x)
            return y, lambda d_y: pullback(2 * d_y)

    gradient = jax.jit(jax.grad(lambda layer: layer(rt.ones((4, 2))).sum()))(Doubled(2, 3))
    np.testing.assert_array_equal(gradient.bias, [8, 8, 8])


def test_vmap_gives_each_sequence_its_own_gradient():
    model = language_model()
    of_one = jax.grad(lambda model, ids, labels: loss(model, ids[:, None], labels[:, None]))
    each = jax.jit(jax.vmap(of_one, (None, 1, 1)))(model, IDS, LABELS)
    rt.use_backend("autograd")
    expected = rt.grad(loss)(model, IDS[:, 2:3], LABELS[:, 2:3])
    third = rt.tree.map(lambda gradients: gradients[2], each)
    np.testing.assert_allclose(rt.tree.to_vector(third), rt.tree.to_vector(expected), atol=1e-6)


def test_optax_trains_a_model_just_as_fit_does():
    optax = pytest.importorskip("optax", reason="this test needs the dev extra")
    optimizer = optax.chain(optax.clip_by_global_norm(0.1), optax.adam(0.01))

    @jax.jit
    def step(model, state):
        updates, state = optimizer.update(jax.grad(loss)(model, IDS, LABELS), state)
        return optax.apply_updates(model, updates), state

    model = language_model()
    ours = rt.fit(model, loss, [(IDS, LABELS)] * 8, rt.Adam(0.01), clip_norm=0.1, progress=False)
    state = optimizer.init(model)
    for _ in range(8):
        model, state = step(model, state)
    np.testing.assert_allclose(rt.tree.to_vector(ours.model), rt.tree.to_vector(model), atol=1e-5)


BAD_BATCHES = {
    "Token ids": (np.where(IDS == 2, 5, IDS), LABELS, np.full(4, 6)),
    "Token ids must": (np.where(IDS == 2, -1, IDS), LABELS, np.full(4, 6)),
    "Labels": (IDS, np.where(LABELS == 2, -1, LABELS), np.full(4, 6)),
    "lengths": (IDS, LABELS, np.array([6, 7, 6, 6])),
    "lengths must": (IDS, LABELS, np.array([6, -1, 6, 6])),
}


@pytest.mark.parametrize("first", [lambda: rt.OneHot(5), lambda: rt.Embedding(5, 5)])
def test_bad_ids_and_lengths_are_errors_for_us_and_nan_under_a_users_jit(first):
    model, compiled = language_model(first()), jax.jit(loss)
    assert np.isfinite(compiled(model, IDS, LABELS, np.full(4, 6)))
    for message, batch in BAD_BATCHES.items():
        assert np.isnan(compiled(model, *batch)), message
        for call in (loss, rt.grad(loss)):
            with pytest.raises(ValueError, match=message):
                call(model, *batch)


def test_fit_reports_a_bad_id_in_a_later_batch():
    batches = [(IDS, LABELS)] * 5 + [(IDS + 1, LABELS)] + [(IDS, LABELS)] * 5
    with pytest.raises(ValueError, match="Token ids must be from 0 to 4") as caught:
        rt.fit(language_model(), loss, batches, progress=False)
    assert caught.value.result.steps == 5


def test_fit_runs_ahead_yet_stops_with_the_last_good_model():
    layer, good = rt.Dense(2, 1, seed=0), (np.ones((3, 2), np.float32),)
    launched = []

    def batches():
        for step in range(20):
            launched.append(step)
            yield (good[0] * np.nan,) if step == 7 else good

    def squares(layer, x):
        return (layer(x) ** 2).sum()

    with pytest.raises(rt.NonFiniteError) as caught:
        rt.fit(layer, squares, batches(), progress=False)
    assert max(launched) > 7
    assert caught.value.step == 7
    assert caught.value.model == rt.fit(layer, squares, [good] * 7, progress=False).model


def test_ragged_data_compiles_only_a_few_times_and_a_second_fit_not_at_all(capsys):
    generator = np.random.default_rng(0)
    sequences = [generator.integers(5, size=length) for length in generator.integers(1, 33, 200)]

    def counting_loss(model, ids, labels, lengths):
        print(len(ids))  # Python runs only when JAX compiles.
        return rt.mean_squared_error(model(ids).sum(0), rt.zeros((2, 1)))

    result = rt.Embedding(5, 1)
    for _ in range(2):
        batches = rt.data.padded_batches(sequences, np.zeros(200), batch_size=2)
        result = rt.fit(result, counting_loss, batches, progress=False)
    compiled = capsys.readouterr().out.split()
    assert result.steps == 200
    assert len(compiled) == len(set(compiled)) <= 5


def test_dropout_differs_from_step_to_step():
    model = rt.Sequential(rt.Dense(1, 500, seed=0), rt.Dropout(0.5))
    batches = [(rt.ones((1, 1)),)] * 6
    result = rt.fit(model, lambda model, x: model(x).sum(), batches, rt.SGD(0), progress=False)
    assert len(set(result.losses)) == 6


def run_python(code, **variables):
    environment = {**os.environ, "RNN_TEACH_BACKEND": "jax", **variables}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_fit_splits_the_batch_over_devices():
    code = """
import jax, numpy as np, rnn_teach as rt
model = rt.Sequential(rt.OneHot(5), rt.GRU(5, 3, seed=0), rt.Dense(3, 5, seed=1))
ids = np.random.default_rng(0).integers(5, size=(6, 8))
def loss(model, state, ids):
    logits, state = model.run(ids, state)
    return rt.softmax_cross_entropy(logits, ids), state
alone = rt.fit_truncated(model, loss, [(ids,)] * 4, progress=False)
split = rt.fit_truncated(model, loss, [(ids,)] * 4, progress=False, devices=jax.devices())
np.testing.assert_allclose(split.losses, alone.losses, rtol=1e-5)
assert rt.global_norm(rt.to_host(split.model) - rt.to_host(alone.model)) < 1e-5
print([shard.data.shape for shard in split.state[1][0].addressable_shards])
"""
    flags = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    assert run_python(code, **flags).strip() == str([(2, 3)] * 4)


def test_importing_the_library_does_not_import_jax():
    assert run_python("import sys, rnn_teach; print('jax' in sys.modules)").strip() == "False"


def test_without_jax_the_message_gives_the_install_command():
    code = """
import sys
sys.modules["jax"] = None
import rnn_teach as rt
try:
    rt.LSTM(2, 3)
except ImportError as error:
    print(error)
"""
    assert "pip install" in run_python(code)
