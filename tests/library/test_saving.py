"""`save` and `load`: what comes back."""

import json
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
import safetensors
from saved_models import FOLDER, models, other_things, output_of
from specimens import Nested, assert_close, language_model, normal

import rnn_teach as rt
from rnn_teach import xp
from rnn_teach.storage.catalogue import KINDS

MODELS = models()
LIKE = {"own_class": rt.RecurrentLayer(Nested(3, 4, seed=9))}


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model, like=None):
        rt.save(model, tmp_path / "modèle 1.safetensors")
        return rt.load(str(tmp_path / "modèle 1.safetensors"), like=like)

    return save_and_load


@pytest.mark.parametrize("name", MODELS)
def test_a_file_from_the_first_release_still_gives_its_outputs(name):
    model = rt.load(FOLDER / f"{name}.safetensors", like=LIKE.get(name))
    assert repr(model) == repr(MODELS[name][0])
    assert rt.tree.paths(model) == rt.tree.paths(MODELS[name][0])
    with np.load(FOLDER / f"{name}.npz") as kept:
        assert_close(output_of(model, kept["input"]), kept["output"], 1e-5)


def test_states_vocabularies_and_containers_from_the_first_release_load():
    loaded, expected = rt.load(FOLDER / "other_things.safetensors"), other_things()
    assert rt.equal(loaded.pop("result"), expected.pop("result"))
    assert loaded == expected


def test_every_public_layer_can_be_saved_and_has_a_kept_file():
    classes = {x for x in vars(rt).values() if isinstance(x, type) and issubclass(x, rt.Layer)}
    bases = {rt.Layer, rt.Cell, rt.StagedCell, rt.LinearCell, rt.SequenceLayer}
    assert {kind.__name__ for kind in classes - bases} <= KINDS.keys() & MODELS.keys()


@pytest.mark.parametrize("name", MODELS)
def test_a_round_trip_is_exact(name, reloaded):
    model = MODELS[name][0]
    assert reloaded(model, LIKE.get(name)) == model
    assert reloaded(model, like=model * 0) == model


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_file_decides_the_dtype(dtype, reloaded):
    model = language_model().astype(dtype)
    for loaded in (reloaded(model), reloaded(model, like=language_model())):
        assert {leaf.dtype for leaf in rt.tree.leaves(loaded)} == {np.dtype(dtype)}
        assert type(loaded[2].weight) is type(rt.zeros(1))


def test_views_scalars_and_non_finite_numbers_keep_their_values(reloaded):
    arrays = [normal(3, 4).T, normal(6)[::-2], np.array(2.0), np.zeros((0, 3)), np.array([True])]
    things = {
        "arrays": arrays,
        "a.b": np.array([np.inf]),
        "a": {"b": np.float32(0.5)},
        "c": -np.inf,
    }
    assert rt.equal(reloaded(things), things)


def test_the_file_is_plain_safetensors_with_arrays_named_by_key_path(tmp_path):
    rt.save(model := language_model(), tmp_path / "m")
    with safetensors.safe_open(tmp_path / "m", "numpy") as file:
        assert sorted(file.keys()) == sorted(rt.tree.paths(model))
        assert file.metadata()["version"] == "2"
        assert json.loads(file.metadata()["model"])["kind"] == "Sequential"


def test_dropout_is_off_in_a_loaded_model(reloaded):
    assert reloaded(rt.with_dropout(rt.Dropout(0.5))) == rt.Dropout(0.5)


def test_functions_of_the_library_need_no_like(reloaded):
    model = rt.Sequential(*map(rt.Function, [rt.tanh, xp.tanh, rt.softmax]))
    assert reloaded(model) == model


def test_a_function_of_the_users_comes_from_like(reloaded):
    def relu(x):  # the name of one of ours, but not the same function
        return 2 * x

    model = rt.Sequential(rt.Dense(3, 4), rt.Function(relu))
    with pytest.raises(ValueError, match=r"(?s)layers\[1\]\.body is relu.*like=model"):
        reloaded(model)
    with pytest.raises(ValueError, match=r"has relu, but like= has rt\.relu"):
        reloaded(model, like=rt.Sequential(rt.Dense(3, 4), rt.Function(rt.relu)))
    assert reloaded(model, like=model * 0) == model


def test_a_partial_function_must_have_the_same_arguments(reloaded):
    first, second = (rt.Function(partial(rt.softmax, axis=axis)) for axis in (0, 1))
    assert reloaded(first, like=first) == first
    with pytest.raises(ValueError, match="'axis': 0"):
        reloaded(first, like=second)


def test_an_initializer_of_the_users_does_not_stop_a_load(reloaded):
    model = rt.GRU(3, 4, bias_initializer=lambda shape: rt.ones(shape))
    assert reloaded(model).layers == model.layers


def define_class():
    """As running a notebook's cell does, this makes a new class each time."""

    @dataclass
    class Scaler:
        mean: np.ndarray

    class Pair(NamedTuple):
        first: np.ndarray
        second: np.ndarray

    class Reservoir(rt.Layer):
        def __init__(self, leak, seed, size=4):
            self.leak, self.sizes = leak, [size] * seed
            self.order = np.random.default_rng(seed).permutation(size)
            self.matrix = rt.fixed(normal(size, size, seed=seed))
            self.frozen = rt.fixed(rt.Dense(size, size, seed=seed))
            self.scaler = Scaler(normal(size, seed=seed))
            self.heads = OrderedDict(b=Pair(normal(size, seed=seed), normal(1, seed=seed)))

        def __call__(self, x):
            x = self.frozen((x - self.scaler.mean)[self.order] @ self.matrix)
            return self.leak * len(self.sizes) * x * self.heads["b"].first + self.heads["b"].second

    return Reservoir


def test_like_gives_only_code_and_the_file_every_array_and_setting(reloaded):
    model, like = define_class()(leak=0.3, seed=1), define_class()(leak=0.9, seed=2)
    before = like(normal(4))
    loaded = reloaded(model, like)
    assert type(loaded) is type(like)
    assert_close(loaded(normal(4)), model(normal(4)))
    assert rt.tree.paths(loaded) == ["heads.b.first", "heads.b.second"]
    assert_close(like(normal(4)), before)


def test_a_subclass_is_never_loaded_as_its_parent(reloaded):
    class LSTM(rt.LSTM):
        pass

    model = LSTM(3, 4, 2, dropout=0.1)
    with pytest.raises(ValueError, match="like=model"):
        reloaded(model)
    with pytest.raises(ValueError, match="like= has"):
        reloaded(rt.LSTM(3, 4), like=LSTM(3, 4))
    assert reloaded(model, like=LSTM(3, 4, 2)) == model


@pytest.mark.parametrize(
    ("like", "message"),
    [
        (rt.LSTM(3, 5), r"fused_weight the file has .*\(7, 16\), but like= has .*\(8, 20\)"),
        (rt.GRU(3, 4), "LSTM, but like= has .*GRU"),
        (rt.LSTM(3, 4, 2), r"model\.layers"),
        (rt.LSTM, "like= has"),
    ],
)
def test_a_different_like_is_refused_with_the_place(like, message, reloaded):
    with pytest.raises(ValueError, match=message):
        reloaded(rt.LSTM(3, 4), like)


def test_what_is_not_a_model_is_refused_and_nothing_is_written(tmp_path):
    result = rt.fit(np.ones(1), lambda w: xp.sum(w), [()], progress=False)
    for arguments, message in [
        ((result, tmp_path / "m"), r"result\.model"),
        ((tmp_path / "m", rt.Dense(1, 1)), "comes first"),
        ((rt.LSTM, tmp_path / "m"), "Expected a model"),
        (({"a": print}, tmp_path / "m"), "Expected a model"),
        ((np.array(["text"]), tmp_path / "m"), "real numbers"),
    ]:
        with pytest.raises(TypeError, match=message):
            rt.save(*arguments)
    assert not list(tmp_path.iterdir())
