"""`tuner init triton`: one study, for Ascend, CUDA or both."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tuner.scan.reading.branches import spelled
from tuner.scan.reading.files import File, Node
from tuner.scan.reading.flow import Flow
from tuner.scan.reading.project import Project
from tuner.scan.sites.triton_constants import Constant, KernelConstants
from tuner.scan.sites.triton_host import Host
from tuner.scan.sites.triton_language import is_jit, jit_functions
from tuner.scan.studies import harness_file
from tuner.scan.studies.findings import (
    Findings,
    NothingToTune,
    Request,
    Space,
    list_some,
    named_functions,
)
from tuner.scan.studies.triton_entry import Program, find_programs, launching_files
from tuner.scan.studies.triton_space import KernelSpace

# So many functions are tried, if the best has nothing to tune.
MAX_PROGRAMS = 8
# Code that asks whether the device is "npu" runs on others too.
NAMES_ASCEND = re.compile(r"\btorch_npu\b|(?<![=!]= )['\".]npu\b|\.cann\b|vector_?core")
IN_ASCEND_PACKAGE = re.compile(r"(^|[_./-])(ascend|npu)($|[./-])")
NAMES_CUDA = re.compile(r"['\".]cuda\b")


def _named_kinds(files: list[File]) -> list[str]:
    places = [name for file in files for name in (file.path, *file.modules)]
    if any(map(IN_ASCEND_PACKAGE.search, places)):
        return ["npu"]
    patterns = {"npu": NAMES_ASCEND, "gpu": NAMES_CUDA}
    return [kind for kind, one in patterns.items() if any(one.search(file.text) for file in files)]


def _device_kinds(request: Request, program: Program) -> list[str]:
    """What the user says, or else the kernels' own files, this host, or the files round them."""
    own = [one.file for one in [*program.graph.entries, *(one.function for one in program.kernels)]]
    round_them = [one for one in program.graph.files if not IN_ASCEND_PACKAGE.search(one.path)]
    answers = [
        [request.device_kind] if request.device_kind else [],
        _named_kinds(own),
        [request.host_kind] if request.host_kind in ("npu", "gpu") else [],
        [] if _named_kinds(own) else _named_kinds(round_them),
    ]
    return next((kinds for kinds in answers if len(kinds) == 1), ["npu", "gpu"])


def _weight(kernel: KernelConstants) -> tuple[bool, bool, int]:
    tunable = sum(not one.why_left for one in kernel.constants)
    return kernel.body.has_dot, kernel.configs is not None, tunable


def _worth_tuning(
    program: Program, kernels: list[KernelConstants], named: list[Node], findings: Findings
) -> list[KernelConstants]:
    """A parameter of a kernel that does not run, or hardly counts, would change nothing."""
    kept: list[KernelConstants] = []
    taken: dict[tuple[Node, bool], str] = {}
    for kernel in sorted(kernels, key=_weight, reverse=True):
        function = kernel.kernel.function
        conditions = program.conditions(kernel.kernel)
        rivals = [
            taken[one, not holds] for one, holds in conditions or [] if (one, not holds) in taken
        ]
        if named:
            why = "" if function in named else "it was not named"
        elif conditions is None:
            why = "the default arguments do not launch it"
        elif rivals:
            why = f"other inputs launch it in place of {rivals[0]}"
        elif kept and kept[0].body.has_dot and not any(_weight(kernel)[:2]):
            why = "it counts for little beside the matmuls"
        else:
            why = ""
        if why:
            findings.leave(function, function.name, f"{why}; --function chooses it")
            continue
        kept.append(kernel)
        for condition in conditions or []:
            taken[condition] = function.name
            findings.to_do.append(
                f"{condition[0].place}: the inputs must make {spelled(condition)}, "
                "or a tuned kernel does not run"
            )
    return [one for one in kernels if one in kept]


def _sharers(constant: Constant, kernels: list[KernelConstants]) -> Iterator[str]:
    """The kernels that get the same value, and for which no other would do."""
    for kernel in kernels:
        for other in kernel.constants:
            shares = other is not constant and constant.origin.holders & other.origin.holders
            if shares and other.why_left and other.role.shapes_tile | other.changes_result:
                yield f"{other.node.name} of {kernel.kernel.function.name}"


def _add_kernel(tuning: KernelSpace, kernels: list[KernelConstants], findings: Findings) -> None:
    kernel = tuning.kernel
    for constant in kernel.constants:
        sharer = next(_sharers(constant, kernels), None)
        why = constant.why_left
        if not why and sharer and constant.needs_edit and not constant.listed:
            why = f"it is also {sharer}, which cannot change"
        if why:
            findings.leave(constant.node, constant.node.name, why)
        else:
            tuning.add_constant(constant, may_edit=not sharer)
    for number in kernel.unnamed_sizes():
        findings.leave(number, number.text, "a number in the kernel; make it a tl.constexpr")
    tuning.add_options()
    tuning.add_rules()
    now = {**{one.name: name for one, name in tuning.tuned.items()}, **tuning.keywords}
    if pairs := " ".join(f"{key}={tuning.space.baseline[name]}" for key, name in now.items()):
        findings.found.append(f"{kernel.kernel.launches[0].call.place}: its launch, with {pairs}")


def _harness_name(function: Node, program: Program) -> str:
    """With its module, where the name alone could also reach another kernel."""
    project = program.graph.project
    twins = [one.function for one in program.kernels if one.function.name == function.name]
    # A decorator may send the call to another backend, whose kernels have the same names.
    if len(twins) > 1 or (
        any(entry.children("decorator_list") for entry in program.graph.entries)
        and len(project.holding(rf"def {function.name}\(")) > 1
    ):
        return f"{project.module_name(function.file)[1]}.{function.name}"
    return function.name


def _list_the_rest(program: Program, chosen: list[str], findings: Findings) -> None:
    project = program.graph.project
    homes = dict.fromkeys(one.function.file for one in program.kernels)
    for file in (one for one in homes if one.path in chosen):
        called = {call.last_name for one in jit_functions(file) for call in one.walk(ast.Call)}
        for function in jit_functions(file):
            is_launched = any(function == one.function for one in program.kernels)
            if not is_launched and function.name not in called:
                findings.leave(
                    function, function.name, "`run` does not launch it; --function chooses it"
                )
    reached = {file.path for file in program.graph.files}
    rest = project.holding("constexpr", launching_files(project, chosen))
    if others := [path for path in rest if path not in reached]:
        findings.to_do.append(
            f"not tuned, since `run` does not reach them; choose with --only: {list_some(others)}"
        )


def write_triton(request: Request, project: Project, chosen: list[str]) -> Findings:
    named = named_functions(project, chosen, request.functions)
    tried = []
    for program in islice(find_programs(project, chosen, named), MAX_PROGRAMS):
        findings = _study_of(request, program, chosen, list(filter(is_jit, named)))
        if findings.studies:
            return findings
        tried.append((program.graph.entries[0], findings))
    if tried:
        entry, findings = tried[0]
        raise NothingToTune(f"{entry.place}: its kernels have nothing that can be tuned", findings)
    if named:
        names = " and ".join(one.name for one in named)
        raise NothingToTune(
            f"--function: no one function reaches {names} and launches a Triton kernel"
        )
    raise NothingToTune("no launch of a function under @triton.jit was found")


def _study_of(request: Request, program: Program, chosen: list[str], named: list[Node]) -> Findings:
    """It has no study if there is nothing to tune."""
    findings = Findings()
    project, entries = program.graph.project, program.graph.entries
    kinds = _device_kinds(request, program)
    host = Host(Flow(program.names), entries)
    kernels = [KernelConstants(one, host) for one in program.kernels]
    space = Space(findings)
    edited: dict[Node, str] = {}
    keywords: dict[str, dict[str, str]] = {}
    for kernel in _worth_tuning(program, kernels, named, findings):
        function = kernel.kernel.function
        name = _harness_name(function, program)
        listing = "" if kernel.configs is None else "; the study replaces its @triton.autotune list"
        if name in keywords:
            findings.leave(function, function.name, "its module has two kernels of that name")
        elif space.begin(function, f"the kernel {function.name}{listing}"):
            tuning = KernelSpace(space, kernel, kinds, edited)
            _add_kernel(tuning, kernels, findings)
            keywords[name] = tuning.keywords
    _list_the_rest(program, chosen, findings)
    if not space.baseline:
        return findings
    if len(kinds) > 1:
        findings.to_do.append("the study serves NPUs and GPUs alike; --device writes one for yours")
    space.redirect_devices(program.names, program.graph.code())

    path, case = harness_file.free_path(project), ""
    fields: dict[str, Any]
    if harness_file.is_harness_file(file := entries[0].file):
        case = harness_file.case_of(file, program.names, findings)
        fields = {**harness_file.import_fields(file, project), "wraps": True}
    else:
        fields = harness_file.skeleton(path, entries, project, findings)
    fields["kernels"] = [
        {
            "kernel": name,
            "entries": [{"keyword": key, "parameter": one} for key, one in own.items()],
        }
        for name, own in keywords.items()
    ]
    findings.add_file(path, "harness-file", {**fields, "triton": True})
    findings.device_kind = kinds[0]
    study = {"harness_file": path, "case": case, "device_kind": kinds[0] if len(kinds) == 1 else ""}
    findings.add_study("config.pb", "triton", request.name, space, **study)
    return findings
