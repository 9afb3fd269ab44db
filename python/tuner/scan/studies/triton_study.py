"""`tuner init triton`: one study, which serves Ascend and CUDA alike."""

from __future__ import annotations

import ast
import math
import re
from typing import Any

from tuner.scan.reading.files import File, Node, import_closures
from tuner.scan.reading.names import Names, is_size
from tuner.scan.sites.triton_sites import Kernel, find_kernels, uses_triton
from tuner.scan.studies import harness_file
from tuner.scan.studies.edits import replace
from tuner.scan.studies.findings import (
    Findings,
    NothingToTune,
    Request,
    Space,
    powers_of_two,
    round_about,
    spell,
)

BLOCK = re.compile(r"block|blk|tile|sub|chunk|group_(size_)?m$", re.IGNORECASE)
# Each compile option's kind of device, and its values. "none" leaves it to the compiler.
OPTIONS: dict[str, tuple[str, list[Any]]] = {
    "multibuffer": ("npu", [True, False]),
    "unit_flag": ("npu", [True, False]),
    "enable_ubuf_saving": ("npu", [True, False]),
    "enable_hivm_auto_cv_balance": ("npu", [True, False]),
    "limit_auto_multi_buffer_only_for_local_buffer": ("npu", [True, False]),
    "limit_auto_multi_buffer_of_local_buffer": ("npu", ["no-limit", "no-l0c"]),
    "set_workspace_multibuffer": ("npu", [2, 4]),
    "tile_mix_vector_loop": ("npu", [2, 4, 8]),
    "tile_mix_cube_loop": ("npu", [2, 4, 8]),
    "num_warps": ("gpu", [2, 4, 8, 16]),
    "num_stages": ("gpu", [2, 3, 4, 5]),
}
MAX_ELEMENTS = 1048576


class KernelTuning:
    """Adds one kernel's parameters and rules to a space."""

    def __init__(self, space: Space, names: Names, kernel: Kernel, edited: dict[Node, str]) -> None:
        self.space = space
        self.names = names
        self.kernel = kernel
        # The parameter of each constant that an edit sets; kernels may share one.
        self.edited = edited
        # The parameter of each block size, and of each keyword that the harness sets.
        self.sizes: dict[str, str] = {}
        self.keywords: dict[str, str] = {}

    def _given(self, keyword: str) -> list[Node]:
        """What the launches pass, or else the default."""
        default = self.kernel.constants.get(keyword)
        nodes = [launch.arguments.get(keyword, default) for launch in self.kernel.launches]
        return [node for node in nodes if node]

    def _listed(self, keyword: str) -> list[Any]:
        """The values in the autotune list. A comprehension's variable has those of its list."""
        values: list[Any] = []
        for node in (config[keyword] for config in self.kernel.configs or [] if keyword in config):
            clauses = [one for outer in node.ancestors() for one in outer.children("generators")]
            lists = [
                self.names.value(node.at(vars(clause.tree)["iter"]))
                for clause in clauses
                if node.at(vars(clause.tree)["target"]).text == node.text
            ]
            values += lists[0] if lists and isinstance(lists[0], list) else [self.names.value(node)]
        return [value for value in values if value is not None]

    def _candidates(self, keyword: str, known: list[int]) -> list[int]:
        if keyword not in self.kernel.ranges and not BLOCK.search(keyword):
            return known
        if self.kernel.has_dot:
            least = 16 if keyword in self.kernel.ranges else 1
            near = [size for size in round_about(known[0], 4) if least <= size <= 512]
            return known + near
        return known + powers_of_two(known[0] // 4, min(known[0] * 32, MAX_ELEMENTS))

    def add_constant(self, keyword: str) -> None:
        listed, given = self._listed(keyword), self._given(keyword)
        if listed and all(map(is_size, listed)):
            name = self.space.parameter(keyword, listed[0], self._candidates(keyword, listed))
            self.sizes[keyword] = self.keywords[keyword] = name
        elif listed:
            self.keywords[keyword] = self.space.parameter(
                keyword, spell(listed[0]), [*map(spell, listed)]
            )
        elif BLOCK.search(keyword):
            self._add_launched_size(keyword, given)

    def _add_launched_size(self, keyword: str, given: list[Node]) -> None:
        sizes = {self.names.size(node) for node in given}
        now = sizes.pop() if len(sizes) == 1 else None
        sources = {source for node in given for source in self.names.sources(node)}
        in_grid = [one for launch in self.kernel.launches for one in self.names.behind(launch.grid)]
        if now is None:
            # A kernel that loops by the block, or a grid that asks for it, takes any size.
            free = keyword in self.kernel.steps or keyword in map(self.names.value, in_grid)
            if free and sources.isdisjoint(in_grid):
                flat = len(self.kernel.ranges) < 2 and not self.kernel.has_dot
                values = powers_of_two(256, 16384) if flat else powers_of_two(16, 256)
                self.keywords[keyword] = self.space.parameter(keyword, "none", map(str, values))
            else:
                place = given[0] if given else self.kernel.function
                self.space.leave(place, keyword, "no constant, or not the same in every launch")
            return
        values = self._candidates(keyword, [now])
        if any(source not in given or source in in_grid for source in sources):
            # The grid or a buffer may be computed from a named constant, and must follow it.
            shared = next((self.edited[one] for one in sources if one in self.edited), None)
            name = self.sizes[keyword] = shared or self.space.parameter(keyword, now, values)
            for source in sources:
                self.edited[source] = name
                self.space.changes.append(replace(source, f"${{{name}}}"))
        elif now > 1 and any(
            isinstance(one.tree, ast.Constant) and one.tree.value == now for one in in_grid
        ):
            self.space.leave(given[0], keyword, f"the grid has its own {now}; give both one name")
        else:
            self.sizes[keyword] = self.keywords[keyword] = self.space.parameter(
                keyword, now, values
            )

    def add_options(self, kinds: list[str]) -> None:
        offered = {"multibuffer", "num_warps"}
        if self.kernel.has_dot:
            offered |= {"unit_flag", "num_stages"}
        for option, (kind, values) in OPTIONS.items():
            listed, given = self._listed(option), self._given(option)
            if kind not in kinds or not (option in offered or listed or given):
                continue
            first = (self.kernel.configs or [{}])[0]
            known = listed[:1] if option in first else [self.names.value(node) for node in given]
            now = spell(known[0] if len({*map(spell, known)}) == 1 else None)
            name = self.space.parameter(option, now, [spell(value) for value in values + listed])
            self.keywords[option] = name
            if len(kinds) > 1:
                self.space.require(f"hw.kind == '{kind}' or {name} == '{now}'", f"for the {kind}")

    def add_rules(self, kinds: list[str]) -> None:
        require, sizes = self.space.require, self.sizes
        for keyword, name in sizes.items():
            whole = sizes.get(re.sub("_?sub_?", "", keyword, flags=re.IGNORECASE), name)
            if whole != name:
                divides = self.space.baseline[whole] % self.space.baseline[name] == 0
                require(
                    f"{whole} % {name} == 0" if divides else f"{name} <= {whole}", "a sub-block"
                )
            if keyword in self.kernel.ranges and "gpu" in kinds:
                on_gpu = "hw.kind != 'gpu' or " if len(kinds) > 1 else ""
                require(f"{on_gpu}log2({name}) % 1 == 0", "tl.arange on CUDA")
        ranges = [[keyword] for keyword in sizes if keyword in self.kernel.ranges]
        for tile in self.kernel.tiles + ([] if self.kernel.has_dot else ranges):
            terms = [sizes[keyword] for keyword in tile if keyword in sizes]
            elements = " * ".join(terms)
            if len(terms) > 1:
                require(f"{elements} <= {MAX_ELEMENTS}", "Triton's limit")
            # A study for both kinds cannot name these buffers, since a GPU has none.
            if terms and kinds == ["npu"]:
                room = "4 <= hw.l0c_bytes" if self.kernel.has_dot else "2 <= hw.ub_bytes"
                now = math.prod(self.space.baseline[term] for term in terms)
                rule = f"{elements} * {room} or {elements} <= {now}"
                require(rule, "one tile fits, or is no larger than the code's own")


def _device_kinds(files: list[File]) -> list[str]:
    """Both, unless the code names one alone."""
    text = "\n".join(file.text for file in files)
    if re.search(r"\btorch_npu\b|['\".]npu\b", text):
        return ["npu", "gpu"] if re.search(r"['\".]cuda\b", text) else ["npu"]
    return ["gpu"] if re.search(r"['\".]cuda\b", text) else ["npu", "gpu"]


def _find_kernels(files: list[File], chosen: list[File]) -> tuple[Node, Names, list[Kernel]]:
    """The function or harness file to run, and the kernels that it launches."""
    harnesses = [file for file in files if harness_file.is_harness_file(file)]
    closures = import_closures(files)
    for file in harnesses + chosen + files:
        reached = closures[file]
        if not any(one in chosen for one in reached) or not any(map(uses_triton, reached)):
            continue
        names = Names(reached)
        functions = harness_file.top_functions(file)
        if file in harnesses:
            scopes = names.reached([functions["run"]] if "run" in functions else [])
            if kernels := list(find_kernels(names, scopes)):
                return file.root, names, kernels
        # The first function that launches a kernel, and what it calls; or else the file itself.
        for entry in [*file.root.walk(ast.FunctionDef), file.root]:
            if any(find_kernels(names, {entry})):
                scopes = names.reached([entry], with_modules=False)
                return entry, names, list(find_kernels(names, scopes))
    raise NothingToTune("no launch of a function under @triton.jit was found")


def write_triton(
    request: Request, files: list[File], chosen: list[File], findings: Findings
) -> None:
    entry, names, kernels = _find_kernels(files, chosen)
    kinds = [request.device_kind] if request.device_kind else _device_kinds(names.files)
    space = Space(findings)
    edited: dict[Node, str] = {}
    keywords = []
    for kernel in kernels:
        tuned = "" if kernel.configs is None else "; its @triton.autotune list is set aside"
        if not space.begin(kernel.function, f"the kernel {kernel.function.name}{tuned}"):
            continue
        tuning = KernelTuning(space, names, kernel, edited)
        for keyword in kernel.constants:
            tuning.add_constant(keyword)
        tuning.add_options(kinds)
        tuning.add_rules(kinds)
        now = {**tuning.sizes, **tuning.keywords}
        pairs = " ".join(f"{keyword}={space.baseline[one]}" for keyword, one in now.items())
        findings.found.append(f"{kernel.launches[0].call.place}: its launch, with {pairs}")
        entries = [
            {"keyword": keyword, "parameter": one} for keyword, one in tuning.keywords.items()
        ]
        keywords.append({"kernel": kernel.function.name, "entries": entries})
    space.redirect_devices(names)

    ran = {kernel.function for kernel in kernels}
    for file in filter(uses_triton, chosen):
        every = {file.root, *file.root.walk(ast.FunctionDef)}
        for other in find_kernels(names if file in names.files else Names([file]), every):
            if other.function not in ran:
                space.leave(other.function, other.function.name, "`run` does not launch it")

    path, case = harness_file.free_path(files), ""
    if harness_file.is_harness_file(entry.file):
        case = harness_file.case_of(entry.file, names, findings)
        fields = {**harness_file.import_fields(entry.file, files), "wraps": True}
    else:
        fields = harness_file.skeleton(path, entry, files, findings)
    findings.add_file(path, "harness-file", {**fields, "kernels": keywords, "triton": True})
    findings.device_kind = kinds[0]
    study = {"harness_file": path, "case": case, "device_kind": kinds[0] if len(kinds) == 1 else ""}
    findings.add_study("config.pb", "triton", request.name, space, **study)
