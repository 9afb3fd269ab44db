"""The small file that tells the harness what to run: one that is there, or one to fill in."""

from __future__ import annotations

import ast
import json
import re
import shlex
from pathlib import PurePosixPath
from typing import Any

from tuner.scan.reading.files import File, Node
from tuner.scan.reading.names import Names
from tuner.scan.studies.findings import Findings, spell

REFERENCE = re.compile(r"(^|_)(ref|reference|golden|naive|torch)(_|$)")


def top_functions(file: File) -> dict[str, Node]:
    body = file.root.children("body")
    return {node.name: node for node in body if isinstance(node.tree, ast.FunctionDef)}


def is_harness_file(file: File) -> bool:
    assigned = {one.name for node in file.root.children("body") for one in node.children("targets")}
    return {"run", "inputs", "reference"} <= {*top_functions(file), *assigned, *file.imports}


def free_path(files: list[File]) -> str:
    return "tune_kernel.py" if any(file.path == "tune.py" for file in files) else "tune.py"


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


def import_fields(file: File, files: list[File]) -> dict[str, Any]:
    """How a file in the study's folder imports `file`."""
    path = PurePosixPath(file.path)
    folder, module = path.parent, path.stem
    while folder.name and any(one.path == f"{folder}/__init__.py" for one in files):
        folder, module = folder.parent, f"{folder.name}.{module}"
    return {
        "folder": json.dumps(str(folder)) if folder.name else "",
        "module": json.dumps(module.removesuffix(".__init__")),
    }


def skeleton(path: str, function: Node, files: list[File], findings: Findings) -> dict[str, Any]:
    """The fields of a file that runs `function`. Says what is left to do."""
    own = top_functions(function.file)
    parameters = function.parameters() if function in own.values() else {}
    arguments = [parameter.name for parameter, default in parameters.items() if default is None]
    references = [
        name
        for name, other in own.items()
        if REFERENCE.search(name)
        and other != function
        and not name.startswith("test")
        and list(other.parameters().values()).count(None) == len(arguments)
    ]
    callable_here = function in own.values() and not function.name.startswith(("test", "main"))
    if not callable_here:
        findings.to_do.append(f"{path}: run: a function that calls the code at {function.place}")
    findings.to_do.append(f"{path}: inputs: make the arguments")
    if references:
        findings.to_do.append(f"{path}: reference: see that {references[0]} is the right one")
    else:
        findings.to_do.append(f"{path}: reference: compute the right result with PyTorch")
    body = function.file.root.children("body")
    if loose := [node for node in body if isinstance(node.tree, ast.Expr) and node.walk(ast.Call)]:
        findings.to_do.append(f"{loose[0].place}: this runs on import, and so in every trial")
    return {
        **import_fields(function.file, files),
        "function": function.name if callable_here else "",
        "arguments": ", ".join(arguments) if callable_here else "*arguments",
        "reference": references[0] if references else "",
    }
