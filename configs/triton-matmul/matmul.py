"""A half-precision matmul in Triton, for Ascend and CUDA."""

from typing import Any

import torch
import triton
import triton.language as tl

TILES = {"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 64, "GROUP_M": 4}


def _tiles_are_whole(given: dict[str, Any]) -> bool:
    return not any(given[size] % given[f"BLOCK_{size.upper()}"] for size in "mnk")


@triton.heuristics({"WHOLE": _tiles_are_whole})  # type: ignore[misc]
@triton.jit  # type: ignore[misc]
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP_M: tl.constexpr,
    WHOLE: tl.constexpr,
) -> None:
    # Programs go down the columns of a band of GROUP_M rows of tiles, and so share B in L2.
    per_band = GROUP_M * tl.cdiv(n, BLOCK_N)
    top = tl.program_id(0) // per_band * GROUP_M
    height = tl.minimum(tl.cdiv(m, BLOCK_M) - top, GROUP_M)
    place = tl.program_id(0) % per_band
    rows = ((top + place % height) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    columns = (place // height * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    depths = tl.arange(0, BLOCK_K)

    a_tile = a + rows * k + depths[None, :]
    b_tile = b + depths[:, None] * n + columns
    sums = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for done in range(0, k, BLOCK_K):
        if WHOLE:
            left, right = tl.load(a_tile), tl.load(b_tile)
        else:
            left = tl.load(a_tile, mask=(rows < m) & (depths[None, :] < k - done), other=0.0)
            right = tl.load(b_tile, mask=(depths[:, None] < k - done) & (columns < n), other=0.0)
        sums = tl.dot(left, right, sums)
        a_tile += BLOCK_K
        b_tile += BLOCK_K * n
    tl.store(c + rows * n + columns, sums.to(c.dtype.element_ty), mask=(rows < m) & (columns < n))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Both are contiguous, and all three matrices have fewer than 2^31 elements."""
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty((m, n), dtype=a.dtype, device=a.device)

    def grid(tiles: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(m, tiles["BLOCK_M"]) * triton.cdiv(n, tiles["BLOCK_N"]),)

    matmul_kernel[grid](a, b, c, m, n, k, **TILES)
    return c
