"""A backward program slice of a chapter: the top-level statements that one statement depends on.

The analysis is by name. It does not see state that changes through a call whose result is
assigned, such as a random generator that two figures share.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_QUERY_VARIABLE = re.compile(r"@(\w+)")  # as in `DataFrame.query`
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class _Statement:
    node: ast.stmt
    source: str


def slice_cells(cells: Sequence[str], line_number: int) -> str:
    """Return the source of one statement, preceded by the statements that it depends on.

    Args:
        cells: The source of each code cell, in order.
        line_number: A line of the statement, in the last of `cells`, counting from 1.

    >>> print(slice_cells(["a = 1\\nb = 2", "c = [a]\\nc.append(3)\\nprint(c)\\nprint(b)"], 3))
    a = 1
    c = [a]
    c.append(3)
    print(c)
    """
    earlier = [statement for cell in cells[:-1] for statement in _parse_cell(cell)]
    current = [item for item in _parse_cell(cells[-1]) if item.node.lineno <= line_number]
    *candidates, target = earlier + current
    retained = [target]
    required_names = _list_read_names(target.node)
    for statement in reversed(candidates):
        if required_names.isdisjoint(_list_written_names(statement.node)):
            continue
        retained.append(statement)
        required_names -= _list_assigned_names(statement.node)
        required_names |= _list_read_names(statement.node)
    retained.reverse()
    imports = [statement.source for statement in retained if isinstance(statement.node, _IMPORTS)]
    body = [statement.source for statement in retained if not isinstance(statement.node, _IMPORTS)]
    return "\n\n".join(filter(None, ["\n".join(imports), "\n".join(body)]))


def _parse_cell(cell: str) -> list[_Statement]:
    lines = cell.split("\n")
    return [
        _Statement(node, "\n".join(lines[node.lineno - 1 : node.end_lineno]))
        for node in ast.parse(cell).body
    ]


def _list_read_names(node: ast.AST) -> set[str]:
    """Return the names whose values from before `node` it may read."""
    if isinstance(node, ast.With):
        names: set[str] = set()
        for part in reversed([*node.items, *node.body]):
            names = names - _list_assigned_names(part) | _list_read_names(part)
        return names
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if isinstance(node, ast.Constant):
        return set(_QUERY_VARIABLE.findall(str(node.value)))
    names = {name for child in ast.iter_child_nodes(node) for name in _list_read_names(child)}
    if isinstance(node, ast.AugAssign):
        return names | _list_written_names(node)
    return names - _list_local_names(node)


def _list_local_names(node: ast.AST) -> set[str]:
    """Return the names that are local to `node`, if it is a function or a comprehension."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        parameters = {child.arg for child in ast.walk(node) if isinstance(child, ast.arg)}
        return parameters | _list_stored_names(node)
    generators = getattr(node, "generators", ())
    return {name for generator in generators for name in _list_stored_names(generator.target)}


def _list_stored_names(node: ast.AST) -> set[str]:
    names = (child for child in ast.walk(node) if isinstance(child, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _list_assigned_names(node: ast.AST) -> set[str]:
    """Return the names that `node` always binds, so that their earlier values are lost."""
    match node:
        case ast.Assign(targets):
            return {name for target in targets for name in _list_stored_names(target)}
        case ast.withitem(optional_vars=ast.expr() as target):
            return _list_stored_names(target)
        case ast.With(items, body):
            return {name for part in [*items, *body] for name in _list_assigned_names(part)}
        case ast.FunctionDef(name):
            return {name}
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
    return set()


def _list_written_names(node: ast.AST) -> set[str]:
    """Return the names that `node` may bind, or whose objects it may modify."""
    return _list_assigned_names(node) | set(_iterate_written_names(node))


def _iterate_written_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.Lambda() | ast.comprehension():
            return
        case ast.Name(name, ast.Store()):
            yield name
        case (
            ast.Subscript(owner, ctx=ast.Store())
            | ast.Attribute(owner, ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(owner)))
        ):
            while isinstance(owner, ast.Subscript | ast.Attribute):
                owner = owner.value
            if isinstance(owner, ast.Name):
                yield owner.id
    for child in ast.iter_child_nodes(node):
        yield from _list_written_names(child)
