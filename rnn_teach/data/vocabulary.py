"""Text as token ids, and back."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from rnn_teach.data.columns import is_missing, place
from rnn_teach.tensor import to_host
from rnn_teach.tensor.checks import check_sizes, checked_ids

_MOST_RESERVED = 4  # ids below a dict's first, as Keras keeps for padding and other marks
_MARK = re.compile(r"<[^<>\s]+>|\[[^][\s]+]")  # such as <pad> or [UNK]
_IF_MISSING = (
    "Drop or fill it.\n"
    'pandas.read_csv takes words such as "null" for missing, unless keep_default_na=False.'
)


class Vocabulary:
    """Numbers the distinct characters of a string, or items of a list, in sorted order.

    With `unknown`, that token gets id 0 and stands for any token seen fewer than `min_count` times.

    >>> vocabulary = Vocabulary("banana")
    >>> vocabulary.encode("nab").tolist(), vocabulary.decode([1, 0])
    ([2, 0, 1], 'ba')

    A trained model has ids of its own. A dict of {token: id} or {id: token} keeps them, and so does
    a list with `keep_order`. Then `unknown` names one of its tokens, which keeps its id too.

    >>> Vocabulary(["<pad>", "the", "cat"], keep_order=True).encode(["the", "cat"]).tolist()
    [1, 2]
    """

    def __init__(
        self,
        tokens: Iterable[Any],
        unknown: Any = None,
        min_count: int = 1,
        *,
        keep_order: bool = False,
    ) -> None:
        check_sizes(min_count=min_count)
        if keep_order or (isinstance(tokens, Mapping) and not isinstance(tokens, Counter)):
            ordered = _in_given_order(tokens, unknown, min_count)
        else:
            ordered = _in_sorted_order(tokens, unknown, min_count)
        self.tokens: tuple[Any, ...] = tuple(ordered)
        self.unknown = unknown
        self.is_characters = isinstance(tokens, str)
        self._ids = {token: number for number, token in enumerate(self.tokens)}

        names = [str(token) for token in self.tokens if token != unknown]
        self._marks = [name for name in names if _MARK.fullmatch(name)]
        self.holds_words = any(len(name) > 1 and not _MARK.fullmatch(name) for name in names)
        self._holds_phrases = any(len(name.split()) > 1 for name in names)
        self._are_strings = {isinstance(token, str) for token in self.tokens if token != unknown}

    def split(self, text: str) -> list[str]:
        """A text's words if the vocabulary holds words, and otherwise its characters.

        Among characters, a mark of the vocabulary such as "<pad>" stays whole.
        """
        if self.holds_words:
            return text.split()
        if not self._marks:
            return list(text)
        character = "." if " " in self else "[^ ]"
        return re.findall("|".join([*map(re.escape, self._marks), character]), text, re.DOTALL)

    def encode(self, tokens: Iterable[Any]) -> np.ndarray:
        """A string, or a list of tokens, as an array of ids."""
        if isinstance(tokens, str) and self.holds_words:
            raise TypeError("This vocabulary holds words, so give it a list: text.split().")
        tokens = self.split(tokens) if isinstance(tokens, str) else _as_list(tokens)
        ids = np.array([self._ids.get(token, -1) for token in tokens], np.int32)
        for position in np.flatnonzero(ids < 0).tolist():
            ids[position] = self._unknown_id(tokens[position], position)
        return ids

    def _unknown_id(self, token: Any, position: int) -> int:
        """The stand-in's id, unless it would hide a mistake."""
        if self._is_a_whole_text(token):
            advice = "It looks like a whole text. Encode each text's tokens separately."
        elif self._are_strings and isinstance(token, str) not in self._are_strings:
            advice = f"Its tokens are of another kind, such as {self.tokens[-1]!r}."
        elif self.unknown is None:
            advice = 'Leave it out, or make the vocabulary with a stand-in: unknown="?".'
        else:
            return self._ids[self.unknown]
        raise ValueError(
            f"{token!r:.60}, at position {position}, is not in the vocabulary.\n{advice}"
        )

    def _is_a_whole_text(self, token: Any) -> bool:
        if not isinstance(token, str) or self._holds_phrases:
            return False
        pieces = self.split(token)
        known = [piece in self for piece in pieces]
        may_be_a_new_word = not (self.holds_words or self.is_characters)
        return len(pieces) > 1 and (all(known) if may_be_a_new_word else any(known))

    def decode(self, ids: Any) -> Any:
        """Ids as a string, if the vocabulary was made from one; otherwise as a list of tokens."""
        advice = "Decode with the vocabulary that encoded them."
        ids = to_host(checked_ids(ids, len(self), "Token ids", advice))
        if ids.ndim > 1:
            raise ValueError(
                f"decode takes one sequence, but got {ids.shape}. Pick one: ids[:, 0]."
            )
        tokens = [self.tokens[number] for number in ids.reshape(-1).tolist()]
        return "".join(tokens) if self.is_characters else tokens

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: Hashable) -> bool:
        return token in self._ids

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.tokens)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self)} tokens)"


def _in_sorted_order(tokens: Any, unknown: Any, min_count: int) -> list[Any]:
    if min_count > 1 and unknown is None:
        raise ValueError('With min_count, name a token for the rare ones: unknown="?".')
    items = _at_least_one(tokens)
    counts = tokens if isinstance(tokens, Counter) else Counter(items)
    try:
        common = sorted(t for t, count in counts.items() if count >= min_count and t != unknown)
    except TypeError as error:
        raise TypeError(f"Tokens must be of one kind, such as strings: {error}.") from error
    return common if unknown is None else [unknown, *common]


def _in_given_order(tokens: Any, unknown: Any, min_count: int) -> list[Any]:
    if isinstance(tokens, Set):
        raise TypeError("A set has no order, so it gives no ids. Pass a list or a dict.")
    ordered = _at_least_one(_by_id(tokens) if isinstance(tokens, Mapping) else tokens)
    token, count = Counter(ordered).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{token!r} comes {count} times, so these are not a model's tokens in order of id.\n"
            "To number the tokens of a text, use rt.Vocabulary(tokens)."
        )
    if min_count > 1:
        raise ValueError("min_count would drop tokens, and so change the given ids. Leave it out.")
    if unknown is not None and unknown not in ordered:
        raise ValueError(f"unknown={unknown!r} has no id. Name one of the given tokens.")
    return ordered


def _by_id(mapping: Mapping[Any, Any]) -> list[Any]:
    """The tokens of {token: id} or {id: token}, in order of id."""
    keys, values = list(mapping), list(mapping.values())
    for ids, tokens in [(values, keys), (keys, values)]:
        if not all(isinstance(number, Integral) for number in ids):
            continue
        first = min(ids, default=0)
        if 0 <= first <= _MOST_RESERVED and sorted(ids) == list(range(first, first + len(ids))):
            by_id = dict(zip(ids, tokens, strict=True))
            return [by_id.get(number, f"<{number}>") for number in range(first + len(ids))]
        break
    raise ValueError(
        "A dict of tokens is {token: id} or {id: token}, with ids that count up from 0 or 1 and "
        "neither skip nor repeat.\nIf it holds counts, pass collections.Counter(counts)."
    )


def _at_least_one(tokens: Any) -> list[Any]:
    if not (items := _as_list(tokens)):
        raise ValueError("A vocabulary needs at least one token, but the text is empty.")
    return items


def _as_list(tokens: Any) -> list[Any]:
    if isinstance(tokens, bytes | Path):
        raise TypeError(
            f"Expected text, but got {type(tokens).__name__}. "
            'Read a file with Path(name).read_text(encoding="utf-8-sig").'
        )
    if hasattr(tokens, "columns"):
        raise TypeError('Expected tokens, but got a whole table. Pick a column: table["name"].')
    if is_missing(tokens):
        raise ValueError(f"Expected text, but got a missing value, {tokens}. {_IF_MISSING}")
    items = tokens.tolist() if hasattr(tokens, "tolist") else list(tokens)
    if items and not isinstance(items[0], Hashable):
        raise TypeError(
            "Expected one flat list of tokens, but got a list of sequences. Encode each one "
            "separately, and make the vocabulary from [token for s in sequences for token in s]."
        )
    if not isinstance(tokens, str) and any(map(is_missing, set(items))):
        row = next(row for row, item in enumerate(items) if is_missing(item))
        raise ValueError(f"There is a missing value at {place(tokens, row)}. {_IF_MISSING}")
    return items
