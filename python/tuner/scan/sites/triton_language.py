"""Telling Triton's kernels and built-in functions in the text."""

from __future__ import annotations

import ast
import functools

from tuner.scan.reading.files import File, Node, statements
from tuner.scan.reading.flow import receiver

JIT = ("triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit")
REDUCTIONS = ("sum", "max", "min", "argmax", "argmin", "reduce", "xor_sum")
ONLY_IN_KERNELS = {f"triton.language.{name}" for name in ("load", "store", "program_id", "arange")}


@functools.cache
def is_jit(function: Node) -> bool:
    """`triton.jit` may be hidden in a wrapper, and then the body tells."""
    if not isinstance(function.tree, ast.FunctionDef):
        return False
    decorators = function.children("decorator_list")
    if any(one.name in JIT for one in decorators):
        return True
    if decorators and any(map(is_constexpr, function.parameters())):
        return True
    calls = function.walk(ast.Call)
    return any(call.name in ONLY_IN_KERNELS and call.scope() == function for call in calls)


def jit_functions(file: File) -> list[Node]:
    if "triton" not in file.text and "tl." not in file.text and "constexpr" not in file.text:
        return []
    return list(filter(is_jit, map(file.root.at, statements(file.root.tree))))


def is_builtin(node: Node, *names: str) -> bool:
    """Whether it calls one of these functions of triton.language, or as a tensor's method."""
    tree = node.tree
    if not isinstance(tree, ast.Call) or node.last_name not in names:
        return False
    return isinstance(tree.func, ast.Attribute) or node.name.startswith("triton.")


def operands(call: Node) -> list[Node]:
    """The positional arguments, after the tensor whose method it is."""
    return [*filter(None, [receiver(call)]), *call.children("args")]


def operand(call: Node, position: int, keyword: str) -> Node | None:
    given = operands(call)
    return given[position] if position < len(given) else call.argument(None, keyword)


def is_constexpr(parameter: Node) -> bool:
    annotation = getattr(parameter.tree, "annotation", None)
    return annotation is not None and "constexpr" in parameter.at(annotation).text
