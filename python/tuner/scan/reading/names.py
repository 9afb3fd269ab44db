"""What a name stands for, as far as the text alone can tell.

A name is followed through assignments, unpacking, indexing, imports, fields of classes, and
the arguments that callers pass. Functions and fields are matched by name. Where there are several
ways, a value is known only if all of them agree.
"""

from __future__ import annotations

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from tuner.scan.reading.calls import CallGraph
from tuner.scan.reading.files import FUNCTIONS, File, Node, closure
from tuner.scan.reading.project import Project

MAX_DEPTH = 24
# These give their argument back.
TRANSPARENT = ("int", "triton.language.constexpr")
ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.LShift: lambda value, bits: value << min(bits, 32),
    ast.Pow: lambda value, power: int(value ** min(power, 32)),
}


class Names:
    def __init__(self, project: Project, files: list[File], calls: CallGraph | None = None) -> None:
        """With `calls`, only the callers in it count."""
        self.project = project
        self.files = files
        self._graph = calls
        # The scopes that run, if known. Their calls then hide those of the others.
        self.running: set[Node] = set()
        # Where each name is given a value, by scope; fields have no scope.
        self._targets: dict[tuple[Node | None, str], list[Node]] = defaultdict(list)
        self._uses: dict[str, list[Node]] = defaultdict(list)
        self._functions: dict[str, list[Node]] = defaultdict(list)
        self._sources: dict[Node, list[Node]] = {}
        self._values: dict[Node, Any] = {}
        for file in files:
            for part in file.root.children("body"):
                is_definition = isinstance(part.tree, (ast.FunctionDef, ast.ClassDef))
                if calls and is_definition and part not in calls.outermost:
                    continue
                for node in part.walk(ast.Name, ast.Attribute, ast.arg, ast.FunctionDef):
                    self._index(node)

    def _index(self, node: Node) -> None:
        tree = node.tree
        if isinstance(tree, ast.FunctionDef):
            self._functions[tree.name].append(node)
        elif isinstance(tree, ast.arg):
            self._targets[node.parent.parent, tree.arg].append(node)
        elif isinstance(vars(tree)["ctx"], ast.Load):
            self._uses[node.last_name].append(node)
        elif isinstance(tree, ast.Name) and not isinstance(node.parent.parent.tree, ast.ClassDef):
            scope = node.scope()
            is_global = any(tree.id in vars(one.tree)["names"] for one in scope.walk(ast.Global))
            self._targets[node.file.root if is_global else scope, tree.id].append(node)
        else:
            self._targets[None, node.last_name].append(node)

    def functions(self, name: str) -> list[Node]:
        return self._functions.get(name, [])

    def callees(self, call: Node) -> list[Node]:
        """The functions that a call may run."""
        named = self.functions(call.last_name)
        if self._graph:
            return self._graph.callees.get(call) or [
                one for one in named if one.scope() == call.scope() != call.file.root
            ]
        return named

    def reached(self, roots: list[Node], *, with_modules: bool = True) -> set[Node]:
        """The modules, `roots`, and the functions that those name, directly or not."""
        users: dict[Node, set[str]] = defaultdict(set)
        for name in self._functions:
            for use in self._uses.get(name, []):
                users[use.scope()].add(name)

        def named_by(scope: Node) -> list[Node]:
            inner = scope.walk(ast.Lambda) if isinstance(scope.tree, FUNCTIONS) else []
            return inner + [function for name in users[scope] for function in self._functions[name]]

        modules = [file.root for file in self.files if with_modules]
        return set(closure(modules + roots, named_by))

    def sources(self, node: Node, depth: int = 0) -> list[Node]:
        """The expressions at which following `node` ends: itself, if it cannot be followed."""
        if node not in self._sources:
            # What leads back here, as `x = x[0]` does, ends here.
            self._sources[node] = [node]
            steps = self.step(node, depth + 1) if depth < MAX_DEPTH else []
            ends = [end for step in steps for end in self.sources(step, depth + 1)]
            self._sources[node] = list(dict.fromkeys(ends)) or [node]
        return self._sources[node]

    def source(self, node: Node) -> Node:
        """The one expression that `node` stands for, or else itself."""
        sources = self.sources(node)
        return sources[0] if len(sources) == 1 else node

    def behind(self, node: Node) -> list[Node]:
        """Every expression that the value of `node` is made from."""
        return closure([node], self._parts)

    def _parts(self, node: Node) -> list[Node]:
        if (sources := self.sources(node)) != [node]:
            return sources
        inner = ast.iter_child_nodes(node.tree)
        return [node.at(tree) for tree in inner if isinstance(tree, (ast.expr, ast.keyword))]

    def value(self, node: Node | None) -> Any:
        """A number, bool, text or list of such. None, also as an item, is what is not known."""
        if node is None:
            return None
        if node not in self._values:
            self._values[node] = None
            first, *others = [self._evaluate(source) for source in self.sources(node)]
            self._values[node] = first if all(other == first for other in others) else None
        return self._values[node]

    def size(self, node: Node | None) -> int | None:
        """The value, if it is a positive int."""
        value = self.value(node)
        return value if is_size(value) else None

    def usual(self, node: Node | None) -> Any:
        """The value, or the first of those that its callers and their settings give it."""
        if node is None or (value := self.value(node)) is not None:
            return node and value
        sources = self.sources(node)
        if any(one.scope() == node.scope() or self.value(one) is None for one in sources):
            return None
        return self.value(min(sources, key=lambda one: (one.file.path, one.start)))

    def _evaluate(self, node: Node) -> Any:
        tree = node.tree
        if isinstance(tree, ast.Constant):
            return tree.value
        if isinstance(tree, (ast.List, ast.Tuple, ast.Set)):
            if any(isinstance(item, ast.Starred) for item in tree.elts):
                return None
            return [self.value(item) for item in node.children("elts")]
        if isinstance(tree, ast.BinOp) and type(tree.op) in ARITHMETIC:
            left, right = self.size(node.at(tree.left)), self.size(node.at(tree.right))
            return ARITHMETIC[type(tree.op)](left, right) if left and right else None
        return None

    def step(self, node: Node, depth: int = 0) -> list[Node]:
        """Where following `node` leads next."""
        tree = node.tree
        if isinstance(tree, ast.arg):
            return self._passed(node)
        if isinstance(getattr(tree, "ctx", None), ast.Store):
            return self._assigned(node, depth)
        if isinstance(tree, ast.Name):
            return self._bindings(node, tree.id)
        if isinstance(tree, ast.Attribute):
            return self._in_module(node) or list(self._fields(tree.attr))
        if isinstance(tree, ast.Subscript):
            return self._items(node.at(tree.value), self.value(node.at(tree.slice)), depth)
        if isinstance(tree, ast.IfExp):
            return [node.at(tree.body), node.at(tree.orelse)]
        if isinstance(tree, ast.Call) and node.name in TRANSPARENT:
            return node.children("args")[:1]
        if isinstance(tree, ast.Call) and len(functions := self.callees(node)) == 1:
            returns = [one for one in functions[0].walk(ast.Return) if one.scope() == functions[0]]
            return [one.at(value) for one in returns if (value := vars(one.tree)["value"])]
        return []

    def _bindings(self, use: Node, name: str) -> list[Node]:
        scope = use.scope()
        while (scope, name) not in self._targets and scope != use.file.root:
            scope = scope.scope()
        return self._targets.get((scope, name)) or self._in_module(use)

    def _in_module(self, use: Node) -> list[Node]:
        found = self.project.definitions(use)
        return [one for one in found if isinstance(one.tree, ast.Name) and one.file in self.files]

    def _assigned(self, target: Node, depth: int) -> list[Node]:
        statement = target.parent
        if isinstance(statement.tree, (ast.Assign, ast.AnnAssign)) and statement.tree.value:
            return [target.at(statement.tree.value)]
        if isinstance(statement.tree, (ast.Tuple, ast.List)):
            items = statement.tree.elts
            if not any(isinstance(item, ast.Starred) for item in items):
                return self._items(statement, statement.children("elts").index(target), depth)
        return []

    def _items(self, whole: Node, key: object, depth: int) -> list[Node]:
        items = []
        for source in self.sources(whole, depth):
            entries = source.entries() if isinstance(source.tree, ast.Dict) else {}
            if isinstance(self._evaluate(source), list):
                entries = dict(enumerate(source.children("elts")))
            if isinstance(key, list) or key not in entries:
                return []
            items.append(entries[key])
        return items

    def _calls(self, name: str) -> list[Node]:
        uses = self._uses.get(name, [])
        calls = [use.parent for use in uses if getattr(use.parent.tree, "func", None) is use.tree]
        return [call for call in calls if call.scope() in self.running] or calls

    def _argument(self, call: Node, position: int, keyword: str) -> Node | None:
        """Also one that a `*` takes from a list."""
        given = []
        for one in call.children("args"):
            whole = (
                self.source(one.at(one.tree.value)) if isinstance(one.tree, ast.Starred) else None
            )
            if whole and not isinstance(whole.tree, (ast.List, ast.Tuple)):
                break
            given += whole.children("elts") if whole else [one]
        if position < len(given) and not any(
            isinstance(one.tree, ast.Starred) for one in given[: position + 1]
        ):
            return given[position]
        return call.argument(None, keyword)

    def _passed(self, parameter: Node) -> list[Node]:
        function = parameter.parent.parent
        parameters = function.parameters()
        if parameter not in parameters:
            return []
        default = parameters[parameter]
        implicit = ("self", "cls", "ctx") if function.name == "forward" else ("self", "cls")
        ordered = [one for one in parameters if one.name not in implicit or one == parameter]
        if self._graph and function.scope() == function.file.root:
            calls = self._graph.callers[function]
        else:
            calls = self._calls((function.parent if function.name == "__init__" else function).name)
        passed = [
            self._argument(call, ordered.index(parameter), parameter.name)
            or (None if call.unpacks() else default)
            for call in calls
        ] or [default]
        return [given for given in passed if given] if all(passed) else []

    def _fields(self, name: str) -> Iterator[Node]:
        for target in self._targets.get((None, name), []):
            owner = target.parent.parent
            if not isinstance(owner.tree, ast.ClassDef) or not (calls := self._calls(owner.name)):
                yield target
                continue
            # A dataclass takes its fields in their order.
            fields = [one for one in owner.children("body") if isinstance(one.tree, ast.AnnAssign)]
            position = fields.index(target.parent) if target.parent in fields else None
            for call in calls:
                yield call.argument(position, name) or (call if call.unpacks() else target)


def is_size(value: object) -> bool:
    return type(value) is int and 0 < value < 2**31
