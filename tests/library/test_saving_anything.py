"""Whatever `save` accepts, `load` gives back."""

import logging
from collections import OrderedDict, deque
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from saved_models import models
from specimens import examples, normal

import rnn_teach as rt

DTYPES = st.sampled_from(["?", "i1", "u2", ">i4", "q", "u8", "f2", "f4", ">f8"]).map(np.dtype)
KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.text(),
    st.sampled_from(["__metadata__", "a.b", "array", "kind"]),
    st.binary(),
    st.dates(),
    st.tuples(st.integers(), st.text()),
)
NUMBERS = st.floats() | st.complex_numbers() | st.decimals() | DTYPES.flatmap(arrays.from_dtype)
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
VOCABULARIES = st.one_of(
    st.builds(rt.Vocabulary, st.text(min_size=1), st.sampled_from([None, "?", "<unknown>"])),
    st.lists(KEYS.filter(lambda key: key is not None), min_size=1, unique=True).map(
        lambda tokens: rt.Vocabulary(tokens, tokens[-1], keep_order=True)
    ),
)
TIMES = st.datetimes().map(lambda time: time.replace(fold=0))
CHANGES = [
    lambda model: model,
    rt.fixed,
    lambda model: model.astype(np.float16),
    lambda model: rt.tree.map(lambda x: x * np.nan, model),
    lambda model: rt.tree.map(lambda x: x.astype(np.float64) if x.ndim == 1 else x, model),
]
LAYERS = st.builds(
    lambda change, model: change(model),
    st.sampled_from(CHANGES),
    st.sampled_from([model for name, (model, _) in models().items() if name != "own_class"]),
)
THINGS = st.recursive(
    st.one_of(KEYS, NUMBERS, ARRAYS, VOCABULARIES, LAYERS, st.sets(KEYS), TIMES),
    lambda parts: st.one_of(
        st.lists(parts, max_size=3),
        st.tuples(parts, parts),
        st.builds(rt.LSTMState, parts, parts),
        st.dictionaries(KEYS, parts, max_size=3),
        st.dictionaries(KEYS, parts, max_size=3).map(OrderedDict),
    ),
    max_leaves=5,
)


def spelled_out(thing):
    """Every type and value, in a form in which NaN equals NaN."""
    if isinstance(thing, rt.Layer):
        return type(thing), rt.tree.paths(thing), spelled_out(dict(sorted(vars(thing).items())))
    if isinstance(thing, dict):
        return type(thing), spelled_out(list(thing.items()))
    if isinstance(thing, list | tuple):
        return type(thing), [spelled_out(part) for part in thing]
    if hasattr(thing, "dtype"):
        return isinstance(thing, np.generic), thing.dtype.name, thing.shape, repr(thing.tolist())
    return thing if isinstance(thing, set | rt.Vocabulary) else (type(thing), repr(thing))


def round_trip(thing, folder, like=None):
    rt.save(thing, folder / "thing")
    return rt.load(folder / "thing", like=like)


@examples(300)
@given(THINGS)
def test_generated_things_come_back_the_same(tmp_path_factory, thing):
    for like in (None, [thing]):
        (loaded,) = round_trip([thing], tmp_path_factory.getbasetemp(), like)
        assert spelled_out(loaded) == spelled_out(thing)


class Holder(rt.Layer):
    def __init__(self, setting):
        self.setting = setting


@dataclass(frozen=True, slots=True)
class Slotted:
    value: object


class Plain:
    def __init__(self, value):
        self.value = value


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda n: {n, 5}, min),
        (lambda n: Path(f"{n}"), lambda path: int(path.name)),
        (lambda n: SimpleNamespace(value=n), lambda x: x.value),
        (lambda n: Plain(n), lambda x: x.value),
        (lambda n: Slotted(np.full(2, n, float)), lambda x: x.value[0]),
        (lambda n: Plain(Plain(np.full(2, n, float))), lambda x: x.value.value[0]),
        (lambda n: Plain([logging.getLogger("any"), np.array(n)]), lambda x: x.value[1]),
        (lambda n: rt.data.Series([n] * 20, 2), lambda series: series.mean[0]),
    ],
)
def test_a_setting_comes_from_the_file_and_not_from_like(make, read, tmp_path):
    assert read(round_trip(Holder(make(1)), tmp_path, like=Holder(make(2))).setting) == 1


def holds_itself():
    things = []
    things.append(things)
    return things


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (np.ma.masked_equal([1, 2], 2), "mask would be lost"),
        (np.ones(2, complex), "real numbers"),
        (np.timedelta64(3, "ns"), "real numbers"),
        (Holder(deque([1, 2])), "setting: what a deque holds"),
        (Holder(pd.DataFrame({"a": [1.0]})), "what a DataFrame holds"),
        (pd.Series([1.0]), "Expected a model"),
        (rt.Vocabulary([print], keep_order=True), "Expected a model"),
        (rt.OneHot(10**9), "could not be loaded again.*limit"),
        (rt.tree.map(lambda x: normal(2), rt.Dense(3, 4)), "could not be loaded again"),
        (holds_itself(), "holds itself"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_what_would_not_come_back_is_refused_while_it_still_exists(thing, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        rt.save(thing, tmp_path / "thing")
    assert not list(tmp_path.iterdir())


def test_a_description_too_long_to_be_read_again_is_refused(tmp_path):
    with pytest.raises(ValueError, match="files of their own"):
        rt.save({"book": "é" * 20_000_000}, tmp_path / "thing")
