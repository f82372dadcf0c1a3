"""`save` and `load`. A file is safetensors: named arrays, and the model described in JSON."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rnn_teach.storage.atomic import write_whole
from rnn_teach.storage.describing import Arrays, describe
from rnn_teach.storage.restoring import Mismatch, restore

FORMAT, VERSION = "rnn_teach", 2
LONGEST_DESCRIPTION = 20_000_000  # characters; safetensors cannot read a header over 100 MB
_CANNOT_BE_MADE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all.

    `model` may also be a dict, list or tuple of models, states, vocabularies, arrays and numbers.
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("The model comes first and the path second: rt.save(model, path).")
    description, arrays = _described(model)
    checksum = _checksum(description, arrays)
    _check_it_loads(model, description, arrays, checksum)
    metadata = {"format": FORMAT, "version": str(VERSION), "model": description, "sha256": checksum}
    try:
        write_whole(Path(path).expanduser(), safetensors.numpy.save(arrays, metadata))
    except OSError as error:
        cause = "its folder does not exist" if type(error) is FileNotFoundError else error.strerror
        message = f"Could not save {path}: {cause}. Any earlier file there is unchanged."
        raise OSError(error.errno, message) from error


def load(path: str | os.PathLike[str], like: Any = None) -> Any:
    """What `save` wrote, in the dtypes that it had, on the current backend.

    A file holds no code. If the model uses classes or functions of your own, pass as `like` a
    model made the same way: it supplies the code, and the file every array and plain setting.
    """
    description, arrays = _read(Path(path).expanduser())
    try:
        return restore(json.loads(description), arrays, like)
    except Mismatch as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except _CANNOT_BE_MADE as error:
        raise ValueError(
            f"{path} is damaged: it does not describe a model that can be made ({error})."
        ) from error


def _described(model: Any) -> tuple[str, Arrays]:
    arrays: Arrays = {}
    try:
        description = json.dumps(describe(model, arrays))
    except RecursionError:
        raise ValueError("Cannot save this: it holds itself, or is nested too deeply.") from None
    if len(description) > LONGEST_DESCRIPTION:
        raise ValueError(
            f"Cannot save this: outside its arrays it has over {LONGEST_DESCRIPTION:,} characters."
            "\nPut long lists of numbers in arrays, and long texts in files of their own."
        )
    return description, arrays


def _check_it_loads(model: Any, description: str, arrays: Arrays, checksum: str) -> None:
    """A rehearsal of `load`. Now the model can still be saved in another way; later it is gone."""
    try:
        loaded = restore(json.loads(description), dict(arrays), model)
        if _checksum(*_described(loaded)) != checksum:
            raise ValueError("it would come back changed")
    except (Mismatch, *_CANNOT_BE_MADE) as error:
        raise ValueError(
            f"Cannot save this, because it could not be loaded again: {error}\n"
            "Its weights alone can be saved: rt.save(rt.tree.named_leaves(model), path)."
        ) from error


def _checksum(description: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).data)
    return digest.hexdigest()


def _read(path: Path) -> tuple[str, Arrays]:
    path.open("rb").close()  # Python's own errors name the file and the cause
    try:
        # safetensors holds every declared size against the file's own before it reads an array.
        with safetensors.safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            _check_format(path, metadata)
            description, arrays = metadata["model"], {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is not a model saved by rt.save, or is cut short or damaged ({error}).\n"
            "Save or copy it again. For PyTorch's files: rt.from_torch(torch.load(path))."
        ) from error
    has_checksum = metadata["version"] != "1" or "sha256" in metadata
    if has_checksum and metadata.get("sha256") != _checksum(description, arrays):
        raise ValueError(
            f"{path} is damaged: its content does not match its checksum, as when a download "
            "stops half-way.\nSave or copy it again."
        )
    return description, arrays


def _check_format(path: Path, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise ValueError(
            f"{path} is a safetensors file, but was not saved by rt.save. If it holds PyTorch's "
            "weights, use rt.from_torch(safetensors.numpy.load_file(path))."
        )
    if metadata["version"] not in map(str, range(1, VERSION + 1)):
        raise ValueError(
            f"{path} has format version {metadata['version']}, which is newer than this release "
            f"reads ({VERSION}). Upgrade rnn-teach to load it."
        )
