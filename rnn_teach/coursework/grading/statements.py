"""Splitting a cell into statements, and reading which names each binds, changes and uses."""

import ast
import functools
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from rnn_teach.coursework.notebooks.conventions import DEFINES

# These magics run their cell or line as ordinary Python.
TRANSPARENT_MAGIC = re.compile(r"\A\s*%%(time|capture|prun)\b.*")
TIMED_LINE = re.compile(r"^([ \t]*(?:[\w, ]+= *)?)%time +(?!-)", re.M)
# Code that is written in a string, as that of the other magics is once IPython has read them.
CODE_IN_STRING = re.compile(r"\b(get_ipython|eval|exec|globals)\(")
SETS_UP_FILES = re.compile(r"get_ipython\(\)\.run_\w+_magic\('(writefile|file|run|cd)'")
EVERYTHING = "*"  # is bound by a statement of which there is no telling who needs it


@dataclass(frozen=True, eq=False)
class Statement:
    code: str
    node: ast.stmt | None = None  # None for a whole cell that is not valid Python
    binds: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()  # as `table[0] = 1` and `table.append(1)` change `table`
    uses: frozenset[str] = frozenset()
    error: str = ""


@functools.lru_cache(maxsize=4096)  # most cells are the same for the whole class
def parse(source: str) -> tuple[Statement, ...]:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        plain = TIMED_LINE.sub(r"\1", TRANSPARENT_MAGIC.sub("", source))
        with warnings.catch_warnings(action="ignore"):
            return tuple(map(describe, ast.parse(TransformerManager().transform_cell(plain)).body))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = (getattr(error, "text", "") or "").strip()
        message = f"Its cell is not valid Python: {getattr(error, 'msg', error)}\n    {line}"
        defined, mentioned = DEFINES.findall(source), re.findall(r"\w+", source)
        return (
            Statement(source, None, frozenset(defined), uses=frozenset(mentioned), error=message),
        )


def describe(node: ast.stmt) -> Statement:
    # Written out again it has no comments, and so none that would tell nbval to skip it.
    code = ast.unparse(node)
    table = symtable.symtable(code, "<cell>", "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    if SETS_UP_FILES.match(code) or re.match(r"from (__future__ |\S+ import \*)", code):
        binds.add(EVERYTHING)
    uses = re.findall(r"\w+", code) if CODE_IN_STRING.search(code) else global_names(table)
    return Statement(code, node, frozenset(binds), frozenset(changed_names(node)), frozenset(uses))


def global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
    for child in table.get_children():
        yield from global_names(child)


def changed_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return
        case (
            ast.Attribute(value=target, ctx=ast.Store())
            | ast.Subscript(value=target, ctx=ast.Store())
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=target)))
        ):
            while isinstance(target, ast.Attribute | ast.Subscript):
                target = target.value
            # `lesson.check(...)` changes nothing, and is not ours to run.
            if isinstance(target, ast.Name) and target.id != "lesson":
                yield target.id
    for child in ast.iter_child_nodes(node):
        yield from changed_names(child)
