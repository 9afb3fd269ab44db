"""Gives each Triton kernel another `run` at its first launch. Later ones pay nothing for that."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from .kernel import Kernel

Run = Callable[..., Any]
# Gets a kernel and the `run` that it has, and gives the one that it is to have.
Choose = Callable[[Kernel, Run], Run]

_choose: list[Choose] = []


def intercept(choose: Choose) -> None:
    """Now, or when the program imports Triton. A later call replaces `choose`."""
    is_first, _choose[:] = not _choose, [choose]
    if is_first and "triton" in sys.modules:
        _patch_all()
    elif is_first:
        sys.meta_path.insert(0, _AfterTriton())


class _AfterTriton:
    def __init__(self) -> None:
        self._is_looking = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "triton" or self._is_looking:
            return None
        self._is_looking = True
        spec: Any = importlib.util.find_spec(name)
        self._is_looking = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                _patch_all()

            spec.loader.exec_module = execute_and_patch
        return spec


def _patch_all() -> None:
    """Kernels and all that wrap them, such as autotuners, share one base."""
    from triton.runtime.jit import KernelInterface

    pending = KernelInterface.__subclasses__()
    while pending:
        _patch(kind := pending.pop())
        pending += kind.__subclasses__()
    KernelInterface.__init_subclass__ = classmethod(lambda kind, **_: _patch(kind))


def _patch(kind: Any) -> None:
    original = vars(kind).get("run")
    if original is None or hasattr(original, "__wrapped_by_tuner__"):
        return

    def first_run(wrapper: Any, *arguments: Any, **keywords: Any) -> Any:
        if "run" in vars(wrapper):  # Called through `super()`, or through the class.
            return original(wrapper, *arguments, **keywords)
        kernel = Kernel.of(wrapper)
        # Only the outermost sees a launch as the program wrote it.
        for layer in kernel.layers if kernel else [wrapper]:
            if unpatched := getattr(type(layer).run, "__wrapped_by_tuner__", None):
                layer.run = unpatched.__get__(layer)
        if kernel:
            wrapper.run = _choose[0](kernel, original.__get__(wrapper))
        return vars(wrapper).get("run", original.__get__(wrapper))(*arguments, **keywords)

    vars(first_run)["__wrapped_by_tuner__"] = original
    kind.run = first_run
