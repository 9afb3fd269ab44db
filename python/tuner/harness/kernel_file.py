"""The user's file, which names a function, its inputs and a reference."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import random
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import torch

from .device import Device
from .failures import BadInput
from .operands import Operands
from .values import values_for


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Built-in functions have no signature.
        return []


class KernelFile:
    def __init__(self, path: Path, device: Device) -> None:
        self.path = path
        self._device = device
        # Python tells edits apart by size and whole seconds, which two trials can share.
        sys.dont_write_bytecode = True
        sys.path[:0] = [str(path.resolve().parent), str(Path.cwd())]
        name = "tuner_kernel_file"
        loader = SourceFileLoader(name, str(path.resolve()))
        spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
        assert spec is not None
        self._module = sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(self._module)
        device.select()  # The user's modules may have chosen another.

    def is_loaded(self) -> bool:
        return sys.modules.get(self._module.__name__) is self._module

    def setting(self, name: str) -> Any:
        """None if the file has no such name."""
        return getattr(self._module, name, None)

    def _defined(self, name: str) -> Any:
        if not callable(function := self.setting(name)):
            raise BadInput(f"{self.path} defines no function '{name}'")
        return function

    def function(self, name: str) -> Callable[..., Any]:
        """The function `name`, with the study's values for its keyword-only parameters."""
        function = self._defined(name)
        wanted = [each for each in _parameters(function) if each.kind is each.KEYWORD_ONLY]
        return functools.partial(function, **values_for(wanted))

    def inputs(self) -> Callable[[], Any]:
        """The function `inputs`, with the study's values and the device."""
        inputs = self._defined("inputs")
        parameters = _parameters(inputs)
        values = values_for(each for each in parameters if each.name != "device")
        if any(each.name == "device" for each in parameters):
            values["device"] = self._device.name
        return functools.partial(inputs, **values)

    def make_operands(self, seed: int = 0) -> Operands:
        """The same for one seed in every trial, so that errors can be compared."""
        random.seed(seed)
        torch.manual_seed(seed)
        if numpy := sys.modules.get("numpy"):
            numpy.random.seed(seed)
        # Many a test seeds PyTorch itself, and would get the same inputs for each of our seeds.
        manual_seed = torch.manual_seed
        torch.manual_seed = lambda own: manual_seed(own + seed)
        try:
            operands = Operands(self.inputs()())
        finally:
            torch.manual_seed = manual_seed
        for tensor in operands.tensors:
            if tensor.device.index not in (None, self._device.index):
                raise BadInput(
                    f"{self.path}: an input is on {tensor.device}, but this trial has "
                    f"{self._device.name}: give `inputs` a parameter `device`, and use it"
                )
        return operands
