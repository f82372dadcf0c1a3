"""Tokens set in lines and pages of fixed-width type, in any script."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rnn_widgets.kit import style
from rnn_widgets.microscope import scripts

COLUMNS, LINES_A_PAGE, LONGEST_TOKEN = 88, 14, 40


class Piece(NamedTuple):
    """Text in its place: one token, or a stretch of Latin ones, whose widths are certain."""

    text: str
    row: int
    column: int
    width: int


@dataclass(frozen=True)
class Page:
    """For each token from step `first` on: its line, its first column and its width."""

    first: int
    pieces: list[Piece]
    rows: np.ndarray
    columns: np.ndarray
    widths: np.ndarray

    @property
    def steps(self) -> slice:
        return slice(self.first, self.first + len(self.rows))

    @property
    def lines(self) -> int:
        return int(self.rows[-1]) + 1


def paginate(tokens: Sequence[str], separator: str) -> list[Page]:
    shown = [t if t == " " else style.shortened(style.visible(t), LONGEST_TOKEN) for t in tokens]
    shown = [scripts.on_a_base(token) for token in (shown if separator else scripts.joined(shown))]
    lines: list[list[str]] = [[]]
    used = 0
    for token, text in zip(tokens, shown, strict=True):
        if used + _width(text) > COLUMNS:
            lines, used = [*lines, []], 0
        lines[-1].append(text)
        used += _width(text) + len(separator)
        if token == "\n":
            lines, used = [*lines, []], 0
    lines = [line for line in lines if line]

    pages, first = [], 0
    for top in range(0, len(lines), LINES_A_PAGE):
        on_page = enumerate(lines[top : top + LINES_A_PAGE])
        placed = [piece for row, line in on_page for piece in _placed(line, row, len(separator))]
        rows, columns, widths = np.array([piece[1:] for piece in placed]).T
        pages.append(Page(first, _merged(placed, separator), rows, columns, widths))
        first += len(placed)
    return pages


def _width(text: str) -> int:
    return max(1, style.columns(text))


def _placed(line: list[str], row: int, gap: int) -> list[Piece]:
    """In the order of reading. A line that is read from the right also begins there."""
    levels, starts_right = scripts.levels(line)
    column = COLUMNS + gap - sum(_width(text) + gap for text in line) if starts_right else 0
    placed = {}
    for i in scripts.left_to_right(levels):
        text = scripts.mirrored(line[i]) if levels[i] % 2 else line[i]
        placed[i] = Piece(text, row, column, _width(line[i]))
        column += placed[i].width + gap
    return [placed[i] for i in range(len(line))]


def _merged(tokens: list[Piece], separator: str) -> list[Piece]:
    """One piece of text is much quicker to paint than one for each letter."""
    pieces = []
    in_order = sorted(tokens, key=lambda piece: (piece.row, piece.column))
    for (row, is_plain), group in groupby(in_order, lambda p: (p.row, scripts.is_plain(p.text))):
        stretch = list(group)
        text = separator.join(piece.text for piece in stretch)
        pieces += [Piece(text, row, stretch[0].column, len(text))] if is_plain else stretch
    return pieces
