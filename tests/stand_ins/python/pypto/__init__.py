"""Stands in for PyPTO: it computes with PyTorch, and refuses the tiles that the real one refuses.

STAND_IN_DEVICE_LOG gets a line for each setting and launch. A profiled launch replays a real
swimlane, stretched by as much as the first matmul's L0 tile is smaller than 128 x 256.
"""

import enum
import json
import math
import os
import sys
import types
from pathlib import Path

import torch
from stand_in_device import launch, log

from pypto import rules

SAMPLE = Path(__file__).resolve().parents[5] / "shared/ascend/pypto-samples/mla-prolog"
DT_FP16, DT_FP32 = torch.float16, torch.float32
RunMode = enum.IntEnum("RunMode", {"NPU": 0, "SIM": 1})
CachePolicy = enum.Enum("CachePolicy", "PREFETCH NONE_CACHEABLE")
_scope = types.SimpleNamespace(cube=None, vector=None, stretch=None)


class _Scalar(int):
    def __sub__(self, other):
        return _Scalar(int(self) - other)

    def min(self, other):
        return min(self, other)


class Tensor:
    def __init__(self, shape=(), dtype=None, data=None):
        self.data, self.dtype, self.shape = data, dtype, [*map(_Scalar, shape)]

    def set_cache_policy(self, policy, value):
        log(f"cache {policy.name} {value!r}")


def _holding(data):
    return Tensor(data.shape, data.dtype, data)


def _window(data, offsets, shape):
    return data[tuple(slice(start, start + size) for start, size in zip(offsets, shape))]


def set_cube_tile_shapes(m, k, n, enable_split_k=False):
    _scope.cube = m, k, n, enable_split_k
    log(f"cube {m} {k} {n} {enable_split_k!r}")


def set_vec_tile_shapes(*shape):
    _scope.vector = shape
    log(f"vector {list(shape)}")


def loop(stop, /, *, name=None, idx_name=None, unroll_list=(1,)):
    log(f"loop {stop} {list(unroll_list)}")
    return range(stop)


def view(tensor, shape, offsets, valid_shape=None):
    return _holding(_window(tensor.data, offsets, valid_shape or shape))


def assemble(part, offsets, whole):
    _window(whole.data, offsets, part.shape).copy_(part.data)


def matmul(input, mat2, out_dtype):
    rules.check_cube(*_scope.cube, input.data.element_size(), out_dtype == DT_FP32)
    _scope.stretch = _scope.stretch or 128 * 256 / (_scope.cube[0][0] * _scope.cube[2][0])
    return _holding((input.data.float() @ mat2.data.float()).to(out_dtype))


def _vector_operation(tensor, result):
    rules.check_vector(_scope.vector, result.dim(), tensor.data.element_size())
    return _holding(result)


def relu(tensor):
    return _vector_operation(tensor, tensor.data.float().relu().to(tensor.dtype))


def cast(tensor, dtype):
    return _vector_operation(tensor, tensor.data.to(dtype))


def _draw_swimlane():
    base = os.environ.get("TILE_FWK_OUTPUT_DIR", "output")
    folder = Path(base, f"output_20260101_000000_000000_{os.getpid()}_host")
    folder.mkdir(parents=True, exist_ok=True)
    if os.environ.get("STAND_IN_DRAWING_FAILS"):
        print("[WARNING] Failed to execute draw_swim_lane.py. Stop merging the swimlane.")
        return
    trace = json.loads((SAMPLE / "merged_swimlane.json").read_text())
    tasks = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    first = min(task["ts"] for task in tasks)
    stretch = _scope.stretch or 1
    for task in tasks:
        task.update(ts=first + (task["ts"] - first) * stretch, dur=task["dur"] * stretch)
    (folder / "merged_swimlane.json").write_text(json.dumps(trace))
    if math.isclose(stretch, 1):
        (folder / "bubble_analysis.log").write_bytes((SAMPLE / "bubble_analysis.log").read_bytes())


def jit(func=None, *, pass_options=None, runtime_options=None, debug_options=None):
    runtime = dict(runtime_options or {})
    # As the real one, without a word.
    mode = runtime.pop(
        "run_mode", RunMode.NPU if os.environ.get("ASCEND_HOME_PATH") else RunMode.SIM
    )
    simulated = mode == RunMode.SIM or os.environ.get("CAMODEL_LOG_PATH")

    def decorate(function):
        # The real one parses the kernel with the variables of the code that decorates it.
        variables = dict(sys._getframe(1).f_locals)

        def call(*tensors):
            for name in set(function.__code__.co_freevars) - set(variables):
                raise NameError(f"name '{name}' is not defined")
            log(f"options {pass_options or {}} {runtime}")
            # The simulator computes nothing, and draws a swimlane all the same.
            if not simulated:
                function(*(_holding(tensor.data) for tensor in tensors))
                launch(function.__name__, 100)
            if (debug_options or {}).get("runtime_debug_mode") == 1:
                log(f"swimlane of {function.__name__}")
                _draw_swimlane()

        return call

    return decorate(func) if func else decorate


frontend = types.SimpleNamespace(jit=jit)
if not os.environ.get("STAND_IN_PYPTO_0_1"):
    DYNAMIC, STATIC = -1, -2
else:

    def jit(dyn_func=None, *, debug_options=None, **options):
        """The older front end, whose kernels take PyPTO's tensors."""

        def decorate(function, debug=debug_options):
            def call(*tensors):
                log("the older front end")
                frontend.jit(function, debug_options=debug, **options)(*tensors)

            return call

        return decorate(dyn_func, None) if dyn_func else decorate
