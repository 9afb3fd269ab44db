"""The verdict on each constant of a Triton kernel: how to tune it, or why not to."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from tuner.scan.reading.choices import choices
from tuner.scan.reading.files import Node, closure
from tuner.scan.reading.flow import is_operation, literal, sides
from tuner.scan.reading.names import is_size
from tuner.scan.sites.triton_body import KernelBody
from tuner.scan.sites.triton_host import Host, Origin, can_be_set
from tuner.scan.sites.triton_language import is_builtin, is_constexpr, operand
from tuner.scan.sites.triton_roles import Role
from tuner.scan.sites.triton_sites import Kernel


@dataclass
class Constant:
    # The kernel's parameter, or a name that is assigned in the kernel or in its module.
    node: Node
    role: Role
    origin: Origin
    # The values of the autotune list.
    listed: list[Any] = field(default_factory=list)
    # None where the code computes it.
    now: int | None = None
    # Whether the host code computes more from it, and so must be edited.
    needs_edit: bool = False
    # Empty if it can be tuned.
    why_left: str = ""
    # Whether another value would give another result, whichever way it is set.
    changes_result: bool = False


class KernelConstants:
    def __init__(self, kernel: Kernel, host: Host) -> None:
        self.kernel = kernel
        self.host = host
        self.names = host.names
        self.body = KernelBody(kernel.function, host.flow)
        self.configs = kernel.configs(self.names)
        self.heuristics = kernel.heuristics(self.names)
        self.parameters = {one.name: one for one in kernel.function.parameters()}
        declared = [
            one for name, one in self.parameters.items() if is_constexpr(one) or self.listed(name)
        ]
        self.constants = [self._judge(one) for one in declared + self._named_in_body()]

    def listed(self, keyword: str) -> list[Any]:
        nodes = [config[keyword] for config in self.configs or [] if keyword in config]
        values = [value for node in nodes for value in choices(node, self.names)]
        return list(dict.fromkeys(one for one in values if isinstance(one, (int, float, str))))

    def given(self, keyword: str) -> list[Node]:
        """What the launches pass, or else the default."""
        default = self.kernel.function.parameters().get(
            self.parameters.get(keyword, self.kernel.function)
        )
        nodes = [
            launch.arguments.get(keyword, None if launch.hides_arguments else default)
            for launch in self.kernel.launches
        ]
        return [node for node in nodes if node]

    def _extents(self) -> list[Node]:
        return [one for call in self.body.calls for one in self.body.extents(call)]

    def _named_in_body(self) -> list[Node]:
        """The names of numbers that size a tile, and that no launch passes."""
        found = [
            one
            for extent in self._extents()
            for one in sorted(self.body.aliases(extent), key=lambda one: one.start)
            if isinstance(getattr(one.tree, "ctx", None), ast.Store)
            and (value := self.host.flow.assigned(one))
            and not isinstance(value.tree, ast.Name)
            and not any(isinstance(part.tree, ast.arg) for part in self.body.made_from(value))
            and self.names.size(value)
        ]
        return list(dict.fromkeys(found))

    def unnamed_sizes(self) -> list[Node]:
        """The first place of each number that is written into a `tl.arange`."""
        ends = [operand(one, 1, "end") for one in self.body.calls if is_builtin(one, "arange")]
        return list({literal(one): one for one in ends[::-1] if one and literal(one)}.values())

    def _judge(self, node: Node) -> Constant:
        is_parameter = isinstance(node.tree, ast.arg)
        name = node.name if is_parameter else ""
        given = self.given(name) if is_parameter else [node]
        origin = self.host.origin([] if name in self.heuristics else given)
        dependents = {
            keyword
            for launch in self.kernel.launches
            for keyword in self.host.dependents(launch, origin)
            if keyword in self.parameters
        }
        readers = {
            key for key, one in self.heuristics.items() if self.host.reads_keyword(one, name)
        }
        counts = {self.parameters[one] for one in dependents | readers if one in self.parameters}
        constant = Constant(node, Role(self.body, node, counts), origin, self.listed(name))
        sizes = {self.names.size(one) for one in origin.ends}
        constant.now = sizes.pop() if len(sizes) == 1 else None
        grids = [launch.grid for launch in self.kernel.launches]
        constant.needs_edit = (
            not is_parameter
            or bool(dependents)
            or any(origin.holders & self.host.made_from(grid) for grid in grids)
        )
        if len(constant.listed) > 1:
            return constant
        if constant.listed and is_size(constant.listed[0]):
            constant.now = constant.listed[0]
        constant.why_left = self._why_no_block(constant) or self._why_bound(constant, dependents)
        if not constant.why_left and name in self.heuristics and readers:
            constant.why_left = f"the heuristic for {min(readers)} would not see another value"
        return constant

    def _why_no_block(self, constant: Constant) -> str:
        role, ends = constant.role, constant.origin.ends
        if role.loop_hint or role.orders_programs:
            return ""
        if reason := role.why_no_tile():
            return reason
        is_input = any(map(self.host.is_input, ends))
        reason = (
            "it is a size of the input, or the caller's choice" if is_input else role.why_no_block()
        )
        constant.changes_result = bool(reason)
        return reason

    def _why_bound(self, constant: Constant, dependents: set[str]) -> str:
        """What the host code would not change with it."""
        role, origin = constant.role, constant.origin
        if role.loop_hint or role.orders_programs:
            return ""
        for launch in self.kernel.launches:
            made = self.host.made_from(launch.grid)
            follows = origin.holders & made or self.host.reads_keyword(
                launch.grid, constant.node.name
            )
            if role.needs_grid and not follows:
                if constant.now is None:
                    return "no constant, and the grid does not follow it"
                if constant.now > 1 and constant.now in map(literal, made):
                    return f"the grid has its own {constant.now}; give both one name"
                return "the grid does not follow it"
            if pinned := self.host.pinning_assert(launch, origin):
                return f"the assert at {pinned.place} allows no other value"
        for access in role.tables:
            if (base := self._base(access)) not in dependents:
                constant.changes_result = True
                return f"{base} has an entry for each block, and is not made to match"
        if result := self.host.sized_result(self.kernel.launches, origin):
            return f"it shapes the result that is made at {result.place}"
        if constant.needs_edit and not all(map(can_be_set, origin.ends)):
            return "more is computed from it, and it starts where no edit can set it"
        return ""

    def _base(self, access: Node) -> str:
        """The parameter that an address starts from."""

        def first_term(node: Node) -> list[Node]:
            if is_operation(node, ast.Add, ast.Sub):
                return [sides(node)[0]]
            if isinstance(node.tree, ast.Call):
                return [*filter(None, [operand(node, 0, "base")])]
            return self.body.inputs(node)[:1]

        return closure([self.body.address(access) or access], first_term)[-1].name or "a tensor"
