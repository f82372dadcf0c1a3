"""What a browser would do for a whole line, done for separate tokens, each on its own colour."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise

MIRRORS = str.maketrans("()[]{}<>«»", ")(][}{><»«")
DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "number", "AN": "number"}
# An Arabic letter's shape, by whether it is joined to the letter before and to the one after.
FORMS = {(False, True): "INITIAL", (True, True): "MEDIAL", (True, False): "FINAL"}


def is_plain(text: str) -> bool:
    """Is every letter one column wide in any fixed-width font?"""
    return bool(re.fullmatch("[ -~¡-ÿ␣↵⇥↤]+", text))


def on_a_base(token: str) -> str:
    """An accent or a vowel sign that is a token by itself gets a dotted circle to sit on."""
    return "◌" + token if token and unicodedata.category(token[0]).startswith("M") else token


def mirrored(token: str) -> str:
    """Among letters that are read from the right, an opening bracket opens to the left."""
    return token.translate(MIRRORS) if len(token) == 1 else token


def joined(letters: Sequence[str]) -> list[str]:
    """Each Arabic letter in the shape that it has between its neighbours."""
    shaped = list(letters)
    bases = [i for i, letter in enumerate(letters) if on_a_base(letter) == letter]
    links = [
        bool(_form(letters[i], "INITIAL") and _form(letters[j], "FINAL"))
        for i, j in pairwise(bases)
    ]
    for i, sides in zip(bases, zip([False, *links], [*links, False], strict=True), strict=False):
        if sides in FORMS:
            shaped[i] = _form(letters[i], FORMS[sides]) or letters[i]
    return shaped


def _form(letter: str, form: str) -> str:
    if len(letter) != 1 or unicodedata.bidirectional(letter) != "AL":
        return ""
    try:
        return unicodedata.lookup(f"{unicodedata.name(letter, '')} {form} FORM")
    except KeyError:
        return ""


def levels(tokens: Sequence[str]) -> tuple[list[int], bool]:
    """How many times the order is reversed around each token, and whether the line starts right.

    This is the heart of Unicode's bidirectional algorithm. The first letter sets the direction of
    the line, numbers run left to right, and punctuation goes with its neighbours if they agree.
    """
    kinds = list(map(_direction, tokens))
    base = next((kind for kind in kinds if kind in ("L", "R")), "L")
    last_letter = base
    for i, kind in enumerate(kinds):
        last_letter = kind if kind in ("L", "R") else last_letter
        is_inside_number = tokens[i] in ".,:/" and kinds[i - 1 : i + 2 : 2] == ["number"] * 2
        if kind == "number" or is_inside_number:
            kinds[i] = "L" if last_letter == "L" else "number"
        elif tokens[i].startswith("◌") and i:
            kinds[i] = kinds[i - 1]
    sides = [base, *(kind.replace("number", "R") for kind in kinds), base]
    for i in (i for i, kind in enumerate(kinds) if not kind):
        before, after = (next(filter(None, side)) for side in (sides[i::-1], sides[i + 2 :]))
        kinds[i] = before if before == after else base
    level = {"L": 0 if base == "L" else 2, "R": 1, "number": 2}
    return [level[kind] for kind in kinds], base == "R"


def _direction(token: str) -> str:
    kinds = (DIRECTIONS.get(unicodedata.bidirectional(letter), "") for letter in token)
    return next(filter(None, kinds), "")


def left_to_right(levels: Sequence[int]) -> list[int]:
    """The tokens' indices as they lie on the page."""
    order = list(range(len(levels)))
    for least in (2, 1):
        stretches = groupby(order, [level >= least for level in levels].__getitem__)
        order = [i for turns, stretch in stretches for i in list(stretch)[:: -1 if turns else 1]]
    return order
