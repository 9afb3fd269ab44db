"""Compiles the function's kernels while another trial has the device."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .device import Device, Gpu
from .failures import CompileFailed, Failure, describe
from .kernel_file import KernelFile
from .triton_launches import TritonLaunches


class _ShapesOnly(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Tensors meant for the device become meta tensors, on which operators launch nothing."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._kind = device.kind
        self._device = (
            torch.empty(0, device=device.name).device
            if device.is_open
            else torch.device(device.name)
        )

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
        shortcut = _shortcut(name, arguments, keywords)
        return function(*arguments, **keywords) if shortcut is None else shortcut


def _shortcut(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The results of the usual operators, whose own versions for meta tensors import PyTorch's
    compiler, which takes seconds."""
    options = {key: keywords[key] for key in ("dtype", "memory_format") if keywords.get(key)}
    first = arguments[0] if arguments else None
    if not isinstance(first, torch.Tensor):
        is_random = name in ("rand", "randn") and keywords.get("device") == "meta" and arguments
        return torch.empty(*arguments, device="meta", **options) if is_random else None
    if not first.is_meta or keywords.get("device") not in (None, "meta"):
        return None
    if name in ("normal_", "uniform_"):
        return first
    by_number = first.is_floating_point() and [*map(type, arguments[1:])] in ([int], [float])
    if name.endswith("_like") or (name in ("add", "sub", "mul", "div") and by_number):
        return first.to("meta", copy=True, **options)
    return None


class Compiler:
    """With `gpu`, it compiles for that and opens no device."""

    def __init__(self, path: Path, kind: str | None, gpu: Gpu | None = None) -> None:
        self._path = path
        self._gpu = gpu
        self._device = Device(kind, opens=gpu is None)
        self._launches = TritonLaunches(self._device, after_compile=self._finish)
        if gpu:
            driver = _triton_driver()
            driver.get_current_device = lambda: 0
            driver.get_current_stream = lambda device=None: 0
            driver.get_device_capability = lambda device=None: (gpu.major, gpu.minor)

    def prepare(self) -> None:
        launches = self._launches
        launches.compiled = 0
        try:
            with _ShapesOnly(self._device):
                launches.tune(None)
                file = KernelFile(self._path, self._device)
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

    def _finish(self, compiled: Any) -> None:
        """Does what Triton leaves to the first launch, when the device is held."""
        if self._gpu and compiled.metadata.shared > self._gpu.shared_bytes:
            from triton.runtime.errors import OutOfResources

            raise OutOfResources(compiled.metadata.shared, self._gpu.shared_bytes, "shared memory")
        # The launcher is a second build, in C.
        _triton_driver().launcher_cls(compiled.src, compiled.metadata)


def _triton_driver() -> Any:
    from triton.runtime import driver

    driver.active.launcher_cls  # noqa: B018 - Older versions make the driver at its first use.
    return getattr(driver.active, "_obj", driver.active)


def _run_own_prepare(file: KernelFile) -> None:
    operands, function = file.make_operands(), file.function("prepare")
    try:
        operands.pass_to(function)
    except Exception as error:
        raise CompileFailed(describe(error)) from error
