"""The grouped matmul of a mixture-of-experts layer: each token times each of its experts."""

import torch
import triton
import triton.language as tl

TILES = {"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 64, "GROUP_M": 16}


# Triton would otherwise compile again for a value that is 1 or a multiple of 16.
@triton.jit(do_not_specialize=["GROUP_M"])  # type: ignore[misc]
def moe_kernel(
    x: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    order: tl.tensor,
    counts: tl.tensor,
    EXPERTS: tl.constexpr,
    TOP: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    GROUP_M: int,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    tl.static_assert(N % BLOCK_N == 0)
    tl.static_assert(K % BLOCK_K == 0)
    experts = tl.arange(0, EXPERTS)
    rows_of = tl.load(counts + experts)
    tiles_of = (rows_of + BLOCK_M - 1) // BLOCK_M
    row_tiles = tl.sum(tiles_of)
    program = tl.program_id(0)
    if program >= row_tiles * (N // BLOCK_N):
        return

    # GROUP_M tiles of rows take each tile of columns in turn, so that they share it in the cache.
    in_group = GROUP_M * (N // BLOCK_N)
    first_tile = program // in_group * GROUP_M
    group = tl.minimum(row_tiles - first_tile, GROUP_M)
    row_tile = first_tile + program % in_group % group
    columns = program % in_group // group * BLOCK_N + tl.arange(0, BLOCK_N)

    earlier = tl.cumsum(tiles_of, 0) <= row_tile
    expert = tl.sum(earlier.to(tl.int32))
    places = (row_tile - tl.sum(tl.where(earlier, tiles_of, 0))) * BLOCK_M + tl.arange(0, BLOCK_M)
    inside = places < tl.load(counts + expert)
    rows = tl.load(order + tl.sum(tl.where(earlier, rows_of, 0)) + places, mask=inside, other=0)

    depths = tl.arange(0, BLOCK_K)
    left = x + (rows // TOP)[:, None] * K + depths[None, :]
    right = weights + expert.to(tl.int64) * N * K + columns[None, :] * K + depths[:, None]
    sums = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for _ in range(K // BLOCK_K):
        sums = tl.dot(tl.load(left, mask=inside[:, None], other=0.0), tl.load(right), sums)
        left += BLOCK_K
        right += BLOCK_K
    results = out + rows[:, None] * N + columns[None, :]
    tl.store(results, sums.to(out.dtype.element_ty), mask=inside[:, None])


def moe(
    x: torch.Tensor, weights: torch.Tensor, order: torch.Tensor, counts: torch.Tensor
) -> torch.Tensor:
    """Row `token * top + choice` of the result is that token times its chosen expert's weights.

    `order` lists those rows expert by expert, and `counts` says how many each expert has. The
    number of experts is a power of two.
    """
    (experts, n, k), (rows,) = weights.shape, order.shape
    out = torch.empty(rows, n, dtype=x.dtype, device=x.device)

    def grid(meta: dict[str, int]) -> tuple[int]:
        # Each expert's last tile may be partly empty.
        row_tiles = min(rows, rows // meta["BLOCK_M"] + experts)
        return (row_tiles * (n // meta["BLOCK_N"]),)

    moe_kernel[grid](x, weights, out, order, counts, experts, rows // len(x), n, k, **TILES)
    return out
