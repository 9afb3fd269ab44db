"""Triton kernels, with their launches and what their wrappers set."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tuner.scan.reading.calls import CallGraph
from tuner.scan.reading.files import Node
from tuner.scan.reading.names import Names
from tuner.scan.sites.triton_language import is_jit


@dataclass
class Launch:
    """`kernel[grid](...)`."""

    call: Node
    grid: Node
    # By keyword or by the name of the kernel's parameter, those that `**` passes among them.
    arguments: dict[str, Node]
    # Whether a `*` or `**` passes more, which could not be read.
    hides_arguments: bool
    # Where the kernel is named, which may be in a branch before the launch.
    choice: Node


@dataclass
class Kernel:
    function: Node
    launches: list[Launch] = field(default_factory=list)
    # Its decorators, and the calls that wrap it elsewhere.
    wrappers: list[Node] = field(default_factory=list)

    def heuristics(self, names: Names) -> dict[str, Node]:
        """The function that computes each keyword."""
        tables = [
            names.source(table)
            for wrapper in self.wrappers
            if "heuristic" in wrapper.last_name and (table := wrapper.argument(0, "values"))
        ]
        return {str(key): value for table in tables for key, value in table.entries().items()}

    def configs(self, names: Names) -> list[dict[str, Node]] | None:
        """The keywords of each `triton.Config`, whatever takes them. None without an autotuner."""
        for wrapper in self.wrappers:
            given = [*wrapper.children("args"), *wrapper.entries().values()]
            # A wrapper of the user's own may have its list inside.
            if calls := _configs_behind(given, names) or _configs_behind([wrapper], names):
                return [_config_keywords(call, names) for call in calls]
        return [] if any("autotune" in one.last_name for one in self.wrappers) else None


def find_kernels(names: Names, calls: Iterable[Node]) -> list[Kernel]:
    """The jit functions that some of these calls launch. The others are parts of kernels."""
    kernels: dict[Node, Kernel] = {}
    for call in calls:
        callee = call.at(vars(call.tree)["func"])
        subscript = names.source(callee) if isinstance(callee.tree, ast.Name) else callee
        if not isinstance(subscript.tree, ast.Subscript):
            continue
        for function, choice, wrappers in _launched(subscript.at(subscript.tree.value), names, 0):
            decorators = function.children("decorator_list")
            kernel = kernels.setdefault(function, Kernel(function, wrappers=decorators))
            kernel.wrappers += [one for one in wrappers if one not in kernel.wrappers]
            arguments, hides = _keywords(call, names)
            for position, parameter in enumerate(function.parameters()):
                if given := call.argument(position):
                    arguments[parameter.name] = given
            kernel.launches.append(
                Launch(call, subscript.at(subscript.tree.slice), arguments, hides, choice)
            )
    return list(kernels.values())


def _launched(node: Node, names: Names, depth: int) -> Iterator[tuple[Node, Node, list[Node]]]:
    """The kernels that an expression may be, each with its name and the calls round it."""
    for source in names.sources(node) if depth < 8 else []:
        if isinstance(source.tree, ast.Call):
            wrapper = source.at(source.tree.func)
            for inner in source.children("args")[:1]:
                for function, choice, wrappers in _launched(inner, names, depth + 1):
                    yield function, choice, [names.source(wrapper), *wrappers]
            continue
        found = names.project.definitions(source)
        if not found and isinstance(source.tree, ast.Name):
            # One that is defined inside a function.
            found = [one for one in names.functions(source.name) if one.file is source.file]
        for function in filter(is_jit, found):
            yield function, source, []


def _keywords(call: Node, names: Names) -> tuple[dict[str, Node], bool]:
    entries = call.entries()
    hides = any(isinstance(one.tree, ast.Starred) for one in call.children("args"))
    for keyword in call.children("keywords"):
        if not keyword.name:
            table = names.source(call.at(vars(keyword.tree)["value"]))
            is_table = isinstance(table.tree, ast.Dict) or table.name == "dict"
            entries.update(table.entries() if is_table else {})
            hides |= not is_table
    return {str(key): value for key, value in entries.items()}, hides


def _configs_behind(nodes: list[Node], names: Names) -> list[Node]:
    calls = [call for call in CallGraph(names.project, nodes).calls() if call.last_name == "Config"]
    return sorted(calls, key=lambda call: (call.file.path, call.start))


def _config_keywords(call: Node, names: Names) -> dict[str, Node]:
    keywords = _keywords(call, names)[0]
    keywords.pop("pre_hook", None)
    keywords.pop("kwargs", None)
    sizes = call.argument(0, "kwargs")
    entries = names.source(sizes).entries() if sizes else {}
    return {**{str(key): value for key, value in entries.items()}, **keywords}
