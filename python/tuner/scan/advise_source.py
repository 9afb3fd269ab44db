"""The part of `tuner advise` that reads Python: advise LIMITS FILE...

LIMITS is a JSON object with each rule's thresholds.
"""

from __future__ import annotations

import ast
import json
from pathlib import Path
from typing import Any

from tuner.scan.advising.pypto_rules import pypto_checks
from tuner.scan.advising.pypto_shapes import kernel_functions
from tuner.scan.advising.sites import Limits, Site, kernel_code, unseen_calls
from tuner.scan.advising.triton_rules import triton_checks
from tuner.scan.reading.files import File
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import Project
from tuner.scan.sites.triton_language import jit_functions

CHECKLISTS = {"TRITON": (jit_functions, triton_checks), "PYPTO": (kernel_functions, pypto_checks)}


def imports(file: File, other: File) -> bool:
    module = "." + other.path.removesuffix(".py").replace("/", ".")
    return any(module.endswith(f".{name}") or f".{name}".endswith(module) for name in file.modules)


def described(site: Site) -> dict[str, Any]:
    node = site.node
    if isinstance(node.tree, ast.arg):
        code = node.text
    else:
        code = node.file.text[node.file.offset(node.line, 0) :].partition("\n")[0]
    place = {"file": node.file.path, "line": node.line, "code": code.strip()}
    return {**place, "sure": site.sure, "parameter": site.parameter}


def judge(
    file: File, project: Project, files: list[File], limits: dict[str, Limits]
) -> list[dict[str, Any]]:
    """For each language that the file has kernels in: their code, and the sites of each check."""
    results = []
    for checklist, (find_functions, make_checks) in CHECKLISTS.items():
        if functions := find_functions(file):
            near = [one for one in files if one is file or imports(file, one) or imports(one, file)]
            names = Names(project, near)
            checks = make_checks(file, names)
            unseen = list(unseen_calls(functions, names))
            sites = {
                rule: [described(site) for site in [*check(limits[rule]), *unseen]]
                for rule, check in checks.items()
                if rule in limits
            }
            code = kernel_code(file, functions)
            results.append(
                {"checklist": checklist, "file": file.path, "code": code, "sites": sites}
            )
    return results


def advise(limits: str, *paths: str) -> dict[str, Any]:
    project = Project(Path(), list(paths))
    files = project.files(paths)
    unparsed = project.problems
    judged = []
    for file in files:
        try:
            judged += judge(file, project, files, json.loads(limits))
        # Python that parses can still be no kernel that compiles, and the rest must go on.
        except Exception as error:
            unparsed[file.path] = f"{file.path}: cannot be judged: {error!r}"
    return {"judged": judged, "unparsed": unparsed}
