"""What the values in one Triton kernel are made from, and which constants give their shapes."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from itertools import zip_longest

from tuner.scan.reading.files import Node, closure
from tuner.scan.reading.flow import LOOPS, Flow, field, literal
from tuner.scan.sites.triton_language import REDUCTIONS, is_builtin, is_jit, operand, operands

# For each axis, the expressions and names that its length is.
Shape = tuple[frozenset[Node], ...]
# The operand, by place and by keyword, that is the shape of each function's result.
SHAPE_OPERANDS = {
    "zeros": (0, "shape"),
    "full": (0, "shape"),
    "reshape": (1, "shape"),
    "view": (1, "shape"),
    "broadcast_to": (1, "shape"),
    "extract_slice": (2, "sizes"),
    "make_tensor_descriptor": (3, "block_shape"),
    "make_block_ptr": (4, "block_shape"),
}
DOTS = ("dot", "dot_scaled")


class KernelBody:
    """A kernel with the jit functions that it calls."""

    def __init__(self, kernel: Node, flow: Flow) -> None:
        self.kernel = kernel
        self.flow = flow
        self.functions = closure([kernel], self._helpers)
        self.calls = self.walk(ast.Call)
        self.loops = self.walk(*LOOPS)
        self.accesses = [one for one in self.calls if self.address(one)]
        self.has_dot = any(is_builtin(call, *DOTS) for call in self.calls)
        self.inputs = functools.cache(self._inputs)
        self.made_from = functools.cache(self._made_from)
        self.aliases = functools.cache(self._aliases)
        self._shapes: dict[Node, Shape] = {}

    def _helpers(self, function: Node) -> list[Node]:
        callees = map(self.flow.callee, function.walk(ast.Call))
        return [one for one in callees if one and is_jit(one)]

    def walk(self, *kinds: type[ast.AST]) -> list[Node]:
        return [node for function in self.functions for node in function.walk(*kinds)]

    @property
    def has_loop(self) -> bool:
        """One that is left when `tl.static_range` has been unrolled."""
        return any(
            isinstance(one.tree, ast.While) or field(one, "iter").last_name != "static_range"
            for one in self.loops
        )

    def address(self, call: Node) -> Node | None:
        """Of a load, a store or an atomic operation."""
        if is_builtin(call, "load", "store") or call.last_name.startswith("atomic_"):
            return operand(call, 0, "pointer")
        return None

    def _inputs(self, node: Node) -> list[Node]:
        """As in `Flow`, but only in this kernel, and with the module's constants."""
        tree = node.tree
        if isinstance(tree, ast.arg):
            inside = node.parent.parent != self.kernel
            return [
                one for one in self.flow.inputs(node) if inside and one.scope() in self.functions
            ]
        if isinstance(tree, ast.Attribute) and tree.attr in ("dtype", "type"):
            return []
        if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Load):
            return self.flow.inputs(node) or self.flow.names.project.definitions(node)
        return [] if isinstance(tree, ast.stmt) else self.flow.inputs(node)

    def behind(self, nodes: list[Node], stop: Callable[[Node], bool]) -> set[Node]:
        """What the nodes are computed from, as far as the loads and what meets `stop`."""
        return set(
            closure(nodes, lambda one: [] if is_load(one) or stop(one) else self.inputs(one))
        )

    def _made_from(self, node: Node) -> set[Node]:
        return self.behind([node], lambda _: False)

    def _aliases(self, node: Node) -> frozenset[Node]:
        """The node, and the names and the expression that it is just another name for."""

        def further(one: Node) -> list[Node]:
            tree = one.tree
            if is_builtin(one, "to", "cast", "constexpr", "multiple_of"):
                return operands(one)[:1]
            if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Store):
                return [*filter(None, [self.flow.assigned(one)])]
            return self.inputs(one) if isinstance(tree, (ast.Name, ast.arg)) else []

        return frozenset(closure([node], further))

    def extents(self, call: Node) -> list[Node]:
        """The length of each axis of a tile that the call makes."""
        if is_builtin(call, "arange"):
            return [*filter(None, [operand(call, 1, "end")])]
        if not is_builtin(call, *SHAPE_OPERANDS):
            return []
        place, keyword = SHAPE_OPERANDS[call.last_name]
        shape = operand(call, place, keyword)
        sides = self.flow.resolve(shape).children("elts") if shape else []
        return sides or (operands(call)[place:] if place == 1 else [])

    def shape(self, node: Node | None) -> Shape:
        """Empty for a scalar, and where it is not known."""
        if node is None:
            return ()
        if node not in self._shapes:
            self._shapes[node] = ()
            self._shapes[node] = self._shape(node)
        return self._shapes[node]

    def _shape(self, node: Node) -> Shape:
        tree = node.tree
        if isinstance(tree, ast.Call):
            return self._shape_of_call(node)
        if isinstance(tree, ast.Attribute):
            return self.shape(field(node, "value"))[::-1] if tree.attr == "T" else ()
        if isinstance(tree, ast.Subscript):
            axes = iter(self.shape(field(node, "value")))
            index = field(node, "slice")
            return tuple(
                next(axes, frozenset()) if isinstance(one.tree, ast.Slice) else frozenset()
                for one in index.children("elts") or [index]
                if isinstance(one.tree, ast.Slice) or one.text == "None"
            )
        if isinstance(tree, ast.Tuple) or isinstance(node.parent.tree, ast.For):
            return ()
        return _broadcast([self.shape(one) for one in self.inputs(node)])

    def _shape_of_call(self, call: Node) -> Shape:
        if extents := self.extents(call):
            return tuple(map(self.aliases, extents))
        given = [self.shape(one) for one in operands(call)] or [()]
        if address := self.address(call):
            return self.shape(address)
        if is_builtin(call, *DOTS):
            right = given[-1 if len(given) < 2 else 3 if len(given) > 4 else 1]
            return (*given[0][:-1], *right[-1:])
        if is_builtin(call, "trans"):
            return given[0][::-1]
        if is_builtin(call, *REDUCTIONS):
            gone = self.axes_along(call)
            kept = literal(call.argument(None, "keep_dims")) is True
            axes = [frozenset() if place in gone else one for place, one in enumerate(given[0])]
            return tuple(one for place, one in enumerate(axes) if kept or place not in gone)
        if is_builtin(call, "expand_dims"):
            place = literal(operand(call, 1, "axis"))
            place = place % (len(given[0]) + 1) if isinstance(place, int) else 0
            return (*given[0][:place], frozenset(), *given[0][place:])
        helper = self.flow.callee(call)
        if helper and any(map(self.extents, helper.walk(ast.Call))):
            return _broadcast([self.shape(one) for one in self.flow.returned(call)])
        return _broadcast(given)

    def axes_along(self, call: Node) -> list[int]:
        """The axes of its first operand that a reduction or a scan works along."""
        rank = len(self.shape(operand(call, 0, "input")))
        axis = literal(operand(call, 1, "axis") or call.argument(None, "dim"))
        if not rank or (axis is None and is_builtin(call, *REDUCTIONS)):
            return list(range(rank))
        default = 0 if call.last_name.startswith("cum") else -1
        return [(axis if isinstance(axis, int) else default) % rank]


def is_load(node: Node) -> bool:
    return is_builtin(node, "load")


def _broadcast(shapes: list[Shape]) -> Shape:
    columns = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=frozenset[Node]())
    return tuple(frozenset().union(*column) for column in columns)[::-1]
