"""SwiGLU, silu(gate) * up, in Triton, for Ascend and CUDA."""

import torch
import triton
import triton.language as tl

# The elements of one program, and of one step of its loop.
TILES = {"BLOCK": 1024, "SUB_BLOCK": 1024}


@triton.jit  # type: ignore[misc]
def swiglu_kernel(
    gate: tl.tensor,
    up: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    BLOCK: tl.constexpr,
    SUB_BLOCK: tl.constexpr,
) -> None:
    for done in range(0, BLOCK, SUB_BLOCK):
        places = tl.program_id(0) * BLOCK + done + tl.arange(0, SUB_BLOCK)
        inside = places < n
        opening = tl.load(gate + places, mask=inside).to(tl.float32)
        passing = tl.load(up + places, mask=inside).to(tl.float32)
        result = opening * tl.sigmoid(opening) * passing
        tl.store(out + places, result.to(out.dtype.element_ty), mask=inside)


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    """Both are contiguous, of one shape, with fewer than 2^31 elements."""
    out = torch.empty_like(gate)
    n = out.numel()
    swiglu_kernel[lambda tiles: (triton.cdiv(n, tiles["BLOCK"]),)](gate, up, out, n, **TILES)
    return out
