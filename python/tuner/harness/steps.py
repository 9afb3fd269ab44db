"""The steps on a device. A command takes one or two, and a worker those of many trials."""

from __future__ import annotations

import os
from pathlib import Path

import torch

from .audit import OtherInputs, TimedResults
from .calls import Calls
from .case import Case, Cases
from .check import check, check_one_run
from .compare import Tolerance, compare
from .device import Device
from .kernel_file import KernelFile
from .poison import Poison
from .tampering import Instruments
from .timing import Timer, TimingOptions
from .triton_launches import TritonLaunches


def _is_decisive() -> bool:
    """A search's first timing of a candidate is not. A winner is timed again, without a best."""
    return "TUNER_BEST_US" not in os.environ


class DeviceSteps:
    def __init__(self, path: Path, device: Device, timing: TimingOptions) -> None:
        self._path = path
        self._device = device
        self._poison = Poison()
        self._launches = TritonLaunches(device)
        self._cases = Cases(self._poison, device)
        self._timer = Timer(device, timing)
        self._instruments = Instruments(device)
        self._loaded: tuple[KernelFile, Case] | None = None
        self._loaded_for: object = None

    def warm_up(self) -> None:
        """CUDA loads each operator when it first runs, which is best done during a build."""
        if self._device.kind == "cuda" and torch.version.cuda:
            some = torch.randn(256, 256, device=self._device.name)
            compare((some @ some).half(), some @ some, Tolerance())

    def check(self, alone: bool = False) -> None:
        """`alone` if no timing follows in this process, which would try other inputs."""
        with self._instruments.guarded():
            file, case = self._load()
            self._launches.tune(file.setting("launch_keywords"))
            errors = check(file, case, self._poison, self._launches)
            if alone and _is_decisive():
                case.pristine.restore()
                calls = Calls(file.function("run"), case.operands, self._device, None)
                OtherInputs(file, case, self._poison, self._launches, calls).require_honest(None)
        print(f"metric.mere={errors.mere:.6g}")
        print(f"metric.mare={errors.mare:.6g}")
        for name, fact in self._launches.build_facts():
            print(f"metric.{name}={fact}")
        print("harness: check passed", flush=True)

    def measure(self) -> None:
        with self._instruments.guarded():
            file, case = self._load()
            self._launches.tune(file.setting("launch_keywords"))
            case.pristine.restore()
            calls = self._timer.begin(file.function("run"), case.operands)
            self._instruments.require_intact()
            audits = _is_decisive() and not self._timer.is_outside and file.setting("reference")
            timed = TimedResults(case, self._poison)
            contends = self._timer.measure(calls, timed.take if audits else None)
            self._launches.require_all_used()
            if audits:
                self._audit(file, case, calls, timed)
            elif contends and case.expected:
                # Some faults show only after many launches, and must not be left to the next trial.
                check_one_run(file, case, self._poison, self._launches)

    def _audit(self, file: KernelFile, case: Case, calls: Calls, timed: TimedResults) -> None:
        case.run_reference(file, self._launches)
        # A function that is only timed here need not give results.
        if not (case.passed or timed or case.blanks or case.updated):
            return
        check_one_run(file, case, self._poison, self._launches)
        timed.require_right()
        # New inputs are never in the cache, so known ones must not be either.
        calls.flush = self._timer.flush()
        other = OtherInputs(file, case, self._poison, self._launches, calls)
        other.require_honest(self._timer.slack_us)

    def reference(self) -> None:
        with self._instruments.guarded():
            file, case = self._load()
            case.pristine.restore()
            with self._launches.untuned():
                name = "library" if file.setting("library") else "reference"
                self._timer.measure(self._timer.begin(file.function(name), case.operands))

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
