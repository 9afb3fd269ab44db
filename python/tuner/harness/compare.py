"""Judges a result against the reference's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from .failures import WrongResult

# By the result's dtype: the tolerance, and the least divisor in a relative error.
_BY_DTYPE = {
    "float64": (1e-7, 2**-13),
    "float32": (1e-4, 2**-13),
    "float16": (1e-3, 2**-10),
    "bfloat16": (8e-3, 2**-7),
    "float8_e4m3fn": (2**-3, 2**-3),
    "float8_e5m2": (2**-2, 2**-2),
}


@dataclass(frozen=True)
class Tolerance:
    """None leaves a bound to the dtype."""

    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True)
class Errors:
    """The mean and the largest relative error."""

    mere: float = 0.0
    mare: float = 0.0


def _require_none(wrong: Any, what: str, actual: Any, expected: Any) -> None:
    if not (count := int(wrong.sum())):
        return
    flat = int(wrong.reshape(-1).to(torch.uint8).argmax())
    place: list[int] = []
    for size in reversed(wrong.shape):
        flat, index = divmod(flat, size)
        place.insert(0, index)
    raise WrongResult(
        f"{count} of {wrong.numel()} elements {what}; the first, at {place}, is "
        f"{actual[tuple(place)].item()} and should be {expected[tuple(place)].item()}"
    )


def compare(actual: Any, expected: Any, tolerance: Tolerance) -> Errors:
    """Raises WrongResult. The reference may have a wider dtype, and lie on another device."""
    if actual.shape != expected.shape:
        raise WrongResult(f"the shape is {list(actual.shape)} and should be {list(expected.shape)}")
    # NPUs lack some of the dtypes and operators used here.
    actual = actual.detach() if actual.is_cuda else actual.detach().cpu()
    expected = expected.detach().to(actual.device)
    if actual.is_complex() or expected.is_complex():
        actual, expected = (torch.view_as_real(each + 0j) for each in (actual, expected))
    exact = not actual.is_floating_point()
    if actual.numel() == 0 or (exact and tolerance == Tolerance()):
        _require_none(actual != expected, "differ", actual, expected)
        return Errors()

    default, floor = _BY_DTYPE.get(str(actual.dtype).removeprefix("torch."), _BY_DTYPE["float32"])
    wide = torch.float64 if exact or actual.dtype == torch.float64 else torch.float32
    # A wider reference may hold numbers that the result's dtype rounds to infinity.
    rounded = (expected if exact else expected.to(actual.dtype)).to(wide)
    actual, expected = actual.to(wide), expected.to(wide)
    _require_none(actual.isnan(), "are NaN or were never written", actual, expected)
    finite = rounded.isfinite()
    _require_none(~finite & (actual != rounded), "should not be finite", actual, expected)

    size = expected.abs().masked_fill(~finite, 0)
    error = (actual - expected).abs().masked_fill(~finite, 0)
    default = 0 if exact else default
    rtol = default if tolerance.rtol is None else tolerance.rtol
    atol = tolerance.atol
    if atol is None:
        # A fixed bound would pass zeros for a softmax's small numbers, and a mean would let a few
        # huge numbers, such as a mask's, excuse all others.
        sample = size.reshape(-1)[:: size.numel() // 65521 + 1]
        sample = sample[sample > 0]
        atol = default * (float(sample.median()) if sample.numel() else 1.0)
    bound = f"are off by more than {atol:.3g} + {rtol:.3g} * |expected|"
    _require_none(error > atol + rtol * size, bound, actual, expected)
    relative = error / size.clamp(min=floor)
    return Errors(float(relative.sum()) / max(1, int(finite.sum())), float(relative.max()))
