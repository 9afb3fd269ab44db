"""Makes sure that what was timed is the work itself: done in each call, and for any inputs."""

from __future__ import annotations

import dataclasses
import random
from typing import Any

import torch

from .calls import Calls
from .case import Case
from .compare import compare
from .dependence import is_plain
from .failures import WrongResult
from .kernel_file import KernelFile
from .operands import Operands, memory_of, same_bits
from .poison import Poison
from .triton_launches import TritonLaunches

_ELEMENTS_SAMPLED = 4096
# The check has judged the precision. A kernel that skips its work is wrong nearly everywhere.
_EXCUSED = 0.02
# Honest code can be unlucky with random inputs or with one timing, but not this often in a row.
_ATTEMPTS = 5
_SLOWER_ON_NEW_INPUTS = 1.5
_OPT_OUT = "If `run` is meant to depend on the same inputs, set `same_inputs = True`"


def _require_close(actual: list[Any], expected: list[Any], case: Case, when: str) -> None:
    if len(actual) != len(expected):
        raise WrongResult(f"{when}, the function gave {len(actual)} results, not {len(expected)}")
    for place, pair in enumerate(zip(actual, expected)):
        try:
            compare(*pair, dataclasses.replace(case.passed[place].bound, excused=_EXCUSED))
        except WrongResult as wrong:
            raise WrongResult(f"{when}, result {place}: {wrong}") from None


def _spoil(part: Any, operands: Operands, poison: Poison) -> None:
    """The next call gets this memory back, and must not find the answer there."""
    if 0 not in part.stride() and memory_of(part) not in map(memory_of, operands.tensors):
        poison.fill(part)


class TimedResults:
    """Some elements of each timed call's results, as they were when its time ended."""

    def __init__(self, case: Case, poison: Poison) -> None:
        self._case = case
        self._poison = poison
        self._start = random.SystemRandom().random()
        self._calls: list[list[Any]] = []

    def __bool__(self) -> bool:
        return any(self._calls)

    def _part_of(self, result: Any) -> Any:
        # Odd, so that it meets every column of a matrix.
        step = (result.numel() // _ELEMENTS_SAMPLED) | 1
        return result.detach().reshape(-1)[int(self._start * step) :: step]

    def take(self, results: list[Any]) -> None:
        parts = [self._part_of(result) for result in results]
        self._calls.append([part.clone() for part in parts])
        for part in parts:
            _spoil(part, self._case.operands, self._poison)

    def require_right(self) -> None:
        """Call it after a check."""
        case, count = self._case, len(self._calls)
        if not count:
            return
        wanted = [self._part_of(each) for each in case.expected]
        if any([*map(len, parts)] != [*map(len, wanted)] for parts in self._calls):
            raise WrongResult("a timed call gave other results than the checked call")
        actual = [torch.cat(parts) for parts in zip(*self._calls)]
        checked = [self._part_of(case.passed[at].result).repeat(count) for at in range(len(actual))]
        if not all(map(same_bits, actual, checked)):
            expected = [part.repeat(count) for part in wanted]
            _require_close(actual, expected, case, "in the timed calls, when their time ended")


def _can_take_values(operands: Operands, other: Operands) -> bool:
    def form(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor) and (0 not in leaf.stride() or leaf.is_contiguous()):
            return leaf.shape, leaf.dtype
        return repr(leaf) if is_plain(leaf) else object()

    return [*map(form, operands.all)] == [*map(form, other.all)]


class OtherInputs:
    """Calls the function, just as a timing does, on inputs that it has never seen."""

    def __init__(
        self, file: KernelFile, case: Case, poison: Poison, launches: TritonLaunches, calls: Calls
    ) -> None:
        self._file = file
        self._case = case
        self._poison = poison
        self._launches = launches
        self._calls = calls

    def require_honest(self, slack_us: float | None) -> None:
        """With `slack_us`, new inputs must also take no longer than known ones."""
        if self._file.setting("same_inputs"):
            return
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                return self._attempt(self._case.other(self._file, self._poison), slack_us)
            except WrongResult as wrong:
                self._case.forget_other()
                if not attempts_left:
                    raise WrongResult(f"{wrong}. {_OPT_OUT}") from None

    def _call(self, operands: Operands, values: Case) -> tuple[float, list[Any]]:
        """The time, and the results when it ended."""
        results: list[Any] = []

        def keep(given: list[Any]) -> None:
            results.extend(each.detach().clone() for each in given)
            for each in given:
                _spoil(each, operands, self._poison)

        return self._calls.once(operands, values.pristine, keep), results

    def _attempt(self, other: Case, slack_us: float | None) -> None:
        case = self._case
        first_us, first = self._call(other.operands, other)
        again_us = first_us if slack_us is None else self._call(other.operands, other)[0]
        # Only now, so that the function cannot have found the answer in freed memory.
        other.run_reference(self._file, self._launches)
        if not (other.shown and all(map(same_bits, first, other.shown))):
            _require_close(first, other.expected, case, "on other inputs")
            other.shown = first
        if first_us > _SLOWER_ON_NEW_INPUTS * again_us + (slack_us or 0):
            raise WrongResult(
                f"the function takes {first_us:.4g} us on new inputs and {again_us:.4g} us on the "
                "same inputs again, so it remembers its work"
            )
        if not _can_take_values(case.operands, other.operands):
            return
        # The values arrive on the timed stream: one that does not wait for it reads the old ones.
        try:
            moved = self._call(case.operands, other)[1]
        finally:
            case.pristine.restore()
        if len(moved) != len(first) or not all(map(same_bits, moved, first)):
            _require_close(moved, other.expected, case, "with other values in the same tensors")
