"""Chooses the function that a Triton study runs, and which of its kernels are tuned."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tuner.scan.reading.branches import Condition, is_met
from tuner.scan.reading.calls import CallGraph
from tuner.scan.reading.files import File, Node, statements
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import NO_PRODUCT, Project
from tuner.scan.sites.triton_language import is_jit, jit_functions
from tuner.scan.sites.triton_sites import Kernel, find_kernels
from tuner.scan.studies import harness_file

# `kernel[grid](`, as far as a pattern can tell.
LAUNCH = r"\]\("
BACKWARD = re.compile(r"(^|_)(bwd|backward)(_|\d|$)")
# So many files are compared. The others are read only if none of those launches a kernel.
FILES_AT_ONCE = 4
MAX_FILES = 32


@dataclass
class Program:
    graph: CallGraph
    names: Names
    kernels: list[Kernel]

    @staticmethod
    def run_by(project: Project, entries: list[Node]) -> Program:
        graph = CallGraph(project, entries)
        names = Names(project, graph.files, graph)
        return Program(graph, names, find_kernels(names, graph.calls()))

    def conditions(self, kernel: Kernel) -> list[Condition] | None:
        """What the inputs must meet for it to be launched. None if the defaults rule it out."""
        ways = [
            list(
                dict.fromkeys(
                    [*self.graph.conditions(one.call), *self.graph.conditions(one.choice)]
                )
            )
            for one in kernel.launches
        ]
        value = self.names.value
        ways = [way for way in ways if all(is_met(one, value) is not False for one in way)]
        if not ways:
            return None
        shared = [one for one in ways[0] if all(one in way for way in ways)]
        return [one for one in shared if is_met(one, value) is None]


def find_programs(project: Project, chosen: list[str], named: list[Node]) -> Iterator[Program]:
    """The best first. `named` are the functions and kernels that the user has named."""
    kernels = list(filter(is_jit, named))
    hosts = [one for one in named if one not in kernels]

    def suits(program: Program) -> bool:
        launched = [kernel.function for kernel in program.kernels]
        touched = any(file.path in chosen for file in program.graph.files)
        has_all = all(one in launched for one in kernels) and {*hosts} <= {*program.graph.reached}
        return bool(launched) and touched and has_all

    runs = [
        project.bindings(file.root).get("run", [file.root]) for file in harness_file.find(project)
    ]
    for entries in [*runs, *([hosts] if hosts else [])]:
        if suits(program := Program.run_by(project, entries)):
            yield program
            return
    for paths in [] if hosts else _likely_files(project, chosen, kernels):
        entries = [entry for file in project.files(paths) for entry in _entries(file)]
        graphs = [graph for one in entries if _kernels_in(graph := CallGraph(project, [one]))]
        graphs = [one for one in graphs if {*kernels} <= {*_kernels_in(one)}]
        graphs.sort(key=lambda one: _rank(one, kernels))
        yield from filter(suits, (Program.run_by(project, one.entries) for one in graphs))


def launching_files(project: Project, paths: list[str]) -> list[str]:
    return project.holding(r"triton|\.constexpr|kernel\[", project.holding(LAUNCH, paths))


def _likely_files(project: Project, chosen: list[str], kernels: list[Node]) -> Iterator[list[str]]:
    """The files that may launch a kernel, a few at a time and the likeliest first."""
    if not project.holding(
        r"triton\.jit|: *\w*\.?constexpr|tl\.store\(", project.holding(r"triton|tl\.")
    ):
        return
    if len(chosen) <= FILES_AT_ONCE:
        yield chosen
        kernels = kernels or [one for file in project.files(chosen) for one in jit_functions(file)]
        paths = []
    else:
        paths = launching_files(project, chosen)
    if kernels:
        paths = project.holding("|".join(re.escape(one.name) for one in kernels))
    with_dot = set(project.holding(r"\.dot\(", paths))
    with_kernel = set(project.holding("constexpr", paths))
    paths.sort(
        key=lambda one: (bool(NO_PRODUCT.search(one)), one not in with_dot, one not in with_kernel)
    )
    for start in range(0, min(len(paths), MAX_FILES), FILES_AT_ONCE):
        yield paths[start : start + FILES_AT_ONCE]


def _entries(file: File) -> list[Node]:
    tops = [file.root.at(one) for one in statements(file.root.tree, nested=False)]
    members = [
        one for top in tops if isinstance(top.tree, ast.ClassDef) for one in top.children("body")
    ]
    functions = [one for one in tops + members if isinstance(one.tree, ast.FunctionDef)]
    return [one for one in functions if not is_jit(one)] + [file.root]


def _kernels_in(graph: CallGraph) -> list[Node]:
    functions = [one for one in graph.reached if isinstance(one.tree, ast.FunctionDef)]
    inner = [one for function in functions for one in function.walk(ast.FunctionDef)]
    return [one for one in inner if is_jit(one) and not graph.callers[one]]


def _rank(graph: CallGraph, wanted: list[Node]) -> tuple[int, ...]:
    """The forward pass with the most matmuls, and of such the one that is nearest the launches."""
    entry = graph.entries[0]
    kernels = [] if wanted else _kernels_in(graph)
    return (
        bool(NO_PRODUCT.search(entry.file.path)),
        entry.name.startswith(("test", "main", "bench")) or entry == entry.file.root,
        bool(BACKWARD.search(entry.name)),
        -sum(".dot(" in one.text for one in kernels),
        not harness_file.callable_name(entry),
        -len(kernels),
        not entry.file.path.endswith(f"/{entry.name}.py"),
        min((one.line for one in kernels), default=0),
        len(graph.reached),
    )
