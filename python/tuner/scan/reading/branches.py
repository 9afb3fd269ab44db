"""The branches that a piece of code stands in, and whether they are taken."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from tuner.scan.reading.files import Node

# An `if`, and whether its test holds.
Condition = tuple[Node, bool]
COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def conditions_of(node: Node) -> Iterator[Condition]:
    """What must hold in its function for the node to run."""
    for child in [node, *node.ancestors()]:
        parent = child.parent
        if isinstance(parent.tree, ast.IfExp) and child.tree is not parent.tree.test:
            yield parent, child.tree is parent.tree.body
        for part in ("body", "orelse") if isinstance(child.tree, ast.stmt) else ():
            block = parent.children(part)
            if child not in block:
                continue
            if isinstance(parent.tree, ast.If):
                yield parent, part == "body"
            for earlier in block[: block.index(child)]:
                tree = earlier.tree
                if isinstance(tree, ast.If) and isinstance(tree.body[-1], ast.Return):
                    yield earlier, False
        if isinstance(parent.tree, ast.FunctionDef):
            return


def tested(branch: Node) -> Node:
    return branch.at(vars(branch.tree)["test"])


def spelled(condition: Condition) -> str:
    branch, holds = condition
    return f"`{' '.join(tested(branch).text.split())}` {str(holds).lower()}"


def is_met(condition: Condition, value: Callable[[Node], Any]) -> bool | None:
    """None if the text does not tell. `value` gives a node's, or None."""
    truth = _truth(tested(condition[0]), value)
    return None if truth is None else truth == condition[1]


def _truth(test: Node, value: Callable[[Node], Any]) -> bool | None:
    tree = test.tree
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        inner = _truth(test.at(tree.operand), value)
        return None if inner is None else not inner
    if isinstance(tree, ast.Compare) and len(tree.ops) == 1 and type(tree.ops[0]) in COMPARISONS:
        left, right = value(test.at(tree.left)), value(test.at(tree.comparators[0]))
        is_known = type(left) is type(right) and isinstance(left, (int, str))
        return COMPARISONS[type(tree.ops[0])](left, right) if is_known else None
    known = value(test) if isinstance(tree, ast.Name) else None
    return known if isinstance(known, bool) else None
