"""The user's Python files. A repository has thousands, so each is parsed only when it is needed."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from tuner.scan.reading.files import LIBRARIES, File, Node, closure, statements

NO_PRODUCT = re.compile(
    r"(^|[/_])(tests?|bench(marks?)?|docs?|examples?|tools|scripts|third_party)[/_.]"
)


class Project:
    def __init__(self, root: Path, paths: list[str]) -> None:
        self.root = root
        self.paths = paths
        # By path: why a file that was needed cannot be parsed.
        self.problems: dict[str, str] = {}
        self.content = functools.cache(self._content)
        self.file = functools.cache(self._file)
        self.bindings = functools.cache(self._bindings)
        self.definitions = functools.cache(self._definitions)
        self._module = functools.cache(self._find_module)
        # Any folder may be on the path, so a file answers to each ending of its dotted name.
        self._by_module: dict[str, list[str]] = defaultdict(list)
        above = root.resolve().parts[1:]
        for path in paths:
            parts = [*above, *path.removesuffix(".py").removesuffix("/__init__").split("/")]
            for start in range(len(parts)):
                self._by_module[".".join(parts[start:])].append(path)

    def _content(self, path: str) -> bytes:
        try:
            return (self.root / path).read_bytes()
        except OSError as error:
            self.problems[path] = f"{path}: cannot be parsed: {error}"
            return b""

    def _file(self, path: str) -> File | None:
        try:
            return File(path, self.content(path))
        except SyntaxError as error:
            self.problems[path] = f"{path}:{error.lineno or 1}: cannot be parsed: {error.msg}"
        except (ValueError, LookupError, RecursionError, MemoryError) as error:
            self.problems[path] = f"{path}: cannot be parsed: {error or 'it is nested too deeply'}"
        return None

    def files(self, paths: Iterable[str]) -> list[File]:
        """Those that can be parsed."""
        return [file for path in paths if (file := self.file(path))]

    def holding(self, pattern: str, paths: Iterable[str] | None = None) -> list[str]:
        """The paths whose text has a match. Nothing is parsed."""
        search = re.compile(pattern.encode(errors="replace")).search
        among = self.paths if paths is None else paths
        return [path for path in among if search(self.content(path))]

    def _find_module(self, importer: File, module: str) -> File | None:
        if module.partition(".")[0] in LIBRARIES:
            return None
        others = [path for path in self._by_module.get(module, []) if path != importer.path]
        if not others:
            return None
        folder = importer.path.rpartition("/")[0] + "/"
        return self.file(
            max(others, key=lambda one: (len(commonprefix([one, folder])), -one.count("/")))
        )

    def imported_by(self, file: File) -> list[File]:
        """The file, and those that it imports, directly or not."""

        def direct(one: File) -> list[File]:
            return [found for name in sorted(one.modules) if (found := self._module(one, name))]

        return closure([file], direct)

    def module_name(self, file: File) -> tuple[str, str]:
        """The folder that must be on Python's path, and the name to import the file by."""
        path = PurePosixPath(file.path)
        # A folder inside a package needs no __init__.py of its own.
        packages = [one for one in path.parents if f"{one}/__init__.py" in self.paths]
        folder = packages[-1].parent if packages else path.parent
        # Nor does the outermost, where the file's own imports name it.
        for above in folder, *folder.parents:
            names = (name for name in file.modules if name.startswith(f"{above.name}."))
            if above.name and any(self._module(file, name) for name in names):
                folder = above.parent
                break
        name = ".".join(path.relative_to(folder).with_suffix("").parts)
        return str(folder) if folder.name else "", name.removesuffix(".__init__")

    def _bindings(self, scope: Node) -> dict[str, list[Node]]:
        """The functions, classes and assigned names directly in a module or a class."""
        found: dict[str, list[Node]] = defaultdict(list)
        for node in map(scope.at, statements(scope.tree, nested=False)):
            if isinstance(node.tree, (ast.FunctionDef, ast.ClassDef)):
                found[node.name].append(node)
            elif isinstance(node.tree, (ast.Assign, ast.AnnAssign)):
                for target in node.children("targets") or [node.at(vars(node.tree)["target"])]:
                    for one in target.children("elts") or [target]:
                        if isinstance(one.tree, ast.Name):
                            found[one.tree.id].append(one)
        return dict(found)

    def _definitions(self, use: Node) -> list[Node]:
        """What a name or a dotted name stands for at the top of a module, in whichever file."""
        parts: list[str] = []
        tree = use.tree
        while isinstance(tree, ast.Attribute):
            parts.insert(0, tree.attr)
            tree = tree.value
        return self._look_up(use.file, [tree.id, *parts], 0) if isinstance(tree, ast.Name) else []

    def _look_up(self, file: File, parts: list[str], depth: int) -> list[Node]:
        first, *rest = parts
        if found := self.bindings(file.root).get(first):
            for name in rest:
                # That is how PyTorch calls an autograd function.
                member = "forward" if name == "apply" else name
                classes = [one for one in found if isinstance(one.tree, ast.ClassDef)]
                found = [inner for one in classes for inner in self.bindings(one).get(member, [])]
            return found
        if depth > 8:
            return []
        if first in file.imports:
            ways = [[*file.imports[first].split("."), *rest]]
        elif any(module.partition(".")[0] == first for module in file.modules):
            ways = [parts]
        else:
            ways = [[*module.split("."), *parts] for module in file.starred]
        for way in ways:
            for length in range(len(way) - 1, 0, -1):
                if home := self._module(file, ".".join(way[:length])):
                    if found := self._look_up(home, way[length:], depth + 1):
                        return found
                    break
        return []
