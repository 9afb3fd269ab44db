"""The rules on how Triton kernels are launched: T1, T3, T12 and T13."""

from __future__ import annotations

import ast
import math
import re

from tuner.scan.advising.sites import Limits, Site, Sites, doubt
from tuner.scan.advising.triton_values import TritonValues, Type
from tuner.scan.reading.files import File, Node, closure
from tuner.scan.reading.flow import LOOPS, field, is_operation, literal, sides
from tuner.scan.reading.names import Names
from tuner.scan.sites.triton_constants import KernelConstants
from tuner.scan.sites.triton_host import Host
from tuner.scan.sites.triton_language import is_builtin, is_constexpr, operand
from tuner.scan.sites.triton_sites import Kernel, Launch, find_kernels

CORE_COUNT = re.compile(
    r"core|multi_?processor|device_properties|(^|_)(sms?|ai[cv])($|_)|num_programs", re.IGNORECASE
)
BLOCK_NAME = re.compile(r"(?i:block|tile|chunk|sub)|^B[A-Z]$")
# These sizes are shared with other kernels and with the data.
LAYOUT_NAME = re.compile(r"(?i:page|cache|kv_block)|^chunk_size$")
SIZE_OF_INPUT = ("shape", "size", "numel", "nelement", "len", "cdiv")


class LaunchRules:
    def __init__(self, file: File, names: Names, values: TritonValues) -> None:
        self.names = names
        self.values = values
        self.flow = values.flow
        self._host = Host(self.flow, [])
        self.functions = [one for one in values.functions if one.file is file]
        calls = [call for one in names.files for call in one.root.walk(ast.Call)]
        self.launched = {one.function: one for one in find_kernels(names, calls)}
        self.launches = {function: one.launches for function, one in self.launched.items()}
        helpers = {
            self.flow.callee(call) for one in values.functions for call in one.walk(ast.Call)
        }
        self.kernels = [one for one in self.functions if one in self.launches or one not in helpers]

    def _passed(self, parameter: Node) -> list[Node | None]:
        kernel = parameter.parent.parent
        default = kernel.parameters().get(parameter)
        launches = self.launches.get(kernel, [])
        return [one.arguments.get(parameter.name, default) for one in launches]

    def _is_fixed(self, node: Node | None) -> bool:
        """A whole number that no caller of the launching function chooses."""
        if node is None or self.names.size(node) is None:
            return False
        route = closure([node], lambda one: self.names.step(one) or self.flow.inputs(one))
        return not any(isinstance(one.tree, ast.arg) for one in route)

    def fixed_sizes(self, limits: Limits) -> Sites:
        accesses = self.values.loads + self.values.stores
        pointers = {base for access in accesses for base in self.values.bases(access)}
        places = [
            part
            for access in accesses
            for part in [*access.children("args")[:1], access.argument(None, "mask")]
            if part
        ]
        places += [one for kernel in self.functions for one in kernel.walk(ast.Compare)]
        places += [field(one, "iter") for kernel in self.functions for one in kernel.walk(ast.For)]
        sizing = set(self.flow.behind(*places))
        for kernel in self.kernels:
            for parameter in kernel.parameters():
                if is_constexpr(parameter) or parameter not in sizing:
                    continue
                passed = self._passed(parameter)
                if passed and all(map(self._is_fixed, passed)):
                    yield Site(parameter)
                elif parameter not in pointers:
                    yield doubt(parameter)

    def _grid_parts(self, launch: Launch) -> list[Node]:
        """All that the grid is computed from, the arguments that a grid function reads included."""

        def further(node: Node) -> list[Node]:
            parts = self.names.behind(node) if node == launch.grid else []
            if isinstance(node.tree, ast.Name):
                for function in self.names.functions(node.name):
                    if function.scope() == node.scope():
                        parts += [field(one, "value") for one in function.walk(ast.Return)]
            if isinstance(key := literal(node), str) and key in launch.arguments:
                parts.append(launch.arguments[key])
            return parts + self.names.step(node) + self.flow.inputs(node)

        return closure([launch.grid], further)

    def _programs(self, launch: Launch) -> int | None:
        axes = self.names.source(launch.grid).children("elts")
        if axes and all(map(self._is_fixed, axes)):
            return math.prod(self.names.size(axis) or 0 for axis in axes)
        return None

    def _follows_cores(self, parts: list[Node]) -> bool:
        return any(CORE_COUNT.search(re.sub("(?i)score", "", _word(one))) for one in parts)

    def grid_and_cores(self, limits: Limits) -> Sites:
        for kernel in self.kernels:
            if kernel not in self.launches:
                yield doubt(kernel)
            for launch in self.launches.get(kernel, []):
                yield from self._judge_grid(kernel, launch, limits)
                if not any(is_builtin(call, "dot") for call in kernel.walk(ast.Call)):
                    for option, off in (("multibuffer", False), ("num_stages", 1)):
                        given = launch.arguments.get(option)
                        if given and self.names.value(given) == off:
                            yield Site(given, parameter=option)

    def _judge_grid(self, kernel: Node, launch: Launch, limits: Limits) -> Sites:
        parts = self._grid_parts(launch)
        programs = self._programs(launch)
        if programs is not None:
            if programs > limits["most_programs"]:
                yield Site(launch.call)
            elif programs < limits["least_programs"]:
                # A kernel without loops has no more work than its few programs can take.
                yield Site(launch.call, sure=programs > 1 and bool(kernel.walk(*LOOPS)))
        elif not self._follows_cores(parts):
            capped = any(one.last_name == "min" for one in parts)
            strides = any(is_builtin(call, "num_programs") for call in kernel.walk(ast.Call))
            grows = any(one.last_name in SIZE_OF_INPUT for one in parts)
            yield Site(launch.call, sure=grows and not capped and not strides)
        elif len(self._axes(kernel)) > 1:
            yield doubt(launch.call)

    def untuned_blocks(self, limits: Limits) -> Sites:
        for kernel in self.kernels:
            wrapped = self.launched.get(
                kernel, Kernel(kernel, [], kernel.children("decorator_list"))
            )
            if wrapped.configs(self.names) is not None:
                continue
            verdicts = {one.node: one for one in KernelConstants(wrapped, self._host).constants}
            calls = kernel.walk(ast.Call)
            steps = [operand(one, 2, "step") for one in calls if one.last_name == "range"]
            products = [one for one in kernel.walk(ast.BinOp) if is_operation(one, ast.Mult)]
            for left, right in map(sides, products):
                steps += [b for a, b in ((left, right), (right, left)) if self._counts_blocks(a)]
            # The data sets a size that only spans an axis. One that steps along it is free.
            stepping = {target for step in steps if step for target in self.flow.definitions(step)}
            for parameter in filter(is_constexpr, kernel.parameters()):
                verdict = verdicts[parameter]
                is_free = verdict.role.sizes_tile and not verdict.why_left and wrapped.launches
                if is_free or (parameter in stepping and BLOCK_NAME.search(parameter.name)):
                    passed = self._passed(parameter)
                    fixed = all(self.names.size(one) for one in passed)
                    route = closure([parameter, *filter(None, passed)], self.names.step)
                    in_layout = any(LAYOUT_NAME.search(one.last_name) for one in route)
                    yield Site(parameter, bool(passed) and fixed and not in_layout, parameter.name)

    def _counts_blocks(self, node: Node) -> bool:
        value = self.values.of(node)
        return value.type.is_integer and value.rank == 0 and not value.loaded

    def _axes(self, kernel: Node) -> dict[object, Node]:
        calls = [call for call in kernel.walk(ast.Call) if is_builtin(call, "program_id")]
        return {literal(operand(call, 0, "axis")): call for call in calls}

    def work_split(self, limits: Limits) -> Sites:
        for function in self.functions:
            yield from map(Site, function.walk(ast.Break, ast.Continue))
            axes = self._axes(function)
            if len(axes) > 1:
                yield Site(max(axes.values(), key=lambda call: call.start))
            for loop in function.walk(ast.For):
                yield from self._interleaving(loop)
            for call in function.walk(ast.Call):
                if is_builtin(call, "to", "cast") and self.values.of(call).type == Type.INT64:
                    yield doubt(call)
        for kernel in self.kernels:
            yield from self._too_many_programs(kernel, limits)

    def _too_many_programs(self, kernel: Node, limits: Limits) -> Sites:
        if kernel not in self.launches:
            yield doubt(kernel)
        for launch in self.launches.get(kernel, []):
            if (programs := self._programs(launch)) is not None:
                if programs > limits["most_programs"]:
                    yield Site(launch.call)
            elif not self._follows_cores(self._grid_parts(launch)):
                yield doubt(launch.call)

    def _interleaving(self, loop: Node) -> Sites:
        bounds = field(loop, "iter").children("args")
        if len(bounds) == 3 and any(is_builtin(one, "program_id") for one in self._made(bounds[0])):
            step = self._made(bounds[2])
            by_cores = self._follows_cores(step) and not any(map(_divides, step))
            from_id = is_builtin(self.flow.resolve(bounds[0]), "program_id")
            if by_cores or (from_id and literal(bounds[2]) != 1):
                yield Site(loop)

    def _made(self, node: Node) -> list[Node]:
        return self.flow.behind(node, stop=lambda one: is_builtin(one, "load"))


def _word(node: Node) -> str:
    text = literal(node)
    return text if isinstance(text, str) else node.last_name


def _divides(node: Node) -> bool:
    return is_operation(node, ast.FloorDiv) or node.last_name == "cdiv"
