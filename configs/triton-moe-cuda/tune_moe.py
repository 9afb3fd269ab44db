"""What the harness needs to know about moe.py."""

import torch
from moe import moe

run = moe
launch_keywords = ["BLOCK_M", "BLOCK_N", "BLOCK_K", "GROUP_M", "num_warps", "num_stages"]


def inputs(
    tokens: int, experts: int, top: int, n: int, k: int, dtype: torch.dtype, device: str
) -> list[torch.Tensor]:
    # On the host, since `prepare` has no values on the device.
    chosen = torch.rand(tokens, experts).topk(top).indices.flatten()
    return [
        torch.randn(tokens, k, dtype=dtype, device=device),
        torch.randn(experts, n, k, dtype=dtype, device=device),
        chosen.argsort().int().to(device),
        chosen.bincount(minlength=experts).int().to(device),
    ]


def reference(
    x: torch.Tensor, weights: torch.Tensor, order: torch.Tensor, counts: torch.Tensor
) -> torch.Tensor:
    rows = order.long()
    by_expert = x[rows // (len(rows) // len(x))].float().split(counts.tolist())
    products = [part @ own.float().T for part, own in zip(by_expert, weights) if len(part)]
    return torch.cat(products)[rows.argsort()]
