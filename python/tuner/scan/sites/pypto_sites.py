"""The tuning sites of PyPTO code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from tuner.scan.reading.branches import conditions_of, is_met, spelled
from tuner.scan.reading.files import File, Node
from tuner.scan.reading.flow import block_of, is_operation, literal, receiver, sides
from tuner.scan.reading.names import Names, is_size

JIT = ("pypto.frontend.jit", "pypto.jit")
LOOPS = ("pypto.loop", "pypto.loop_unroll")
TILE_SETTINGS = ("pypto.set_cube_tile_shapes", "pypto.set_vec_tile_shapes")
MATMULS = ("pypto.matmul", "pypto.scaled_mm")
REDUCTIONS = ("sum", "amax", "amin", "prod", "argmax", "argmin")
MAKES_TENSOR = re.compile(r"(torch|numpy|numpy\.random)\.(empty|zeros|ones|full|rand\w*|uniform)")
# Their result has the type of their first argument.
KEEP_TYPE = (
    "view",
    "reshape",
    "transpose",
    "unsqueeze",
    "clone",
    "add",
    "sub",
    "mul",
    "div",
    "exp",
    "relu",
)


@dataclass
class Matmul:
    """What the hardware's rules need to know of one. None is not known."""

    operand_type: str | None
    output_type: str | None
    a_transposed: bool
    a_is_nz: bool
    output_is_nz: bool
    # The keys of its `extend_params`, such as "bias_tensor".
    extras: set[str]
    scaled: bool


@dataclass
class CubeSite:
    call: Node
    # The arguments m, k and n.
    axes: dict[str, Node | None]
    split_k: Node | None
    matmuls: list[Matmul]


@dataclass
class VectorSite:
    call: Node
    element_type: str | None
    reduces: bool


@dataclass
class LoopSite:
    call: Node
    unroll_list: Node | None
    innermost: bool


@dataclass
class Block:
    use: Node
    name: str
    # Where its value is written, once for each caller that has its own.
    sources: list[Node]
    # Empty if it can be tuned.
    why_left: str


@dataclass
class Kernel:
    function: Node
    decorator: Node


def uses_pypto(file: File) -> bool:
    return any(module.partition(".")[0] == "pypto" for module in file.modules)


class PyptoSites:
    """The sites in `scopes`, which are functions and modules, in the order of the text."""

    def __init__(self, names: Names, scopes: set[Node]) -> None:
        self.names = names
        self.calls = [
            call
            for file in names.files
            for call in file.root.walk(ast.Call)
            if call.scope() in scopes
        ]
        self.kernels = [
            Kernel(function, decorator)
            for file in names.files
            for function in file.root.walk(ast.FunctionDef)
            for decorator in function.children("decorator_list")
            if decorator.name in JIT and function in scopes
        ]

    def named(self, *full_names: str) -> list[Node]:
        """Less those that change nothing."""
        return [one for one in self.calls if one.name in full_names and not self.why_idle(one)]

    def why_idle(self, call: Node) -> str:
        for condition in conditions_of(call):
            if is_met(condition, self.names.value) is False:
                return f"it needs {spelled(condition)}, which this kernel never has"
        if call.name in TILE_SETTINGS and isinstance(call.parent.tree, ast.Expr):
            block = block_of(call.parent)
            following = block[block.index(call.parent) + 1 :]
            later = (one for statement in following for one in statement.walk(ast.Call))
            if _is_replaced(call.name, following) and any(map(_may_compute, later)):
                return "another tile replaces it before any operation"
        return ""

    def cubes(self) -> Iterator[CubeSite]:
        for call in self.named("pypto.set_cube_tile_shapes"):
            axes = {axis: call.argument(place, axis) for place, axis in enumerate("mkn")}
            matmuls = [self._matmul(one) for one in self._governed(call) if one.name in MATMULS]
            yield CubeSite(call, axes, call.argument(3, "enable_split_k"), matmuls)

    def vectors(self) -> Iterator[VectorSite]:
        for call in self.named("pypto.set_vec_tile_shapes"):
            operations = [one for one in self._governed(call) if one.name not in MATMULS]
            types = (self._type(one.argument(0)) for one in operations)
            reduces = any(one.last_name in REDUCTIONS for one in operations)
            yield VectorSite(call, next(filter(None, types), None), reduces)

    def loops(self) -> Iterator[LoopSite]:
        for call in self.named(*LOOPS):
            if isinstance(call.parent.tree, ast.For):
                innermost = not self._holds_loop(call.parent.children("body"), set())
                yield LoopSite(call, call.argument(None, "unroll_list"), innermost)

    def blocks(self) -> Iterator[Block]:
        """The named values that divide a loop's range and size a step's part."""
        extents = [call.argument(1, "shape") for call in self.named("pypto.view")]
        for scope in {loop.scope() for loop in self.named(*LOOPS)}:
            extents += scope.walk(ast.Slice)
        sizing = {one for extent in extents if extent for one in self.names.behind(extent)}
        seen: set[Node] = set()
        for step in (step for loop in self.named(*LOOPS) for step in self._steps(loop)):
            sources = self.names.sources(step)
            if step in sources or sizing.isdisjoint(sources) or not seen.isdisjoint(sources):
                continue
            seen.update(sources)
            name = re.findall(r"[^\W\d]\w*", step.text)[-1]
            yield Block(step, name, sources, self._why_no_block(step, {*sources}))

    def _why_no_block(self, step: Node, sources: set[Node]) -> str:
        if not is_size(self.names.usual(step)):
            return why_unknown(self.names, step)
        for file in self.names.files:
            for call in file.root.walk(ast.Call):
                if not MAKES_TENSOR.fullmatch(call.name) or call.scope() not in self.names.running:
                    continue
                if any(sources & {*self.names.behind(one)} for one in call.children("args")):
                    return f"it also shapes the tensor that is made at {call.place}"
        scopes = dict.fromkeys(loop.scope() for loop in self.named(*LOOPS))
        products = [
            one for scope in scopes for one in scope.walk(ast.BinOp) if is_operation(one, ast.Mult)
        ]
        last = self.names.usual(step) - 1
        for product in products:
            for own, other in (sides(product), sides(product)[::-1]):
                if sources.isdisjoint(self.names.sources(own)):
                    continue
                if self._is_looked_up(other):
                    return f"a table holds the numbers of such blocks, as at {product.place}"
                sums = takewhile(lambda one: is_operation(one, ast.Add), product.ancestors())
                if last > 1 and any(literal(sides(one)[1]) == last for one in sums):
                    return f"its last row is written out as {last} at {product.place}"
        return ""

    def _is_looked_up(self, node: Node) -> bool:
        """Whether it is an element of a tensor, such as a page's number."""
        for source in self.names.sources(node):
            if isinstance(source.tree, ast.Call) and source.last_name in ("max", "min"):
                source = self.names.source(receiver(source) or source)
            if isinstance(source.tree, ast.Subscript) and "shape" not in source.text:
                return self.names.value(source) is None
        return False

    def options(self, group: str) -> list[Node]:
        """The dicts and calls that hold "pass_options" or "runtime_options"."""
        holders = self.named(f"pypto.set_{group}")
        decorators = [kernel.decorator for kernel in self.kernels]
        for call in decorators + self.named("pypto.options", "pypto.set_options"):
            if given := call.argument(None, group):
                holders += [one for one in self.names.sources(given) if is_dict(one)]
        return list(dict.fromkeys(holders))

    def cache_policies(self) -> list[Node]:
        return [call for call in self.calls if call.last_name == "set_cache_policy"]

    def _governed(self, setting: Node) -> Iterator[Node]:
        """The calls after a tile setting in its function, up to the next of its kind."""
        own = set(conditions_of(setting))
        for call in setting.scope().walk(ast.Call):
            if call.start <= setting.start:
                continue
            conditions = set(conditions_of(call))
            if any((branch, not holds) in own for branch, holds in conditions):
                continue
            if call.name == setting.name:
                return
            yield call

    def _holds_loop(self, code: list[Node], seen: set[str]) -> bool:
        for call in (call for node in code for call in node.walk(ast.Call)):
            if call.name in LOOPS:
                return True
            if call.last_name not in seen:
                seen.add(call.last_name)
                if self._holds_loop(self.names.functions(call.last_name), seen):
                    return True
        return False

    def _steps(self, loop: Node) -> Iterator[Node]:
        if step := loop.argument(2, "step"):
            yield step
        for bound in loop.children("args")[:2]:
            for node in self.names.behind(bound):
                if isinstance(node.tree, ast.BinOp) and isinstance(node.tree.op, ast.FloorDiv):
                    yield node.at(node.tree.right)
                elif re.search("ceil_?div|cdiv", node.last_name) and (divisor := node.argument(1)):
                    yield divisor

    def _matmul(self, call: Node) -> Matmul:
        left = call.argument(0, "input")
        extend = call.argument(None, "extend_params")
        traits = self._declared(left)
        return Matmul(
            operand_type=self._type(left) or self._type(call.argument(1, "mat2")),
            output_type=self._type(call.argument(2, "out_dtype")),
            a_transposed=self.names.value(call.argument(None, "a_trans")) is True,
            a_is_nz="TILEOP_NZ" in traits,
            output_is_nz=self.names.value(call.argument(None, "c_matrix_nz")) is True,
            extras={*map(str, self.names.source(extend).entries() or ["?"])} if extend else set(),
            scaled=call.last_name == "scaled_mm",
        )

    def _type(self, node: Node | None) -> str | None:
        """Such as "FP16", of a tensor or of an expression that names a type."""
        types = {name[3:] for name in self._declared(node) if name.startswith("DT_")}
        return types.pop() if len(types) == 1 else None

    def _declared(self, start: Node | None) -> set[str]:
        """The names, such as DT_FP16 and TILEOP_NZ, in the declarations that a tensor has."""
        declared: set[str] = set()
        pending = [start] if start else []
        for node in pending:
            tree = node.tree
            further: list[Node | None] = []
            annotation = getattr(tree, "annotation", None)
            stated = node.at(annotation).walk(ast.Attribute, ast.Name) if annotation else []
            if any(one.last_name.startswith("DT_") for one in stated):
                declared |= {one.last_name for one in stated}
            elif node.last_name.startswith("DT_"):
                declared.add(node.last_name)
            elif node.name == "pypto.cast":
                further = [node.argument(1, "dtype")]
            elif node.name in MATMULS:
                further = [node.argument(2, "out_dtype")]
            elif node.name.removeprefix("pypto.") in KEEP_TYPE:
                further = [node.argument(0)]
            elif isinstance(tree, ast.Attribute) and tree.attr == "dtype":
                further = [node.at(tree.value)]
            elif steps := self.names.step(node):
                further = [*steps]
            elif isinstance(tree, (ast.Subscript, ast.BinOp)):
                further = [node.at(tree.value if isinstance(tree, ast.Subscript) else tree.left)]
            pending += [one for one in further if one and one not in pending]
        return declared


def _is_replaced(setting: str, following: list[Node]) -> bool | None:
    """Whether these statements set the tile anew before they use it. None if they do neither."""
    for statement in following:
        if isinstance(statement.tree, ast.If):
            ways = [_is_replaced(setting, statement.children(one)) for one in ("body", "orelse")]
            if ways != [None, None]:
                return all(ways)
        elif any(one.name == setting for one in statement.walk(ast.Call)[:1]):
            return isinstance(statement.tree, ast.Expr)
        elif any(_may_compute(one) for one in statement.walk(ast.Call, ast.BinOp, ast.Subscript)):
            return False
    return None


def _may_compute(node: Node) -> bool:
    """Operators and slices are operations too, where they have a tensor."""
    return bool(node.walk(ast.Name)) and not node.name.startswith("pypto.set_")


def why_unknown(names: Names, node: Node) -> str:
    """Why a size has no value that could be tuned."""
    sources = names.sources(node)
    if all(names.value(one) is not None for one in sources):
        return "no constant: it has several values here"
    if any(one.last_name == "shape" for one in names.behind(node)):
        return "no constant: it comes from a tensor's shape"
    if any(isinstance(one.parent.parent.tree, ast.For) for one in sources):
        return "no constant: it follows the loop's unroll factor"
    return "no constant"


def is_dict(node: Node) -> bool:
    return isinstance(node.tree, ast.Dict) or (
        isinstance(node.tree, ast.Call) and node.name == "dict"
    )
