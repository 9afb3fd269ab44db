"""The shapes of PyPTO tensors, and the tiles and loops that they are computed under."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass

from tuner.scan.advising.sites import decorated
from tuner.scan.reading.files import File, Node, closure
from tuner.scan.reading.flow import (
    Flow,
    block_of,
    field,
    is_operation,
    literal,
    loops_around,
    receiver,
    statement_of,
)
from tuner.scan.reading.names import Names
from tuner.scan.sites.pypto_sites import JIT, LOOPS, MATMULS, REDUCTIONS

SAME_SHAPE = ("cast", "clone", "exp", "sqrt", "rsqrt", "abs", "neg", "relu", "sigmoid", "log")
BROADCASTING = ("add", "sub", "mul", "div", "maximum", "minimum")
# A function that calls one of these is part of a kernel.
PARTS = {
    *SAME_SHAPE,
    *BROADCASTING,
    *REDUCTIONS,
    *("view", "reshape", "transpose", "concat", "assemble", "matmul", "scaled_mm"),
    *("loop", "loop_unroll", "set_vec_tile_shapes", "set_cube_tile_shapes"),
}
MAX_DEPTH = 40


@dataclass(frozen=True)
class Axis:
    size: int | None = None
    # The expression that gives its length.
    node: Node | None = None
    dynamic: bool = False


Shape = list[Axis]


def kernel_functions(file: File) -> list[Node]:
    """The jit functions, and those that use PyPTO's operations and so are parts of them."""

    def is_part(function: Node) -> bool:
        calls = [call for suite in function.children("body") for call in suite.walk(ast.Call)]
        return any(call.name.startswith("pypto.") and call.last_name in PARTS for call in calls)

    jits = decorated(file, *JIT)
    return [one for one in file.root.walk(ast.FunctionDef) if one in jits or is_part(one)]


def operation(node: Node) -> str:
    """The name of the PyPTO function or tensor method that it calls, or else empty."""
    if not isinstance(node.tree, ast.Call):
        return ""
    if owner := receiver(node):
        return node.last_name if node.last_name in PARTS and owner.name != "self" else ""
    return node.last_name if node.name.startswith("pypto.") else ""


def given(call: Node, position: int, keyword: str) -> Node | None:
    """An argument, counting the tensor whose method it is as the first."""
    if not (owner := receiver(call)):
        return call.argument(position, keyword)
    return call.argument(position - 1, keyword) if position else owner


def is_graph_loop(node: Node) -> bool:
    return isinstance(node.tree, ast.For) and field(node, "iter").name in LOOPS


class PyptoShapes:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.flow = Flow(names)
        self.functions = [one for file in names.files for one in kernel_functions(file)]
        self.jits = [one for file in names.files for one in decorated(file, *JIT)]
        self._callers: dict[Node, list[Node]] = {}
        for call in (call for one in self.functions for call in one.walk(ast.Call)):
            if function := self.flow.callee(call):
                self._callers.setdefault(function, []).append(call)
        self.shape = functools.cache(self._shape)

    def callers(self, node: Node) -> list[Node]:
        return self._callers.get(node.scope(), [])

    def loops(self, node: Node) -> list[Node]:
        """The pypto loops around it, here or in a caller, less those that run once."""
        places = closure([node], self.callers)
        around = [loop for place in places for loop in loops_around(place)]
        return [loop for loop in around if is_graph_loop(loop) and self.steps(loop) != 1]

    def bounds(self, loop: Node) -> list[Node]:
        return field(loop, "iter").children("args")[:3]

    def steps(self, loop: Node) -> int | None:
        bounds = [0 if literal(one) == 0 else self.size(one) for one in self.bounds(loop)]
        known = [bound for bound in bounds if bound is not None]
        return len(range(*known)) if known and known == bounds and known[2:] != [0] else None

    def size(self, node: Node | None, depth: int = 0) -> int | None:
        """A positive whole number, which may be made from the lengths of static axes."""
        if node is None or depth > MAX_DEPTH:
            return None
        if (size := self.names.size(node)) is not None:
            return size
        if axis := self.axis_named(node, depth):
            return axis.size
        node = self.flow.resolve(node)
        if is_operation(node, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv):
            left, right = (self.size(field(node, side), depth + 8) for side in ("left", "right"))
            if left and right:
                results = {ast.Add: left + right, ast.Sub: left - right, ast.Mult: left * right}
                return max(results.get(type(vars(node.tree)["op"]), left // right), 0) or None
        return None

    def axis_named(self, node: Node, depth: int = 0) -> Axis | None:
        """The axis whose length this is: `x.shape[0]`, or a name unpacked from `x.shape`."""
        node = self.flow.resolve(node)
        whole, index = None, None
        if isinstance(node.tree, ast.Subscript):
            whole, index = self.flow.resolve(field(node, "value")), literal(field(node, "slice"))
        elif len(targets := self.flow.definitions(node)) == 1:
            names = targets[0].parent.children("elts")
            if targets[0] in names:
                whole, index = self.flow.assigned(targets[0].parent), names.index(targets[0])
        if whole and getattr(whole.tree, "attr", "") == "shape" and isinstance(index, int):
            tensor = field(whole, "value")
            shape = self.shape(tensor, depth + 1) or self._declared_start(tensor, index)
            return shape[index] if -len(shape) <= index < len(shape) else Axis()
        return None

    def _declared_start(self, tensor: Node, index: int) -> Shape:
        """The axes before the `...` of a declaration."""
        parameter = self.parameter(tensor)
        items = self._declared(parameter) if parameter and index >= 0 else []
        return [self._axis(item, 0) for item in items if literal(item) is not Ellipsis]

    def origin(self, node: Node) -> Node:
        """The expression or jit parameter behind a name, through helpers that have one caller."""
        for _ in range(MAX_DEPTH):
            node = self.flow.resolve(node)
            targets = self.flow.definitions(node)
            if len(targets) != 1 or not isinstance(targets[0].tree, ast.arg):
                break
            passed = self.flow.inputs(targets[0])
            if targets[0].parent.parent in self.jits or len(passed) != 1:
                return targets[0]
            node = passed[0]
        return node

    def parameter(self, node: Node | None) -> Node | None:
        """The jit function's parameter that the node stands for."""
        origin = self.origin(node) if node else None
        return origin if origin and origin.parent.parent in self.jits else None

    def whole(self, node: Node) -> Node | None:
        """The tensor that a view or a slice is a part of."""
        if operation(node) == "view" and isinstance(self._listed(given(node, 1, "shape")), list):
            return given(node, 0, "input")
        if isinstance(node.tree, ast.Subscript) and field(node, "slice").walk(ast.Slice):
            is_read = isinstance(node.tree.ctx, ast.Load) and not field(
                node, "value"
            ).name.endswith("shape")
            return field(node, "value") if is_read else None
        return None

    def _declared(self, parameter: Node) -> list[Node]:
        annotation = getattr(parameter.tree, "annotation", None)
        return (
            self._listed(parameter.at(annotation).argument(0, "shape") if annotation else None)
            or []
        )

    def _listed(self, node: Node | None) -> list[Node] | None:
        node = self.names.source(self.flow.resolve(node)) if node else None
        if node is None or not isinstance(node.tree, (ast.List, ast.Tuple)):
            return None
        return None if node.walk(ast.Starred) else node.children("elts")

    def _axis(self, node: Node, depth: int) -> Axis:
        dynamic = node.last_name in ("DYNAMIC", "DYN")
        named = None if dynamic or depth > MAX_DEPTH else self.axis_named(node, depth + 1)
        return Axis(self.size(node, depth + 1), node, dynamic or bool(named and named.dynamic))

    def _shape(self, node: Node | None, depth: int = 0) -> Shape | None:
        if node is None or depth > MAX_DEPTH:
            return None
        node = self.origin(node)
        name = operation(node)
        items = None
        if isinstance(node.tree, ast.arg):
            items = self._declared(node)
        elif name in ("view", "reshape"):
            items = self._listed(given(node, 1, "shape"))
        elif name in ("tensor", "Tensor", "full", "zeros", "ones"):
            items = self._listed(node.argument(0, "shape"))
        elif name in SAME_SHAPE:
            return self.shape(given(node, 0, "input"), depth + 1)
        elif name in BROADCASTING:
            return self._broadcast([given(node, 0, "input"), given(node, 1, "other")], depth)
        elif isinstance(node.tree, ast.BinOp) and not is_operation(node, ast.MatMult):
            return self._broadcast([field(node, "left"), field(node, "right")], depth)
        elif node.name in MATMULS:
            m, _, n = self.matmul_axes(node, depth + 1)
            return [m, n] if len(self.shape(node.argument(0), depth + 1) or []) == 2 else None
        elif name in REDUCTIONS:
            return self._reduced(node, depth)
        elif self.whole(node):
            return self._sliced(node, depth)
        if not items or any(literal(item) is Ellipsis for item in items):
            return None
        return [self._axis(item, depth) for item in items]

    def _broadcast(self, parts: list[Node | None], depth: int) -> Shape | None:
        tensors = [part for part in parts if part and self.names.value(part) is None]
        first, *others = [self.shape(part, depth + 1) for part in tensors] or [None]
        for other in others:
            if first is None or other is None or len(first) != len(other):
                return None
            first = [b if a.size == 1 or (b.size or 0) > 1 else a for a, b in zip(first, other)]
        return first

    def reduced_axis(self, call: Node) -> int | None:
        axis = given(call, 1, "dim")
        value = literal(axis) if literal(axis) is not None else self.names.value(axis)
        return value if isinstance(value, int) else None

    def _reduced(self, call: Node, depth: int) -> Shape | None:
        shape, axis = self.shape(given(call, 0, "input"), depth + 1), self.reduced_axis(call)
        if not shape or axis is None or not -len(shape) <= axis < len(shape):
            return None
        kept = [Axis(1)] if self.names.value(given(call, 2, "keepdim")) is True else []
        return shape[: axis % len(shape)] + kept + shape[axis % len(shape) + 1 :]

    def _sliced(self, node: Node, depth: int) -> Shape | None:
        index = field(node, "slice")
        items = index.children("elts") or [index]
        whole = self.shape(field(node, "value"), depth + 1)
        if len(items) < len(whole or []) or any(literal(item) is Ellipsis for item in items):
            return None
        axes = []
        for place, item in enumerate(items):
            if isinstance(item.tree, ast.Slice):
                low, high = (
                    item.at(part) if part else None for part in (item.tree.lower, item.tree.upper)
                )
                rest = whole[place] if whole and place < len(whole) and not high else Axis()
                axes.append(self._span(low, high, depth) if high else Axis() if low else rest)
        return axes

    def _span(self, low: Node | None, high: Node, depth: int) -> Axis:
        """Of `:n`, `i:i + n` and `i * n:(i + 1) * n`."""
        if low is None or literal(low) == 0:
            return self._axis(high, depth)
        low, high = self.flow.resolve(low), self.flow.resolve(high)
        if isinstance(high.tree, ast.BinOp):
            left, right = field(high, "left"), field(high, "right")
            if is_operation(high, ast.Add) and self.flow.form(left) == self.flow.form(low):
                return self._axis(right, depth)
            is_next = is_operation(left, ast.Add) and literal(field(left, "right")) == 1
            if is_next and is_operation(high, ast.Mult) and is_operation(low, ast.Mult):
                return self._axis(right, depth)
        return Axis()

    def matmul_axes(self, call: Node, depth: int = 0) -> tuple[Axis, Axis, Axis]:
        """M, K and N."""
        pairs = []
        for place, keyword, flag in ((0, "input", "a_trans"), (1, "mat2", "b_trans")):
            pair = (self.shape(call.argument(place, keyword), depth) or [])[-2:]
            option = call.argument(None, flag)
            turned = self.names.value(option) if option else False
            if len(pair) < 2 or turned is None:
                pair = [Axis(), Axis()]
            pairs.append(pair[::-1] if turned else pair)
        (m, k), (other_k, n) = pairs
        return m, k if k.size else other_k, n

    def tile_setting(self, call: Node, name: str) -> Node | None:
        """The call of `name` that is in force here, if it is certain which."""
        for _ in range(MAX_DEPTH):
            earlier = [one for one in call.scope().walk(ast.Call) if one.end <= call.start]
            for one in reversed(earlier):
                if one.name == name:
                    return one if call.start < self._reach(one) else None
                helper = self.flow.callee(one)
                if helper and any(inner.name == name for inner in helper.walk(ast.Call)):
                    return None
            if len(callers := self.callers(call)) != 1:
                break
            call = callers[0]
        return None

    def _reach(self, setting: Node) -> int:
        """Where the branch ends that a setting is made in."""
        for statement in [statement_of(setting), *setting.ancestors()]:
            if isinstance(statement.parent.tree, ast.If):
                return block_of(statement)[-1].end
        return setting.scope().end
