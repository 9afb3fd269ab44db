"""Runs the function and the reference on the same inputs, and compares them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .compare import Errors, Tolerance, compare
from .device import Device
from .failures import BadInput, WrongResult
from .kernel_file import KernelFile
from .operands import Operands, Snapshot, leaves
from .poison import Poison
from .triton_launches import TritonLaunches


def _results(
    function: Callable[..., Any], operands: Operands, before: Snapshot, device: Device
) -> list[Any]:
    """What the function returns, or else the operands that it wrote to."""
    returned = operands.pass_to(function)
    device.synchronize()
    return [torch.as_tensor(leaf) for leaf in leaves(returned)] or before.changed()


def _compare_all(actual: list[Any], expected: list[Any], tolerance: Tolerance) -> list[Errors]:
    if len(actual) != len(expected):
        raise WrongResult(
            f"the function returned or wrote {len(actual)} results, the reference {len(expected)}"
        )
    errors = []
    for index, (one, wanted) in enumerate(zip(actual, expected)):
        try:
            errors.append(compare(one, wanted, tolerance))
        except WrongResult as wrong:
            raise WrongResult(f"result {index}: {wrong}") from None
    return errors


def check(file: KernelFile, device: Device, poison: Poison, launches: TritonLaunches) -> None:
    """Prints the errors and the pass line, or raises WrongResult."""
    function, reference = file.function("run"), file.function("reference")
    tolerance = Tolerance(file.setting("rtol"), file.setting("atol"))
    with poison.blanks() as blanks:
        operands = file.make_operands()
    before = Snapshot(operands.tensors)

    with launches.untuned():
        originals = _results(reference, operands, before, device)
    if not originals:
        raise BadInput(f"{file.path}: the reference returns nothing and writes to no input")
    # Holding on to the originals keeps right answers out of the memory that is free for reuse.
    expected = [result.detach().clone() for result in originals]
    written = [(tensor, tensor.detach().clone()) for tensor in before.changed()]

    errors = []
    for high in (True, False):
        poison.high = high
        before.restore()
        for tensor in blanks:
            poison.fill(tensor)
        start = Snapshot(operands.tensors)
        with poison.allocations():
            actual = _results(function, operands, start, device)
        launches.require_all_used()
        errors += _compare_all(actual, expected, tolerance)
        for tensor, wanted in written:
            try:
                errors.append(compare(tensor, wanted, tolerance))
            except WrongResult as wrong:
                raise WrongResult(f"an input that the reference updates: {wrong}") from None
        # The second run gets this memory back, even where compiled code allocates it.
        while high and actual:
            if actual[-1].is_contiguous():
                poison.fill(actual[-1])
            actual.pop()
    print(f"metric.mere={max(each.mere for each in errors):.6g}")
    print(f"metric.mare={max(each.mare for each in errors):.6g}")
    print("harness: check passed", flush=True)
