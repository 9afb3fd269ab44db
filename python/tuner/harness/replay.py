"""`inputs`, `run` and `reference` for a launch that `tuner record` saved in $RECORDED_LAUNCHES."""

from __future__ import annotations

import functools
import importlib
import json
import os
from pathlib import Path
from typing import Any

import torch

from .failures import CompileFailed
from .operands import same_bits
from .values import value

# Behind each tensor, where a block without a mask would write.
_GUARD_BYTES = 1 << 16
_MARK = 1.25


@functools.cache
def _read(folder: Path) -> Any:
    return json.loads((folder / "launch.json").read_bytes())


def _folder() -> Path:
    return Path(os.environ["RECORDED_LAUNCHES"], os.environ["launch"])  # noqa: SIM112


def inputs(device: str) -> list[Any]:
    """Each storage as a flat tensor, and then their guards."""
    folder = _folder()
    pairs = [_load(entry, folder, device) for entry in _read(folder)["storages"]]
    storages = [storage for storage, _ in pairs]
    if not any(storage.is_meta for storage in storages):
        _clear_outputs(storages)
    return storages + [guard for _, guard in pairs]


def _load(entry: dict[str, Any], folder: Path, device: str) -> tuple[Any, Any]:
    dtype = getattr(torch, entry["dtype"])
    size = entry["count"] * torch.empty(0, dtype=dtype).element_size()
    memory = torch.full((size + _GUARD_BYTES - size % 16,), 0x5B, dtype=torch.uint8, device=device)
    storage, guard = memory[:size].view(dtype), memory[size:]
    if memory.is_meta or size == 0:
        return storage, guard
    if "file" in entry:
        content = bytearray((folder / entry["file"]).read_bytes())
        memory[:size].copy_(torch.frombuffer(content, dtype=torch.uint8))
    else:
        noise = torch.randn(entry["count"], device=device) * entry["deviation"] + entry["mean"]
        storage.copy_(noise.clamp(entry["least"], entry["most"]))
    return storage, guard


def _after_reference(storages: list[Any], marked: int | None = None) -> list[Any]:
    copies = [storage.clone() for storage in storages]
    if marked is not None:
        copies[marked].fill_(_MARK)
    reference(*copies)
    return copies


def _agree(first: Any, second: Any) -> bool:
    return same_bits(first, second) or torch.allclose(
        first.float(), second.float(), 1e-2, 1e-5, True
    )


def _clear_outputs(storages: list[Any]) -> None:
    """An output held whatever its memory held: NaN, or even the right result of an earlier call."""
    results = _after_reference(storages)
    for place, storage in enumerate(storages):
        if not storage.is_floating_point() or storage.numel() == 0:
            continue
        others = _after_reference(storages, place)
        written = others[place].float() != _MARK
        right = results[place].float()[written]
        pairs = [pair for at, pair in enumerate(zip(others, results)) if at != place]
        pairs.append((others[place].float()[written], right))
        if right.numel() > 0 and all(_agree(*pair) for pair in pairs):
            # Of the size of the results, on which the tolerance depends.
            storage.fill_(
                -1.37 * float(right[:: right.numel() // 4099 + 1].abs().median()) or _MARK
            )
        elif not same_bits(storage, results[place]):
            storage.copy_(storage.float().nan_to_num(0, float("inf"), float("-inf")))


def _decoded(saved: Any) -> Any:
    if isinstance(saved, list):
        return tuple(map(_decoded, saved))
    if isinstance(saved, dict):
        return getattr(importlib.import_module("triton.language"), saved["dtype"])
    return saved


def _launch(storages: tuple[Any, ...], config: dict[str, Any]) -> None:
    launch = _read(_folder())
    values = {**launch["values"], **config}
    key = ",".join(str(values[name]) for name in launch["read"])
    if config and key not in launch["outcomes"]:
        raise CompileFailed("the program's grid or heuristics do not take these sizes")
    grid, *computed = launch["outcomes"][key] if config else launch["recorded"]
    values.update(zip(launch["heuristics"], computed))
    values = {name: _decoded(one) for name, one in values.items()}
    for name, tensor in launch["tensors"].items():
        flat = storages[tensor["storage"]].view(getattr(torch, tensor["dtype"]))
        offset = flat.storage_offset() + tensor["offset"]
        values[name] = flat.as_strided(tensor["shape"], tensor["strides"], offset)
    getattr(importlib.import_module("kernel"), launch["name"])[tuple(grid)](**values)


def reference(*storages: Any) -> None:
    """The kernel as the program launched it."""
    _launch(storages, {})


def run(*storages: Any) -> None:
    _launch(storages, {name: value(name) for name in os.environ["TUNED"].split()})
