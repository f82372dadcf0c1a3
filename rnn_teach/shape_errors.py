"""NumPy's and JAX's errors about shapes, retold with the user's own line and names."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any

from rnn_teach.authorship import author_of_file

# Each rule, after words that NumPy's or JAX's message has when it is broken.
RULES = {
    "matmul|dot_general|not aligned": (
        "In a matrix product, the left array must have as many columns as the right one has rows."
    ),
    "concatenat|all the input array|must have the same shape|inhomogeneous": (
        "Arrays can be joined only if they have the same size on every other axis."
    ),
    "broadcast": (
        "Arrays that are combined element by element must have the same size on each axis, "
        "counting from the last, unless that size is 1."
    ),
    "cannot reshape": "A new shape must hold as many numbers as the old one.",
}


def in_plain_words(error: BaseException) -> str:
    """What went wrong in the user's last line, or "" if the error is not about shapes."""
    rule = next((rule for words, rule in RULES.items() if re.search(words, str(error))), None)
    step = _last_own_step(error.__traceback__)
    if not (rule and step and isinstance(error, ValueError | TypeError)):
        return ""
    frame = step.tb_frame
    line = linecache.getline(frame.f_code.co_filename, step.tb_lineno).strip()
    node = _failed_expression(step)
    shapes = dict(_shapes_in(node, frame)) if node else {}
    lines = [f"The shapes do not fit in {frame.f_code.co_qualname}, at the line", f"    {line}"]
    lines += [f"{name} is shaped {shape}." for name, shape in shapes.items()]
    if len(shapes) < 2:  # The names do not tell the whole story.
        lines.append(f"The message was: {error}")
    return "\n".join([*lines, rule + _transpose_hint(node, shapes)])


def _last_own_step(step: TracebackType | None) -> TracebackType | None:
    """None if the error came from a layer that the user called, which has words of its own."""
    last = None
    while step is not None:
        code = step.tb_frame.f_code
        author = author_of_file(code.co_filename)
        if author == "user":
            last = step
        elif author == "library" and not _is_in_xp(code.co_filename):
            last = None
        step = step.tb_next
    return last


def _is_in_xp(filename: str) -> bool:
    return Path(filename).is_relative_to(Path(__file__).parent / "backend")


def _failed_expression(step: TracebackType) -> ast.AST | None:
    code = step.tb_frame.f_code
    place = next(islice(code.co_positions(), step.tb_lasti // 2, None))
    try:
        whole = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    for node in ast.walk(whole):
        is_operation = isinstance(node, ast.BinOp | ast.Call | ast.AugAssign)
        if is_operation and _place_of(node) == place:
            return node
    return None


def _place_of(node: Any) -> tuple[int, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _shapes_in(node: ast.AST, frame: FrameType) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The shape of each operand. One that cannot be worked out again gives those of its parts."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) and (shape := _shape_of(child, frame)) is not None:
            yield ast.unparse(child), shape
        else:
            yield from _shapes_in(child, frame)


def _shape_of(node: ast.expr, frame: FrameType) -> tuple[int, ...] | None:
    """Only maths is run again. A call of the user's own code could have side effects."""
    if isinstance(node, ast.Attribute) and node.attr == "T":
        # After an error, JAX's traced arrays still have their shapes, but do no more maths.
        return (shape := _shape_of(node.value, frame)) and shape[::-1]
    calls = [ast.unparse(inner.func) for inner in ast.walk(node) if isinstance(inner, ast.Call)]
    if not all(re.fullmatch(r"(xp|np)\.\w+|rt\.(sigmoid|tanh|relu)", name) for name in calls):
        return None
    try:
        shape = eval(ast.unparse(node), frame.f_globals, frame.f_locals).shape
    except Exception:
        return None
    return shape if isinstance(shape, tuple) else None


def _transpose_hint(node: ast.AST | None, shapes: dict[str, tuple[int, ...]]) -> str:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult)):
        return ""
    names = ast.unparse(node.left), ast.unparse(node.right)
    left, right = (shapes.get(name, ()) for name in names)
    if len(left) != 2 or len(right) != 2:
        return ""
    fitting = [names[0]] * (left[0] == right[0]) + [names[1]] * (left[1] == right[1])
    counts = f" Here that is {left[1]} against {right[0]}."
    return counts + "".join(f"\nThey would fit with the transpose of {name}." for name in fitting)
