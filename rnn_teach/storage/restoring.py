"""A model from its description. `like`, unless it is None, supplies the code that is not ours."""

from __future__ import annotations

import copy
from collections import OrderedDict
from typing import Any

from rnn_teach import tree
from rnn_teach.authorship import author_of
from rnn_teach.autodiff.fields import Fixed
from rnn_teach.autodiff.value import Value, layers_in
from rnn_teach.backend import backend
from rnn_teach.backend.structure import is_float
from rnn_teach.layers.dropout import Dropout
from rnn_teach.storage.catalogue import KINDS, functions
from rnn_teach.storage.describing import Arrays, fields_of, name_of
from rnn_teach.storage.plain_values import from_text


class Mismatch(Exception):
    """The file is sound, but it needs a `like`, or a different one."""


def restore(node: Any, arrays: Arrays, like: Any, path: str = "model") -> Any:
    match node:
        case None | bool() | int() | float() | str():
            if _holds_weights(like):
                raise _differs(path, repr(node), tree.outline(like))
            return node
        case {"type": name, "text": text}:
            return from_text(name, text)
        case {"set": items} | {"frozenset": items}:
            members = (restore(item, arrays, None, path) for item in items)
            return set(members) if "set" in node else frozenset(members)
        case {"array": name}:
            array = arrays.pop(name)  # each is used once
            if like is not None and is_float(array) and array.shape != getattr(like, "shape", None):
                raise _differs(path, tree.outline(array), tree.outline(like))
            return backend.asarray(array)
        case {"tuple": items} | {"list": items}:
            examples = dict(enumerate(like)) if isinstance(like, tuple | list) else like
            parts = _parts(dict(enumerate(items)), arrays, examples, path).values()
            return tuple(parts) if "tuple" in node else list(parts)
        case {"dict": pairs}:
            nodes = {restore(key, arrays, None, path): item for key, item in pairs}
            restored = OrderedDict() if "ordered" in node else {}
            if isinstance(like, dict) and type(like) is not dict:
                restored = copy.copy(like)
                restored.clear()
            restored.update(_parts(nodes, arrays, like, path))
            return restored
        case {"function": name}:
            if like is not None:
                _check_name(name, like, path)
            return functions()[name]
        case {"code": name}:
            _check_name(name, like, path)
            return like
        case {"kind": name, "fields": fields, "fixed": fixed}:
            return _with_fixed(_built_in(name, fields, arrays, like, path), fixed)
        case {"class": name, "fields": fields, "fixed": fixed}:
            return _with_fixed(_users_own(name, fields, arrays, like, path), fixed)
    raise ValueError(f"{path} is {node!r:.80}")


def _built_in(name: str, fields: dict[str, Any], arrays: Arrays, like: Any, path: str) -> Any:
    if name not in KINDS:
        raise Mismatch(f"this release has no {name!r}. Upgrade rnn-teach to load it.")
    if like is not None:
        _check_name(f"rt.{name}", like, path)
    elif "cell_options" in fields:  # an initializer has done its work, so can be done without
        options = fields["cell_options"]["dict"]
        options[:] = [(k, v) for k, v in options if not (isinstance(v, dict) and "code" in v)]
    return KINDS[name].build(**_parts(fields, arrays, fields_of(like), path))


def _users_own(name: str, fields: dict[str, Any], arrays: Arrays, like: Any, path: str) -> Any:
    _check_name(name, like, path)
    examples = fields_of(like) or {}
    if author_of(type(like)) == "library":  # It may have gained attributes since.
        examples = {name: examples[name] for name in examples if name in fields}
    if isinstance(like, Dropout) and "key" not in examples:
        fields.pop("key", None)  # Files of version 1 hold this, which was never more than a seed.
    if examples.keys() != fields.keys():
        raise _differs(path, f"a {name} with {list(fields)}", f"one with {list(examples)}")
    parts = _parts(fields, arrays, examples, path)
    if isinstance(like, Value):
        return like._with(**parts)
    if isinstance(like, tuple):
        return like._replace(**parts)  # type: ignore[attr-defined]
    restored = copy.copy(like)
    for field, part in parts.items():
        object.__setattr__(restored, field, part)  # even if the class is frozen
    return restored


def _parts(nodes: dict[Any, Any], arrays: Arrays, like: Any, path: str) -> dict[Any, Any]:
    examples = like if isinstance(like, dict) else {}
    if _holds_weights(like) and examples.keys() != nodes.keys():
        found = f"the parts {list(examples)}" if examples else f"a {type(like).__name__}"
        raise _differs(path, f"the parts {list(nodes)}", found)
    return {
        key: restore(node, arrays, examples.get(key), path + _step(key))
        for key, node in nodes.items()
    }


def _step(key: Any) -> str:
    return f".{key}" if isinstance(key, str) else f"[{key}]"


def _with_fixed(value: Any, names: list[str]) -> Any:
    return value._with(**{name: Fixed(value._fields()[name]) for name in names}) if names else value


def _holds_weights(like: Any) -> bool:
    arrays = filter(backend.is_array, tree.leaves(like))
    return any(map(is_float, arrays)) or bool(layers_in(like))


def _check_name(name: str, like: Any, path: str) -> None:
    if like is None:
        raise Mismatch(
            f"{path} is {name}, which is not part of the library, and a file holds no code.\n"
            "Make the model again, untrained, and pass it in: rt.load(path, like=model)."
        )
    if name_of(like) != name:
        raise _differs(path, name, name_of(like))


def _differs(path: str, saved: str, given: str) -> Mismatch:
    return Mismatch(
        f"for {path} the file has {saved}, but like= has {given}.\n"
        "Make like= the way that the saved model was made."
    )
