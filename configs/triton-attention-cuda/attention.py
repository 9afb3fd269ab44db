"""Causal attention in Triton, with the softmax done block by block as in FlashAttention."""

import math

import torch
import triton
import triton.language as tl

TILES = {"BLOCK_M": 64, "BLOCK_N": 64, "SPLIT": True, "LONG_FIRST": True}


@triton.jit  # type: ignore[misc]
def _attend(
    state: tl.tuple,
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    rows: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    scale: tl.tensor,
    DIM: tl.constexpr,
    BLOCK_N: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    """Adds the keys from `start` to `stop` to each row's weighted sum, peak and total weight."""
    sums, peaks, totals = state
    for first in range(start, stop, BLOCK_N):
        columns = tl.multiple_of(first, BLOCK_N) + tl.arange(0, BLOCK_N)
        places = columns[:, None] * DIM + tl.arange(0, DIM)[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(keys + places))) * scale
        if MASKED:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e30)
        new_peaks = tl.maximum(peaks, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peaks[:, None])
        fading = tl.exp2(peaks - new_peaks)
        totals = totals * fading + tl.sum(weights, 1)
        sums = tl.dot(weights.to(queries.dtype), tl.load(values + places), sums * fading[:, None])
        peaks = new_peaks
    return sums, peaks, totals


@triton.jit  # type: ignore[misc]
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    DIM: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    SPLIT: tl.constexpr,
    LONG_FIRST: tl.constexpr,
) -> None:
    head = tl.program_id(0).to(tl.int64) * length * DIM
    block = tl.num_programs(1) - 1 - tl.program_id(1) if LONG_FIRST else tl.program_id(1)
    rows = block * BLOCK_M + tl.arange(0, BLOCK_M)
    places = head + rows[:, None] * DIM + tl.arange(0, DIM)[None, :]
    queries = tl.load(q + places)
    keys, values = k + head, v + head
    state = (
        tl.zeros((BLOCK_M, DIM), tl.float32),
        tl.full((BLOCK_M,), -1e30, tl.float32),
        tl.zeros((BLOCK_M,), tl.float32),
    )
    # With SPLIT, the keys that every row sees get a loop without a mask.
    plain = block * BLOCK_M // BLOCK_N * BLOCK_N if SPLIT else 0
    if SPLIT:
        state = _attend(state, queries, keys, values, rows, 0, plain, scale, DIM, BLOCK_N, False)
    stop = (block + 1) * BLOCK_M
    state = _attend(state, queries, keys, values, rows, plain, stop, scale, DIM, BLOCK_N, True)
    tl.store(out + places, (state[0] / state[2][:, None]).to(out.dtype.element_ty))


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """All are contiguous, of the shape (batch, heads, length, dim). 256 divides the length."""
    batch, heads, length, dim = q.shape
    out = torch.empty_like(q)
    scale = math.log2(math.e) / math.sqrt(dim)

    def grid(tiles: dict[str, int]) -> tuple[int, int]:
        return batch * heads, length // tiles["BLOCK_M"]

    attention_kernel[grid](q, k, v, out, length, scale, DIM=dim, **TILES)
    return out
