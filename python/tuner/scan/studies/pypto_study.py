"""`tuner init pypto`: one study that the swimlane times, and one for the runtime options."""

from __future__ import annotations

import ast
import re
import shlex
from dataclasses import dataclass
from typing import Any

from tuner.scan.reading.branches import conditions_of, is_met, tested
from tuner.scan.reading.files import File, Node
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import NO_PRODUCT, Project
from tuner.scan.sites.pypto_sites import TILE_SETTINGS, Kernel, PyptoSites, uses_pypto
from tuner.scan.studies import harness_file
from tuner.scan.studies.edits import replace
from tuner.scan.studies.findings import (
    Findings,
    NothingToTune,
    Request,
    Space,
    list_some,
    named_functions,
    round_about,
)
from tuner.scan.studies.pypto_options import add_cache_policies, add_loop, add_options
from tuner.scan.studies.pypto_tiles import Tiles, note_first_value

FAILS_IF_WRONG = r"\bassert_\w+\(|\bassert .*(close|diff|err)|\[PRECISION_PASS\]"
COMPARES = re.compile(f"{FAILS_IF_WRONG}|allclose|compare")
# So many files are compared. The others are read only if none of those runs a kernel.
FILES_AT_ONCE = 8
MAX_FILES = 64
# A test may reach a kernel through so many files.
IMPORT_DEPTH = 3
MAIN_GUARD = re.compile(r"""^if __name__ == ['"]__main__['"]""", re.MULTILINE)


@dataclass
class Program:
    """A file that runs kernels, and the sites of one of them."""

    file: File
    # "harness", "script", "pytest", or "" for a file that checks nothing by itself.
    kind: str
    sites: PyptoSites
    # The kernels that it reaches besides the one that is tuned.
    others: list[Kernel]


def _kind_of(project: Project, path: str, harnesses: list[str]) -> str:
    if path in harnesses:
        return "harness"
    text = project.content(path).decode(errors="replace")
    if not COMPARES.search(text):
        return ""
    if MAIN_GUARD.search(text):
        return "script"
    return "pytest" if re.search(r"(?m)^def test", text) else ""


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


def _importers(project: Project, paths: list[str]) -> list[str]:
    """The files that may import one of these, as far as a pattern can tell."""
    stems = {
        path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2] for path in paths
    }
    names = "|".join(map(re.escape, sorted(stems)))
    # A pattern that starts with a plain word is searched far faster.
    mentions = {path for stem in stems for path in project.holding(re.escape(stem))}
    return project.holding(rf"\b(import|from) [^\n]*\b({names})\b", sorted(mentions))


def _operator_files(project: Project, chosen: list[str]) -> list[str]:
    paths = chosen if len(chosen) <= FILES_AT_ONCE else project.holding("pypto", chosen)
    if len(paths) > FILES_AT_ONCE:
        # Of a whole repository, a few of its operators will do.
        tiled = project.holding(r"_tile_shapes\(", paths) or paths
        paths = sorted(tiled, key=lambda path: bool(NO_PRODUCT.search(path)))[:FILES_AT_ONCE]
    return paths


def _candidates(project: Project, paths: list[str]) -> list[str]:
    """The files that may run a kernel of these."""
    added = paths
    for _ in range(IMPORT_DEPTH):
        added = [one for one in _importers(project, added) if one not in paths] if added else []
        paths = paths + added
    return paths


def _choose(
    kernels: list[Kernel], names: Names, chosen: list[str], named: list[Node], model: str
) -> Kernel | None:
    """A swimlane is of one kernel, so another's sites would change nothing."""
    if named:
        within = names.reached(named, with_modules=False)
        kernels = [one for one in kernels if one.function in within]

    def distance(kernel: Kernel) -> tuple[bool, ...]:
        parts = names.reached([kernel.function], with_modules=False)
        return (
            kernel.function.file.path not in chosen,
            not any(one.file.path in chosen for one in parts),
            # Operators have a kernel of its own for that chip, and name it so.
            ("950" in kernel.function.name) != model.startswith("Ascend950"),
        )

    return min(kernels, key=distance) if kernels else None


def _find_program(project: Project, chosen: list[str], named: list[Node], model: str) -> Program:
    harnesses = [file.path for file in harness_file.find(project)]
    chosen = [one.file.path for one in named] or chosen
    operators = _operator_files(project, chosen)
    paths = list(dict.fromkeys([*harnesses, *_candidates(project, operators)]))
    kinds = {path: _kind_of(project, path, harnesses) for path in paths}
    tiled = set(project.holding(r"_tile_shapes\(", paths))

    def rank(path: str) -> tuple[int, bool]:
        return ["harness", "script", "pytest", ""].index(kinds[path]), path not in chosen

    paths.sort(key=lambda path: (rank(path), path not in tiled))
    for start in range(0, min(len(paths), MAX_FILES), FILES_AT_ONCE):
        closures = {
            one: project.imported_by(one)
            for one in project.files(paths[start : start + FILES_AT_ONCE])
        }
        # An operator's own test imports less than that of a larger one round it.
        for file in sorted(closures, key=lambda one: (rank(one.path), len(closures[one]))):
            reached, kind = closures[file], kinds[file.path]
            wanted = chosen if kind == "harness" or len(chosen) <= FILES_AT_ONCE else operators
            if not any(one.path in wanted for one in reached) or not any(map(uses_pypto, reached)):
                continue
            names = Names(project, reached)
            names.running = names.reached(_entry_points(file, kind, reached))
            every = PyptoSites(names, names.running).kernels
            if {*named} <= names.running and (
                kernel := _choose(every, names, chosen, named, model)
            ):
                scopes = names.reached([kernel.function], with_modules=False)
                # A function round the kernel may set tiles and options for it.
                outer = {kernel.function.scope(), *(one.root for one in reached)}
                others = [one for one in every if one.function != kernel.function]
                scopes = (scopes | outer) - {one.function for one in others}
                theirs = names.reached([one.function for one in others], with_modules=False)
                names.running -= theirs - scopes
                return Program(file, kind, PyptoSites(names, scopes), others)
    what = " and ".join(one.name for one in named)
    raise NothingToTune(f"no function under @pypto.frontend.jit was found{what and f' in {what}'}")


def _add_blocks(space: Space, sites: PyptoSites) -> dict[Node, str]:
    blocks = {}
    for block in sites.blocks():
        now, label = sites.names.usual(block.use), block.name
        if block.why_left:
            space.leave(block.use, label, block.why_left)
        elif space.begin(block.sources[0], f"the block size {label}, now {now}"):
            stem = label.lower() if "block" in label.lower() else f"block_{label.lower()}"
            name = space.parameter(stem, now, round_about(now))
            if sites.names.value(block.use) is None:
                note_first_value(space, block.use, now)
            for source in block.sources:
                blocks[source] = name
                space.changes.append(replace(source, f"${{{name}}}"))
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


def _full_name(kernel: Kernel) -> str:
    """With the function that makes it, since those often call their kernels alike."""
    return f"{kernel.function.scope().name}.{kernel.function.name}".lstrip(".")


def _list_idle_sites(program: Program, findings: Findings) -> None:
    """Those that change nothing, and those that change something for some inputs only."""
    sites = program.sites
    for other in program.others:
        why = f"the swimlane is of {_full_name(sites.kernels[0])}; --function chooses another"
        findings.leave(other.function, _full_name(other), why)
    for call in sites.calls:
        if call.name not in (*TILE_SETTINGS, "pypto.set_pass_options"):
            continue
        if why := sites.why_idle(call):
            findings.leave(call, call.last_name, why)
            continue
        for condition in conditions_of(call):
            # One that calls something, such as `pypto.is_loop_begin`, goes both ways in a launch.
            if is_met(condition, sites.names.value) is None and not tested(condition[0]).walk(
                ast.Call
            ):
                findings.to_do.append(
                    f"{condition[0].place}: some sites act only on one side of this branch; "
                    "delete those that your inputs do not reach"
                )


def _script_fields(program: Program, findings: Findings) -> dict[str, Any]:
    file = program.file
    path = shlex.quote(f"./{file.path}" if file.path.startswith("-") else file.path)
    command = f"-m pytest -xsq -p no:cacheprovider {path}" if program.kind == "pytest" else path
    flag = re.search(r"""add_argument\(\s*['"](--run[-_]mode)['"]""", file.text)
    if flag and program.kind == "script":
        command += f" {flag[1]} npu"
    findings.found.append(f"{file.path}: checks and is timed as `{command}`")
    marked = "[PRECISION_PASS]" in file.text
    helpers = [one for one in program.sites.names.running if COMPARES.search(one.name)]
    raises = any(one.walk(ast.Assert, ast.Raise) for one in helpers)
    if not raises and not re.search(FAILS_IF_WRONG, file.text):
        findings.to_do.append(f"check: see that {file.path} exits with other than 0 when wrong")
    return {"script": command, "marked": marked}


def write_pypto(request: Request, project: Project, chosen: list[str]) -> Findings:
    findings = Findings()
    if len(set(request.functions)) > 1:
        raise NothingToTune("--function: a swimlane is of one kernel, so name one")
    program = _find_program(
        project, chosen, named_functions(project, chosen, request.functions), request.device_model
    )
    sites = program.sites
    reached = {file.path for file in sites.names.files}
    if others := [one for one in project.holding(r"_tile_shapes\(", chosen) if one not in reached]:
        findings.to_do.append(
            f"not tuned, since {program.file.path} does not import them; choose with --only: "
            + list_some(others)
        )
    _list_idle_sites(program, findings)
    kernel, runtime = _kernel_space(findings, sites), Space(findings)
    add_options(runtime, sites, "runtime_options")
    if not kernel.baseline:
        raise NothingToTune(
            f"{program.file.path} reaches no tuning site whose value is a constant", findings
        )

    path, case = program.file.path, ""
    script = _script_fields(program, findings) if program.kind in ("script", "pytest") else {}
    if program.kind == "harness":
        case = harness_file.case_of(program.file, sites.names, findings)
    elif runtime.baseline or not script:
        path = harness_file.free_path(project)
        if script:
            findings.to_do.append(f"{path} serves runtime.pb alone; config.pb runs without it")
        fields = harness_file.skeleton(path, [sites.kernels[0].function], project, findings)
        findings.add_file(path, "harness-file", fields)
        # The study that does not use it keeps its results while it is filled in.
        script = {**script, "unused": path} if script else {}

    def add_study(file: str, name: str, space: Space, **fields: object) -> None:
        space.redirect_devices(sites.names, [one.root for one in sites.names.files])
        fields.update(harness_file=shlex.quote(path), case=case)
        findings.add_study(file, "pypto", name, space, **fields)

    alone = _full_name(sites.kernels[0]) if program.others else ""
    add_study("config.pb", request.name, kernel, swimlane=True, kernel=alone, **script)
    if runtime.baseline:
        add_study("runtime.pb", f"{request.name}-runtime", runtime)
    return findings
