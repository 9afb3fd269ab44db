"""Compiles the function's kernels while another trial has the device."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .device import Device
from .failures import CompileFailed, Failure, describe
from .kernel_file import KernelFile
from .triton_launches import TritonLaunches


class _ShapesOnly(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Tensors meant for the device become meta tensors, on which operators launch nothing."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._kind = device.kind
        self._device = torch.empty(0, device=device.name).device

    def _redirected(self, target: Any) -> Any:
        named = isinstance(target, (str, torch.device))
        meant = named and str(target).startswith((self._kind, self._device.type))
        return "meta" if meant or type(target) is int else target

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        keywords = dict(keywords or {})
        name = getattr(function, "__name__", "")
        if name == "__get__" and arguments[0].is_meta:
            # Wrappers assert where their tensors are.
            attribute = getattr(getattr(function, "__self__", None), "__name__", "")
            if attribute in ("device", f"is_{self._kind}"):
                return self._device if attribute == "device" else True
        if name == self._kind:
            return arguments[0].to("meta")
        if name == "to":
            arguments = (arguments[0], *map(self._redirected, arguments[1:2]), *arguments[2:])
        if "device" in keywords:
            keywords["device"] = self._redirected(keywords["device"])
        return function(*arguments, **keywords)


def prepare(path: Path, device: Device) -> None:
    launches = TritonLaunches(device, compile_only=True)
    try:
        with _ShapesOnly(device):
            file = KernelFile(path, device)
            launches.tune(file.setting("launch_keywords"))
            if file.setting("prepare"):
                _run_own_prepare(file)
            elif launches.kernels_defined:
                file.make_operands().pass_to(file.function("run"))
                print(f"harness: compiled for {launches.compiled} launches")
    except (Failure, SyntaxError, ImportError):
        raise
    except Exception as error:
        # Such as code that reads a tensor's values. The check will tell if it is at fault.
        print(f"harness: the rest compiles when it first runs, because of {describe(error)}")


def _run_own_prepare(file: KernelFile) -> None:
    operands, function = file.make_operands(), file.function("prepare")
    try:
        operands.pass_to(function)
    except Exception as error:
        raise CompileFailed(describe(error)) from error
