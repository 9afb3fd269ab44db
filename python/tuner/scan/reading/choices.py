"""Every value that an expression takes as the loops and comprehensions round it go by."""

from __future__ import annotations

import ast
from itertools import product
from typing import Any

from tuner.scan.reading.files import Node
from tuner.scan.reading.flow import field
from tuner.scan.reading.names import ARITHMETIC, Names, is_size

MAX_DEPTH = 12
MAX_ITEMS = 4096


def choices(node: Node, names: Names, depth: int = 0) -> list[Any]:
    """In order, each once. Those that cannot be read are left out."""
    found: list[Any] = []
    for value in _choices(node, names, depth + 1) if depth < MAX_DEPTH else []:
        if value is not None and value not in found:
            found.append(value)
    return found


def _choices(node: Node, names: Names, depth: int) -> list[Any]:
    tree = node.tree
    if isinstance(tree, ast.Name):
        for outer in node.ancestors():
            loops = [outer] if isinstance(outer.tree, ast.For) else outer.children("generators")
            for loop in loops:
                target = field(loop, "target")
                parts = [one.name for one in target.children("elts")]
                if target.name == tree.id:
                    return _items(field(loop, "iter"), names, depth)
                if tree.id in parts:
                    rows = _items(field(loop, "iter"), names, depth)
                    whole = [
                        row for row in rows if isinstance(row, list) and len(row) == len(parts)
                    ]
                    return [row[parts.index(tree.id)] for row in whole]
    if isinstance(tree, ast.BinOp) and type(tree.op) in ARITHMETIC:
        left, right = (choices(node.at(one), names, depth) for one in (tree.left, tree.right))
        pairs = [(a, b) for a in left for b in right if is_size(a) and (is_size(b) or b == 0)]
        divides = isinstance(tree.op, ast.FloorDiv)
        return [ARITHMETIC[type(tree.op)](a, b) for a, b in pairs if b or not divides]
    steps = names.step(node)
    return [one for step in steps for one in choices(step, names, depth)] or [names.value(node)]


def _items(node: Node, names: Names, depth: int) -> list[Any]:
    items: list[Any] = []
    for source in names.sources(node) if depth < MAX_DEPTH else []:
        tree = source.tree
        given = source.children("args")
        bounds = [names.value(one) for one in given]
        if isinstance(tree, (ast.ListComp, ast.GeneratorExp)):
            items += choices(source.at(tree.elt), names, depth)
        elif isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add):
            for side in (tree.left, tree.right):
                items += _items(source.at(side), names, depth + 1)
        elif source.name == "range" and bounds and all(one == 0 or is_size(one) for one in bounds):
            items += range(*bounds)[:MAX_ITEMS] if len(bounds) < 3 or bounds[2] else []
        elif source.last_name == "product":
            rows = product(*(_items(one, names, depth + 1) for one in given))
            items += [list(row) for row, _ in zip(rows, range(MAX_ITEMS))]
        elif source.name in ("list", "tuple", "sorted", "reversed") and given:
            items += _items(given[0], names, depth + 1)
        elif isinstance(values := names.value(source), list):
            items += values
    return items
