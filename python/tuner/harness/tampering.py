"""Notices code under test that replaces what times and judges it, or prints times of its own."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import torch

from .device import Device
from .failures import WrongResult

# Libraries such as torch_npu replace much else of PyTorch, and mean no harm.
_OF_TENSORS = ("__gt__", "__ne__", "__sub__", "abs", "clone", "copy_", "fill_", "isnan", "sum")
_OF_RUNTIME = ("Event", "synchronize", "_sleep", "CUDAGraph", "NPUGraph")
_OF_EVENTS = ("record", "query", "elapsed_time")


def _own_parts() -> Iterator[Any]:
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            yield module
            classes = (each for each in vars(module).values() if isinstance(each, type))
            yield from (each for each in classes if each.__module__ == name)


class _WithoutTimes:
    """A stream that holds back what the runner would take for samples."""

    def __init__(self, stream: Any, forged: list[str]) -> None:
        self._stream = stream
        self._forged = forged

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        if re.search(r"(?m)^\s*time_us=", text):
            self._forged.append(text)
            return len(text)
        return self._stream.write(text)


class Instruments:
    """Make it before the user's modules load."""

    def __init__(self, device: Device) -> None:
        watched: list[tuple[Any, Any]] = [
            (time, ("perf_counter", "monotonic")),
            (torch, ("equal",)),
            (torch.Tensor, _OF_TENSORS),
        ]
        if device.runtime:
            watched += [(device.runtime, _OF_RUNTIME), (device.runtime.Event, _OF_EVENTS)]
        for part in _own_parts():
            watched.append((part, [name for name in vars(part) if not name.startswith("__")]))
        self._sound = [
            (owner, name, vars(owner).get(name)) for owner, names in watched for name in names
        ]

    @contextmanager
    def guarded(self) -> Iterator[None]:
        forged: list[str] = []
        output, errors = _WithoutTimes(sys.stdout, forged), _WithoutTimes(sys.stderr, forged)
        try:
            with redirect_stdout(output), redirect_stderr(errors):  # type: ignore[type-var]
                yield
        finally:
            self.require_intact()
        if forged:
            raise WrongResult(f"the code printed a time of its own: {forged[0].split()[0]}")

    def require_intact(self) -> None:
        """Puts back what was replaced, for the worker's next trial."""
        replaced = [each for each in self._sound if vars(each[0]).get(each[1]) is not each[2]]
        for owner, name, sound in replaced:
            if sound is None:
                delattr(owner, name)
            else:
                setattr(owner, name, sound)
        for owner, name, _ in replaced:
            raise WrongResult(
                f"the code replaced {owner.__name__}.{name}, which times or checks it"
            ) from None
