"""A study in the making, and what `tuner init` is to write and say."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tuner.scan.reading.files import Node
from tuner.scan.reading.names import Names
from tuner.scan.sites.devices import find_fixed_devices
from tuner.scan.studies.edits import Change, replace, to_edits

# A study's limit, less what one more site may add.
MAX_PARAMETERS = 256 - 16
DEVICE_ID = "__import__('os').environ['TUNER_DEVICE']"


class NothingToTune(Exception):
    """Its text says what was looked for."""


@dataclass
class Scaffold:
    # By path: the name of a template in resources/init, and its fields.
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    found: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)
    device_model: str = "Ascend910B3"

    def add_file(self, path: str, template: str, fields: dict[str, Any]) -> None:
        self.files[path] = {"template": template, "fields": fields}


class Draft:
    """Parameters and rules go to the site that was begun last."""

    def __init__(self, scaffold: Scaffold) -> None:
        self.scaffold = scaffold
        self.changes: list[Change] = []
        self.baseline: dict[str, Any] = {}
        self._sites: list[dict[str, Any]] = []

    def begin(self, node: Node, what: str) -> bool:
        """False once the study is full."""
        if len(self.baseline) > MAX_PARAMETERS:
            self.leave(node, f"{what}: the study is full; narrow it with --only")
            return False
        title = f"{node.place}: {what}"
        self.scaffold.found.append(title)
        self._sites.append({"title": title, "lines": []})
        return True

    def leave(self, node: Node, why: str) -> None:
        self.scaffold.to_do.append(f"{node.place}: not tuned: {why}")

    def parameter(self, name: str, now: Any, values: Iterable[Any]) -> str:
        """Adds `now` to the values. Gives the name, made unique."""
        choices = list(dict.fromkeys([*values, now]))
        if isinstance(now, (bool, int)):
            choices.sort()
        kind = {bool: "bools", int: "ints", str: "strings"}[type(now)]
        return self.declare(name, now, f"{kind}: {json.dumps(choices)}")

    def declare(self, name: str, now: Any, values: str) -> str:
        """`values` is in the study's own syntax."""
        stem = unique = re.sub(r"\W", "_", name, flags=re.ASCII)
        count = 1
        while unique in self.baseline:
            count += 1
            unique = f"{stem}_{count}"
        self.baseline[unique] = now
        self._line(f'parameters {{ name: "{unique}" {values} }}')
        return unique

    def derive(self, name: str, expression: object, comment: str) -> str:
        self._line(f'derived {{ name: "{name}" expression: "{expression}" }}', comment)
        return name

    def require(self, expression: str, comment: str = "") -> None:
        """A rule that no parameter can change is left out."""
        if any(word in self.baseline for word in re.findall(r"\w+", expression)):
            self._line(f"constraints: {json.dumps(expression)}", comment)

    def _line(self, text: str, comment: str = "") -> None:
        line = f"{text}  # {comment}" if comment else text
        if line not in self._sites[-1]["lines"]:
            self._sites[-1]["lines"].append(line)

    def redirect_devices(self, names: Names) -> None:
        for device in find_fixed_devices(names):
            node = device.node
            text = {
                "number": f"int({DEVICE_ID})",
                "text": DEVICE_ID,
                "name": f"('{str(names.value(node)).partition(':')[0]}:' + {DEVICE_ID})",
                "mask": "pass",
            }[device.form]
            self.changes.append(replace(node, text, tuning_only=True))
            self.scaffold.found.append(
                f"{node.place}: the device {node.text} follows $TUNER_DEVICE"
            )

    def fields(self) -> dict[str, Any]:
        lines = [""]
        for name, value in self.baseline.items():
            pair = f"{name}={shlex.quote(spell(value))} "
            if lines[-1] and len(lines[-1] + pair) > 94:
                lines.append("")
            lines[-1] += pair
        lines[-1] = lines[-1].rstrip()
        edits = to_edits(self.changes)
        return {
            "sites": [{**site, "lines": "\n".join(site["lines"])} for site in self._sites],
            "baseline": [{"pairs": line} for line in lines],
            "edits": edits,
            "has_edits": bool(edits),
        }


def spell(value: object) -> str:
    """As a study's pairs have it."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) or value is None else str(value)


def powers_of_two(low: int, high: int) -> list[int]:
    return [1 << exponent for exponent in range(31) if low <= 1 << exponent <= high]


def round_about(now: int, reach: int = 4) -> list[int]:
    """Powers of two up to `reach` times below and above, and `now`'s own half and double."""
    return [*powers_of_two(now // reach, now * reach), now * 2, now // 2 if now % 2 == 0 else now]
