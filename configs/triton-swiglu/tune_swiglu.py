"""What the harness needs to know about swiglu.py."""

import os

import torch
from swiglu import swiglu

run = swiglu
# The study for each kind of device has its own compile options. An edit sets the blocks.
launch_keywords = [name for name in ("multibuffer", "num_warps") if name in os.environ]


def inputs(n: int, dtype: torch.dtype, device: str) -> list[torch.Tensor]:
    return [torch.randn(n, dtype=dtype, device=device) for _ in ("gate", "up")]


def library(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(gate) * up


def reference(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return library(gate.float(), up.float())
