"""The parameters and rules of one Triton kernel."""

from __future__ import annotations

import ast
import math
from typing import Any

from tuner.scan.reading.files import Node
from tuner.scan.reading.flow import statement_of
from tuner.scan.reading.names import is_size
from tuner.scan.sites.triton_body import DOTS
from tuner.scan.sites.triton_constants import Constant, KernelConstants
from tuner.scan.sites.triton_host import can_be_set
from tuner.scan.sites.triton_language import is_builtin
from tuner.scan.studies.edits import append, replace
from tuner.scan.studies.findings import Space, powers_of_two, round_about, spell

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
    "num_ctas": ("gpu", []),
    "maxnreg": ("gpu", []),
}
MAX_ELEMENTS = 1048576
# The 32-bit registers of a GPU's multiprocessor, which hold a matmul's sums.
GPU_REGISTERS = 65536


class KernelSpace:
    def __init__(
        self, space: Space, kernel: KernelConstants, kinds: list[str], edited: dict[Node, str]
    ) -> None:
        self.space = space
        self.kernel = kernel
        self.body = kernel.body
        self.kinds = kinds
        # The parameter of each value that an edit sets; kernels may share one.
        self.edited = edited
        # The parameter of each constant, and of each keyword that the harness sets.
        self.tuned: dict[Node, str] = {}
        self.keywords: dict[str, str] = {}

    def add_constant(self, constant: Constant, *, may_edit: bool) -> None:
        keyword, listed = constant.node.name, constant.listed
        now: Any
        if listed and not all(map(is_size, listed)):
            now, values = spell(listed[0]), [*map(spell, listed)]
        elif now := listed[0] if listed else constant.now:
            values = listed + self._sizes(constant, now)
        else:
            now, values = "none", [*map(str, self._sizes(constant, None))]
        ends = constant.origin.ends
        # A named number is edited even where a keyword would do, so that `apply` can write it.
        is_named = constant.now and any(
            isinstance(one.tree, ast.Name) for one in constant.origin.holders
        )
        if (
            listed
            or not may_edit
            or not (constant.needs_edit or (is_named and all(map(can_be_set, ends))))
        ):
            self.tuned[constant.node] = self.keywords[keyword] = self.space.parameter(
                keyword, now, values
            )
            return
        shared = next((self.edited[one] for one in ends if one in self.edited), None)
        name = self.tuned[constant.node] = shared or self.space.parameter(keyword, now, values)
        when = f"{name} != 'none'" if self.space.baseline[name] == "none" else ""
        for end in (one for one in ends if one not in self.edited):
            self.edited[end] = name
            if isinstance(end.tree, ast.Name):
                change = append(statement_of(end), f"{end.text} = ${{{name}}}", when=when)
            else:
                change = replace(end, f"${{{name}}}", when=when)
            self.space.changes.append(change)

    def _tiles(self) -> list[list[frozenset[Node]]]:
        calls = [
            one for one in self.body.calls if one in self.body.accesses or self.body.extents(one)
        ]
        return [[axis for axis in self.body.shape(call) if axis] for call in calls]

    def _sizes(self, constant: Constant, now: int | None) -> list[int]:
        role = constant.role
        if role.loop_hint:
            return [1, 2, 3, 4] if role.loop_hint == "num_stages" else [1, 2, 4, 8]
        if role.orders_programs:
            return [1, 2, 4, 8, 16]
        if constant.listed and not (role.sizes_tile and role.steps) and not role.bounds_loop:
            return []
        own = [tile for tile in self._tiles() if any(constant.node in axis for axis in tile)]
        if self.body.has_dot and (role.sizes_tile or not now):
            sizes = round_about(now) if now else powers_of_two(16, 256)
            return [size for size in sizes if 16 <= size <= 512]
        if all(len(tile) == 1 for tile in own) and (own or role.sizes_tile or (now or 0) >= 256):
            return powers_of_two(
                *((now // 4, min(now * 32, MAX_ELEMENTS)) if now else (256, 16384))
            )
        if now:
            return round_about(now, 8)
        is_last = any(constant.node in tile[-1] for tile in own)
        return powers_of_two(32, 2048) if is_last else powers_of_two(1, 128)

    def _why_idle(self, option: str, listed: list[Any]) -> str:
        """Why an option would change nothing."""
        kind, values = OPTIONS.get(option, ("", []))
        if kind and kind not in self.kinds:
            return f"it is an option for the {kind}"
        if option in ("num_stages", "multibuffer") and not self.body.has_loop:
            return "it overlaps the steps of a loop, and the kernel has none"
        if option in ("num_stages", "unit_flag") and not self.body.has_dot and len(listed) < 2:
            return "it serves tl.dot, and the kernel has none"
        return "" if values or len(listed) > 1 else "no other values are known for it"

    def add_options(self) -> None:
        configs, launches = self.kernel.configs or [], self.kernel.kernel.launches
        passed = [
            key for table in [*configs, *(one.arguments for one in launches)] for key in table
        ]
        for option in dict.fromkeys([*OPTIONS, *passed]):
            listed, given = self.kernel.listed(option), self.kernel.given(option)
            is_offered = option in ("multibuffer", "unit_flag", "num_warps", "num_stages")
            if option in self.kernel.parameters or not (is_offered or option in passed):
                continue
            if why := self._why_idle(option, listed):
                if option in passed:
                    places = given or [one[option] for one in configs if option in one]
                    self.space.leave(places[0], option, why)
                continue
            in_first = bool(configs) and option in configs[0]
            known = listed[:1] if in_first else [self.kernel.names.value(one) for one in given]
            now = spell(known[0] if len({*map(spell, known)}) == 1 else None)
            kind, values = OPTIONS.get(option, ("", []))
            name = self.space.parameter(option, now, [spell(value) for value in values + listed])
            self.keywords[option] = name
            if kind and len(self.kinds) > 1:
                self.space.require(f"hw.kind == '{kind}' or {name} == '{now}'", f"for the {kind}")

    def _term(self, aliases: frozenset[Node]) -> str:
        """How a rule names a size: by its parameter, or by its value. Empty if it has neither."""
        for constant in (one for one in self.kernel.constants if one.node in aliases):
            if name := self.tuned.get(constant.node):
                return name if is_size(self.space.baseline[name]) else ""
            return str(constant.now or "")
        return ""

    def _now(self, term: str) -> int:
        return int(self.space.baseline.get(term, term))

    def _most(self, terms: tuple[str, ...]) -> int:
        return math.prod(int(max(self.space.values.get(term, [term]))) for term in terms)

    def add_rules(self) -> None:
        require = self.space.require
        on_gpu = "hw.kind != 'gpu' or " if len(self.kinds) > 1 else ""
        for constant in self.kernel.constants:
            name = self._term(frozenset([constant.node]))
            if constant.node not in self.tuned or not name:
                continue
            for aliases, exact in constant.role.wholes():
                if (whole := self._term(aliases)) and self._now(name) <= self._now(whole):
                    # A block's sub-blocks are seldom masked against its end.
                    divides = (exact or not whole.isdigit()) and self._now(whole) % self._now(
                        name
                    ) == 0
                    require(
                        f"{whole} % {name} == 0" if divides else f"{name} <= {whole}", "a sub-block"
                    )
            is_odd = any(size & (size - 1) for size in self.space.values[name])
            if constant.role.sizes_tile and "gpu" in self.kinds and is_odd:
                require(f"{on_gpu}log2({name}) % 1 == 0", "tl.arange on CUDA")
        sums = [list(self.body.shape(one)) for one in self.body.calls if is_builtin(one, *DOTS)]
        for terms in self._products(sums):
            if self.kinds == ["npu"]:
                self._fits(terms, "* 4 <= hw.l0c_bytes", "the sums fit")
            elif "gpu" in self.kinds and self._most(terms) > GPU_REGISTERS:
                self._fits(terms, f"<= {GPU_REGISTERS}", "the sums fit the registers", on_gpu)
        for terms in self._products(self._tiles()):
            if self._most(terms) > MAX_ELEMENTS:
                require(f"{' * '.join(terms)} <= {MAX_ELEMENTS}", "Triton's limit")
            # A study for both kinds cannot name these buffers, since a GPU has none.
            if self.kinds == ["npu"]:
                room = "hw.l1_bytes" if self.body.has_dot else "hw.ub_bytes"
                self._fits(terms, f"* 2 <= {room}", "one tile fits")

    def _products(self, tiles: list[list[frozenset[Node]]]) -> list[tuple[str, ...]]:
        """The known sides of each tile, less those that are part of a larger one."""
        found = {tuple(sorted(filter(None, map(self._term, tile)))) for tile in tiles}
        return sorted(one for one in found if one and not any({*one} < {*other} for other in found))

    def _fits(self, terms: tuple[str, ...], limit: str, why: str, unless: str = "") -> None:
        elements, now = " * ".join(terms), math.prod(map(self._now, terms))
        rule = f"{unless}{elements} {limit} or {elements} <= {now}"
        self.space.require(rule, f"{why}, or no more than in the code")
