"""The small changes to a function that undo the commonest slips, likeliest first."""

import ast
import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

Node = ast.expr | ast.stmt
OTHER_OPERATORS: dict[type, list[str]] = {
    ast.Add: ["-", "*"],
    ast.Sub: ["+"],
    ast.Mult: ["@", "/", "+"],
    ast.MatMult: ["*"],
    ast.Div: ["*", "//"],
    ast.FloorDiv: ["%", "/"],
    ast.Mod: ["//"],
}
SIMILAR_FUNCTIONS = [
    {"sum", "mean"},
    {"stack", "concatenate", "array"},
    {"log", "log2"},
    {"eigvals", "eigvalsh"},
    {"max", "min"},
    {"argmax", "argmin"},
    {"any", "all"},
    {"zeros", "ones", "eye"},
    {"zeros_like", "ones_like"},
]
TAKE_AN_AXIS = {"sum", "mean", "max", "stack", "concatenate", "split"}


class Edit(NamedTuple):
    node: Node
    text: str  # replaces the node
    question: str  # leads to the change without giving it


def small_edits(function: ast.FunctionDef) -> Iterator[Edit]:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    names = [argument.arg for argument in function.args.args]
    names += [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    names = list(dict.fromkeys(names))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    values = [
        n for n in nodes if isinstance(n, ast.expr) and n not in called and is_value(n, names)
    ]
    # A list that is put inside itself makes NumPy fill all the memory there is, in one call.
    names = [name for name in names if name not in set(containers(nodes))]
    for node in [function, *nodes]:
        yield from of_indentation(node)
        yield from of_statements(node)
        yield from of_operators(node)
        yield from of_calls(node)
        yield from of_order_and_indices(node)
    for value in values:
        if isinstance(value, ast.Name):
            for name in names:
                yield Edit(value, name, "Is that the value that you need here?")
    for node in nodes:
        yield from of_two_names(node, names)
    for change in (of_axes, of_formulas):
        for value in values:
            yield from change(value)
    for value, name in itertools.product(values, names):
        for sign in "*+/":
            yield Edit(value, f"({code(value)} {sign} {name})", "Is a term or a factor missing?")


def code(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def containers(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case (
                ast.Attribute(value=container, attr="append" | "insert" | "extend")
                | ast.Subscript(value=container, ctx=ast.Store())
                | ast.AugAssign(target=container, value=ast.List())
            ):
                yield ast.unparse(container).partition("[")[0]


def is_value(node: ast.AST, local_names: list[str]) -> bool:
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return False
    if isinstance(node, ast.Name):
        return node.id in local_names
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    kinds = ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript | ast.Attribute | ast.Compare
    return isinstance(node, kinds)


def of_statements(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.Assign([target], value):
            question = "Should this replace the old value, or build on it?"
            yield Edit(value, "[]", "What should it hold at the start?")
            for sign in "+-*":
                old = ast.unparse(target)
                yield Edit(node, f"{old} = {old} {sign} {code(value)}", question)
        case ast.AugAssign(target, _, value):
            for sign in ("=", "+=", "-=", "*="):
                text = f"{ast.unparse(target)} {sign} {code(value)}"
                yield Edit(node, text, "Is this the right way to update the value?")
        case ast.Expr(ast.Call() as call):
            for name in [inner.id for inner in ast.walk(call) if isinstance(inner, ast.Name)]:
                yield Edit(node, f"{name} = {code(call)}", "Where does its result go?")
        case ast.If(body=[*_, ast.Assign() | ast.AugAssign()], orelse=[]):
            loop = textwrap.indent("while" + ast.unparse(node)[2:], " " * node.col_offset)
            yield Edit(node, loop.lstrip(), "Is once always enough?")


def of_indentation(node: ast.AST) -> Iterator[Edit]:
    """A block's last statement is moved out of it, or the statement after a block into it."""
    body = getattr(node, "body", None)
    statements = body if isinstance(body, list) else []
    for block, following in zip(statements, [*statements[1:], None], strict=False):
        if not isinstance(block, ast.For | ast.While | ast.If) or block.orelse:
            continue
        last = block.body[-1]
        text = "pass\n" + textwrap.indent(ast.unparse(last), " " * block.col_offset)
        yield Edit(last, text, "Is it indented too far?")
        if following:
            text = textwrap.indent(ast.unparse(following), " " * last.col_offset)
            yield Edit(following, "\n" + text, "Does it belong inside the block above it?")


def of_operators(node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.BinOp(left, operator, right):
            question = "Which operation should happen first? Check the brackets."
            if isinstance(left, ast.BinOp):
                inner = ast.BinOp(left.right, operator, right)
                yield Edit(node, code(ast.BinOp(left.left, left.op, inner)), question)
            if isinstance(right, ast.BinOp):
                inner = ast.BinOp(left, operator, right.left)
                yield Edit(node, code(ast.BinOp(inner, right.op, right.right)), question)
            if isinstance(left, ast.Subscript):
                inner = ast.BinOp(left.slice, operator, right)
                yield Edit(node, code(ast.Subscript(left.value, inner)), question)
            if isinstance(left, ast.Call) and len(left.args) == 1:
                inner = ast.BinOp(left.args[0], operator, right)
                yield Edit(node, code(ast.Call(left.func, [inner], left.keywords)), question)
            yield Edit(node, code(ast.BinOp(right, operator, left)), "Which side is which?")
            for side in (left, right):
                yield Edit(node, code(side), "Does every part of it belong there?")
            for sign in OTHER_OPERATORS.get(type(operator), []):
                yield Edit(node, f"({code(left)} {sign} {code(right)})", "Which operator is it?")
            if isinstance(operator, ast.BitXor):
                yield Edit(node, code(node).replace("^", "**"), "How does Python write a power?")
        case ast.Compare(left, [_], [right]):
            for sign in ("<", "<=", ">", ">=", "==", "!="):
                text = f"({code(left)} {sign} {code(right)})"
                yield Edit(node, text, "Is it true in just the cases that you mean?")


def of_calls(node: ast.AST) -> Iterator[Edit]:
    if not isinstance(node, ast.Call):
        return
    if isinstance(function := node.func, ast.Attribute):
        for other in sorted(set().union(*(s for s in SIMILAR_FUNCTIONS if function.attr in s))):
            yield Edit(function, f"{code(function.value)}.{other}", "Is that the right function?")
        if function.attr in TAKE_AN_AXIS:
            for axis, keeps in itertools.product((0, 1, -1), ("", ", keepdims=True")):
                arguments = [*map(ast.unparse, node.args), f"axis={axis}{keeps}"]
                question = "Along which axis should it work, and what shape should it give?"
                yield Edit(node, f"{code(function)}({', '.join(arguments)})", question)
    if ast.unparse(function) == "len" and node.args:
        for count in ("size", "sum()", "shape[-1]"):
            yield Edit(node, f"{code(node.args[0])}.{count}", "What does it count?")
    if len(node.args) == 1:
        yield Edit(node, code(node.args[0]), "Should that function be applied here?")
    yield Edit(node, code(function), "Do you need the function's result, or the function itself?")


def of_order_and_indices(node: ast.AST) -> Iterator[Edit]:
    if isinstance(node, ast.Tuple | ast.List | ast.Call):
        items = node.args if isinstance(node, ast.Call) else node.elts
        for i, j in itertools.combinations(range(len(items)), 2):
            items[i], items[j] = items[j], items[i]
            text = ast.unparse(node)
            items[i], items[j] = items[j], items[i]
            yield Edit(node, text, "Are these in the right order?")
    if isinstance(node, ast.Slice):
        text = ast.unparse(ast.Slice(node.upper, node.lower, node.step))
        yield Edit(node, text, "Which part does this slice keep?")
        yield Edit(node, f":, {ast.unparse(node)}", "Which axis does this slice cut?")


def of_two_names(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Two names change places throughout a line, or one takes the other's place."""
    if not isinstance(node, ast.Assign | ast.AugAssign | ast.Return) or node.value is None:
        return
    used = [name.id for name in ast.walk(node.value) if isinstance(name, ast.Name)]
    words = re.split(r"(\.?\w+)", code(node.value))
    for one, other in itertools.combinations(names, 2):
        if used.count(one) + used.count(other) < 2:
            continue
        for renamed in ({one: other, other: one}, {one: other}, {other: one}):
            text = "".join(renamed.get(word, word) for word in words)
            if text != "".join(words):
                yield Edit(node.value, text, "Are two of the values mixed up?")


def of_axes(value: Node) -> Iterator[Edit]:
    if isinstance(value, ast.Attribute) and value.attr == "T":
        yield Edit(value, code(value.value), "Should it be transposed?")
    yield Edit(value, f"{code(value)}.T", "Does it need a transpose?")
    for index in (":, None", "None", "..., None", ":, None, :"):
        question = "Does it have the axes that it needs, to line up with the other arrays?"
        yield Edit(value, f"{code(value)}[{index}]", question)
    yield Edit(value, f"{code(value)}[::-1]", "Is it in the right order along its first axis?")
    yield Edit(value, f"{code(value)}.sum(axis=0)", "Does it have one axis too many?")


def of_formulas(value: Node) -> Iterator[Edit]:
    for sign in "+-":
        yield Edit(value, f"({code(value)} {sign} 1)", "Is it off by one?")
    if isinstance(value, ast.Constant):
        yield Edit(value, "0", "Is that the right number?")
    yield Edit(value, f"(-{code(value)})", "Is its sign right?")
    for template in ("(1 - {})", "({} ** 2)", "(2 * {})", "({} / 2)"):
        yield Edit(value, template.format(code(value)), "Compare it with the formula.")
    for function in ("tanh", "sigmoid"):
        question = "Do you need this value before its nonlinearity, or after it?"
        yield Edit(value, f"_rt.{function}({code(value)})", question)


def edited(source: str, edit: Edit) -> str:
    """`source` is what was parsed. Python counts a node's columns in bytes."""
    lines, node = source.encode().splitlines(keepends=True), edit.node
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    last = node.end_lineno or node.lineno
    after = lines[last - 1][node.end_col_offset :] + b"".join(lines[last:])
    return before.decode() + edit.text + after.decode()
