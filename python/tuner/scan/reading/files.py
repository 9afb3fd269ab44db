"""Python files as syntax trees whose nodes know their file and their place."""

from __future__ import annotations

import ast
import functools
import io
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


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
        self.root = Node(self, tree)
        self.parents = {
            child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }
        self._line_starts = [0, *(end.end() for end in re.finditer("[\r\n]", self.text))]
        # The full name of what each imported name stands for.
        self.imports: dict[str, str] = {}
        # Every module that an import may name.
        self.modules: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                self._add_import(node)

    def _add_import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = getattr(node, "module", None)
        for alias in node.names:
            name = f"{package}.{alias.name}" if package else alias.name
            self.modules |= {name, package or name}
            if alias.asname or isinstance(node, ast.ImportFrom):
                self.imports[alias.asname or alias.name] = name

    def offset(self, line: int, column: int) -> int:
        """`ast` counts columns in bytes of UTF-8."""
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode())


@dataclass(frozen=True)
class Node:
    file: File
    tree: ast.AST

    def at(self, tree: ast.AST) -> Node:
        """Another node of the same file."""
        return Node(self.file, tree)

    @property
    def line(self) -> int:
        return getattr(self.tree, "lineno", 1)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.line}"

    @property
    def start(self) -> int:
        return self.file.offset(self.line, getattr(self.tree, "col_offset", 0))

    @property
    def end(self) -> int:
        tree = vars(self.tree)
        return self.file.offset(tree["end_lineno"], tree["end_col_offset"])

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def parent(self) -> Node:
        return self.at(self.file.parents.get(self.tree, self.tree))

    def ancestors(self) -> Iterator[Node]:
        node = self
        while node != node.parent:
            node = node.parent
            yield node

    def scope(self) -> Node:
        """The function whose body holds this, or else the module."""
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

    @property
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
def _walk(node: Node, kinds: tuple[type[ast.AST], ...]) -> list[Node]:
    trees = [tree for tree in ast.walk(node.tree) if isinstance(tree, kinds)]
    return sorted(map(node.at, trees), key=lambda one: one.start)


def read_files(root: Path, paths: Iterable[str]) -> tuple[list[File], list[str]]:
    """The files that can be parsed, and a line that says why for each that cannot."""
    files, problems = [], []
    for path in paths:
        try:
            files.append(File(path, (root / path).read_bytes()))
        except SyntaxError as error:
            problems.append(f"{path}:{error.lineno or 1}: cannot be parsed: {error.msg}")
        except (OSError, ValueError, LookupError, RecursionError, MemoryError) as error:
            problems.append(f"{path}: cannot be parsed: {error or 'it is nested too deeply'}")
    return files, problems


def import_closures(files: list[File]) -> dict[File, list[File]]:
    """For each file: itself, and those of `files` that it imports, directly or not."""
    # Any folder may be on the path, so a file answers to each ending of its dotted name.
    by_module: dict[str, list[File]] = defaultdict(list)
    for file in files:
        parts = file.path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in range(len(parts)):
            by_module[".".join(parts[start:])].append(file)

    def nearest(module: str, importer: File) -> File:
        return max(by_module[module], key=lambda one: len(commonprefix([one.path, importer.path])))

    direct = {
        file: [nearest(module, file) for module in sorted(file.modules) if module in by_module]
        for file in files
    }
    return {file: closure([file], direct.__getitem__) for file in files}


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
