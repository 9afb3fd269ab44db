"""`tuner init pypto`: one study that the swimlane times, and one for the runtime options."""

from __future__ import annotations

import ast
import re
import shlex
from dataclasses import dataclass
from typing import Any

from tuner.scan.reading.files import File, Node, import_closures
from tuner.scan.reading.names import Names
from tuner.scan.sites.pypto_sites import PyptoSites, uses_pypto
from tuner.scan.studies import harness_file
from tuner.scan.studies.edits import replace
from tuner.scan.studies.findings import Findings, NothingToTune, Request, Space, round_about
from tuner.scan.studies.pypto_options import add_cache_policies, add_loop, add_options
from tuner.scan.studies.pypto_tiles import Tiles

FAILS_IF_WRONG = r"\bassert_\w+\(|\bassert .*(close|diff|err)|\[PRECISION_PASS\]"
COMPARES = re.compile(f"{FAILS_IF_WRONG}|allclose|compare")
MAIN_GUARD = re.compile(r"""^if __name__ == ['"]__main__['"]""", re.MULTILINE)


@dataclass
class Program:
    """A file that runs kernels, and the sites that it reaches."""

    file: File
    # "harness", "script", "pytest", or "" for a file that checks nothing by itself.
    kind: str
    sites: PyptoSites


def _kind_of(file: File) -> str:
    if harness_file.is_harness_file(file):
        return "harness"
    if not COMPARES.search(file.text):
        return ""
    if MAIN_GUARD.search(file.text):
        return "script"
    tests = any(name.startswith("test") for name in harness_file.top_functions(file))
    return "pytest" if tests else ""


def _entry_points(file: File, kind: str, reached: list[File]) -> list[Node]:
    """The functions that are called, though no code names them."""
    prefixes = {"harness": ("run",), "script": (), "pytest": ("test",), "": ("",)}[kind]
    own = harness_file.top_functions(file)
    return [function for name, function in own.items() if name.startswith(prefixes)] + [
        function
        for other in reached
        for function in other.root.walk(ast.FunctionDef)
        if any(one.name.startswith("torch.library.") for one in function.children("decorator_list"))
    ]


def _find_program(files: list[File], chosen: list[File]) -> Program:
    kinds = {file: _kind_of(file) for file in files}
    order = ["harness", "script", "pytest", ""]
    closures = import_closures(files)

    def rank(file: File) -> tuple[int, bool, int]:
        """An operator's own test imports less than that of a larger one round it."""
        return order.index(kinds[file]), file not in chosen, len(closures[file])

    for file in sorted(files, key=rank):
        reached = closures[file]
        if not any(one in chosen for one in reached) or not any(map(uses_pypto, reached)):
            continue
        names = Names(reached)
        sites = PyptoSites(names, names.reached(_entry_points(file, kinds[file], reached)))
        if sites.kernels:
            return Program(file, kinds[file], sites)
    raise NothingToTune("no function under @pypto.frontend.jit was found")


def _add_blocks(space: Space, sites: PyptoSites) -> dict[Node, str]:
    blocks = {}
    for literal, label in sites.blocks().items():
        now = sites.names.value(literal)
        if space.begin(literal, f"the block size {label}, now {now}"):
            name = label.lower() if "block" in label.lower() else f"block_{label.lower()}"
            blocks[literal] = space.parameter(name, now, round_about(now))
            space.changes.append(replace(literal, f"${{{blocks[literal]}}}"))
    return blocks


def _kernel_space(findings: Findings, sites: PyptoSites) -> Space:
    space = Space(findings)
    tiles = Tiles(space, sites.names, _add_blocks(space, sites))
    for number, cube in enumerate(sites.cubes(), 1):
        tiles.add_cube(cube, f"cube{number}")
    for number, loop in enumerate(sites.loops(), 1):
        add_loop(space, sites, loop, f"unroll{number}")
    add_options(space, sites, "pass_options")
    add_cache_policies(space, sites)
    for number, vector in enumerate(sites.vectors(), 1):
        tiles.add_vector(vector, f"vec{number}")
    return space


def _script_fields(program: Program, findings: Findings) -> dict[str, Any]:
    file = program.file
    path = shlex.quote(f"./{file.path}" if file.path.startswith("-") else file.path)
    command = f"-m pytest -xsq -p no:cacheprovider {path}" if program.kind == "pytest" else path
    flag = re.search(r"""add_argument\(\s*['"](--run[-_]mode)['"]""", file.text)
    if flag and program.kind == "script":
        command += f" {flag[1]} npu"
    findings.found.append(f"{file.path}: checks and is timed as `{command}`")
    marked = "[PRECISION_PASS]" in file.text
    if not re.search(FAILS_IF_WRONG, file.text):
        findings.to_do.append(f"check: see that {file.path} exits with other than 0 when wrong")
    if len(program.sites.kernels) > 1:
        findings.to_do.append(
            f"check and measure: {file.path} reaches {len(program.sites.kernels)} kernels, and a "
            "swimlane is of one; add the arguments that choose it, and drop the others' sites"
        )
    return {"script": command, "marked": marked}


def write_pypto(
    request: Request, files: list[File], chosen: list[File], findings: Findings
) -> None:
    program = _find_program(files, chosen)
    sites = program.sites
    others = [
        file.path
        for file in chosen
        if file not in sites.names.files and "_tile_shapes(" in file.text and uses_pypto(file)
    ]
    if others:
        findings.to_do.append(
            f"not tuned, since {program.file.path} does not import them; choose with --only: "
            + ", ".join(others)
        )
    kernel, runtime = _kernel_space(findings, sites), Space(findings)
    add_options(runtime, sites, "runtime_options")
    if not kernel.baseline:
        raise NothingToTune(f"{program.file.path} reaches no tuning site whose value is a constant")

    path, case = program.file.path, ""
    script = _script_fields(program, findings) if program.kind in ("script", "pytest") else {}
    if program.kind == "harness":
        case = harness_file.case_of(program.file, sites.names, findings)
    elif runtime.baseline or not script:
        path = harness_file.free_path(files)
        if script:
            findings.to_do.append(f"{path} serves runtime.pb alone; config.pb runs without it")
        fields = harness_file.skeleton(path, sites.kernels[0].function, files, findings)
        findings.add_file(path, "harness-file", fields)
        # The study that does not use it keeps its results while it is filled in.
        script = {**script, "unused": path} if script else {}

    def add_study(file: str, name: str, space: Space, **fields: object) -> None:
        space.redirect_devices(sites.names)
        fields.update(harness_file=shlex.quote(path), case=case)
        findings.add_study(file, "pypto", name, space, **fields)

    add_study("config.pb", request.name, kernel, swimlane=True, **script)
    if runtime.baseline:
        add_study("runtime.pb", f"{request.name}-runtime", runtime)
