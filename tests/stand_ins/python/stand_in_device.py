"""A pretend accelerator under the real PyTorch for the CPU. Its clock moves only when it works.

STAND_IN_DEVICE_LOG   a file that gets a line for all that the device does
STAND_IN_COLD_START   if set, the first kernels are up to five times slower
STAND_IN_HOST_US      how long the host takes to queue a kernel
"""

import contextlib
import os
import types

import torch

FLUSH_US = 400
COPY_US = 300
state = types.SimpleNamespace(kind=None, index=0, now_us=0.0, host_us=0.0, cached=False, kernels=[])


def log(line):
    if path := os.environ.get("STAND_IN_DEVICE_LOG"):
        with open(path, "a") as file:
            print(line, file=file)


def launch(name, duration_us, details=""):
    """A kernel takes this long on an empty cache, and half of it otherwise."""
    if Graph.capturing:
        return Graph.capturing.launches.append((name, duration_us, details))
    if state.cached:
        duration_us /= 2
    if os.environ.get("STAND_IN_COLD_START"):
        duration_us *= 1 + 4 * 0.9 ** len(state.kernels)
    state.cached = True
    state.host_us += float(os.environ.get("STAND_IN_HOST_US", 0))
    state.now_us = max(state.now_us, state.host_us)
    state.kernels.append((name, state.now_us, duration_us))
    state.now_us += duration_us
    log(f"launch {name} on {state.kind}:{state.index} {details}".strip())


class Graph:
    capturing = None

    def capture_begin(self):
        Graph.capturing, self.launches, self.operations = self, [], []

    def capture_end(self):
        Graph.capturing = None

    def replay(self):
        for each in self.launches:
            launch(*each)
        for function, arguments, keywords, result in self.operations:
            again = function(*arguments, **keywords)
            if isinstance(result, torch.Tensor) and again.data_ptr() != result.data_ptr():
                result[...] = again


class Event:
    def __init__(self, enable_timing=False):
        self.timed = enable_timing

    def record(self):
        self.at_us = state.now_us

    def synchronize(self):
        state.host_us = max(state.host_us, self.at_us)

    def query(self):
        return self.at_us < state.host_us

    def elapsed_time(self, end):
        assert self.timed and end.timed
        return (end.at_us - self.at_us) / 1e3


def _is_ours(target):
    return isinstance(target, (str, torch.device)) and str(target).startswith(state.kind)


class _OnTheHost(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        name = getattr(function, "__name__", "")
        if name == "to" and len(arguments) > 1 and _is_ours(arguments[1]):
            log("transfer")
            arguments = (arguments[0], "cpu", *arguments[2:])
        if _is_ours(keywords.get("device")):
            keywords["device"] = "cpu"
            if name != "empty":
                log(f"launch {name}")
            if name == "ones" and isinstance(arguments[0], int) and arguments[0] >= 1 << 24:
                return torch.ones(1).expand(arguments[0])  # A flush buffer, without its memory.
        if name == "sum" and arguments[0].numel() >= 1 << 24:
            state.cached = False
            launch("ReduceSum", FLUSH_US)
            state.cached = False
            return torch.ones(())
        if name == "copy_":
            state.now_us += COPY_US
        result = function(*arguments, **keywords)
        if Graph.capturing:
            Graph.capturing.operations.append((function, arguments, keywords, result))
        return result


def attach(kind, runtime, count):
    """Makes `runtime` behave as `torch.<kind>` does on a host with `count` devices."""
    state.kind = kind
    runtime.Event = Event
    setattr(runtime, f"{kind.upper()}Graph", Graph)
    runtime.Stream, runtime.stream = object, contextlib.nullcontext
    runtime.device_count = lambda: count
    runtime.is_available = lambda: count > 0
    runtime.get_device_name = lambda index: os.environ.get("STAND_IN_GPU_MODEL", "stand-in")
    runtime.is_current_stream_capturing = lambda: Graph.capturing is not None
    runtime.current_device = lambda: state.index
    runtime.set_device = lambda device: setattr(state, "index", int(str(device).split(":")[-1]))
    runtime.synchronize = lambda: setattr(state, "host_us", state.now_us)
    if kind == "cuda":
        runtime._sleep = lambda cycles: setattr(state, "now_us", state.now_us + cycles / 2000)
    setattr(torch, kind, runtime)
    setattr(torch.Tensor, kind, lambda tensor: tensor.to(kind))
    _OnTheHost().__enter__()
