"""A leaky ReLU for float32 tensors on an NPU."""

import ctypes
from pathlib import Path

import torch
import torch_npu  # noqa: F401 (it adds torch.npu)

_launch = ctypes.CDLL(str(next(Path(__file__).parent.glob("kernel*.so")))).launch_leaky_relu
_launch.argtypes = [*[ctypes.c_void_p] * 3, ctypes.c_uint64, ctypes.c_float]
_launch.restype = None


def leaky_relu(x: torch.Tensor, slope: float) -> torch.Tensor:
    if x.dtype != torch.float32:
        raise TypeError(f"leaky_relu takes float32, not {x.dtype}")
    x = x.contiguous()
    y = torch.empty_like(x)
    _launch(torch.npu.current_stream().npu_stream, x.data_ptr(), y.data_ptr(), x.numel(), slope)
    return y
