"""What one constant does in a Triton kernel, which tells whether another value would do as well.

A block size is free if the kernel steps through its data by it, the number of steps follows it,
and no result belongs to a single block.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from tuner.scan.reading.files import Node
from tuner.scan.reading.flow import field, inside, is_operation, receiver, sides
from tuner.scan.sites.triton_body import DOTS, KernelBody, is_load
from tuner.scan.sites.triton_language import REDUCTIONS, is_builtin, operand, operands

SCANS = ("cumsum", "cumprod", "associative_scan", "softmax", "sort", "flip", "topk", "histogram")
LOOP_HINTS = ("num_stages", "loop_unroll_factor")


def division(node: Node) -> tuple[Node, Node] | None:
    """The dividend and the divisor."""
    if is_operation(node, ast.FloorDiv, ast.Div):
        return sides(node)
    given = node.children("args") if isinstance(node.tree, ast.Call) else []
    return (given[0], given[1]) if len(given) == 2 and "div" in node.last_name.lower() else None


class Role:
    def __init__(self, body: KernelBody, constant: Node, counts: set[Node]) -> None:
        """`counts` are the kernel's parameters that the launch computes from the constant."""
        self.body = body
        self.constant = constant
        self._host_counts = counts

    def why_no_tile(self) -> str:
        """Empty if it sizes a tile or a loop."""
        if not self.shapes_tile and not self.is_outer_block and self.chooses_branch:
            return "it chooses a branch"
        if not self.shapes_tile and not self.bounds_loop and not self.loops:
            return "it sizes no tile and no loop"
        return ""

    def why_no_block(self) -> str:
        """For one that does: empty if another size gives the same result."""
        if self.sizes_tile and not self.steps:
            return "the kernel does not step by it, so one tile must hold all that it is given"
        if not self.sizes_tile and not self.is_outer_block:
            return "it is the extent or the stride of the work, and no block of it"
        if results := self.block_results:
            what = f"{results[0].last_name} at line {results[0].line}"
            return f"the {what} works within a block, so another size gives another result"
        return ""

    def _is(self, node: Node | None) -> bool:
        return node is not None and self.constant in self.body.aliases(node)

    def _uses(self, node: Node) -> bool:
        return self.constant in self.body.made_from(node)

    def _spans(self, node: Node | None) -> bool:
        return any(self.constant in axis for axis in self.body.shape(node))

    @cached_property
    def sizes_tile(self) -> bool:
        return any(self._is(one) for call in self.body.calls for one in self.body.extents(call))

    @property
    def shapes_tile(self) -> bool:
        """Alone, or as a part of an expression."""
        return any(self._uses(one) for call in self.body.calls for one in self.body.extents(call))

    @property
    def bounds_loop(self) -> bool:
        return any(self._uses(one) for loop in self.body.loops for one in _bounds(loop)[:2])

    @property
    def is_outer_block(self) -> bool:
        """Whether it is the share of a program, which a loop then goes through."""
        is_bound = any(self._is(one) for loop in self.body.loops for one in _bounds(loop)[:2])
        return self.bounds_loop and (is_bound or bool(self._products)) and self.needs_grid

    @property
    def chooses_branch(self) -> bool:
        tests = (field(one, "test") for one in self.body.walk(ast.If, ast.IfExp))
        return any(map(self._uses, tests))

    @property
    def loop_hint(self) -> str:
        """The keyword of `tl.range` that it is passed as."""
        given = [
            (hint, call.argument(None, hint)) for call in self.body.calls for hint in LOOP_HINTS
        ]
        return next((hint for hint, node in given if self._is(node)), "")

    @property
    def orders_programs(self) -> bool:
        """As the size of the groups in which a matmul's programs take their tiles."""
        if any(
            is_builtin(one, "swizzle2d") and self._is(operand(one, 4, "size_g"))
            for one in self.body.calls
        ):
            return True
        moduli = [sides(one)[1] for one in self.body.walk(ast.BinOp) if is_operation(one, ast.Mod)]
        return not self.shapes_tile and any(
            one.last_name in ("min", "minimum") and any(map(self._is, one.children("args")))
            for modulus in moduli
            for one in self.body.aliases(modulus)
        )

    @cached_property
    def _products(self) -> dict[Node, Node]:
        """Each product of the constant, with its other factor."""
        products = [one for one in self.body.walk(ast.BinOp) if is_operation(one, ast.Mult)]
        pairs = [(one, *sides(one)[::turn]) for one in products for turn in (1, -1)]
        return {one: other for one, own, other in pairs if self._is(own)}

    @cached_property
    def _counts(self) -> set[Node]:
        """The numbers of blocks."""
        nodes = self.body.walk(ast.BinOp, ast.Call)
        divided = {one for one in nodes if (pair := division(one)) and self._scales(pair[1])}
        return divided | self._host_counts

    def _scales(self, node: Node) -> bool:
        """Whether it is the constant, or a multiple of it."""
        return self._is(node) or any(
            is_operation(one, ast.Mult) and any(map(self._scales, sides(one)))
            for one in self.body.aliases(node)
            if one.start <= node.start or one.scope() != node.scope()
            if one == node or not inside(node, one)
        )

    @cached_property
    def loops(self) -> list[Node]:
        """Those whose number of steps follows the constant."""
        return [loop for loop in self.body.loops if self._follows(loop)]

    def _follows(self, loop: Node) -> bool:
        bounds = _bounds(loop)
        if isinstance(loop.tree, ast.While):
            moved = [
                one
                for one in loop.walk(ast.AugAssign, ast.Assign)
                if self._uses(field(one, "value"))
            ]
            tested = {one.name for one in bounds[0].walk(ast.Name)}
            if any(name.name in tested for one in moved for name in one.walk(ast.Name)[:1]):
                return True
        elif len(bounds) == 3 and any(map(self._scales, [bounds[2], *_negated(bounds[2])])):
            return True
        return any(not self._counts.isdisjoint(self.body.made_from(one)) for one in bounds[:2])

    @property
    def needs_grid(self) -> bool:
        """Whether programs take blocks that no loop makes up for, so that the grid must follow."""
        counters = {field(one, "target") for one in self.loops if isinstance(one.tree, ast.For)}
        ranges = [one for loop in self.loops for one in _bounds(loop)]
        strided = [loop for loop in self.loops if self._is_grid_stride(loop)]
        for product, factor in self._products.items():
            made = self.body.made_from(factor)
            if not any(is_builtin(one, "program_id") for one in made) or made & counters:
                continue
            if not (ranges and (made & self._counts or self._starts(product, strided))):
                return True
        return not self.loops

    def _is_grid_stride(self, loop: Node) -> bool:
        """Its step is more than one block."""
        bounds = _bounds(loop)
        return isinstance(loop.tree, ast.While) or len(bounds) < 3 or not self._is(bounds[2])

    def _starts(self, product: Node, loops: list[Node]) -> bool:
        return any(product in self.body.made_from(_bounds(loop)[0]) for loop in loops)

    @property
    def steps(self) -> bool:
        """Whether every load and store of its tile moves on by it."""

        def moves(access: Node) -> bool:
            # A tensor descriptor takes its offsets apart.
            places = operands(access)[: 2 if receiver(access) else 1] or [access]
            shapes = {one for call in self.body.calls for one in self.body.extents(call)}
            sources = self.body.behind(places, shapes.__contains__)
            # A gather moves with its indices, whose load is judged too.
            gathers = any(is_load(one) and one != access and self._spans(one) for one in sources)
            return gathers or self.constant in sources

        tiles = [one for one in self.body.accesses if self._spans(one)]
        return bool(self._products or self.loops) and all(map(moves, tiles))

    @cached_property
    def tables(self) -> list[Node]:
        """The loads and stores of memory that has an entry for each block."""
        numbers: set[Node] = set()
        found = []
        for factor in self._products.values():
            aliases = self.body.aliases(factor)
            found += [one for one in aliases if is_load(one)]
            if not self.body.shape(factor):
                numbers |= {one for one in aliases if self._numbers_blocks(one)}
        counters = {field(one, "target") for one in self.loops if isinstance(one.tree, ast.For)}
        for count in self._counts:
            if (pair := division(count)) and self.body.aliases(pair[0]) & counters:
                numbers.add(count)

        def ends(node: Node) -> bool:
            is_split = is_operation(node, ast.FloorDiv, ast.Mod) or isinstance(
                node.parent.tree, ast.For
            )
            return node in self._products or is_split

        for access in self.body.accesses:
            address = self.body.address(access) or access
            if not self._spans(access) and numbers & self.body.behind([address], ends):
                found.append(access)
        return found

    def _numbers_blocks(self, node: Node) -> bool:
        if not isinstance(getattr(node.tree, "ctx", None), ast.Store):
            return False
        made = self.body.made_from(node)
        return any(
            is_builtin(one, "program_id") or isinstance(one.parent.tree, ast.For) for one in made
        )

    @property
    def block_results(self) -> list[Node]:
        """The sums, scans and products along a block that are stored as they are."""
        carried = {one for loop in self.loops for one in self._carried(loop)}
        totals = self.body.behind(list(carried), lambda _: False)
        stores = [one for one in self.body.accesses if is_builtin(one, "store")]
        values = [operand(one, 1, "value") for one in stores if one not in self.tables]
        stored = self.body.behind([*filter(None, values)], lambda _: False)
        return [
            call
            for call in self._along_block()
            if call in stored and call not in totals and not carried & self.body.made_from(call)
            if not self._only_shifts(call)
        ]

    def _only_shifts(self, call: Node) -> bool:
        """A block's maximum is taken off before `exp` and added after, to keep numbers small."""
        powers = [one for one in self.body.calls if one.last_name in ("exp", "exp2")]
        differences = [
            one
            for power in powers
            for one in self.body.made_from(power)
            if is_operation(one, ast.Sub)
        ]
        return call.last_name == "max" and any(
            call in self.body.made_from(sides(one)[1]) for one in differences
        )

    def _along_block(self) -> Iterator[Node]:
        for call in self.body.calls:
            if is_builtin(call, *DOTS):
                left, right = (self.body.shape(operand(call, at, "")) for at in (0, 1))
                axes = [*left[-1:], *right[-2:-1]]
            elif is_builtin(call, *REDUCTIONS, *SCANS):
                shape = self.body.shape(operand(call, 0, "input"))
                axes = [shape[place] for place in self.body.axes_along(call)]
            else:
                continue
            if any(self.constant in axis for axis in axes):
                yield call

    def _carried(self, loop: Node) -> list[Node]:
        """The values, and not the addresses, that one step of the loop hands to the next."""
        targets = [one for one in loop.scope().walk(ast.Name, ast.arg) if _is_bound(one)]
        before = {one.name for one in targets if one.start < loop.start}
        return [
            one
            for one in targets
            if inside(one, loop)
            and one.name in before
            and any(self._spans(part) for part in self.body.made_from(one) if is_load(part))
            and self._is_read_later(one, loop)
        ]

    def _is_read_later(self, target: Node, loop: Node) -> bool:
        """By the next step, or after the loop."""
        uses = [one for one in loop.scope().walk(ast.Name) if one.name == target.name]
        return any(
            target in (reaching := self.body.flow.definitions(use))
            and (use.start > loop.end or any(not inside(one, loop) for one in reaching))
            for use in uses
            if not _is_bound(use) or isinstance(use.parent.tree, ast.AugAssign)
        )

    def wholes(self) -> Iterator[tuple[frozenset[Node], bool]]:
        """What it is a sub-block of, and whether a remainder would be lost."""
        for loop in self.loops:
            bounds = _bounds(loop)
            if len(bounds) == 3 and self._is(bounds[2]):
                yield self.body.aliases(bounds[1]), False
        for count in self._counts:
            if (pair := division(count)) and self._is(pair[1]):
                yield self.body.aliases(pair[0]), is_operation(count, ast.FloorDiv)


def _bounds(loop: Node) -> list[Node]:
    """The arguments of its range, or the test of a `while`."""
    if isinstance(loop.tree, ast.While):
        return [field(loop, "test")]
    whole = field(loop, "iter")
    named = [whole.argument(None, "step")] if len(whole.children("args")) == 2 else []
    return [*whole.children("args"), *filter(None, named)] or [whole]


def _negated(node: Node) -> list[Node]:
    return [field(node, "operand")] if isinstance(node.tree, ast.UnaryOp) else []


def _is_bound(node: Node) -> bool:
    return not isinstance(getattr(node.tree, "ctx", None), ast.Load)
