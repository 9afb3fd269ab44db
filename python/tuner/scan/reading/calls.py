"""What a function reaches, following imports, and under which conditions."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from tuner.scan.reading.branches import Condition, conditions_of
from tuner.scan.reading.files import Node, closure
from tuner.scan.reading.project import Project

# The methods that run when a class is named: it is made, and then called.
IMPLIED_METHODS = ("__init__", "__post_init__", "__call__", "forward")


class CallGraph:
    def __init__(self, project: Project, entries: list[Node]) -> None:
        """An entry is a function, a module or an expression."""
        self.project = project
        self.entries = entries
        self.callers: dict[Node, list[Node]] = defaultdict(list)
        self.callees: dict[Node, list[Node]] = {}
        self._first_use: dict[Node, tuple[Node, Node]] = {}
        # Functions, classes and the modules' assigned names, the nearest first.
        self.reached = closure(entries, self._named_by)
        self.files = list(dict.fromkeys(one.file for one in self.reached))
        # The statement of its module that holds each.
        self.outermost = {[one, *one.ancestors()][-2:][0] for one in self.reached}

    def code(self) -> list[Node]:
        """What runs: the reached functions, and what their files do on import."""
        holders = [*(file.root for file in self.files), *self.reached]
        return list(dict.fromkeys(part for one in holders for part in _code_of(one)))

    def calls(self) -> list[Node]:
        """Those that the entries lead to."""
        parts = (part for one in self.reached for part in _code_of(one))
        return list(dict.fromkeys(call for part in parts for call in part.walk(ast.Call)))

    def conditions(self, node: Node) -> list[Condition]:
        """What must hold on the shortest way from an entry to the node."""
        found = list(conditions_of(node))
        holder = next((one for one in node.ancestors() if one in self._first_use), None)
        while holder in self._first_use and holder not in self.entries:
            use, holder = self._first_use[holder]
            found += conditions_of(use)
        return found

    def _named_by(self, holder: Node) -> Iterator[Node]:
        if isinstance(holder.tree, ast.ClassDef):
            members = self.project.bindings(holder)
            yield from (one for name in IMPLIED_METHODS for one in members.get(name, []))
        for part in _code_of(holder):
            local = set()
            if isinstance(part.tree, ast.FunctionDef):
                local = {one.name for one in part.walk(ast.arg, ast.Name) if not _is_read(one)}
            for use in filter(_is_read, part.walk(ast.Name, ast.Attribute)):
                for target in self._targets(use, local):
                    self._first_use.setdefault(target, (use, holder))
                    self._note_call(use, target)
                    yield target

    def _targets(self, use: Node, local: set[str]) -> list[Node]:
        found = [] if use.name.partition(".")[0] in local else self.project.definitions(use)
        if isinstance(use.parent.tree, ast.Attribute) and self.project.definitions(use.parent):
            return []
        is_method = isinstance(use.tree, ast.Attribute) and _is_called(use)
        if found or not is_method or use.last_name in ("apply", "backward"):
            return found
        # The class of an object is not known, so those of this file are tried.
        classes = [one for one in use.ancestors() if isinstance(one.tree, ast.ClassDef)]
        if not use.name.startswith(("self.", "cls.")):
            if use.name.partition(".")[0] not in local:
                return []
            tops = use.file.root.children("body")
            classes = [one for one in tops if isinstance(one.tree, ast.ClassDef)]
        return [one for top in classes for one in self.project.bindings(top).get(use.last_name, [])]

    def _note_call(self, use: Node, target: Node) -> None:
        if not _is_called(use):
            return
        if isinstance(target.tree, ast.ClassDef):
            for made in self.project.bindings(target).get("__init__", []):
                self.callers[made].append(use.parent)
        elif isinstance(target.tree, ast.FunctionDef):
            self.callers[target].append(use.parent)
            self.callees.setdefault(use.parent, []).append(target)


def _code_of(holder: Node) -> list[Node]:
    if isinstance(holder.tree, ast.Name) and not _is_read(holder):
        return [next(one for one in holder.ancestors() if isinstance(one.tree, ast.stmt))]
    if isinstance(holder.tree, (ast.Module, ast.ClassDef)):
        body = holder.children("body")
        return [one for one in body if not isinstance(one.tree, (ast.FunctionDef, ast.ClassDef))]
    return [holder]


def _is_read(node: Node) -> bool:
    return isinstance(getattr(node.tree, "ctx", None), ast.Load)


def _is_called(node: Node) -> bool:
    return getattr(node.parent.tree, "func", None) is node.tree
