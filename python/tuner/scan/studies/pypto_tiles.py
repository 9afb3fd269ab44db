"""The space of PyPTO's cube and vector tiles, with the hardware's rules for each site."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass

from tuner.scan.reading.files import Node
from tuner.scan.reading.names import Names, is_size
from tuner.scan.sites.pypto_sites import CubeSite, VectorSite, why_unknown
from tuner.scan.studies.edits import add_entries, replace
from tuner.scan.studies.findings import Space, powers_of_two, round_about

# The least and the most that is tried, in L0 and in L1.
CUBE_RANGES = {
    "m": [(16, 256), (16, 512)],
    "k": [(32, 512), (32, 1024)],
    "n": [(16, 256), (16, 512)],
}
ACCUMULATOR_TYPES = ("FP32", "INT32")


@dataclass
class Extent:
    """One number of a tile."""

    now: int | None
    # The parameter of the block constant that it follows.
    block: str | None = None
    # Its own expression, unless it is part of a list that is written elsewhere.
    node: Node | None = None
    # How the study's expressions name it.
    term: str = ""


def bytes_of(element_type: str | None) -> int | None:
    bits = re.fullmatch(r"(?:B?FP?|HF|U?INT)(8|16|32|64)(E.*)?", element_type or "")
    return int(bits[1]) // 8 if bits else None


def note_first_value(space: Space, node: Node, now: object) -> None:
    space.findings.to_do.append(
        f"{node.place}: callers differ on {node.text}; `baseline` lists {now}, and a candidate's "
        "value serves them all"
    )


class Tiles:
    def __init__(self, space: Space, names: Names, blocks: dict[Node, str]) -> None:
        self.space = space
        self.names = names
        self.blocks = blocks

    def _extent(self, node: Node) -> Extent:
        now = self.names.usual(node)
        if block := self.blocks.get(self.names.sources(node)[0]):
            return Extent(now, block, term=block)
        if self._follows_a_block(node):
            return Extent(None)
        caps = [one for one in node.children("args") if self.names.size(one)]
        if node.name == "min" and len(caps) == 1:
            return Extent(self.names.size(caps[0]), node=caps[0])
        if is_size(now) and self.names.value(node) is None:
            note_first_value(self.space, node, now)
        return Extent(now if is_size(now) else None, node=node)

    def _follows_a_block(self, node: Node) -> bool:
        return bool(self.blocks) and any(one in self.blocks for one in self.names.behind(node))

    def _list(self, node: Node | None) -> list[Extent]:
        """Empty unless every number of the list is known."""
        if node and isinstance(node.tree, (ast.List, ast.Tuple)):
            extents = [self._extent(item) for item in node.children("elts")]
            return extents if all(extent.now for extent in extents) else []
        values = self.names.usual(node)
        if node and isinstance(values, list) and not self._follows_a_block(node):
            if not all(map(is_size, values)):
                return []
            if self.names.value(node) is None:
                note_first_value(self.space, node, values)
            return [Extent(value) for value in values]
        return []

    def _write(self, whole: Node | None, extents: list[Extent], form: str) -> None:
        values = [f"${{{extent.term}}}" for extent in extents]
        if whole and not any(extent.node or extent.block for extent in extents):
            self.space.changes.append(replace(whole, form.format(", ".join(values))))
        for extent, value in zip(extents, values):
            if extent.node and extent.now:
                self.space.changes.append(replace(extent.node, value))

    def add_cube(self, site: CubeSite, name: str) -> None:
        axes = {axis: self._list(node) for axis, node in site.axes.items()}
        axes = {
            axis: extents
            for axis, extents in axes.items()
            if len(extents) == 2 or (axis, len(extents)) == ("k", 3)
        }
        if unknown := [axis for axis in site.axes if axis not in axes]:
            self.space.leave(site.call, f"the cube tile's {', '.join(unknown)}", "no constant")
        if all(extent.block for extents in axes.values() for extent in extents):
            return
        now = [str([one.now for one in axes[axis]]) if axis in axes else "?" for axis in "mkn"]
        if not self.space.begin(site.call, f"{name}, the cube tile {', '.join(now)}"):
            return
        for axis, extents in axes.items():
            for level, (extent, suffix) in enumerate(zip(extents, ("0", "1", "1b"))):
                low, high = CUBE_RANGES[axis][min(level, 1)]
                values = powers_of_two(min(low, extent.now or low), high)
                extent.term = extent.block or self.space.parameter(
                    f"{name}_{axis}{suffix}", extent.now, values
                )
            self._write(site.axes[axis], extents, "[{}]")
        self._split_k(site, name)
        self._cube_rules(site, axes, self._operand_bytes(site, name))

    def _split_k(self, site: CubeSite, name: str) -> None:
        now = self.names.value(site.split_k) if site.split_k else False
        forbidden = any(
            one.output_type not in (*ACCUMULATOR_TYPES, None) or one.output_is_nz or one.extras
            for one in site.matmuls
        )
        known = site.matmuls and all(one.output_type for one in site.matmuls)
        if now is not True and (now is not False or forbidden or not known):
            return
        split = self.space.parameter(f"{name}_split_k", now, [False, True])
        if site.split_k:
            self.space.changes.append(replace(site.split_k, f"${{{split}}}"))
        else:
            self.space.changes.append(add_entries(site.call, {"enable_split_k": f"${{{split}}}"}))
        if forbidden:
            self.space.require(f"not {split}", "needs a plain FP32 or INT32 result")

    def _operand_bytes(self, site: CubeSite, name: str) -> str:
        sizes = [
            bytes_of(one.operand_type) or (1 if one.output_type == "INT32" else None)
            for one in site.matmuls
        ]
        if size := max(filter(None, sizes), default=None):
            return self.space.derive(f"{name}_bytes", size, "of an operand's element")
        self.space.findings.to_do.append(
            f"{site.call.place}: the operands' type was not found; see that {name}_bytes is right"
        )
        return self.space.derive(f"{name}_bytes", 2, "of an operand's element. TODO: a guess")

    def _cube_rules(self, site: CubeSite, axes: dict[str, list[Extent]], size: str) -> None:
        require = self.space.require
        # An axis that is not known takes at least 16 elements.
        m, k, n = ([one.term for one in axes.get(axis, [])] or ["16", "16"] for axis in "mkn")
        for inner, *outers in (m, k, n):
            for outer in outers:
                require(f"{outer} % {inner} == 0", "L1 holds whole L0 tiles")
        for extent in (k[0], n[0]):
            require(f"{extent} % 16 == 0 and {extent} * {size} % 32 == 0", "aligned")
        if any(one.a_transposed for one in site.matmuls):
            require(f"{m[0]} * {size} % 32 == 0", "A is transposed")
        if any(one.a_is_nz and not one.a_transposed for one in site.matmuls):
            require(f"{m[0]} % 16 == 0", "A is NZ")
        if any(one.scaled for one in site.matmuls):
            require(f"{k[0]} % 64 == 0", "scaled_mm")
        unit = self.space.derive(
            size.replace("_bytes", "_unit"), f"max(16, 32 // {size})", "tiles are padded to this"
        )
        m0, m1, k0, ka, kb, n0, n1 = (
            f"round_up({extent}, {unit})" for extent in (*m, k[0], k[1], k[-1], *n)
        )
        require(f"{m0} * {k0} * {size} <= hw.l0a_bytes")
        require(f"{n0} * {k0} * {size} <= hw.l0b_bytes")
        require(f"{m0} * {n0} * 4 <= hw.l0c_bytes")
        both = f"({m1} + {n1}) * {ka}" if ka == kb else f"({m1} * {ka} + {n1} * {kb})"
        require(f"{both} * {size} <= hw.l1_bytes")
        extras = {extra for one in site.matmuls for extra in one.extras}
        if "bias_tensor" in extras:
            require(f"{n[0]} * 4 <= hw.bias_bytes")
        if "scale_tensor" in extras:
            share = "(4096 if hw.arch == 'Ascend950' else 2048)"
            require(f"{n[0]} * 8 <= {share}", "the scales' part of the fixpipe buffer")

    def add_vector(self, site: VectorSite, name: str) -> None:
        arguments = site.call.children("args")
        whole = None
        if len(arguments) == 1 and isinstance(arguments[0].tree, ast.Starred):
            whole = arguments[0]
            extents = self._list(whole.at(arguments[0].tree.value))
            whole = None if any(one.node or one.block for one in extents) else whole
        else:
            extents = [self._extent(argument) for argument in arguments]
        if not extents:
            self.space.leave(site.call, "the vector tile", "no constant")
        for extent in extents:
            if extent.node and not extent.now:
                why = why_unknown(self.names, extent.node)
                self.space.leave(site.call, f"the vector tile's {extent.node.text}", why)
        if not any(extent.now and not extent.block for extent in extents):
            return
        now = ", ".join(str(extent.now or "?") for extent in extents)
        if not self.space.begin(site.call, f"{name}, the vector tile {now}"):
            return
        for axis, extent in enumerate(extents):
            if extent.now and not extent.block:
                values = round_about(extent.now)
                extent.term = self.space.parameter(f"{name}_{axis}", extent.now, values)
        self._write(whole, extents, "{}")
        self._vector_rules(site, extents, name)

    def _vector_rules(self, site: VectorSite, extents: list[Extent], name: str) -> None:
        last = extents[-1].now or 16
        known = bytes_of(site.element_type)
        count = known or (2 if last % 16 == 0 else 4)
        comment = "of an element" if known else "of an element; a guess"
        size = self.space.derive(f"{name}_bytes", count, comment)
        # Working code shows where a rule does not bind: PyPTO has only some operations check the
        # last axis, and clips a tile to its tensor.
        if extents[-1].term and (site.reduces or last * count % 32 == 0):
            self.space.require(f"{extents[-1].term} * {size} % 32 == 0", "aligned")
        elements = math.prod(extent.now or 1 for extent in extents)
        product = " * ".join(extent.term for extent in extents if extent.term)
        self.space.require(
            f"2 * {product} * {size} <= hw.ub_bytes or {product} <= {elements}",
            "an input and an output",
        )
