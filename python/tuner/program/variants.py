"""How a launch would go with other block sizes. Only the running program can tell: its grid and its
heuristics are functions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

from .kernel import Kernel

_MOST_VARIANTS = 3000


class _Watched(dict[str, Any]):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)


def listed_values(kernel: Kernel) -> dict[str, list[Any]]:
    """The values of each keyword that the autotuner chooses among."""
    configs = [config.all_kwargs() for one in kernel.autotuners for config in one.configs]
    found: dict[str, list[Any]] = {}
    for name, value in (item for config in configs for item in config.items()):
        if isinstance(value, int) and value not in found.setdefault(name, []):
            found[name].append(value)
    return {name: sorted(values) for name, values in found.items() if len(values) > 1}


def candidates(kernel: Kernel, values: Mapping[str, Any]) -> dict[str, list[Any]]:
    """For each constant that could be a block size. Its source will show whether it is one."""
    listed = listed_values(kernel)
    computed = {name for name, _ in kernel.heuristics}
    constants = [
        name
        for name, one in kernel.jit.signature.parameters.items()
        if "constexpr" in str(one.annotation) or name in listed
        if name in listed or (type(values[name]) is int and values[name] > 0)
        if name not in computed
    ]
    reach = 3 if len(constants) <= 2 else 2
    found = {}
    for name in constants:
        if name in listed:
            found[name] = listed[name]
        else:
            sizes = (values[name] * 2.0**power for power in range(-reach, reach + 1))
            found[name] = [int(size) for size in sizes if size.is_integer()]
    return found


def outcome(kernel: Kernel, values: dict[str, Any], grid: Any) -> list[Any]:
    """The grid, and then each heuristic's result."""
    kernel.complete(values)
    sides = grid(values) if callable(grid) else grid
    return [[int(side) for side in sides], *(values[name] for name, _ in kernel.heuristics)]


def tabulate(kernel: Kernel, given: Mapping[str, Any], grid: Any) -> dict[str, Any]:
    """`outcomes` has an entry for each combination of the candidates of the constants in `read`."""
    watched = _Watched(given)
    recorded = outcome(kernel, watched, grid)
    choices = candidates(kernel, watched)
    read = [name for name in choices if name in watched.read]
    # Block sizes usually come last among the parameters.
    while math.prod(len(choices[name]) for name in read) > _MOST_VARIANTS:
        del choices[read.pop(0)]
    outcomes = {}
    for combination in itertools.product(*(choices[name] for name in read)):
        try:
            found = outcome(kernel, {**given, **dict(zip(read, combination))}, grid)
        except Exception:  # The program's own code refuses these sizes.
            continue
        outcomes[",".join(map(str, combination))] = found
    # A grid function may keep its last result for the program.
    outcome(kernel, dict(given), grid)
    return {"candidates": choices, "read": read, "outcomes": outcomes, "recorded": recorded}
