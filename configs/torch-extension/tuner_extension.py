"""Runs Python on the trial's device, with the extension $MODULE that the trial has built.

Usage: tuner_extension.py (-m MODULE | SCRIPT) [ARGUMENT]...

An installed copy would easily run instead, and all trials would time alike. So the extension is
imported from tuner-site alone, and the run fails if any of its libraries came from elsewhere.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

WORKSPACE = Path.cwd().resolve()
SITE = WORKSPACE / "tuner-site"


def _tensor(item: dict[str, Any], shape: list[int], device: str) -> Any:
    import torch

    dtype = getattr(torch, item["dtype"])
    if dtype.is_floating_point:
        return torch.randn(shape).to(dtype).to(device)
    low, high = item.get("range", (0, 1))
    return torch.randint(low, high + 1, shape).to(dtype).to(device)


def case_inputs(device: str) -> tuple[Any, ...]:
    """The inputs of this trial's JSONL case, in its order. Tensors are random."""
    inputs = []
    for item in json.loads(Path(os.environ["TUNER_CASE_FILE"]).read_text("utf-8"))["inputs"]:
        if item["type"] == "tensor":
            inputs.append(_tensor(item, item["shape"], device))
        elif item["type"] == "tensor_list":
            inputs.append([_tensor(item, shape, device) for shape in item["shapes"]])
        else:
            inputs.append(item.get("value"))
    return tuple(inputs)


class _SiteFirst:
    """Finds the extension before sys.path can, which tests often put their own folders on."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(SITE)]) if name == os.environ["MODULE"] else None


def _strays() -> list[str]:
    """The loaded libraries that have the name of one that was built, and lie outside."""
    built = {path.name for path in SITE.rglob("*.so*")}
    lines = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    loaded = {Path(line[line.index("/") :]) for line in lines if "/" in line}
    # Every extension may call its library _C, as PyTorch itself does.
    return sorted(
        str(path)
        for path in loaded
        if path.name in built
        and not path.is_relative_to(WORKSPACE)
        and (not path.name.startswith("_C.") or os.environ["MODULE"] in path.parts)
    )


def _run(arguments: list[str]) -> str | int | None:
    try:
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as ending:
        return ending.code
    return 0


def main() -> str | int | None:
    module = os.environ["MODULE"]
    if _SiteFirst.find_spec(module) is None:
        return f"error: the build left no module {module} in {SITE}"
    sys.meta_path.insert(0, _SiteFirst)
    sys.path.insert(1, str(SITE))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SITE), os.getenv("PYTHONPATH")]))

    import torch
    import torch_npu  # noqa: F401 (it adds torch.npu)

    torch.npu.set_device(int(os.environ["TUNER_DEVICE"]))
    status = _run(sys.argv[1:])
    if strays := _strays():
        return f"error: {module} loaded {strays[0]}, not the library in {SITE}"
    if not status and module not in sys.modules:
        return f"error: {module} was never imported, so the code that was built did not run"
    return status


if __name__ == "__main__":
    sys.exit(main())
