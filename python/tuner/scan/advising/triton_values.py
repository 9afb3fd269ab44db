"""The rank and type of each value in Triton kernels, and their loads and stores."""

from __future__ import annotations

import ast
import enum
from dataclasses import dataclass, replace

from tuner.scan.reading.files import Node, closure
from tuner.scan.reading.flow import (
    Flow,
    field,
    is_operation,
    literal,
    sides,
    statement_of,
)
from tuner.scan.reading.names import Names
from tuner.scan.sites.triton_language import (
    REDUCTIONS,
    is_builtin,
    is_constexpr,
    jit_functions,
    operand,
    operands,
)

SHAPED = ("zeros", "full", "reshape", "view", "broadcast_to", "make_block_ptr")
TO_FLOAT = {"exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sigmoid", "tanh", "erf", "sin", "cos"}
TO_FLOAT |= {"floor", "ceil", "softmax", "dot", "float", "rand", "randn"}
# Enough for a value to go round nested loops and through helpers.
PASSES = 4


class Type(enum.IntEnum):
    """Arithmetic gives the greater of its operands' types."""

    NONE = 0
    BOOL = 1
    NARROW = 2
    INT32 = 3
    INT64 = 4
    # What a pointer points to is not in the source.
    UNKNOWN = 5
    FLOAT = 6

    @property
    def is_integer(self) -> bool:
        return Type.NARROW <= self <= Type.INT64


@dataclass(frozen=True)
class Value:
    rank: int = 0
    type: Type = Type.NONE
    loaded: bool = False
    # Part of it comes from outside these kernels, so the rank may be higher.
    opaque: bool = False

    @property
    def may_be_vector(self) -> bool:
        return self.rank > 0 or self.opaque


def merged(values: list[Value]) -> Value:
    return Value(
        max((one.rank for one in values), default=0),
        max((one.type for one in values), default=Type.NONE),
        any(one.loaded for one in values),
        any(one.opaque for one in values),
    )


def named_type(node: Node | None) -> Type:
    name = node.last_name if node else ""
    if name.startswith(("float", "bfloat")):
        return Type.FLOAT
    widths = {"1": Type.BOOL, "8": Type.NARROW, "16": Type.NARROW, "32": Type.INT32}
    widths["64"] = Type.INT64
    return widths.get(name.removeprefix("u").removeprefix("int"), Type.UNKNOWN)


class TritonValues:
    def __init__(self, names: Names) -> None:
        self.flow = Flow(names)
        self.functions = [one for file in names.files for one in jit_functions(file)]
        self._targets: dict[Node, Value] = {}
        targets = [
            node
            for function in self.functions
            for node in function.walk(ast.arg, ast.Name)
            if not isinstance(getattr(node.tree, "ctx", None), ast.Load)
        ]
        for _ in range(PASSES):
            for target in targets:
                self._targets[target] = self._of_target(target)

        calls = [call for function in self.functions for call in function.walk(ast.Call)]
        self.loads = [call for call in calls if is_builtin(call, "load") and self.address(call)]
        self.stores = [
            call
            for call in calls
            if (is_builtin(call, "store") or call.last_name.startswith("atomic_"))
            and self.address(call)
        ]
        results = [value for call in self.stores if (value := operand(call, 1, "value"))]
        for function in self.functions:
            results += [field(branch, "test") for branch in function.walk(ast.If)]
            returns = function.walk(ast.Return)
            results += [field(one, "value") for one in returns if vars(one.tree)["value"]]
        # What the results are computed from. Addresses and masks are not: the compiler folds them.
        accesses = {*self.loads, *self.stores}
        self.data = set(self.flow.behind(*results, stop=accesses.__contains__))

    def address(self, access: Node) -> Node | None:
        return operand(access, 0, "pointer")

    def terms(self, node: Node | None) -> list[Node]:
        """What is added up to make an address."""
        reached = closure([node] if node else [], self._summands)
        return [one for one in reached if not self._summands(one)]

    def _summands(self, node: Node) -> list[Node]:
        if is_operation(node, ast.Add, ast.Sub):
            return list(sides(node))
        if is_builtin(node, "make_block_ptr", "advance", "multiple_of", "max_contiguous", "to"):
            return [base] if (base := operand(node, 0, "base")) else []
        if isinstance(node.tree, ast.Subscript):
            return [field(node, "value")]
        if isinstance(node.tree, ast.Name) and not isinstance(node.parent.tree, ast.For):
            return self.flow.inputs(node)
        return []

    def bases(self, access: Node) -> set[Node]:
        """The parameters that may be the pointer which a load or store starts from."""
        terms = self.terms(self.address(access))
        return {one for one in terms if isinstance(one.tree, ast.arg) and not is_constexpr(one)}

    def _of_target(self, target: Node) -> Value:
        inputs = self.flow.inputs(target)
        statement = statement_of(target).tree
        if isinstance(target.tree, ast.arg):
            is_kernel = any(is_builtin(one, "program_id") for one in self._calls_beside(target))
            if not inputs and not is_kernel and not is_constexpr(target):
                addresses = (one for one in self._calls_beside(target) if is_builtin(one, "store"))
                if not any(addresses):
                    return Value(type=Type.UNKNOWN, opaque=True)
        elif isinstance(statement, ast.For):
            return Value(type=Type.INT32)
        elif isinstance(statement, ast.Assign) and not self.flow.assigned(target):
            return self._unpacked(target, inputs[0])
        value = merged([self.of(one) for one in inputs])
        if isinstance(statement, ast.AugAssign) and isinstance(statement.op, ast.Div):
            return replace(value, type=Type.FLOAT)
        return value

    def _calls_beside(self, parameter: Node) -> list[Node]:
        return parameter.parent.parent.walk(ast.Call)

    def _unpacked(self, target: Node, whole: Node) -> Value:
        names = target.parent.children("elts")
        tuples = [one.children("elts") for one in self.flow.returned(whole)]
        if target in names and tuples and all(len(items) == len(names) for items in tuples):
            return merged([self.of(items[names.index(target)]) for items in tuples])
        return replace(self.of(whole), type=Type.UNKNOWN)

    def of(self, node: Node | None) -> Value:
        if node is None:
            return Value()
        tree = node.tree
        if node in self._targets or isinstance(getattr(tree, "ctx", None), ast.Store):
            return self._targets.get(node, Value())
        if isinstance(tree, ast.Name):
            return merged([self._targets.get(one, Value()) for one in self.flow.definitions(node)])
        if isinstance(tree, ast.Constant):
            return Value(type=Type.FLOAT if isinstance(tree.value, float) else Type.NONE)
        if isinstance(tree, ast.Call):
            return self._of_call(node)
        if isinstance(tree, ast.Attribute):
            return self.of(field(node, "value")) if tree.attr == "T" else Value()
        if isinstance(tree, ast.Subscript):
            value = self.of(field(node, "value"))
            axes = field(node, "slice").children("elts")
            return replace(value, rank=len(axes)) if axes else value
        if isinstance(tree, ast.IfExp):
            return merged([self.of(field(node, "body")), self.of(field(node, "orelse"))])
        parts = [node.at(one) for one in ast.iter_child_nodes(tree) if isinstance(one, ast.expr)]
        value = merged([self.of(part) for part in parts])
        if isinstance(tree, ast.Compare):
            return replace(value, type=Type.BOOL)
        return replace(value, type=Type.FLOAT) if is_operation(node, ast.Div) else value

    def _of_call(self, call: Node) -> Value:
        if (function := self.flow.callee(call)) and function in self.functions:
            given = merged([self.of(one) for one in call.children("args")])
            returned = [one for one in self.flow.returned(call) if not self._calls_user(one)]
            return merged([self.of(one) for one in returned]) if returned else given
        name, given_operands = call.last_name, operands(call)
        values = [self.of(one) for one in given_operands]
        value = merged(values)
        if name == "load":
            pointer = self.of(self.address(call))
            other = self.of(operand(call, 2, "other")).type
            kind = Type.FLOAT if other == Type.FLOAT else Type.UNKNOWN
            return replace(pointer, type=kind, loaded=True)
        if name in ("program_id", "num_programs", "arange"):
            return Value(rank=int(name == "arange"), type=Type.INT32)
        if name in SHAPED:
            return self._shaped(call, value)
        if name in ("to", "cast"):
            return replace(value, type=named_type(operand(call, 1, "dtype")))
        if is_builtin(call, *REDUCTIONS):
            whole = literal(axis := operand(call, 1, "axis")) is None and not (axis and axis.name)
            keeps = literal(call.argument(None, "keep_dims")) is True
            rank = value.rank if keeps else 0 if whole else max(value.rank - 1, 0)
            return replace(value, rank=rank, type=Type.INT32 if "arg" in name else value.type)
        if name == "where":
            return replace(value, type=merged(values[1:]).type)
        if name == "expand_dims":
            return replace(value, rank=value.rank + 1)
        return replace(value, type=Type.FLOAT) if name in TO_FLOAT else value

    def _calls_user(self, node: Node) -> bool:
        """Following these could go round for ever."""
        return any(self.flow.callee(call) for call in node.walk(ast.Call))

    def _shaped(self, call: Node, value: Value) -> Value:
        name = call.last_name
        if name == "make_block_ptr":
            shape = operand(call, 4, "block_shape")
        else:
            shape = operand(call, int(name not in ("zeros", "full")), "shape")
        shape = self.flow.resolve(shape) if shape else None
        if shape and isinstance(shape.tree, (ast.Tuple, ast.List)):
            rank = len(shape.tree.elts)
        else:
            # The sides may be given one by one, as in `x.reshape(4, 8)`.
            rank = max(len(operands(call)) - 1, 1) if name in ("reshape", "view") else 1
        if name in ("zeros", "full"):
            value = Value(type=named_type(operand(call, 1 + (name == "full"), "dtype")))
        return replace(value, rank=rank)
