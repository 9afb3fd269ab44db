"""A case's inputs and right results, which a worker keeps from trial to trial."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .compare import Errors, Tolerance
from .dependence import Readings, fingerprint, is_plain
from .device import Device
from .failures import BadInput
from .kernel_file import KernelFile
from .operands import Snapshot, leaves
from .poison import Poison
from .triton_launches import TritonLaunches

# Of inputs, beside those of the case in use. Each is held up to six times.
_MOST_KEPT_BYTES = {"npu": 1 << 30, "cuda": 1 << 30, "cpu": 1 << 27}
_MOST_KEPT_CASES = 64


class Passed(NamedTuple):
    result: Any
    bound: Tolerance
    errors: Errors


class Case:
    def __init__(self, file: KernelFile, poison: Poison, device: Device, seed: int = 0) -> None:
        self._device = device
        self._readings = Readings()
        with poison.blanks() as self.blanks, self._readings.recording():
            self.operands = file.make_operands(seed)
        self._fingerprint = _fingerprint_of(file)
        self.pristine = Snapshot(self.operands.tensors)
        self.bytes = sum(each.numel() * each.element_size() for each in self.operands.tensors)
        self.expected: list[Any] = []
        # The inputs that the reference updates, each with what it leaves there.
        self.updated: list[tuple[Any, Any]] = []
        # By its place among the results and the updated inputs, the last one that was right.
        self.passed: dict[int, Passed] = {}
        self._other: Case | None = None
        # For the other case: the last results that were right.
        self.shown: list[Any] = []

    def other(self, file: KernelFile, poison: Poison) -> Case:
        """The same case from a seed that nobody can know beforehand."""
        if self._other is None:
            self._other = Case(file, poison, self._device, 1 + secrets.randbits(30))
        return self._other

    def forget_other(self) -> None:
        self._other = None

    def fits(self, wanted: Any) -> bool:
        return bool(self._fingerprint == wanted) and self._readings.still_hold()

    def can_be_kept(self) -> bool:
        """An object among the inputs could bring an earlier trial's code with it."""
        return all(isinstance(leaf, torch.Tensor) or is_plain(leaf) for leaf in self.operands.all)

    def call(self, function: Callable[..., Any]) -> Any:
        returned = self.operands.pass_to(function)
        self._device.synchronize()
        return returned

    def run_reference(self, file: KernelFile, launches: TritonLaunches) -> None:
        if self.expected:
            return
        self.pristine.restore()
        with launches.untuned(), self._readings.recording():
            returned = leaves(self.call(file.function("reference")))
        # Holding on to these keeps right answers out of the memory that is free for reuse.
        self._originals = [torch.as_tensor(leaf) for leaf in returned] or self.pristine.changed()
        if not self._originals:
            raise BadInput(f"{file.path}: the reference returns nothing and writes to no input")
        self.updated = [(tensor, tensor.detach().clone()) for tensor in self.pristine.changed()]
        self.expected = [result.detach().clone() for result in self._originals]


def _fingerprint_of(file: KernelFile) -> Any:
    reference = file.function("reference") if callable(file.setting("reference")) else None
    return fingerprint([file.inputs(), reference])


class Cases:
    def __init__(self, poison: Poison, device: Device) -> None:
        self._poison = poison
        self._device = device
        # The one that was used last comes first.
        self._kept: list[Case] = []

    def find_or_make(self, file: KernelFile) -> Case:
        wanted = _fingerprint_of(file)
        found = next((case for case in self._kept if case.fits(wanted)), None)
        others = [case for case in self._kept[:_MOST_KEPT_CASES] if case is not found]
        while sum(case.bytes for case in others) > _MOST_KEPT_BYTES[self._device.kind]:
            others.pop()
        self._kept = others
        case = found or Case(file, self._poison, self._device)
        if case.can_be_kept():
            self._kept.insert(0, case)
        return case
