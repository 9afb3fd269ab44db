"""The rules on PyPTO kernels."""

from __future__ import annotations

import ast
import functools
import math
import re
from collections.abc import Callable

from tuner.scan.advising.pypto_shapes import (
    BROADCASTING,
    SAME_SHAPE,
    PyptoShapes,
    given,
    is_graph_loop,
    operation,
)
from tuner.scan.advising.sites import Limits, Site, Sites, doubt
from tuner.scan.reading.files import File, Node
from tuner.scan.reading.flow import block_of, field, is_operation, literal, receiver
from tuner.scan.reading.names import Names
from tuner.scan.sites.pypto_sites import MATMULS, REDUCTIONS, PyptoSites

VECTOR_TILE = "pypto.set_vec_tile_shapes"
CUBE_TILE = "pypto.set_cube_tile_shapes"
BLOCK_NAME = re.compile(r"(?i)til(e|ing)|block|chunk|step|view|unroll")
# The bytes of the elements that vector tiles usually hold.
NARROW_BYTES, WIDE_BYTES = 2, 4


def pypto_checks(file: File, names: Names) -> dict[str, Callable[[Limits], Sites]]:
    shapes = PyptoShapes(names)
    loops, tiles, data = LoopRules(file, shapes), TileRules(file, shapes), DataRules(file, shapes)
    return {
        "P0a": tiles.thin_matmuls,
        "P0c": data.high_ranks,
        "P1a": loops.static_loops,
        "P1b": loops.twin_loops,
        "P1c": loops.wasted_unrolling,
        "P2a": tiles.odd_tiles,
        "P2b": tiles.cut_reductions,
        "P3": loops.fixed_blocks,
        "P4a": data.nd_weights,
        "P4b": data.transposes,
        "P4c": data.copies,
        "I1": tiles.tall_matmuls,
        "I3": data.short_last_axes,
        "I4": data.read_once,
    }


class GraphRules:
    def __init__(self, file: File, shapes: PyptoShapes) -> None:
        self.shapes = shapes
        self.names = shapes.names
        self.flow = shapes.flow
        self.functions = [one for one in shapes.functions if one.file is file]
        self.calls = self.walk(ast.Call)
        self.matmuls = [call for call in self.calls if call.name in MATMULS]
        # `a @ b` is a matmul too, whose shapes are not followed.
        self.products = [one for one in self.walk(ast.BinOp) if is_operation(one, ast.MatMult)]
        self.graph_loops = list(filter(is_graph_loop, self.walk(ast.For)))
        self.parts = [one for one in self.walk(ast.Call, ast.Subscript) if shapes.whole(one)]

    def walk(self, *kinds: type[ast.AST]) -> list[Node]:
        nodes = (node for function in self.functions for node in function.walk(*kinds))
        return list(dict.fromkeys(nodes))


class LoopRules(GraphRules):
    def static_loops(self, limits: Limits) -> Sites:
        """A loop of one step only opens a scope, and a long one would make too large a graph."""
        for loop in self.graph_loops:
            steps = self.shapes.steps(loop)
            if steps is None:
                parts = self.flow.behind(*self.shapes.bounds(loop))
                if not any(axis.dynamic for one in parts if (axis := self.shapes.axis_named(one))):
                    yield doubt(loop)
            elif steps > 1:
                holds_loop = any(is_graph_loop(one) for one in loop.walk(ast.For)[1:])
                yield Site(loop, sure=steps <= limits["most_steps"] and not holds_loop)

    def twin_loops(self, limits: Limits) -> Sites:
        for second in self.graph_loops:
            block = block_of(second)
            before = [one for one in block[: block.index(second)] if is_graph_loop(one)]
            if not before or self.shapes.steps(second) == 1:
                continue
            first = before[-1]
            if self._range(first) == self._range(second):
                between = block[block.index(first) + 1 : block.index(second)]
                adjacent = not any(
                    operation(call) and not call.last_name.startswith("set_")
                    for one in between
                    for call in one.walk(ast.Call)
                )
                read = {one.name for one in second.walk(ast.Name)}
                yield Site(second, sure=adjacent and not read & self._written(first))

    def _range(self, loop: Node) -> list[int]:
        bounds = self.shapes.bounds(loop)
        if len(bounds) == 3 and literal(bounds[2]) == 1:
            bounds = bounds[:2]
        if len(bounds) == 2 and literal(bounds[0]) == 0:
            bounds = bounds[1:]
        return [self.flow.form(bound) for bound in bounds]

    def _written(self, loop: Node) -> set[str]:
        """The tensors that it writes into, or hands to a helper that might."""
        slices = [
            one for one in loop.walk(ast.Subscript) if isinstance(vars(one.tree)["ctx"], ast.Store)
        ]
        targets = [field(one, "value") for one in slices]
        for call in loop.walk(ast.Call):
            if call.last_name in ("assemble", "move") or self.flow.callee(call):
                targets += call.walk(ast.Name) if call.last_name != "assemble" else self._out(call)
        counters = {one.name for one in field(loop, "target").walk(ast.Name)}
        return {target.name for target in targets} - counters

    def _out(self, assemble: Node) -> list[Node]:
        out = receiver(assemble) or given(assemble, 2, "out")
        return [out] if out else assemble.walk(ast.Name)

    def wasted_unrolling(self, limits: Limits) -> Sites:
        inner = [one for function in self.shapes.functions for one in function.walk(ast.For)]
        outer = {
            around
            for loop in filter(is_graph_loop, inner)
            if self.shapes.steps(loop) != 1
            for around in self.shapes.loops(loop)
        }
        for loop in self.graph_loops:
            if not (listed := field(loop, "iter").argument(None, "unroll_list")):
                continue
            factors = self.names.value(listed)
            if not isinstance(factors, list) or not all(isinstance(one, int) for one in factors):
                yield doubt(loop)
            elif (largest := max(factors, default=1)) > 1:
                steps = self.shapes.steps(loop)
                # The body of loop_unroll takes the factor as its block, wherever the loop is.
                if loop in outer:
                    yield Site(loop, sure=field(loop, "iter").last_name == "loop")
                elif steps is None or largest > steps:
                    yield Site(loop, sure=steps is not None)

    def fixed_blocks(self, limits: Limits) -> Sites:
        blocks = PyptoSites(self.names, set(self.functions)).blocks()
        constants = {
            one: block.name for block in blocks for one in block.sources if not block.why_left
        }
        for constant, name in constants.items():
            if constant.file is self.functions[0].file:
                named = BLOCK_NAME.search(name) or BLOCK_NAME.search(
                    constant.parent.parent.text[:80]
                )
                yield Site(constant, sure=bool(named), parameter=name)
        for loop in self.walk(ast.For):
            if field(loop, "iter").last_name not in ("loop", "loop_unroll", "range"):
                continue
            bounds = self.shapes.bounds(loop)
            parts = self.flow.behind(*bounds[:2])
            divisors = [field(one, "right") for one in parts if is_operation(one, ast.FloorDiv)]
            for divisor in divisors + bounds[2:]:
                if isinstance(size := literal(divisor), int):
                    if size > 1:
                        yield Site(divisor, sure=is_graph_loop(loop))
                elif self.names.source(divisor) not in constants or divisor.file is not loop.file:
                    yield doubt(divisor)


class TileRules(GraphRules):
    def thin_matmuls(self, limits: Limits) -> Sites:
        for call in self.matmuls:
            rows = self.shapes.matmul_axes(call)[0].size
            if rows is None or rows < limits["least_rows"]:
                made = self.flow.behind(*call.children("args")[:1])
                in_blocks = any(one in self.parts and self.shapes.loops(one) for one in made)
                yield Site(call, sure=rows is not None and in_blocks)
        yield from map(doubt, self.products)

    def tall_matmuls(self, limits: Limits) -> Sites:
        for call in self.matmuls:
            m, k, n = (axis.size for axis in self.shapes.matmul_axes(call))
            if (m is None or m >= limits["least_m"]) and max(k or 0, n or 0) <= limits["most_side"]:
                yield Site(call, sure=None not in (m, k, n))
        yield from map(doubt, self.products)

    def _tile(self, setting: Node | None) -> list[int | None]:
        if setting is None or setting.unpacks():
            return []
        return [self.shapes.size(one) for one in setting.children("args")]

    def odd_tiles(self, limits: Limits) -> Sites:
        """A small tile is no finding where the tensor is no larger."""
        for setting in self.calls:
            if setting.name == CUBE_TILE:
                yield from self._odd_cube_tile(setting, limits["least_cube_side"])
            elif setting.name == VECTOR_TILE:
                yield from self._odd_vector_tile(setting, limits)

    def _odd_cube_tile(self, setting: Node, least: float) -> Sites:
        governed = [
            one for one in self.matmuls if self.shapes.tile_setting(one, CUBE_TILE) == setting
        ]
        for place, keyword in enumerate("mkn"):
            levels = self.names.value(setting.argument(place, keyword))
            side = levels[-1] if isinstance(levels, list) and levels else None
            if not isinstance(side, int):
                yield doubt(setting)
            elif side < least:
                lengths = [self.shapes.matmul_axes(one)[place].size for one in governed]
                if lengths and all(length and length >= max(least, 2 * side) for length in lengths):
                    yield Site(setting)
                elif not lengths or not all(length and length <= side for length in lengths):
                    yield doubt(setting)

    def _odd_vector_tile(self, setting: Node, limits: Limits) -> Sites:
        least, most = (limits[name] * 1024 for name in ("least_vector_kb", "most_vector_kb"))
        tile = [size for size in self._tile(setting) if size]
        if not tile or len(tile) < len(setting.children("args")):
            yield doubt(setting)
            return
        elements = math.prod(tile)
        if least <= elements * NARROW_BYTES and elements * WIDE_BYTES <= most:
            return
        wholes = []
        for call in self.calls:
            computes = operation(call) in (*SAME_SHAPE, *BROADCASTING, *REDUCTIONS)
            if computes and self.shapes.tile_setting(call, VECTOR_TILE) == setting:
                sizes = [
                    axis.size or 0 for axis in self.shapes.shape(given(call, 0, "input")) or []
                ]
                if len(sizes) == len(tile) and all(sizes):
                    used = math.prod(min(pair) for pair in zip(sizes, tile))
                    wholes.append((math.prod(sizes), used))
        too_small = elements * WIDE_BYTES < least and any(w >= 2 * elements for w, _ in wholes)
        too_large = any(used * NARROW_BYTES > most for _, used in wholes)
        yield Site(setting, sure=too_small or too_large)

    def cut_reductions(self, limits: Limits) -> Sites:
        for call in self.calls:
            if operation(call) not in REDUCTIONS:
                continue
            setting = self.shapes.tile_setting(call, VECTOR_TILE)
            shape, axis = self.shapes.shape(given(call, 0, "input")), self.shapes.reduced_axis(call)
            tile = self._tile(setting)
            if not setting or not shape or len(shape) != len(tile) or axis is None:
                yield doubt(call)
            elif -len(shape) <= axis < len(shape):
                length, side = shape[axis], tile[axis]
                if length.size and side:
                    if side < length.size:
                        yield Site(call)
                elif not length.node or self.flow.form(length.node) != self.flow.form(
                    setting.children("args")[axis]
                ):
                    yield doubt(call)


class DataRules(GraphRules):
    @functools.cached_property
    def _outputs(self) -> set[Node]:
        """What is written into: by slices, by `assemble` and `move`, or in place."""
        targets = []
        for function in self.shapes.functions:
            for node in function.walk(ast.Subscript, ast.Call):
                if isinstance(getattr(node.tree, "ctx", None), ast.Store):
                    targets.append(field(node, "value"))
                elif re.search(r"^(assemble|move|atomic_.*)$|(_|update)$", node.last_name):
                    if isinstance(node.tree, ast.Call) and (owner := receiver(node)):
                        targets.append(owner)
                    else:
                        targets += node.children("args")[node.last_name == "assemble" :]
        origins = {self.shapes.origin(target) for target in targets}
        reshaped = [given(one, 0, "input") for one in origins if operation(one) == "reshape"]
        return origins | {self.shapes.origin(one) for one in reshaped if one}

    def _read_only_input(self, node: Node | None) -> Node | None:
        parameter = self.shapes.parameter(node)
        return parameter if parameter and parameter not in self._outputs else None

    def high_ranks(self, limits: Limits) -> Sites:
        for part in self.parts:
            if self.shapes.loops(part):
                shape = self.shapes.shape(part)
                if shape is None or len(shape) > limits["most_rank"]:
                    is_input = self._read_only_input(self.shapes.whole(part))
                    yield Site(part, sure=bool(shape and is_input))
        for call in self.calls:
            if self.shapes.loops(call) and operation(call) in ("reshape", "set_vec_tile_shapes"):
                rank = len(self.shapes.shape(call) or []) or len(call.children("args"))
                if rank > limits["most_rank"] or call.unpacks():
                    yield doubt(call)

    def nd_weights(self, limits: Limits) -> Sites:
        for call in self.matmuls:
            right = call.argument(1, "mat2")
            origin = self.shapes.origin(right) if right else call
            weight = self.shapes.parameter(self.shapes.whole(origin) or right)
            if weight and "TILEOP_NZ" in weight.text:
                continue
            sizes = [axis.size or 0 for axis in self.shapes.shape(weight) or []]
            if not sizes or not all(sizes):
                yield doubt(call)
            elif weight and math.prod(sizes) >= limits["least_elements"]:
                yield Site(weight, sure=bool(re.search(r"(?i)weight|(^|_)w\d*($|_)", weight.name)))
        yield from map(doubt, self.products)

    def transposes(self, limits: Limits) -> Sites:
        turns = [call for call in self.calls if operation(call) == "transpose"]
        operands = [one for call in self.matmuls for one in call.children("args")[:2]]
        operands += [field(one, side) for one in self.products for side in ("left", "right")]
        direct = {self.shapes.origin(one) for one in operands}
        for turn in turns:
            source = given(turn, 0, "input")
            follows = source is not None and self._is_only_use_of_product(source)
            if turn in direct or follows:
                axes = {literal(given(turn, 1, "dim0")), literal(given(turn, 2, "dim1"))}
                setting = self.shapes.tile_setting(turn, VECTOR_TILE)
                tile = setting.children("args") if setting and not setting.unpacks() else []
                rank = len(self.shapes.shape(source) or tile)
                swaps_last_two = axes in ({-1, -2}, {2, 3}) or (
                    rank and axes == {rank - 1, rank - 2}
                )
                if swaps_last_two or not rank:
                    yield Site(turn, sure=bool(swaps_last_two))
            elif turn in self.flow.behind(*operands):
                yield doubt(turn)

    def _is_only_use_of_product(self, use: Node) -> bool:
        """A product that is needed both ways round has to be transposed."""
        targets = self.flow.definitions(use)
        uses = [one for one in use.scope().walk(ast.Name) if one not in targets]
        others = [one for one in uses if one != use and {*self.flow.definitions(one)} & {*targets}]
        return self.flow.resolve(use).name in MATMULS and not others

    def copies(self, limits: Limits) -> Sites:
        for call in self.calls:
            if operation(call) == "concat":
                yield Site(call)
            elif operation(call) == "reshape" and not self.names.value(
                call.argument(None, "inplace")
            ):
                yield Site(call, sure=bool(self._read_only_input(given(call, 0, "input"))))

    def short_last_axes(self, limits: Limits) -> Sites:
        """An axis of 1 is a column that is broadcast."""
        inputs = [
            one for jit in self.shapes.jits if jit in self.functions for one in jit.parameters()
        ]
        tensors = [one for one in inputs if "Tensor" in one.text or "tensor" in one.text]
        reshapes = [call for call in self.calls if operation(call) == "reshape"]
        computed = {
            self.shapes.origin(source)
            for call in self.calls
            if operation(call) in (*SAME_SHAPE, *BROADCASTING)
            and (source := given(call, 0, "input"))
        }
        for tensor in tensors + self.parts + reshapes:
            *leading, last = [axis.size for axis in self.shapes.shape(tensor) or []] or [None]
            if last is None or last < limits["least_elements"]:
                rows = math.prod(size or 0 for size in leading)
                tall = rows >= limits["least_elements"] and last not in (None, 1)
                yield Site(tensor, sure=tall and tensor in computed)

    def read_once(self, limits: Limits) -> Sites:
        """Sure where a loop reads an input block by block, and no matmul reads the blocks again."""
        for jit in (one for one in self.shapes.jits if one in self.functions):
            for parameter in jit.parameters():
                uses = [
                    one for one in jit.walk(ast.Name) if parameter in self.flow.definitions(one)
                ]
                members = [getattr(use.parent.tree, "attr", "") for use in uses]
                reads = [
                    use for use, member in zip(uses, members) if member not in ("shape", "dtype")
                ]
                if "set_cache_policy" in members or not reads or parameter in self._outputs:
                    continue
                part = reads[0].parent
                loops = self.shapes.loops(part)
                streams = len(reads) == 1 and part in self.parts and len(loops) == 1
                streams = streams and self.flow.varies_in(part, loops[0])
                operands = [one for call in self.matmuls for one in call.children("args")[:2]]
                yield Site(parameter, sure=streams and part not in self.flow.behind(*operands))
