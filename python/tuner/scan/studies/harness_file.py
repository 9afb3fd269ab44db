"""The small file that tells the harness what to run: one that is there, or one to fill in."""

from __future__ import annotations

import ast
import json
import re
import shlex
from typing import Any

from tuner.scan.reading.files import File, Node
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import Project
from tuner.scan.studies.findings import Findings, spell

REFERENCE = re.compile(r"(^|_)(ref|reference|golden|naive|torch)(_|$)")


def top_functions(file: File) -> dict[str, Node]:
    body = file.root.children("body")
    return {node.name: node for node in body if isinstance(node.tree, ast.FunctionDef)}


def is_harness_file(file: File) -> bool:
    assigned = {one.name for node in file.root.children("body") for one in node.children("targets")}
    return {"run", "inputs", "reference"} <= {*top_functions(file), *assigned, *file.imports}


def find(project: Project) -> list[File]:
    likely = project.holding(
        r"(?m)^(def |from .* import .*)?\binputs\b", project.holding("reference")
    )
    return list(filter(is_harness_file, project.files(likely)))


def free_path(project: Project) -> str:
    return "tune_kernel.py" if "tune.py" in project.paths else "tune.py"


def case_of(file: File, names: Names, findings: Findings) -> str:
    """The pairs that the defaults of `inputs` make."""
    inputs = top_functions(file).get("inputs")
    pairs = []
    for parameter, default in inputs.parameters().items() if inputs else []:
        if parameter.name == "device":
            continue
        if isinstance(value := names.value(default), (int, float, str)):
            pairs.append(f"{parameter.name}={shlex.quote(spell(value))}")
        elif default is None:
            findings.to_do.append(f"cases: give {parameter.name}, which {parameter.place} takes")
    return " ".join(pairs)


def import_fields(file: File, project: Project) -> dict[str, Any]:
    """How a file in the study's folder imports `file`."""
    folder, module = project.module_name(file)
    return {"folder": json.dumps(folder) if folder else "", "module": json.dumps(module)}


def callable_name(function: Node) -> str:
    """What calls it from outside its module. Empty if that takes an object, or it is a test."""
    owner = function.parent
    if function == function.file.root or function.name.startswith(("test", "main")):
        return ""
    if not isinstance(owner.tree, ast.ClassDef):
        return function.name if function.scope() == function.file.root else ""
    if function.name == "forward" and any(
        "Function" in one.name for one in owner.children("bases")
    ):
        return f"{owner.name}.apply"
    is_static = any(one.name == "staticmethod" for one in function.children("decorator_list"))
    return f"{owner.name}.{function.name}" if is_static and function.name != "backward" else ""


def skeleton(
    path: str, entries: list[Node], project: Project, findings: Findings
) -> dict[str, Any]:
    """The fields of a file that runs the entries. Says what is left to do."""
    function = entries[0]
    name = callable_name(function) if len(entries) == 1 else ""
    parameters = function.parameters() if name else {}
    required = [one for one, default in parameters.items() if default is None]
    if name.endswith(".apply") and required and required[0].name == "ctx":
        del required[0]
    by_keyword = function.at(vars(function.tree)["args"]).children("kwonlyargs") if name else []
    references = [
        other.name
        for other in top_functions(function.file).values()
        if REFERENCE.search(other.name)
        and other != function
        and not other.name.startswith("test")
        and list(other.parameters().values()).count(None) == len(required)
    ]
    if not name:
        places = ", ".join(one.place for one in entries)
        findings.to_do.append(f"{path}: run: a function that calls the code at {places}")
    findings.to_do.append(f"{path}: inputs: make the arguments")
    if references:
        findings.to_do.append(f"{path}: reference: see that {references[0]} is the right one")
    else:
        findings.to_do.append(f"{path}: reference: compute the right result with PyTorch")
    body = function.file.root.children("body")
    if loose := [node for node in body if isinstance(node.tree, ast.Expr) and node.walk(ast.Call)]:
        findings.to_do.append(f"{loose[0].place}: this runs on import, and so in every trial")
    is_relative = any(vars(one.tree).get("level") for one in body)
    if is_relative and "." not in project.module_name(function.file)[1]:
        findings.to_do.append(
            f"{function.file.path} imports from its package; run init in the folder above that"
        )
    passed = [f"{one.name}={one.name}" if one in by_keyword else one.name for one in required]
    return {
        **import_fields(function.file, project),
        "function": name,
        "arguments": ", ".join(one.name for one in required) if name else "*arguments",
        "passed": ", ".join(passed),
        "reference": references[0] if references else "",
    }
