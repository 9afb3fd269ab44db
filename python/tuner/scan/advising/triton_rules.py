"""The rules on what Triton kernels load and compute."""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import combinations

from tuner.scan.advising.sites import Limits, Site, Sites, doubt
from tuner.scan.advising.triton_launches import LaunchRules
from tuner.scan.advising.triton_values import TritonValues, Type
from tuner.scan.reading.files import File, Node
from tuner.scan.reading.flow import (
    LOOPS,
    block_of,
    field,
    inside,
    is_operation,
    literal,
    loops_around,
    sides,
    statement_of,
)
from tuner.scan.reading.names import Names
from tuner.scan.sites.triton_language import REDUCTIONS, is_builtin, operand, operands

ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# Whatever the library has is built from these, if it is written by hand.
BUILDING_BLOCKS = ("exp", "exp2", "log", "log2", "floor", "ceil", "where", "maximum")


def triton_checks(file: File, names: Names) -> dict[str, Callable[[Limits], Sites]]:
    values = TritonValues(names)
    launch = LaunchRules(file, names, values)
    memory = MemoryRules(file, values)
    arithmetic = ArithmeticRules(file, values)
    return {
        "T1": launch.fixed_sizes,
        "T2": memory.strided_reductions,
        "T3": launch.grid_and_cores,
        "T4": memory.gathers,
        "T5": arithmetic.scalar_work,
        "T6": arithmetic.scalar_lowering,
        "T7": memory.repeated_passes,
        "T8": memory.nested_axes,
        "T9": arithmetic.library_functions,
        "T10": memory.invariant_loads,
        "T11": memory.late_loads,
        "T12": launch.untuned_blocks,
        "T13": launch.work_split,
    }


def is_load(node: Node) -> bool:
    return is_builtin(node, "load")


class KernelRules:
    def __init__(self, file: File, values: TritonValues) -> None:
        self.values = values
        self.flow = values.flow
        self.functions = [one for one in values.functions if one.file is file]
        self.loads = [one for one in values.loads if one.file is file]

    def walk(self, *kinds: type[ast.AST]) -> list[Node]:
        return [node for function in self.functions for node in function.walk(*kinds)]

    def made_from(self, *nodes: Node | None) -> list[Node]:
        """Up to the loads, and not beyond them."""
        return self.flow.behind(*filter(None, nodes), stop=is_load)

    def accumulations(self, loop: Node) -> list[Node]:
        """The names whose new value in the loop is made from their old one, and from data."""
        return [
            target
            for target in loop.walk(ast.Name)
            if isinstance(vars(target.tree)["ctx"], ast.Store)
            and target in self.values.data
            and self.values.of(target).loaded
            and target in self.flow.behind(*self.flow.inputs(target), stop=self._leaves(loop))
        ]

    def _leaves(self, loop: Node) -> Callable[[Node], bool]:
        return lambda node: is_load(node) or not inside(node, loop)


class MemoryRules(KernelRules):
    def _address_form(self, access: Node) -> int:
        return self.flow.form(self.values.address(access) or access)

    def _shares_base(self, one: Node, other: Node) -> bool:
        return bool(self.values.bases(one) & self.values.bases(other))

    def _stores_like(self, load: Node) -> list[Node]:
        return [store for store in self.values.stores if self._shares_base(store, load)]

    def _loads_in(self, outer: Node) -> list[Node]:
        return [load for load in self.loads if inside(load, outer)]

    def strided_reductions(self, limits: Limits) -> Sites:
        reductions = [call for call in self.walk(ast.Call) if is_builtin(call, *REDUCTIONS)]
        for load in filter(is_load, self.made_from(*reductions)):
            address = self.values.address(load)
            terms = self.values.terms(address)
            if not self.values.of(load).may_be_vector or any(
                is_builtin(t, "arange") for t in terms
            ):
                continue
            parts = self.made_from(address)
            if any(is_builtin(one, "make_block_ptr") for one in parts):
                if not any(map(self._ends_contiguous, parts)):
                    yield doubt(load)
                continue
            axes = [
                one
                for one in parts
                if is_builtin(one, "arange", "program_id") or isinstance(one.parent.tree, ast.For)
                if not (isinstance(one.tree, ast.Call) and one.last_name == "range")
            ]
            # A stride that the launch passes may well be 1.
            vectors = [one for one in terms if self.values.of(one).rank > 0]
            strided = all(is_operation(t, ast.Mult) and "stride" not in t.text for t in vectors)
            indirect = self.values.of(address).loaded
            sure = bool(vectors) and strided and not indirect and len(axes) >= limits["axes"]
            yield Site(load, sure)

    def _ends_contiguous(self, node: Node) -> bool:
        strides = operand(node, 2, "strides") if is_builtin(node, "make_block_ptr") else None
        return bool(strides and 1 in map(literal, strides.children("elts")))

    def gathers(self, limits: Limits) -> Sites:
        """One loaded scalar, such as a row's number, still leaves the load contiguous."""
        for load in self.loads:
            address = self.values.address(load)
            value = self.values.of(address)
            indices = [one for one in self.made_from(address) if is_load(one)]
            if any(
                self.values.of(term).loaded and self.values.of(term).rank > 0
                for term in self.values.terms(address)
            ) and any(self.values.of(index).rank > 0 for index in indices):
                reduced = any(is_builtin(one, *REDUCTIONS) for one in self.made_from(address))
                yield Site(load, sure=not reduced)
            elif value.opaque or (indices and value.rank == 0 and loops_around(load)):
                yield doubt(load)

    def repeated_passes(self, limits: Limits) -> Sites:
        """A last pass that writes the result has to load again, and is no finding."""
        for function in self.functions:
            for first, second in combinations(function.walk(*LOOPS), 2):
                if inside(second, first) or second not in block_of(first):
                    continue
                for late in self._loads_in(second):
                    earlier = [e for e in self._loads_in(first) if self._shares_base(e, late)]
                    if not earlier or not self.values.of(late).may_be_vector:
                        continue
                    same = self._address_form(late) in map(self._address_form, earlier)
                    gathers = self._gathers_statistics(first) and self._gathers_statistics(second)
                    writes = any(inside(store, second) for store in self.values.stores)
                    changed = any(one.start < second.start for one in self._stores_like(late))
                    yield Site(late, sure=bool(same and gathers) and not writes and not changed)

    def _gathers_statistics(self, loop: Node) -> bool:
        reductions = [call for call in self.walk(ast.Call) if is_builtin(call, *REDUCTIONS)]
        reduced = self.made_from(*(call for call in reductions if call.start >= loop.end))
        totals = self.accumulations(loop)
        return any(total in reduced or self.values.of(total).rank == 0 for total in totals)

    def nested_axes(self, limits: Limits) -> Sites:
        for loop in self.walk(*LOOPS):
            nest = [loop, *loops_around(loop)]
            if len(nest) == limits["depth"]:
                accesses = [one for one in self.loads + self.values.stores if inside(one, loop)]
                sure = accesses and all(self._is_flat(one, nest) for one in accesses)
                yield Site(nest[-1], bool(sure))
            elif len(nest) < limits["depth"]:
                for call in loop.walk(ast.Call):
                    helper = self.flow.callee(call)
                    inner = helper.walk(*LOOPS) if helper else []
                    if any(len(nest) + 1 + len(loops_around(x)) >= limits["depth"] for x in inner):
                        yield doubt(call)

    def _is_flat(self, access: Node, nest: list[Node]) -> bool:
        """Whether a step of each loop moves the address by the whole range of the one inside it."""
        if not all(isinstance(loop.tree, ast.For) for loop in nest):
            return False
        parts = self.made_from(self.values.address(access))
        products = [one for one in parts if is_operation(one, ast.Mult)]
        for inner, outer in zip(nest, nest[1:]):
            bounds = field(inner, "iter").children("args")
            if not bounds or self.flow.varies_in(field(inner, "iter"), nest[-1]):
                return False
            extent = self.flow.form(bounds[min(1, len(bounds) - 1)])
            scaled = [self.made_from(one) for one in products]
            if field(inner, "target") not in parts or not any(
                field(outer, "target") in made and extent in map(self.flow.form, made)
                for made in scaled
            ):
                return False
        return True

    def invariant_loads(self, limits: Limits) -> Sites:
        for load in self.loads:
            loops = loops_around(load)
            if not loops or self.flow.varies_in(load, loops[0]):
                continue
            if load.argument(None, "volatile") or isinstance(loops[0].tree, ast.While):
                yield doubt(load)
            elif not any(inside(store, loops[0]) for store in self._stores_like(load)):
                branches = [one for one in load.ancestors() if isinstance(one.tree, ast.If)]
                tests = [field(one, "test") for one in branches if inside(one, loops[0])]
                yield Site(load, sure=not any(self.flow.varies_in(t, loops[0]) for t in tests))

    def late_loads(self, limits: Limits) -> Sites:
        for waiting in self.loads:
            loops = loops_around(waiting)
            stores = [
                store
                for store in self._stores_like(waiting)
                if store.end <= waiting.start or (loops and inside(store, loops[0]))
            ]
            if not stores:
                continue
            address = self.values.address(waiting) or waiting
            repeats = bool(loops) and not self.flow.varies_in(address, loops[0])
            certain = any(
                self._address_form(store) == self._address_form(waiting)
                and (repeats or (store.end <= waiting.start and loops_around(store) == loops))
                for store in stores
            )
            block = block_of(statement_of(waiting))
            for late in self.loads:
                follows = late.start > waiting.start and statement_of(late) in block
                if (
                    follows
                    and not self._stores_like(late)
                    and waiting not in self.flow.behind(late)
                ):
                    yield Site(late, certain)


class ArithmeticRules(KernelRules):
    def _comparisons(self) -> Sites:
        """Those in the mask of a load or store cost nothing."""
        for compare in self.walk(ast.Compare):
            if compare not in self.values.data or not self.values.of(compare).may_be_vector:
                continue
            parts = [field(compare, "left"), *compare.children("comparators")]
            kind = max(self.values.of(part).type for part in parts)
            orders = isinstance(vars(compare.tree)["ops"][0], ORDERINGS)
            if kind.is_integer and (orders or kind != Type.INT32):
                yield Site(compare)
            elif kind == Type.UNKNOWN:
                yield doubt(compare)

    def _on_vectors(self, operator: type[ast.AST]) -> Sites:
        for node in self.walk(ast.BinOp, ast.AugAssign):
            if isinstance(vars(node.tree)["op"], operator):
                value = self.values.of(node)
                if value.may_be_vector and value.type != Type.FLOAT:
                    yield Site(node, sure=value.rank > 0 and value.type.is_integer)

    def scalar_work(self, limits: Limits) -> Sites:
        for loop in self.walk(*LOOPS):
            for target in self.accumulations(loop):
                if self.values.of(target).rank == 0:
                    yield Site(target, sure=self._only_sums(target, loop))
        steering = self.made_from(*map(self.values.address, self.loads + self.values.stores))
        for branch in self.walk(ast.If):
            if self.values.of(test := field(branch, "test")).loaded:
                # Lengths and indices guard whole blocks of work, which tl.where cannot.
                steers = any(is_load(one) and one in steering for one in self.made_from(test))
                suites = branch.children("body") + branch.children("orelse")
                selects = all(isinstance(one.tree, (ast.Assign, ast.AugAssign)) for one in suites)
                yield Site(branch, sure=selects and not steers and not self._loads_within(branch))
        for load in self.loads:
            if load in self.values.data and not self.values.of(load).rank and loops_around(load):
                yield doubt(load)
        yield from self._comparisons()
        yield from self._on_vectors(ast.FloorDiv)
        yield from self._on_vectors(ast.Mod)

    def _loads_within(self, branch: Node) -> bool:
        return any(
            load.start > field(branch, "test").end and inside(load, branch) for load in self.loads
        )

    def _only_sums(self, target: Node, loop: Node) -> bool:
        """A total that the loop itself reads, as a running maximum is, has to stay a scalar."""
        statement = statement_of(target)
        change = (
            statement if isinstance(statement.tree, ast.AugAssign) else self.flow.assigned(target)
        )
        uses = [one for one in loop.walk(ast.Name) if one.name == target.name]
        return (
            isinstance(getattr(change.tree if change else None, "op", None), (ast.Add, ast.Sub))
            and not self.values.of(target).opaque
            and all(inside(use, statement) for use in uses)
        )

    def scalar_lowering(self, limits: Limits) -> Sites:
        yield from self._comparisons()
        yield from self._on_vectors(ast.Mod)
        for node in self.walk(ast.BinOp, ast.AugAssign, ast.Call):
            if isinstance(node.tree, ast.Call):
                value = self.values.of(next(iter(operands(node)), None))
                if is_builtin(node, "cumsum"):
                    axis = operand(node, 1, "axis")
                    number = literal(axis) if axis else 0
                    if number in (-1, value.rank - 1):
                        yield Site(node)
                    elif number is None or value.opaque:
                        yield doubt(node)
                if not is_builtin(node, *REDUCTIONS):
                    continue
            else:
                value = self.values.of(node)
            result = field(node, "target") if isinstance(node.tree, ast.AugAssign) else node
            if result in self.values.data and value.may_be_vector:
                picks = node.last_name in ("argmax", "argmin") and value.type.is_integer
                if picks or value.type == Type.INT64:
                    yield Site(node)
                elif value.type == Type.UNKNOWN:
                    yield doubt(node)

    def library_functions(self, limits: Limits) -> Sites:
        for node in self.walk(ast.Call, ast.BinOp):
            if self.values.of(node).type.is_integer and not is_builtin(node, "to"):
                continue
            spelled = (self._is_relu, self._is_tanh, self._is_pow, self._is_rounding)
            if any(test(node) for test in spelled):
                yield Site(node)
            elif is_builtin(node, *BUILDING_BLOCKS) and "libdevice" not in node.name:
                yield doubt(node)

    def _call(self, node: Node, *names: str) -> list[Node]:
        """The operands, if the node stands for a call of one of these."""
        node = self.flow.resolve(node)
        return operands(node) if is_builtin(node, *names) else []

    def _operation(self, node: Node, operator: type[ast.AST]) -> list[Node]:
        node = self.flow.resolve(node)
        return [self.flow.resolve(x) for x in sides(node)] if is_operation(node, operator) else []

    def _is_relu(self, node: Node) -> bool:
        if node not in self.values.data or not self.values.of(node).rank:
            return False
        if any(literal(one) == 0 for one in self._call(node, "maximum")):
            return True
        choice = self._call(node, "where")
        test = self.flow.resolve(choice[0]) if len(choice) == 3 else node
        if not isinstance(test.tree, ast.Compare) or literal(test.children("comparators")[0]) != 0:
            return False
        kept, other = (
            choice[1:] if isinstance(test.tree.ops[0], (ast.Gt, ast.GtE)) else choice[:0:-1]
        )
        return (
            isinstance(test.tree.ops[0], ORDERINGS)
            and literal(other) == 0
            and self.flow.form(kept) == self.flow.form(field(test, "left"))
        )

    def _is_tanh(self, node: Node) -> bool:
        if quotient := self._operation(node, ast.Div):
            above, below = (
                self._operation(quotient[0], ast.Sub),
                self._operation(quotient[1], ast.Add),
            )
            same = {*map(self.flow.form, above)} == {*map(self.flow.form, below)}
            return same and any(self._call(one, "exp") for one in above)
        difference = self._operation(node, ast.Sub)
        if difference and literal(difference[1]) == 1:
            factors = self._operation(difference[0], ast.Mult)
            return 2 in map(literal, factors) and any(self._call(x, "sigmoid") for x in factors)
        return False

    def _is_pow(self, node: Node) -> bool:
        exponent = self._call(node, "exp", "exp2")
        factors = self._operation(exponent[0], ast.Mult) if exponent else []
        return any(self._call(factor, "log", "log2") for factor in factors)

    def _is_rounding(self, node: Node) -> bool:
        choice = self._call(node, "where")[1:]
        if any(self._call(x, "floor") for x in choice) and any(
            self._call(x, "ceil") for x in choice
        ):
            return True
        given = self._call(node, "floor")
        if not given and self.values.of(node).type.is_integer:
            given = self._call(node, "to")
        return bool(given) and 0.5 in map(literal, self._operation(given[0], ast.Add))
