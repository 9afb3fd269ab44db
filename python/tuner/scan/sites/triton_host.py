"""Where the host code gets a value that it passes to a kernel, and what else it makes from it."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tuner.scan.reading.files import Node, closure
from tuner.scan.reading.flow import Flow, field, is_operation, literal, receiver, statement_of
from tuner.scan.sites.triton_sites import Launch

SIZES_OF_TENSORS = ("shape", "size", "numel", "nelement", "stride", "len", "ndim", "dim")
ALLOCATIONS = ("empty", "zeros", "ones", "full")
SAME_MEMORY = ("to", "contiguous", "transpose", "squeeze", "unsqueeze")


@dataclass
class Origin:
    # The variables and parameters that hold the value on its way to the launch.
    holders: set[Node]
    # Where it starts: expressions, names that unpack something, and parameters that have no value.
    ends: list[Node]


class Host:
    def __init__(self, flow: Flow, entries: list[Node]) -> None:
        self.flow = flow
        self.names = flow.names
        self.entries = entries
        self._made: dict[Node, set[Node]] = {}

    def origin(self, given: list[Node]) -> Origin:
        route = closure(given, self._handed_from)
        ends = [one for one in route if not self._handed_from(one)]
        return Origin({one for one in route if _holds(one)}, ends)

    def _handed_from(self, node: Node) -> list[Node]:
        tree = node.tree
        if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Load):
            return self.flow.definitions(node) or self.names.step(node)
        if isinstance(tree, ast.Name) or (isinstance(tree, ast.Attribute) and _holds(node)):
            return [*filter(None, [self.flow.assigned(node)])]
        if isinstance(tree, ast.Call):
            return self.names.step(node) if node.last_name in ("int", "constexpr") else []
        if isinstance(tree, ast.Attribute) and tree.attr in SIZES_OF_TENSORS:
            return []
        is_reference = isinstance(tree, (ast.arg, ast.Attribute, ast.Subscript))
        return self.names.step(node) if is_reference else []

    def made_from(self, node: Node) -> set[Node]:
        """All that an expression is computed from."""
        if node not in self._made:
            # A helper such as `ceil_div` has many callers, and only the one at hand counts.
            entered: set[Node] = set()

            def inputs(one: Node) -> list[Node]:
                tree = one.tree
                if isinstance(tree, ast.arg) and one.parent.parent in entered:
                    return []
                functions = self._functions_at(one)
                entered.update(functions)
                returns = [part for function in functions for part in _returned(function)]
                if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Store):
                    return self.flow.inputs(one)
                parts = [one.at(part) for part in ast.iter_child_nodes(tree)]
                inner = [part for part in parts if isinstance(part.tree, (ast.expr, ast.keyword))]
                return (self._handed_from(one) or inner) + returns

            self._made[node] = set(closure([node], inputs))
        return self._made[node]

    def _functions_at(self, node: Node) -> list[Node]:
        if isinstance(node.tree, ast.Call):
            return self.names.callees(node)
        if not isinstance(node.tree, ast.Name):
            return []
        named = self.names.functions(node.name)
        beside = [one for one in named if one.scope() == node.scope() and one.start < node.start]
        return beside[-1:] or [one for one in self.names.project.definitions(node) if one in named]

    def dependents(self, launch: Launch, origin: Origin) -> dict[str, Node]:
        """The arguments that are computed from the value, and are not just the value."""
        return {
            keyword: given
            for keyword, given in launch.arguments.items()
            if origin.holders & self.made_from(given)
            and not origin.holders & self.origin([given]).holders
        }

    def reads_keyword(self, function: Node, keyword: str) -> bool:
        """Of a grid or a heuristic, which take the launch's keywords as a dict."""
        return any(literal(one) == keyword for one in self.made_from(function))

    def is_input(self, end: Node) -> bool:
        """Whether a value that starts here is a size of the data, or whatever the caller says."""
        if self.names.value(end) is not None:
            return False

        def parts(one: Node) -> list[Node]:
            # A budget over a size of the data is a choice, and a size over a number is still data.
            if is_operation(one, ast.FloorDiv, ast.Div):
                return [field(one, "left")]
            if isinstance(one.tree, ast.BinOp) and not isinstance(one.tree.op, ast.LShift):
                return [field(one, "left"), field(one, "right")]
            if isinstance(one.tree, (ast.Subscript, ast.Starred)) and not self._handed_from(one):
                return [field(one, "value")]
            if isinstance(one.tree, ast.Name) and _holds(one) and not self.flow.assigned(one):
                return self.flow.inputs(one)
            return self._handed_from(one) or one.children("elts")

        leaves = [one for one in closure([end], parts) if not parts(one)]
        unknown = [one for one in leaves if not isinstance(one.tree, ast.Constant)]
        return bool(unknown) and all(
            isinstance(one.tree, (ast.arg, ast.Attribute)) or one.last_name in SIZES_OF_TENSORS
            for one in unknown
        )

    def sized_result(self, launches: list[Launch], origin: Origin) -> Node | None:
        """A tensor that is handed to a caller, and whose shape is computed from the value."""

        def same(one: Node) -> list[Node]:
            if isinstance(one.tree, ast.Call) and one.last_name in SAME_MEMORY:
                return [*filter(None, [receiver(one)])]
            if isinstance(one.tree, ast.IfExp):
                return [field(one, "body"), field(one, "orelse")]
            local = self.flow.definitions(one) if not _holds(one) else []
            return local or one.children("elts") or self.names.step(one)

        functions = [*self.entries, *(launch.call.scope() for launch in launches)]
        for one in closure([part for function in functions for part in _returned(function)], same):
            if isinstance(one.tree, ast.Call) and one.last_name.removeprefix("new_") in ALLOCATIONS:
                shape = one.children("args") or [*filter(None, [one.argument(None, "size")])]
                if any(origin.holders & self.made_from(side) for side in shape):
                    return one
        return None

    def pinning_assert(self, launch: Launch, origin: Origin) -> Node | None:
        """One that asks for a single block, or for the very value."""
        for statement in launch.call.scope().walk(ast.Assert):
            test = field(statement, "test")
            if isinstance(test.tree, ast.Compare) and isinstance(test.tree.ops[0], ast.Eq):
                left = field(test, "left")
                is_remainder = isinstance(getattr(left.tree, "op", None), ast.Mod)
                if not is_remainder and origin.holders & self.made_from(test):
                    return statement
        return None


def can_be_set(end: Node) -> bool:
    """Whether an edit can put another value where this one starts."""
    if isinstance(end.tree, ast.Name) and _holds(end):
        return isinstance(statement_of(end).tree, (ast.Assign, ast.AugAssign))
    return isinstance(end.tree, ast.expr) and not isinstance(end.tree, ast.Name)


def _holds(node: Node) -> bool:
    return isinstance(node.tree, ast.arg) or isinstance(getattr(node.tree, "ctx", None), ast.Store)


def _returned(function: Node) -> list[Node]:
    returns = [one for one in function.walk(ast.Return) if one.scope() == function]
    return [field(one, "value") for one in returns if vars(one.tree)["value"]]
