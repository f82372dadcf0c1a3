"""The key in a variant's notebook, from which its cell is drawn."""

import re
import unicodedata
from typing import NamedTuple

# A key says which family its cell is from, so a notebook keeps its equations for good.
FAMILIES = {1: "variant", 2: "variant 2"}
KEY = re.compile(r"variant(?: (2))?: (.*?)(?: / (.*))?", re.S)


class VariantKey(NamedTuple):
    title: str
    student: str  # empty in a notebook whose student has not entered an id yet
    family: int = 2

    def __str__(self) -> str:
        return f"{FAMILIES[self.family]}: {self.title} / {self.student}"

    @classmethod
    def parse(cls, key: str) -> "VariantKey | None":
        match = KEY.fullmatch(key)
        return cls(match[2], match[3] or "", int(match[1] or 1)) if match else None


def is_variant_key(key: str) -> bool:
    return VariantKey.parse(key) is not None


def plain_id(text: str) -> str:
    """An id without the differences that come from typing it: spaces, case, wide digits."""
    return unicodedata.normalize("NFKC", text).strip().casefold()
