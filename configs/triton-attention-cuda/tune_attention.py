"""What the harness needs to know about attention.py."""

import torch
from attention import attention

run = attention
launch_keywords = ["BLOCK_M", "BLOCK_N", "SPLIT", "LONG_FIRST"]
launch_keywords += ["num_warps", "num_stages", "maxnreg"]


def inputs(
    batch: int, heads: int, length: int, dim: int, dtype: torch.dtype, device: str
) -> list[torch.Tensor]:
    return [torch.randn(batch, heads, length, dim, dtype=dtype, device=device) for _ in "qkv"]


def library(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return library(q.float(), k.float(), v.float())
