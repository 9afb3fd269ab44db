"""A Triton kernel as a program holds it: a jit function, inside autotuners and heuristics."""

from __future__ import annotations

import functools
import hashlib
import sys
from collections.abc import Mapping
from typing import Any

from .source import extract

# By parameter, what a launch is told apart by. A grid that is a function may take its size from
# the tensors, so then SIZES, their numbers of elements, stands in for GRID.
Signature = dict[str, Any]
GRID, SIZES = "[grid]", "[sizes]"


def describe(value: Any) -> Any:
    """As JSON. A float, such as a scale, changes neither the code nor the work."""
    if value is None or isinstance(value, (int, str)):
        return value
    if isinstance(value, float):
        return {"kind": "float"}
    if hasattr(value, "data_ptr"):
        return {"tensor": str(value.dtype).removeprefix("torch.")}
    if type(value).__name__ == "constexpr":
        return {"text": str(value)}
    return {"text": str(value)} if is_dtype(value) else {"kind": type(value).__name__}


def is_dtype(value: Any) -> bool:
    return type(value).__name__ == "dtype" and type(value).__module__.startswith("triton")


class Kernel:
    def __init__(self, layers: list[Any]) -> None:
        # The outermost first, and the jit function last.
        self.layers = layers
        self.jit = layers[-1]
        self.name: str = self.jit.fn.__name__
        self.parameters: list[str] = list(self.jit.arg_names)
        self.autotuners = [one for one in layers if hasattr(one, "configs")]
        rules = [one.values for one in layers if isinstance(getattr(one, "values", None), dict)]
        self.heuristics = [(name, rule) for each in rules for name, rule in each.items()]
        self.defaults = {
            name: one.default
            for name, one in self.jit.signature.parameters.items()
            if one.default is not one.empty
        }

    @staticmethod
    def of(outermost: Any) -> Kernel | None:
        """None if it is no kernel that the program launches itself."""
        from triton.runtime.jit import JITFunction

        # PyTorch's compiler launches its kernels in a way of its own.
        if type(outermost).__module__.startswith("torch."):
            return None
        layers = [outermost]
        while not isinstance(layers[-1], JITFunction):
            if not hasattr(inner := getattr(layers[-1], "fn", None), "run"):
                return None
            layers.append(inner)
        return Kernel(layers)

    @functools.cached_property
    def files(self) -> dict[str, str]:
        """Raises NotReplayable."""
        return extract(self.jit)

    @functools.cached_property
    def digest(self) -> str:
        configs = [one.all_kwargs() for autotuner in self.autotuners for one in autotuner.configs]
        # Ascend's autotuner adds configs as it runs, so this must be read before the first launch.
        parts = [sorted(self.files.items()), configs, [name for name, _ in self.heuristics]]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

    def bind(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
        given = {**dict(zip(self.parameters, arguments)), **keywords}
        return {name: value for name, value in given.items() if name not in ("grid", "warmup")}

    def signature(self, given: Mapping[str, Any], grid: Any) -> Signature:
        found = {
            name: describe(given.get(name, self.defaults.get(name))) for name in self.parameters
        }
        if not callable(grid):
            return {**found, GRID: [int(side) for side in grid], SIZES: {}}
        sizes = {name: one.numel() for name, one in given.items() if hasattr(one, "numel")}
        return {**found, GRID: None, SIZES: sizes}

    def complete(self, values: dict[str, Any]) -> dict[str, Any]:
        """Adds what the heuristics and the defaults give."""
        for name, default in self.defaults.items():
            values.setdefault(name, default)
        for name, rule in self.heuristics:
            values[name] = rule(values)
        return values


def host_facts() -> dict[str, str]:
    """What a tuned value holds for. Call it during a launch, when the device is open."""
    torch = sys.modules["torch"]
    kind = "npu" if sys.modules.get("torch_npu") else "cuda"
    names = [name for name in ("torch", "torch_npu", "triton") if sys.modules.get(name)]
    runtime = getattr(torch, kind)
    return {
        "kind": kind,
        "device": runtime.get_device_name(runtime.current_device()),
        "toolchain": ", ".join(f"{name} {sys.modules[name].__version__}" for name in names),
    }
