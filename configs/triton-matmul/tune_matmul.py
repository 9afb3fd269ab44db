"""What the harness needs to know about matmul.py."""

import os

import torch
from matmul import matmul

run = matmul
library = torch.matmul
# The study for each kind of device has its own compile options.
_OPTIONS = ["multibuffer", "unit_flag", "num_warps", "num_stages"]
launch_keywords = ["BLOCK_M", "BLOCK_N", "BLOCK_K", "GROUP_M"]
launch_keywords += [name for name in _OPTIONS if name in os.environ]


def inputs(m: int, n: int, k: int, dtype: torch.dtype, device: str) -> list[torch.Tensor]:
    return [torch.randn(shape, dtype=dtype, device=device) for shape in ((m, k), (k, n))]


def reference(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a.float() @ b.float()
