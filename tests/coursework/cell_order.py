"""Finding what would go wrong if a learner went back and ran one of a lesson's cells again."""

import ast
import symtable

from rnn_teach.coursework.notebooks.conventions import code_cells, is_source_only

CHANGING_METHODS = {"append", "extend", "insert", "pop", "update", "clear", "sort", "remove"}


def globals_read(table):
    yield from (s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global())
    for child in table.get_children():
        yield from globals_read(child)


def changed_in_place(statement):
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(target, ctx=ast.Store()) | ast.AugAssign(target):
                yield ast.unparse(target).partition("[")[0]
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method in CHANGING_METHODS:
                yield name


def describe(source, shared):
    """The names that a cell binds, relies on beyond its own run, and changes in place.

    A function that other cells call, one of `shared`, reads its names long after this cell ran.
    """
    binds, needs, changes = set(), set(), set()
    for statement in ast.parse(source).body:
        table = symtable.symtable(ast.unparse(statement), "<cell>", "exec")
        bound = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        read = set(globals_read(table))
        if getattr(statement, "name", None) not in shared:
            read -= binds | bound if hasattr(statement, "body") else binds
        needs |= read
        changes |= set(changed_in_place(statement)) & read - {"np"}
        binds |= bound
    return binds, needs, changes


def hazards(notebook):
    """A value that passes between cells must be made by one cell, and changed by no other."""
    sources = {
        cell.id: cell.source
        for cell in code_cells(notebook)
        if not is_source_only(cell)
        and not cell.metadata.get("nbgrader", {}).get("solution")  # `use` binds these again
    }
    shared = {name for source in sources.values() for name in describe(source, ())[1]}
    cells = {cell: describe(source, shared) for cell, source in sources.items()}
    found = []
    for reader, (_, needs, changes) in cells.items():
        found += [f"{reader} changes {name} in place" for name in sorted(changes)]
        for name in sorted(needs):
            makers = [cell for cell, (binds, _, _) in cells.items() if name in binds]
            if len(makers) > 1:
                found.append(f"{reader} reads {name}, which {' and '.join(makers)} each set")
    return found
