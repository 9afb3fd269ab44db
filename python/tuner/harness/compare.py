"""Judges a result against the reference's."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .failures import BadInput, WrongResult

# By the result's dtype: the tolerance, and the least divisor in a relative error.
_BY_DTYPE = {
    "float64": (1e-7, 2**-13),
    "float32": (1e-4, 2**-13),
    "float16": (1e-3, 2**-10),
    "bfloat16": (8e-3, 2**-7),
    "float8_e4m3fn": (2**-3, 2**-3),
    "float8_e5m2": (2**-2, 2**-2),
}
# A kernel for 16 bits rounds terms of its sums too, as attention does with its weights. The error
# of a sum then follows the size of its row, however small the sum is itself. So a few elements may
# be off by this many tolerances of their row's usual size.
_ROUNDED_TERMS = {torch.float16: 4, torch.bfloat16: 4}
_MOST_EXCUSED = 0.03
# A shared `atol` allows no more than this share of a result's usual size.
_MOST_OF_SHARED = 0.25


@dataclass(frozen=True)
class Tolerance:
    """None leaves a bound to the dtype."""

    rtol: float | None = None
    atol: float | None = None
    # One `atol` was given for several results, and may have been meant for a larger one.
    shared: bool = False
    # The kernel computes in this dtype, and a wider result is no more exact.
    precision: Any = None
    # The share of the elements that may be anything.
    excused: float = 0.0


def tolerances(
    setting: Callable[[str], Any], results: list[Any], updated: list[Any]
) -> list[Tolerance]:
    """For each result, then each updated input. A bound is one number, or one for each result."""
    rtol, atol, precision = map(setting, ("rtol", "atol", "precision"))
    if precision is not None and not getattr(precision, "is_floating_point", False):
        raise BadInput(f"`precision` must be a dtype such as torch.float16, and is {precision!r}")

    def of(name: str, bound: Any, index: int) -> Any:
        if not isinstance(bound, (list, tuple)):
            return bound
        if len(bound) != len(results):
            raise BadInput(f"`{name}` lists {len(bound)} bounds for {len(results)} results")
        # An updated input has the bound of the result that it is, if it is one.
        own = (at for at, result in enumerate(results) if result is tensors[index])
        return next((bound[at] for at in own), None)

    tensors = [*results, *updated]
    shared = len({id(each) for each in tensors}) > 1 and isinstance(atol, (int, float))
    # Beside integers, a whole `atol` allows for their rounding and for nothing else.
    for_integers = shared and atol >= 1 and any(_is_exact(each) for each in tensors)
    return [
        Tolerance(
            of("rtol", rtol, index),
            None if for_integers and not _is_exact(tensor) else of("atol", atol, index),
            shared,
            precision,
        )
        for index, tensor in enumerate(tensors)
    ]


def _bounds_of(dtype: Any) -> tuple[float, float]:
    return _BY_DTYPE.get(str(dtype).removeprefix("torch."), _BY_DTYPE["float32"])


def _is_exact(tensor: Any) -> bool:
    return not tensor.is_floating_point() and not tensor.is_complex()


@dataclass(frozen=True)
class Errors:
    """The mean and the largest relative error."""

    mere: float = 0.0
    mare: float = 0.0


def _require_few(wrong: Any, what: str, actual: Any, expected: Any, share: float) -> None:
    if (count := int(wrong.sum())) <= share * wrong.numel():
        return
    if os.environ.get("RECORDED_LAUNCHES"):  # A program's own data must not reach a log.
        raise WrongResult(f"{count} of {wrong.numel()} elements {what}")
    flat = int(wrong.reshape(-1).to(torch.uint8).argmax())
    place: list[int] = []
    for size in reversed(wrong.shape):
        flat, index = divmod(flat, size)
        place.insert(0, index)
    raise WrongResult(
        f"{count} of {wrong.numel()} elements {what}; the first, at {place}, is "
        f"{actual[tuple(place)].item()} and should be {expected[tuple(place)].item()}"
    )


def _usual_size(size: Any) -> float:
    """A fixed bound would pass zeros for a softmax's small numbers, and a mean would let a few huge
    numbers, such as a mask's, excuse all others."""
    sample = size.reshape(-1)[:: size.numel() // 65521 + 1]
    sample = sample[sample > 0]
    return float(sample.median()) if sample.numel() else 1.0


def _usual_size_by_row(size: Any, usual: float) -> Any:
    if size.dim() < 2 or size.shape[-1] < 8:
        return usual
    rows = size[..., :: size.shape[-1] // 127 + 1].median(-1, keepdim=True).values
    # A row that is mostly a mask's huge numbers must not excuse its others.
    return rows.clamp(usual, 64 * usual)


def compare(actual: Any, expected: Any, tolerance: Tolerance) -> Errors:
    """Raises WrongResult. The reference may have a wider dtype, and lie on another device."""
    if actual.shape != expected.shape:
        raise WrongResult(f"the shape is {list(actual.shape)} and should be {list(expected.shape)}")
    # NPUs lack some of the dtypes and operators used here.
    actual = actual.detach() if actual.is_cuda else actual.detach().cpu()
    expected = expected.detach().to(actual.device)
    if actual.is_complex() or expected.is_complex():
        actual, expected = (torch.view_as_real(each + 0j) for each in (actual, expected))
    excused = tolerance.excused
    exact = not actual.is_floating_point()
    if actual.numel() == 0 or (exact and tolerance.rtol is None and tolerance.atol is None):
        _require_few(actual != expected, "differ", actual, expected, excused)
        return Errors()

    judged_as = max(actual.dtype, tolerance.precision or actual.dtype, key=_bounds_of)
    default, floor = _bounds_of(judged_as)
    terms = None if exact else _ROUNDED_TERMS.get(judged_as)
    wide = torch.float64 if exact or actual.dtype == torch.float64 else torch.float32
    # A wider reference may hold numbers that the result's dtype rounds to infinity.
    rounded = (expected if exact else expected.to(actual.dtype)).to(wide)
    actual, expected = actual.to(wide), expected.to(wide)
    _require_few(actual.isnan(), "are NaN or were never written", actual, expected, excused)
    finite = rounded.isfinite()
    _require_few(~finite & (actual != rounded), "should not be finite", actual, expected, excused)

    size = expected.abs().masked_fill(~finite, 0)
    error = (actual - expected).abs().masked_fill(~finite, 0)
    default = 0 if exact else default
    rtol = default if tolerance.rtol is None else tolerance.rtol
    usual = _usual_size(size)
    atol = default * usual if tolerance.atol is None else tolerance.atol
    if tolerance.shared and not exact:
        atol = min(atol, _MOST_OF_SHARED * usual)
    wrong = error > atol + rtol * size
    if terms and tolerance.atol is None and 0 < wrong.sum() <= _MOST_EXCUSED * wrong.numel():
        wrong = error > default * terms * _usual_size_by_row(size, usual) + rtol * size
    _require_few(
        wrong,
        f"are off by more than {atol:.3g} + {rtol:.3g} * |expected|",
        actual,
        expected,
        excused,
    )
    relative = error / size.clamp(min=floor)
    return Errors(float(relative.sum()) / max(1, int(finite.sum())), float(relative.max()))
