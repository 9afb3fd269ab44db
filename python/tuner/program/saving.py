"""Saves a launch's arguments as JSON and raw bytes, which can be loaded without running code."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .kernel import is_dtype
from .source import NotReplayable, dtype_name

# Larger tensors of floats are replayed with random numbers of the same size.
_MOST_BYTES_OF_FLOATS = 32 << 20
_SAMPLES = 1 << 16


def write_privately(path: Path, content: Any) -> None:
    """By rename, so that a killed program leaves no half of a file."""
    draft = path.with_name(f".{threading.get_native_id()}.{path.name}")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
    draft.rename(path)


def write_json(path: Path, value: Any) -> None:
    write_privately(path, json.dumps(value, default=encode).encode())


def encode(value: Any) -> Any:
    if type(value).__name__ == "constexpr":
        return value.value
    if is_dtype(value):
        return {"dtype": dtype_name(value, sys.modules["triton"].language)}
    raise NotReplayable(f"it takes a {type(value).__name__}, which cannot be saved")


def save_arguments(given: Mapping[str, Any], folder: Path, room_bytes: int) -> dict[str, Any]:
    """Each tensor's whole storage, since a kernel may reach all of it. Tensors may share one."""
    torch = sys.modules["torch"]
    places: dict[int, int] = {}
    storages: list[dict[str, Any]] = []
    tensors = {}
    for name, value in given.items():
        if not isinstance(value, torch.Tensor):
            continue
        storage = getattr(value, "untyped_storage", value.storage)()
        if storage.data_ptr() not in places:
            places[storage.data_ptr()] = len(storages)
            count = storage.nbytes() // value.element_size()
            flat = value.detach().as_strided((count,), (1,), 0)
            storages.append(_save(name, flat, folder / f"{len(storages)}.bin", room_bytes))
            room_bytes -= storage.nbytes() * ("file" in storages[-1])
        tensors[name] = {
            "storage": places[storage.data_ptr()],
            "dtype": _name_of(value.dtype),
            "shape": list(value.shape),
            "strides": list(value.stride()),
            "offset": value.storage_offset(),
        }
    return {"storages": storages, "tensors": tensors}


def _name_of(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _save(name: str, flat: Any, path: Path, room_bytes: int) -> dict[str, Any]:
    size = flat.numel() * flat.element_size()
    entry = {"dtype": _name_of(flat.dtype), "count": flat.numel()}
    if flat.is_floating_point() and size > min(room_bytes, _MOST_BYTES_OF_FLOATS):
        sample = flat[:: flat.numel() // _SAMPLES | 1].cpu().float().nan_to_num(0, 0, 0)
        low, middle, high = sample.quantile(sample.new_tensor([0.16, 0.5, 0.84])).tolist()
        spread = {"mean": middle, "deviation": (high - low) / 2}
        return {**entry, **spread, "least": sample.min().item(), "most": sample.max().item()}
    if size > room_bytes:
        raise NotReplayable(f"its argument {name} has {size >> 20} MiB, past --max-gib")
    on_host = flat.cpu()
    write_privately(path, ctypes.string_at(on_host.data_ptr(), size))
    return {**entry, "file": path.name}
