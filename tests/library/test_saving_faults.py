"""Damaged and foreign files, and saves that fail half-way."""

import errno
import json
import os
import pickle
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from saved_models import FOLDER
from specimens import examples

import rnn_teach as rt

GOOD = (FOLDER / "LSTM.safetensors").read_bytes()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(GOOD)
    return tmp_path / "model.safetensors"


def file_with(description, arrays=None, version="1"):
    metadata = {"format": "rnn_teach", "version": version, "model": json.dumps(description)}
    return safetensors.numpy.save(arrays or {}, metadata)


def kind(name, **fields):
    return {"kind": name, "fields": fields, "fixed": []}


def header(entries):
    text = json.dumps(entries).encode()
    return struct.pack("<Q", len(text)) + text


WIDE = {"w": np.zeros((1, 10**5), np.float16), "u": np.zeros((1, 1), np.float16)}
WIDE_GRU = {"update_kernel": {"array": "w"}, "update_recurrent_kernel": {"array": "u"}}
HUGE = {"dtype": "F32", "shape": [10**6, 10**6], "data_offsets": [0, 4 * 10**12]}
BAD_FILES = {
    "empty": (b"", "cut short"),
    "cut in the header": (GOOD[:100], "cut short"),
    "one byte short": (GOOD[:-1], "cut short"),
    "a web page": (b"<!DOCTYPE html><html>Not found</html>", "not a model saved by rt.save"),
    "a pickle": (pickle.dumps({"weight": [1.0]}), "from_torch"),
    "another library's": (safetensors.numpy.save({"w": np.ones(2)}), "not saved by rt.save"),
    "newer": (file_with(None, version="3"), "version 3.*Upgrade"),
    "no checksum": (file_with(None, version="2"), "checksum"),
    "a newer kind": (file_with(kind("Transformer")), "no 'Transformer'"),
    "a huge header": (struct.pack("<Q", 2**60) + b"{}", "damaged"),
    "a huge array": (header({"w": HUGE}), "damaged"),
    "a huge depth": (file_with(kind("OneHot", depth=10**15)), "limit"),
    "a huge cell": (file_with(kind("GRUCell", **WIDE_GRU, update_bias=None), WIDE), "damaged"),
    "a missing array": (file_with({"array": "w"}), "damaged"),
    "an array twice": (file_with({"list": [{"array": "w"}] * 2}, WIDE), "damaged"),
    "a wrong shape": (
        file_with(kind("Dense", weight={"array": "w"}, bias={"array": "u"}), WIDE),
        "Dense.bias should be",
    ),
    "a wrong setting": (file_with(kind("Dropout", rate=2)), "dropout rate"),
    "a function by name": (file_with(kind("Function", body={"function": "xp.load"})), "damaged"),
    "a class by name": (file_with({"class": "os.system", "fields": {}, "fixed": []}), "no code"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_name_with_little_memory(name, path):
    content, message = BAD_FILES[name]
    path.write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message) as caught:
            rt.load(path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert path.name in str(caught.value)


@examples(150)
@given(st.integers(0, struct.unpack("<Q", GOOD[:8])[0]), st.sampled_from(b'09e-"[]{},xl'))
def test_a_damaged_header_never_raises_anything_but_our_error(tmp_path_factory, position, byte):
    path = tmp_path_factory.getbasetemp() / "damaged.safetensors"
    path.write_bytes(GOOD[:position] + bytes([byte]) + GOOD[position + 1 :])
    try:
        assert isinstance(rt.load(path), rt.LSTM)
    except ValueError as error:
        assert path.name in str(error)


def test_a_file_whose_tail_is_zeros_is_refused(path):
    rt.save(rt.LSTM(3, 4, seed=0), path)
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    with pytest.raises(ValueError, match="does not match its checksum"):
        rt.load(path)


def test_no_changed_byte_gives_another_model(path):
    saved = {"model": rt.Dense(2, 3, seed=0), "ids": np.arange(3, dtype=np.int32), "step": 12}
    rt.save(saved, path)
    whole, refused = path.read_bytes(), 0
    for position, byte in enumerate(whole):
        for changed in (byte ^ 1, byte ^ 3):  # ^ 3 turns version 2 into version 1
            path.write_bytes(whole[:position] + bytes([changed]) + whole[position + 1 :])
            try:
                assert rt.equal(rt.load(path), saved)
            except ValueError:
                refused += 1
    assert refused >= 2 * len(whole) - 2


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        rt.load(tmp_path / "nowhere")
    with pytest.raises(FileNotFoundError, match=r"nowhere.*folder does not exist"):
        rt.save(rt.Dense(1, 1), tmp_path / "nowhere" / "model")


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_an_interruption_leaves_the_earlier_file(fault, path, monkeypatch):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)) as caught:
        rt.save(rt.Dense(1, 1), path)
    assert isinstance(fault, KeyboardInterrupt) or caught.match("No space left.*unchanged")
    assert path.read_bytes() == GOOD
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_leaves_the_earlier_file_and_the_next_save_works(path):
    code = (
        "import os, sys, rnn_teach as rt; os.fsync = lambda _: os._exit(9); "
        "rt.save(rt.OneHot(3), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert path.read_bytes() == GOOD
    rt.save(rt.OneHot(3), path)
    assert rt.load(path) == rt.OneHot(3)


def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(path):
    rt.save(rt.OneHot(3), new := path.with_name("new"))
    assert new.stat().st_mode == path.stat().st_mode
    path.chmod(0o600)
    private = path.stat().st_mode
    rt.save(rt.OneHot(3), path)
    assert path.stat().st_mode == private


def test_a_read_only_file_is_not_replaced(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # an administrator may write to anything
    with pytest.raises(PermissionError):
        rt.save(rt.OneHot(3), path)
    assert path.read_bytes() == GOOD
