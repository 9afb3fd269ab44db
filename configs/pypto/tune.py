"""What the harness needs to know about mlp.py."""

import torch
from mlp import mlp

run = mlp
# The hidden values are rounded to float16, where one step is 1e-3.
rtol = atol = 4e-3


def inputs(
    device: str, rows: int = 2048, width: int = 1024, hidden: int = 4096
) -> list[torch.Tensor]:
    x = torch.randn(rows, width)
    up = torch.randn(width, hidden) / width**0.5
    down = torch.randn(hidden, width) / hidden**0.5
    out = torch.empty(rows, width, dtype=torch.float16, device=device)
    return [*(tensor.half().to(device) for tensor in (x, up, down)), out]


def reference(
    x: torch.Tensor, up: torch.Tensor, down: torch.Tensor, _out: torch.Tensor
) -> torch.Tensor:
    active = (x.float() @ up.float()).relu().half()
    return active.float() @ down.float()
