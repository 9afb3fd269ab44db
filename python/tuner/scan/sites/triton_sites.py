"""The tuning sites of Triton code."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tuner.scan.reading.files import File, Node
from tuner.scan.reading.names import Names


@dataclass
class Launch:
    """`kernel[grid](...)`."""

    call: Node
    grid: Node
    # By keyword or by the name of the kernel's parameter, those that `**` passes among them.
    arguments: dict[str, Node]


@dataclass
class Kernel:
    function: Node
    # Its `tl.constexpr` parameters, each with its default, less those that heuristics compute.
    constants: dict[str, Node | None]
    # The keywords of each `triton.Config`. None without `@triton.autotune`.
    configs: list[dict[str, Node]] | None
    launches: list[Launch]
    # The names that size a `tl.arange`, and those that size each `tl.zeros` or `tl.full`.
    ranges: set[str]
    tiles: list[list[str]]
    # The names that are the step of a loop.
    steps: set[str]
    has_dot: bool


def uses_triton(file: File) -> bool:
    return any(module.partition(".")[0] == "triton" for module in file.modules)


def find_kernels(names: Names, scopes: set[Node]) -> Iterator[Kernel]:
    """The jit functions that `scopes` launch. The others are parts of kernels."""
    calls = [call for file in names.files for call in file.root.walk(ast.Call)]
    for function in (one for file in names.files for one in file.root.walk(ast.FunctionDef)):
        decorators = {one.last_name: one for one in function.children("decorator_list")}
        if "jit" not in decorators or not decorators["jit"].name.startswith("triton."):
            continue
        launches = [
            launch
            for call in calls
            if call.scope() in scopes and (launch := _launch(call, function, names))
        ]
        if not launches:
            continue
        computed = (
            decorators["heuristics"].argument(0, "values") if "heuristics" in decorators else None
        )
        constants = {
            parameter.name: default
            for parameter, default in function.parameters().items()
            if (annotation := vars(parameter.tree)["annotation"])
            and "constexpr" in function.at(annotation).text
            and not (computed and parameter.name in names.source(computed).entries())
        }
        tuner = decorators.get("autotune") or decorators.get("max_autotune")
        inner = function.walk(ast.Call)
        ends = [call.argument(1, "end") for call in inner if call.last_name == "arange"]
        shapes = [
            call.argument(0, "shape") for call in inner if call.last_name in ("zeros", "full")
        ]
        steps = [call.argument(2, "step") for call in inner if call.last_name == "range"]
        yield Kernel(
            function,
            constants,
            _configs(tuner, names) if tuner else None,
            launches,
            ranges={end.name for end in ends if end},
            tiles=[[one.name for one in shape.children("elts")] for shape in shapes if shape],
            steps={step.name for step in steps if step},
            has_dot=any(call.last_name in ("dot", "dot_scaled") for call in inner),
        )


def _launch(call: Node, function: Node, names: Names) -> Launch | None:
    subscript = vars(call.tree)["func"]
    if not isinstance(subscript, ast.Subscript):
        return None
    kernel = call.at(subscript.value)
    if all(one.last_name != function.name for one in [kernel, *names.sources(kernel)]):
        return None
    arguments = _keywords(call, names)
    for position, parameter in enumerate(function.parameters()):
        if given := call.argument(position):
            arguments[parameter.name] = given
    return Launch(call, call.at(subscript.slice), arguments)


def _keywords(call: Node, names: Names) -> dict[str, Node]:
    entries = call.entries()
    for keyword in call.children("keywords"):
        if not keyword.name:
            entries.update(names.source(call.at(vars(keyword.tree)["value"])).entries())
    return {str(key): value for key, value in entries.items()}


def _configs(decorator: Node, names: Names) -> list[dict[str, Node]]:
    listed = decorator.argument(0, "configs")
    calls = [one for one in names.behind(listed) if one.last_name == "Config"] if listed else []
    configs = []
    for call in sorted(calls, key=lambda call: (call.file.path, call.start)):
        if sizes := call.argument(0, "kwargs"):
            entries = {str(key): value for key, value in names.source(sizes).entries().items()}
            configs.append({**entries, **_keywords(call, names)})
    return configs
