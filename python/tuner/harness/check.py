"""Runs the function on a case's inputs, and compares its results with the reference's."""

from __future__ import annotations

from typing import Any

from .case import Case, Passed
from .compare import Errors, Tolerance, compare, tolerances
from .failures import BadInput, WrongResult
from .kernel_file import KernelFile
from .operands import Snapshot, memory_of, results_in, same_bits
from .poison import Poison
from .triton_launches import TritonLaunches


def _compare(
    case: Case, place: int, name: str, actual: Any, expected: Any, bound: Tolerance
) -> Errors:
    """Most runs give the very bits that passed last, and comparing bits costs far less."""
    passed = case.passed.get(place)
    if passed and passed.bound == bound and same_bits(actual, passed.result):
        return passed.errors
    try:
        errors = compare(actual, expected, bound)
    except WrongResult as wrong:
        raise WrongResult(f"{name}: {wrong}") from None
    case.passed[place] = Passed(actual.detach().clone(), bound, errors)
    return errors


def _require_inputs_intact(
    file: KernelFile, case: Case, start: Snapshot, outputs: list[Any]
) -> None:
    allowed = file.setting("overwrites") or []
    if not isinstance(allowed, (list, tuple)):
        raise BadInput(f"{file.path}: `overwrites` must be a list of places or keywords of inputs")
    writable = [*outputs, *case.blanks, *(tensor for tensor, _ in case.updated)]
    memory = {memory_of(tensor) for tensor in writable + case.operands.tensors_at(allowed)}
    for tensor in start.changed():
        # One that starts as zeros is a sum or a lock, and holds nothing that could be lost.
        if memory_of(tensor) not in memory and not start.was_zero(tensor):
            place = case.operands.place_of(tensor)
            raise WrongResult(
                f"input {place!r} was overwritten, but `reference` does not change it. "
                f"If that is meant, set `overwrites = [{place!r}]`"
            )


def check_one_run(
    file: KernelFile, case: Case, poison: Poison, launches: TritonLaunches
) -> list[Errors]:
    """Raises WrongResult."""
    case.pristine.restore()
    for tensor in case.blanks:
        poison.fill(tensor)
    start = Snapshot(case.operands.tensors)
    with poison.allocations():
        actual = results_in(case.call(file.function("run"))) or start.changed()
    launches.require_all_used()
    if len(actual) != len(case.expected):
        raise WrongResult(
            f"the function returned or wrote {len(actual)} results, "
            f"the reference {len(case.expected)}"
        )
    updated = [tensor for tensor, _ in case.updated]
    bounds = tolerances(file.setting, actual, updated)
    names = [f"result {index}" for index in range(len(actual))]
    names += ["an input that the reference updates"] * len(updated)
    pairs = [*zip(actual, case.expected), *case.updated]
    errors = [
        _compare(case, place, name, *pair, bound)
        for place, (name, pair, bound) in enumerate(zip(names, pairs, bounds))
    ]
    _require_inputs_intact(file, case, start, actual)
    # The next run gets this memory back, even where compiled code allocates it.
    for result in actual:
        if result.is_contiguous():
            poison.fill(result)
    return errors


def check(file: KernelFile, case: Case, poison: Poison, launches: TritonLaunches) -> Errors:
    """Gives the worst errors, or raises WrongResult."""
    case.run_reference(file, launches)
    errors = []
    for poison.high in (True, False):  # noqa: B020
        errors += check_one_run(file, case, poison, launches)
    return Errors(max(each.mere for each in errors), max(each.mare for each in errors))
