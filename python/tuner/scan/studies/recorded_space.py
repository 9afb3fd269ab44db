"""What to tune in a recorded kernel. Its source tells what each constant does, and the recording
whether the launch follows it."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from tuner.scan.reading.calls import CallGraph
from tuner.scan.reading.flow import Flow
from tuner.scan.reading.names import Names
from tuner.scan.reading.project import Project
from tuner.scan.sites.triton_body import KernelBody
from tuner.scan.sites.triton_roles import Role

# The sides of a tile that `tl.dot` takes and registers hold.
LEAST_DOT_SIDE, MOST_DOT_SIDE = 16, 256
# What Triton takes where a launch says nothing.
DEFAULTS = {"num_warps": 4, "num_stages": 3, "multibuffer": True}


class RecordedSpace:
    def __init__(self, source: Path, kernel: dict[str, Any], launches: list[dict[str, Any]]):
        self._launches = launches
        self._listed = kernel["listed"]
        self.values: dict[str, list[Any]] = {}
        self.left: dict[str, str] = {}
        self.constraints: list[str] = []
        # The sizes that each case tries round its own.
        self.near_recorded: list[str] = []
        project = Project(source, list(kernel["files"]))
        (file,) = project.files(["kernel.py"])
        (function,) = file.root.walk(ast.FunctionDef)
        graph = CallGraph(project, [function])
        self._body = KernelBody(function, Flow(Names(project, graph.files, graph)))
        self._parameters = {one.name: one for one in function.parameters()}
        for name in launches[0]["candidates"]:
            if reason := self._why_left(name):
                self.left[name] = reason
            else:
                self._add_constant(name)
        self._add_options(kernel["kind"])

    def baseline(self, launch: dict[str, Any]) -> dict[str, Any]:
        given = launch["values"]
        return {
            name: DEFAULTS[name] if given.get(name) is None else given[name] for name in self.values
        }

    @property
    def estimate(self) -> str:
        """With nothing else known, sizes near the program's own are the best guess."""
        steps = [f"abs(log2({name} / recorded_{name}))" for name in self.near_recorded]
        return f"1 + distance * ({' + '.join(steps)})" if steps else ""

    @property
    def precision(self) -> str:
        """Empty without a matrix product. That of float32 operands is TF32's, as float16's."""
        dtypes = {each["dtype"] for one in self._launches for each in one["tensors"].values()}
        if not self._body.has_dot or "float64" in dtypes:
            return ""
        return "bfloat16" if "bfloat16" in dtypes else "float16"

    def _followers(self, launch: dict[str, Any], name: str) -> set[int]:
        """The places in the launch's outcome that change with the constant: 0 is the grid."""
        found = set()
        for size in launch["candidates"][name]:
            values = {**launch["values"], name: size}
            outcome = launch["outcomes"].get(",".join(str(values[one]) for one in launch["read"]))
            pairs = enumerate(zip(outcome or [], launch["recorded"]))
            found |= {at for at, (other, recorded) in pairs if other != recorded}
        return found

    def _why_left(self, name: str) -> str:
        if not name.isascii() or any(name not in one["candidates"] for one in self._launches):
            return "it is no size in every case"
        if name in self._listed:
            return ""
        places = set().union(*(self._followers(one, name) for one in self._launches))
        computed = [self._launches[0]["heuristics"][at - 1] for at in places if at > 0]
        counts = {self._parameters[one] for one in computed if one in self._parameters}
        role = Role(self._body, self._parameters[name], counts)
        if role.loop_hint or role.orders_programs:
            return ""
        if reason := role.why_no_tile() or role.why_no_block():
            return reason
        has_fixed_grid = any(one["signature"]["[grid]"] for one in self._launches)
        if role.needs_grid and (0 not in places or has_fixed_grid):
            return "the grid does not follow it; pass the grid as a function of the keywords"
        return "some memory has an entry for each block" if role.tables else ""

    def _add_constant(self, name: str) -> None:
        sizes = sorted({size for one in self._launches for size in one["candidates"][name]})
        recorded = [one["values"][name] for one in self._launches]
        if name not in self._listed:
            if self._body.has_dot and Role(self._body, self._parameters[name], set()).sizes_tile:
                least, most = min(LEAST_DOT_SIDE, *recorded), max(MOST_DOT_SIDE, *recorded)
                sizes = [size for size in sizes if least <= size <= most]
            reach = min(
                max(one["candidates"][name]) // one["values"][name] for one in self._launches
            )
            self.near_recorded.append(name)
            self.constraints.append(
                f"recorded_{name} <= {reach} * {name} <= {reach**2} * recorded_{name}"
            )
        self.values[name] = sizes

    def _add_options(self, kind: str) -> None:
        body = self._body
        usual: dict[str, list[Any]] = {"multibuffer": [False, True]} if body.has_loop else {}
        if kind == "cuda":
            usual = {"num_warps": [2, 4, 8] if body.has_dot else [1, 2, 4, 8, 16, 32]}
            if body.has_loop and body.has_dot:
                usual["num_stages"] = [1, 2, 3, 4, 5]
        for name, values in usual.items():
            if name not in self._parameters and name not in self._launches[0]["heuristics"]:
                self.values[name] = values
                recorded = (self.baseline(one)[name] for one in self._launches)
                self.values[name] = sorted({*values, *recorded})
