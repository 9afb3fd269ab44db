"""Which assignments reach a use inside a function, and what its value is made from.

Unlike `names`, this follows the order of statements: a later assignment hides an earlier one, and
a loop carries values round.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable

from tuner.scan.reading.files import FUNCTIONS, Node, closure
from tuner.scan.reading.names import Names

LOOPS = (ast.For, ast.While)


def inside(node: Node, outer: Node) -> bool:
    return node.file is outer.file and outer.start <= node.start and node.end <= outer.end


def field(node: Node, name: str) -> Node:
    return node.at(getattr(node.tree, name))


def is_operation(node: Node, *operators: type[ast.AST]) -> bool:
    return isinstance(node.tree, ast.BinOp) and isinstance(node.tree.op, operators)


def sides(node: Node) -> tuple[Node, Node]:
    return field(node, "left"), field(node, "right")


def literal(node: Node | None) -> object:
    """The value of a constant, with its sign."""
    tree = node.tree if node else None
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.USub):
        value = getattr(tree.operand, "value", None)
        return -value if isinstance(value, (int, float)) else None
    return tree.value if isinstance(tree, ast.Constant) else None


def receiver(call: Node) -> Node | None:
    """The object whose method is called. None for a function, also one of an imported module."""
    function = field(call, "func")
    root = function.tree
    while isinstance(root, ast.Attribute):
        root = root.value
    imported = {*call.file.imports, *(module.partition(".")[0] for module in call.file.modules)}
    if not isinstance(function.tree, ast.Attribute) or getattr(root, "id", "") in imported:
        return None
    return field(function, "value")


def statement_of(node: Node) -> Node:
    return next((one for one in [node, *node.ancestors()] if isinstance(one.tree, ast.stmt)), node)


def loops_around(node: Node) -> list[Node]:
    """The loops of its function whose bodies hold it, the innermost first."""
    loops = []
    for outer in node.ancestors():
        if isinstance(outer.tree, FUNCTIONS):
            break
        if isinstance(outer.tree, LOOPS) and node.start >= outer.children("body")[0].start:
            loops.append(outer)
    return loops


def block_of(statement: Node) -> list[Node]:
    """The statements of the suite that it is one of."""
    return _blocks_in(statement.parent).get(statement, [statement])


@functools.cache
def _blocks_in(parent: Node) -> dict[Node, list[Node]]:
    blocks = [parent.children(name) for name in ("body", "orelse", "finalbody")]
    return {statement: block for block in blocks for statement in block}


class Flow:
    def __init__(self, names: Names) -> None:
        self.names = names
        self._forms: dict[object, int] = {}
        self.definitions = functools.cache(self._definitions)
        self.form = functools.cache(self._form)
        self._targets = functools.cache(self._targets_in)

    def _targets_in(self, scope: Node) -> dict[str, list[Node]]:
        targets: dict[str, list[Node]] = {}
        for node in scope.walk(ast.arg, ast.Name):
            if isinstance(node.tree, ast.arg) and node.parent.parent == scope:
                targets.setdefault(node.tree.arg, []).append(node)
            elif isinstance(getattr(node.tree, "ctx", None), ast.Store) and node.scope() == scope:
                targets.setdefault(vars(node.tree)["id"], []).append(node)
        return targets

    def _definitions(self, use: Node) -> list[Node]:
        """The parameters and assigned names of its function that a name may have its value from."""
        if not isinstance(use.tree, ast.Name) or use.scope() == use.file.root:
            return []
        targets = self._targets(use.scope()).get(use.tree.id, [])
        loops = loops_around(use)
        reaching: list[Node] = []
        # The statement after which no earlier value is left.
        hiding = None
        for target in reversed(targets):
            if isinstance(target.tree, ast.arg):
                reaching.insert(0, target)
            elif target.line > use.line:
                continue
            elif (statement := statement_of(target)) in loops:
                reaching.insert(0, target)
                hiding = statement.children("body")[0]
            elif statement.end <= use.start:
                reaching.insert(0, target)
                if (
                    not isinstance(statement.tree, ast.For)
                    and use.start < block_of(statement)[-1].end
                ):
                    hiding = statement
            if hiding:
                break
        carrying = [loop for loop in loops if not (hiding and inside(hiding, loop))]
        return reaching + [
            target
            for target in targets
            if carrying
            and target not in reaching
            and any(loop in loops_around(target) for loop in carrying)
        ]

    def assigned(self, target: Node) -> Node | None:
        """The expression that a plain assignment gives to this name."""
        statement = target.parent
        if isinstance(statement.tree, (ast.Assign, ast.AnnAssign)) and statement.tree.value:
            return field(statement, "value")
        if isinstance(statement.tree, ast.Tuple) and (whole := self.assigned(statement)):
            names, values = statement.children("elts"), whole.children("elts")
            if len(names) == len(values):
                return values[names.index(target)]
        return None

    def resolve(self, node: Node) -> Node:
        """The expression behind a name that has one plain definition, or else the node itself."""
        while len(targets := self.definitions(node)) == 1:
            value = self.assigned(targets[0])
            if not value or value.start > node.start:
                break
            node = value
        return node

    def callee(self, call: Node) -> Node | None:
        """The user's function that a call runs."""
        if not isinstance(call.tree, ast.Call):
            return None
        functions = self.names.functions(call.last_name)
        beside = [one for one in functions if one.file is call.file]
        if isinstance(call.tree.func, ast.Name):
            return next(iter(beside or functions), None)
        module = field(call, "func").name.rpartition(".")[0].rpartition(".")[2]
        homes = [one for one in functions if f"/{one.file.path}".endswith(f"/{module}.py")]
        return next(iter(beside if module == "self" else homes), None)

    def returned(self, call: Node) -> list[Node]:
        function = self.callee(call)
        returns = function.walk(ast.Return) if function else []
        return [field(one, "value") for one in returns if vars(one.tree)["value"]]

    def inputs(self, node: Node) -> list[Node]:
        """What the value of an expression, a parameter or an assigned name is directly made of."""
        tree = node.tree
        if isinstance(tree, ast.arg):
            return [one for one in self.names.step(node) if self._is_passed_to(one, node)]
        if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Store):
            if value := self.assigned(node):
                return [value]
            statement = statement_of(node)
            if isinstance(statement.tree, ast.AugAssign):
                return [*self.definitions(node), field(statement, "value")]
            source = getattr(statement.tree, "iter", None) or getattr(statement.tree, "value", None)
            return [node.at(source)] if source else []
        if isinstance(tree, ast.Name):
            return self.definitions(node)
        parts = ast.iter_child_nodes(tree)
        inner = [node.at(part) for part in parts if isinstance(part, (ast.expr, ast.keyword))]
        return inner + self.returned(node)

    def _is_passed_to(self, argument: Node, parameter: Node) -> bool:
        """`names` matches calls by name alone, and a library may have a function of that name."""
        call = (
            argument.parent.parent
            if isinstance(argument.parent.tree, ast.keyword)
            else argument.parent
        )
        return not isinstance(call.tree, ast.Call) or self.callee(call) == parameter.parent.parent

    def behind(self, *nodes: Node, stop: Callable[[Node], bool] | None = None) -> list[Node]:
        """The nodes and all that they are made from, but nothing beyond one that meets `stop`."""
        return closure(nodes, lambda one: [] if stop and stop(one) else self.inputs(one))

    def varies_in(self, node: Node, loop: Node) -> bool:
        """Whether an expression in the loop may differ from one iteration to the next."""
        for use in self.behind(node, stop=lambda one: not inside(one, loop)):
            targets = self.definitions(use) if inside(use, loop) else []
            if any(
                inside(target, loop) and (len(targets) > 1 or not self.assigned(target))
                for target in targets
            ):
                return True
        return False

    def _form(self, node: Node) -> int:
        """Equal for expressions that are the same once names and loop counters are written out."""
        node = self.resolve(node)
        targets = self.definitions(node)
        form: object = tuple(targets)
        if len(targets) == 1 and isinstance(targets[0].parent.tree, ast.For):
            form = ("counter", self.form(field(targets[0].parent, "iter")))
        elif not targets:
            plain = (getattr(node.tree, name, None) for name in ("id", "attr", "arg"))
            inner = (self.form(node.at(part)) for part in ast.iter_child_nodes(node.tree))
            form = (type(node.tree), *plain, repr(literal(node)), *inner)
        return self._forms.setdefault(form, len(self._forms))
