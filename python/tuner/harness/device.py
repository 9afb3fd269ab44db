"""Finds PyTorch and selects $TUNER_DEVICE."""

from __future__ import annotations

import importlib
import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from .failures import HostFault, describe

_SOURCE_CANN = (
    "run `source /usr/local/Ascend/cann/set_env.sh`, or the set_env.sh of your install, "
    "before the runner starts or as the study's `setup`"
)


def _import(name: str, advice: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError, RuntimeError) as error:
        cause = describe(error)
        raise HostFault(f"{sys.executable} cannot import {name} ({cause}): {advice}") from error


@dataclass(frozen=True)
class Gpu:
    """What Triton would otherwise open a context to ask, in each compiler."""

    major: int
    minor: int
    shared_bytes: int


def kind_of_host() -> str:
    return "npu" if find_spec("torch_npu") else "cuda"


def require_cann() -> str:
    """Gives its folder."""
    if not (home := os.environ.get("ASCEND_HOME_PATH")):
        raise HostFault(f"CANN is not set up, as $ASCEND_HOME_PATH is not: {_SOURCE_CANN}")
    return home


class Device:
    """`kind` is "npu", "cuda", "cpu", or None for the host's accelerator. Imports PyTorch."""

    def __init__(self, kind: str | None, *, opens: bool = True) -> None:
        self.kind = kind or kind_of_host()
        self.is_open = opens
        if self.kind == "npu":
            # Before torch, which loads torch_npu by itself and then fails obscurely.
            require_cann()
            _import("torch_npu", f"install it, and {_SOURCE_CANN}")
        # The runner numbers GPUs as nvidia-smi does.
        os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
        torch = _import("torch", "put the Python that has PyTorch first on the PATH")
        self.runtime: Any = None if self.kind == "cpu" else getattr(torch, self.kind)
        self.index = 0 if self.kind == "cpu" else int(os.environ.get("TUNER_DEVICE", "0"))
        self.name = f"{self.kind}:{self.index}" if self.runtime else "cpu"
        if opens and self.runtime and self.index >= (count := self.runtime.device_count()):
            raise HostFault(
                f"there is no {self.name}: PyTorch sees {count} such devices. "
                "An NPU needs torch_npu, and a function for the CPU needs --device cpu"
            )
        self.select()

    def select(self) -> None:
        if self.runtime and self.is_open:
            self.runtime.set_device(self.index)

    def synchronize(self) -> None:
        if self.runtime:
            self.runtime.synchronize()
