"""The versions that results depend on. A search waits for them, so PyTorch is not imported."""

from __future__ import annotations

import importlib
import re
from importlib.util import find_spec
from pathlib import Path

from .device import Device, kind_of_host, require_cann


def _version_of(name: str, folder: Path, kind: str) -> str:
    for file in (folder / "version.py", folder / "__init__.py"):
        text = file.read_text(errors="replace") if file.is_file() else ""
        if written := re.search(r"""^__version__ = (['"])(.*)\1$""", text, re.MULTILINE):
            return written[2]
    # This build computes it.
    Device(kind, opens=False)
    return str(importlib.import_module(name).__version__)


def print_versions(kind: str | None) -> None:
    kind = kind or kind_of_host()
    cann = require_cann() if kind == "npu" else None
    if not find_spec("torch") or (cann and not find_spec("torch_npu")):
        Device(kind)  # It says what is missing.
    for name in ("torch", "torch_npu", "triton"):
        if spec := find_spec(name):
            print(name, _version_of(name, Path(spec.origin or "").parent, kind))
    if cann:
        # CANN installs each version into a folder of that name, and links `latest` to one.
        print("CANN", Path(cann).resolve().name)
