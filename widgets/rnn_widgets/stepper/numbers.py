"""An operation's operands and results, as small tables side by side. Units run down the page."""

import ast
import functools
from dataclasses import dataclass

import numpy as np

from rnn_teach.inspection.stepper.operations import Operation
from rnn_widgets import kit
from rnn_widgets.kit import Boxes, By, Mark, Panel, Text, style
from rnn_widgets.kit.style import ALARM, INK, MUTED
from rnn_widgets.stepper.story import LIT, Story
from rnn_widgets.tables import padded

ROWS, MAX_COLUMNS = 5, 4
FEWER_COLUMNS = [(4, 4), (3, 4), (2, 4), (1, 4), (1, 2), (1, 1)]  # of a matrix, and of an operand
LEFT, TOP, CELL_WIDTH, CELL_HEIGHT, GAP, LETTER = 48, 24, 58, 17, 22, 6.3
SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "−", ast.Mult: "⊙", ast.MatMult: "·"}


@dataclass(frozen=True)
class Table:
    name: str
    values: np.ndarray
    note: str
    by_unit: bool
    sign: str = ""  # what stands before it
    role: str = "operand"

    @property
    def width(self) -> float:
        words = max(LETTER * len(self.name), 5.4 * len(self.note))
        return max(CELL_WIDTH * self.values.shape[1], 0.75 * words)


def draw(story: Story, unit: int, top: float) -> Panel:
    page = range(story.units)[unit // ROWS * ROWS :][:ROWS]
    rows = [_tables(story, operation, page) for operation in story.operations]
    depth = CELL_HEIGHT * max(len(table.values) for tables in rows for table in tables)
    cells, heads = zip(*map(_laid_out, rows), strict=True)
    x, y, strength, text, is_result = (
        padded(cells, i, fill) for i, fill in enumerate((np.nan, 0, 0, "", False))
    )
    middle, width, name, note, sign, color, lit, foot = (
        By(padded(heads, i, fill), "operation")
        for i, fill in enumerate((np.nan, 0, "", "", "", INK, 0, 0))
    )
    room = By(width.values + GAP - 6, "operation")
    sign_x = By(middle.values - width.values / 2 - GAP / 2, "operation")

    by_unit = By(
        [0.75 * all(t.by_unit for t in tables if t.role == "result") for tables in rows],
        "operation",
    )
    down = TOP + CELL_HEIGHT * (np.arange(story.units) % ROWS + 0.5)
    at = By(x, "operation"), By(y, "operation")
    marks: list[Mark] = [
        Boxes(middle, 13, By(width.values + 8, "operation"), 17, color=LIT, opacity=lit, radius=4),
        Boxes(
            *at,
            CELL_WIDTH - 1,
            CELL_HEIGHT - 1,
            values=By(strength, "operation"),
            scale=style.signed_scale(),
            opacity=0.5,
            outline=MUTED + "55",
        ),
        Text(middle, 13, name, color, size=10.5, mono=True, room=room, name="names"),
        Text(middle, foot, note, size=10, opacity=0.7, room=room),
        Text(sign_x, TOP + CELL_HEIGHT * min(len(page), 3) / 2, sign, color, size=15),
        Text(
            11,
            down[: len(page)],
            [f"unit {unit}" for unit in page],
            size=10,
            anchor="start",
            opacity=by_unit,
        ),
        Text(2, By(down, "unit"), "▸", size=10, anchor="start", opacity=by_unit),
    ]
    for label, chosen in (("operands", ~is_result), ("results", is_result)):
        across = By(np.where(chosen, x, np.nan), "operation")
        marks.append(
            Text(across, at[1], By(text, "operation"), size=11, bold=label == "results", name=label)
        )
    return Panel(0, top, kit.WIDTH, TOP + depth + 22, marks, name="numbers")


def _laid_out(tables: list[Table]) -> tuple[list[tuple], list[tuple]]:
    """Every number and every heading, with its place. One colour scale serves them all."""
    limit = style.signed_scale(np.concatenate([table.values.ravel() for table in tables])).high
    cells, heads, left = [], [], LEFT + 8.0
    for table in tables:
        middle, (rows, columns) = left + table.width / 2, table.values.shape
        for i, value in enumerate(table.values.ravel().tolist()):
            row, column = divmod(i, columns)
            x, y = (
                middle + CELL_WIDTH * (column - (columns - 1) / 2),
                TOP + CELL_HEIGHT * (row + 0.5),
            )
            cells.append((x, y, value / limit, style.number(float(value)), table.role == "result"))
        color, lit = ALARM if table.role == "right" else INK, 0.25 * (table.role == "result")
        heads.append(
            (
                middle,
                table.width,
                table.name,
                table.note,
                table.sign,
                color,
                lit,
                TOP + CELL_HEIGHT * rows + 9,
            )
        )
        left += table.width + GAP
    return cells, heads


def _tables(story: Story, operation: Operation, page: range) -> list[Table]:
    """As much as fits across the page: fewer columns first, then fewer operands.

    A result keeps a column for each of an LSTM's four gates.
    """
    statement = operation.statement
    operands, results, right = (
        story.about_the_parameter(arrays)
        for arrays in (statement.operands, statement.results, operation.should_be)
    )
    between = _sign(statement.expression, len(operands))
    arrays = [
        (name, operands[name], between * (i > 0), "operand") for i, name in enumerate(operands)
    ]
    for i, name in enumerate(results):
        arrays.append(
            (name, results[name], ("=" if between else "→") * (bool(operands) and not i), "result")
        )
        if name in right:
            arrays.append(("should be", right[name], "≠", "right"))

    def tables(matrix_columns: int, operand_columns: int) -> list[Table]:
        found = []
        for name, values, sign, role in arrays:
            blocks = operand_columns if role == "operand" else MAX_COLUMNS
            excerpt = _excerpt(values, story.units, page, blocks, matrix_columns)
            found.append(Table(name, *excerpt, sign, role))
        return found

    while True:
        for columns in FEWER_COLUMNS:
            found = tables(*columns)
            if LEFT + sum(table.width + GAP for table in found) <= kit.WIDTH + 10:
                return found
        droppable = [i for i, array in enumerate(arrays) if array[3] == "operand"]
        del arrays[(droppable or [-1])[-1]]


@functools.lru_cache(maxsize=1024)
def _sign(expression: str, operands: int) -> str:
    """The operator, if the expression is just two arrays with one between them."""
    node = ast.parse(expression or "0", mode="eval").body
    operators = [
        inner
        for inner in ast.walk(node)
        if isinstance(inner, ast.operator | ast.unaryop | ast.Call)
    ]
    is_plain = isinstance(node, ast.BinOp) and len(operators) == 1 and operands == 2
    return SIGNS.get(type(operators[0]), "") if is_plain else ""


def _excerpt(
    values: np.ndarray, units: int, page: range, blocks: int, columns: int
) -> tuple[np.ndarray, str, bool]:
    """The part of an array that is shown, a note of which part, and whether its rows are units."""
    shape, is_vector = str(values.shape), values.ndim < 2 or values.shape[-2] == 1
    by_unit = is_vector and values.size % units == 0
    if by_unit:  # several gates side by side get a column each
        whole = values.reshape(-1, units).T
        part = whole[page.start : page.stop, :blocks]
        return part, shape if part.size == whole.size else f"part of {shape}", True
    if is_vector:
        part = values.reshape(-1, 1)[:ROWS]
        return part, shape if part.size == values.size else f"start of {shape}", False
    whole = values.reshape(-1, values.shape[-1])
    part = whole[-ROWS:, :columns]  # in a fused weight, the last rows are the recurrent ones
    where = f"[{len(whole) - len(part) or ''}:, :{part.shape[1]}]" if values.ndim == 2 else "part"
    return part, f"{where} of {shape}" if part.size < whole.size else shape, False
