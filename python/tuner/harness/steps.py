"""The steps on a device. A command takes one or two, and a worker those of many trials."""

from __future__ import annotations

import os
from pathlib import Path

import torch

from .case import Case, Cases
from .check import check, check_one_run
from .compare import Tolerance, compare
from .device import Device
from .kernel_file import KernelFile
from .poison import Poison
from .timing import Timer, TimingOptions
from .triton_launches import TritonLaunches


class DeviceSteps:
    def __init__(self, path: Path, device: Device, timing: TimingOptions) -> None:
        self._path = path
        self._device = device
        self._poison = Poison()
        self._launches = TritonLaunches(device)
        self._cases = Cases(self._poison, device)
        self._timer = Timer(device, timing)
        self._loaded: tuple[KernelFile, Case] | None = None
        self._loaded_for: object = None

    def warm_up(self) -> None:
        """CUDA loads each operator when it first runs, which is best done during a build."""
        if self._device.kind == "cuda" and torch.version.cuda:
            some = torch.randn(256, 256, device=self._device.name)
            compare((some @ some).half(), some @ some, Tolerance())

    def check(self) -> None:
        file, case = self._load()
        self._launches.tune(file.setting("launch_keywords"))
        check(file, case, self._poison, self._launches)

    def measure(self) -> None:
        file, case = self._load()
        self._launches.tune(file.setting("launch_keywords"))
        case.pristine.restore()
        contends = self._timer.measure(file.function("run"), case.operands)
        self._launches.require_all_used()
        # Some faults show only after many launches, and must not be left to the next trial.
        if contends and case.expected:
            check_one_run(file, case, self._poison, self._launches)

    def reference(self) -> None:
        file, case = self._load()
        case.pristine.restore()
        with self._launches.untuned():
            name = "library" if file.setting("library") else "reference"
            self._timer.measure(file.function(name), case.operands)

    def _load(self) -> tuple[KernelFile, Case]:
        """Once for the steps of one trial."""
        trial = (os.getcwd(), {**os.environ, "TUNER_OUTPUT": ""})
        if self._loaded is None or trial != self._loaded_for or not self._loaded[0].is_loaded():
            self._loaded = None
            self._launches.tune(None)
            file = KernelFile(self._path, self._device)
            self._loaded = file, self._cases.find_or_make(file)
            self._loaded_for = (os.getcwd(), {**os.environ, "TUNER_OUTPUT": ""})
        return self._loaded
