"""Stands in for torch_npu, with $STAND_IN_NPUS devices (default 2). See stand_in_device.py."""

import ctypes
import os
import types

import stand_in_device

if not os.environ.get("ASCEND_HOME_PATH") or os.environ.get("STAND_IN_NO_CANN_LIBRARIES"):
    raise ImportError("libhccl.so: cannot open shared object file: No such file or directory")

from torch_npu import profiler  # noqa: F401

__version__ = "2.6.0"
npu = types.ModuleType("torch.npu")
stand_in_device.attach("npu", npu, int(os.environ.get("STAND_IN_NPUS", "2")))

# Kernels built with the stand-in compiler report their launches to their stream; see acl.h.
_on_launch = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_double)(
    lambda name, time_us: stand_in_device.launch(name.decode(), time_us)
)
npu.current_stream = lambda: types.SimpleNamespace(
    npu_stream=ctypes.cast(_on_launch, ctypes.c_void_p).value
)
