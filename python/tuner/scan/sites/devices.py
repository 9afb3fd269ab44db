"""Places where the code chooses its device by a fixed id."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tuner.scan.reading.files import Node
from tuner.scan.reading.names import Names

FIXED = re.compile(r"(npu|cuda):\d+")
TAKES_AN_ID = re.compile(r".*\.(set_device|npu|cuda|npu\.device|cuda\.device)")


@dataclass(frozen=True)
class FixedDevice:
    # "number" is 0, "text" is "0", "name" is "npu:0", and "mask" is a whole statement that sets
    # a *_VISIBLE_DEVICES variable.
    form: Literal["number", "text", "name", "mask"]
    node: Node


def find_fixed_devices(names: Names, code: list[Node]) -> list[FixedDevice]:
    found: list[FixedDevice] = []
    for part in code:
        for node in part.walk(ast.Constant, ast.Call, ast.JoinedStr, ast.Assign):
            found += _fixed_at(node, names)
    # What stands inside an f-string has no reliable place before Python 3.12.
    return [
        device
        for device in dict.fromkeys(found)
        if not any(isinstance(outer.tree, ast.JoinedStr) for outer in device.node.ancestors())
    ]


def _fixed_at(node: Node, names: Names) -> Iterator[FixedDevice]:
    tree = node.tree
    if isinstance(tree, ast.Constant):
        if isinstance(tree.value, str) and FIXED.fullmatch(tree.value):
            yield FixedDevice("name", node)
    elif isinstance(tree, ast.JoinedStr):
        for before, part in zip(tree.values, tree.values[1:]):
            if isinstance(part, ast.FormattedValue) and vars(before).get("value") in (
                "npu:",
                "cuda:",
            ):
                yield from _ids(node.at(part.value), names)
    elif isinstance(tree, ast.Assign):
        target = tree.targets[0]
        if isinstance(target, ast.Subscript) and node.at(target.value).name == "os.environ":
            variable = str(names.value(node.at(target.slice)))
            if variable.endswith("_VISIBLE_DEVICES"):
                yield FixedDevice("mask", node)
            elif variable == "TILE_FWK_DEVICE_ID":
                yield from _ids(node.at(tree.value), names)
    elif node.name == "torch.device":
        yield from _ids(node.argument(1, "index"), names)
    elif TAKES_AN_ID.fullmatch(node.name):
        yield from _ids(node.argument(0, "device"), names)


def _ids(node: Node | None, names: Names) -> Iterator[FixedDevice]:
    for source in names.sources(node) if node else []:
        value = source.tree.value if isinstance(source.tree, ast.Constant) else None
        if type(value) is int:
            yield FixedDevice("number", source)
        elif isinstance(value, str) and value.isdigit():
            yield FixedDevice("text", source)
        elif source.name in ("int", "str") and (inner := source.argument(0)):
            converted = [one for one in names.sources(inner) if isinstance(one.tree, ast.Constant)]
            for one in converted:
                yield from _ids(one, names)
