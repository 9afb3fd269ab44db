"""What `tuner init` is to write and say, as plain data. tuner/init/draft.h makes the text."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tuner.scan.reading.files import Node
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import NO_PRODUCT, Project
from tuner.scan.sites.devices import find_fixed_devices
from tuner.scan.studies.edits import Change, replace, to_edits

# A study's limit, less what one more site may add.
MAX_PARAMETERS = 256 - 16
DEVICE_ID = "__import__('os').environ['TUNER_DEVICE']"
ON_ITS_DEVICE = "The trial runs on the device that is held for it."


class NothingToTune(Exception):
    """Its text says what was looked for, and `findings` what was seen on the way."""

    def __init__(self, text: str, findings: Findings | None = None) -> None:
        super().__init__(text)
        self.findings = findings or Findings()


@dataclass
class Request:
    kind: str
    # Of the study.
    name: str
    # What the user has named; each may be empty.
    functions: list[str]
    device_kind: str
    device_model: str
    # That of this host's own device.
    host_kind: str


@dataclass
class Findings:
    # By path.
    studies: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By path: the name of a template in resources/init, and its fields.
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    found: list[str] = field(default_factory=list)
    left: list[dict[str, str]] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)
    # The kind of device on which the study is checked.
    device_kind: str = "npu"

    def leave(self, node: Node, name: str, reason: str) -> None:
        """A constant that was seen and is not tuned."""
        entry = {"place": node.place, "name": name, "reason": reason}
        if entry not in self.left:
            self.left.append(entry)

    def add_file(self, path: str, template: str, fields: dict[str, Any]) -> None:
        self.files[path] = {"template": template, "fields": fields}

    def add_study(self, path: str, template: str, name: str, space: Space, **fields: Any) -> None:
        self.studies[path] = {
            "template": template,
            "name": name,
            "fields": fields,
            "sites": [site for site in space.sites if site["entries"]],
            "edits": to_edits(space.changes),
        }


class Space:
    """The sites of one study. Parameters and rules go to the site that was begun last."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.leave = findings.leave
        self.sites: list[dict[str, Any]] = []
        self.changes: list[Change] = []
        self.baseline: dict[str, Any] = {}
        # Of each parameter but the unroll lists.
        self.values: dict[str, list[Any]] = {}

    def begin(self, node: Node, what: str) -> bool:
        """False once the study is full."""
        if len(self.baseline) > MAX_PARAMETERS:
            self.leave(node, what, "the study is full; narrow it with --only or --function")
            return False
        title = f"{node.place}: {what}"
        self.findings.found.append(title)
        self.sites.append({"title": title, "entries": []})
        return True

    def parameter(self, name: str, now: Any, values: Iterable[Any]) -> str:
        """Gives the name, made unique."""
        return self._declare(name, now, values=list(dict.fromkeys(values)))

    def unroll_list(self, name: str, now: list[int], factors: list[int], max_length: int) -> str:
        return self._declare(name, now, factors=factors, max_length=max_length)

    def _declare(self, name: str, now: Any, **domain: Any) -> str:
        stem = unique = re.sub(r"\W", "_", name, flags=re.ASCII)
        count = 1
        while unique in self.baseline:
            count += 1
            unique = f"{stem}_{count}"
        self.baseline[unique] = now
        self.values[unique] = [*domain.get("values", []), now]
        self._add(name=unique, now=now, **domain)
        return unique

    def derive(self, name: str, expression: object, why: str) -> str:
        self._add(name=name, expression=str(expression), why=why)
        return name

    def require(self, expression: str, why: str = "") -> None:
        """A rule that no parameter can change is left out."""
        if any(word in self.baseline for word in re.findall(r"\w+", expression)):
            self._add(expression=expression, why=why)

    def _add(self, **entry: Any) -> None:
        self.sites[-1]["entries"].append(entry)

    def redirect_devices(self, names: Names, code: list[Node]) -> None:
        for device in find_fixed_devices(names, code):
            node = device.node
            text = {
                "number": f"int({DEVICE_ID})",
                "text": DEVICE_ID,
                "name": f"('{str(names.value(node)).partition(':')[0]}:' + {DEVICE_ID})",
                "mask": "pass",
            }[device.form]
            self.changes.append(replace(node, text, tuning_only=ON_ITS_DEVICE))
            self.findings.found.append(
                f"{node.place}: the device {node.text} follows $TUNER_DEVICE"
            )


def named_functions(project: Project, chosen: list[str], names: list[str]) -> list[Node]:
    """What --function names: a function, `Class.method`, or a class for its `forward`."""
    found = []
    for name in dict.fromkeys(names):
        last = name.replace(".apply", ".forward").rpartition(".")[2]
        pattern = rf"(def|class) +{re.escape(last)}\b"
        paths = project.holding(pattern, chosen) or project.holding(pattern)
        paths = [one for one in paths if not NO_PRODUCT.search(one)] or paths
        matches = [
            one
            for file in project.files(paths)
            for one in file.root.walk(ast.FunctionDef)
            if name.replace(".apply", ".forward") in (one.name, f"{one.parent.name}.{one.name}")
            or (one.parent.name, one.name) == (name, "forward")
        ]
        if not matches:
            texts = (project.content(path).decode(errors="replace") for path in chosen)
            known = {one for text in texts for one in re.findall(r"def (\w+)", text)}
            near = "".join(
                f"; did you mean {one}?" for one in difflib.get_close_matches(last, known, 1)
            )
            raise NothingToTune(f"--function {name}: there is no such function{near}")
        if len({(one.scope(), one.parent.name) for one in matches}) > 1:
            places = list_some([one.place for one in matches])
            raise NothingToTune(
                f"--function {name}: there are several, at {places}; add --only, "
                f"or name it as OUTER.{last}"
            )
        found.append(matches[-1])
    return found


def list_some(items: list[str]) -> str:
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return ", ".join(items[:5]) + more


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
