"""Python files as syntax trees whose nodes know their file and their place."""

from __future__ import annotations

import ast
import functools
import io
import operator
import re
import tokenize
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Never looked for among the user's files, where a folder may have such a name.
LIBRARIES = {"triton", "pypto", "torch", "torch_npu", "numpy", "math", "typing", "dataclasses"}


class File:
    """`text` is as edits see it: without a BOM, and with plain newlines."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        self.text = content.decode(encoding).replace("\r\n", "\n")
        self.encoding = encoding.removesuffix("-sig")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(self.text)
        self.nodes: dict[ast.AST, Node] = {}
        self.root = self.nodes[tree] = Node(self, tree)
        self._line_starts = [0, *(end.end() for end in re.finditer("[\r\n]", self.text))]
        # The full name of what each imported name stands for.
        self.imports: dict[str, str] = {}
        # Every module that an import may name.
        self.modules: set[str] = set()
        # The modules of `from MODULE import *`.
        self.starred: list[str] = []
        for statement in statements(tree):
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                self._add_import(statement)
        self._see_through_reexports()

    def _add_import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = getattr(node, "module", None)
        for alias in node.names:
            name = f"{package}.{alias.name}" if package else alias.name
            self.modules |= {name, package or name}
            if alias.name == "*":
                self.starred.append(package or "")
            elif alias.asname or isinstance(node, ast.ImportFrom):
                self.imports[alias.asname or alias.name] = name

    def _see_through_reexports(self) -> None:
        """Projects import Triton and PyPTO through a module of their own, which may be absent."""
        languages = set(re.findall(r"[:=] *(\w+)\.constexpr\b", self.text))
        if self.starred and "tl." in self.text:
            self.imports.setdefault("tl", "tl")
        for alias, name in self.imports.items():
            last = name.rpartition(".")[2]
            if name.partition(".")[0] in LIBRARIES:
                continue
            if last in ("triton", "pypto"):
                self.imports[alias] = last
            elif last == "tl" or alias in languages:
                self.imports[alias] = "triton.language"
        self.modules |= set(self.imports.values())

    @functools.cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        parents: dict[ast.AST, ast.AST] = {}
        trees = [self.root.tree]
        for tree in trees:
            for child in ast.iter_child_nodes(tree):
                if not isinstance(child, ast.expr_context):
                    parents[child] = tree
                    trees.append(child)
        return parents

    def offset(self, line: int, column: int) -> int:
        """`ast` counts columns in bytes of UTF-8."""
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode())


def statements(scope: ast.AST, *, nested: bool = True) -> Iterator[ast.AST]:
    """In the order of the text. `nested` takes in those of functions and classes."""
    for part in ("body", "handlers", "cases", "orelse", "finalbody"):
        for statement in getattr(scope, part, []):
            yield statement
            if nested or not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                yield from statements(statement, nested=nested)


class Node:
    """There is one for each tree, made by `at`."""

    def __init__(self, file: File, tree: ast.AST) -> None:
        self.file = file
        self.tree = tree

    def at(self, tree: ast.AST) -> Node:
        """Another node of the same file."""
        nodes = self.file.nodes
        return nodes.get(tree) or nodes.setdefault(tree, Node(self.file, tree))

    @property
    def line(self) -> int:
        return getattr(self.tree, "lineno", 1)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.line}"

    @functools.cached_property
    def start(self) -> int:
        return self.file.offset(self.line, getattr(self.tree, "col_offset", 0))

    @functools.cached_property
    def end(self) -> int:
        tree = vars(self.tree)
        return self.file.offset(tree["end_lineno"], tree["end_col_offset"])

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @functools.cached_property
    def parent(self) -> Node:
        return self.at(self.file.parents.get(self.tree, self.tree))

    def ancestors(self) -> Iterator[Node]:
        node = self
        while node != node.parent:
            node = node.parent
            yield node

    def scope(self) -> Node:
        """The function whose body holds this, or else the module."""
        return self._scope

    @functools.cached_property
    def _scope(self) -> Node:
        child = self
        for node in self.ancestors():
            if isinstance(node.tree, FUNCTIONS):
                body = node.tree.body
                if child.tree in body if isinstance(body, list) else child.tree is body:
                    return node
            child = node
        return self.file.root

    def walk(self, *kinds: type[ast.AST]) -> list[Node]:
        """The nodes of these kinds in this one, in the order of the text."""
        return list(_walk(self, kinds))

    @functools.cached_property
    def name(self) -> str:
        """What is defined, named or called here, with imports spelled out: `pypto.loop`."""
        tree = self.tree
        if isinstance(tree, ast.Call):
            return self.at(tree.func).name
        if isinstance(tree, ast.Attribute):
            return f"{self.at(tree.value).name}.{tree.attr}"
        if isinstance(tree, ast.Name):
            return self.file.imports.get(tree.id, tree.id)
        return getattr(tree, "arg", None) or getattr(tree, "name", None) or ""

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]

    def children(self, field: str) -> list[Node]:
        return [self.at(tree) for tree in getattr(self.tree, field, [])]

    def parameters(self) -> dict[Node, Node | None]:
        """Of a function, in order, each with its default; not `*args` and `**keywords`."""
        signature = vars(self.tree)["args"]
        ordered = [*signature.posonlyargs, *signature.args]
        defaults = [None] * (len(ordered) - len(signature.defaults)) + signature.defaults
        pairs = zip(ordered + signature.kwonlyargs, defaults + signature.kw_defaults)
        return {self.at(tree): self.at(default) if default else None for tree, default in pairs}

    def argument(self, position: int | None, keyword: str | None = None) -> Node | None:
        """Of a call. None where it is absent, or hidden by a `*`."""
        if not isinstance(self.tree, ast.Call):
            return None
        for given in self.tree.keywords:
            if keyword and given.arg == keyword:
                return self.at(given.value)
        if position is None or not 0 <= position < len(self.tree.args):
            return None
        if any(isinstance(tree, ast.Starred) for tree in self.tree.args[: position + 1]):
            return None
        return self.at(self.tree.args[position])

    def unpacks(self) -> bool:
        """Whether a call has `*` or `**` arguments."""
        return any(isinstance(node.tree, ast.Starred) for node in self.children("args")) or any(
            not keyword.name for keyword in self.children("keywords")
        )

    def entries(self) -> dict[object, Node]:
        """The values that a dict display has under literal keys, or a call under keywords."""
        if isinstance(self.tree, ast.Call):
            return {given.arg: self.at(given.value) for given in self.tree.keywords if given.arg}
        entries: dict[object, Node] = {}
        if isinstance(self.tree, ast.Dict):
            for key, value in zip(self.tree.keys, self.tree.values):
                if isinstance(key, (ast.Constant, ast.UnaryOp)) and not self.at(key).walk(ast.Name):
                    entries[ast.literal_eval(key)] = self.at(value)
        return entries


@functools.cache
def _trees_in(node: Node) -> list[ast.AST]:
    """Those that have a place, in the order of the text."""
    trees = [tree for tree in ast.walk(node.tree) if hasattr(tree, "lineno")]
    return sorted(trees, key=operator.attrgetter("lineno", "col_offset"))


@functools.cache
def _walk(node: Node, kinds: tuple[type[ast.AST], ...]) -> list[Node]:
    return [node.at(tree) for tree in _trees_in(node) if isinstance(tree, kinds)]


def closure(starts: Iterable[Item], following: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """`starts` and all that can be reached from them, each once, the nearest first."""
    reached = list(dict.fromkeys(starts))
    seen = set(reached)
    for item in reached:
        for further in following(item):
            if further not in seen:
                seen.add(further)
                reached.append(further)
    return reached
