"""The operations that our kernels use. A tile is a tensor; a stray address raises IndexError."""

from types import SimpleNamespace

import torch

constexpr, tensor = type("constexpr", (), {}), object
float32, int32, int64 = torch.float32, torch.int32, torch.int64
arange, sigmoid, zeros, minimum = torch.arange, torch.sigmoid, torch.zeros, min
sum, cumsum, where = torch.sum, torch.cumsum, torch.where
program = 0


class Pointer:
    def __init__(self, memory, offsets=0):
        self.memory, self.offsets = memory, offsets
        self.dtype = SimpleNamespace(element_ty=memory.dtype)

    def __add__(self, offsets):
        return Pointer(self.memory, self.offsets + offsets)


def as_argument(value):
    # Through `data`, since a kernel's writes do not count in a tensor's version.
    return Pointer(value.data.view(-1)) if isinstance(value, torch.Tensor) else value


def program_id(axis):
    return program


def static_assert(condition):
    assert condition


def cdiv(size, block):
    return -(-size // block)


def load(pointer, mask=None, other=0):
    if mask is None:
        return pointer.memory[pointer.offsets]
    return pointer.memory[pointer.offsets * mask].masked_fill(~mask, other)


def store(pointer, values, mask=True):
    mask = torch.as_tensor(mask).expand(pointer.offsets.shape)
    pointer.memory[pointer.offsets[mask]] = values[mask]


def dot(left, right, sums):
    return sums + left.float() @ right.float()
