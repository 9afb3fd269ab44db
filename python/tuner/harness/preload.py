"""What the parent of all workers does once for them, side by side and without a device."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

from .device import Device, Gpu, kind_of_host
from .forking import in_background
from .triton_launches import choose_triton_cache

# CUdevice_attribute in cuda.h.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _MOST_SHARED_BYTES = 75, 76, 97


def _ask_cuda() -> list[int]:
    cuda = ctypes.CDLL("libcuda.so.1")
    handle, answer = ctypes.c_int(), ctypes.c_int()
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(handle), int(os.environ["TUNER_DEVICE"])):
        raise OSError("no such device")
    answers = []
    for attribute in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _MOST_SHARED_BYTES):
        cuda.cuDeviceGetAttribute(ctypes.byref(answer), attribute, handle)
        answers.append(answer.value)
    return answers


def _hash_triton() -> str:
    """Triton's cache is keyed by a hash of its own library, which has hundreds of megabytes."""
    return str(importlib.import_module("triton.runtime.cache").triton_key())


def _build_cuda_helpers() -> None:
    importlib.import_module("triton.backends.nvidia.driver").CudaUtils()


def preload(kind: str | None) -> Gpu | None:
    """Whatever fails here fails again in a worker, which can report it."""
    # Otherwise torch.cuda.is_available() starts CUDA, and no fork can use it.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    choose_triton_cache()
    kind = kind or kind_of_host()
    has_triton = kind != "cpu" and find_spec("triton") is not None
    jobs: list[Callable[[], object]] = [_hash_triton] * has_triton
    if has_triton and kind == "cuda":
        jobs += [_ask_cuda, _build_cuda_helpers]
    waits = [in_background(job) for job in jobs]
    gc.disable()
    with contextlib.suppress(Exception):
        Device(kind, opens=False)
        for name in [".prepare", ".steps", *["triton.runtime.autotuner"] * has_triton]:
            importlib.import_module(name, __package__)
    gc.freeze()
    gc.enable()
    key, gpu = ([wait() for wait in waits] + [None, None])[:2]
    if key and (cache := sys.modules.get("triton.runtime.cache")):
        vars(cache)["triton_key"] = lambda: key
    return Gpu(*gpu) if gpu else None
